"""Faults in blocks that not even merge and continue edges lead to. No change there can matter."""

from spvcfg._binary import op
from spvcfg._cfg.graph import Block
from spvcfg._check.engine import Fault
from spvcfg._fix.blocks import insert_after
from spvcfg._fix.job import Cause, Job
from spvcfg._ir.nodes import MERGES, make


def cut(job: Job, blocks: list[Block]) -> bool:
    """Returns whether any of them led anywhere."""
    leading = [block for block in dict.fromkeys(blocks) if block.successors or block.merge]
    for block in leading:
        job.rewriter.detach(job.rewriter.block(block.id).merge_instruction)
        job.rewriter.replace(job.rewriter.at(block.last), make(op.Unreachable))
        job.did(f"end {block}, which nothing leads to, with OpUnreachable")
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
            job.did(
                f"move the unreachable loop's header {header} ahead of its continue target {first}",
                cause=Cause(
                    "order", first.id, f"{first} is laid out before its loop's header {header}"
                ),
            )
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
        job.did(f"remove the {block.declaration.name} of {block}, which nothing leads to")
        job.rewriter.detach(job.rewriter.at(block.declaration))
    return bool(declarations) or cut(job, branches)
