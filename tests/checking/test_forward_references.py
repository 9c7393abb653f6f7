"""Every id operand of the grammar names a later id, and spirv-val says whether it may."""

import pytest

from spvcfg._base.options import DEFAULTS
from spvcfg._binary import grammar, op
from spvcfg._binary.operands import ID_USES
from spvcfg._binary.words import encode_string
from spvcfg._fuzz.compare import compare_all, filtered_out
from spvcfg._ir.builder import Builder
from spvcfg._ir.nodes import make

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
    builder = Builder(BOUND)
    builder.emit(op.Capability, 1)
    builder.emit(op.ExtInstImport, SET, *encode_string(set_name))
    builder.emit(op.MemoryModel, 0, 1)
    builder.emit(op.TypeVoid, VOID)
    builder.emit(op.TypeFunction, SIGNATURE, VOID)
    builder.emit(op.TypeInt, INT, 32, 0)
    builder.emit(op.Constant, INT, ONE, 1)
    builder.open_function(MAIN, VOID, SIGNATURE)
    builder.open_block(ENTRY)
    builder.emit(op.Return)
    builder.open_block(DEAD)
    builder.add(instruction)
    if late == "value":
        builder.emit(op.Undef, INT, LATE)
    builder.emit(op.Return)
    if late == "function":
        builder.open_function(LATE, VOID, SIGNATURE)
        builder.open_block(START)
        builder.emit(op.Return)
    return builder.finish(6)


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
            data = module(make(opcode, *filled), late, set_name)
            cases[name, opcode, set_name, index + 1] = data
    results = dict(zip(cases, compare_all(list(cases.values()), DEFAULTS, oracle), strict=True))
    ours = {case for case, result in results.items() if "def-before-use" in result.errors}
    theirs = {case for case, result in results.items() if "def-before-use" in result.theirs}
    assert ours == theirs
    assert 2000 < len(ours) < len(cases) - 100
    assert [case for case, data in cases.items() if filtered_out(data, DEFAULTS)] == []
