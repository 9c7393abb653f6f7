"""What a variable holds, and what the members of a structure are called."""

from spvcfg._binary import op
from spvcfg._module.code import Code, Instruction


def member_names(code: Code) -> dict[tuple[int, int], str]:
    return {(i.target, i.words[2]): i.string(3) for i in code.with_opcodes([op.MemberName])}


def held_type(variable: Instruction) -> Instruction | None:
    code, kind = variable.code, variable.code.type_of(variable.result)
    if variable.opcode == op.UntypedVariableKHR:
        return code.definition(variable.words[4]) if len(variable.words) > 4 else None
    return code.definition(kind.words[3]) if kind and kind.opcode == op.TypePointer else kind
