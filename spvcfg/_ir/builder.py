"""Writes a new module, an instruction at a time."""

from collections.abc import Sequence
from itertools import chain

from spvcfg._binary import op
from spvcfg._binary.words import MAGIC, pack
from spvcfg._ir.nodes import Instruction


class Builder:
    """A cursor at the module's end. It keeps bare words, since nothing is read back."""

    def __init__(self, bound: int = 1, head: Sequence[int] = ()) -> None:
        """`head` has the words of the instructions to start from."""
        self.bound, self._words = bound, list(head)
        self._runs, self._is_in_function = [self._words], False
        self._blocks: dict[int, list[int]] = {}
        self._constants: dict[tuple[int, ...], int] = {}

    def new_id(self) -> int:
        self.bound += 1
        return self.bound - 1

    def new_ids(self, count: int) -> range:
        self.bound += count
        return range(self.bound - count, self.bound)

    def add(self, instruction: Instruction) -> None:
        self._words += instruction.words

    def emit(self, opcode: int, *operands: int) -> None:
        self._words += (len(operands) + 1 << 16 | opcode, *operands)

    def value(self, opcode: int, type_id: int, *operands: int) -> int:
        result = self.new_id()
        self.emit(opcode, type_id, result, *operands)
        return result

    def declare(self, opcode: int, type_id: int, *operands: int) -> int:
        """A constant, at the end of the declarations wherever the cursor is."""
        key = opcode, type_id, *operands
        if key not in self._constants:
            here, self._words = self._words, self._runs[0]
            self._constants[key], self._words = self.value(*key), here
        return self._constants[key]

    def _close_function(self) -> None:
        if self._is_in_function:
            self.emit(op.FunctionEnd)
        self._is_in_function = False

    def open_function(self, id: int, return_type: int, signature: int) -> None:
        self._close_function()
        self._words, self._is_in_function = [], True
        self._runs.append(self._words)
        self.emit(op.Function, return_type, id, 0, signature)

    def open_block(self, label: int) -> None:
        self._words = self._blocks[label] = [2 << 16 | op.Label, label]
        self._runs.append(self._words)

    def finish(self, minor_version: int) -> bytes:
        self._close_function()
        header = MAGIC, 0x10000 | minor_version << 8, 0, self.bound, 0
        return pack([*header, *chain.from_iterable(self._runs)])
