"""Which blocks can run, once constant conditions and selectors are taken into account."""

from collections.abc import Callable

from spvcfg._analysis.exits import exit_of
from spvcfg._binary import op
from spvcfg._binary.words import number
from spvcfg._module.cases import pairs
from spvcfg._module.graph import Block, Construct, Edge, Function

_FIXED = {op.ConstantTrue: 1, op.ConstantFalse: 0, op.ConstantNull: 0}


def _constant(block: Block) -> int | None:
    """The value that a block forks on. A specialisation constant may yet be anything."""
    definition = block.graph.code.definition(block.last.condition)
    if definition and definition.opcode == op.Constant:
        return number(definition.words[3:])
    return _FIXED.get(definition.opcode) if definition else None


def taken_successors(block: Block) -> list[Block]:
    last = block.last
    value = _constant(block) if last.opcode in (op.BranchConditional, op.Switch) else None
    if value is None:
        return block.successors
    if last.opcode == op.Switch:
        label = next((label for case, label in pairs(last) or () if case == value), last.default)
    else:
        label = last.true_label if value else last.false_label
    return [target for target in block.successors if target.id == label]


class Running:
    def __init__(self, function: Function, constructs: list[Construct]) -> None:
        """`constructs` has parents ahead of their children."""
        queue = [function.entry] if function.has_body else []
        self.blocks = set(queue)
        self.edges: set[Edge] = set()
        # The constructs in which a return or a kill can run.
        self._quitting: set[Construct | None] = set()
        for block in queue:
            if exit_of(block.last.opcode):
                self._quitting.add(block.innermost)
            for target in taken_successors(block):
                self.edges.add(Edge(block, target))
                if target not in self.blocks:
                    self.blocks.add(target)
                    queue.append(target)
        for construct in reversed(constructs):
            if construct in self._quitting:
                self._quitting.add(construct.parent)

    def can_repeat(self, loop: Construct) -> bool:
        return any(Edge(latch, loop.header) in self.edges for latch in loop.header.latches)

    def can_end(self, loop: Construct) -> bool:
        return loop.header.merge in self.blocks or loop in self._quitting


def regions(function: Function, belongs: Callable[[Block], bool]) -> list[list[Block]]:
    """The blocks that belong, grouped by the branches between them."""
    left, found = set(filter(belongs, function.blocks)), []
    for first in function.blocks:
        if first in left:
            left.remove(first)
            region = [first]
            for block in region:
                neighbours = left.intersection([*block.successors, *block.predecessors])
                left -= neighbours
                region += neighbours
            found.append(sorted(region, key=lambda block: block.number))
    return found
