"""The editable form: lifting, encoding, building and rewriting."""

from collections import Counter
from random import Random

import pytest

import spvcfg
from spvcfg._base.options import DEFAULTS
from spvcfg._binary import codec, grammar, layout, op
from spvcfg._binary.words import encode_string, swapped
from spvcfg._check.engine import faults
from spvcfg._generate import preamble as ids
from spvcfg._generate.module_sources import Generated
from spvcfg._ir.convert import encode
from spvcfg._ir.nodes import Instruction, RefusedError, make, make_switch
from spvcfg._ir.rewriter import Rewriter
from spvcfg._module.module import open_module

from helpers import ALL_VECTORS, EXAMPLES, VALID, Vector, built_by_construct, edited_modules

MODULES = [v.data for v in ALL_VECTORS if v.name != "malformed-module"]
MODULES += [path.read_bytes() for path in sorted(EXAMPLES.glob("*.spv"))]
UNKNOWN = 0xFFF0


def lifted(data):
    rewriter = Rewriter(open_module(data))
    assert len(list(rewriter.module.instructions)) == len(rewriter.source.code.offsets)
    return rewriter


def with_unknown_instructions(data, random):
    rewriter = lifted(data)
    for anchor in random.choices(list(rewriter.module.instructions), k=3):
        rewriter.insert_after(anchor, make(UNKNOWN, *random.choices(range(30), k=3)))
    return rewriter.encode()


def test_lifting_then_encoding_gives_the_same_bytes():
    random = Random(0)
    for data in [*MODULES, *edited_modules(300)]:
        for each in (data, swapped(data), with_unknown_instructions(swapped(data), random)):
            assert lifted(each).encode() == Rewriter(open_module(each)).encode() == each


def test_only_what_is_touched_is_lifted():
    rewriter = Rewriter(open_module((EXAMPLES / "search.frag.spv").read_bytes()))
    block = rewriter.block(rewriter.source.graph.function(1).entry.id)
    rewriter.insert_before(block.last, make(op.Nop))
    assert [function.span is None for function in rewriter.module.functions] == [False, True, False]
    assert [offset for offset in encode(rewriter.module)[1] if offset] == [
        *rewriter.source.code.offsets
    ]


def assert_construct_agrees(rewriter):
    """It reads what we wrote, finds the ids where we say, and builds the same bytes."""
    data = rewriter.encode()
    header = codec.parse_header(data, DEFAULTS.max_id_bound)
    decoded = list(codec.parse_instructions(data, header))
    assert built_by_construct(header, decoded) == data
    for ours, theirs in zip(rewriter.module.instructions, decoded, strict=True):
        assert [theirs.offset + position for position in ours.ids] == layout.use_offsets(theirs)


def test_new_instructions_have_their_ids_where_construct_finds_them():
    checked = 0
    for opcode in grammar.INSTRUCTIONS.keys() - {op.ExtInst, op.SpecConstantOp, op.Switch}:
        for length in range(8):
            instruction = make(opcode, *[1] * length)
            try:
                decoded = codec.parse_instruction(instruction.words, 0, lambda id: ())
            except codec.OperandError:
                continue
            assert list(instruction.ids) == layout.use_offsets(decoded), instruction.words
            checked += 1
    assert checked > 1000


def state(rewriter):
    functions = rewriter.module.functions
    return rewriter.encode(), [[block.id for block in f.blocks] for f in functions]


def assert_uses_are_current(rewriter):
    expected, everything = {}, list(rewriter.module.instructions)
    for instruction in everything:
        for position in instruction.ids:
            expected.setdefault(instruction.words[position], set()).add(instruction)
    defined = {each.result_id: each for each in everything if each.result_id}
    for id in range(1, rewriter.module.bound + 9):
        assert set(rewriter.users(id)) == expected.get(id, set())
        assert rewriter.definition(id) is defined.get(id)


def random_edit(rewriter, random):
    function = random.choice(rewriter.module.functions)
    block, others = random.choice(function.blocks), function.blocks[1:]
    values = [i for i in block.instructions if i.opcode in (op.IAdd, op.Phi)]
    kind = random.choice(["retarget", "switch", "forward", "compute", "replace", "erase", "drop"])
    if kind == "retarget" and block.targets:
        rewriter.relabel(block.last, {random.choice(block.targets): random.choice(others).id})
    elif kind == "switch" and others and rewriter.definition(ids.WIDE):
        cases = [((n, 0), random.choice(others).id) for n in range(random.randrange(3))]
        rewriter.replace(block.last, make_switch(ids.WIDE, random.choice(others).id, cases))
    elif kind == "forward" and block.targets:
        between = rewriter.new_block(function, make(op.Branch, block.targets[0]))
        rewriter.relabel(block.last, {block.targets[0]: between.id})
    elif kind == "compute":
        value, operand = rewriter.new_id(), rewriter.declare(op.Constant, ids.INT, 7)
        rewriter.insert_before(block.last, make(op.IAdd, ids.INT, value, operand, ids.ONE))
        rewriter.append(rewriter.module.head, make(op.Name, value, *encode_string("new")))
    elif kind == "replace" and values:
        rewriter.replace_uses(values[0].result_id, rewriter.undefined(ids.INT))
    elif kind == "erase" and values:
        rewriter.erase(random.choice(values))
    elif kind == "drop" and block in others:
        roll_back = rewriter.checkpoint()
        rewriter.detach_blocks([block])
        rewriter.mend_phis()
        if rewriter.uses_outside(block.instructions):
            roll_back()
            return "none"
        rewriter.forget(block.instructions)
    else:
        return "none"
    return kind


def test_random_edits_keep_uses_and_phis_and_roll_back():
    done = Counter()
    for seed in range(200):
        random, data = Random(seed), Generated(0, valid_only=True).module(seed)
        rewriter = Rewriter(open_module(swapped(data) if seed % 2 else data))
        history = []
        for _ in range(12):
            history.append((state(rewriter), rewriter.checkpoint()))
            try:
                done[random_edit(rewriter, random)] += 1
            except RefusedError:
                done["refused"] += 1
                assert state(rewriter) == history[-1][0]
            rewriter.mend_phis()
            fired = {fault.rule.id for fault in faults(rewriter.reopen())}
            assert not fired & {"phi-count", "phi-parent", "phi-parent-unique", "id-defined"}
            if seed % 3:
                assert_uses_are_current(rewriter)
        assert_construct_agrees(rewriter)
        for before, roll_back in history[::-3]:
            roll_back()
            assert state(rewriter) == before
            assert_uses_are_current(rewriter)
    assert len(done) == 9
    assert min(done.values()) >= 10, done


def test_an_unknown_instruction_pins_the_ids_in_its_words():
    rewriter = lifted(Vector("phi-value-dominates-ok-join").data)
    (phi,) = rewriter.module.functions[0].blocks[2].phis
    rewriter.insert_after(phi, make(UNKNOWN, phi.result_id))
    rewriter = Rewriter(rewriter.reopen())
    with pytest.raises(RefusedError, match="does not know"):
        rewriter.erase(rewriter.definition(phi.result_id))
    with pytest.raises(RefusedError, match="does not know"):
        rewriter.replace_uses(phi.result_id, 1)
    assert not rewriter


def test_decorations_go_with_their_id():
    rewriter = lifted(VALID)
    decoration = next(i for i in rewriter.module.instructions if i.opcode == op.Decorate)
    original = rewriter.definition(decoration.words[1])
    words, at = original.words, original.result_position
    copy = Instruction((*words[:at], rewriter.new_id(), *words[at + 1 :]), original.ids)
    rewriter.insert_after(original, copy)
    rewriter.decorate([make(op.Decorate, copy.result_id, *decoration.words[2:])])
    assert decoration.words[2:] in [user.words[2:] for user in rewriter.users(copy.result_id)]
    assert spvcfg.validate(rewriter.encode()).findings == ()
    rewriter.erase(copy)
    assert rewriter.encode()[20:] == VALID[20:]


def test_the_limits_of_the_format_are_refusals():
    with pytest.raises(RefusedError, match="65,535 words"):
        make(op.Phi, *range(65_535))
    rewriter = Rewriter(
        open_module(VALID, DEFAULTS._replace(max_id_bound=lifted(VALID).module.bound))
    )
    with pytest.raises(RefusedError, match="id bound"):
        rewriter.new_id()
