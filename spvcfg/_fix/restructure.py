"""What comes before and after the structurizer: what it is asked, and the order of cases."""

from functools import lru_cache
from itertools import islice

from spvcfg._binary import op
from spvcfg._check.engine import Fault
from spvcfg._fix.job import Job
from spvcfg._fix.rewriting import Request
from spvcfg._fix.steps import Change
from spvcfg._ir.nodes import RefusedError, make_switch
from spvcfg._module.graph import Block, Function
from spvcfg._module.module import Module
from spvcfg._native import lib
from spvcfg._rules.remedies import TWO_LABELS

_SHAPES = {
    "portable-switch-break": lib.SPVCFG_BREAK_IN_SWITCH,
    "portable-switch-continue": lib.SPVCFG_CONTINUE_IN_DEFAULT,
    "portable-fall-through": lib.SPVCFG_FALL_THROUGH,
    "portable-shared-tail": lib.SPVCFG_SHARED_TAIL,
    "portable-loop-phi": lib.SPVCFG_LATE_READ,
    "portable-constant-phi": lib.SPVCFG_LATE_READ,
    "portable-continue-choice": lib.SPVCFG_CHOICE_IN_CONTINUE,
    "portable-loop-header": lib.SPVCFG_DECLARED_HEADER,
}
_SCOPED = {"portable-pointer": lib.CFG_POINTERS, "portable-selector": lib.CFG_SELECTORS}


@lru_cache(maxsize=16)
def _request(is_portable: bool, skipped: frozenset[str]) -> Request:
    forbidden = sum({_SHAPES[id] for id in _SHAPES.keys() - skipped}) if is_portable else 0
    scoped = sum(bit for id, bit in _SCOPED.items() if id not in skipped)
    return Request(lib.CFG_STRUCTURE, forbidden, lib.SPVCFG_ALL_SHAPES, scoped)


def structure_request(module: Module, function: Function) -> Request:
    if not module.settings.is_shader:
        return Request(lib.CFG_MEND_DECLARED)
    request = _request(module.options.portable, module.options.skipped)
    if module.settings.reconverging and function in module.calls.reconverging:
        # There every join is a declared one.
        return request._replace(forbidden=request.forbidden | lib.SPVCFG_SHARED_TAIL)
    return request


def scope_request(module: Module, function: Function) -> Request:
    return structure_request(module, function)._replace(task=lib.CFG_RESCOPE)


def _drop_kernel_merges(job: Job, headers: list[Block]) -> None:
    for header in dict.fromkeys(headers) if not job.module.settings.is_shader else ():
        job.rewriter.detach(job.rewriter.at(header.declaration))
        job.did(Change.DROP_KERNEL_MERGE, header.declaration.name, header.id)


def drop_blamed_merges(job: Job, faults: list[Fault]) -> None:
    """A kernel needs no structure, so merges that the structurizer could not repair are dropped."""
    blamed = list[Block]()
    for fault in faults:
        shown = [fault.violation.at, *(each for each, _ in fault.violation.also)]
        blocks = filter(None, map(job.module.graph.block_of, shown))
        blamed += islice((block for block in blocks if block.merge_instruction), 1)
    _drop_kernel_merges(job, blamed)


def drop_all_merges(job: Job, faults: list[Fault]) -> None:
    _drop_kernel_merges(job, [block for block in job.old.blocks if block.merge_instruction])


def _order_cases(job: Job, header: Block) -> None:
    switch = job.rewriter.at(header.last)
    falls = job.module.cases(header).fall_throughs
    following = {fall.case.id: fall.edge.target.id for fall in reversed(falls)}
    cases = dict[int, list[tuple[tuple[int, ...], int]]]()
    for case in switch.cases:
        cases.setdefault(case[1], []).append(case)
    ordered, fallen_into = switch.cases[:0], set(following.values())
    for first in dict.fromkeys([*cases, switch.default]):
        current = 0 if first in fallen_into else first
        while current:
            ordered += cases.pop(current, ())
            current = following.pop(current, 0)
    if cases or ordered == switch.cases:
        return
    if dict(ordered) != dict(switch.cases) or dict(ordered[::-1]) != dict(switch.cases[::-1]):
        raise RefusedError(f"its cases must be reordered, but {TWO_LABELS}")
    job.rewriter.replace(switch, make_switch(switch.selector, switch.default, ordered))
    labels = tuple(dict.fromkeys(label for _, label in ordered))
    job.did(Change.ORDER_CASES if falls else Change.GATHER_CASES, header.id, labels)


def order_cases(job: Job, faults: list[Fault]) -> None:
    """Lists each case right before the one that it falls into, and otherwise as they were."""
    shown = (each for f in faults for each in (f.violation.at, *(i for i, _ in f.violation.also)))
    switches = (each for each in shown if each and each.opcode == op.Switch)
    for header in dict.fromkeys(filter(None, map(job.module.graph.block_of, switches))):
        if header.merge:
            _order_cases(job, header)
