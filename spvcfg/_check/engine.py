"""Runs each rule over the subjects of its index."""

from collections.abc import Collection, Iterator
from functools import lru_cache
from typing import Any, NamedTuple

from spvcfg._module.graph import Edge, Function
from spvcfg._module.indexes import Index
from spvcfg._module.module import Module
from spvcfg._rules import RULES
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


def _is_error(module: Module, rule: Rule, violation: Violation) -> bool:
    if module.options.strict:
        return rule.id != ADVISORY
    is_unchecked = rule.applies is Applies.DECLARED and not module.settings.is_shader
    return not violation.tolerated and not is_unchecked


@lru_cache(maxsize=16)
def _rules_by_index(skipped: frozenset[str], is_shader: bool) -> dict[Index[Any], list[Rule]]:
    found: dict[Index[Any], list[Rule]] = {}
    for rule in sorted(RULES.values(), key=lambda rule: rule.subjects.number):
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


def illegal_edges(module: Module) -> set[Edge]:
    """The edges that some rule blames. A stale phi is the phi's fault, not the edge's."""
    blaming = (fault for fault in faults(module) if not fault.rule.id.startswith("phi-"))
    return {fault.violation.edge for fault in blaming if fault.violation.edge}
