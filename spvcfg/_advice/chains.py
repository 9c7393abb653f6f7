"""Turns the faults of execution into findings, each with its chain back to the cause."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING

from spvcfg._base.options import NOT_CHECKED
from spvcfg._base.text import counted, listed, printable
from spvcfg._binary import op
from spvcfg._check.engine import Fault
from spvcfg._execution.hazards import Hazard
from spvcfg._inputs.unit import Unit
from spvcfg._module.code import Code, Instruction
from spvcfg._module.comments import rules_ignored_at
from spvcfg._module.marks import joined_mark
from spvcfg._module.module import Module
from spvcfg._module.recorded import Recorded
from spvcfg._native import lib
from spvcfg._report import findings
from spvcfg._report.findings import (
    MOST_PER_RULE,
    Advice,
    BaselineKey,
    Display,
    Finding,
    FixOffer,
    Link,
)
from spvcfg._report.places import Labels, Places, in_function
from spvcfg._rules import RULES
from spvcfg._rules.places import place_name
from spvcfg._rules.registry import Violation
from spvcfg._rules.uniformity import ending, scope_name, source_name

if TYPE_CHECKING:
    from spvcfg._execution.witnesses import Witness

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
_LONGEST_ACCESS, _MOST_OTHERS, _MOST_INPUTS, _MOST_FURTHER = 8, 4, 6, 16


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


def _unknown_rules(module: Module, at: Instruction) -> Iterator[str]:
    for name in rules_ignored_at(module, at):
        if name not in RULES:
            yield f"the comment on this line ignores '{name}', which is no rule"


def _what_happens(hazard: Hazard, seen: Witness, module: Module) -> str:
    present, absent = map(seen.invocation, seen.invocations)
    if hazard.operand:
        return f"{present} and {absent} give it different values"
    is_barrier = hazard.demand == lib.CFG_BARRIER_FLOW
    place = seen.absent_end or seen.split
    where = f" at {place_name(module, Instruction(module.code, place), hazard.at)}" if place else ""
    other = "returned" if seen.absent_end else "took the other branch"
    return f"{present} {'waits' if is_barrier else 'is'} here while {absent} {other}{where}"


def _witness_notes(violation: Violation, seen: Witness, module: Module) -> Iterator[str]:
    conditions = listed(seen.conditions, most=_MOST_INPUTS)
    if violation.hazard:
        yield f"with {conditions}, " * bool(conditions) + _what_happens(
            violation.hazard, seen, module
        )
    elif conditions:
        yield f"it happens with {conditions}"
    for offset in seen.supposed:
        test = place_name(module, Instruction(module.code, offset), violation.at)
        yield f"that is if the test at {test} can go this way, which was not worked out"
    if seen.is_size_tried:
        yield (
            f"the host sets the workgroup's size; this is with {seen.size[0]}, and every usual "
            "size that fits has a race"
        )
    elif seen.rests_on_defaults:
        size = " x ".join(str(axis) for axis in seen.size if axis > 1)
        yield f"that is with the default constants and a workgroup of {size}; --spec gives others"


def _witness(seen: Witness) -> findings.Witness:
    inputs = tuple((printable(name), value) for name, value in seen.inputs)
    element = seen.element and printable(seen.element)
    places = [divmod(each, lib.CFG_LARGEST_WORKGROUP) for each in seen.invocations]
    invocations = tuple(index for _, index in places)
    workgroups = tuple(tuple(int(n == axis) for axis in (1, 2, 3)) for n, _ in places)
    return findings.Witness(
        invocations, seen.size, seen.subgroup_size, inputs, element, seen.trace.paths, workgroups
    )


def _links(labels: Labels, places: Places) -> tuple[Link, ...]:
    located = [(at, text, places.locate_near(at, [])) for at, text in labels if at]
    sources = [source for at, _, source in located if source and at.opcode != op.Variable]
    links = []
    for at, text, source in located:
        if at.opcode == op.Variable and sources and not places.line(at.offset):
            name = places.module.code.names.get(at.result, "")
            found = (places.sources.declaration(name, each) for each in reversed(sources))
            if not (source := next(filter(None, found), None) if name else None):
                continue
        links.append(Link(printable(text), 4 * at.offset, source))
        if len(links) == 1:
            calls = places.sources.call_sites(at)
            links += (Link("inlined from this call", 4 * at.offset, each) for each in calls)
    return tuple(links)


def _reason(fault: Fault) -> str:
    return str(fault.violation.mark[0]) if fault.rule.id == NOT_CHECKED else ""


def _brief(
    fault: Fault, places: Places, *, is_recorded: bool, caused_by: int | None = None
) -> Finding:
    """For a baseline, which has to see every fault, and seldom shows these.

    A fault gets no details if the baseline has it, or if it is a further one of a group or a rule.
    """
    marks = (joined_mark(places.module, fault.violation.known_by),)
    return replace(
        places.bare_finding(*fault),
        source=places.locate_near(fault.violation.at, []),
        caused_by=caused_by,
        baseline=BaselineKey(marks, is_further=not is_recorded, is_recorded=is_recorded),
        gap_reason=_reason(fault),
    )


def _likewise(first: Fault, others: list[Fault], module: Module) -> Iterator[str]:
    def where(violation: Violation) -> str:
        """With the member that is undefined there, if that is another."""
        subject = violation.mark[0] if violation.mark else ""
        is_other = isinstance(subject, str) and subject and subject != first.violation.mark[0]
        assert violation.at
        return place_name(module, violation.at) + f" ({subject})" * bool(is_other)

    # A note on other gaps would depend on whether all of them had to be listed.
    if others and first.rule.id != NOT_CHECKED:
        is_race = first.rule.id.startswith("race-")
        more = counted(len(others), "more pair" if is_race else "more instruction")
        places = listed(dict.fromkeys(where(each.violation) for each in others))
        yield f"the same goes for {more}{' of accesses' * is_race}, at {places}"


def _accepting(rule: str, violation: Violation) -> str:
    excuse = "they cannot differ" if violation.hazard and not violation.witness else None
    excuse = "you have checked it" if rule == NOT_CHECKED else excuse or "this cannot happen"
    return f"if {excuse}, put `spvcfg: ignore[{rule}]` in a comment on this line"


def _context(violation: Violation, others: list[Fault], module: Module) -> Labels:
    """The steps that only the page adds."""
    if not module.options.is_for_page:
        return ()
    supposed = violation.witness.supposed if violation.witness else ()
    forced = "this test is made to go its way; no input for that was worked out"
    more = (each.violation for each in others[:_MOST_FURTHER])
    further = ([*(each.also[:1] if each.witness else ()), (each.at, each.label)] for each in more)
    return [
        *((Instruction(module.code, at), forced) for at in supposed),
        *violation.context,
        *((at, f"likewise, {label}") for labels in further for at, label in labels),
    ]


def _finding(fault: Fault, others: list[Fault], places: Places) -> Finding:
    (rule, violation, is_error), module = fault, places.module
    hazard, seen, at, graph = violation.hazard, violation.witness, violation.at, module.graph
    assert at
    steps = {(i.offset, text): (i, text) for i, text in _steps(hazard, module)} if hazard else {}
    labels, notes = [(at, violation.label), *violation.also, *steps.values()], list[str]()
    source, function = places.locate_near(at, notes), graph.function_of(at)
    notes += _witness_notes(violation, seen, module) if seen else ()
    notes += [*violation.note.splitlines(), *(_notes(hazard, places) if hazard else ())]
    notes += [*_likewise(fault, others, module), *_unknown_rules(module, at)]
    blocks = dict.fromkeys(filter(None, (graph.block_of(each) for each, _ in labels)))
    has_text = source is not None and source.text is not None
    marks = (joined_mark(module, violation.known_by),) if module.options.has_baseline else ()
    return Finding(
        rule.id,
        "error" if is_error else "warning",
        printable(violation.message),
        printable(violation.help),
        4 * at.offset,
        places.ref(function) if function else None,
        tuple(map(places.ref, blocks)),
        source,
        tuple(map(printable, notes)),
        chain=_links(labels, places),
        witness=_witness(seen) if seen else None,
        display=Display(
            in_function(function),
            violation.citation or rule.citation,
            places.listing(labels, Instruction.brief_by_ids),
            context=_links(_context(violation, others, module), places),
            comes_last=violation.comes_last,
            run=seen if module.options.is_for_page else None,
        ),
        advice=Advice(
            None if isinstance(fault.repair, str) else FixOffer(True, "no"),
            other_help=_accepting(rule.id, violation) if has_text else "",
            rests_on_kill=bool(
                hazard and hazard.exit == lib.CFG_KILL and ending(hazard.exit_at) == "discard"
            ),
        ),
        baseline=BaselineKey(
            marks + (places.marks(at) if hazard else ()),
            is_further=violation.is_further or bool(hazard and hazard.layer),
        ),
        gap_reason=_reason(fault),
    )


def _order(fault: Fault) -> tuple[bool, int]:
    return fault.rule.id == NOT_CHECKED, fault.violation.at.offset if fault.violation.at else 0


def tell(
    module: Module, unit: Unit, faults: Iterable[Fault], start: int = 0
) -> tuple[list[Finding], Mapping[str, int]]:
    """The findings in the module's order, and the counts of those left out.

    Each fault is accepted or not by itself. Only then do those of one mistake become one finding.
    `start` is the position that the first will have among the report's findings.
    """
    places, recorded = Places(module, unit), Recorded(module)
    groups, known = dict[object, list[Fault]](), list[Finding]()
    for number, fault in enumerate(faults):
        if recorded.takes(fault.rule.id, fault.violation.at, fault.violation.known_by):
            known.append(_brief(fault, places, is_recorded=True))
        else:
            key = (fault.rule.id, fault.violation.group) if fault.violation.group else number
            groups.setdefault(key, []).append(fault)
    counts, shown, unlisted = Counter[str](), list[list[Fault]](), list[list[Fault]]()
    for group in groups.values():
        counts[group[0].rule.id] += 1
        (shown if counts[group[0].rule.id] <= MOST_PER_RULE else unlisted).append(group)
    shown.sort(key=lambda group: _order(group[0]))
    told = [_finding(first, others, places) for first, *others in shown]
    if not module.options.has_baseline:
        return told, Counter(group[0].rule.id for group in unlisted)
    told += (_brief(group[0], places, is_recorded=False) for group in unlisted)
    for position, (_, *others) in enumerate([*shown, *unlisted], start):
        told += (_brief(each, places, caused_by=position, is_recorded=False) for each in others)
    return told + known, {}
