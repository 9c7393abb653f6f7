"""Turns faults into findings: names, listing, source line, notes and help."""

from collections import defaultdict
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
from spvcfg._report.findings import MOST_PER_RULE, Advice, BaselineKey, Display, Finding, FixOffer
from spvcfg._report.places import Places, in_function
from spvcfg._rules.registry import Applies


def _distinct(faults: Iterable[Fault]) -> Iterator[Fault]:
    """An instruction that names one id twice has one fault."""
    previous: dict[str, object] = {}
    for fault in faults:
        rule, violation, _ = fault
        identity = violation.at and violation.at.offset, violation.message
        if previous.get(rule.id) != identity:
            previous[rule.id] = identity
            yield fault


def _capped(faults: Iterable[Fault]) -> tuple[list[Fault], dict[str, int]]:
    """The first of each rule's faults, errors before warnings, and how many more there are."""
    counts: dict[str, int] = {}
    firsts: dict[tuple[str, bool], list[Fault]] = defaultdict(list)
    for fault in faults:
        rule, _, is_error = fault
        counts[rule.id] = counts.get(rule.id, 0) + 1
        if len(kept := firsts[rule.id, is_error]) < MOST_PER_RULE:
            kept.append(fault)
    listed = [
        fault
        for id in counts
        for fault in [*firsts.get((id, True), ()), *firsts.get((id, False), ())][:MOST_PER_RULE]
    ]
    return listed, {id: n - MOST_PER_RULE for id, n in counts.items() if n > MOST_PER_RULE}


class _Describer(Places):
    def severity_notes(self, fault: Fault) -> list[str]:
        if fault.rule.id == ADVISORY:
            return []
        if fault.violation.tolerated:
            return ["the specification forbids this, but spirv-val accepts it"]
        if fault.rule.applies is Applies.DECLARED and not self.module.settings.is_shader:
            return ["spirv-val checks this only in modules with the Shader capability"]
        return []

    def finding(self, clue: Clue, fix: FixOffer | None, caused_by: int | None = None) -> Finding:
        (rule, violation, is_error), graph = clue.fault, self.module.graph
        message, at = violation.message, violation.at
        labels = [(at, violation.label), *violation.also]
        notes = [*filter(None, [violation.note]), *self.severity_notes(clue.fault)]
        notes += [NOTES[self.unit.excerpt]] if self.unit.excerpt else []
        edges = [violation.edge] if violation.edge else []
        if clue.route and violation.bypass:
            avoided, shortcut = violation.bypass.avoided, clue.route.shortcut
            notes.insert(0, f"this path avoids {avoided.short}: {clue.route}")
            if shortcut and shortcut != violation.edge:
                is_branch = shortcut.source.id in shortcut.target.predecessor_ids
                how = "branches to" if is_branch else "declares"
                message += f": {shortcut.source} {how} {shortcut.target}, bypassing {avoided}"
                shown = shortcut.branch if is_branch else shortcut.source.declaration
                labels.append((shown, f"bypasses {avoided.short}"))
                edges.append(shortcut)
        blocks = dict.fromkeys(filter(None, (graph.block_of(i) for i, _ in labels)))
        function = graph.function_of(at)
        source = self.locate(at, notes)
        marks = self.marks(*(each for each, _ in labels)) + self.structure_marks(function)
        return Finding(
            rule.id,
            "error" if is_error else "warning",
            printable(message),
            printable(violation.help),
            4 * (at.offset if at else len(self.module.code.words)),
            self.ref(function) if function else None,
            tuple(map(self.ref, blocks)),
            source,
            tuple(map(printable, notes)),
            caused_by,
            display=Display(
                in_function(function),
                rule.citation,
                self.listing(labels),
                tuple((edge.source.id, edge.target.id) for edge in edges),
            ),
            advice=Advice(None if self.unit.excerpt else fix),
            baseline=BaselineKey(marks),
        )


def _with_help(
    finding: Finding, module: Module, mistake: Mistake, trial: TrialRepair | None, targets: Targets
) -> Finding:
    violation, steps = mistake.clues[0].fault.violation, mistake.steps
    legal = targets.legal(violation)
    other = printable(other_help(violation, legal, steps))
    advice = finding.advice._replace(other_help=other, legal_targets=tuple(b.id for b in legal))
    if not trial or not steps:
        return replace(finding, advice=advice)
    sentences = tuple(recipe(steps, trial, advice.fix))
    is_whole = len(steps) == len(trial.outcome.steps)
    changes = edits(module, trial.outcome) if is_whole and module.options.shows_edits else ()
    advice = advice._replace(steps=sentences, edits=changes)
    return replace(finding, help="; ".join(sentences), advice=advice)


def _advised(
    module: Module, unit: Unit, listed: list[Fault], total: int, prospects: Prospects
) -> list[Finding]:
    by_function = dict[Function | None, list[Fault]]()
    for fault in listed if total <= trial_repair.MOST_FAULTS and not unit.excerpt else ():
        if fault.rule.id != ADVISORY:
            by_function.setdefault(module.graph.function_of(fault.violation.at), []).append(fault)
    trials, targets = trial_repair.trial_repairs(module, by_function), Targets(module, total)
    describer, findings = _Describer(module, unit), list[Finding]()
    for mistake in diagnose(module, listed, trials):
        (first, *rest), position = mistake.clues, len(findings)
        trial = trials.get(first.function)
        lead = describer.finding(first, prospects.offer(first.fault, trial, mistake.steps))
        findings.append(_with_help(lead, module, mistake, trial, targets))
        for clue in rest:
            fix = prospects.offer(clue.fault, trials.get(clue.function), [])
            findings.append(describer.finding(clue, fix, position))
    return findings


def describe(
    module: Module, unit: Unit, faults: Iterable[Fault]
) -> tuple[list[Finding], Mapping[str, int]]:
    """The findings, each cause followed by its consequences; and the counts of those left out.

    A baseline has to see every fault, so under one those that are left out get bare findings.
    """
    prospects = Prospects(module)
    faults = _distinct(prospects.noting(faults))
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
