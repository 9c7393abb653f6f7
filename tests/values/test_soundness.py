"""The analysis of values against the arithmetic, and against runs on extreme inputs."""

import subprocess
from functools import partial

import pytest

from devtools.trials import conditions, counting

from helpers import ROOT


@pytest.fixture(scope="module")
def transfer(tmp_path_factory):
    program = tmp_path_factory.mktemp("transfer") / "transfer"
    subprocess.run(["make", "-s", f"TRANSFER={program}", program], cwd=ROOT, check=True)
    return program


@pytest.mark.parametrize(("width", "ranges"), [(1, 4), (2, 16), (3, 135)])
def test_each_transfer_function_on_all_inputs(width, ranges, program, request):
    program("make") and program("cc")
    done = subprocess.run([request.getfixturevalue("transfer"), str(width)], capture_output=True)
    assert done.stdout.decode().startswith(f"{ranges} ranges, "), done.stdout
    assert done.returncode == 0


def test_no_input_splits_a_barrier_that_is_cleared(program):
    program("glslc") and program("clang")
    counts = counting.total(partial(conditions.trial, 0, True), [range(60), range(60, 120)])
    assert counting.remarks(counts, "FAILED") == []
    assert counts["cleared"] > 100 < 2 * counts["cleared, with a loop"]
