"""Turns faults into findings: names, listing, source line, notes and help."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

from spvcfg._advice import trial_repair
from spvcfg._advice.clues import Clue
from spvcfg._advice.diagnose import Mistake, diagnose
from spvcfg._advice.edits import edits
from spvcfg._advice.help import Prospects, Targets, other_help, recipe
from spvcfg._advice.trial_repair import TrialRepair
from spvcfg._base.text import clipped, printable
from spvcfg._check.engine import ADVISORY, Fault
from spvcfg._check.excerpts import NOTES
from spvcfg._inputs.unit import Unit
from spvcfg._module.code import Instruction
from spvcfg._module.graph import Function
from spvcfg._module.module import Module
from spvcfg._module.recorded import Recorded
from spvcfg._report.findings import (
    MOST_PER_RULE,
    Advice,
    BaselineKey,
    Display,
    Finding,
    FixOffer,
    new_finding,
)
from spvcfg._report.places import UNSHOWN, Places, in_function
from spvcfg._rules.registry import Applies
from spvcfg._rules.remedies import INVENTING

_FOLDED, _NO_KEY = Display(listing=UNSHOWN), BaselineKey()


def _distinct(faults: Iterable[Fault], prospects: Prospects) -> Iterator[Fault]:
    """An instruction that names one id twice has one fault."""
    previous: dict[str, object] = {}
    for fault in faults:
        if fault.is_hopeless or fault.repair in INVENTING:
            prospects.note(fault)
        rule, violation = fault.rule, fault.violation
        identity = violation.at and violation.at.offset, violation.message
        if previous.get(rule.id) != identity:
            previous[rule.id] = identity
            yield fault


def _capped(faults: Iterable[Fault]) -> tuple[list[Fault], dict[str, int]]:
    """The first of each rule's faults, errors before warnings, and how many more there are."""
    firsts: dict[str, tuple[list[Fault], list[Fault]]] = {}
    dropped: dict[str, int] = {}
    for fault in faults:
        if (id := fault.rule.id) not in firsts:
            firsts[id] = [], []
        if len(kept := firsts[id][not fault.is_error]) < MOST_PER_RULE:
            kept.append(fault)
        else:
            dropped[id] = dropped.get(id, 0) + 1
    listed, omitted = [], {}
    for id, (errors, warnings) in firsts.items():
        mine = errors + warnings
        listed += mine[:MOST_PER_RULE]
        if (more := len(mine) + dropped.get(id, 0) - MOST_PER_RULE) > 0:
            omitted[id] = more
    return listed, omitted


class _Describer(Places):
    def __init__(self, module: Module, unit: Unit) -> None:
        super().__init__(module, unit)
        self._is_shader = module.settings.is_shader
        self._common_notes = [NOTES[unit.excerpt]] if unit.excerpt else []
        # A baseline may accept a cause, and then its consequences stand alone.
        self._shows_consequences = module.options.shows_consequences or module.options.has_baseline

    def severity_notes(self, fault: Fault) -> list[str]:
        if fault.rule.id == ADVISORY:
            return []
        if fault.violation.tolerated:
            return ["the specification forbids this, but spirv-val accepts it"]
        if not self._is_shader and fault.rule.applies is Applies.DECLARED:
            return ["spirv-val checks this only in modules with the Shader capability"]
        return []

    def finding(
        self, clue: Clue, advice: Advice, help: str = "", caused_by: int | None = None
    ) -> Finding:
        fault, module, route = clue.fault, self.module, clue.route
        violation = fault.violation
        message, at, notes = violation.message, violation.at, []
        blocks = [clue.home, *clue.others] if clue.home else clue.others
        shortcut, also = None, violation.also
        if route and violation.bypass:
            avoided = violation.bypass.avoided
            notes.append(f"this path avoids {avoided.short}: {route}")
            if route.shortcut and route.shortcut != violation.edge:
                source, target = shortcut = route.shortcut
                is_branch = target in source.successors
                how = "branches to" if is_branch else "declares"
                message += f": {source} {how} {target}, bypassing {avoided}"
                shown = source.last if is_branch else source.declaration
                also, blocks = [*also, (shown, f"bypasses {avoided.short}")], [*blocks, source]
        if violation.note:
            notes.append(violation.note)
        notes += self.severity_notes(fault)
        notes += self._common_notes
        display, key = _FOLDED, _NO_KEY
        if caused_by is None or self._shows_consequences or not at:
            labels = [(at, violation.label), *also]
            edges = [
                (edge.source.id, edge.target.id) for edge in (violation.edge, shortcut) if edge
            ]
            where = in_function(clue.function)
            display = Display(where, fault.rule.citation, self.listing(labels), tuple(edges))
            if module.options.has_baseline:
                marks = self.marks(*(each for each, _ in labels))
                key = BaselineKey(marks + self.structure_marks(clue.function))
        return new_finding(
            rule=fault.rule.id,
            severity="error" if fault.is_error else "warning",
            message=printable(message),
            help=help or printable(violation.help),
            offset=4 * (at.offset if at else len(module.code.words)),
            function=self.ref(clue.function) if clue.function else None,
            blocks=tuple(map(self.ref, dict.fromkeys(blocks))),
            source=self.locate(at, notes) if self.has_lines else None,
            notes=tuple(map(printable, notes)) if notes else (),
            caused_by=caused_by,
            display=display,
            advice=advice,
            baseline=key,
        )


def _advice(
    module: Module,
    mistake: Mistake,
    trial: TrialRepair | None,
    fix: FixOffer | None,
    targets: Targets,
) -> Advice:
    violation, steps = mistake.clues[0].fault.violation, mistake.steps
    legal = targets.legal(violation) if violation.instead else []
    other, ids = printable(other_help(violation, legal, steps)), tuple([b.id for b in legal])
    if not trial or not steps:
        return Advice(fix, (), (), other, ids)
    is_whole = len(steps) == len(trial.outcome.steps)
    changes = edits(module, trial.outcome) if is_whole and module.options.shows_edits else ()
    return Advice(fix, recipe(steps, trial, fix), changes, other, ids)


def _advised(
    module: Module, unit: Unit, listed: list[Fault], total: int, prospects: Prospects
) -> list[Finding]:
    clues = [Clue(module.graph, fault) for fault in listed]
    by_function: dict[Function | None, list[Fault]] = {}
    for clue in clues if total <= trial_repair.MOST_FAULTS and not unit.excerpt else ():
        if clue.fault.rule.id != ADVISORY:
            by_function.setdefault(clue.function, []).append(clue.fault)
    trials, targets = trial_repair.trial_repairs(module, by_function), Targets(module, total)
    describer = _Describer(module, unit)
    findings: list[Finding] = []
    folded: dict[object, Advice] = {}  # it is the same for all consequences of a kind
    for mistake in diagnose(module, clues, trials):
        (first, *rest), position = mistake.clues, len(findings)
        trial = trials.get(first.function)
        fix = None if unit.excerpt else prospects.offer(first.fault, trial, mistake.steps)
        advice = _advice(module, mistake, trial, fix, targets)
        findings.append(describer.finding(first, advice, "; ".join(advice.steps)))
        for clue in rest:
            fault = clue.fault
            if (kind := (fault.function, fault.repair, fault.is_error)) not in folded:
                trial = trials.get(fault.function)
                folded[kind] = Advice(None if unit.excerpt else prospects.offer(fault, trial, ()))
            findings.append(describer.finding(clue, folded[kind], "", position))
    return findings


def describe(
    module: Module, unit: Unit, faults: Iterable[Fault]
) -> tuple[list[Finding], Mapping[str, int]]:
    """The findings, each cause followed by its consequences; and the counts of those left out.

    A baseline has to see every fault, so under one those that are left out get bare findings.
    """
    prospects = Prospects(module)
    faults = _distinct(faults, prospects)
    if not module.options.has_baseline:
        listed, omitted = _capped(faults)
        total = len(listed) + sum(omitted.values())
        return _advised(module, unit, listed, total, prospects), omitted
    recorded, places = Recorded(module), Places(module, unit)
    every = [
        (fault, recorded.takes(fault.rule.id, fault.violation.at, fault.violation.known_by))
        for fault in faults
    ]
    listed = _capped(fault for fault, is_recorded in every if not is_recorded)[0]
    findings, advised = _advised(module, unit, listed, len(every), prospects), {*map(id, listed)}
    for fault, is_recorded in (each for each in every if id(each[0]) not in advised):
        key = BaselineKey(places.marks(fault.violation.at), is_recorded=is_recorded)
        findings.append(replace(places.bare_finding(*fault), baseline=key))
    return findings, {}


def foreign_finding(module: Module, unit: Unit, rule: str, message: str, ordinal: int) -> Finding:
    """Another program's message. If it quotes an instruction, that is the one of this number."""
    module.code.spelling, offsets = unit.spelling, module.code.offsets
    headline, *rest = [line for line in message.split("\n") if line.strip()] or [""]
    at = Instruction(module.code, offsets[ordinal]) if 0 <= ordinal < len(offsets) else None
    at = at if at and rest and at.name in rest[-1].split() else None
    describer, notes = _Describer(module, unit), rest[: -1 if at else None][:8]
    function, block = module.graph.function_of(at), module.graph.block_of(at)
    source = describer.locate(at, notes)
    listing = describer.listing([(at, "spirv-val stops here")]) if at else ()
    return Finding(
        rule,
        "error",
        printable(clipped(headline, 2000)),
        "",
        4 * at.offset if at else 0,
        describer.ref(function) if function else None,
        (describer.ref(block),) if block else (),
        source,
        tuple(printable(clipped(note.strip(), 400)) for note in notes),
        display=Display(in_function(function), listing=listing),
    )
