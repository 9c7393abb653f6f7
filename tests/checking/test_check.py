"""`spvcfg check`: paths, options, streams and limits."""

import json
import os
import pickle
import re
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import pytest

import spvcfg
from devtools.generators import shapes
from spvcfg._base.options import Options, checked
from spvcfg._binary.words import pack
from spvcfg._cli.terminal import Progress
from spvcfg._pipeline import verdict

from helpers import (
    ALL_VECTORS,
    COMMAND,
    INVALID,
    VALID,
    WARNED,
    Vector,
    posix_only,
    rules_of,
    run_process,
    write,
)

if os.name == "posix":
    import resource


def paths(run):
    return [module["path"] for module in json.loads(run.out)["modules"]]


def test_exit_statuses(cli):
    good, warned, bad = write("good", VALID), write("warned", WARNED), write("bad", INVALID)
    assert cli(good) == (0, "1 module with valid control flow\n", "")
    assert cli("check", "-q", good) == (0, "", "")
    assert [
        cli(*a).status for a in ([warned], ["--strict", warned], [good, bad], [bad, "gone"])
    ] == [0, 1, 1, 2]
    assert cli("--version").out == f"spvcfg {spvcfg.__version__}\n"
    assert cli("--frobnicate", good).status == cli("--target-env", "metal", good).status == 2
    assert cli("--max-id-bound", "99999999999", good).status == 2


def test_select_and_ignore(cli):
    path = write("a.spv", Vector("report-phi-repeats-a-parent").data)

    def rules(*flags):
        return re.findall(r"\[(.*)\]$", cli("--format", "concise", path, *flags).out, re.M)

    assert rules("--select", "phi") == ["phi-parent-unique", "phi-count"]
    assert rules("--select", "phi-parent") == []
    assert rules("--ignore", "phi-count,case-order") == ["phi-parent-unique"]
    assert cli("--select", "phi-count", "--ignore", "phi", path).status == 2
    assert "did you mean 'phi-count'" in cli("--ignore", "phi-cuont", path).err
    assert cli("--select", "phi", write("empty.spv", b"")).status == 1


@pytest.mark.parametrize(
    ("vector", "flag"),
    [
        ("return-pointer", "--relax-logical-pointer"),
        ("return-pointer", "--before-hlsl-legalization"),
        ("phi-result-type-sampler", "--before-hlsl-legalization"),
    ],
)
def test_options_that_relax_a_rule(vector, flag, cli, oracle):
    path = Vector(vector).path
    assert (cli(path).status, cli(flag, path).status) == (1, 0)
    assert json.loads(cli("diff", flag, path, "--format", "json").out)["counts"]["agree-valid"] == 1


def test_every_option_of_spirv_val_is_accepted(cli, oracle, program):
    usage = subprocess.check_output([program("spirv-val"), "--help"], text=True)
    arguments = []
    for flag, value in re.findall(r"^  (--[\w-]+) +(<size>|<|\{)?", usage, re.M):
        values = {"<size>": ["16:16"], "<": ["5000"], "{": ["vulkan1.1spv1.4"], "": []}[value]
        arguments += [flag, *values] if flag != "--version" else []
    assert len(arguments) > 35
    assert cli(*arguments, write("a.spv", VALID)).status == 0
    for env in re.search(r"\{(.*?)\}", usage, re.S)[1].split("|"):
        assert cli("--target-env", env.strip(), "a.spv").status == 0


@posix_only
def test_directories(cli):
    for name in (
        "d/z.spv",
        "d/sub/A.SPV",
        "d/b.spirv",
        "d/old/c.spv",
        "d/notes.txt",
        "d/.git/x.spv",
    ):
        write(name, VALID)
    os.symlink("..", "d/sub/up")
    os.symlink("sub", "d/alias")
    os.symlink("self", "d/self")
    os.symlink("/dev/zero", "d/zero.spv")
    os.mkfifo("d/pipe.spv")
    everything = ["d/b.spirv", "d/old/c.spv", "d/sub/A.SPV", "d/z.spv"]
    assert paths(cli("--format", "json", "d")) == everything
    assert paths(cli("--format", "json", "d/z.spv", "d")) == everything
    for glob in (
        "old",
        "d/old/",
        "d/old/*",
        "**/old/**",
        "c.*",
        "./d/old",
        os.path.abspath("d/old"),
    ):
        assert paths(cli("--format", "json", "d", "--exclude", glob)) == [
            p for p in everything if "old" not in p
        ]


def test_a_directory_without_modules_is_a_failure(cli):
    write("d/notes.txt", "")
    assert cli("d") == (
        2,
        "",
        "spvcfg: error: d: no module found (*.spv, *.spirv or assembly text); see --include\n",
    )


@posix_only
def test_an_unreadable_file_does_not_stop_the_rest(cli):
    write("d/b.spv", INVALID)
    os.symlink("nowhere", "d/a.spv")
    status, out, err = cli("d")
    assert (status, "construct-exit" in out, "d/a.spv: cannot be read" in err) == (2, True, True)


def test_jobs_do_not_change_the_output():
    for vector in ALL_VECTORS:
        write(f"d/{vector.name}.spv", vector.data)
    one, three = (run_process("d", "--format", "json", "-j", jobs) for jobs in (1, 3))
    assert (one.returncode, one.stdout, one.stderr) == (three.returncode, three.stdout, b"")
    verdicts = {
        Path(module["path"]).stem: module["valid"] for module in json.loads(one.stdout)["modules"]
    }
    assert verdicts == {vector.name: spvcfg.validate(vector.data).valid for vector in ALL_VECTORS}


@pytest.mark.parametrize(
    "arguments", [[], ["-"], pytest.param(["check", "/dev/stdin"], marks=posix_only)]
)
def test_a_pipe_is_read(arguments):
    done = run_process(*arguments, input=INVALID)
    assert (done.returncode, done.stdout[:21]) == (1, b"error[construct-exit]")


def on_terminal(*arguments, **env):
    ours, theirs = os.openpty()
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
    clean = {name: value for name, value in os.environ.items() if name != "NO_COLOR"}
    done = subprocess.run(
        [*COMMAND, *arguments], env={**clean, "TERM": "xterm", **env}, timeout=60, **streams
    )
    text = os.read(ours, 1 << 16)
    os.close(ours), os.close(theirs)
    return done.returncode, text


@posix_only
def test_a_terminal_gets_usage_and_colour():
    write("a.spv", INVALID)
    status, usage = on_terminal()
    assert (status, b"usage:" in usage, b"PATH..." in usage) == (2, True, True)
    assert b"\x1b[1;31merror" in on_terminal("a.spv")[1]
    assert b"\x1b" not in on_terminal("a.spv", NO_COLOR="1")[1]
    assert b"\x1b" not in run_process("a.spv").stdout
    assert b"\x1b" in run_process("a.spv", "--color", "always").stdout


@pytest.mark.parametrize("is_terminal", [True, False])
def test_progress_shows_on_a_terminal_only(is_terminal, capsys, monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(sys.stderr, "isatty", lambda: is_terminal)
    monkeypatch.setattr("time.monotonic", iter([0.0, 0.1, 2.0]).__next__)
    with Progress(10, "files") as progress:
        progress(1), progress(4)
    monkeypatch.undo()
    assert capsys.readouterr() == ("", "\r\x1b[K4 of 10 files, 2/s\r\x1b[K" * is_terminal)


def test_a_closed_pipe_ends_quietly():
    reading, writing = os.pipe()
    os.close(reading)
    done = subprocess.run(
        [*COMMAND, write("a.spv", INVALID)], stdout=writing, stderr=subprocess.PIPE
    )
    os.close(writing)
    assert (done.returncode, done.stderr) == (1, b"")


@posix_only
def test_output_goes_whole_and_never_over_an_input(cli):
    path = write("d/a.spv", INVALID)
    os.symlink("d/a.spv", "link")
    assert cli(path, "-o", "out.txt") == (1, "", "")
    assert Path("out.txt").read_text() == cli(path).out
    for arguments in (
        [path, "-o", path],
        ["d", "-o", "link"],
        [path, "-o", "no/out"],
        [path, "-o", "d"],
    ):
        assert cli(*arguments).status == 2
    assert path.read_bytes() == INVALID

    def small_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))

    before = Path("out.txt").read_text()
    done = run_process(path, "--format", "sarif", "-o", "out.txt", preexec_fn=small_disk)
    assert (done.returncode, b"cannot write out.txt" in done.stderr) == (2, True)
    assert (Path("out.txt").read_text(), sorted(os.listdir())) == (before, ["d", "link", "out.txt"])


HOLDING = {
    "a.spv": VALID,
    "pointer.spv": b"version https://git-lfs",
    "a.bin": VALID,
    "a.txt": Vector("case-order").text.encode(),
    "a.h": f"int a[] = {{{', '.join(map(str, VALID))}}};".encode(),
}


@pytest.mark.parametrize("name", HOLDING)
def test_a_report_never_replaces_a_module(name, cli):
    status, _, err = cli("-o", write(name, HOLDING[name]), write("b.spv", INVALID))
    assert (status, "holds a module" in err, Path(name).read_bytes()) == (2, True, HOLDING[name])


@pytest.mark.parametrize("form", ["json", "sarif", "junit", "dot", "html"])
def test_an_earlier_output_is_replaced_without_a_search_for_modules(form, cli, monkeypatch):
    command = ["graph"] if form in ("dot", "html") else ["--format", form]
    command += [write("b.spv", VALID), "-o", f"out.{form}"]
    assert cli(*command).status == 0
    monkeypatch.setattr("spvcfg._cli.outputs.form_of", lambda data: "container")
    assert cli(*command).status == 0


def test_a_picture_never_replaces_a_module_but_a_report_replaces_a_report(cli):
    assert cli("graph", write("b.spv", INVALID), "-o", write("a.dot", VALID)).status == 2
    assert [cli("b.spv", "-o", "report").status for _ in range(2)] == [1, 1]
    assert [cli("graph", "b.spv", "-o", "b.dot").status for _ in range(2)] == [0, 0]


def running_in(session):
    listing = subprocess.run(["ps", "-o", "stat=", "-s", str(session)], capture_output=True)
    return [state for state in listing.stdout.split() if not state.startswith(b"Z")]


@posix_only
@pytest.mark.parametrize("how", ["SIGTERM", "SIGKILL"])
@pytest.mark.parametrize("command", ["check", "diff", "fix", "fuzz"])
def test_workers_end_with_their_parent(command, how, oracle, program):
    program("ps")
    for name in "ab":
        os.mkfifo(f"{name}.spv")  # so that a worker waits for ever
    waiting = ["a.spv", "b.spv", *["--diff"] * (command == "fix")]
    arguments = ["--count", "99999999"] if command == "fuzz" else waiting
    with subprocess.Popen(
        [*COMMAND, command, "-j2", *arguments], start_new_session=True
    ) as process:
        try:
            assert eventually(lambda: len(running_in(process.pid)) >= 3)
            process.send_signal(getattr(signal, how))
            assert eventually(lambda: not running_in(process.pid))
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


def eventually(holds):
    return any(holds() or time.sleep(0.05) for _ in range(400))


@pytest.mark.parametrize(
    ("glob", "path", "is_matched"),
    [
        ("a/**/b/**/c.spv", "a/x/b/c.spv", True),
        ("a/**/b/**/c.spv", "a/b/x/y/c.spv", True),
        ("a/**/b/**/c.spv", "a/b/c.spv", True),
        ("**/b/**/**/c.spv", "b/x/c.spv", True),
        ("{}/a/**/b/**/d", "a/x/b/d/c.spv", True),
        ("a/**/b/**/c.spv", "a/xb/c.spv", False),
        ("a/**/b/**/c.spv", "a/x/c.spv", False),
        ("a/*.spv", "a/x/c.spv", True),
    ],
)
def test_each_double_star_may_stand_for_no_directory(glob, path, is_matched, cli):
    status = cli("--exclude", glob.format(os.getcwd()), write(path, INVALID)).status
    assert status == int(not is_matched)


@pytest.mark.parametrize(
    ("given", "meant"),
    [
        ("vulkan1.2spv1.5", "vulkan1.2"),
        ("vulkan1.1spv1.4x", "vulkan1.1spv1.4"),
        ("spv1.60", "spv1.6"),
    ],
)
def test_an_environment_is_known_by_its_beginning(given, meant, cli, program):
    path = write("a.spv", Vector("no-recursion").data)
    assert checked(Options(target_env=given)).target_env == meant
    assert cli("--target-env", given, path) == cli("--target-env", meant, path)
    assert spvcfg.validate(path, target_env=given).valid == meant.startswith("spv")
    flags = ["--target-env", given, "--max-struct_depth", "9", write("b.spv", VALID)]
    assert subprocess.run([program("spirv-val"), *flags]).returncode == cli(*flags).status == 0


def capped(megabytes):
    return lambda: resource.setrlimit(resource.RLIMIT_AS, (megabytes << 20, megabytes << 20))


@posix_only
def test_a_file_past_the_limit_is_refused_unread():
    os.truncate(write("huge.spv", VALID), (1 << 30) + 4)
    done = run_process("huge.spv", preexec_fn=capped(200))
    assert (done.returncode, done.stderr) == (
        2,
        b"spvcfg: error: huge.spv: is larger than the limit of 1 GiB\n",
    )


@posix_only
def test_memory_does_not_follow_the_bound(cli):
    write("a.spv", INVALID[:12] + pack([0xFFFFFFFF]) + INVALID[16:])
    assert "id bound 4,294,967,295 is past the limit" in cli("a.spv").out
    done = run_process("a.spv", "--max-id-bound", 0xFFFFFFFF, preexec_fn=capped(200))
    assert done.stdout.startswith(b"error[construct-exit]")


@posix_only
def test_running_out_of_memory_is_a_message():
    write("big.spv", shapes.build("breaks", 700_000))
    done = run_process("big.spv", write("small.spv", VALID), preexec_fn=capped(120))
    assert (done.returncode, done.stderr) == (2, b"spvcfg: error: big.spv: out of memory\n")
    assert done.stdout.startswith(b"1 module with valid")


def test_a_valid_file_loads_nothing_slow():
    script = (
        "import sys; from spvcfg._cli.main import main; main(['-q', 'a.spv']); print(*sys.modules)"
    )
    write("a.spv", VALID)
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert "spvcfg._native" in loaded
    assert not {"construct", "dataclasses", "json", "subprocess", "spvcfg._rules"} & set(loaded)


def test_a_valid_file_compiles_no_annotation():
    """A NamedTuple compiles those that are strings, and the first takes 5% of the whole run."""
    script = (
        "import typing; typing.ForwardRef.__init__ = None; "
        "from spvcfg._cli.main import main; print(main(['-q', 'a.spv']))"
    )
    write("a.spv", VALID)
    assert subprocess.check_output([sys.executable, "-c", script], text=True).split() == ["0"]


def test_the_verdict_comes_first_and_the_rest_when_it_is_read(monkeypatch):
    calls, whole = [], verdict.check
    monkeypatch.setattr(verdict, "check", lambda *given: calls.append(1) or whole(*given))
    data = bytearray(INVALID)
    report = spvcfg.validate(data)
    data[:] = b""
    assert (report.valid, calls) == (False, [])
    assert (rules_of(report), report.omitted, calls) == (["construct-exit"], {}, [1])


def test_an_unread_report_can_be_pickled_and_shared():
    expected = spvcfg.validate(INVALID).findings
    assert pickle.loads(pickle.dumps(spvcfg.validate(INVALID))).findings == expected
    shared = [spvcfg.validate(INVALID) for _ in range(20)]
    with ThreadPoolExecutor(4) as pool:
        read = pool.map(lambda each: each.findings, [each for each in shared for _ in range(4)])
    assert set(read) == {expected}


@pytest.mark.parametrize("strict", [False, True])
def test_every_way_to_a_verdict_agrees(strict):
    for vector in ALL_VECTORS:
        options = vector.options._replace(strict=strict)
        whole = verdict.check(vector.unit, options)
        assert verdict.deferred_check(vector.unit, options).valid == whole.valid, vector.name
        if not strict and not options.portable:
            quick = verdict.check(vector.unit, options._replace(quick=True))
            assert len(quick.findings) == (not whole.valid), vector.name
            assert {*rules_of(quick)} <= {*rules_of(whole)}, vector.name


def test_quick_gives_one_error_and_no_warning(cli):
    status, out, _ = cli("--quick", write("a.spv", INVALID), write("b.spv", WARNED))
    assert (status, out.count("error["), "warning" in out, "help" in out) == (1, 1, False, False)
    status, _, err = cli("--quick", "--strict", "b.spv")
    assert (status, "cannot go with strict" in err) == (2, True)
