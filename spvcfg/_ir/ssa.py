"""Makes values reach the uses that their definitions no longer dominate.

A use gets the value that was computed last on the way to it. Phis go on the definition's iterated
dominance frontier (Cytron and others, 1991), but only those that some use asks for. What cannot
pass through a phi is computed again, once in each block that uses it.
"""

from collections.abc import Collection, Container
from functools import cache, partial
from typing import NamedTuple

from spvcfg._analysis.digraph import Digraph
from spvcfg._binary import op
from spvcfg._binary.enums import StorageClass
from spvcfg._ir.decorations import bars_a_phi, decorate_copies, decorate_phis
from spvcfg._ir.nodes import Block, Function, Instruction, RefusedError, make_phi
from spvcfg._ir.rewriter import Rewriter
from spvcfg._module.facts import NONE

# Each block needs its own copy of a chain of pointers, so a function could grow with its square.
_COPIES_PER_INSTRUCTION = 16
_NUMBERS = {op.TypeInt: "Int", op.TypeFloat: "Float"}
_VARIABLE_POINTERS = {
    StorageClass.StorageBuffer: "VariablePointersStorageBuffer",
    StorageClass.Workgroup: "VariablePointers",
}
_COMPOSITES = (op.TypeVector, op.TypeMatrix, op.TypeArray)
_REGISTERS = (
    *(op.TypeBool, op.TypeCooperativeMatrixKHR, op.TypeCooperativeMatrixNV, op.TypeVectorIdEXT),
    *(op.TypeTensorLayoutNV, op.TypeTensorViewNV),
)


def plain_graph(function: Function) -> tuple[Digraph, dict[int, int]]:
    """The branches of a function whose labels are sound, and each label's node."""
    nodes = {block.id: number for number, block in enumerate(function.blocks)}
    return Digraph([[nodes[t] for t in block.targets] for block in function.blocks]), nodes


def fits_phi(rewriter: Rewriter, type_id: int, or_variable_pointer: bool = True) -> bool:
    """Not logical pointers or handles, nor narrow numbers that may only be loaded and stored."""
    settings, pending = rewriter.source.settings, [type_id]
    for id in pending:
        kind = rewriter.definition(id)
        if not kind:
            return False
        if kind.opcode in _NUMBERS:
            is_plain = len(kind.words) == (4 if kind.opcode == op.TypeInt else 3)
            needed = f"{_NUMBERS[kind.opcode]}{kind.width}"
            if is_plain and kind.width < 32 and not settings.may_have(needed):
                return False
        elif kind.opcode in _COMPOSITES or kind.opcode == op.TypeStruct:
            members = kind.words[2:] if kind.opcode == op.TypeStruct else kind.words[2:3]
            pending += set(members).difference(pending)
        elif kind.opcode in (op.TypePointer, op.TypeUntypedPointerKHR):
            is_logical = settings.addressing_model in ("Logical", "PhysicalStorageBuffer64")
            capability = (
                _VARIABLE_POINTERS.get(kind.pointer_storage) if or_variable_pointer else None
            )
            is_free = not is_logical or kind.pointer_storage == StorageClass.PhysicalStorageBuffer
            if not is_free and capability not in settings.capabilities:
                return False
        elif kind.opcode not in _REGISTERS:
            return False
    return True


class Operand(NamedTuple):
    user: Instruction
    position: int


class Mended(NamedTuple):
    """`phis` has each new one's id, with the value that it carries and the label of its block."""

    phis: dict[int, tuple[int, int]]
    copies: list[int]


class _Values:
    def __init__(self, rewriter: Rewriter, function: Function, added: Container[int]) -> None:
        self.rewriter, self.blocks, self.added = rewriter, function.blocks, added
        self.graph, self.nodes = plain_graph(function)
        self.dominators = self.graph.dominators
        self.parents: list[list[int]] = [[] for _ in self.blocks]
        for node, targets in enumerate(self.graph.successors):
            for target in targets:
                self.parents[target].append(node)
        self.changes: dict[Instruction, dict[int, int]] = {}
        self.phis: dict[int, tuple[int, int]] = {}
        self.copies: dict[int, int] = {}  # each with the id of its original
        self.carried: dict[Instruction, list[Operand]] = {}
        self.fits_phi = cache(partial(fits_phi, rewriter))

    def node_of(self, operand: Operand) -> int:
        """Where it is read: for a phi, at the end of the parent."""
        user, position = operand
        return self.nodes[user.words[position + 1] if user.opcode == op.Phi else user.block.id]

    def is_available(self, value: int, node: int) -> bool:
        definition = self.rewriter.definition(value)
        if not definition or not isinstance(definition.run, Block):
            return True
        return self.dominators.is_ancestor(self.nodes.get(definition.run.id, node), node)

    def may_repeat(self, definition: Instruction) -> bool:
        """A handle is loaded from memory that nothing writes to."""
        if definition.opcode == op.Load:
            pointer = self.rewriter.definition(definition.pointer)
            kind = pointer and self.rewriter.definition(pointer.result_type)
            return bool(kind and kind.words[2:3] == (StorageClass.UniformConstant,))
        return definition.opcode in op.PURE

    def to_copy(self, operand: Operand) -> Instruction | None:
        """Its definition, unless a phi can carry it; then it is put down for one."""
        value = operand.user.words[operand.position]
        definition = self.rewriter.definition(value)
        if not definition or definition.opcode not in op.TYPED:
            raise RefusedError(f"%{value} can neither pass through a phi nor be computed again")
        may_repeat = self.may_repeat(definition)
        # A variable pointer has limits of its own, so a pointer becomes one only as a last resort.
        fits = self.fits_phi(definition.result_type, not may_repeat)
        if fits and not bars_a_phi(self.rewriter, value):
            self.carried.setdefault(definition, []).append(operand)
            return None
        if not may_repeat:
            raise RefusedError(
                f"%{value} is needed past a new join, but it cannot pass through a phi "
                f"and its {definition.name} cannot be repeated"
            )
        return definition

    def _copies_for(self, first: Operand, node: int, made: dict[int, int]) -> list[Instruction]:
        """Those that an operand needs and its block lacks so far, each after those that it uses."""
        found, pending, unfinished = [], list[Operand | Instruction]([first]), set[int]()
        while pending:
            if isinstance(operand := pending.pop(), Instruction):
                found.append(operand)
                unfinished.remove(operand.result)
            elif definition := self.to_copy(operand):
                value, words = definition.result, definition.words
                if value not in made:
                    new = made[value] = self.rewriter.new_id()
                    self.copies[new] = value
                    copy = Instruction((*words[:2], new, *words[3:]), definition.ids)
                    lacking = (at for at in copy.ids if not self.is_available(words[at], node))
                    pending += [copy, *(Operand(copy, at) for at in lacking)]
                    unfinished.add(new)
                elif made[value] in unfinished:
                    raise RefusedError(f"%{value} is computed from itself")
                self.changes.setdefault(operand.user, {})[operand.position] = made[value]
        return found

    def recompute(self, node: int, operands: list[Operand]) -> None:
        """For the operands that are read in one block. A copy goes ahead of its first user."""
        block, made, body = self.blocks[node], dict[int, int](), list[Instruction]()
        end, needs = block.merge_instruction or block.last, dict[Instruction, list[Operand]]()
        for operand in operands:
            is_at_end = operand.user.opcode == op.Phi or operand.user.opcode in op.TERMINATOR
            needs.setdefault(end if is_at_end else operand.user, []).append(operand)
        for instruction in block.instructions:
            for operand in needs.get(instruction, ()):
                body += self._copies_for(operand, node, made)
            body.append(instruction)
        if made:
            self.rewriter.splice(block, 0, len(block.instructions), body)

    def horizon(self, home: int, readers: list[int]) -> int:
        """A block past which no value is carried: the nearest old one that dominates them all.

        Every run that passes it computes the value again before it reads it.
        """
        tree, node = self.dominators, self.dominators.parent[home]
        first, last = (pick(readers, key=tree.enter.__getitem__) for pick in (min, max))
        while node != NONE:
            is_common = tree.is_ancestor(node, first) and tree.is_ancestor(node, last)
            if is_common and self.blocks[node].id not in self.added:
                break
            node = tree.parent[node]
        return node

    def carry(self, definition: Instruction, operands: list[Operand], is_sound: bool) -> None:
        rewriter, tree, (type_id, value) = self.rewriter, self.dominators, definition.words[1:3]
        home = self.nodes[definition.block.id]
        readers = [node for node in map(self.node_of, operands) if node in tree]
        horizon = self.horizon(home, readers) if is_sound and readers else NONE
        joins = self.graph.iterated_frontier([home], horizon) if home in tree else set()
        # Innermost first, so that the first to dominate a block is the nearest.
        holders = sorted({home, *joins}, key=tree.enter.__getitem__, reverse=True)
        phis: dict[int, int] = {}
        pending: list[int] = []

        def at_start(node: int) -> int:
            if node not in joins:
                return at_end(tree.parent[node])
            if node not in phis:
                phis[node] = rewriter.new_id()
                pending.append(node)
            return phis[node]

        def at_end(node: int) -> int:
            is_reached = node != NONE and node in tree
            above = (h for h in holders if is_reached and tree.is_ancestor(h, node))
            holder = next(above, None)
            if holder is None:
                return rewriter.undefined(type_id)
            return value if holder == home else at_start(holder)

        for operand in operands:
            read = at_end if operand.user.opcode == op.Phi else at_start
            self.changes.setdefault(operand.user, {})[operand.position] = read(
                self.node_of(operand)
            )
        for node in pending:
            pairs = [(at_end(parent), self.blocks[parent].id) for parent in self.parents[node]]
            rewriter.splice(self.blocks[node], 1, 1, [make_phi(type_id, phis[node], pairs)])
            self.phis[phis[node]] = value, self.blocks[node].id


def mend_values(
    rewriter: Rewriter,
    function: Function,
    operands: Collection[Operand],
    added: Container[int] | None,
) -> Mended:
    """Give each operand its value. On a path that has none, that is an undefined one.

    `added` has the labels of new blocks, if each use was sound before they came; else it is None.
    """
    values = _Values(rewriter, function, added or ())
    by_node: dict[int, list[Operand]] = {}
    for operand in operands:
        by_node.setdefault(values.node_of(operand), []).append(operand)
    most = _COPIES_PER_INSTRUCTION * sum(len(block.instructions) for block in function.blocks)
    for node, read in by_node.items():
        values.recompute(node, read)
        if len(values.copies) > most:
            raise RefusedError(f"it would have to compute over {most:,} pointers again")
    for definition, readers in values.carried.items():
        values.carry(definition, readers, is_sound=added is not None)
    for user, changes in values.changes.items():
        rewriter.set_words(user, changes)
    decorate_copies(rewriter, values.copies)
    decorate_phis(rewriter, {phi: value for phi, (value, _) in values.phis.items()})
    return Mended(values.phis, list(values.copies))
