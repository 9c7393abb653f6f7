"""Turns hazards into findings, each with its chain back to what varies."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping

from spvcfg._analysis.uniformity import Hazard
from spvcfg._base.text import counted, listed, printable
from spvcfg._binary import op
from spvcfg._check.comments import rules_ignored_at
from spvcfg._check.engine import Fault
from spvcfg._check.hazards import MOST_LAYERS
from spvcfg._inputs.unit import Unit
from spvcfg._module.code import Code, Instruction
from spvcfg._module.module import Module
from spvcfg._native import lib
from spvcfg._report.findings import MOST_PER_RULE, Finding, FixOffer, Link
from spvcfg._report.places import Places
from spvcfg._rules import RULES
from spvcfg._rules.uniformity import ending, scope_name, source_name

_EXITS = {
    lib.CFG_SWITCH_BREAK: "only some break here",
    lib.CFG_LOOP_CONTINUE: "only some continue here",
    lib.CFG_LOOP_BREAK: "only some leave the loop here",
    lib.CFG_RETURN: "only some return here",
}
_STEPS = {
    lib.CFG_STEP_CALLED: "through this call",
    lib.CFG_STEP_RETURNED: "through this call",
    lib.CFG_STEP_BRANCH: "it matters which branch they took here",
    lib.CFG_STEP_ITERATIONS: "they leave this loop in different iterations",
}
_COARSE = "the module is so large that variables were not followed along the flow"
_LONGEST_ACCESS, _MOST_OTHERS = 8, 4


def _variable_name(store: Instruction, code: Code) -> str | None:
    """glslang's own variables for arguments would only clutter the chain."""
    pointer = store.target
    for _ in range(_LONGEST_ACCESS):
        chain = code.definition(pointer)
        pointer = chain.pointer if chain and chain.opcode == op.AccessChain else pointer
    return None if code.names.get(pointer) == "param" else code.short(pointer)


def _steps(hazard: Hazard, module: Module) -> Iterator[tuple[Instruction, str]]:
    for step, at, exit in hazard.chain():
        if step == lib.CFG_STEP_BRANCH and hazard.branch and at.offset == hazard.branch.offset:
            yield at, "invocations diverge here"
        elif step == lib.CFG_STEP_EXIT and exit == lib.CFG_KILL:
            yield at, f"only some {'are discarded' if ending(at) == 'discard' else 'end'} here"
        elif step == lib.CFG_STEP_EXIT and exit in _EXITS:
            yield at, _EXITS[exit]
        elif step == lib.CFG_STEP_STORE and (name := _variable_name(at, module.code)):
            yield at, f"so {name} varies"
        elif step in (lib.CFG_STEP_READ, lib.CFG_STEP_SOURCE):
            yield at, f"{source_name(hazard, module)} varies within a {scope_name(hazard)}"
            return
        elif step in _STEPS:
            yield at, _STEPS[step]


def _others(hazard: Hazard, places: Places) -> str:
    first = (Instruction(places.module.code, at) for at in hazard.others[: _MOST_OTHERS + 1])
    sources = filter(None, (places.locate(each, []) for each in first))
    where = listed(dict.fromkeys(f"{each.file}:{each.line}" for each in sources), most=_MOST_OTHERS)
    more = counted(len(hazard.others), "more instruction")
    return f"the same goes for {more}" + f", at {where}" * bool(where)


def _notes(hazard: Hazard, places: Places) -> Iterator[str]:
    if hazard.others:
        yield _others(hazard, places)
    if hazard.is_coarse:
        yield _COARSE
    if hazard.layer == MOST_LAYERS - 1:
        yield f"only the nearest {MOST_LAYERS} causes of one divergence are looked for"
    for name in rules_ignored_at(places.module, hazard.at):
        if name not in RULES:
            yield f"the comment on this line ignores '{name}', which is no rule"


def _finding(fault: Fault, places: Places) -> Finding:
    (rule, violation, is_error), module = fault, places.module
    hazard, graph = violation.hazard, module.graph
    assert hazard
    steps = {(at.offset, text): (at, text) for at, text in _steps(hazard, module)}
    labels, notes = [(hazard.at, violation.label), *steps.values()], list[str]()
    source, function = places.locate(hazard.at, notes), graph.function_of(hazard.at)
    blocks = dict.fromkeys(filter(None, (graph.block_of(each) for each, _ in labels)))
    chain = [Link(printable(text), 4 * at.offset, places.locate(at, [])) for at, text in labels]
    accepting = f"if they cannot differ, put `spvcfg: ignore[{rule.id}]` in a comment on this line"
    has_text = source is not None and source.text is not None
    return Finding(
        rule.id,
        "error" if is_error else "warning",
        printable(violation.message),
        printable(violation.help),
        4 * hazard.at.offset,
        places.ref(function) if function else None,
        tuple(map(places.ref, blocks)),
        source,
        tuple(map(printable, [*notes, *_notes(hazard, places)])),
        chain=tuple(chain),
        _where=printable(f"in function {function}") if function else "",
        _citation=violation.citation or rule.citation,
        _listing=places.listing(labels, Instruction.brief_by_ids),
        _fix=None if isinstance(fault.repair, str) else FixOffer(True, "no"),
        _other_help=accepting * has_text,
        _marks=places.marks(hazard.branch or hazard.at, hazard.at),
        _is_further=hazard.layer > 0,
        _rests_on_kill=hazard.exit == lib.CFG_KILL and ending(hazard.exit_at) == "discard",
    )


def tell(
    module: Module, unit: Unit, faults: Iterable[Fault]
) -> tuple[list[Finding], Mapping[str, int]]:
    """The findings in the module's order, and the counts of those left out."""
    places, findings, counts = Places(module, unit), list[Finding](), Counter[str]()
    for fault in faults:
        counts[fault.rule.id] += 1
        if counts[fault.rule.id] <= MOST_PER_RULE:
            findings.append(_finding(fault, places))
    findings.sort(key=lambda finding: finding.offset)
    return findings, counts - Counter(finding.rule for finding in findings)
