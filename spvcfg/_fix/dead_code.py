"""Faults in blocks that not even merge and continue edges lead to. No change there can matter."""

from spvcfg._binary import op
from spvcfg._binary.named_operands import MERGES
from spvcfg._check.engine import Fault
from spvcfg._fix.blocks import insert_after
from spvcfg._fix.job import Job
from spvcfg._fix.steps import Change
from spvcfg._ir.nodes import make
from spvcfg._module.graph import Block


def cut(job: Job, blocks: list[Block]) -> bool:
    """Returns whether any of them led anywhere."""
    leading = [block for block in dict.fromkeys(blocks) if block.successors or block.merge]
    for block in leading:
        job.rewriter.detach(job.rewriter.block(block.id).merge_instruction)
        job.rewriter.replace(job.rewriter.at(block.last), make(op.Unreachable))
        job.did(Change.END_DEAD_BLOCK, block.id)
    job.rewriter.mend_phis()
    return bool(leading)


def _list_header_first(job: Job, faults: list[Fault]) -> bool:
    """spirv-val meets a dead loop at its first block in the layout, which must be its header."""
    edges = (fault.violation.edge for fault in faults if fault.rule.id == "back-edge-target")
    for _, first in filter(None, edges):
        header = first.continue_of
        if header and not first.is_structurally_reachable and header.number > first.number:
            ahead = job.function.blocks[first.number - first.function.block_numbers.start - 1]
            insert_after(job, {ahead: [job.rewriter.block(header.id)]})
            job.did(Change.HEADER_FIRST, header.id, first.id)
            return True
    return False


def mend_dead_code(job: Job, faults: list[Fault]) -> bool:
    """Returns whether any of the faults lay there."""
    if _list_header_first(job, faults):
        return True
    graph, declarations, branches = job.module.graph, dict[Block, None](), list[Block]()
    for rule, violation, _ in faults:
        shown = [violation.at, *(instruction for instruction, _ in violation.also)]
        home = graph.block_of(violation.at)
        if home and rule.id == "reconv-predecessors":
            branches += (p for p in home.predecessors if not p.is_structurally_reachable)
            continue
        for instruction in filter(None, shown):
            block = graph.block_of(instruction)
            if block and not block.is_structurally_reachable and instruction.opcode in MERGES:
                declarations[block] = None
                break
        else:
            branches += [home] if home and not home.is_structurally_reachable else []
    for block in declarations:
        job.did(Change.DROP_DEAD_MERGE, block.declaration.name, block.id)
        job.rewriter.detach(job.rewriter.at(block.declaration))
    return bool(declarations) or cut(job, branches)
