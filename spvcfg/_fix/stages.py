"""The repairs, in the order in which they are made. Each can rely on those before it."""

from collections.abc import Callable
from functools import partial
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
from spvcfg._fix.steps import Change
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
    may_apply: Callable[[Module], object] | None = None  # a quick test, which spares setting it up


class Rewrite(NamedTuple):
    """Made by the C core, on all the functions that have such a fault."""

    remedy: Remedy
    request: Callable[[Module, Function], Request]
    may_invent: bool = True  # a value, for a path that can run
    only_after: Change | None = None  # in the functions that have had it


def carrying(module: Module, function: Function) -> Request:
    return Request(lib.CFG_CARRY)


def _plan(remedy: Remedy = Remedy.STRUCTURE) -> Rewrite:
    return Rewrite(remedy, restructure.structure_request)


def _attempt(*preparations: Edit, remedy: Remedy = Remedy.STRUCTURE) -> tuple[Edit | Rewrite, ...]:
    """Edits, and then the structurizer. Each is skipped once a function needs no more."""
    return (*preparations, _plan(remedy))


_edit = partial(Edit, Remedy.STRUCTURE)

# Each attempt gives up more of the input than the one before, and sees only what that one left.
_KEEPING_ALL_CODE = _attempt(
    _edit(idle_loops.close, needs_all=False, may_apply=idle_loops.may_close),
    _edit(idle_loops.declare, needs_all=False, may_apply=idle_loops.may_declare),
    _edit(nested_loops.separate, needs_all=False, may_apply=nested_loops.may_separate),
)
_WITHOUT_DEAD_CODE = _attempt(
    _edit(dead_code.list_headers_first, may_apply=dead_code.may_list_headers_first),
    _edit(dead_code.drop_merges),
    _edit(dead_code.cut_blamed),
    _edit(dead_code.cut_all),
    _edit(restructure.drop_blamed_merges),
    _edit(restructure.drop_all_merges),
    _edit(dead_code.cut_unreachable, needs_all=False),
)
_WITH_CASES_IN_ORDER = _attempt(
    Edit(Remedy.CASE_ORDER, restructure.order_cases), remedy=Remedy.CASE_ORDER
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
    Rewrite(Remedy.DOMINANCE, carrying),  # while each selector still stands ahead of its switch
    Edit(Remedy.BLOCK_ORDER, placement.order_blocks),
    Edit(Remedy.VALUES, values.defer_unreachable),
    Edit(Remedy.VALUES, values.hoist_definitions),
    Rewrite(Remedy.VALUES, carrying),
    # Where the pointer has no value the phi had none, so nothing is invented.
    Edit(Remedy.POINTER_PHIS, values.drop_pointer_phis),
    Rewrite(Remedy.DOMINANCE, carrying, may_invent=False, only_after=Change.DROP_POINTER_PHI),
    Rewrite(Remedy.VALUES, carrying, may_invent=False, only_after=Change.DROP_POINTER_PHI),
    *_KEEPING_ALL_CODE,
    *_WITHOUT_DEAD_CODE,
    *_WITH_CASES_IN_ORDER,
    Edit(Remedy.CONTROLS, operands.drop_controls),  # a loop's hint may have lost its loop
    *_attempt(Edit(Remedy.DEAD_CODE, prune.drop_dead_code)),  # it may have held a back edge
    Edit(Remedy.ONE_WAY, operands.branch_once),
    Edit(Remedy.DEFAULT_CASES, operands.drop_default_cases),
    _plan(Remedy.SHAPE),
    Edit(Remedy.DEAD_CODE, prune.drop_dead_code),  # which no header may name any more
    Edit(Remedy.CONTROLS, operands.drop_controls),
    Rewrite(Remedy.SCOPE, restructure.scope_request),
)

# An edge that is never taken can still keep a definition from dominating its uses.
AFTER_GUARDS = (
    Rewrite(Remedy.DOMINANCE, carrying, may_invent=False),
    Rewrite(Remedy.VALUES, carrying, may_invent=False),
    Rewrite(Remedy.SCOPE, restructure.scope_request),
)
