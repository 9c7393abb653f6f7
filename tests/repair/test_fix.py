"""The promises of `fix`: valid, the same paths, small, and honest."""

from functools import partial
from itertools import pairwise
from random import Random

import pytest

import spvcfg
from devtools.generators import shapes, unstructured
from devtools.oracles import driver
from devtools.oracles.interpreter import difference
from devtools.trials import counting
from devtools.trials import repairs as trials
from spvcfg._base.options import DEFAULTS
from spvcfg._binary import op
from spvcfg._binary.words import swapped
from spvcfg._check.engine import reported_faults
from spvcfg._fix import driver as fixing
from spvcfg._fix.stages import STAGES
from spvcfg._generate.module_sources import Generated
from spvcfg._ir.nodes import make
from spvcfg._ir.rewriter import Rewriter
from spvcfg._module.module import open_module
from spvcfg._pipeline.fix import Fixed
from spvcfg._rules import RULES
from spvcfg._rules.remedies import Remedy

from helpers import ALL_VECTORS, EXAMPLES, INVALID, RECORDS, ROOT, VALID, Vector

REPORTS = [vector for vector in ALL_VECTORS if vector.name.startswith("report-") and vector.marks]
DECODABLE = [vector for vector in ALL_VECTORS if vector.name != "malformed-module"]


def passed(trial, items):
    counts = counting.total(trial, items)
    assert counting.remarks(counts, "FAILED") == []
    return counts


@pytest.mark.parametrize("vector", REPORTS, ids=lambda vector: vector.name)
def test_a_report_gets_the_repair_of_its_snapshot(vector, request):
    options = vector.options._replace(strict=True)
    fixed = Fixed(vector.unit, vector.text.encode(), options, allows_unsafe=True, prunes=False)
    assert not fixed.outcome.refusals
    sentences = [f"{r.message}{' (unsafe)' * bool(r.unsafe)}\n" for r in fixed.outcome.repairs()]
    text, snapshot = "".join([*sentences, fixed.diff()]), ROOT / "tests/snapshots/repairs"
    snapshot /= vector.name.removeprefix("report-") + ".diff"
    if request.config.getoption("--bless"):
        snapshot.write_text(text)
    assert text == snapshot.read_text()


@pytest.mark.parametrize("mode", ["plain", "strict", "prune"])
def test_each_vector_is_repaired_or_refused_with_a_reason(mode, oracle):
    repaired = 0
    for vector in DECODABLE:
        options = vector.options._replace(strict=mode == "strict")
        module = open_module(vector.data, options)
        outcome = fixing.fix_module(module, allows_unsafe=True, prunes=mode == "prune")
        errors = [fault for fault in reported_faults(module) if fault.is_error]
        after = outcome.module.data
        assert bool(outcome.refusals) == any(
            f.is_error for f in reported_faults(open_module(after, options))
        ), vector.name
        assert all(refusal.reason for refusal in outcome.refusals)
        assert (after != vector.data) == bool(outcome.steps), vector.name
        assert errors or mode == "prune" or after == vector.data, vector.name
        if outcome.refusals:
            assert any(isinstance(fault.repair, str) for fault in errors), vector.name
        elif outcome.steps:
            message = oracle.validate(after, vector.options)
            is_other = vector.name.startswith(("other-", "unknown-", "limit-"))
            assert message is None or (is_other and message in RECORDS[vector.name]), vector.name
            assert difference(vector.data, after) is None, vector.name
            repaired += 1
    assert repaired > 100


def test_every_rule_has_a_remedy_or_a_reason():
    assert {stage.remedy for stage in STAGES} | {Remedy.NON_UNIFORM, Remedy.ONE_ARM} == set(Remedy)
    for rule in RULES.values():
        assert isinstance(rule.repair, Remedy) or len(rule.repair.split()) > 3, rule.id


def test_check_calls_fixable_just_what_fix_repairs():
    for vector in DECODABLE:
        env = vector.options.target_env
        findings = spvcfg.validate(vector.data, target_env=env).findings
        promised = all(each.fixable for each in findings if each.severity == "error")
        assert spvcfg.fix(vector.data, True, target_env=env).report.valid == promised, vector.name


def test_shaders_without_their_merges_get_them_back(oracle):
    counts = passed(trials.stripped, sorted(EXAMPLES.glob("*.spv")))
    assert counts["repaired"] == counts["with merges"] == counts["valid and unchanged"] == 3
    assert counts["blocks after"] == counts["blocks before"]
    assert counts["with a new phi or variable"] == counts["convergent and deeper"] == 0


def test_generated_programs_without_their_merges_are_repaired(oracle):
    supply = Generated(7, valid_only=True)
    counts = passed(lambda n: trials.stripped_module(supply.module(n), n), range(400))
    assert counts["repaired"] == counts["valid and unchanged"] == 400


def test_random_programs_need_no_unsafe_repair_and_few_blocks(oracle):
    counts = passed(partial(trials.programs, 1), range(80))
    assert counts["repaired"] == 80
    assert counts["irreducible"] > 20
    assert counts["blocks after"] <= 4 * counts["blocks before"]


def test_edited_modules_are_repaired(oracle):
    counts = passed(partial(trials.edited, 1), range(900))
    assert counts["repaired"] > 450
    assert len(counting.remarks(counts, "REFUSED")) <= counts["repaired"] // 100


def test_small_graphs_are_repaired(oracle):
    counts = passed(trials.graphs, range(0, trials.GRAPHS.count, 1801))
    assert counts["repaired"] == counts["modules"] > 400


def test_repaired_programs_write_the_right_buffers_on_a_driver(lavapipe):
    assert trials.on_driver(2, range(60)) == {"right buffer": 60}


def test_no_new_continue_leaves_two_switches_which_lavapipe_gets_wrong(lavapipe):
    assert trials.on_driver(0, [147, 459, 1994]) == {"right buffer": 3}


def changed(data, opcode, change):
    rewriter = Rewriter(open_module(data))
    found = next(each for each in rewriter.module.instructions if each.opcode == opcode)
    rewriter.set_words(found, change(found.words))
    return rewriter.encode()


def swapped_branch(data):
    return changed(data, op.BranchConditional, lambda words: {2: words[3], 3: words[2]})


# The entry forks to an arm and to a join, whose phis tell the two apart.
DIAMOND = unstructured.Program([[1, 2], [2], []], [0, 0, 0])


def test_the_driver_notices_a_swapped_branch(lavapipe):
    good = spvcfg.fix(unstructured.module(DIAMOND)).data
    size = unstructured.INVOCATIONS * unstructured.CELLS
    right, wrong = driver.buffers([good, swapped_branch(good)], size)
    assert right == unstructured.expected(DIAMOND) != wrong


def test_the_interpreter_notices_a_swapped_branch_a_swapped_phi_and_a_lost_store():
    before = unstructured.module(DIAMOND)
    good = spvcfg.fix(before).data
    assert difference(before, good) is None
    assert "is in" in difference(before, swapped_branch(good))
    rewriter = Rewriter(open_module(good))
    phi = rewriter.module.functions[0].blocks[-1].phis[0]
    rewriter.set_words(phi, {3: phi.words[5], 5: phi.words[3]})
    assert "a value of" in difference(before, rewriter.encode())
    assert "an effect of" in difference(before, changed(good, op.Store, lambda w: {2: w[1]}))


def test_the_interpreter_notices_any_wrong_flag():
    before = unstructured.module(trials.random_program(3, 0))
    good = spvcfg.fix(before).data
    bound, noticed = open_module(before).code.words[3], []
    forks = [
        block.last.offset
        for block in open_module(good).graph.blocks
        if block.id >= bound and block.last.opcode == op.BranchConditional
    ]
    for offset in forks:
        rewriter = Rewriter(open_module(good))
        fork = rewriter.module.at(offset)
        rewriter.set_words(fork, {2: fork.words[3], 3: fork.words[2]})
        noticed.append(difference(before, rewriter.encode()) is not None)
    assert noticed and all(noticed)


def test_a_valid_module_comes_back_as_it_is():
    result = spvcfg.fix(VALID, unsafe=True)
    assert (result.data, result.repairs, result.refusals) == (VALID, (), ())


def test_a_binary_keeps_its_byte_order():
    assert (
        spvcfg.fix(swapped(INVALID)).data == swapped(spvcfg.fix(INVALID).data) != swapped(INVALID)
    )


def test_only_the_functions_at_fault_change():
    original = open_module((ROOT / "docs/bad-break.spv").read_bytes())
    repaired = open_module(spvcfg.fix(original.data).data)
    is_same = [
        original.code.words[a.start.offset : a.end] == repaired.code.words[b.start.offset : b.end]
        for a, b in zip(original.graph.functions, repaired.graph.functions, strict=True)
    ]
    assert is_same == [True, False, True]


@pytest.mark.parametrize("shape", ["nest", "nest-loops"])
def test_a_result_past_the_nesting_limit_is_refused(shape):
    data = unstructured.without_merges(shapes.build(shape, 30, as_shader=True))
    assert spvcfg.fix(data, max_control_flow_nesting_depth=30).report.valid
    result = spvcfg.fix(data, max_control_flow_nesting_depth=10)
    assert (result.data, result.refusals[0].reason) == (
        data,
        "the result would nest more than 10 deep",
    )


def test_a_parameter_that_the_type_lacks_is_not_hoisted():
    rewriter = Rewriter(open_module(Vector("function-param-position").data))
    block = rewriter.module.functions[1].blocks[0]
    integer = block.instructions[1].words[1]
    rewriter.splice(block, 1, 1, [make(op.FunctionParameter, integer, rewriter.new_id())])
    result = spvcfg.fix(data := rewriter.encode(), unsafe=True)
    assert result.data == data
    assert "a type is wrong" in result.refusals[0].reason


def test_a_result_past_the_id_bound_is_refused():
    data = unstructured.module(unstructured.program(Random(0), 40))
    bound = open_module(data, DEFAULTS).code.words[3] + 3
    result = spvcfg.fix(data, max_id_bound=bound)
    assert result.data == data
    assert f"would pass the id bound of {bound}" in result.refusals[0].reason


def test_advice_and_repair_survive_shuffled_instructions():
    random, modules = Random(0), [vector.data for vector in DECODABLE if len(vector.data) < 2000]
    repaired = 0
    for _ in range(2500):
        data = random.choice(modules)
        starts = [*open_module(data).code.offsets, len(data) // 4]
        parts = [data[4 * a : 4 * b] for a, b in pairwise(starts)]
        moving = parts.pop(random.randrange(len(parts))) if parts else b""
        parts.insert(random.randint(len(parts) // 2, len(parts)), moving)
        data = data[:20] + b"".join(parts)
        result = spvcfg.fix(data, unsafe=True)
        assert spvcfg.validate(result.data).valid == result.report.valid
        assert result.repairs or result.data == data
        repaired += result.report.valid and not spvcfg.validate(data).valid
    assert repaired > 300
