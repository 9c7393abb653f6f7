"""What the grammar calls opcodes and enumerants."""

from spvcfg._binary import grammar

UNKNOWN = "unknown"


def opcode_name(opcode: int) -> str:
    return grammar.INSTRUCTIONS[opcode][0] if opcode in grammar.INSTRUCTIONS else f"opcode {opcode}"


def enumerant(kind: str, value: int) -> str:
    entry = grammar.ENUMS[kind].get(value)
    return entry[0] if entry else UNKNOWN
