"""`fuzz --test` and `reduce --test`: any command as the thing under test."""

import json
import os
import shlex
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import spvcfg
from devtools.oracles import driver
from spvcfg._api.functions import unit_of
from spvcfg._base.options import DEFAULTS, TARGET_ENVS
from spvcfg._binary import op
from spvcfg._fuzz.target import aim
from spvcfg._generate.expected_output import UndefinedError, expected
from spvcfg._generate.module_sources import Generated
from spvcfg._generate.portable import WORDS
from spvcfg._ir.nodes import make
from spvcfg._ir.rewriter import Rewriter
from spvcfg._module.module import open_module
from spvcfg._processes.command import parse
from spvcfg.differential import fuzz

from helpers import (
    COMMAND,
    EXAMPLES,
    INVALID,
    OF_PATHS,
    ROOT,
    VALID,
    Vector,
    posix_only,
    setting,
    write,
)

SHADER = EXAMPLES / "search.frag.spv"
VULKAN = DEFAULTS._replace(target_env="vulkan1.1")
PORTABLE = Generated(0, True, "vulkan1.1", True)
DEAD_BRANCHES = "spirv-opt --eliminate-dead-branches {} -o {out}"


def tool(body, arguments="{}"):
    """A command in Python. It has the module's `words`, which go to {out} if that is given."""
    script = (
        "import array, os, subprocess, sys, time\n"
        "words = array.array('I', open(sys.argv[1], 'rb').read())\n"
        "starts, at = [], 5\n"
        "while at < len(words): starts.append(at); at += words[at] >> 16\n"
        "find = lambda opcode: [at for at in starts if words[at] & 0xFFFF == opcode]\n"
        f"{body}\n"
        "if sys.argv[2:]: open(sys.argv[2], 'wb').write(words)\n"
    )
    path = write("tool.py", script).absolute()
    return f"{shlex.join([sys.executable, '-IS', str(path)])} {arguments}"


def binary(path):
    return unit_of(path, None, DEFAULTS).binary()


def blocks(path):
    return open_module(binary(path)).facts.block_count


TWO_LOOPS = f"if len(find({op.LoopMerge})) > 1: sys.exit('error: two loops')"


def test_reduce_keeps_the_failure_and_the_module_valid(cli, oracle):
    log = "open('seen', 'ab').write(len(words).to_bytes(4, 'little') + bytes(words))"
    status, out, err = cli("reduce", SHADER, "-o", "a.spv", "--test", tool(f"{log}\n{TWO_LOOPS}"))
    assert (status, "the command exits with 1" in out) == (0, True)
    assert err == "it says: error: two loops\n"
    assert blocks("a.spv") <= 7
    rest, seen = Path("seen").read_bytes(), []
    while rest:
        end = 4 + 4 * int.from_bytes(rest[:4], "little")
        seen, rest = [*seen, rest[4:end]], rest[end:]
    assert [oracle.validate(data, DEFAULTS) for data in seen] == [None] * len(seen)
    assert len(set(seen)) >= len(seen) - 2 > 10  # the result is run again, to quote it


def test_the_result_is_the_same_for_any_number_of_jobs(cli):
    for jobs in (1, 3):
        cli("reduce", SHADER, "-o", f"{jobs}.spv", "-j", jobs, "--test", tool(TWO_LOOPS))
    assert Path("1.spv").read_bytes() == Path("3.spv").read_bytes()


def test_match_keeps_one_of_two_failures(cli):
    command = tool(f"{TWO_LOOPS}\nsys.exit('error: anything')")
    err = cli("reduce", SHADER, "-o", "a.spv", "--test", command).err
    assert "--match would keep that: error: two loops" in err
    cli("reduce", SHADER, "-o", "b.spv", "--test", command, "--match", "two l..ps")
    assert blocks("a.spv") < 3 < blocks("b.spv")


@pytest.mark.parametrize(
    ("body", "way"),
    [
        ("sys.exit(3)", "exits with 3"),
        pytest.param("os.abort()", "dies of SIGABRT", marks=posix_only),
        ("time.sleep(60)", "runs past its time limit"),
        ("sys.exit()", "does not write {out}"),
        ("words = b'void main() {}'", "writes an {out} that is no module"),
        (f"words = bytes.fromhex('{INVALID.hex()}')", "writes a module that breaks construct-exit"),
        (f"words[find({op.Store})[0] + 2] = 1", "writes a module that spirv-val rejects"),
        ("print('error: only talk')", None),
    ],
    ids=range(8),
)
def test_the_ways_to_fail(body, way, oracle):
    target = aim(tool(body, "{} {out}"), None, False, DEFAULTS, None, 1 if "sleep" in body else 60)
    failure = target.failure(VALID)
    assert (failure and failure.symptom) == way


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--test", "no-such-tool {}"], "no such program"),
        (["--test", "tool"], "needs {} where"),
        (["--test", ""], "needs {} where"),
        (["--test", "a {} | b"], "without a shell"),
        (["--test", "a '{}"], "no closing quotation"),
        (["--test", "pass"], "passes on this module"),
        (["--test", "sys.exit('oops')", "--match", "x"], "without a match: it exits with 1: oops"),
        (["--test", "pass", "--match", "("], "no regular expression"),
        (["--test", "pass", "--run"], "needs {out}"),
        (["--test", "pass", "--rule", "phi-count"], "choose one"),
        (["--match", "x"], "go with --test"),
    ],
)
def test_a_senseless_reduction_is_refused_at_once(flags, cause, cli):
    flags = [tool(each) if each.startswith(("pass", "sys")) else each for each in flags]
    status, _, err = cli("reduce", SHADER, "-o", "a.spv", *flags)
    assert (status, cause in err, Path("a.spv").exists()) == (2, True, False), err


def test_a_name_with_braces_is_filled_in_once():
    command = parse(f"{shlex.quote(sys.executable)} --in={{}} {{out}}", 1)
    assert command.filled("{out}.frag", "{}")[1:] == ["--in={out}.frag", "{}"]


def test_endless_output_is_cut():
    ran = parse(tool("while True: print('x' * 9999)"), 0.5).run_on(VALID)
    assert (ran.status, 0 < len(ran.output) <= 1 << 23) == (None, True)


PARENT = (
    "child = subprocess.Popen([sys.executable, '-c', 'import time; time.sleep(99)'])\n"
    "open('pid.part', 'w').write(f'{child.pid} {sys.argv[1]}'); os.rename('pid.part', 'pid')\n"
    "child.wait()"
)


def soon(condition):
    return any(condition() or time.sleep(0.05) for _ in range(600))


def is_gone():
    pid, path = Path("pid").read_text().split(" ", 1)
    state = subprocess.run(["ps", "-o", "stat=", "-p", pid], capture_output=True).stdout
    return state.strip()[:1] in (b"", b"Z") and not os.path.exists(path)


@posix_only
def test_the_time_limit_ends_the_commands_children():
    assert parse(tool(PARENT), 1.5).run_on(VALID).status is None
    assert soon(is_gone)


@posix_only
@pytest.mark.parametrize("job", [["fuzz", "-j1"], ["reduce", SHADER, "-o", "a.spv"]])
def test_commands_end_with_spvcfg_however_it_dies(job):
    with subprocess.Popen([*COMMAND, *job, "--test", tool(PARENT)]) as process:
        assert soon(Path("pid").exists)
        process.kill()
    assert soon(is_gone)


@posix_only
def test_ctrl_c_keeps_the_best_so_far():
    command = tool(f"if len(words) < 300: open('stuck', 'w'); time.sleep(99)\n{TWO_LOOPS}")
    restore = {"preexec_fn": lambda: signal.signal(signal.SIGINT, signal.default_int_handler)}
    words = [*COMMAND, "reduce", SHADER, "-o", "a.spv", "--test", command]
    with subprocess.Popen(words, stdout=subprocess.PIPE, text=True, **restore) as process:
        assert soon(Path("stuck").exists)
        process.send_signal(signal.SIGINT)
        out = process.communicate(timeout=15)[0]
    assert (process.returncode, "best so far" in out) == (130, True)
    assert aim(command, None, False, DEFAULTS, None).failure(Path("a.spv").read_bytes())


def test_a_real_bug_is_found_reduced_and_repeated(cli, oracle, program):
    program("spirv-opt")
    flags = "--seed", 1, "--start", 100, "--count", 20, "--format", "json"
    status, out, _ = cli("fuzz", *flags, "--test", DEAD_BRANCHES)
    (find,) = json.loads(out)["finds"]
    assert (status, find["blocks"] <= 12, "one-back-edge" in find["cause"]) == (1, True, True)
    assert oracle.validate(binary(find["path"]), DEFAULTS) is None
    text = Path(find["path"]).read_text()
    assert cli(*shlex.split(setting(text, "repeat"))[1:]).status == 1
    subprocess.run(setting(text, "test").replace("THIS_FILE", find["path"]), shell=True, check=True)
    assert not spvcfg.validate("out.spv")


def test_failures_are_grouped_by_cause_on_any_executor_and_in_shards():
    command = tool(
        f"for at in find({op.Kill}): sys.exit(f'{{sys.argv[1]}}: error: kill at %{{at}}')\n"
        f"for at in find({op.FunctionCall}): sys.exit(f'note\\nfatal: call {{at:#x}}\\nbye')"
    )
    with ThreadPoolExecutor(2) as threads:
        whole = fuzz(count=40, test=command, executor=threads)
    assert sorted(find.cause.split(": ")[-1][:4] for find in whole.finds) == ["call", "kill"]
    assert sum(find.count for find in whole.finds) == whole.outcomes["failed"] > 4
    halves = [fuzz(count=40, test=command, match="kill", shard=(i, 2)) for i in (1, 2)]
    kills = next(find.count for find in whole.finds if "kill" in find.cause)
    assert sum(half.outcomes["failed"] for half in halves) == kills


def test_a_reduction_leaves_the_other_threads_commands_running():
    write("late.spv", Generated(0, True).module(10))  # the first of the second batch
    command = tool(
        "if words.tobytes() != open('late.spv', 'rb').read(): sys.exit(1)\n"
        "while not os.path.exists('reduced'): time.sleep(0.01)"
    )
    with ThreadPoolExecutor(2) as threads:
        summary = fuzz(
            count=11, test=command, executor=threads, progress=lambda _: Path("reduced").touch()
        )
    assert ([find.count for find in summary.finds], summary.outcomes["passed"]) == ([10], 1)


def test_only_valid_modules_reach_the_command(cli, oracle):
    command = tool("sys.exit(0)")
    status, out, _ = cli("fuzz", "--exhaustive", 2, "--test", command)
    assert (status, "skipped 2" in out, ", 0 failures" in out) == (0, True, True)
    assert "every module" in cli("fuzz", "--count", 3, "--test", tool("sys.exit(9)")).out


@pytest.mark.parametrize("env", TARGET_ENVS)
def test_programs_are_valid_in_the_target_environment(env, oracle):
    modules = [Generated(2, True, env).module(number) for number in range(60)]
    modules += [Generated(2, True, env, True).module(0)] * env.startswith("vulkan")
    assert set(oracle.validate_all(modules, DEFAULTS._replace(target_env=env))) == {None}


def test_portable_programs_are_valid_and_write_what_is_expected(oracle, lavapipe):
    modules = [PORTABLE.module(number) for number in range(80)]
    assert set(oracle.validate_all(modules, VULKAN)) == {None}
    right = [expected(open_module(data)) for data in modules]
    assert driver.buffers(modules, WORDS) == right
    assert len(set(map(tuple, right))) > 70


@pytest.mark.parametrize(
    ("opcode", "change", "why"),
    [
        (op.Return, lambda r, each: r.replace(each, make(op.Unreachable)), "an instruction"),
        (op.Store, lambda r, each: r.set_word(each, 2, r.undefined(4)), "undefined"),
        (op.AccessChain, lambda r, each: r.set_word(each, 5, each.words[4]), "share a word"),
        (op.ULessThan, lambda r, each: r.set_word(each, 4, each.words[3]), "does not end"),
        (op.ExecutionMode, lambda r, each: r.set_word(each, 3, 1), "LocalSize 1"),
    ],
)
def test_a_program_without_one_right_result_has_none(opcode, change, why):
    def reason(number):
        rewriter = Rewriter(open_module(PORTABLE.module(number)))
        for each in [each for each in rewriter.module.instructions if each.opcode == opcode]:
            change(rewriter, each)
        try:
            expected(rewriter.reopen())
        except UndefinedError as error:
            return str(error)
        return ""

    assert any(why in reason(number) for number in range(10))


def test_a_wrong_optimiser_is_caught_by_running(cli, oracle, lavapipe):
    wrong = tool(
        f"for at in find({op.IEqual})[:1]: words[at] += {op.INotEqual - op.IEqual}", "{} {out}"
    )
    assert cli("fuzz", "--count", 6, "--profile", "portable", "--test", wrong).status == 0
    status, out, _ = cli("fuzz", "--count", 6, "--run", "--test", wrong, "--format", "json")
    (find,) = json.loads(out)["finds"]
    assert (status, "computes something else" in find["cause"]) == (1, True)
    assert find["blocks"] <= 8
    assert cli("reduce", find["path"], "-o", "a.spv", "--run", "--test", wrong).status == 0
    assert "portable program" in cli("reduce", SHADER, "-o", "b.spv", "--run", "--test", wrong).err
    assert cli("fuzz", "--count", 6, "--run", "--test", tool("", "{} {out}")).status == 0


def test_the_pass_that_broke_a_module_is_named(cli, oracle, program):
    write("in.spv", Generated(1, True).module(113))
    passes = "--ccp", "--eliminate-dead-branches", "--strip-debug", "--print-all"
    done = subprocess.run(
        [program("spirv-opt"), *passes, "in.spv", "-o", "out.spv"], capture_output=True
    )
    status, out, _ = cli(write("dump.txt", done.stderr), "--format", "json")
    modules = json.loads(out)["modules"]
    names = ["input", "after-1-ccp", "after-2-eliminate-dead-branches"]
    assert (status, [each["name"] for each in modules]) == (1, names)
    note = modules[2]["findings"][0]["notes"][0]
    assert note == "this first appears after pass 2, eliminate-dead-branches"


def test_each_fault_of_a_dump_has_its_own_pass(cli, oracle, program):
    def text(name):
        listing = subprocess.check_output([program("spirv-dis"), Vector(name).path], text=True)
        return listing[listing.index("OpCapability") :]

    stages = {"before pass a": "merge-unique", "before pass b": "merge-unique"}
    stages |= {"before pass c": "case-order-ok", "after last pass": "case-order"}
    dump = "".join(f"; IR {stage}\n{text(name)}\n" for stage, name in stages.items())
    out = cli(write("dump.txt", dump)).out
    assert [line.strip() for line in out.splitlines() if "note: this " in line] == [
        "= note: this is already in the input",
        "= note: this first appears after pass 3, c",
    ]


@pytest.mark.parametrize("path", sorted((ROOT / "docs/finds").iterdir()), ids=lambda p: p.stem)
def test_the_finds_of_the_manual_are_valid_modules(path, cli, oracle):
    assert cli("--full", "--ignore", ",".join(OF_PATHS), path).out == "1 module valid\n"
