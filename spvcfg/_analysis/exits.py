"""How each construct of a function can be left, in time linear in the function.

An edge leaves the constructs from its source's innermost up to, but not including, the first that
also holds its target. That one's depth is the edge's *floor*: the edge leaves a construct around
its source just when the construct is deeper. So a construct need only pass its lowest floors up.
"""

from bisect import bisect_left
from collections.abc import Callable
from dataclasses import dataclass, field
from heapq import nsmallest
from typing import Literal

from spvcfg._analysis.edge_kinds import JUMPS, EdgeKind, owner
from spvcfg._binary import op
from spvcfg._module.boundaries import PATIENCE
from spvcfg._module.graph import Construct, Edge

Certainty = Literal["will", "might", "won't"]
SAMPLE_SIZE = 20
_NEVER = 1 << 32


@dataclass
class _Summary:
    depth: int
    # These four count only the blocks that branches lead to from the construct's start.
    terminators: set[str] = field(default_factory=set)
    jump_floor: int = _NEVER
    other_floor: int = _NEVER
    ends_itself: bool = False
    exit_count: int = 0
    sample: list[tuple[int, int, int, Edge]] = field(default_factory=list)


def exit_of(opcode: int) -> str | None:
    """OpUnreachable is a promise that control never gets there, so it is no exit."""
    if opcode in (op.Return, op.ReturnValue):
        return "return"
    is_branch = opcode in (op.Branch, op.BranchConditional, op.Switch)
    return (
        "kill" if opcode in op.TERMINATOR and not is_branch and opcode != op.Unreachable else None
    )


def _position(construct: Construct) -> range:
    node = construct.graph.facts.construct_tree[construct.number]
    return range(node.enter, node.leave)


class Exits:
    def __init__(
        self, constructs: list[Construct], edges: list[Edge], kind_of: Callable[[Edge], EdgeKind]
    ) -> None:
        """`constructs` has parents ahead of their children."""
        self._summaries: dict[Construct | None, _Summary] = {None: _Summary(0)}
        for construct in constructs:
            self._summaries[construct] = _Summary(self._summaries[construct.parent].depth + 1)
        self._crossing: list[tuple[int, int, Edge]] = []
        for edge in edges:
            self._add_edge(edge, kind_of(edge))
        self._crossing.sort(key=lambda entry: entry[0])
        for block in constructs[0].start.function.blocks if constructs else ():
            inner, exit_kind = block.innermost, exit_of(block.last.opcode)
            if inner and exit_kind and inner.start.leads_to(block):
                self._summaries[inner].terminators.add(exit_kind)
        for construct in reversed(constructs):
            self._pass_up(construct)

    def _add_edge(self, edge: Edge, kind: EdgeKind) -> None:
        source, inner, common = edge.source, edge.source.innermost, edge.target.innermost
        if inner is None:
            return
        position = _position(inner).start
        for _ in range(PATIENCE):
            if not common or position in _position(common):
                break
            common = common.parent
        if common and position not in _position(common):
            common = None
        if common is inner:
            return
        summary, floor = self._summaries[inner], self._summaries[common].depth
        summary.exit_count += 1
        self._summaries[common].exit_count -= 1
        summary.sample.append((floor, source.number, edge.target.number, edge))
        self._crossing.append((position, floor, edge))
        ended = owner(edge) if kind in JUMPS else None
        if ended and ended.start.leads_to(source):
            self._summaries[ended].ends_itself = True
        if inner.start.leads_to(source) and ended:
            summary.jump_floor = min(summary.jump_floor, self._summaries[ended].depth)
        elif inner.start.leads_to(source):
            summary.other_floor = min(summary.other_floor, floor)

    def _pass_up(self, construct: Construct) -> None:
        summary, parent = self._summaries[construct], construct.parent
        summary.sample = nsmallest(SAMPLE_SIZE, (e for e in summary.sample if e[0] < summary.depth))
        above = self._summaries[parent]
        above.exit_count += summary.exit_count
        above.sample += summary.sample
        if parent and parent.start.leads_to(construct.start):
            above.terminators |= summary.terminators
            above.jump_floor = min(above.jump_floor, summary.jump_floor)
            above.other_floor = min(above.other_floor, summary.other_floor)

    def edges(self, construct: Construct) -> list[Edge]:
        span, depth = _position(construct), self._summaries[construct].depth
        first, last = (bisect_left(self._crossing, (at,)) for at in (span.start, span.stop))
        return _in_order([edge for _, floor, edge in self._crossing[first:last] if floor < depth])

    def sample(self, construct: Construct) -> tuple[list[Edge], int]:
        """A few exit edges, and their full count. All edges of all constructs are too many."""
        summary = self._summaries[construct]
        return _in_order([entry[-1] for entry in summary.sample]), summary.exit_count

    def certainty(self, construct: Construct, exit_kind: str) -> Certainty:
        summary = self._summaries[construct]
        exit_kinds = set(summary.terminators)
        if summary.jump_floor < summary.depth:
            exit_kinds.add("jump")
        if summary.other_floor < summary.depth or summary.ends_itself:
            exit_kinds.add("end")
        return (
            "won't" if exit_kind not in exit_kinds else "will" if len(exit_kinds) == 1 else "might"
        )


def _in_order(edges: list[Edge]) -> list[Edge]:
    return sorted(edges, key=lambda edge: (edge.source.number, edge.target.number))
