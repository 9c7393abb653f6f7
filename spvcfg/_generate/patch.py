"""A few splices into a module's words, which may leave it as broken as they like.

A rewriter lifts what it changes, tracks uses and can roll back. One edit of a fuzzer needs none of
that, and would spend most of its time on it.
"""

from bisect import bisect_left
from collections.abc import Sequence

from spvcfg._binary import op
from spvcfg._binary.words import BIG_MAGIC, pack, swapped
from spvcfg._ir.nodes import RefusedError, make, make_phi
from spvcfg._module.code import Code, Instruction
from spvcfg._module.facts import items
from spvcfg._module.graph import Block
from spvcfg._native import lib

LARGEST_BOUND = 0xFFFFFFFF
_BOUND_OFFSET = 3


def end_of(block: Block) -> int:
    """Past any strays that follow its terminator."""
    function, following = block.function, block.number + 1
    if following in function.block_numbers:
        return block.graph.facts.blocks[following].start
    return function.end - function.has_end


class Patch:
    """Offsets are those of the original, and the spliced stretches must not overlap."""

    def __init__(self, data: bytes, code: Code) -> None:
        self._data, self._code, self._bound = data, code, code.bound
        self._declared: dict[tuple[int, ...], int] = {}
        self.splices: dict[tuple[int, int], Sequence[int]] = {}  # by start and end

    def encode(self) -> bytes:
        is_big_endian = self._data.startswith(BIG_MAGIC)
        old = swapped(self._data) if is_big_endian else self._data
        parts, done = [old[: 4 * _BOUND_OFFSET], pack((self._bound,))], _BOUND_OFFSET + 1
        for (start, end), words in sorted(self.splices.items()):
            parts += old[4 * done : 4 * start], pack(words)
            done = end
        new = b"".join(parts) + old[4 * done :]
        return swapped(new) if is_big_endian else new

    def insert(self, offset: int, words: Sequence[int]) -> None:
        """After what was inserted there before."""
        self.splices[offset, offset] = (*self.splices.get((offset, offset), ()), *words)

    def replace(self, instruction: Instruction, words: Sequence[int]) -> None:
        self.splices[instruction.offset, instruction.end] = words

    def remove(self, start: int, end: int) -> None:
        self.splices[start, end] = ()

    @property
    def head_end(self) -> int:
        """Where the first function starts."""
        return self._code.facts.functions[0].start

    def new_id(self) -> int:
        if self._bound == LARGEST_BOUND:
            raise RefusedError(f"the result would pass the id bound of {LARGEST_BOUND:,}")
        self._bound += 1
        return self._bound - 1

    def declare(self, opcode: int, *operands: int) -> int:
        """The id of a type or constant, given without its result id. It is added if need be."""
        key = opcode, *operands
        if key not in self._declared:
            code, place, end = self._code, int(opcode in op.TYPED), self.head_end
            for offset in code.offsets_with((opcode,)):
                _, *found = Instruction(code, offset).words
                id = found.pop(place)
                if offset < end and tuple(found) == operands:
                    break
            else:
                id = self.new_id()
                self.insert(end, make(opcode, *operands[:place], id, *operands[place:]).words)
            self._declared[key] = id
        return self._declared[key]

    def undefined(self, type_id: int) -> int:
        return self.declare(op.Undef, type_id)

    def mend_phis(self, block: Block, parent: int, is_gained: bool) -> None:
        """Follow one edge that came or went. A new parent gets an undefined value."""
        offsets = items(self._code.facts.indexes[lib.CFG_PHIS])
        first = bisect_left(offsets, block.row.start)
        for offset in offsets[first : bisect_left(offsets, end_of(block), first)]:
            phi = Instruction(self._code, offset)
            if len(phi.words) % 2 and (offset, phi.end) not in self.splices:
                pairs = [pair for pair in phi.pairs if is_gained or pair[1] != parent]
                if is_gained and all(old != parent for _, old in pairs):
                    pairs.append((self.undefined(phi.result_type), parent))
                self.replace(phi, make_phi(phi.result_type, phi.result, pairs).words)
