"""The specification's names for the operands that spvcfg reads."""

from collections.abc import Sequence

from spvcfg._binary import op
from spvcfg._binary.names import opcode_name

MERGES = (op.SelectionMerge, op.LoopMerge)
VARIABLES = (op.Variable, op.UntypedVariableKHR)


class _Word:
    def __init__(self, position: int) -> None:
        self._position = position

    def __get__(self, instruction: "NamedOperands", owner: type) -> int:
        return instruction.words[self._position]


class _WordsFrom:
    def __init__(self, position: int) -> None:
        self._position = position

    def __get__(self, instruction: "NamedOperands", owner: type) -> Sequence[int]:
        return instruction.words[self._position :]


class NamedOperands:
    """For both forms of an instruction. Check the opcode first: a name is only a position."""

    __slots__ = ()
    opcode: int
    words: Sequence[int]

    result_type, result = _Word(1), _Word(2)  # of an instruction that has both
    target = _Word(1)  # of a branch, a name, a decoration or an execution mode
    merge_block, continue_target = _Word(1), _Word(2)
    condition, true_label, false_label, weights = _Word(1), _Word(2), _Word(3), _WordsFrom(4)
    selector, default = _Word(1), _Word(2)
    returned = _Word(1)
    callee, arguments = _Word(3), _WordsFrom(4)
    function_type, parameter_types = _Word(4), _WordsFrom(3)
    storage_class, pointer = _Word(3), _Word(3)  # of a variable; of a load or an access chain
    pointer_storage = _Word(2)  # of a pointer type
    width, signedness = _Word(2), _Word(3)
    image_dim, image_sampled = _Word(3), _Word(7)  # of an image type
    execution_scope = _Word(1)
    literal = _Word(3)  # the low word of a constant
    set_id, extended_opcode = _Word(3), _Word(4)
    execution_model, entry_function, mode = _Word(1), _Word(2), _Word(2)
    decoration = _Word(2)
    group, group_targets = _Word(1), _WordsFrom(2)

    @property
    def name(self) -> str:
        return opcode_name(self.opcode)

    @property
    def result_position(self) -> int:
        return 0 if self.opcode not in op.DEFINES else 2 if self.opcode in op.TYPED else 1

    @property
    def result_id(self) -> int | None:
        position = self.result_position
        return self.words[position] if position else None

    @property
    def pairs(self) -> list[tuple[int, int]]:
        """A phi's values, each with its parent."""
        return list(zip(self.words[3::2], self.words[4::2], strict=False))
