"""Gives loops that share a header one each, so that invocations reconverge as early as they can.

Several back edges to one header can be one loop with a `continue`, or a nest whose outer header an
optimiser has removed:

    head: k++;  if (k < lane) goto head;  barrier();  if (++r < 3) goto head;

As one loop, those that reach the barrier first would run it alone. As a nest, they wait for the
others at the end of the inner loop. So a back edge that passes more convergent instructions than
the others gets an outer loop. Without such instructions the choice makes no difference.
"""

from collections.abc import Iterator

from spvcfg._analysis.convergence import convergent_blocks
from spvcfg._analysis.digraph import Digraph
from spvcfg._binary import op
from spvcfg._check.engine import Fault
from spvcfg._fix.blocks import insert_before, new_phi_like
from spvcfg._fix.job import Job
from spvcfg._fix.steps import Change
from spvcfg._ir.nodes import Block, make
from spvcfg._module.facts import NONE
from spvcfg._module.module import Module

_MOST_LEVELS = 16


def _passed(graph: Digraph, header: int, body: list[int], convergent: set[int]) -> dict[int, int]:
    """By block of the loop: a bit for each convergent block on a path to it from the header.

    An inner loop counts as one block, its header.
    """
    loops, passed, outermost = graph.loops, dict[int, int](), {header: header}
    for node in body[1:]:
        parent = loops.parent[node]
        outermost[node] = node if parent == header else outermost[parent]
    holders = {outermost[node] for node in body if node in convergent}
    bits = {node: 1 << place for place, node in enumerate(holders)}
    for node in body:
        passed[node] = bits.get(node, 0)
        for parent in graph.predecessors[node] if node != header else ():
            passed[node] |= passed.get(parent, 0)
    return passed


def _levels(latches: list[int], passed: dict[int, int]) -> list[list[int]]:
    """The back edges' sources by loop, innermost first."""
    levels, inside = list[list[int]](), 0
    for latch in sorted(latches, key=lambda each: passed[each].bit_count()):
        passes_more = passed[latch] & inside == inside and passed[latch] != inside
        if not levels or (passes_more and len(levels) < _MOST_LEVELS):
            levels.append([])
        levels[-1].append(latch)
        inside |= passed[latch]
    return levels


def _nests(job: Job) -> Iterator[tuple[int, list[int], list[list[int]]]]:
    """Each shared header, with the blocks that enter it and its levels, by position."""
    numbers, module = job.old.block_numbers, job.module
    latch_counts = module.graph.column("latch_count")
    shared = [number - numbers.start for number in numbers if latch_counts[number] > 1]
    everywhere = module.once(convergent_blocks, module) if shared else ()
    if not (convergent := {n - numbers.start for n in everywhere if n in numbers}):
        return
    graph = Digraph(module.graph.successors.within(numbers))
    loops, dominates = graph.loops, graph.dominators.is_ancestor
    in_forest, rank = sorted(graph.order, key=loops.enter.__getitem__), graph.ranks
    for header in (h for h in shared if loops.is_header(h) and not loops.is_irreducible(h)):
        latches = [each for each in graph.predecessors[header] if dominates(header, each)]
        block = module.graph.block(numbers[header])
        merge = block.merge.number - numbers.start if block.is_loop_header and block.merge else NONE
        if merge == NONE:
            body = sorted(
                in_forest[loops.enter[header] : loops.leave[header]], key=rank.__getitem__
            )
            levels = _levels(latches, _passed(graph, header, body, convergent))
        else:  # a declaration says where the inner loop ends
            outer = [each for each in latches if dominates(merge, each)]
            levels = [[each for each in latches if not dominates(merge, each)], outer]
        if len(levels) > 1 and all(levels):
            yield (
                header,
                [p for p in graph.predecessors[header] if not dominates(header, p)],
                levels,
            )


def _add_outer_header(job: Job, header: Block, parents: list[Block]) -> Block:
    """The new block takes the edges from `parents`, and their values for the phis."""
    rewriter, ids = job.rewriter, {each.id for each in parents}
    outer = job.new_block(header.id, "outer")
    for phi in header.phis:
        moved = [pair for pair in phi.pairs if pair[1] in ids]
        value = new_phi_like(job, outer, phi, moved)
        rewriter.set_pairs(phi, [(value, outer.id), *(p for p in phi.pairs if p[1] not in ids)])
    rewriter.append(outer, make(op.Branch, header.id))
    for parent in parents:
        rewriter.relabel(parent.last, {header.id: outer.id})
    return outer


def may_separate(module: Module) -> bool:
    has_shared_header = max(module.graph.column("latch_count"), default=0) > 1
    return has_shared_header and bool(module.once(convergent_blocks, module))


def separate(job: Job, faults: list[Fault]) -> None:
    nests = list(_nests(job)) if job.module.settings.is_shader else []
    blocks, ahead = list(job.function.blocks) if nests else [], dict[Block, list[Block]]()
    for position, entering, levels in nests:
        header, parents = blocks[position], [blocks[each] for each in entering]
        named_by = job.module.graph.block(job.old.block_numbers[position]).merge_of
        for level in reversed(levels[1:]):
            latches = [blocks[each] for each in level]
            outer = _add_outer_header(job, header, [*parents, *latches])
            job.did(Change.NEST_LOOPS, header.id, tuple(each.id for each in latches), outer.id)
            ahead.setdefault(header, []).append(outer)
            parents = [outer]
        if named_by:
            job.rewriter.relabel(
                job.rewriter.at(named_by.declaration), {header.id: ahead[header][0].id}
            )
    if ahead:
        insert_before(job, ahead)
