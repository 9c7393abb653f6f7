"""Decides what a picture of a function shows, and what it collapses."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby

from spvcfg._analysis.flow import Flow
from spvcfg._module.graph import Block, Construct
from spvcfg._views.nesting import Item, Nesting

# Up to this many blocks, a function is drawn whole.
SMALL = 30
# Graphviz slows down sharply on deep clusters, and so do readers.
_DEEPEST = 12


@dataclass(eq=False)
class Lump:
    """Several blocks drawn as one box: a whole construct, or a stretch of siblings."""

    blocks: list[Block]
    construct: Construct | None


@dataclass(eq=False)
class Box:
    construct: Construct | None
    contents: list["Block | Lump | Box"]


class Collapsed:
    def __init__(self, flow: Flow, marked: set[Block]) -> None:
        function = flow.function
        self._nesting, self._marked = Nesting(flow), marked
        self._is_small = len(function.block_numbers) <= SMALL
        self.shown_as: dict[Block, Block | Lump] = {block: block for block in function.blocks}
        self._open = set(self._nesting.constructs) if self._is_small else self._around_marks()
        if not marked:
            self._open_outermost()
        self._frameless = self._surplus_frames()
        self.root = self._box(None)

    def _around_marks(self) -> set[Construct]:
        found: set[Construct] = set()
        for block in self._marked:
            construct = self._nesting.parent[block]
            while construct and construct not in found:
                found.add(construct)
                construct = self._nesting.parent[construct]
        return found

    def _open_outermost(self) -> None:
        items = list(self._nesting.contents[None])
        for item in items:
            if (
                isinstance(item, Construct)
                and len(items) + len(self._nesting.contents[item]) <= 2 * SMALL
            ):
                self._open.add(item)
                items += self._nesting.contents[item]

    def _surplus_frames(self) -> set[Construct]:
        """In a deep nest, only the constructs right around a marked block keep their frame."""
        depths = {item: depth for item, depth in self._nesting.walk() if item in self._open}
        if max(depths.values(), default=0) < _DEEPEST or self._is_small:
            return set()
        nearest = sorted(
            filter(None, {self._nesting.parent[block] for block in self._marked}),
            key=lambda construct: construct.start.number,
        )
        kept = (
            nearest[: 2 * _DEEPEST] if self._marked else [c for c in depths if depths[c] < _DEEPEST]
        )
        return self._open.difference(kept)

    def _items(self, container: Construct | None) -> Iterator[Item]:
        pending = list(reversed(self._nesting.contents[container]))
        while pending:
            item = pending.pop()
            if isinstance(item, Construct) and item in self._frameless:
                pending += reversed(self._nesting.contents[item])
            else:
                yield item

    def _lump(self, items: list[Item]) -> Block | Lump:
        first = items[0]
        if len(items) == 1 and isinstance(first, Block):
            return first
        inner = (i for c in items if isinstance(c, Construct) for i, _ in self._nesting.walk(c))
        blocks = [block for block in (*items, *inner) if isinstance(block, Block)]
        lump = Lump(blocks, first if len(items) == 1 and isinstance(first, Construct) else None)
        self.shown_as.update(dict.fromkeys(blocks, lump))
        return lump

    def _box(self, container: Construct | None) -> Box:
        """Recursive, but only as deep as the frames that are kept."""
        box, items = Box(container, []), list(self._items(container))
        longest = len(items) if self._is_small else 3 if self._marked else 2 * SMALL
        for matters, group in groupby(
            items, lambda item: item in self._open or item in self._marked
        ):
            run = list(group)
            if matters:
                box.contents += (
                    item if isinstance(item, Block) else self._box(item) for item in run
                )
                continue
            keep = longest // 2
            is_long = len(run) > longest
            parts = [[item] for item in run]
            if is_long:
                parts[keep:-keep] = [run[keep:-keep]]
            # A construct of an invalid module may hold no block.
            lumps = map(self._lump, parts)
            box.contents += (each for each in lumps if isinstance(each, Block) or each.blocks)
        return box
