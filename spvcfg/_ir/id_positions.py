"""Which words of a new instruction are ids: by a table for common forms, else by `construct`."""

from functools import lru_cache

from spvcfg._binary import op
from spvcfg._binary.grammar import INSTRUCTIONS

_IDS = {"IdResultType", "IdRef", "IdScope", "IdMemorySemantics", "PairIdRefIdRef"}
# Kinds after which no parameter can be an id.
_OTHERS = {"IdResult", "LiteralInteger", "LiteralContextDependentNumber", "StorageClass"}
_OTHERS |= {"FunctionControl", "LoopControl", "SelectionControl"}


@lru_cache(maxsize=4096)
def _by_table(opcode: int, length: int) -> tuple[int, ...] | None:
    if opcode == op.Switch:
        return (1, *range(2, length, 2))
    kinds = INSTRUCTIONS[opcode][1] if opcode in INSTRUCTIONS else ()
    if not {kind.rstrip("?*") for kind in kinds} <= _IDS | _OTHERS:
        return None
    if kinds and kinds[-1].endswith("*"):
        kinds += kinds[-1:] * length
    numbered = zip(range(1, length), kinds, strict=False)
    return tuple(position for position, kind in numbered if kind.rstrip("?*") in _IDS)


def id_positions(words: tuple[int, ...]) -> tuple[int, ...]:
    opcode = words[0] & 0xFFFF
    if opcode in (op.ExtInst, op.SpecConstantOp):
        raise ValueError("the operands depend on other instructions: give the positions")
    found = _by_table(opcode, len(words))
    if found is not None:
        return found
    from spvcfg._binary.codec import parse_instruction
    from spvcfg._binary.layout import use_offsets

    return tuple(use_offsets(parse_instruction(words, 0, lambda id: ())))
