"""No module with valid control flow ends an analysis, and no file's failure loses another's report."""

import json
from functools import partial

import pytest

from devtools.trials import counting, damage
from spvcfg._execution import hangs
from spvcfg._pipeline import check

from helpers import INVALID, VALID, Vector, silent, write


@pytest.mark.parametrize("name", ["crash-type-as-operand.spvasm", "crash-type-as-pointer.spvasm"])
def test_a_type_in_place_of_a_value(name, cli, oracle):
    status, out, err = cli(write(name, silent(name)), write("b.spv", INVALID))
    assert (status, err, "construct-exit" in out, "failed" in out) == (1, "", True, False)
    assert cli("inspect", name).status == 0


def test_damaged_shaders(program, oracle):
    program("glslang")
    paths = tuple(str(each) for each in sorted(damage.CASES[0].glob("*.bad.comp"))[::2])
    counts = counting.total(partial(damage.trial, 0, paths), [range(1500)])
    assert counting.remarks(counts, "FAILED") == []
    assert counts["with valid control flow"] > 500 and counts["with a warning on execution"] > 200


def broken(*_):
    raise IndexError("unforeseen")


def test_an_analysis_that_fails_leaves_the_verdict(cli, monkeypatch):
    monkeypatch.setattr(hangs, "find_paths", broken)
    status, out, _ = cli("--strict", write("a.spv", Vector("hang-loop").data))
    assert (status, "hang-loop was not checked, since its analysis failed" in out) == (1, True)


@pytest.mark.parametrize("command", [["check"], ["fix", "--diff"]])
def test_a_file_that_fails_leaves_the_others(command, cli, monkeypatch):
    monkeypatch.setattr(check, "_report_of", broken)
    paths = write("a.spv", INVALID), write("b.spv", VALID)
    status, out, err = cli(*command, *paths, "--format=json")
    assert (status, [each["path"] for each in json.loads(out)["modules"]]) == (2, ["b.spv"])
    assert "a.spv: spvcfg failed on it (IndexError: unforeseen)" in err
