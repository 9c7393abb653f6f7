"""Gives each loop with several entries one new header, which dispatches on a flag.

Irreducible loops that lie directly in one another share a header, so that a tangle costs one level
of nesting. The loops with one entry inside it, and all its forward edges, stay as they are.
"""

from collections import Counter

from spvcfg._analysis.digraph import Digraph
from spvcfg._fix.blocks import insert_after
from spvcfg._fix.job import Job
from spvcfg._fix.steps import Dispatch
from spvcfg._fix.structure.junctions import Junctions
from spvcfg._ir.nodes import Block
from spvcfg._ir.ssa import plain_graph
from spvcfg._module.facts import NONE


def _edges_by_tangle(graph: Digraph) -> dict[int, list[tuple[int, int]]]:
    """The edges that enter each tangle or go back in it, by its outermost header."""
    forest, tangle_of = graph.loops, dict[int, int]()
    for header in filter(forest.is_irreducible, graph.order):
        tangle_of[header] = tangle_of.get(forest.parent[header], header)
    found: dict[int, list[tuple[int, int]]] = {}
    for target in graph.order if tangle_of else ():
        tangle = tangle_of.get(target, tangle_of.get(forest.parent[target], NONE))
        for source in graph.predecessors[target] if tangle != NONE else ():
            is_back = target in tangle_of and forest.is_ancestor(target, source)
            if is_back or not forest.is_ancestor(tangle, source):
                found.setdefault(tangle, []).append((source, target))
    return found


def give_loops_one_entry(job: Job) -> None:
    blocks = list(job.function.blocks)
    tangles = _edges_by_tangle(plain_graph(job.function)[0])
    if not tangles:
        return
    junctions, places = Junctions(job), dict[Block, list[Block]]()
    for edges in tangles.values():
        entries, seen, ways = sorted({target for _, target in edges}), Counter[int](), []
        for source, target in edges:
            way = junctions.branch(blocks[source], blocks[target].id, target)
            if seen[source]:  # a phi could not tell two edges from one block apart
                way = junctions.forward(way, "jump")
                places.setdefault(blocks[source], []).append(way.source)
            seen[source] += 1
            ways.append(way)
        header = junctions.gather(ways, blocks[entries[0]].id, "dispatch")
        for entry in entries:
            junctions.land([header.lead_on(entry, entry)], blocks[entry])
        places.setdefault(blocks[entries[0] - 1], []).append(header.block)
        job.took(Dispatch(tuple(blocks[entry].id for entry in entries), header.block.id))
    junctions.write()
    insert_after(job, places)
