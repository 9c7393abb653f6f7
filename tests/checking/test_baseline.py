"""`--write-baseline` and `--baseline`."""

import json
import os
from pathlib import Path

import pytest

from devtools.generators import shapes
from spvcfg._formats import FORMATS
from spvcfg._ir.rewriter import Rewriter
from spvcfg._module.module import open_module

from helpers import ALL_VECTORS, INVALID, VALID, WARNED, Vector, with_source, write

# As the first release with baselines wrote it.
VERSION_1 = """{"version": 1, "baseline": [
{"path": "a.spv", "module": "", "rule": "construct-exit", "function": "main", "at": "OpBranchConditional", "count": 1}
]}
"""  # noqa: E501


def renumbered(data):
    rewriter = Rewriter(open_module(data))
    bound = rewriter.module.bound
    for each in rewriter.module.instructions:
        positions = filter(None, (*each.ids, each.result_position))
        rewriter.set_words(each, {at: 2 * bound - each.words[at] for at in positions})
    rewriter.module.header[3] = 2 * bound
    return rewriter.encode()


def test_only_new_findings_fail(cli):
    write("a.spv", INVALID)
    assert cli(".", "--write-baseline", "known.json") == (0, "wrote 1 finding to known.json\n", "")
    assert Path("known.json").read_text().startswith(VERSION_1.removesuffix("}\n"))
    summary = "1 module with no new error; 1 finding in the baseline\n"
    assert cli(".", "--baseline", "known.json") == (0, summary, "")
    write("b.spv", INVALID)
    for format in FORMATS:
        status, out, _ = cli(".", "--baseline", "known.json", "--format", format)
        assert (status, "b.spv" in out, out.count("leaves the loop at") <= 2) == (1, True, True)
    known, new = json.loads(cli(".", "--baseline", "known.json", "--format", "json").out)["modules"]
    assert (known["valid"], known["findings"], known["in_baseline"]) == (False, [], 1)
    assert len(new["findings"]) == 1


def test_entries_survive_the_renumbering_of_ids(cli):
    odd = ("malformed", "unknown", "id-defined")
    vectors = [v for v in ALL_VECTORS if v.marks and not any(word in v.text for word in odd)]
    paths = [write(f"{v.name}.spv", v.data) for v in vectors]
    cli(*paths, "--strict", "--write-baseline", "known.json")
    for path in paths:
        path.write_bytes(renumbered(path.read_bytes()))
    status, out, err = cli(*paths, "--strict", "--baseline", "known.json")
    assert (status, err, len(paths) > 150) == (0, "", True), out
    rows = [list(row.values()) for row in json.loads(Path("known.json").read_text())["baseline"]]
    assert rows == sorted(rows)


def test_a_line_of_source_may_move_but_not_change(cli):
    write("a.spv", with_source("one\ntwo\n", [(3, 2)]))
    cli("a.spv", "--write-baseline", "known.json")
    write("a.spv", with_source("zero\none\n  two\n", [(3, 3)]))
    assert cli("a.spv", "--baseline", "known.json").status == 0
    write("a.spv", with_source("one\nthree\n", [(3, 2)]))
    assert cli("a.spv", "--baseline", "known.json").status == 1


@pytest.mark.parametrize(("count", "status"), [(29, 0), (30, 0), (31, 1)])
def test_findings_that_are_only_counted(count, status, cli):
    cli(write("a.spv", shapes.build("violations", 30)), "--write-baseline", "known.json")
    write("a.spv", shapes.build("violations", count))
    done = cli("a.spv", "--baseline", "known.json")
    assert (done.status, "stale" in done.err) == (status, count < 30)
    assert done.out.count("error[construct-exit]") == status


def test_stale_entries_are_mentioned_and_those_of_other_files_kept(cli):
    files = [write(f"{name}.spv", INVALID) for name in ("mended", "gone", "other")]
    cli(*files, "--write-baseline", "known.json")
    write("mended.spv", VALID), os.remove("gone.spv")
    status, _, err = cli("mended.spv", "--baseline", "known.json")
    assert (status, "2 stale findings" in err, "other" in err) == (0, True, False)
    assert cli("other.spv", "--baseline", "known.json", "--select", "phi").err.count(".spv") == 1
    assert cli("mended.spv", "--write-baseline", "known.json").out.startswith("wrote 1 finding ")


def test_it_is_in_the_configuration_and_works_from_any_folder(cli):
    write("spvcfg.toml", "baseline = 'known.json'"), write("known.json", "\ufeff" + VERSION_1)
    write("a.spv", INVALID), write("deep/b.spv", WARNED)
    os.chdir("deep")
    assert cli("..").status == 0
    assert cli("..", "--baseline", "").status == 1


def test_a_new_finding_stands_alone_if_its_cause_is_known(cli):
    write("a.spv", Vector("merge-unique").data)
    cli("a.spv", "--write-baseline", "known.json", "--select", "merge-unique")
    out = cli("a.spv", "--baseline", "known.json", "--format", "json").out
    assert [f["caused_by"] for f in json.loads(out)["modules"][0]["findings"]] == [None, 0]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (VALID, "JSON|holds a module"),
        ("<<<<<<< HEAD\n", "not JSON"),
        ("[]", "no baseline"),
        ('{"version": 1, "modules": []}', "no baseline"),
        (VERSION_1.replace('"count": 1', '"count": "1"'), "no baseline"),
        ('{"version": 2}', "has version 2"),
        ('{"version": "1"}', "has version '1'"),
    ],
    ids=range(7),
)
def test_another_file_is_neither_read_nor_replaced(content, cause, cli):
    before = write("known.json", content).read_bytes()
    for flag in ("--baseline", "--write-baseline"):
        status, _, err = cli(write("a.spv", INVALID), flag, "known.json")
        assert (status, any(each in err for each in cause.split("|"))) == (2, True), err
    assert Path("known.json").read_bytes() == before


def test_no_baseline_is_written_from_half_a_run(cli):
    assert cli(write("a.spv", INVALID), "gone.spv", "--write-baseline", "known.json").status == 2
    assert "cannot be read" in cli("a.spv", "--baseline", "known.json").err


def test_writing_a_baseline_gives_no_report(cli):
    status, _, err = cli(write("a.spv", INVALID), "--write-baseline", "known.json", "-o", "report")
    assert (status, "nothing to write" in err, Path("known.json").exists()) == (2, True, False)
