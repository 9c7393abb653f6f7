"""A decoded instruction as assembly text that spirv-as reads back."""

import math
import struct
from collections.abc import Callable, Sequence

from spvcfg._binary import grammar, op
from spvcfg._binary.codec import Decoded
from spvcfg._binary.operands import (
    CASE,
    ID_USES,
    RAW,
    Definitions,
    Operand,
    bits,
    import_name,
    parameters,
    type_words,
)
from spvcfg._binary.words import decode_string, unpack


def _raw(words: Sequence[int]) -> str:
    return " ".join(f"!{word}" for word in words)


def _number(data: bytes, number_type: Sequence[int]) -> str:
    opcode = number_type[0] & 0xFFFF if number_type else None
    if opcode == op.TypeInt and 0 < number_type[2] <= 64:
        width, is_signed = number_type[2], bool(number_type[3])
        value = int.from_bytes(data, "little", signed=is_signed)
        fits = (value if value >= 0 else ~value).bit_length() <= width - is_signed
        if fits and len(data) == (8 if width > 32 else 4):
            return str(value)
    if opcode == op.TypeFloat and tuple(number_type[2:]) == (8 * len(data),) and len(data) <= 8:
        (real,) = struct.unpack("<f" if len(data) == 4 else "<d", data)
        if math.isfinite(real) and (real == 0 or abs(real) > 1e-37):
            return f"{real:.9g}" if len(data) == 4 else repr(real)
    return _raw(unpack(data))


def _enumerant(kind: str, value: int) -> str:
    table = grammar.ENUMS[kind]
    if parameters(kind, value) is None or (not value and value not in table):
        return _raw([value])
    if kind in grammar.MASKS and value:
        return "|".join(table[bit][0] for bit in bits(value))
    return table[value][0]


def _extended_name(set_name: str, number: int) -> str:
    if set_name.startswith("NonSemantic.Shader.DebugInfo."):
        set_name = "NonSemantic.Shader.DebugInfo."
    entry = grammar.EXTENDED_SETS.get(set_name, {}).get(number)
    return entry[0] if entry else str(number)


def _literal(operand: Operand, instruction: Decoded, definitions: Definitions) -> str:
    kind, value = operand
    if kind == "LiteralString":
        return '"' + decode_string(unpack(value)).replace("\\", "\\\\").replace('"', '\\"') + '"'
    if kind == "LiteralContextDependentNumber":
        return _number(value, definitions(instruction.operands[0].value))
    if kind == CASE:
        return _number(value, type_words(instruction.operands[0].value, definitions))
    if kind == "LiteralExtInstInteger":
        return _extended_name(import_name(instruction.operands[2].value, definitions), value)
    if kind == "LiteralSpecConstantOpInteger" and value in grammar.INSTRUCTIONS:
        return grammar.INSTRUCTIONS[value][0].removeprefix("Op")
    if kind in grammar.ENUMS:
        return _enumerant(kind, value)
    return _raw([value]) if kind in (RAW, "LiteralFloat") else str(value)


def operand_texts(
    instruction: Decoded, definitions: Definitions, name: Callable[[int], str]
) -> list[str]:
    """Every operand but the result id."""
    return [
        name(operand.value)
        if operand.kind in ID_USES
        else _literal(operand, instruction, definitions)
        for operand in instruction.operands
        if operand.kind != "IdResult"
    ]


def _is_plain(operand: Operand) -> bool:
    if operand.kind != "LiteralString":
        return True
    return decode_string(unpack(operand.value)).replace("\n", "").replace("\t", "").isprintable()


def storable_text(
    instruction: Decoded, words: Sequence[int], definitions: Definitions, name: Callable[[int], str]
) -> str:
    """Assembly has no escapes, so an instruction with a control character is given as words."""
    if all(map(_is_plain, instruction.operands)):
        return instruction_text(instruction, definitions, name)
    kept = [each for each in instruction.operands[:2] if each.kind.startswith("IdResult")]
    head = instruction_text(instruction._replace(operands=kept), definitions, name)
    return f"{head} {_raw(words[1 + len(kept) :])}"


def instruction_text(
    instruction: Decoded, definitions: Definitions, name: Callable[[int], str]
) -> str:
    if instruction.opcode in grammar.INSTRUCTIONS:
        opname = grammar.INSTRUCTIONS[instruction.opcode][0]
    else:
        opname = f"!{(instruction.end - instruction.offset) << 16 | instruction.opcode:#010x}"
    text = " ".join([opname, *operand_texts(instruction, definitions, name)])
    return f"{name(instruction.result_id)} = {text}" if instruction.result_id else text
