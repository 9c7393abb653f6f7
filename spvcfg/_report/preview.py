"""Tries `fix` on the faulty functions, so that help and repair come from one diagnosis."""

from collections.abc import Sequence
from typing import NamedTuple

from spvcfg._cfg.graph import Function
from spvcfg._cfg.module import Module
from spvcfg._check.engine import ADVISORY, Fault
from spvcfg._fix.driver import Outcome, try_repairs
from spvcfg._fix.job import Repair

# A repair costs far more than a check, so past these the rules' own help has to do.
MOST_BLOCKS, MOST_FAULTS, MOST_WORDS = 2000, 2000, 1 << 20


class Preview(NamedTuple):
    """What `fix` would do to one function: about its errors, or else about its warnings."""

    steps: list[Repair]
    is_for_errors: bool
    outcome: Outcome


def previews(module: Module, faults: Sequence[Fault], total: int) -> dict[Function | None, Preview]:
    """A refused function has one with no steps."""
    if total > MOST_FAULTS or len(module.code.words) > MOST_WORDS:
        return {}
    by_function: dict[Function | None, list[Fault]] = {}
    for fault in (each for each in faults if each.rule.id != ADVISORY):
        by_function.setdefault(module.graph.function_of(fault.violation.at), []).append(fault)
    chosen: dict[bool, list[Function | None]] = {}
    blocks = MOST_BLOCKS
    for function, mine in by_function.items():
        errors, size = (
            [f for f in mine if f.is_error],
            len(function.block_numbers) if function else 0,
        )
        if size <= blocks and not any(isinstance(each.repair, str) for each in errors or mine):
            blocks -= size
            chosen.setdefault(bool(errors), []).append(function)
    found = {}
    for is_for_errors, functions in chosen.items():
        ids = {function.id if function else 0: function for function in functions}
        outcome = try_repairs(module, ids, is_strict=module.options.strict or not is_for_errors)
        found.update({function: Preview([], is_for_errors, outcome) for function in functions})
        for step in outcome.repairs:
            found[ids[step.function.id if step.function else 0]].steps.append(step)
    return found
