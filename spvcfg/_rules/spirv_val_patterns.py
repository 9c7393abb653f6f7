"""Patterns for the messages of spirv-val that several rules share."""

EXITS = "Kill|TerminateInvocation|IgnoreIntersectionKHR|TerminateRayKHR|EmitMeshTasksEXT|AbortKHR"
# Short literals shift a switch's words, so that a literal 0 is read as a label.
ZERO_ID = "Id is 0"
UNREADABLE_SELECTOR = "Invalid OpSwitch: selector id (?!.* not a scalar integer)"


def at(fragment: str, opcodes: str) -> str:
    """A general message counts only if the instruction quoted under it is one of these."""
    return rf"{fragment}[^\n]*\n\s*(%\S+ = )?Op({opcodes})\b"


def not_a_value(opcodes: str) -> str:
    kinds = "cannot be a type|requires a type|cannot be a non-semantic instruction"
    return at(f"({kinds}|use of function result)", opcodes)


def unreadable(opcode: str) -> str:
    return f"(while decoding|Invalid instruction) Op{opcode}"
