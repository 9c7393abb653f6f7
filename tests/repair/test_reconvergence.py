"""A repair that needs no `--unsafe` leaves the same invocations at each convergent instruction."""

import re
from random import Random

import pytest

import spvcfg
from devtools.generators import unstructured
from devtools.oracles import driver
from spvcfg._binary import op
from spvcfg._binary.enums import Decoration
from spvcfg._fix.proof import Admitted, unproved
from spvcfg._ir.nodes import make
from spvcfg._ir.rewriter import Rewriter
from spvcfg._module.module import open_module

from helpers import ROOT, compile_file

FAULTS = ROOT / "tests/faults"


@pytest.fixture
def binary(oracle):
    return lambda name: oracle.assemble((FAULTS / name).read_bytes(), "vulkan1.1", False)


def test_loops_that_share_a_header_wait_for_unsafe_and_become_a_nest(binary, lavapipe):
    data = binary("shared-header-sum.spvasm")
    (refusal,) = spvcfg.fix(data).refusals
    assert (refusal.needs_unsafe, "back edges" in refusal.reason) == (True, True)
    assert driver.buffers([spvcfg.fix(data, unsafe=True).data], 4) == [[12, 12, 12, 12]]


def test_a_barrier_after_an_inner_loop_stays_uniform(binary):
    result = spvcfg.fix(binary("shared-header-barrier.spvasm"))
    assert (result.refusals, result.report.findings) == ((), ())


def test_a_shared_header_without_a_convergent_instruction_is_one_loop(oracle):
    text = re.sub("OpControlBarrier.*\n", "", (FAULTS / "shared-header-barrier.spvasm").read_text())
    assert spvcfg.fix(text.encode()).data.count(b"OpLoopMerge") == 1


def test_an_extended_instruction_may_vary(binary):
    (refusal,) = spvcfg.fix(binary("unsafe-by-amd-lane.spvasm")).refusals
    assert refusal.needs_unsafe


def test_the_warnings_of_a_repaired_module_are_printed(cli, oracle, tmp_path):
    path = tmp_path / "bare.spvasm"
    text = (ROOT / "test_vectors/uniformity/uniform-barrier.spvasm").read_text()
    path.write_text(re.sub(".*OpSelectionMerge.*\n", "", text))
    status, out, _ = cli("fix", "--diff", path)
    assert (status, "warning[uniform-barrier]" in out) == (0, True)


def test_a_block_match_image_is_never_decorated(program):
    data = compile_file(program, ROOT / "tests/uniformity/cases/block-match-image.frag")
    result = spvcfg.fix(data, strict=True)
    assert (result.data, "no decoration" in result.refusals[0].reason) == (data, True)


def test_a_missing_capability_is_declared(program):
    data = compile_file(program, ROOT / "tests/uniformity/cases/decorated-without-capability.frag")
    result = spvcfg.fix(data, strict=True)
    assert result.report.findings == ()
    assert "declare SampledImageArrayNonUniformIndexing" in [r.message for r in result.repairs]


def test_the_proof_wants_a_test_of_a_flag_to_be_exact():
    before = open_module(unstructured.module(unstructured.program(Random(3), 40)))
    after = open_module(spvcfg.fix(before.data).data)
    tests = after.code.with_opcodes([op.UGreaterThanEqual])
    test = next(each for each in tests if each.result >= before.code.bound)
    rewriter = Rewriter(after)
    rewriter.decorate([make(op.Decorate, test.result, Decoration.RelaxedPrecision)])
    assert not unproved(before, after, Admitted())
    assert unproved(before, rewriter.reopen(), Admitted())


def test_a_value_that_no_phi_can_hold_is_refused(binary):
    (refusal,) = spvcfg.fix(binary("half-refused.spvasm"), unsafe=True).refusals
    assert "cannot pass through a phi" in refusal.reason


@pytest.mark.parametrize("name", ["conflicting-selections", "conflicting-loops"])
def test_of_two_conflicting_merges_the_one_that_is_kept_is_not_trusted(oracle, name):
    (refusal,) = spvcfg.fix(FAULTS / f"{name}.spvasm").refusals
    assert refusal.needs_unsafe
