"""An OpSwitch's literals, its cases, and the fall-throughs between them."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from itertools import groupby, pairwise
from typing import NamedTuple

from spvcfg._base.caching import cached_property
from spvcfg._binary import op
from spvcfg._binary.words import number, words_for_bits
from spvcfg._module.boundaries import PATIENCE
from spvcfg._module.code import Instruction
from spvcfg._module.graph import Block, Edge


def selector_type(switch: Instruction) -> Instruction | None:
    """The selector's type, if that is an integer type declared in time to size the literals."""
    code = switch.code
    selector, kind = code.definition(switch.selector), code.type_of(switch.selector)
    if selector and kind and max(selector.offset, kind.offset) < switch.offset:
        return kind if kind.opcode == op.TypeInt else None
    return None


def pairs(switch: Instruction) -> list[tuple[int, int]] | None:
    """The (literal, label) pairs, or None if the words cannot be divided into such."""
    tail, integer = switch.words[3:], selector_type(switch)
    size = 1 + words_for_bits(integer.width if integer else 32)
    if len(tail) % size or (tail and not integer):
        return None
    if size == 2:
        return list(zip(tail[::2], tail[1::2], strict=True))
    return [(number(tail[i : i + size - 1]), tail[i + size - 1]) for i in range(0, len(tail), size)]


class FallThrough(NamedTuple):
    """`is_branched_to` is false if only a merge edge leads from the case to the edge's source."""

    case: Block
    edge: Edge
    is_branched_to: bool


def _tree_position(block: Block) -> int:
    return block.subtree.start


class Cases:
    """The cases of a switch header, in a function whose labels are all sound."""

    def __init__(self, header: Block, sorted_parents: dict[Block, list[Block]]) -> None:
        self.header = header
        self._sorted_parents = sorted_parents
        by_id = {target.id: target for target in header.successors}
        self.default = by_id[header.last.default]
        labels = (by_id[label] for _, label in pairs(header.last) or ())
        # The list with each run of equal labels as one entry.
        self.runs = [label for label, _ in groupby(labels)]
        self.targets = [target for target in by_id.values() if target is not header.merge]
        own = [target for target in self.targets if target.structural_dominator is header]
        # A switch that its merge block dominates holds no blocks, and so no cases.
        is_empty = header.innermost is not header.heads
        self._own = [] if is_empty else sorted(own, key=_tree_position)
        self._positions = [_tree_position(case) for case in self._own]

    def case_of(self, block: Block) -> Block | None:
        position = bisect_right(self._positions, _tree_position(block)) - 1
        if position >= 0 and self._own[position].structurally_dominates(block):
            return self._own[position]
        return None

    def _parents_within(self, target: Block) -> list[Block]:
        """Some parents, inside this switch, of a block that many switches may name."""
        if target not in self._sorted_parents:
            self._sorted_parents[target] = sorted(target.predecessors, key=_tree_position)
        parents = self._sorted_parents[target]
        first = bisect_left(parents, _tree_position(self.header), key=_tree_position)
        return parents[first : first + PATIENCE]

    def _edges_to_targets(self) -> Iterator[Edge]:
        for target in self.targets:
            is_own = target.structural_dominator is self.header
            for parent in target.predecessors if is_own else self._parents_within(target):
                yield Edge(parent, target)

    @cached_property
    def fall_throughs(self) -> list[FallThrough]:
        """One for each ordered pair of cases, those that are branched to first."""
        found: dict[tuple[Block, Block], FallThrough] = {}
        for edge in self._edges_to_targets():
            case = self.case_of(edge.source)
            if case and case is not edge.target:
                known = found.get((case, edge.target))
                if not known or not known.is_branched_to:
                    found[case, edge.target] = FallThrough(case, edge, case.leads_to(edge.source))
        return sorted(found.values(), key=lambda fall: not fall.is_branched_to)

    @cached_property
    def followers(self) -> dict[Block, set[Block | None]]:
        """For each listed label, what comes after its runs; None stands for the list's end."""
        followers: dict[Block, set[Block | None]] = {label: set() for label in self.runs}
        for label, following in pairwise([*self.runs, None]):
            if label:
                followers[label].add(following)
        return followers
