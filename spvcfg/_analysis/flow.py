"""The flow facts of a function: its construct tree, edge kinds, exits, and what can run."""

from collections.abc import Callable

from spvcfg._analysis.edge_kinds import EdgeKind, legal_kind
from spvcfg._analysis.exits import Exits
from spvcfg._analysis.live_blocks import Running, regions
from spvcfg._base.caching import cached_property
from spvcfg._module.graph import CONTINUE, LOOP, Block, Construct, Edge, Function


class Flow:
    """Each fact is computed when first asked for. An illegal edge is one that a rule blames."""

    def __init__(self, function: Function, is_illegal: Callable[[Edge], bool]) -> None:
        self.function = function
        self._is_illegal = is_illegal

    @cached_property
    def _top_down(self) -> list[Construct]:
        found: set[Construct] = set()
        for block in self.function.blocks:
            for construct in (block.heads, block.innermost):
                while construct and construct not in found:
                    found.add(construct)
                    construct = construct.parent
        return sorted(found, key=lambda construct: construct.number)

    @cached_property
    def children(self) -> dict[Construct | None, list[Construct]]:
        """In layout order. Those of None are the outermost."""
        children: dict[Construct | None, list[Construct]] = {c: [] for c in (None, *self._top_down)}
        for construct in sorted(self._top_down, key=lambda c: (c.start.number, c.kind == CONTINUE)):
            children[construct.parent].append(construct)
        return children

    @cached_property
    def constructs(self) -> list[Construct]:
        """All of them, each before its children, and siblings in layout order."""
        ordered, pending = [], self.children[None][::-1]
        while pending:
            ordered.append(pending.pop())
            pending += reversed(self.children[ordered[-1]])
        return ordered

    @cached_property
    def _members(self) -> dict[Construct | None, list[Block]]:
        members: dict[Construct | None, list[Block]] = {}
        for block in self.function.blocks:
            members.setdefault(block.innermost, []).append(block)
        return members

    def blocks_in(self, construct: Construct) -> list[Block]:
        found, pending = list[Block](), [construct]
        for each in pending:
            found += self._members.get(each, ())
            pending += self.children[each]
        return sorted(found, key=lambda block: block.number)

    @property
    def edges(self) -> list[Edge]:
        return [edge for block in self.function.blocks for edge in block.edges]

    def kind(self, edge: Edge) -> EdgeKind:
        return "illegal" if self._is_illegal(edge) else legal_kind(edge)

    @cached_property
    def exits(self) -> Exits:
        return Exits(self._top_down, self.edges, self.kind)

    @cached_property
    def running(self) -> Running:
        return Running(self.function, self._top_down)

    def can_run(self, block: Block) -> bool:
        return block in self.running.blocks

    @property
    def unreachable_regions(self) -> list[list[Block]]:
        return regions(self.function, lambda block: not block.is_reachable)

    @property
    def cut_off_regions(self) -> list[list[Block]]:
        """The reachable blocks that a constant condition or selector keeps from running."""
        return regions(self.function, lambda block: block.is_reachable and not self.can_run(block))

    def merge_never_runs(self, construct: Construct) -> bool:
        merge = construct.header.merge
        return self.can_run(construct.start) and merge is not None and not self.can_run(merge)

    def _is_running_loop(self, construct: Construct) -> bool:
        return construct.kind == LOOP and self.can_run(construct.start)

    def never_repeats(self, construct: Construct) -> bool:
        return self._is_running_loop(construct) and not self.running.can_repeat(construct)

    def never_ends(self, construct: Construct) -> bool:
        return self._is_running_loop(construct) and not self.running.can_end(construct)
