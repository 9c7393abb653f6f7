"""What a variable holds, where a pointer leads, and what the members of a structure are called."""

from spvcfg._binary import op
from spvcfg._module.code import ACCESS_CHAINS, Code, Instruction

_LONGEST_CHAIN = 200  # in a damaged module, access chains may form a cycle


def member_names(code: Code) -> dict[tuple[int, int], str]:
    return {(i.target, i.words[2]): i.string(3) for i in code.with_opcodes([op.MemberName])}


def held_type(variable: Instruction) -> Instruction | None:
    code, kind = variable.code, variable.code.type_of(variable.result)
    if variable.opcode == op.UntypedVariableKHR:
        return code.definition(variable.words[4]) if len(variable.words) > 4 else None
    return code.definition(kind.words[3]) if kind and kind.opcode == op.TypePointer else kind


def access_path(code: Code, pointer: int) -> tuple[Instruction | None, list[int]]:
    """What a pointer starts from, and the ids of all its indexes."""
    found, indexes = code.value(pointer), list[int]()
    for _ in range(_LONGEST_CHAIN):
        if not found or found.opcode not in ACCESS_CHAINS:
            break
        indexes, found = [*found.words[4:], *indexes], code.value(found.pointer)
    return found, indexes


def variable_name(code: Code, id: int) -> str:
    """As in the source, without the id that tells it from a type of the same name."""
    return code.short(id)[1:].removesuffix(f"_{id}") if id in code.names else code.short(id)
