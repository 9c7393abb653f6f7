"""Small random edits of a module, of the kinds that a compiler's bugs make.

This says how often each kind comes. `native/generate` makes them, under the same names.
"""

from collections.abc import Mapping
from itertools import accumulate
from random import Random
from typing import Any

from spvcfg._base.options import DEFAULTS
from spvcfg._binary.words import BIG_MAGIC, swapped
from spvcfg._generate.dice import Dice, drawing_from
from spvcfg._generate.output import new_output, taken
from spvcfg._module.facts import NONE
from spvcfg._module.graph import Block
from spvcfg._module.module import Module
from spvcfg._native import ffi, lib

GRAPH_EDITS: dict[str, int] = {
    "retarget": 30,
    "redeclare": 25,
    "drop_merge": 8,
    "add_merge": 8,
    "add_exit": 4,
    "add_edge": 12,
    "drop_edge": 8,
    "make_switch": 5,
    "swap_labels": 10,
    "fall_through": 15,
    "add_dead_block": 3,
    "move_block": 4,
}
ALL_EDITS: dict[str, int] = {
    **GRAPH_EDITS,
    "change_phi": 12,
    "change_value": 8,
    "move_instruction": 2,
    "drop_instruction": 1,
    "add_instruction": 1,
    "change_hints": 3,
    "change_function": 1,
}
# Campaigns add these, so that every rule is reached.
CAMPAIGN_EDITS: dict[str, float] = {
    **ALL_EDITS,
    "add_variable": 0.5,
    "add_stray": 0.3,
    "add_loop_hint": 0.3,
    "recurse": 0.5,
    "change_selector": 1,
    "repeat_case": 0.1,
    "return_pointer": 2,
    "add_unknown": 0.1,
    "garble": 0.1,
}
_ANY_BOUND = 0xFFFFFFFF
_LIMITS: Any = ffi.new(
    "cfg_limits *",
    (_ANY_BOUND, DEFAULTS.max_control_flow_nesting_depth, DEFAULTS.max_switch_branches),
)


class Edits:
    """Kinds of edit, each drawn as often as its weight says."""

    def __init__(self, weights: Mapping[str, float]) -> None:
        if not weights:
            raise ValueError("there must be a kind of edit")
        kinds = (getattr(lib, f"CFG_EDIT_{name.upper()}") for name in weights)
        choices = list(zip(kinds, accumulate(weights.values()), strict=True))
        self._choices: Any = ffi.new("cfg_edit_choice[]", choices)

    def make_one(self, data: bytes, dice: Dice, mend_phis: bool) -> tuple[bytes, int]:
        """The new module and the number of the edited block; or the same module, and NONE."""
        choices, output = self._choices, new_output()
        block = lib.cfg_mutate(
            dice.native, data, len(data), _LIMITS, choices, len(choices), mend_phis, output
        )
        edited = taken(output)
        if block == NONE:
            return data, NONE
        return swapped(edited) if data.startswith(BIG_MAGIC) else edited, block


def edit(
    module: Module, random: Random, edits: Mapping[str, float] = ALL_EDITS, mend_phis: bool = True
) -> tuple[bytes, Block | None]:
    """Make one edit. Returns the new module, and the old one's edited block if an edit fitted."""
    with drawing_from(random) as dice:
        data, block = Edits(edits).make_one(module.data, dice, mend_phis)
    return data, module.graph.maybe_block(block)
