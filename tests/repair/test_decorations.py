"""Every decoration of the grammar, on a value that a repair must bring past a new join."""

import re

import pytest

import spvcfg
from devtools.generators.fragments import complete
from spvcfg._base.options import DEFAULTS
from spvcfg._binary import grammar
from spvcfg._tools.interface import RejectedError

# With the exit `%hit`, the break leaves two loops. With `%cell_end`, the module is valid.
PROGRAM = """
    OpCapability Float16  OpCapability StorageBuffer16BitAccess  {settings}
    OpEntryPoint GLCompute %main "main" %buffer  OpExecutionMode %main LocalSize 1 1 1
    OpDecorate %B Block  OpDecorate %B Offset
    %float = OpTypeFloat 32  %half = OpTypeFloat 16  %real = OpConstant %float 1
    %B = OpTypeStruct %half  %B_ptr = OpTypePointer StorageBuffer %B
    %half_ptr = OpTypePointer StorageBuffer %half
    %entry = OpLabel  OpBranch %row
    %row = OpLabel  OpLoopMerge %hit %next_row None  OpBranch %cell
    %cell = OpLabel  OpLoopMerge %cell_end %latch None  OpBranchConditional %p %body %cell_end
    %body = OpLabel  %v = {definition}  {early}  OpBranchConditional %p {exit} %latch
    %latch = OpLabel  OpBranch %cell
    %cell_end = OpLabel  OpBranch %next_row
    %next_row = OpLabel  OpBranch %row
    %hit = OpLabel  {late}  OpReturn"""
VALUES = {
    "OpIAdd %int %one %one": "%u = OpIAdd %int %v %v",
    "OpFAdd %float %real %real": "%u = OpFAdd %float %v %v",
    "OpFConvert %half %real": "%q = OpAccessChain %half_ptr %buffer %zero  OpStore %q %v",
    "OpAccessChain %half_ptr %buffer %zero": "%u = OpLoad %half %v",
}


def operand(kind):
    kind = kind.rstrip("?*")
    if kind in grammar.ENUMS:
        return next(iter(grammar.ENUMS[kind].values()))[0]
    return "%one" if kind.startswith("Id") else '"a"' if kind == "LiteralString" else "4"


def module(oracle, decoration, definition, is_broken, settings=(), in_group=False):
    name, kinds = decoration
    opcode = "OpDecorateId" if any(kind.startswith("Id") for kind in kinds) else "OpDecorate"
    marks = " ".join([opcode, "%group" if in_group else "%v", name, *map(operand, kinds)])
    marks += "\n%group = OpDecorationGroup\nOpGroupDecorate %group %v" * in_group
    use = VALUES[definition]
    early, late, exit = ("OpNop", use, "%hit") if is_broken else (use, "OpNop", "%cell_end")
    text = complete(PROGRAM.format(**locals() | {"settings": "  ".join(["OpNop", *settings])}))
    text = text.replace("OpDecorate %B Offset", f"OpMemberDecorate %B 0 Offset 0\n{marks}")
    variable = "%buffer = OpVariable %B_ptr StorageBuffer\n%main ="
    text = text.replace("  OpNop\n", "").replace("%main =", variable)
    return oracle.assemble(text.encode(), "spv1.6", False)


def settings_for(oracle, decoration, definition):
    """With which spirv-val accepts the decoration there, or None if it never does."""
    settings = []
    for _ in range(4):
        try:
            data = module(oracle, decoration, definition, False, settings)
        except RejectedError:
            return None
        message = oracle.validate(data, DEFAULTS)
        needs = re.search(r"capabilities: (\w+)|extensions: (\w+)", message or "")
        if not needs:
            return None if message else settings
        settings.append(f"OpCapability {needs[1]}" if needs[1] else f'OpExtension "{needs[2]}"')
    return None


def decorations_of_new_ids(before, after):
    bound = int.from_bytes(before[12:16], "little")
    words = [int.from_bytes(after[at : at + 4], "little") for at in range(0, len(after), 4)]
    marks = (at for at, word in enumerate(words) if word == 3 << 16 | 71)
    return {grammar.ENUMS["Decoration"][words[at + 2]][0] for at in marks if words[at + 1] >= bound}


@pytest.mark.parametrize("definition", VALUES)
def test_a_repair_is_valid_with_any_decoration_that_its_input_may_have(definition, oracle):
    tried = set()
    for decoration in grammar.ENUMS["Decoration"].values():
        settings = settings_for(oracle, decoration, definition)
        for in_group in (False, True) if settings is not None else ():
            if not oracle.validate(
                module(oracle, decoration, definition, False, settings, in_group), DEFAULTS
            ):
                result = spvcfg.fix(
                    module(oracle, decoration, definition, True, settings, in_group)
                )
                fault = result.refusals or oracle.validate(result.data, DEFAULTS)
                assert not fault, (decoration, in_group)
                tried.add(decoration[0])
    own = {"OpIAdd": "NoSignedWrap", "OpFConvert": "FPRoundingMode"}
    assert len(tried) > 40
    assert own.get(definition.split()[0], "NonUniform") in tried


@pytest.mark.parametrize("in_group", [False, True])
@pytest.mark.parametrize(
    ("name", "is_kept"), [("NonUniform", True), ("RelaxedPrecision", True), ("Uniform", False)]
)
def test_a_phi_keeps_what_describes_the_value(name, is_kept, in_group, oracle):
    before = module(oracle, (name, ()), next(iter(VALUES)), True, (), in_group)
    assert decorations_of_new_ids(before, spvcfg.fix(before).data) == ({name} if is_kept else set())
