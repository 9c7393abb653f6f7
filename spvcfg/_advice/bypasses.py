"""Finds the path by which control gets around a block that ought to dominate."""

from itertools import pairwise
from typing import NamedTuple

from spvcfg._module.facts import NONE
from spvcfg._module.graph import Block, Edge
from spvcfg._rules.registry import Bypass

# Blocks that one search may visit. Past that, the finding goes without a route.
_BUDGET = 3000
_SHOWN = 10


class Route(NamedTuple):
    blocks: list[Block]  # ends at the goal; begins at the entry unless that is far away
    shortcut: Edge | None  # where it joins the flow that comes from the avoided block

    def __str__(self) -> str:
        names = [block.short for block in self.blocks]
        if len(names) > _SHOWN:
            names[2 : 3 - _SHOWN] = ["..."]
        if not self.blocks[0].is_entry:
            names[:0] = [self.blocks[0].function.entry.short, "..."]
        return " -> ".join(names)


def _path(bypass: Bypass) -> list[Block]:
    """Search backwards from the goal. If the entry is too far, settle for the earliest block."""
    graph, entry = bypass.goal.graph, bypass.goal.function.block_numbers.start
    first, parents = graph.predecessors.first, graph.predecessors.to
    place, avoided = graph.preorder(bypass.is_structural), bypass.avoided.number
    tree = graph.facts.structural_dominators if bypass.is_structural else graph.facts.dominators
    dominated = range(place[avoided], tree[avoided].leave)
    declarers = [*map(graph.column, ("merge_of", "continue_of"))] * bypass.is_structural
    following, queue, steps = {bypass.goal.number: NONE}, [bypass.goal.number], 0
    for block in queue:
        if block == entry or steps > _BUDGET:
            break
        start, end = first[block], first[block + 1]
        steps += end - start + 1
        near = [*parents[start:end][:_BUDGET]]
        for column in declarers:
            near.append(column[block])
        for parent in near:
            is_new = parent != NONE and parent not in following and place[parent] != NONE
            if is_new and place[parent] not in dominated:
                following[parent] = block
                queue.append(parent)
    path = [min(queue, key=graph.column("rank").__getitem__)]
    while following[path[-1]] != NONE:
        path.append(following[path[-1]])
    return [*map(graph.block, path)]


def _downstream(start: Block) -> set[int]:
    """By the layout, since a wrong edge can turn any edge of a loop into its back edge."""
    graph, found, queue, steps = start.graph, {start.number}, [start.number], 0
    first, targets = graph.successors.first, graph.successors.to
    merges, continues = graph.column("merge"), graph.column("continue_target")
    for block in queue:
        near = targets[first[block] : first[block + 1]]
        steps += len(near) + 1
        if steps > _BUDGET:
            break
        for following in (*near, merges[block], continues[block]):
            if block < following < NONE and following not in found:
                found.add(following)
                queue.append(following)
    return found


def route(bypass: Bypass) -> Route:
    path, downstream = _path(bypass), _downstream(bypass.avoided)
    joins = (
        Edge(a, b)
        for a, b in pairwise(path)
        if b.number in downstream and a.number not in downstream
    )
    return Route(path, next(joins, None))
