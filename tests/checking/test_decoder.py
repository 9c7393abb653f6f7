"""The construct decoder, the C scanner against it, and damaged modules."""

from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import spvcfg
from spvcfg._base.options import DEFAULTS
from spvcfg._binary import codec, grammar, layout, op, syntax
from spvcfg._binary.templates import assembly_text
from spvcfg._binary.words import encode_string, pack, swapped
from spvcfg._generate import preamble as ids
from spvcfg._ir.builder import Builder
from spvcfg._ir.nodes import make
from spvcfg._ir.rewriter import Rewriter
from spvcfg._module.facts import items, open_facts
from spvcfg._module.listing import assembly
from spvcfg._module.module import open_module

from helpers import (
    ALL_VECTORS,
    EXAMPLES,
    INVALID,
    VALID,
    Vector,
    built_by_construct,
    edited_modules,
    overwritten,
    rules_of,
)

MODULES = [v.data for v in ALL_VECTORS if v.name != "malformed-module" and len(v.data) < 9999]
MODULES += [path.read_bytes() for path in sorted(EXAMPLES.glob("*.spv"))]
UNKNOWN = 0xFFF0


def module_of(bound, *instructions):
    builder = Builder(bound)
    for instruction in instructions:
        builder.add(instruction)
    return builder.finish(6)


def by_scanner(data):
    try:
        facts = open_facts(data, DEFAULTS)
    except spvcfg.MalformedModuleError as error:
        return str(error), error.offset
    return {name: list(items(getattr(facts.tables, name))) for name in dir(facts.tables)}


def by_construct(data):
    try:
        header = codec.parse_header(data, DEFAULTS.max_id_bound)
        instructions = list(codec.parse_instructions(data, header))
    except spvcfg.MalformedModuleError as error:
        return str(error), error.offset
    assert built_by_construct(header, instructions) == data
    return layout.lay_out(instructions).flat()


def test_decoders_agree_and_round_trip_in_both_byte_orders():
    for data in MODULES:
        assert by_scanner(data) == by_construct(data) == by_construct(swapped(data))
        assert by_scanner(swapped(data)) == by_scanner(data)


def test_big_endian_gives_the_same_findings_and_names():
    data = Vector("report-value-used-after-early-break").data
    assert spvcfg.validate(swapped(data)).findings == spvcfg.validate(data).findings
    assert spvcfg.validate(swapped(data)).findings[0].blocks[0].name == "done"


def test_decoders_agree_on_every_opcode_at_every_length():
    random, decoded = Random(0), 0
    for opcode in grammar.INSTRUCTIONS:
        for length in range(10):
            operands = [random.choice((0, 1, 2, 4, 9, 12, 20 + i, 20 + i)) for i in range(length)]
            data = module_of(40, make(opcode, *operands))
            assert by_scanner(data) == by_construct(data), (opcode, operands)
            decoded += isinstance(by_scanner(data), dict)
    assert decoded > 800


def test_text_from_templates_equals_that_of_the_construct_decoder():
    random, compared = Random(2), 0
    samples = [vector.data for vector in ALL_VECTORS] + [*edited_modules(150)]
    samples += [path.read_bytes() for path in sorted(EXAMPLES.glob("*.spv"))]
    for data in samples + [overwritten(data, random) for data in samples]:
        try:
            code = open_module(data).code
        except spvcfg.MalformedModuleError:
            continue
        decoded = codec.parse_instructions(data, codec.parse_header(data, DEFAULTS.max_id_bound))
        for each, fields in zip(code.instructions, decoded, strict=True):
            known = each.earlier_definition
            named = syntax.instruction_text(fields, known, code.short)
            stored = syntax.storable_text(fields, each.words, known, "%{}".format)
            assert (each.text(), assembly_text(each.words, known, None, True)) == (named, stored)
            compared += 1
    assert compared > 20_000


@pytest.mark.parametrize(
    ("kind", "text"),
    [
        ((op.TypeInt, 32, 0), "3212836864"),
        ((op.TypeInt, 32, 1), "-1082130432"),
        ((op.TypeFloat, 32), "-1"),
    ],
)
def test_equal_literals_of_different_types_share_no_template(kind, text):
    definitions = {7: make(kind[0], 7, *kind[1:]).words, 8: make(op.Undef, 7, 8).words}
    constant, switch = make(op.Constant, 7, 9, 0xBF800000), make(op.Switch, 8, 3, 0xBF800000, 4)
    for _ in range(2):
        assert assembly_text(constant.words, definitions.get, None) == f"%9 = OpConstant %7 {text}"
        cases = "!3212836864 !4" if kind[0] == op.TypeFloat else f"{text} %4"
        assert assembly_text(switch.words, definitions.get, None) == f"OpSwitch %8 %3 {cases}"


def test_remembered_layouts_equal_the_construct_decoder():
    random, compared = Random(1), 0
    for opcode in [*grammar.INSTRUCTIONS, *[op.SelectionMerge, op.LoopMerge, op.Switch] * 30]:
        for length in [*range(7)] * 2:
            operands = [random.choice((0, 1, 2, 4, 9, 12, 20 + i, 20 + i)) for i in range(length)]
            instruction = make(opcode, *operands)
            data = module_of(40, instruction)
            try:
                (expected,) = codec.parse_instructions(data, codec.parse_header(data, 40))
            except spvcfg.MalformedModuleError:
                continue
            assert codec.parse_instruction(instruction.words, 5, lambda id: ()) == expected
            compared += 1
    assert compared > 1500


@settings(max_examples=500)
@given(
    st.sampled_from([*grammar.EXTENDED_SETS, "SPV_AMD_gcn_shader", "NonSemantic.X", "Other"]),
    st.integers(0, 210),
    st.lists(st.integers(0, 12), max_size=12),
)
def test_decoders_agree_on_extended_instructions(name, number, operands):
    imported = make(op.ExtInstImport, 1, *encode_string(name))
    data = module_of(9, imported, make(op.ExtInst, 2, 3, 1, number, *operands))
    assert by_scanner(data) == by_construct(data)


@pytest.mark.parametrize(
    ("instruction", "uses"),
    [
        ((op.ExtInst, 3, 30, 20, 171, 4, 5, 6), [1, 3, 5, 6]),  # vloadn ends in a literal
        ((op.Load, 3, 30, 4, 0x12, 16, 5), [1, 3, 6]),  # Aligned 16, MakePointerVisible %5
        ((op.SpecConstantOp, 3, 30, op.CompositeExtract, 4, 5), [1, 4]),
        ((op.Switch, ids.WIDE, 7, 1, 0, 8, 2, 0, 9), [1, 2, 5, 8]),
    ],
)
def test_only_ids_count_as_uses(instruction, uses):
    builder = ids.begin(has_wide=True)
    builder.new_ids(30)
    builder.emit(op.ExtInstImport, 20, *encode_string("OpenCL.std"))
    start = len(builder.finish(6)) // 4
    builder.emit(*instruction)
    data = builder.finish(6)
    assert [use - start for use in by_scanner(data)["uses"] if use > start] == uses


def test_decoders_agree_on_damaged_modules():
    random = Random(1)
    for _ in range(1500):
        data = overwritten(random.choice(MODULES), random)
        assert by_scanner(data) == by_construct(data), data.hex()


def test_damaged_modules_get_a_verdict():
    random = Random(2)
    reports = [spvcfg.validate(overwritten(random.choice(MODULES), random)) for _ in range(4000)]
    assert len({rule for report in reports for rule in rules_of(report)}) > 60


def test_a_function_is_never_passed_over_in_silence():
    random, passed_over = Random(3), 0
    for _ in range(3000):
        data = overwritten(random.choice(MODULES), random)
        if isinstance(by_scanner(data), dict) and open_module(data).lacking_graph:
            passed_over += 1
            assert spvcfg.validate(data).findings, data.hex()
    assert passed_over > 100


def test_every_truncation_is_invalid_and_says_so():
    for size in range(1, len(VALID)):
        report = spvcfg.validate(VALID[:size])
        assert not report.valid
        assert "truncated" in report.findings[0].message, size


@pytest.mark.parametrize(
    ("tail", "message"),
    [
        (bytes(12), "padding after the end"),
        (b"\n", "stray byte"),
        (VALID[:4], "a second module begins"),
        (pack([op.Nop, 1]), "word count of 0"),
        (pack(make(op.Label, 1).words), "%1, which is already defined"),
        (pack(make(op.Label, 9999).words), "ids run from 1 to"),
        (pack(make(op.Branch).words), "ends before its IdRef operand"),
        (pack(make(op.Return, 1).words), "more word"),
        (pack(make(op.Name, 1, 0x41414141).words), "terminating zero"),
        (pack(make(op.EntryPoint, 0xFD0000).words), "ends before"),  # an unknown model
    ],
)
@pytest.mark.parametrize("decoder", ["native", "construct"])
def test_malformed_module_has_its_offset(tail, message, decoder):
    (finding,) = spvcfg.validate(VALID + tail, decoder=decoder).findings
    assert (finding.rule, finding.offset) == ("malformed-module", len(VALID))
    assert message in finding.message


def test_a_binary_with_several_modules_still_gets_a_verdict():
    (finding,) = spvcfg.validate(VALID + VALID).findings
    assert finding.rule == "malformed-module"
    assert f"choose one by name: @0, @{len(VALID)}" in finding.message
    assert spvcfg.validate(VALID + VALID, name=f"@{len(VALID)}").valid


def changed(name, change):
    rewriter = Rewriter(open_module(Vector(name).data))
    change(rewriter, rewriter.module.functions[0].blocks)
    return rules_of(spvcfg.validate(rewriter.encode()))


def test_unknown_instructions_cause_no_false_error():
    def define_condition(rewriter, blocks):
        value = rewriter.new_id()
        rewriter.insert_before(blocks[0].merge_instruction, make(UNKNOWN, 2, value))
        rewriter.set_word(blocks[0].last, 1, value)

    def end_block(rewriter, blocks):
        rewriter.replace(blocks[-1].last, make(UNKNOWN))

    def branch(rewriter, blocks):
        rewriter.replace(blocks[1].last, make(UNKNOWN, blocks[2].id))

    def declare(rewriter, blocks):
        rewriter.replace(blocks[0].merge_instruction, make(UNKNOWN, blocks[2].id))

    def precede_phi(rewriter, blocks):
        rewriter.insert_after(blocks[2].instructions[0], make(UNKNOWN))

    for change in (define_condition, end_block, branch, declare, precede_phi):
        hides_graph = ["not-checked"] * (change in (branch, declare))
        found = changed("phi-value-dominates-ok-join", change)
        assert found == [*hides_graph, "unknown-instruction"], change.__name__


def test_an_unknown_capability_may_grant_anything():
    data = Vector("return-pointer").data
    newer = data[:20] + pack(make(op.Capability, 99999).words) + data[20:]
    assert rules_of(spvcfg.validate(newer)) == ["unknown-instruction"]


def test_an_unknown_instruction_hides_no_other_fault():
    assert "construct-exit" in rules_of(spvcfg.validate(INVALID + pack([1 << 16 | UNKNOWN])))


def test_our_assembly_text_assembles_to_the_same_words(oracle):
    for data in MODULES:
        module = open_module(data)
        env = "spv{}.{}".format(*module.settings.version)
        assert oracle.assemble(assembly(module).encode(), env, True)[20:] == data[20:]
