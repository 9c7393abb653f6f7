"""The path by which control gets around a block that ought to dominate."""

from spvcfg._module.facts import NONE, copied
from spvcfg._module.graph import Edge
from spvcfg._native import lib
from spvcfg._rules.registry import Bypass

_SHOWN = 10


class Route:
    """`blocks` end at the goal, and a long route lacks those in its middle; see `cfg_route`.

    `shortcut` is where it joins the flow that comes from the avoided block.
    """

    __slots__ = ("blocks", "shortcut")

    def __init__(self, bypass: Bypass) -> None:
        avoided, goal, is_structural = bypass
        block = goal.graph.block
        found = lib.cfg_find_route(goal.graph.facts, avoided.number, goal.number, is_structural)
        self.blocks = [*map(block, copied(found.blocks, found.count))]
        if not self.blocks:
            raise MemoryError
        has_shortcut = found.source != NONE
        self.shortcut = Edge(block(found.source), block(found.target)) if has_shortcut else None

    def __str__(self) -> str:
        first = self.blocks[0]
        names = [block.short for block in self.blocks]
        if len(names) > _SHOWN:
            names[2 : 3 - _SHOWN] = ["..."]
        if not first.is_entry:
            names[:0] = [first.function.entry.short, "..."]
        return " -> ".join(names)
