"""`spvcfg fix`: where results go, what is said, and the forms that files keep."""

import json
import os
import re
import signal
import subprocess
import sys
from itertools import count
from pathlib import Path

import pytest

import spvcfg
from devtools.generators.fragments import complete
from spvcfg._binary.words import unpack

from helpers import (
    HOSTILE,
    INVALID,
    ROOT,
    VALID,
    WARNED,
    Vector,
    as_file_name,
    posix_only,
    run_process,
    with_hostile_text,
    write,
)

REPAIRED = spvcfg.fix(INVALID).data
INVENTING = Vector("report-phi-lacks-a-predecessor").data
HOPELESS = Vector("condition-bool").data


def test_output_gets_the_repair_and_the_input_stays(cli):
    status, out, err = cli("fix", write("a.spv", INVALID), "-o", "b.spv")
    assert (status, err) == (0, "")
    assert re.fullmatch(r"a.spv, in function .*:\n(  .*\n)+\nrepaired 1 .*; wrote b.spv\n", out)
    assert (Path("a.spv").read_bytes(), Path("b.spv").read_bytes()) == (INVALID, REPAIRED)
    assert spvcfg.validate(REPAIRED).valid


def test_a_pipe_gets_the_module_and_nothing_else():
    done = run_process("fix", "-", "-o", "-", input=INVALID)
    assert (done.returncode, done.stdout, b"repaired 1 of 1" in done.stderr) == (0, REPAIRED, True)


@pytest.mark.parametrize("jobs", [1, 2])
def test_in_place_touches_only_what_it_repairs(jobs, cli):
    files = {"good": VALID, "bad": INVALID, "hopeless": HOPELESS, "unsafe": INVENTING, "junk": b"?"}
    paths = {name: write(f"d/{name}.spv", data) for name, data in files.items()}
    paths["bad"].chmod(0o640)
    mode = paths["bad"].stat().st_mode
    inodes = {name: path.stat().st_ino for name, path in paths.items()}
    status, out, _ = cli("fix", "--in-place", "d", "-j", jobs)
    assert (status, out.splitlines()[-1][:20]) == (1, "repaired 1 of 5 modu")
    assert {name: path.read_bytes() for name, path in paths.items()} == {**files, "bad": REPAIRED}
    assert [name for name, path in paths.items() if path.stat().st_ino != inodes[name]] == ["bad"]
    assert paths["bad"].stat().st_mode == mode
    assert len(os.listdir("d")) == 5
    assert re.search(r"not repaired: d.hopeless.spv, .*only the source can say", out)
    assert re.search(r"not repaired: d.unsafe.spv, .*invents a value.*--unsafe allows it", out)


@posix_only
def test_in_place_follows_a_link(cli):
    os.symlink(write("real.spv", INVALID), "link.spv")
    assert cli("fix", "--in-place", "link.spv").status == 0
    assert (os.path.islink("link.spv"), Path("real.spv").read_bytes()) == (True, REPAIRED)


def test_a_failed_write_loses_nothing(cli, monkeypatch):
    def full(descriptor):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    status, _, err = cli("fix", "--in-place", write("a.spv", INVALID))
    assert (status, "No space left" in err) == (2, True)
    assert (os.listdir(), Path("a.spv").read_bytes()) == (["a.spv"], INVALID)


@pytest.mark.parametrize("failure", [OSError(5, "Input/output error"), KeyboardInterrupt()])
def test_a_failure_in_a_batch_of_writes_leaves_each_file_whole(failure, cli, monkeypatch):
    paths, calls = [write(f"d/{n:02}.spv", INVALID) for n in range(40)], count()

    def fail_once(descriptor):
        if next(calls) == 8:
            raise failure

    monkeypatch.setattr(os, "fsync", fail_once)
    status, out, err = cli("fix", "--in-place", "-j1", "d")
    left = [n for n, path in enumerate(paths) if path.read_bytes() == INVALID]
    assert {path.read_bytes() for path in Path("d").iterdir()} == {INVALID, REPAIRED}
    assert len(os.listdir("d")) == 40
    if isinstance(failure, OSError):
        assert (status, left, "08.spv" in err, "repaired 39 of 39" in out) == (2, [8], True, True)
    else:
        assert (status, left) == (130, [*range(6, 40)])


STOPPED_WHILE_WRITING = """
import os, sys, time
from spvcfg._cli.main import launch

def stop(descriptor):
    os.killpg(0, int(os.environ["HOW"]))
    time.sleep(0.05)

os.fsync = stop
launch()
"""


@posix_only
@pytest.mark.parametrize(("how", "jobs"), [("SIGTERM", 1), ("SIGHUP", 2), ("SIGINT", 2)])
def test_a_signal_leaves_no_temporary_file(how, jobs):
    names = {write(f"d/{n:02}.spv", INVALID).name for n in range(40)}
    ran = subprocess.run(
        [sys.executable, "-c", STOPPED_WHILE_WRITING, "fix", "--in-place", f"-j{jobs}", "d"],
        env={**os.environ, "HOW": str(getattr(signal, how).value)},
        preexec_fn=lambda: signal.signal(getattr(signal, how), signal.SIG_DFL),
        start_new_session=True,
        capture_output=True,  # so that this waits for the workers too
        timeout=120,
    )
    assert set(os.listdir("d")) == names
    assert {path.read_bytes() for path in Path("d").iterdir()} <= {INVALID, REPAIRED}
    assert ran.returncode or sys.platform != "linux"  # elsewhere, workers do not inherit `stop`


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["a.spv"], "say where the result goes"),
        (["a.spv", "-o", "a.spv"], "--in-place repairs"),
        (["a.spv", "a.spv", "-o", "b.spv"], "-o takes one file"),
        ([".", "-o", "b.spv"], "-o takes one file"),
        (["-", "--in-place"], "no file to repair in place"),
        (["a.spv", "-o", ""], "name of the output is empty"),
        (["gone.spv", "--diff"], "No such file"),
        (["a.spv", "--diff", "--in-place"], "not allowed with"),
    ],
)
def test_wrong_usage_names_its_cause(arguments, cause, cli):
    write("a.spv", INVALID)
    status, _, err = cli("fix", *arguments)
    assert (status, cause in err) == (2, True)
    assert (os.listdir(), Path("a.spv").read_bytes()) == (["a.spv"], INVALID)


def test_a_module_replaces_only_a_module(cli):
    write("a.spv", INVALID)
    assert "something else" in cli("fix", "a.spv", "-o", write("a.comp", "#version 450")).err
    assert cli("fix", "a.spv", "-o", write("old.bin", VALID)).status == 0
    assert (Path("a.comp").read_text(), Path("old.bin").read_bytes()) == ("#version 450", REPAIRED)


def test_a_read_only_file_stays(cli, monkeypatch):
    monkeypatch.setattr(os, "access", lambda path, mode: mode != os.W_OK)
    status, _, err = cli("fix", "--in-place", write("a.spv", INVALID))
    assert (status, "read-only" in err, Path("a.spv").read_bytes()) == (2, True, INVALID)


def test_strict_repairs_warnings(cli):
    write("a.spv", WARNED)
    assert "nothing to repair" in cli("fix", "--in-place", "a.spv").out
    assert cli("fix", "--in-place", "--strict", "a.spv").status == 0
    assert spvcfg.validate("a.spv").findings == ()


def test_json_lists_repairs_and_refusals(cli):
    paths = write("a.spv", INVALID), write("b.spv", INVENTING)
    status, out, _ = cli("fix", "--diff", "--format", "json", *paths)
    a, b = json.loads(out)["modules"]
    assert (status, a["valid"], a["written"], a["refusals"]) == (1, True, None, [])
    assert [each["message"] for each in a["repairs"]] == [
        each.message for each in spvcfg.fix(INVALID).repairs
    ]
    assert a["diff"].startswith("--- a.spv\n+++ a.spv\n@@")
    assert (b["valid"], b["repairs"], b["refusals"][0]["needs_unsafe"]) == (False, [], True)
    assert paths[0].read_bytes() == INVALID


def test_a_module_in_source_code_is_written_only_with_output(cli):
    header = f"const uint32_t one[] = {{{', '.join(map(hex, unpack(INVALID)))}}};\n"
    write("a.h", header + header.replace("one", "two"))
    assert "--module one -o FILE" in cli("fix", "--in-place", "a.h").err
    assert "choose one by name" in cli("fix", "a.h", "-o", "b.spv").err
    assert "name it .spv or .spvasm" in cli("fix", "a.h", "--module", "two", "-o", "b.h").err
    assert cli("fix", "a.h", "--module", "two", "-o", "b.spv").status == 0
    assert Path("b.spv").read_bytes() == REPAIRED


TEXT = complete("""
    %entry = OpLabel  OpBranchConditional %p %then %join
    %then = OpLabel  OpBranch %join  OpNop
    %join = OpLabel  OpReturn""")
TEXT = TEXT.replace("%then = OpLabel\n", "\n; naïve arm\n%then\t=\tOpLabel ; kept\n")
TEXT = TEXT.replace("OpNop", "OpNop ; never runs")
MENDED = TEXT.replace("OpNop ", "").replace(
    "  OpBranchC", "  OpSelectionMerge %join None\n  OpBranchC"
)


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "latin-1"])
def test_assembly_keeps_its_comments_spacing_and_encoding(encoding, newline, cli, oracle):
    write("a.spvasm", TEXT.replace("\n", newline).encode(encoding))
    assert cli("fix", "--in-place", "a.spvasm").status == 0
    assert Path("a.spvasm").read_bytes() == MENDED.replace("\n", newline).encode(encoding)


def test_comments_inside_a_changed_instruction_stay(cli, oracle):
    text = (ROOT / "docs/goto.spvasm").read_text()
    write("a.spvasm", text.replace("%found %done ", "%found ; the test\n %done ; out\n "))
    assert cli("fix", "--in-place", "a.spvasm").status == 0
    wanted = "  ; the test\n  ; out\n  OpBranchConditional %found %cell_merge %next_cell\n"
    assert wanted in Path("a.spvasm").read_text()


@pytest.mark.parametrize(("newline", "end"), [("\n", None), ("\r\n", None), ("\n", -1)])
def test_the_diff_of_assembly_applies_as_a_patch(newline, end, cli, oracle, program):
    patch = cli("fix", "--diff", "-q", write("a b.spvasm", TEXT.replace("\n", newline)[:end])).out
    subprocess.run([program("git"), "apply", "-p0"], input=patch.encode(), check=True)
    assert Path("a b.spvasm").read_bytes() == MENDED.replace("\n", newline)[:end].encode()
    assert ("+++ a b.spvasm\t\n" in patch, "No newline" in patch) == (True, bool(end))


def test_the_outputs_name_picks_its_form(cli, oracle):
    cli("fix", write("a.spv", INVALID), "-o", "b.spvasm")
    cli("fix", "b.spvasm", "-o", "c.spv")
    assert Path("b.spvasm").read_text().startswith("; SPIR-V")
    assert Path("c.spv").read_bytes()[20:] == REPAIRED[20:]


@pytest.mark.parametrize("format", ["text", "json"])
@pytest.mark.parametrize(
    "data", [INVALID, INVENTING, HOPELESS], ids=["fixed", "unsafe", "hopeless"]
)
def test_names_stay_text(data, format, cli):
    path = write(as_file_name(HOSTILE) + ".spv", with_hostile_text(data))
    _, out, err = cli("fix", "--diff", "--format", format, path)
    assert all(line.isprintable() for line in out.split("\n"))
    assert (err, re.findall(r"^\s*::\w", out, re.M)) == ("", [])
