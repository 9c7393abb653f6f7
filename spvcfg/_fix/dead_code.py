"""Faults in blocks that can never run. No change there can matter.

Each of these repairs removes more than the one before it, and the last leaves nothing to be wrong.
"""

from collections.abc import Iterable

from spvcfg._binary import op
from spvcfg._binary.named_operands import MERGES
from spvcfg._check.engine import Fault
from spvcfg._fix.blocks import insert_after
from spvcfg._fix.job import Job
from spvcfg._fix.steps import Change
from spvcfg._ir.nodes import make
from spvcfg._module import indexes
from spvcfg._module.graph import Block, Graph
from spvcfg._module.module import Module


def _dead_header(graph: Graph, fault: Fault) -> Block | None:
    for each, _ in (fault.violation.at, ""), *fault.violation.also:
        header = graph.block_of(each) if each and each.opcode in MERGES else None
        if header and not header.is_structurally_reachable:
            return header
    return None


def _dead_sources(fault: Fault) -> list[Block]:
    home = fault.home
    is_join = fault.rule.id == "reconv-predecessors"
    blocks = () if not home else home.predecessors if is_join else [home]
    return [block for block in blocks if not block.is_structurally_reachable]


def is_in_dead_code(graph: Graph, fault: Fault) -> bool:
    home = fault.home
    return bool(home and not home.is_structurally_reachable) or bool(_dead_header(graph, fault))


def may_list_headers_first(module: Module) -> bool:
    return bool(module.noted >> indexes.ODD_BACK_EDGES.number & 1)


def list_headers_first(job: Job, faults: list[Fault]) -> None:
    """spirv-val enters a dead loop at its first block in the layout, which must be its header."""
    edges = (fault.violation.edge for fault in faults if fault.rule.id == "back-edge-target")
    for first in dict.fromkeys(edge.target for edge in edges if edge):
        header = first.continue_of
        if header and not first.is_structurally_reachable and header.number > first.number:
            blocks = job.function.blocks
            ahead = blocks[blocks.index(job.rewriter.block(first.id)) - 1]
            if ahead.id != header.id:
                insert_after(job, {ahead: [job.rewriter.block(header.id)]})
                job.did(Change.HEADER_FIRST, header.id, first.id)


def drop_merges(job: Job, faults: list[Fault]) -> None:
    for block in dict.fromkeys(filter(None, (_dead_header(job.module.graph, f) for f in faults))):
        job.did(Change.DROP_DEAD_MERGE, block.declaration.name, block.id)
        job.rewriter.detach(job.rewriter.at(block.declaration))


def _cut(job: Job, blocks: Iterable[Block]) -> None:
    leading = [block for block in dict.fromkeys(blocks) if block.successors or block.merge]
    for block in leading:
        job.rewriter.detach(job.rewriter.block(block.id).merge_instruction)
        job.rewriter.replace(job.rewriter.at(block.last), make(op.Unreachable))
        job.did(Change.END_DEAD_BLOCK, block.id)
    if leading:
        job.rewriter.mend_phis()


def cut_blamed(job: Job, faults: list[Fault]) -> None:
    _cut(job, (block for fault in faults for block in _dead_sources(fault)))


def cut_all(job: Job, faults: list[Fault]) -> None:
    """A dead header can change where spirv-val looks for back edges, in live code too."""
    _cut(job, (block for block in job.old.blocks if not block.is_structurally_reachable))


def cut_unreachable(job: Job, faults: list[Fault]) -> None:
    """A loop whose back edge lies behind an endless one is no loop, whatever it declares."""
    _cut(job, (block for block in job.old.blocks if not block.is_reachable))
