"""Without --unsafe, `fix` loses nothing: no lock, no decoration and no file."""

import os
from pathlib import Path

import pytest

import spvcfg
from spvcfg._analysis.convergence import sensitive_instructions
from spvcfg._base.options import DEFAULTS
from spvcfg._module.module import open_module

from helpers import INVALID, ROOT, VALID, WARNED, posix_only, rules_of, run_process, write

FAULTS = ROOT / "tests/faults"
LOCK = (FAULTS / "spin-lock.spvasm").read_text()
GATHER = (FAULTS / "gather-bias.spvasm").read_text()
UNLOCK = "%32 = OpAtomicExchange %uint %31 %uint_1 %uint_0 %uint_0"


def doubt(text):
    result = spvcfg.fix(text.encode())
    assert all(each.needs_unsafe for each in result.refusals)
    return " ".join(each.reason for each in result.refusals)


def test_a_loop_does_not_end_ahead_of_an_unlock(oracle):
    plain = LOCK.replace(UNLOCK, "OpStore %31 %uint_0")
    assert "OpAtomicExchange" in doubt(LOCK)
    assert "OpStore" in doubt(LOCK.replace(UNLOCK, "OpStore %31 %uint_0 Volatile"))
    assert doubt(plain.replace("%B 0 Coherent", "%B 0 Volatile"))
    assert doubt(plain.replace("%_ Coherent", "%_ Volatile"))
    assert not doubt(plain)


@pytest.mark.parametrize("name", ["no-signed-wrap", "rounding-mode", "debug-entry"])
def test_spirv_val_accepts_what_fix_writes(name, cli, oracle):
    assert cli("fix", FAULTS / f"{name}.spvasm", "-o", "out.spv").status == 0
    assert oracle.validate(Path("out.spv").read_bytes(), DEFAULTS) is None


def test_a_mistyped_decoration_stays(oracle):
    result = spvcfg.fix(FAULTS / "mistyped-decoration.spvasm")
    assert b"OpDecorate %buff Binding 0" in result.data
    assert [each.needs_unsafe for each in result.refusals] == [True]


def test_a_gather_is_convergent_if_its_level_of_detail_is_implicit(oracle):
    def is_convergent(text):
        module = open_module(oracle.assemble(text.encode(), "spv1.6", False))
        (found,) = sensitive_instructions(module).values()
        is_listed = "OpImageGather" in [each.at.name for each in found]
        assert is_listed == ("uniform-derivative" in rules_of(spvcfg.fix(module.data, True).report))
        return is_listed

    plain = GATHER.replace(" Bias %f1", "")
    assert is_convergent(GATHER)
    assert is_convergent(plain)
    assert not is_convergent(GATHER.replace(" Bias %f1", " Lod %f1"))
    assert not is_convergent(plain.replace("OpCapability ImageGatherBiasLodAMD\n", ""))


def test_pointers_are_computed_again_once_each(oracle):
    path = FAULTS / "chained-selects.spvasm"
    assert run_process("fix", path, "-o", "out.spvasm").returncode == 0
    assert Path("out.spvasm").read_text().count("OpSelect ") < 2 * path.read_text().count(
        "OpSelect "
    )


def test_a_function_whose_parameters_are_not_its_types_is_refused(oracle):
    text = LOCK.replace("%5 = OpLabel", "%extra = OpFunctionParameter %uint\n%5 = OpLabel")
    (refusal,) = spvcfg.fix(text.encode(), unsafe=True).refusals
    assert "parameters are not those of its type" in refusal.reason


@posix_only
@pytest.mark.parametrize(
    ("link", "target"), [("tree/link", "other"), ("tree/b.spv", "other/a.spv")]
)
def test_in_place_stays_inside_the_directory(link, target, cli):
    outside, inside = write("other/a.spv", INVALID), write("tree/a.spv", INVALID)
    os.symlink(os.path.abspath(target), link)
    status, _, err = cli("fix", "--in-place", "tree")
    assert (status, "was not named" in err) == (2, True)
    assert (outside.read_bytes(), spvcfg.validate(inside).valid) == (INVALID, True)
    assert (cli("fix", "--in-place", link).status, spvcfg.validate(outside).valid) == (0, True)


@pytest.mark.parametrize("command", ["fix", "reduce"])
def test_a_forgotten_name_overwrites_no_module(command, cli):
    first = write("a.spv", VALID)
    status, _, err = cli(command, "-o", first, write("b.spv", INVALID))
    assert (status, "name after -o missing" in err, first.read_bytes()) == (2, True, VALID)


@pytest.mark.parametrize("words", ["in.spv -o a.spv", "-o out.spv in.spv", "-o in.done.spv in.spv"])
def test_an_earlier_result_is_replaced(words, cli):
    for source in (WARNED, INVALID, INVALID):
        write("in.spv", source)
        assert cli("fix", *words.split()).status == 0


def test_a_file_of_two_modules_is_not_replaced(cli):
    both = write("both.spv", VALID + VALID)
    assert cli("fix", write("a.spv", INVALID), "-o", both).status == 2
    assert both.read_bytes() == VALID + VALID
