"""Changes to a module's words, and the repairs that keep a change from spreading."""

from collections.abc import Iterable, Iterator

from spvcfg._binary import op
from spvcfg._binary.words import HEADER_WORDS, encode_instruction, pack
from spvcfg._cfg.code import Instruction
from spvcfg._cfg.graph import Block
from spvcfg._cfg.module import Module, open_module
from spvcfg._native import lib


class Patch:
    """Replacements of whole instructions. The last one for an instruction wins."""

    def __init__(self, module: Module) -> None:
        self.module = module
        self.header = list(module.code.words[:HEADER_WORDS])
        self._replaced: dict[int, tuple[int, list[int]]] = {}  # by start: the end, the new words
        self._inserted: dict[int, list[int]] = {}
        self._undefined: dict[int, int] = {}

    def __bool__(self) -> bool:
        return bool(self._replaced or self._inserted)

    def new_id(self) -> int:
        self.header[3] += 1
        return self.header[3] - 1

    def undefined(self, type_id: int) -> int:
        """A value of any type, available in every function."""
        if type_id not in self._undefined:
            self._undefined[type_id] = self.new_id()
            self.declare(op.Undef, [type_id, self._undefined[type_id]])
        return self._undefined[type_id]

    def declare(self, opcode: int, operands: Iterable[int]) -> None:
        self.insert(self.module.graph.function(0).start.offset, opcode, operands)

    def insert(self, offset: int, opcode: int, operands: Iterable[int]) -> None:
        self.insert_words(offset, encode_instruction(opcode, operands))

    def insert_words(self, offset: int, words: Iterable[int]) -> None:
        self._inserted.setdefault(offset, []).extend(words)

    def replace(self, instruction: Instruction, opcode: int, operands: Iterable[int]) -> None:
        self._replaced[instruction.offset] = instruction.end, encode_instruction(opcode, operands)

    def set_word(self, instruction: Instruction, position: int, word: int) -> None:
        start = instruction.offset
        _, words = self._replaced.setdefault(start, (instruction.end, list(instruction.words)))
        if words:
            words[position] = word

    def remove(self, instruction: Instruction | None) -> None:
        if instruction:
            self.remove_span(instruction.offset, instruction.end)

    def remove_span(self, start: int, end: int) -> None:
        self._replaced[start] = end, []

    def remove_blocks(self, blocks: Iterable[Block]) -> None:
        for block in blocks:
            self.remove_span(block.row.start, block.row.end)

    def _parts(self) -> Iterator[bytes]:
        old, done = pack(self.module.code.words), HEADER_WORDS
        yield pack(self.header)
        for start in sorted({*self._replaced, *self._inserted}):
            if start >= done:
                end, words = self._replaced.get(start, (start, []))
                yield old[4 * done : 4 * start] + pack(self._inserted.get(start, []) + words)
                done = end
        yield old[4 * done :]

    def apply(self) -> Module:
        return open_module(b"".join(self._parts()), self.module.options)


def module_bytes(module: Module) -> bytes:
    return pack(module.code.words)


def _parents_before(before: Module, block: Block) -> frozenset[int]:
    old = before.graph.block_named(block.id)
    return old.predecessor_ids if old else frozenset()


def with_phis_mended(module: Module, before: Module) -> Module:
    """Make phis follow the edges that came and went, keeping any faults that they had before."""
    patch = Patch(module)
    for phi in module.code.listed_in(lib.CFG_MISMATCHING_PHIS):
        block = module.graph.block_of(phi)
        if block and len(phi.words) % 2:
            old, new = _parents_before(before, block), block.predecessor_ids
            pairs = zip(phi.words[3::2], phi.words[4::2], strict=True)
            kept = [
                (value, parent) for value, parent in pairs if parent in new or parent not in old
            ]
            added = sorted(new - old - {parent for _, parent in kept})
            kept += [(patch.undefined(phi.words[1]), parent) for parent in added]
            patch.replace(phi, op.Phi, [*phi.words[1:3], *(word for pair in kept for word in pair)])
    return patch.apply() if patch else module
