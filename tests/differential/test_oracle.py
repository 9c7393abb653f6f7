"""SPIRV-Tools as a library and as programs, and `diff`."""

import json
import os
import signal
import threading

import pytest

from devtools.generators import shapes
from spvcfg._base.options import DEFAULTS
from spvcfg._binary.words import swapped
from spvcfg._fuzz.compare import compare, judge
from spvcfg._module.listing import assembly
from spvcfg._module.module import open_module
from spvcfg._tools.interface import TimedOutError
from spvcfg._tools.locate import connect, locate
from spvcfg._tools.worker import Worker

from helpers import ALL_VECTORS, INVALID, RECORDS, VALID, Vector, posix_only, write

SLOW = shapes.build("nest-loops", 1000)


def stand_in(body, version="2023.1"):
    """A program that answers as some spirv-val might."""
    script = f'#!/bin/sh\n[ "$1" = --version ] && echo "SPIRV-Tools v{version}" && exit\n{body}\n'
    path = write("spirv-val", script)
    path.chmod(0o755)
    return path.absolute()


def test_the_library_says_what_the_program_did(oracle):
    assert isinstance(oracle, Worker)
    # Only the program misreads the flag for the switch limit.
    for vector in (v for v in ALL_VECTORS if "max-switch" not in v.text):
        message, record = oracle.validate(vector.data, vector.options), RECORDS[vector.name]
        assert message is record is None or record.endswith(message), vector.name


@pytest.mark.parametrize("kind", ["library", "program"])
def test_both_kinds_offer_the_same(kind, oracle, program):
    tools = oracle if kind == "library" else connect(program("spirv-val"))
    assert tools.version() == "2026.4"
    assert tools.validate(VALID, DEFAULTS) is None
    assert tools.validate(VALID, DEFAULTS._replace(max_control_flow_nesting_depth=1)).startswith(
        "Maximum"
    )
    assert "cycles" in tools.validate(
        Vector("no-recursion").data, DEFAULTS._replace(target_env="vulkan1.2")
    )
    text = assembly(open_module(INVALID)).encode()
    assert tools.assemble(text, "spv1.5", True)[20:] == INVALID[20:]
    assert compare(swapped(VALID), DEFAULTS, tools).outcome == "agree-valid"


def test_a_worker_is_reused_and_outlives_crashes_and_time_outs(oracle):
    worker = Worker(oracle.path, 60)
    worker.version()
    first = worker._process
    assert compare(VALID, DEFAULTS, worker).outcome == "agree-valid"
    assert worker._process is first
    threading.Timer(0.2, os.kill, (first.pid, signal.SIGABRT)).start()
    assert compare(SLOW, DEFAULTS, worker).outcome == "oracle-crashed"
    assert compare(INVALID, DEFAULTS, worker).outcome == "agree-invalid"

    hasty = Worker(oracle.path, 0.5)
    assert compare(SLOW, DEFAULTS, hasty).outcome == "oracle-timed-out"
    assert compare(VALID, DEFAULTS, hasty).outcome == "agree-valid"


def test_a_time_out_is_told_though_the_answers_are_read_late(oracle):
    worker, statuses = Worker(oracle.path, 0.5), []
    worker.version()
    process = worker._process
    answers = worker.validate_all(
        [VALID, SLOW, VALID], DEFAULTS, lambda: statuses.append(process.wait())
    )
    assert [type(answer) for answer in answers] == [type(None), TimedOutError, type(None)]
    assert len(statuses) == 1


@pytest.mark.parametrize(
    ("data", "message", "outcome"),
    [
        (VALID, None, "agree-valid"),
        (INVALID, None, "only-ours"),
        (INVALID, "block 5 exits the loop, but not via a structured exit", "agree-invalid"),
        (INVALID, "Selection must be structured", "different-rule"),
        (VALID, "Selection must be structured", "only-theirs"),
        (VALID, "Some future complaint about a merge block", "only-theirs"),
        (VALID, "Some future complaint\n  OpBranch %5", "only-theirs"),
        (
            VALID,
            "Structure '5[%branch]' decorated as Block must be explicitly laid out",
            "not-comparable",
        ),
        (INVALID, "Expected Coordinate to be a float\n  %5 = OpImageFetch %2", "not-comparable"),
        # The words of the known differences, without their causes.
        (VALID, "Maximum Control Flow nesting depth exceeded.", "only-theirs"),
        (
            VALID,
            "ID '9[%9]' defined in block '6[%6]' does not dominate its use in block '6[%6]'",
            "only-theirs",
        ),
        (Vector("block-order-endless-header-control").data, None, "only-ours"),
        (Vector("limit-switch").data, None, "only-ours"),
    ],
    ids=lambda value: "module" if isinstance(value, bytes) else None,
)
def test_outcomes(data, message, outcome):
    assert judge(data, DEFAULTS, message).outcome == outcome


def test_diff_counts_and_lists(cli, oracle):
    for name in (
        "case-order",
        "case-order-ok",
        "block-order-endless-header",
        "other-abort-message-type",
    ):
        write(f"d/{name}.spv", Vector(name).data)
    status, out, _ = cli("diff", "d")
    assert (status, "SPIRV-Tools 2026.4" in out, "versions differ" in out) == (0, True, False)
    assert "d/block-order-endless-header.spv: known difference (header-as-exit)" in out
    status, out, _ = cli("diff", "d", "--format", "json", "--ignore", "case-order")
    counts = {outcome: count for outcome, count in json.loads(out)["counts"].items() if count}
    assert (status, counts) == (
        1,
        {"agree-valid": 1, "only-theirs": 1, "known-difference": 1, "not-comparable": 1},
    )


@posix_only
def test_an_older_oracle_shows_its_differences(cli):
    status, out, _ = cli(
        "diff", Vector("selection-structured-loop-header").path, "--oracle", stand_in("exit 0")
    )
    assert (status, "only ours\n  spvcfg:    selection-structured" in out) == (1, True)
    assert "the versions differ" in out


@pytest.mark.parametrize(
    ("body", "outcome"), [("kill -ABRT $$", "crashed"), ("exec sleep 9", "timed-out")]
)
@posix_only
def test_a_program_that_fails_is_an_outcome(body, outcome, cli):
    files = write("a.spv", VALID), write("b.spv", VALID)
    status, out, _ = cli(
        "diff", *files, "--oracle", stand_in(body), "--timeout", 0.5, "--format", "json"
    )
    assert (status, json.loads(out)["counts"][f"oracle-{outcome}"]) == (0, 2)


@posix_only
def test_an_oracle_that_refuses_the_options_is_a_failure(cli):
    old = stand_in('[ $1 = - ] || { echo "error: Unrecognized target env: $2" >&2; exit 1; }')
    status, _, err = cli(
        "diff", write("a.spv", VALID), "--oracle", old, "--target-env", "vulkan1.4"
    )
    assert (status, "does not take --target-env vulkan1.4" in err) == (2, True)


@pytest.mark.parametrize("command", [["diff", "a.spv"], ["fuzz"]])
def test_without_an_oracle_it_says_how_to_get_one(command, cli, no_tools):
    write("a.spv", VALID)
    status, _, err = cli(*command)
    assert (status, "conda-forge spirv-tools" in err) == (2, True)
    for wrong in ("nothing", write("junk.so", "junk"), "/bin/true"):
        assert cli(*command, "--oracle", wrong).status == 2


@posix_only
def test_the_order_of_search(no_tools, monkeypatch):
    def install(folder):
        path = write(f"{folder}/bin/spirv-val", "")
        path.chmod(0o755)
        return str(path.absolute())

    for variable, value in (
        ("VULKAN_SDK", "sdk"),
        ("PATH", "path/bin"),
        ("SPVCFG_ORACLE", "named"),
    ):
        expected = install(value.partition("/")[0])
        monkeypatch.setenv(variable, value)
        assert locate() == expected
    library = write("sdk/lib/libSPIRV-Tools-shared.so", "")
    assert locate("sdk") == str(library.absolute())


@pytest.mark.parametrize("status", [127, 1])
@posix_only
def test_an_assembler_that_cannot_start_is_our_failure(status, cli):
    validator = stand_in("exit 0")
    script = f"#!/bin/sh\necho 'spirv-as: libgone.so: cannot open' >&2\nexit {status}"
    write(os.path.join(os.path.dirname(validator), "spirv-as"), script).chmod(0o755)
    code, out, err = cli(Vector("case-order").source, "--oracle", validator)
    assert (code, out, "libgone.so" in err) == (2, "", True)


@pytest.mark.parametrize("name", ["spirv-as", "spirv-dis", "spirv-opt", "spirv-lint"])
@posix_only
def test_a_program_that_is_no_validator_is_refused(name, cli, program):
    disguised = stand_in(f'exec {program(name)} "$@"')
    for wrong in [program(name), *[disguised] * (name != "spirv-lint")]:
        for command in (["diff"], ["reduce", "-o", "b.spv"]):
            status, out, err = cli(*command, write("a.spv", INVALID), "--oracle", wrong)
            assert (status, out, "spirv-val" in err) == (2, "", True)


@posix_only
def test_two_oracles_are_compared_with_each_other(cli, oracle):
    both = "--oracle", stand_in("exit 0"), "--oracle", oracle.path
    files = write("bad.spv", INVALID), write("good.spv", VALID)
    status, out, _ = cli("diff", *files, *both)
    assert (status, "  2023.1: valid\n  2026.4: block" in out, "good" in out) == (1, True, False)
    modules = json.loads(cli("diff", *files, *both, "--format", "json").out)["modules"]
    assert [each["oracles_differ"] for each in modules] == [True, False]
    assert modules[0]["other"]["outcome"] == "only-ours"
    assert cli("diff", "good.spv", *both).status == 0
    assert cli("diff", "good.spv", *both, *both).status == 2
