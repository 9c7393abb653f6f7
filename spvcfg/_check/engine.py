"""Runs each rule over the subjects of its index."""

from collections.abc import Collection, Iterable, Iterator
from functools import lru_cache
from itertools import groupby
from typing import Any, NamedTuple

from spvcfg._base.errors import Error
from spvcfg._base.options import NOT_CHECKED
from spvcfg._check.accepted import unaccepted
from spvcfg._module.comments import is_accepted
from spvcfg._module.gaps import Gap, Reason
from spvcfg._module.graph import Block, Edge, Function
from spvcfg._module.indexes import ODD_SHAPES, Index
from spvcfg._module.module import Module
from spvcfg._rules import EXECUTION_RULES, PORTABLE_RULES, VALIDITY_RULES
from spvcfg._rules.portability import failures
from spvcfg._rules.registry import Applies, Needs, Rule, Violation
from spvcfg._rules.remedies import Repair

# Never an error, since the module may be right and the grammar out of date.
ADVISORY = "unknown-instruction"


class Fault(NamedTuple):
    rule: Rule
    violation: Violation
    is_error: bool

    @property
    def repair(self) -> Repair:
        return self.violation.repair or self.rule.repair

    @property
    def is_of_execution(self) -> bool:
        """Whether it is a fault of a valid module, which shows only when that runs."""
        return self.rule.applies is Applies.VALID

    @property
    def is_hopeless(self) -> bool:
        """Whether it keeps its function from any repair. A shape that must stay does not."""
        return isinstance(self.repair, str) and self.rule.applies is not Applies.PORTABLE


def is_rejected(module: Module, rule: Rule, violation: Violation) -> bool:
    """By spirv-val."""
    is_unchecked = rule.applies is Applies.DECLARED and not module.settings.is_shader
    return not violation.tolerated and not is_unchecked and rule.applies is not Applies.PORTABLE


def _is_error(module: Module, rule: Rule, violation: Violation) -> bool:
    return rule.id != ADVISORY if module.options.strict else is_rejected(module, rule, violation)


@lru_cache(maxsize=16)
def _rules_by_index(skipped: frozenset[str], is_shader: bool) -> dict[Index[Any], list[Rule]]:
    found: dict[Index[Any], list[Rule]] = {}
    for rule in sorted(VALIDITY_RULES.values(), key=lambda rule: rule.subjects.number):
        if rule.id not in skipped and (is_shader or rule.applies is not Applies.SHADER):
            found.setdefault(rule.subjects, []).append(rule)
    return found


def _passed_over(module: Module, needs: Needs) -> Collection[Function | None]:
    if needs is Needs.NOTHING:
        return ()
    return module.lacking_graph if needs is Needs.GRAPH else module.lacking_edges


def _faults_of(module: Module, index: Index[Any], rules: list[Rule]) -> Iterator[Fault]:
    checks = [(rule, rule.check, _passed_over(module, rule.needs)) for rule in rules]
    for subject in module.subjects(index):
        for rule, check, passed_over in checks:
            if not passed_over or index.function_of(module.graph, subject) not in passed_over:
                for violation in check(subject, module):
                    yield Fault(rule, violation, _is_error(module, rule, violation))


def faults(module: Module) -> Iterator[Fault]:
    if noted := module.noted:
        applying = _rules_by_index(module.options.skipped, module.settings.is_shader)
        for index, rules in applying.items():
            if noted >> index.number & 1:
                yield from _faults_of(module, index, rules)


def _is_accepted(module: Module, fault: Fault) -> bool:
    """A comment can accept a warning, but not what makes the module invalid."""
    rule, violation, _ = fault
    return not is_rejected(module, rule, violation) and is_accepted(module, rule.id, violation.at)


@lru_cache(maxsize=256)
def _by_rank(noted: int, is_shader: bool) -> list[Rule]:
    found = _rules_by_index(frozenset(), is_shader).items()
    rules = (rule for index, rules in found if noted >> index.number & 1 for rule in rules)
    return sorted(rules, key=lambda rule: rule.rank or 0)


def rules_for(module: Module) -> list[Rule]:
    """Those that have a subject in it, the most specific first."""
    return _by_rank(module.noted, module.settings.is_shader)


def errors_by(
    module: Module, rule: Rule, apart_from: Collection[Function | None] = ()
) -> Iterator[Fault]:
    """One rule's errors. `apart_from` may grow meanwhile."""
    index, passed_over = rule.subjects, _passed_over(module, rule.needs)
    for subject in module.subjects(index):
        function = index.function_of(module.graph, subject) if apart_from or passed_over else 0
        if function not in apart_from and function not in passed_over:
            for violation in rule.check(subject, module):
                fault = Fault(rule, violation, True)
                if _is_error(module, rule, violation) and not _is_accepted(module, fault):
                    yield fault


@lru_cache(maxsize=1024)
def _structure_first(noted: int, is_shader: bool, skipped: frozenset[str]) -> list[Rule]:
    rules = (rule for rule in _by_rank(noted, is_shader) if rule.id not in skipped)
    return sorted(rules, key=lambda rule: rule.rank is None)


def first_error(module: Module) -> Fault | None:
    """The most specific fault of structure, if there is one; those of operands are rarer."""
    for rule in _structure_first(module.noted, module.settings.is_shader, module.options.skipped):
        for fault in errors_by(module, rule):
            return fault
    return None


def _shapes_at(block: Block, module: Module, rule: Rule) -> Iterator[Fault]:
    for violation in rule.check(block, module):
        fault = Fault(rule, violation._replace(note=failures(rule.id)), True)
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
        yield Fault(rule, violation, module.options.strict)


def gap_faults(module: Module, gaps: Iterable[Gap]) -> Iterator[Fault]:
    rule = EXECUTION_RULES[NOT_CHECKED]
    return _faults_by(rule, gaps if module.options.runs(rule.id) else (), module)


def _is_told(gap: Gap, hangs: bool, overruns: Collection[int]) -> bool:
    if gap.reason is Reason.OUT_OF_BOUNDS:
        return gap.at in overruns
    return hangs and gap.reason is Reason.OVER_BUDGET


def _execution_faults(module: Module) -> Iterator[Fault]:
    hangs, overruns = False, set[int]()
    for id, rule in EXECUTION_RULES.items():
        try:
            is_run = id != NOT_CHECKED and module.options.runs(id)
            for fault in _faults_by(rule, rule.find(module, id) if is_run else (), module):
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
    gaps = EXECUTION_RULES[NOT_CHECKED].find(module, NOT_CHECKED)
    # That a hang or an overrun has left a gap is no news, unless a baseline may accept it.
    if not module.options.has_baseline:
        gaps = (each for each in gaps if not _is_told(each, hangs, overruns))
    yield from gap_faults(module, gaps)


def _note_functions_passed_over(module: Module, invalid: Collection[Function | None]) -> None:
    unseen = dict.fromkeys(invalid if module.options.portable else (), Reason.SHAPES_OF_INVALID)
    unseen |= dict.fromkeys(module.lacking_graph, Reason.NO_GRAPH)
    for function in sorted(filter(None, unseen), key=lambda function: function.start.offset):
        module.note_gap(unseen[function], function.start.offset)


def reported_faults(module: Module) -> Iterator[Fault]:
    """The faults that no comment accepts; and then, if the module is valid, those of execution.

    Under a baseline an error may stay for good, so there these are reported in any case.
    """
    invalid = set[Function | None]()
    for fault in faults(module):
        if is_rejected(module, fault.rule, fault.violation):
            invalid.add(module.graph.function_of(fault.violation.at))
        if not _is_accepted(module, fault):
            yield fault
    yield from shapes(module, invalid) if module.options.portable else ()
    if (not invalid or module.options.has_baseline) and not module.is_excerpt:
        _note_functions_passed_over(module, invalid)
        yield from _execution_faults(module)


def illegal_edges(module: Module) -> set[Edge]:
    """The edges that some rule blames. A stale phi is the phi's fault, not the edge's."""
    blaming = (fault for fault in faults(module) if not fault.rule.id.startswith("phi-"))
    return {fault.violation.edge for fault in blaming if fault.violation.edge}
