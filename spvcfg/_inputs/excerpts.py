"""Completes a few blocks of assembly to a module on the same lines, for checking."""

import re

from spvcfg._base.options import Options
from spvcfg._binary import op
from spvcfg._inputs.assembly import Statement, assemble, statements
from spvcfg._inputs.unit import Unit

_HEAD = "OpCapability Shader OpCapability Linkage {imports} OpMemoryModel Logical GLSL450 "
_FUNCTION = "%_excerpt = OpFunction %_int None %_signature "


def _opcode(text: str, statement: Statement) -> int | None:
    found = re.search(r"(?<![\w%])Op(\w+)", text[statement.start : statement.end])
    return getattr(op, found[1], None) if found else None


def _declarations(text: str, found: list[Statement]) -> str:
    """The assembler must know a selector's type, and an extended instruction's set."""
    missing = {id for each in found for id in each.ids} - {each.result for each in found}
    imports, types, values = dict[str, str](), {"_int": None}, dict[str, None]()
    # The older set may stand in more places, so it is assumed unless the text shows otherwise.
    is_newer = re.search(r" Debug(Line|NoLine|FunctionDefinition)\b", text)
    debug_info = "NonSemantic.Shader.DebugInfo.100" if is_newer else "OpenCL.DebugInfo.100"
    for each in found:
        opcode, (first, second) = _opcode(text, each), [*each.ids, "", ""][:2]
        if opcode in op.TYPED and first in missing:
            types[first] = None
        if opcode == op.Switch and first in missing:
            values[first] = None
        if opcode == op.ExtInst and second in missing:
            is_debug = " Debug" in text[each.start : each.end]
            imports[second] = debug_info if is_debug else "GLSL.std.450"
    sets = (f'%{id} = OpExtInstImport "{name}"' for id, name in imports.items())
    parts = [f"%{id} = OpTypeInt 32 0 " for id in types]
    parts += (f"%{id} = OpUndef %_int " for id in values)
    return "".join([_HEAD.format(imports=" ".join(sets)), *parts])


def assemble_excerpt(text: str, path: str | None, options: Options, tools: str | None) -> Unit:
    """The last block goes if it is cut off."""
    found = statements(text)
    opcodes = [_opcode(text, each) for each in found]
    ends = (n for n, code in enumerate(opcodes) if code in op.TERMINATOR or code == op.FunctionEnd)
    last = max(ends, default=len(found) - 1)
    opcodes, first = opcodes[: last + 1], found[0].start
    has_function = op.Function in opcodes[: [*opcodes, op.Label].index(op.Label)]
    opening = "" if has_function else _FUNCTION + "%_cut = OpLabel " * (opcodes[0] != op.Label)
    closing = "" if opcodes[-1] == op.FunctionEnd else " OpFunctionEnd"
    parts = (
        text[:first],
        _declarations(text, found),
        opening,
        text[first : found[last].end],
        closing,
    )
    unit = assemble("".join(parts), path, options, tools)
    return unit._replace(excerpt="functions" if has_function and not closing else "blocks")
