"""Tries `fix` on the faulty functions, so that help and repair come from one diagnosis."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from spvcfg._check.engine import Fault
from spvcfg._fix.driver import open_to_doubt, try_repairs
from spvcfg._fix.results import Outcome
from spvcfg._fix.steps import Applied
from spvcfg._module.graph import Function
from spvcfg._module.module import Module
from spvcfg._rules import RULES
from spvcfg._rules.remedies import INVENTING

# A repair costs far more than a check, so past these the rules' own help has to do.
MOST_BLOCKS, MOST_FAULTS, MOST_WORDS = 2000, 2000, 1 << 20
MOST_STEPS = 6  # that a help spells out
ByFunction = Mapping[Function | None, Sequence[Fault]]


class TrialRepair(NamedTuple):
    """What `fix` would do to one function: about its errors, or else about its warnings."""

    steps: list[Applied]
    is_for_errors: bool
    outcome: Outcome
    is_unsafe: bool


def may_invent(step: Applied) -> bool:
    return step.rule is not None and RULES[step.rule].repair in INVENTING


def _help_tells_safety(steps: list[Applied]) -> bool:
    """It names the command for a long repair, and adds the rule's help to an unsafe invention."""
    if len(steps) > MOST_STEPS and not any(each.unsafe for each in steps):
        return True
    return any(map(may_invent, open_to_doubt(steps)))


def trial_repairs(module: Module, faults: ByFunction) -> dict[Function | None, TrialRepair]:
    """A refused function has one with no steps."""
    chosen: dict[bool, dict[int, Function | None]] = {}
    blocks, options = MOST_BLOCKS, module.options
    for function, mine in faults.items() if len(module.code.words) <= MOST_WORDS else ():
        errors = [fault for fault in mine if fault.is_error]
        size = len(function.block_numbers) if function else 0
        if size <= blocks and not [each for each in errors or mine if each.is_hopeless]:
            blocks -= size
            chosen.setdefault(bool(errors), {})[function.id if function else 0] = function
    found = {}
    for is_for_errors, functions in chosen.items():
        is_strict = options.strict or not is_for_errors
        needs_safety = None if options.shows_offers else _help_tells_safety
        outcome = try_repairs(module, functions, is_strict, needs_safety)
        taken: dict[int, list[Applied]] = {id: [] for id in functions}
        unsafe = set()
        for step in outcome.steps:
            id = step.function.id if step.function else 0
            taken[id].append(step)
            if step.unsafe:
                unsafe.add(id)
        for id, steps in taken.items():
            found[functions[id]] = TrialRepair(steps, is_for_errors, outcome, id in unsafe)
    return found
