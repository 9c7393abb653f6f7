"""Runs each rule over the subjects of its index."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from spvcfg._cfg.code import Instruction, Use
from spvcfg._cfg.graph import Function
from spvcfg._cfg.module import Module
from spvcfg._native import lib
from spvcfg._rules import RULES
from spvcfg._rules.registry import Applies, Needs, Rule, Violation

# Never an error, since the module may be right and the grammar out of date.
ADVISORY = "unknown-instruction"

_RULES_BY_INDEX: dict[int, list[Rule]] = {}
for _rule in RULES.values():
    _RULES_BY_INDEX.setdefault(_rule.subjects, []).append(_rule)


class Fault(NamedTuple):
    rule: Rule
    violation: Violation
    is_error: bool


def _subject(module: Module, index: int, item: int) -> Any:
    """The object for an entry of an index; native/spvcfg.h groups the indexes by their kind."""
    if index >= lib.CFG_ENTRY_EDGES:
        return module.graph.edge(item)
    if index >= lib.CFG_OPEN_BLOCKS:
        return module.graph.block(item)
    if index >= lib.CFG_ODD_FUNCTIONS:
        return module.graph.function(item)
    if index >= lib.CFG_EARLY_USES:
        instruction = module.code.around(item)
        return Use(instruction, item - instruction.offset)
    return Instruction(module.code, item) if index >= lib.CFG_UNKNOWN else None


def _function(module: Module, subject: Any) -> Function | None:
    if isinstance(subject, tuple):  # a use or an edge
        subject = subject[0]
    if isinstance(subject, Instruction):
        return module.graph.function_of(subject)
    return subject if isinstance(subject, Function) else subject.function


def _is_beyond_checking(module: Module, rule: Rule, subject: Any) -> bool:
    if rule.needs is Needs.NOTHING:
        return False
    lacking = module.lacking_graph if rule.needs is Needs.GRAPH else module.lacking_edges
    return bool(lacking) and _function(module, subject) in lacking


def _is_error(module: Module, rule: Rule, violation: Violation) -> bool:
    if module.options.strict:
        return rule.id != ADVISORY
    is_unchecked = rule.applies is Applies.DECLARED and not module.settings.is_shader
    return not violation.tolerated and not is_unchecked


def _applies(module: Module, rule: Rule) -> bool:
    if rule.id in module.options.skipped:
        return False
    return rule.applies is not Applies.SHADER or module.settings.is_shader


def faults(module: Module) -> Iterator[Fault]:
    noted = module.noted
    while noted:
        index = (noted & -noted).bit_length() - 1
        noted &= noted - 1
        rules = [rule for rule in _RULES_BY_INDEX[index] if _applies(module, rule)]
        for item in module.index(index) if rules else ():
            subject = _subject(module, index, item)
            for rule in rules:
                if not _is_beyond_checking(module, rule, subject):
                    for violation in rule.check(subject, module):
                        yield Fault(rule, violation, _is_error(module, rule, violation))
