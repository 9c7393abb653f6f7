"""Tries `fix` on the faulty functions, so that help and repair come from one diagnosis."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from spvcfg._check.engine import Fault
from spvcfg._fix.driver import try_repairs
from spvcfg._fix.results import Outcome
from spvcfg._fix.steps import Applied
from spvcfg._module.graph import Function
from spvcfg._module.module import Module

# A repair costs far more than a check, so past these the rules' own help has to do.
MOST_BLOCKS, MOST_FAULTS, MOST_WORDS = 2000, 2000, 1 << 20
ByFunction = Mapping[Function | None, Sequence[Fault]]


class TrialRepair(NamedTuple):
    """What `fix` would do to one function: about its errors, or else about its warnings."""

    steps: list[Applied]
    is_for_errors: bool
    outcome: Outcome
    is_unsafe: bool


def trial_repairs(module: Module, faults: ByFunction) -> dict[Function | None, TrialRepair]:
    """A refused function has one with no steps."""
    chosen: dict[bool, list[Function | None]] = {}
    blocks = MOST_BLOCKS
    for function, mine in faults.items() if len(module.code.words) <= MOST_WORDS else ():
        errors = [fault for fault in mine if fault.is_error]
        size = len(function.block_numbers) if function else 0
        if size <= blocks and not any(each.is_hopeless for each in errors or mine):
            blocks -= size
            chosen.setdefault(bool(errors), []).append(function)
    found = {}
    for is_for_errors, functions in chosen.items():
        ids = {function.id if function else 0: function for function in functions}
        outcome = try_repairs(module, ids, is_strict=module.options.strict or not is_for_errors)
        taken: dict[int, list[Applied]] = {id: [] for id in ids}
        for step in outcome.steps:
            taken[step.function.id if step.function else 0].append(step)
        for id, steps in taken.items():
            is_unsafe = any(step.unsafe for step in steps)
            found[ids[id]] = TrialRepair(steps, is_for_errors, outcome, is_unsafe)
    return found
