"""Lets a second arm reach a merge block, by an edge that is never taken.

SPIRV-Cross then declares ahead of the construct what it would else declare inside the first arm.
"""

from spvcfg._binary import op
from spvcfg._fix.blocks import insert_after
from spvcfg._fix.job import Job
from spvcfg._fix.steps import Change
from spvcfg._ir.nodes import Block, make
from spvcfg._module import graph as cfg
from spvcfg._rules.portability import only_arm_reaching


def _other_arm(header: cfg.Block, reaching: cfg.Block) -> cfg.Block | None:
    """A case that another falls into must stay the target of its switch."""
    for arm in (each for each in header.successors if not each.dominates(reaching)):
        is_fallen_into = any(p is not header and not arm.dominates(p) for p in arm.predecessors)
        if header.last.opcode != op.Switch or not is_fallen_into:
            return arm
    return None


def _guard(job: Job, header: Block, arm: Block, merge: Block) -> Block:
    rewriter = job.rewriter
    true = rewriter.declare(op.ConstantTrue, rewriter.declare(op.TypeBool))
    guard = job.new_block(header.id, "guard", make(op.BranchConditional, true, arm.id, merge.id))
    rewriter.relabel(header.last, {arm.id: guard.id})
    rewriter.rename_parents(arm, {header.id: guard.id})
    for phi in merge.phis:
        rewriter.set_pairs(phi, [*phi.pairs, (job.undefined(phi.result_type), guard.id)])
    job.did(Change.GUARD_ARM, header.id, arm.id, guard.id, merge.id)
    return guard


def add_guards(job: Job, merges: list[cfg.Block]) -> None:
    guards = dict[Block, list[Block]]()
    for merge in merges:
        header, reaching = merge.merge_of, only_arm_reaching(merge)
        if header and reaching and (arm := _other_arm(header, reaching)):
            blocks = [job.rewriter.block(each.id) for each in (header, arm, merge)]
            guards[blocks[0]] = [_guard(job, *blocks)]
    insert_after(job, guards)
