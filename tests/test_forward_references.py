"""Every id operand of the grammar names a later id, and spirv-val says whether it may."""

import struct

import pytest

from spvcfg._base.options import DEFAULTS
from spvcfg._binary import grammar, op
from spvcfg._binary.operands import ID_USES
from spvcfg._fuzz.compare import compare_all, filtered_out

VOID, SIGNATURE, INT, ONE, SET, MAIN, ENTRY, DEAD, RESULT, LATE, START, BOUND = range(1, 13)
ID = None  # stands for an id operand
WORDS = {
    "IdResultType": [INT],
    "IdResult": [RESULT],
    "PairIdRefIdRef": [ID, ID],
    "PairIdRefLiteralInteger": [ID, 0],
    **{kind: [ID] for kind in ID_USES - {"IdResultType"}},
}
# spirv-val needs their first operand to decode them at all.
DECODED_BY_OPERAND = (op.ExtInst, op.ExtInstWithForwardRefsKHR, op.Switch)


def encoded(opcode, *words):
    return [(len(words) + 1) << 16 | opcode, *words]


def operands(kinds):
    """With every optional operand, and with the enumerants that bring ids."""
    words = []
    for kind in kinds:
        for name in [kind.rstrip("?*")] * (3 if kind.endswith("*") else 1):
            if name not in grammar.ENUMS:
                words += WORDS.get(name, [0])
                continue
            table = grammar.ENUMS[name]
            values = sorted(value for value in table if ID_USES & set(table[value][1]))
            if name not in grammar.MASKS:
                values = values[:1] or [min(table)]
            words += [sum(values), *operands(each for v in values for each in table[v][1])]
    return words


def module(instruction, late, set_name):
    name = set_name.encode().ljust(len(set_name) // 4 * 4 + 4, b"\0")
    end = encoded(op.Return) + encoded(op.FunctionEnd)
    words = [0x07230203, 0x10600, 0, BOUND, 0, *encoded(op.Capability, 1)]
    words += encoded(op.ExtInstImport, SET, *struct.unpack(f"<{len(name) // 4}I", name))
    words += encoded(op.MemoryModel, 0, 1) + encoded(op.TypeVoid, VOID)
    words += encoded(op.TypeFunction, SIGNATURE, VOID) + encoded(op.TypeInt, INT, 32, 0)
    words += encoded(op.Constant, INT, ONE, 1) + encoded(op.Function, VOID, MAIN, 0, SIGNATURE)
    words += encoded(op.Label, ENTRY) + encoded(op.Return) + encoded(op.Label, DEAD) + instruction
    if late == "value":
        words += encoded(op.Undef, INT, LATE)
    if late == "function":
        words += end + encoded(op.Function, VOID, LATE, 0, SIGNATURE) + encoded(op.Label, START)
    return struct.pack(f"<{len(words + end)}I", *words, *end)


def instructions():
    for opcode, (name, kinds) in grammar.INSTRUCTIONS.items():
        if opcode not in DECODED_BY_OPERAND:
            yield name, opcode, operands(kinds), "GLSL.std.450"
    for set_name in ("DebugInfo", "OpenCL.DebugInfo.100"):
        for number, (name, kinds) in grammar.EXTENDED_SETS[set_name].items():
            for opcode in (op.ExtInst, op.ExtInstWithForwardRefsKHR):
                yield name, opcode, [VOID, RESULT, SET, number, *operands(kinds)], set_name


@pytest.mark.parametrize("late", ["nothing", "value", "function"])
def test_the_same_operands_may_come_early(late, oracle):
    cases = {}
    for name, opcode, words, set_name in instructions():
        for index in (index for index, word in enumerate(words) if word is ID):
            filled = [ONE if word is ID else word for word in words]
            filled[index] = LATE
            data = module(encoded(opcode, *filled), late, set_name)
            cases[name, opcode, set_name, index + 1] = data
    results = dict(zip(cases, compare_all(list(cases.values()), DEFAULTS, oracle), strict=True))
    ours = {case for case, result in results.items() if "def-before-use" in result.errors}
    theirs = {case for case, result in results.items() if "def-before-use" in result.theirs}
    assert ours == theirs
    assert 2000 < len(ours) < len(cases) - 100
    assert [case for case, data in cases.items() if filtered_out(data, DEFAULTS)] == []
