"""Removes the code that can never run, and keeps what the structure needs of it."""

from spvcfg._analysis.live_blocks import Running, taken_successors
from spvcfg._base.text import counted
from spvcfg._binary import op
from spvcfg._check.engine import Fault
from spvcfg._fix.job import Job
from spvcfg._fix.steps import Change
from spvcfg._ir.nodes import Block, Instruction, make, make_switch
from spvcfg._module import graph as cfg
from spvcfg._module.boundaries import continue_constructs


def _fold(job: Job, block: cfg.Block) -> None:
    """A switch stays, since breaks need it; and so does a back edge, which a loop needs."""
    taken, branch = taken_successors(block), job.rewriter.at(block.last)
    is_cut = len(taken) < len(block.successors)
    if not is_cut or block.back_edge_targets.difference(target.number for target in taken):
        return
    if branch.opcode == op.Switch:
        job.rewriter.replace(branch, make_switch(branch.selector, taken[0].id))
    else:
        job.rewriter.replace(branch, make(op.Branch, taken[0].id))
        if not block.is_loop_header:
            job.rewriter.detach(branch.block.merge_instruction)
    job.did(Change.FOLD_BRANCH, block.id, taken[0].id)


def _reached_from(job: Job, found: set[Block], roots: list[Block]) -> None:
    found.update(roots)
    for block in roots:
        fresh = [target for target in map(job.rewriter.block, block.targets) if target not in found]
        found.update(fresh)
        roots += fresh


def _needed(job: Job) -> set[Block]:
    """The reachable blocks; and where a continue construct can start, the path to its back edge."""
    found, block_of = set[Block](), job.rewriter.block
    _reached_from(job, found, job.function.blocks[:1])
    for block in job.old.blocks:
        loops = (
            each.header for each in continue_constructs(block) if block_of(each.start.id) in found
        )
        if any(loop.latch and block_of(loop.latch.id) not in found for loop in loops):
            _reached_from(job, found, [block_of(block.id)])
    return found


def _stubs(job: Job, reachable: set[Block]) -> dict[Block, Instruction]:
    """The unreachable merge blocks and continue targets, each with all that it needs to hold."""
    stubs: dict[Block, Instruction] = {}
    for header in (block for block in job.function.blocks if block in reachable):
        merge = header.merge_instruction
        endings = make(op.Unreachable), make(op.Branch, header.id)
        for label, ending in zip(merge.labels if merge else (), endings, strict=False):
            if (block := job.rewriter.block(label)) not in reachable:
                stubs[block] = ending
    return stubs


def prune(job: Job) -> None:
    """The function is valid."""
    running = Running(job.old, []).blocks
    for fork in filter(running.__contains__, job.old.blocks):
        _fold(job, fork)
    drop_dead_code(job, [])


def drop_dead_code(job: Job, faults: list[Fault]) -> None:
    rewriter, reachable = job.rewriter, _needed(job)
    stubs = _stubs(job, reachable)
    gone = [block for block in job.function.blocks if block not in reachable and block not in stubs]
    contents = [each for block in gone for each in block.instructions]
    for block, ending in stubs.items():
        if [each.words for each in block.instructions[1:]] != [ending.words]:
            contents += block.instructions[1:]
            rewriter.splice(block, 1, len(block.instructions), [ending])
            job.did(Change.EMPTY_BLOCK, block.id)
    rewriter.detach_blocks(gone)
    rewriter.mend_phis()
    for phi in (phi for block in job.function.blocks for phi in block.phis):
        is_stub = [rewriter.block(parent) in stubs for _, parent in phi.pairs]
        pairs = zip(phi.pairs, is_stub, strict=True)
        lost = {
            parent for (value, parent), stub in pairs if stub and not rewriter.definition(value)
        }
        rewriter.set_pairs(
            phi, [(job.undefined(phi.result_type) if p in lost else v, p) for v, p in phi.pairs]
        )
    rewriter.forget(contents)
    if gone:
        job.did(Change.DROP_BLOCKS, counted(len(gone), "block"), tuple(b.id for b in gone))
