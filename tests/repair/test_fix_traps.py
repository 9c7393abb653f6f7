"""What a structurizer gets wrong: reconvergence, values that no phi can carry, and line marks."""

import re
import subprocess

import pytest

import spvcfg
from devtools.generators.fragments import complete
from devtools.generators.unstructured import without_merges
from devtools.oracles.interpreter import difference
from devtools.trials import counting
from devtools.trials import repairs as trials
from spvcfg._base.options import DEFAULTS
from spvcfg._binary import op
from spvcfg._ir.rewriter import Rewriter
from spvcfg._module.module import open_module
from spvcfg._module.source_lines import Sources

from helpers import ROOT, options_in, write


@pytest.fixture
def repair(oracle):
    """Fixes a fragment; a result that is called valid must be so, and have the same paths."""

    def run(fragment, **flags):
        text = complete(fragment)
        options = options_in(text)
        result = spvcfg.fix(text.encode(), target_env=options.target_env, **flags)
        assert bool(result.refusals) != result.report.valid
        if result.refusals:
            assert result.data == text.encode()
        else:
            before = oracle.assemble(text.encode(), options.target_env, False)
            after = spvcfg.fix(before, target_env=options.target_env, **flags).data
            assert oracle.validate(after, options) is None
            assert difference(before, after, patience=6) is None
        return result

    return run


def body_of(result):
    return " ".join(result.data.decode().partition("%main = OpFunction")[2].split())


BARRIER = "OpControlBarrier %two %two %zero"
SUM = "%sum = OpGroupNonUniformIAdd %int %three Reduce %one"
TWO = "%two = OpConstant %int 2\n"
LANES = f"""{TWO}  %three = OpConstant %int 3  OpCapability GroupNonUniformArithmetic
    OpEntryPoint GLCompute %main "main" %id  OpExecutionMode %main LocalSize 64 1 1
    OpDecorate %id BuiltIn LocalInvocationIndex
    %input = OpTypePointer Input %int  %id = OpVariable %input Input
"""
ENTRY = "%entry = OpLabel  %lane = OpLoad %int %id  %varying = OpIEqual %bool %lane %zero"
MISDECLARED = f"""{ENTRY}  OpSelectionMerge %entry None  OpBranchConditional {{on}} %then %join
    %then = OpLabel  {{inside}}  OpBranch %join
    %join = OpLabel  {{after}}  OpReturn"""


def misdeclared(on="%varying", inside="OpNop", after="OpNop"):
    return MISDECLARED.format(on=on, inside=inside, after=after)


@pytest.mark.parametrize("work", [BARRIER, SUM])
def test_a_new_construct_that_ends_as_early_as_it_can_is_safe(work, repair):
    for fragment in (misdeclared(inside=work), misdeclared(after=work)):
        bare = fragment.replace("OpSelectionMerge %entry None", "OpNop")
        assert [each.unsafe for each in repair(LANES + bare).repairs] == [None]


def test_a_declaration_that_changes_around_a_subgroup_operation_waits_for_unsafe(repair):
    (refusal,) = repair(LANES + misdeclared(inside=SUM)).refusals
    assert refusal.needs_unsafe
    assert "the constructs around the OpGroupNonUniformIAdd in %then" in refusal.reason
    (made,) = repair(LANES + misdeclared(inside=SUM), unsafe=True).repairs
    assert "the OpGroupNonUniformIAdd in %then" in made.unsafe
    assert repair(LANES + misdeclared(on="%p", inside=SUM)).report.valid


@pytest.mark.parametrize(("work", "is_safe"), [(SUM, False), ("OpNop", True)])
def test_a_call_counts_if_it_reaches_one(work, is_safe, repair):
    result = repair(f"""{LANES}
        %leaf = OpFunction %void None %fn  %a = OpLabel  {work}  OpReturn  OpFunctionEnd
        %middle = OpFunction %void None %fn  %b = OpLabel  %r = OpFunctionCall %void %leaf
        OpReturn  OpFunctionEnd
        %main = OpFunction %void None %fn
        {misdeclared(inside="%s = OpFunctionCall %void %middle")}  OpFunctionEnd""")
    assert result.report.valid == is_safe


def test_one_unsafe_function_does_not_hold_back_another(oracle):
    text = complete(f"""{LANES}
        %other = OpFunction %void None %fn  %e = OpLabel  OpBranchConditional %p %t %j
        %t = OpLabel  OpBranch %j  %j = OpLabel  OpReturn  OpFunctionEnd
        %main = OpFunction %void None %fn  {misdeclared(inside=SUM)}  OpFunctionEnd""")
    result = spvcfg.fix(text.encode())
    assert (len(result.repairs), len(result.refusals), result.report.valid) == (1, 1, False)
    assert b"OpSelectionMerge %j None" in result.data


# Both loops have two entries. Their new headers make paths on which %a seems to be skipped.
IRREDUCIBLE = """
    %entry = OpLabel  OpBranchConditional %p %a %b
    %a = OpLabel  {define}  OpBranch %use
    %b = OpLabel  OpBranchConditional %p %a %done
    %use = OpLabel  OpBranchConditional %p %c %d
    %c = OpLabel  OpBranchConditional %p %d %b
    %d = OpLabel  {use}  OpBranchConditional %p %c %done
    %done = OpLabel  OpReturn
"""
CELLS = """
    %array = OpTypeArray %int %two  %cells_ptr = OpTypePointer Workgroup %array
    %cell_ptr = OpTypePointer Workgroup %int  %cells = OpVariable %cells_ptr Workgroup
    OpEntryPoint GLCompute %main "main" %cells  OpExecutionMode %main LocalSize 1 1 1
"""
POINTER = "%i = OpIAdd %int %zero %one  %cell = OpAccessChain %cell_ptr %cells %i"


def test_a_pointer_is_computed_again_from_a_carried_index(repair):
    body = body_of(
        repair(TWO + CELLS + IRREDUCIBLE.format(define=POINTER, use="OpStore %cell %one"))
    )
    assert (body.count("OpAccessChain"), "OpPhi %cell_ptr" in body) == (2, False)
    assert body.count("OpIAdd") == 1


def test_an_image_is_loaded_again_and_sampled_in_its_users_block(repair):
    define = "%i = OpLoad %image %texture  %s = OpLoad %sampler %filter"
    use = (
        "%both = OpSampledImage %sampled %i %s  "
        "%texel = OpImageSampleExplicitLod %vec4 %both %origin Lod %none"
    )
    fragment = f"""
        OpEntryPoint GLCompute %main "main" %texture %filter  OpExecutionMode %main LocalSize 1 1 1
        %float = OpTypeFloat 32  %vec2 = OpTypeVector %float 2  %vec4 = OpTypeVector %float 4
        %none = OpConstant %float 0  %origin = OpConstantNull %vec2
        %image = OpTypeImage %float 2D 0 0 0 1 Unknown  %sampler = OpTypeSampler
        %sampled = OpTypeSampledImage %image
        %image_ptr = OpTypePointer UniformConstant %image
        %sampler_ptr = OpTypePointer UniformConstant %sampler
        %texture = OpVariable %image_ptr UniformConstant
        %filter = OpVariable %sampler_ptr UniformConstant
        {IRREDUCIBLE.format(define=define, use=use)}"""
    body = body_of(repair(fragment))
    assert (body.count("OpLoad"), body.count("OpSampledImage")) == (4, 1)


def test_a_pointer_that_cannot_be_repeated_is_refused(repair):
    result = repair(
        f"""; flags: --target-env spv1.5
        {TWO}{CELLS}  %get_fn = OpTypeFunction %cell_ptr
        %get = OpFunction %cell_ptr None %get_fn  %g = OpLabel
        %first = OpAccessChain %cell_ptr %cells %zero  OpReturnValue %first  OpFunctionEnd
        %main = OpFunction %void None %fn
        {IRREDUCIBLE.format(define="%it = OpFunctionCall %cell_ptr %get", use="OpStore %it %one")}
        OpFunctionEnd""",
        relax_logical_pointer=True,
    )
    assert "OpFunctionCall cannot be repeated" in result.refusals[0].reason


def test_a_variable_pointer_passes_through_a_phi(repair):
    define = "%cell = OpFunctionCall %cell_ptr %get"
    result = repair(f"""OpCapability VariablePointers
        {TWO}{CELLS}  %get_fn = OpTypeFunction %cell_ptr
        %get = OpFunction %cell_ptr None %get_fn  %g = OpLabel
        %first = OpAccessChain %cell_ptr %cells %zero  OpReturnValue %first  OpFunctionEnd
        %main = OpFunction %void None %fn
        {IRREDUCIBLE.format(define=define, use="OpStore %cell %one")}  OpFunctionEnd""")
    assert "OpPhi %cell_ptr" in body_of(result)


def test_a_carried_value_keeps_its_decorations(repair):
    jumps = IRREDUCIBLE.format(define="%x = OpIAdd %int %one %one", use="%y = OpIAdd %int %x %x")
    text = repair("OpDecorate %x RelaxedPrecision" + jumps).data.decode()
    assert text.count("RelaxedPrecision") == 1 + len(re.findall(r"%x_at\w+ = OpPhi", text)) > 1


def test_no_block_is_copied_and_forward_code_stays_out_of_loops(repair):
    result = repair(IRREDUCIBLE.format(define="OpNop", use="OpNop"))
    assert body_of(result).count("OpNop") == 2
    function = spvcfg.load(result.data).functions[0]
    assert function.block("done").construct is None


def test_a_wide_switch_keeps_its_literals(repair):
    result = repair("""OpCapability Int64  %long = OpTypeInt 64 0  %wide = OpSpecConstant %long 0
        %entry = OpLabel  OpBranch %head
        %head = OpLabel  OpSwitch %wide %done 4294967296 %b 1 %head 8589934593 %a 2 %c
        %a = OpLabel  OpBranch %b
        %b = OpLabel  OpBranch %head
        %c = OpLabel  OpBranch %done
        %done = OpLabel  OpReturn""")
    assert re.search(r" 1 %\w+ 8589934593 %a 4294967296 %b 2 %c", body_of(result))


def test_maximal_reconvergence_gets_no_undeclared_join(repair):
    result = repair("""OpExtension "SPV_KHR_maximal_reconvergence"
        OpExecutionMode %main MaximallyReconvergesKHR
        %entry = OpLabel  OpSelectionMerge %join None  OpBranchConditional %p %a %b
        %a = OpLabel  OpBranch %shared
        %b = OpLabel  OpBranchConditional %p %shared %join
        %shared = OpLabel  OpBranch %join
        %join = OpLabel  OpReturn""")
    assert [each.rule for each in result.repairs][:1] == ["reconv-predecessors"]


def test_a_kernel_gets_no_structure_that_it_does_not_need(repair):
    assert (
        repair("; kernel" + IRREDUCIBLE.format(define="OpNop", use="OpNop"), strict=True).repairs
        == ()
    )


def test_an_initial_value_is_stored_where_the_variable_stood(repair):
    result = repair("""%entry = OpLabel  OpBranch %next
        %next = OpLabel  %v = OpVariable %int_ptr Function %one  OpReturn""")
    assert "%v = OpVariable %int_ptr Function OpBranch %next" in body_of(result)
    assert "%next = OpLabel OpStore %v %one OpReturn" in body_of(result)


def test_an_unknown_instruction_that_may_read_a_lost_value_is_refused(oracle):
    jumps = IRREDUCIBLE.format(define="%x = OpIAdd %int %one %one", use="!0x0002FFF0 %x")
    data = oracle.assemble(complete(jumps).encode(), "spv1.6", False)
    result = spvcfg.fix(data, unsafe=True)
    assert (result.data, "does not know" in result.refusals[0].reason) == (data, True)


def test_prune_keeps_what_the_structure_needs(repair):
    text = complete("""%never = OpConstantFalse %bool
        %entry = OpLabel  OpSelectionMerge %join None  OpBranchConditional %never %dead %join
        %dead = OpLabel  OpBranch %join
        %join = OpLabel  OpBranch %loop
        %loop = OpLabel  OpLoopMerge %after %step None  OpBranch %body
        %body = OpLabel  OpReturn
        %step = OpLabel  OpNop  OpBranch %loop
        %after = OpLabel  OpNop  OpBranch %end
        %end = OpLabel  OpReturn""")
    assert body_of(spvcfg.fix(text.encode(), prune=True)).endswith(
        "%entry = OpLabel OpBranch %join %join = OpLabel OpBranch %loop "
        "%loop = OpLabel OpLoopMerge %after %step None OpBranch %body %body = OpLabel OpReturn "
        "%step = OpLabel OpBranch %loop %after = OpLabel OpUnreachable OpFunctionEnd"
    )
    assert spvcfg.fix(text.encode()).repairs == ()


SPLIT_HEADER = """#version 450
layout(binding = 0) buffer B { int x; int y; };
void main() {
  do {
    if (x > 0) y = 1;
    else y = 2;
  } while (x < y);
}
"""


@pytest.mark.parametrize("flag", ["-g", "-gVS"])
def test_a_branch_keeps_its_line_and_scope_when_its_block_is_split(flag, oracle, program):
    write("a.comp", SPLIT_HEADER)
    subprocess.run([program("glslang"), "-V", flag, "a.comp", "-o", "a.spv", "--quiet"], check=True)
    with open("a.spv", "rb") as stream:
        bare = without_merges(stream.read())
    module = open_module(bare)
    header = next(block for block in module.graph.blocks if block.predecessor_count == 2)
    rewriter = Rewriter(module)
    body = rewriter.block(header.successors[0].id)
    moving = body.instructions[1:]
    rewriter.detach(rewriter.at(header.last), *moving)
    rewriter.append(rewriter.block(header.id), *moving)
    rewriter.forget(body.instructions)
    rewriter.detach_blocks([body])
    before, after = rewriter.reopen(), open_module(spvcfg.fix(rewriter.encode()).data)

    def marks(module):
        block = next(b for b in module.graph.blocks if b.last.opcode == op.BranchConditional)
        scopes = [i.words[4:] for i in block.instructions if "DebugScope" in i.text()]
        return block.id, Sources(module.code).of(block.last).line, [*map(list, scopes[-1:])]

    assert oracle.validate(after.data, DEFAULTS) is None
    assert marks(before)[0] != marks(after)[0]
    assert marks(before)[1:] == marks(after)[1:]
    assert bool(marks(after)[2]) == (flag == "-gVS")


WATERFALL = f"""{LANES}{ENTRY}  OpBranch %head
    %head = OpLabel  {{merge}}  OpBranchConditional %varying %work %latch
    %work = OpLabel  {{work}}  OpBranch %done
    %latch = OpLabel  OpBranch %head
    %done = OpLabel  OpReturn"""


def test_a_subgroup_operation_on_the_exit_of_of_a_new_loop_is_unsafe(repair):
    (refusal,) = repair(WATERFALL.format(merge="OpNop", work=SUM)).refusals
    assert "the loop ends ahead of the OpGroupNonUniformIAdd in %work" in refusal.reason
    assert repair(WATERFALL.format(merge="OpNop", work=BARRIER)).report.valid


def test_a_declared_loop_keeps_the_code_on_its_exit_of(repair):
    fragment = WATERFALL.format(merge="OpLoopMerge %done %latch None", work=SUM)
    result = repair(fragment.replace("%done = OpLabel", "%done = OpLabel  OpReturn"))
    assert "OpLoopMerge %done %latch" in body_of(result)


def test_two_labels_for_one_literal_never_change_places(repair):
    result = repair("""%pick = OpSpecConstant %int 0
        %entry = OpLabel  OpSelectionMerge %done None  OpSwitch %pick %done 7 %b 7 %a
        %a = OpLabel  OpBranch %b
        %b = OpLabel  OpBranch %done
        %done = OpLabel  OpReturn""")
    assert "one literal has two labels" in result.refusals[0].reason


def test_a_selector_is_carried_before_its_definition_moves_behind_it(repair):
    result = repair(
        """%entry = OpLabel  OpBranch %fork
        %late = OpLabel  %x = OpIAdd %int %one %one  OpBranch %fork
        %fork = OpLabel  OpSwitch %x %done 1 %late
        %done = OpLabel  OpReturn""",
        unsafe=True,
    )
    assert re.search(r"(%\w+) = OpBitcast %\w+ %x_at_fork .*OpSwitch \1 ", body_of(result))


@pytest.mark.parametrize("number", [1970, 84688, 170406])
def test_a_late_selector_of_the_old_entry_reaches_its_other_uses(number, oracle):
    assert trials.edited(2027, number)["repaired"] == 1


def test_strays_with_several_terminators_get_a_block_each(repair):
    result = repair("""%entry = OpLabel  OpReturn
        %x = OpIAdd %int %one %one  OpReturn  %y = OpIAdd %int %x %one
        %dead = OpLabel  %z = OpIAdd %int %y %one  OpReturn""")
    assert (result.refusals, body_of(result).count("OpLabel")) == ((), 4)


def test_a_merge_after_its_branch_still_says_where_invocations_reconverge(repair):
    fragment = f"""{LANES}{ENTRY}  OpBranchConditional %varying %then %join
        OpSelectionMerge %done DontFlatten
        %then = OpLabel  OpBranch %join
        %join = OpLabel  {SUM}  OpBranch %done
        %done = OpLabel  OpReturn"""
    assert "OpSelectionMerge %done DontFlatten OpBranchConditional" in body_of(repair(fragment))
    (refusal,) = repair(fragment.replace("%done DontFlatten", "%then None")).refusals
    assert "the constructs around the OpGroupNonUniformIAdd in %join" in refusal.reason


@pytest.mark.parametrize("is_after_header", [True, False])
def test_a_late_loop_merge_goes_only_to_a_header(is_after_header, repair):
    merge = "OpLoopMerge %done %next DontUnroll"
    result = repair(f"""%entry = OpLabel  OpBranch %head  {merge * (not is_after_header)}
        %head = OpLabel  OpBranch %next  {merge * is_after_header}
        %next = OpLabel  OpBranchConditional %p %head %done
        %done = OpLabel  OpReturn""")
    assert result.repairs[0].message.startswith("move" if is_after_header else "remove")
    assert (f"%head = OpLabel {merge}" in body_of(result)) == is_after_header


def test_cases_that_no_order_suits_get_a_new_structure(repair):
    result = repair("""%entry = OpLabel  OpSelectionMerge %done None
        OpSwitch %one %done 1 %endless 2 %shared 3 %other
        %endless = OpLabel  OpLoopMerge %never %endless None  OpBranch %endless
        %never = OpLabel  OpBranch %shared
        %shared = OpLabel  OpBranch %done
        %other = OpLabel  OpBranch %shared
        %done = OpLabel  OpReturn""")
    assert (result.refusals, result.repairs[0].rule) == ((), "case-order")


def test_a_jump_out_of_two_loops_costs_one_block(oracle):
    before = spvcfg.load(ROOT / "docs/goto.spvasm").functions[0]
    after = spvcfg.load(spvcfg.fix(ROOT / "docs/goto.spvasm").data).functions[0]
    assert (len(after.blocks) - len(before.blocks), after.block("row").merge.name) == (1, "done")


def test_two_lost_merges_are_not_made_one(repair):
    result = repair("""%entry = OpLabel  OpBranchConditional %p %a %first
        %a = OpLabel  OpBranch %first
        %first = OpLabel  OpSelectionMerge %second None  OpBranchConditional %p %b %second
        %b = OpLabel  OpBranch %second
        %second = OpLabel  OpBranchConditional %p %c %third
        %c = OpLabel  OpBranch %third
        %third = OpLabel  OpReturn""")
    assert re.findall(r"OpSelectionMerge %(\w+)", body_of(result)) == ["first", "second", "third"]


def test_a_phi_follows_its_parents_through_a_block_that_was_put_between(oracle):
    text = complete("""%entry = OpLabel  OpSelectionMerge %new None  OpBranchConditional %p %a %b
        %a = OpLabel  OpBranch %new
        %b = OpLabel  OpBranch %new
        %new = OpLabel  OpBranch %join
        %join = OpLabel  %x = OpPhi %int %zero %a %one %b  OpReturn""")
    body = body_of(spvcfg.fix(text.encode()))
    assert "%x_at_new = OpPhi %int %zero %a %one %b" in body
    assert "%x = OpPhi %int %x_at_new %new" in body


def test_a_carried_selector_stands_ahead_of_its_switch(repair):
    result = repair(
        """%entry = OpLabel  OpSelectionMerge %join None  OpBranchConditional %p %then %join
        %then = OpLabel  %x = OpIAdd %int %one %one  OpBranch %join
        %fork = OpLabel  OpSelectionMerge %done None  OpSwitch %x %done 2 %case
        %case = OpLabel  OpBranch %done
        %done = OpLabel  OpReturn
        %join = OpLabel  OpBranch %fork""",
        unsafe=True,
    )
    assert re.search("OpPhi.*OpSwitch", body_of(result))


def test_a_loop_whose_back_edge_lies_behind_an_endless_one(repair):
    result = repair("""%entry = OpLabel  OpBranch %outer
        %outer = OpLabel  OpLoopMerge %done %step None  OpBranch %step
        %step = OpLabel  OpBranch %inner
        %inner = OpLabel  OpLoopMerge %latch %inner None  OpBranch %step
        %latch = OpLabel  OpBranch %outer
        %done = OpLabel  OpReturn""")
    assert "%latch = OpLabel OpUnreachable" in body_of(result)


def test_cases_with_one_literal_keep_their_order(oracle):
    counts = trials.edited(2027, 144527)
    assert not counting.remarks(counts, "FAILED")


@pytest.mark.parametrize("number", [882, 3436, 3922, 4793])
def test_edited_modules_with_claims_in_dead_code_are_repaired(number, oracle):
    counts = trials.edited(3, number)
    assert (counts["repaired"], counting.remarks(counts, "FAILED", "REFUSED")) == (1, [])
