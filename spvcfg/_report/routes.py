"""Finds the way by which control gets round a block that ought to dominate."""

from itertools import islice, pairwise
from typing import NamedTuple

from spvcfg._cfg.graph import Block, Edge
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


def _parents(block: Block, bypass: Bypass) -> list[Block]:
    parents = list(islice(block.predecessors, _BUDGET))
    if not bypass.is_structural:
        return [p for p in parents if p.is_reachable and not bypass.avoided.dominates(p)]
    parents += filter(None, (block.merge_of, block.continue_of))
    return [
        p
        for p in parents
        if p.is_structurally_reachable and not bypass.avoided.structurally_dominates(p)
    ]


def _path(bypass: Bypass) -> list[Block]:
    """Search backwards from the goal. If the entry is too far, settle for the earliest block."""
    following: dict[Block, Block | None] = {bypass.goal: None}
    queue, steps = [bypass.goal], 0
    for block in queue:
        if block.is_entry or steps > _BUDGET:
            break
        steps += block.predecessor_count + 1
        for parent in _parents(block, bypass):
            if parent not in following:
                following[parent] = block
                queue.append(parent)
    path, step = [], min(queue, key=lambda block: block.rank)
    while True:
        path.append(step)
        after = following[step]
        if after is None:
            return path
        step = after


def _downstream(start: Block) -> set[Block]:
    """By the layout, since a wrong edge can turn any edge of a loop into its back edge."""
    found, queue, steps = {start}, [start], 0
    for block in queue:
        steps += len(block.successors) + 1
        if steps > _BUDGET:
            break
        for following in [*block.successors, *filter(None, (block.merge, block.continue_target))]:
            if following not in found and following.number > block.number:
                found.add(following)
                queue.append(following)
    return found


def route(bypass: Bypass) -> Route:
    path, downstream = _path(bypass), _downstream(bypass.avoided)
    joins = (Edge(a, b) for a, b in pairwise(path) if a not in downstream and b in downstream)
    return Route(path, next(joins, None))
