"""The repairs, in the order in which they are made. Each can rely on those before it."""

from collections.abc import Callable
from typing import NamedTuple, Protocol

from spvcfg._check.engine import Fault
from spvcfg._fix import (
    dead_code,
    idle_loops,
    nested_loops,
    operands,
    placement,
    prune,
    restructure,
    values,
)
from spvcfg._fix.job import Job
from spvcfg._fix.rewriting import Request
from spvcfg._module.graph import Function
from spvcfg._module.module import Module
from spvcfg._native import lib
from spvcfg._rules.remedies import Remedy


class Repairer(Protocol):
    def __call__(self, job: Job, faults: list[Fault]) -> None: ...


class Edit(NamedTuple):
    """Made in Python, on one function at a time, for its faults that name a remedy."""

    remedy: Remedy
    make: Repairer
    needs_all: bool = True  # of those faults, and not only the first


class Rewrite(NamedTuple):
    """Made by the C core, on all the functions that have such a fault."""

    remedy: Remedy
    request: Callable[[Module, Function], Request]
    may_invent: bool = True  # a value, for a path that can run


def _carrying(module: Module, function: Function) -> Request:
    return Request(lib.CFG_CARRY)


_STRUCTURE = (
    Edit(Remedy.STRUCTURE, idle_loops.close, needs_all=False),
    Edit(Remedy.STRUCTURE, idle_loops.declare, needs_all=False),
    Edit(Remedy.STRUCTURE, nested_loops.separate, needs_all=False),
    Rewrite(Remedy.STRUCTURE, restructure.structure_request),
    Edit(Remedy.STRUCTURE, dead_code.list_headers_first),
    Edit(Remedy.STRUCTURE, dead_code.drop_merges),
    Edit(Remedy.STRUCTURE, dead_code.cut_blamed),
    Edit(Remedy.STRUCTURE, dead_code.cut_all),
    Edit(Remedy.STRUCTURE, restructure.drop_blamed_merges),
    Edit(Remedy.STRUCTURE, restructure.drop_all_merges),
    Edit(Remedy.STRUCTURE, dead_code.cut_unreachable, needs_all=False),
    Rewrite(Remedy.STRUCTURE, restructure.structure_request),
    Edit(Remedy.CASE_ORDER, restructure.order_cases),
    Rewrite(Remedy.CASE_ORDER, restructure.structure_request),  # if no order would do
)

# After this, all that the input declares is in its blocks, and nothing else in them has moved.
DECLARING = Edit(Remedy.STRAYS, placement.raise_merges)

STAGES: tuple[Edit | Rewrite, ...] = (
    DECLARING,
    Edit(Remedy.FUNCTION_END, placement.end_function),
    Edit(Remedy.PARAMETERS, placement.hoist_parameters),
    Edit(Remedy.FUNCTION_ORDER, placement.declare_first),
    Edit(Remedy.STRAYS, placement.open_entry),
    Edit(Remedy.STRAYS, placement.settle_strays),
    Edit(Remedy.TERMINATOR, placement.terminate),
    Edit(Remedy.VALUES, values.bring_selectors_forward),
    Edit(Remedy.DANGLING, operands.drop_dangling),
    Edit(Remedy.CONTROLS, operands.drop_controls),
    Edit(Remedy.MERGE_POSITION, placement.place_merges),
    Edit(Remedy.WEIGHTS, operands.mend_weights),
    Edit(Remedy.REPEATED_CASES, operands.drop_repeated_cases),
    Edit(Remedy.RETURN, operands.return_something),
    Edit(Remedy.ENTRY, placement.new_entry),
    Edit(Remedy.VALUES, values.bring_selectors_forward),  # of a switch that ended the old entry
    Edit(Remedy.VARIABLES, placement.hoist_variables),
    Edit(Remedy.PHI_POSITION, placement.hoist_phis),
    Edit(Remedy.PHI_PAIRS, values.mend_phis),
    Edit(Remedy.SAME_LABELS, operands.branch_once),
    Rewrite(Remedy.DOMINANCE, _carrying),  # while each selector still stands ahead of its switch
    Edit(Remedy.BLOCK_ORDER, placement.order_blocks),
    Edit(Remedy.VALUES, values.defer_unreachable),
    Edit(Remedy.VALUES, values.hoist_definitions),
    Rewrite(Remedy.VALUES, _carrying),
    *_STRUCTURE,
    Edit(Remedy.CONTROLS, operands.drop_controls),  # a loop's hint may have lost its loop
    Edit(Remedy.DEAD_CODE, prune.drop_dead_code),
    Rewrite(Remedy.STRUCTURE, restructure.structure_request),  # a continue construct may need it
    Edit(Remedy.ONE_WAY, operands.branch_once),
    Edit(Remedy.DEFAULT_CASES, operands.drop_default_cases),
    Rewrite(Remedy.SHAPE, restructure.structure_request),
    Edit(Remedy.DEAD_CODE, prune.drop_dead_code),  # which no header may name any more
    Edit(Remedy.CONTROLS, operands.drop_controls),
    Rewrite(Remedy.SCOPE, restructure.scope_request),
)

# An edge that is never taken can still keep a definition from dominating its uses.
AFTER_GUARDS = (
    Rewrite(Remedy.DOMINANCE, _carrying, may_invent=False),
    Rewrite(Remedy.VALUES, _carrying, may_invent=False),
    Rewrite(Remedy.SCOPE, restructure.scope_request),
)
