"""All that the page shows: what `inspect` gives, with the listing, findings, source and repair."""

from collections.abc import Iterator
from functools import cache
from typing import Any

from spvcfg._analysis.convergence import Need, sensitive_instructions
from spvcfg._analysis.uniformity import Scope, Uniformity
from spvcfg._base.errors import Error
from spvcfg._base.source import Source
from spvcfg._base.text import clipped, listed, printable
from spvcfg._binary import op
from spvcfg._execution.doubts import doubts_of, message_for
from spvcfg._fix.driver import fix_module
from spvcfg._formats.results import title
from spvcfg._module.graph import Block, Function
from spvcfg._module.line_directives import Place
from spvcfg._module.source_lines import is_line_mark
from spvcfg._report.findings import Finding, Link
from spvcfg._report.outcomes import VERDICTS
from spvcfg._report.printing import help_parts, omissions
from spvcfg._views.accesses import headline, simulated
from spvcfg._views.outline import construct_facts, function_json
from spvcfg._views.page_runs import run_json
from spvcfg._views.review import review
from spvcfg._views.unlisted import Unlisted, unlisted
from spvcfg._views.view import View

MOST_INSTRUCTIONS = 1_000_000
Json = dict[str, Any]


def _named(thing: Block | Function, start: int, end: int) -> Json:
    code = thing.graph.code
    return {
        "name": thing.name and printable(clipped(thing.name, 400)),
        "title": printable(code.short(thing.id)),
        "rows": (code.ordinal(start), code.ordinal(end - 1) + 1),
    }


@cache
def _label_of(scopes: tuple[Scope, ...]) -> str:
    """Short, since a quad lies within each of the other scopes."""
    widest = [scope for scope in scopes if scope != "quad"] or scopes
    return f"per {listed(widest)}" if widest else "varying"


def _scope(uniformity: Uniformity, varying: int | None) -> str:
    return _label_of(uniformity.uniform_over(varying)) if varying else ""


def _function(view: View, function: Function) -> Json:
    uniformity, code = view.uniformity(None), view.module.code
    found, flow = function_json(view, function, uniformity), view.flow(function)
    found["varying_values"] = [
        (code.ordinal(definition.offset), _label_of(each["uniform_over"]))
        for each in found["varying_values"]
        if (definition := code.definition(each["id"]))
    ]
    for block, mine in zip(function.blocks, found["blocks"], strict=True):
        mine |= _named(block, block.row.start, block.row.end)
        mine["ending"] = "" if block.successors else block.last.name
        mine["flow"] = _scope(uniformity, uniformity.of_block(block))
        mine["branch"] = _scope(uniformity, uniformity.of_branch(block))
        if mine["source"]:
            mine["source"]["file"] = printable(mine["source"]["file"])
    for construct, mine in zip(flow.constructs, found["constructs"], strict=True):
        mine["facts"] = construct_facts(flow, construct)
        del mine["exits"], mine["source"]
    return found | _named(function, function.start.offset, function.end)


def _row(view: View, offset: int) -> int:
    return max(view.module.code.ordinal(offset // 4), 0)


def _mark(view: View, fault: Unlisted) -> Json:
    edge = fault.edge and (fault.edge.source.id, fault.edge.target.id)
    row = view.module.code.ordinal(fault.at.offset)
    return {"rule": fault.rule, "severity": fault.severity, "row": row, "edge": edge}


def _line(source: Source | None, numbers: dict[Place, int]) -> int:
    return numbers.get((source.file, source.line), -1) if source else -1


def _step(view: View, link: Link, numbers: dict[Place, int]) -> Json:
    source = link.source
    return {
        "message": link.message,
        "row": _row(view, link.offset),
        "line": _line(source, numbers),
        "quote": printable(clipped(f"{source.line}: {(source.text or source.file).strip()}", 200))
        if source
        else "",
    }


def _steps(finding: Finding) -> list[Link]:
    chain = finding.chain
    if finding.display.comes_last:
        chain = tuple(sorted(chain, key=lambda link: link.offset == finding.offset))
    return [*chain, *finding.display.context]


def _verdicts(view: View, numbers: dict[Place, int]) -> Iterator[Json]:
    """An invalid module gets none from `check`, and so none here."""
    for simulation, _ in view.module.once(simulated, view.module) if view.report.valid else ():
        doubts = []
        for doubt in doubts_of(simulation):
            kind = "assumed" if doubt.is_assumption else "undecided"
            labels = (doubt.at, f"{kind}: {message_for(doubt)}"), (doubt.other, "the other access")
            for at, text in ((view.sources.with_line(at), text) for at, text in labels if at):
                link = Link(printable(text), 4 * at.offset, view.sources.of(at))
                doubts.append(_step(view, link, numbers))
        verdict = VERDICTS[simulation.verdict]
        yield {"verdict": verdict, "text": printable(headline(simulation)), "doubts": doubts}


def _finding(view: View, finding: Finding, numbers: dict[Place, int]) -> Json:
    source = finding.source
    place = [finding.display.where, printable(f"{source.file}:{source.line}") if source else ""]
    details = [", ".join(filter(None, place)), *finding.notes]
    for first, *rest in help_parts(finding):
        details += [f"help: {first}", *rest]
    return {
        "rule": finding.rule,
        "severity": finding.severity,
        "message": finding.message,
        "details": [*filter(None, details)],
        "row": _row(view, finding.offset),
        "line": _line(source, numbers),
        "chain": [_step(view, each, numbers) for each in _steps(finding)],
        **run_json(view.module.code, finding),
        "function": finding.function and finding.function.id,
        "blocks": [block.id for block in finding.blocks],
        "edges": finding.display.edges,
        "targets": finding.advice.legal_targets,
        "caused_by": finding.caused_by,
    }


def _places(view: View, numbers: dict[Place, int]) -> Iterator[int]:
    """For each instruction, the number of its line among all those of the source, or -1."""
    place = -1
    for instruction in view.module.code.instructions:
        if is_line_mark(instruction):
            source = view.sources.marked_by(instruction)
            place = numbers.get((source.file, source.line), -1) if source else -1
        yield place
        place = -1 if instruction.opcode in op.TERMINATOR else place


def _version(view: View, numbers: dict[Place, int]) -> Json:
    report, code = view.report, view.module.code
    sensitive = (each for mine in sensitive_instructions(view.module).values() for each in mine)
    convergent = {each.at.offset: each.at for each in sensitive if each.need is not Need.PROGRESS}
    remarks = omissions(report.omitted)
    if report.coverage.note and not report.findings:
        remarks.append(report.coverage.note)
    remarks += ["No findings. spvcfg checks control flow and synchronisation only."] * (
        not report.findings
    )
    return {
        "functions": [_function(view, function) for function in view.functions],
        "rows": [printable(each.text()) for each in view.module.code.instructions],
        "places": list(_places(view, numbers)),
        "twins": None,
        "changed": [],
        "convergent": [(code.ordinal(at), each.name) for at, each in convergent.items()],
        "shared": [
            (code.ordinal(at.offset), printable(f"{'writes' if writes else 'reads'} {name}"))
            for _, accesses in view.module.once(simulated, view.module)
            for at, name, writes, _ in accesses
        ],
        "unlisted": [_mark(view, fault) for fault in unlisted(view)],
        "findings": [_finding(view, finding, numbers) for finding in report.findings],
        "races": list(_verdicts(view, numbers)),
        "remarks": remarks,
    }


def _repaired(view: View, before: Json, numbers: dict[Place, int]) -> Json:
    is_wanted = not view.report.valid and not view.unit.excerpt
    outcome = fix_module(view.module, allows_unsafe=True) if is_wanted else None
    if not outcome or not outcome.steps:
        return {"after": None, "review": None}
    unit = view.unit._replace(
        content=outcome.module.data, instruction_lines=(), spelling=outcome.module.code.spelling
    )
    after = _version(View(unit, view.module.options), numbers)
    return {"after": after, "review": review(before, after, view.module, outcome)}


def describe(view: View, first: Function | None) -> Json:
    """`first` is the function that the page opens at."""
    if len(view.module.code.offsets) > MOST_INSTRUCTIONS:
        raise Error(
            f"a page holds at most {MOST_INSTRUCTIONS:,} instructions; try `spvcfg inspect`"
        )
    lines = sorted(item for item in view.sources.lines.items() if item[1] is not None)
    numbers = {place: number for number, (place, _) in enumerate(lines)}
    before = _version(view, numbers)
    return {
        "title": printable(title(view.report)),
        "first": first and first.id,
        "before": before,
        **_repaired(view, before, numbers),
        "lines": [
            (printable(file), line, printable((text or "").expandtabs(4)))
            for (file, line), text in lines
        ],
    }
