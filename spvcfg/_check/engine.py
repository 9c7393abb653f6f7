"""Runs each rule over the subjects of its index."""

from collections.abc import Callable, Collection, Iterable, Iterator
from functools import lru_cache, partial
from itertools import groupby
from typing import Any

from spvcfg._base.caching import OnDemand
from spvcfg._base.errors import Error
from spvcfg._base.options import NOT_CHECKED
from spvcfg._check.accepted import unaccepted
from spvcfg._module.comments import is_accepted
from spvcfg._module.facts import analyses_of
from spvcfg._module.gaps import Gap, Reason
from spvcfg._module.graph import Block, Edge, Function, Graph
from spvcfg._module.indexes import ODD_SHAPES, Index
from spvcfg._module.module import MAY_LACK_GRAPH, Module
from spvcfg._rules import EXECUTION_RULES, PORTABLE_RULES, VALIDITY_RULES
from spvcfg._rules.portability import failures
from spvcfg._rules.registry import Applies, Needs, Rule, Violation
from spvcfg._rules.remedies import Repair

# Never an error, since the module may be right and the grammar out of date.
ADVISORY = "unknown-instruction"
# An enum's members are slow to look up.
_DECLARED, _PORTABLE, _VALID = Applies.DECLARED, Applies.PORTABLE, Applies.VALID
_MOST_KNOWN = 2000  # errors that a check keeps in memory for a repair
# An index, its rules by the symptoms of a subject, and all of their symptoms.
_IndexRules = tuple[Index[Any], dict[int, list[Rule]], int]


class Fault:
    """`home` and `function` hold its instruction. It unpacks to `rule, violation, is_error`."""

    __slots__ = (
        *("rule", "violation", "is_error", "repair"),
        *("home", "function", "is_hopeless", "is_of_execution"),
    )

    def __init__(self, graph: Graph, rule: Rule, violation: Violation, is_error: bool) -> None:
        self.rule, self.violation, self.is_error = rule, violation, is_error
        self.repair: Repair = violation.repair or rule.repair
        self.home = home = graph.block_of(violation.at)
        self.function = home.function if home else graph.function_of(violation.at)
        # It keeps its function from any repair. A shape that must stay does not.
        self.is_hopeless = type(self.repair) is str and rule.applies is not _PORTABLE
        # It is a fault of a valid module, and shows only when that runs.
        self.is_of_execution = rule.applies is _VALID

    def __iter__(self) -> Iterator[Any]:
        return iter((self.rule, self.violation, self.is_error))


def is_rejected(module: Module, rule: Rule, violation: Violation) -> bool:
    """By spirv-val."""
    if violation.tolerated or rule.applies is _PORTABLE:
        return False
    return rule.applies is not _DECLARED or module.settings.is_shader


def _is_strict_error(module: Module, rule: Rule, violation: Violation) -> bool:
    return rule.id != ADVISORY


def _error_test(module: Module) -> Callable[[Module, Rule, Violation], bool]:
    return _is_strict_error if module.options.strict else is_rejected


def _with_symptoms(rules: list[Rule], symptoms: int) -> list[Rule]:
    return [rule for rule in rules if rule.symptom & symptoms]


@lru_cache(maxsize=16)
def _rules_by_index(skipped: frozenset[str], is_shader: bool) -> dict[int, _IndexRules]:
    """By its bit of `Module.noted`."""
    found: dict[Index[Any], list[Rule]] = {}
    for rule in sorted(VALIDITY_RULES.values(), key=lambda rule: rule.subjects.number):
        if rule.id not in skipped and (is_shader or rule.applies is not Applies.SHADER):
            found.setdefault(rule.subjects, []).append(rule)
    return {
        1 << index.number: (
            index,
            OnDemand(partial(_with_symptoms, rules)),
            sum({rule.symptom for rule in rules}),
        )
        for index, rules in found.items()
    }


@lru_cache(maxsize=1024)
def _noted_indexes(noted: int, skipped: frozenset[str], is_shader: bool) -> list[_IndexRules]:
    return [each for bit, each in _rules_by_index(skipped, is_shader).items() if bit & noted]


def _is_passed_over(module: Module, rule: Rule, subject: object) -> bool:
    if rule.needs is Needs.NOTHING:
        return False
    lacking = module.lacking_graph if rule.needs is Needs.GRAPH else module.lacking_edges
    return rule.subjects.function_of(module.graph, subject) in lacking


def faults(module: Module) -> Iterator[Fault]:
    if not module.noted:
        return
    applying = _noted_indexes(module.noted, module.options.skipped, module.settings.is_shader)
    graph, is_whole = module.graph, not (module.noted & MAY_LACK_GRAPH and module.lacking_graph)
    is_error_by = _error_test(module)
    for index, rules, wanted in applying:
        for subject, symptoms in module.suspects(index, wanted):
            for rule in rules[symptoms]:
                if is_whole or not _is_passed_over(module, rule, subject):
                    for violation in rule.check(subject, module):
                        is_error = is_error_by(module, rule, violation)
                        yield Fault(graph, rule, violation, is_error)


def _is_accepted(module: Module, fault: Fault) -> bool:
    """A comment can accept a warning, but not what makes the module invalid."""
    rule, violation = fault.rule, fault.violation
    return not is_rejected(module, rule, violation) and is_accepted(module, rule.id, violation.at)


@lru_cache(maxsize=1024)
def _by_rank(noted: int, is_shader: bool) -> list[Rule]:
    found = (
        rule for _, rules, _ in _noted_indexes(noted, frozenset(), is_shader) for rule in rules[-1]
    )
    return sorted(found, key=lambda rule: rule.rank or 0)


def rules_for(module: Module) -> list[Rule]:
    """Those that may find an error in it, the most specific first."""
    if not (symptoms := module.symptoms):
        return []
    rules, known = _by_rank(module.noted, module.settings.is_shader), module.known_errors
    if known is None:
        return [rule for rule in rules if rule.symptom & symptoms]
    return [rule for rule in rules if rule.id in known]


def errors_by(
    module: Module, rule: Rule, apart_from: Collection[Function | None] = ()
) -> Iterator[Fault]:
    """One rule's errors. `apart_from` may grow meanwhile."""
    index, graph = rule.subjects, module.graph
    if module.known_errors is not None:
        for fault in module.known_errors.get(rule.id, ()):
            if fault.function not in apart_from:
                yield fault
        return
    is_error_by = _error_test(module)
    for subject, _ in module.suspects(index, rule.symptom):
        if apart_from and index.function_of(graph, subject) in apart_from:
            continue
        if module.noted & MAY_LACK_GRAPH and _is_passed_over(module, rule, subject):
            continue
        for violation in rule.check(subject, module):
            if is_error_by(module, rule, violation):
                fault = Fault(graph, rule, violation, True)
                if not (module.options.strict and _is_accepted(module, fault)):
                    yield fault


@lru_cache(maxsize=1024)
def _structure_first(noted: int, is_shader: bool, skipped: frozenset[str]) -> list[Rule]:
    rules = (rule for rule in _by_rank(noted, is_shader) if rule.id not in skipped)
    return sorted(rules, key=lambda rule: rule.rank is None)


def first_error(module: Module) -> Fault | None:
    """The most specific fault of structure, if there is one; those of operands are rarer."""
    for rule in _structure_first(module.noted, module.settings.is_shader, module.options.skipped):
        if rule.symptom & module.symptoms:
            for fault in errors_by(module, rule):
                return fault
    return None


def has_error(module: Module) -> bool:
    """No message will be read, so from here on the module spells its ids as numbers."""
    module.code.spelling = module.code.spelling or {}
    return first_error(module) is not None


def _shapes_at(block: Block, module: Module, rule: Rule) -> Iterator[Fault]:
    for violation in rule.check(block, module):
        fault = Fault(module.graph, rule, violation._replace(note=failures(rule.id)), True)
        if not _is_accepted(module, fault):
            yield fault


def shapes(
    module: Module, apart_from: Collection[Function | None], only_first: bool = False
) -> Iterator[Fault]:
    """What the portable rules find; or only the first of each rule in each function.

    They rely on structure, so leave out the invalid functions.
    """
    wanted = [rule for id, rule in PORTABLE_RULES.items() if id not in module.options.skipped]
    blocks = module.subjects(ODD_SHAPES) if module.settings.is_shader else ()
    for function, mine in groupby(blocks, lambda block: block.function):
        rules = [] if function in apart_from or function in module.lacking_graph else wanted
        for block in mine:
            for rule in rules:
                for fault in _shapes_at(block, module, rule):
                    yield fault
                    if only_first:
                        rules = [each for each in rules if each is not rule]
                        break


def _faults_by(rule: Rule, subjects: Iterable[Any], module: Module) -> Iterator[Fault]:
    found = (violation for subject in subjects for violation in rule.check(subject, module))
    for violation in unaccepted(module, rule.id, found):
        yield Fault(module.graph, rule, violation, module.options.strict)


def _is_told(gap: Gap, hangs: bool, overruns: Collection[int]) -> bool:
    if gap.reason is Reason.OUT_OF_BOUNDS:
        return gap.at in overruns
    return hangs and gap.reason is Reason.OVER_BUDGET


@lru_cache(maxsize=256)
def _execution_rules(suspects: int) -> list[str]:
    """Those that may find a fault, by the screening."""
    return [id for id in EXECUTION_RULES if analyses_of(id) & suspects]


def _execution_faults(module: Module) -> Iterator[Fault]:
    hangs, overruns = False, set[int]()
    for id in filter(module.options.runs, _execution_rules(module.screening.suspects)):
        rule = EXECUTION_RULES[id]
        try:
            for fault in _faults_by(rule, rule.find(module, id), module):
                hangs |= id.startswith("hang-")
                if id == "index-bounds" and fault.violation.at:
                    overruns.add(fault.violation.at.offset)
                yield fault
        except (Error, MemoryError):
            raise
        # Types are not validated here, so an analysis may meet one that it has not foreseen.
        # The verdict on control flow, and the other rules' findings, are still worth having.
        except Exception:
            module.note_gap(Reason.ANALYSIS_FAILED, subject=id)
    rule = EXECUTION_RULES[NOT_CHECKED]
    gaps = rule.find(module, NOT_CHECKED)
    # That a hang or an overrun has left a gap is no news, unless a baseline may accept it.
    if not module.options.has_baseline:
        gaps = [each for each in gaps if not _is_told(each, hangs, overruns)]
    if gaps and module.options.runs(NOT_CHECKED):
        yield from _faults_by(rule, gaps, module)


def _note_functions_passed_over(module: Module, invalid: Collection[Function | None]) -> None:
    unseen = dict.fromkeys(invalid if module.options.portable else (), Reason.SHAPES_OF_INVALID)
    unseen |= dict.fromkeys(module.lacking_graph, Reason.NO_GRAPH)
    for function in sorted(filter(None, unseen), key=lambda function: function.start.offset):
        module.note_gap(unseen[function], function.start.offset)


def reported_faults(module: Module) -> Iterator[Fault]:
    """The faults that no comment accepts; and then, if the module is valid, those of execution.

    Under a baseline an error may stay for good, so there these are reported in any case.
    """
    invalid: set[Function | None] = set()
    errors: dict[str, list[Fault]] = {}
    room = 0 if module.options.skipped else _MOST_KNOWN
    is_strict = module.options.strict
    for fault in faults(module):
        if is_rejected(module, fault.rule, fault.violation) if is_strict else fault.is_error:
            invalid.add(fault.function)
        elif is_accepted(module, fault.rule.id, fault.violation.at):
            continue
        if fault.is_error and (room := room - 1) > 0:
            errors.setdefault(fault.rule.id, []).append(fault)
        yield fault
    module.known_errors = errors if room > 0 else None
    yield from shapes(module, invalid) if module.options.portable else ()
    if (not invalid or module.options.has_baseline) and not module.is_excerpt:
        _note_functions_passed_over(module, invalid)
        yield from _execution_faults(module)


def illegal_edges(module: Module) -> set[Edge]:
    """The edges that some rule blames. A stale phi is the phi's fault, not the edge's."""
    blaming = (fault for fault in faults(module) if not fault.rule.id.startswith("phi-"))
    return {fault.violation.edge for fault in blaming if fault.violation.edge}
