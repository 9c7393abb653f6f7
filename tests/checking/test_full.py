"""`check --full` and `check --compile`."""

import json
import shlex
import sys
from pathlib import Path

import pytest

from spvcfg._base.options import DEFAULTS, OTHER_LAYOUTS, OTHER_LIMITS, OTHER_SWITCHES
from spvcfg._binary.words import swapped
from spvcfg._formats import FORMATS

from helpers import (
    ALL_VECTORS,
    EXAMPLES,
    INVALID,
    RECORDS,
    VALID,
    Vector,
    posix_only,
    with_source,
    write,
)

OTHER = Vector("other-abort-message-type")
GLSL = (EXAMPLES / "search.frag").read_text()
PACKED = """#version 450
#extension GL_EXT_scalar_block_layout : require
layout(scalar, binding = 0) buffer B { float a; vec4 b; };
void main() { b.x = a; }
"""
GLSLANG = "glslangValidator -V -g {} -o {out}"


def findings(cli, *arguments):
    modules = json.loads(cli(*arguments, "--format", "json").out)["modules"]
    return [finding for module in modules for finding in module["findings"]]


def test_the_verdict_is_that_of_both_and_nothing_is_said_twice(cli, oracle):
    vectors = [
        v
        for v in ALL_VECTORS
        if v.options._replace(skipped=frozenset()) == DEFAULTS._replace(target_env="spv1.5")
    ]
    paths = [write(f"{v.name}.spv", v.data) for v in vectors]
    plain, full = (
        json.loads(cli(*paths, *flags, "--format", "json").out)["modules"]
        for flags in (["--target-env", "spv1.5"], ["--target-env", "spv1.5", "--full"])
    )
    added = 0
    for before, after in zip(plain, full, strict=True):
        record = RECORDS[before["path"].removesuffix(".spv")]
        assert after["valid"] == (before["valid"] and record is None)
        assert after["findings"][: len(before["findings"])] == before["findings"]
        for finding in after["findings"][len(before["findings"]) :]:
            assert (finding["rule"], finding["message"] in record) == ("spirv-val", True)
            added += 1
    assert 0 < added < 15 < sum(not module["valid"] for module in plain)


@pytest.mark.parametrize("format", FORMATS)
def test_its_message_is_in_every_format(format, cli, oracle):
    status, out, _ = cli("--full", write("a.spv", swapped(OTHER.data)), "--format", format)
    assert (status, "spirv-val" in out, "use of function result" in out) == (1, True, True)


def test_library_and_program_give_the_same_line(cli, oracle, program):
    for tools in (oracle.path, program("spirv-val")):
        (finding,) = findings(cli, "--full", OTHER.source, "--oracle", tools)
        assert "OpAbortKHR" in finding["source_text"]


def test_ignoring(cli, oracle):
    status, out, _ = cli("--full", OTHER.path, "--ignore", "spirv-val")
    assert (status, out) == (0, "1 module with valid control flow\n")
    assert "needs --full" in cli(OTHER.path, "--select", "spirv-val").err
    status, out, _ = cli("--full", write("a.spv", INVALID), "--ignore", "construct-exit")
    assert (status, "stopped at construct-exit" in out) == (0, True)
    write("spvcfg.toml", "full = true")
    assert (cli(OTHER.path).status, cli(OTHER.path, "--no-full").status) == (1, 0)


def test_it_needs_spirv_tools(cli, no_tools):
    status, out, err = cli("--full", write("a.spv", VALID))
    assert (status, out, "conda-forge spirv-tools" in err) == (2, "", True)


def test_all_of_spirv_vals_options_reach_it(cli, oracle, program):
    program("glslangValidator")
    words = "--full", "--target-env", "vulkan1.1", "--compile", GLSLANG, write("a.comp", PACKED)
    assert [finding["rule"] for finding in findings(cli, *words)] == ["spirv-val"]
    assert cli(*words, "--scalar-block-layout").status == 0
    every = [f"--{name}" for name in OTHER_SWITCHES]
    every += [f"--{name}=255" for name in OTHER_LIMITS] + [f"--{n}=32:16" for n in OTHER_LAYOUTS]
    for tools in (oracle.path, program("spirv-val")):
        assert cli(*words, *every, "--oracle", tools).status == 0
    write("spvcfg.toml", "scalar-block-layout = true")
    assert (cli(*words).status, cli(*words, "--max-struct-members", 1).status) == (0, 1)
    assert "no value for" in cli(*words, "--max-struct-members", "many").err


@pytest.mark.parametrize("command", [GLSLANG, "glslc -g {} -o {out}"])
def test_a_compilers_errors_are_at_their_lines(command, cli, program):
    program(command.split()[0])
    write("src/good.frag", GLSL), write("src/notes.txt", "no shader"), write("src/a.spv", INVALID)
    assert cli("src", "--compile", command)[:2] == (0, "1 module with valid control flow\n")
    write("-a {out}.frag", GLSL.replace("break;", "brake;"))
    first, *_ = findings(cli, "--compile", command, "./-a {out}.frag")
    assert (first["rule"], first["source"]) == ("compile", {"file": "./-a {out}.frag", "line": 11})
    assert ("brake" in first["message"], "brake;" in first["source_text"]) == (True, True)
    assert "1 of 1" in cli("--compile", command, "--", "-a {out}.frag").out


def compiler(body):
    script = write("compiler.py", f"import shutil, sys\n{body}").absolute()
    return f"{shlex.join([sys.executable, str(script)])} {{}} {{out}}"


def test_findings_are_at_the_sources_lines(cli):
    command = compiler("shutil.copy('built', sys.argv[2])")
    write("a.hlsl", "one\ntwo\n"), write("built", with_source("one\ntwo\n", [(3, 2)]))
    assert cli("a.hlsl", "--compile", command, "--format", "concise").out.startswith("a.hlsl:2:3:")
    write("built", INVALID)
    (finding,) = findings(cli, "a.hlsl", "--compile", command)
    assert (finding["fixable"], "(-g)" in finding["notes"][-1]) == (False, True)


@pytest.mark.parametrize(
    ("said", "place"),
    [
        ("a.hlsl:2:7: error: no such thing", "a.hlsl:2:7"),
        ("a.hlsl(2): error 30015: no such thing", "a.hlsl:2:1"),
        (r"C:\x\b.h(3,4): error X3000: no such thing", r"C:\x\b.h:3:4"),
        ("ERROR: 0:2: '' : no such thing", "a.hlsl:2:1"),
    ],
)
def test_other_compilers_errors(said, place, cli):
    command = compiler(f"sys.exit({said!r})")
    status, out, _ = cli(write("a.hlsl", "one\ntwo\n"), "--compile", command, "--format", "concise")
    assert (status, out.startswith(f"{place}: error: no such thing")) == (1, True), out


def test_a_compiler_that_fails_in_another_way(cli):
    source = write("a.frag", GLSL)
    status, out, _ = cli(source, "--compile", compiler("sys.exit('no licence')"))
    assert (status, "note: no licence" in out) == (1, True)
    ignoring = cli(source, "--compile", compiler("sys.exit(1)"), "--ignore", "compile")
    assert "nothing was checked" in ignoring.out
    assert "did not write" in cli(source, "--compile", compiler("pass")).err
    assert "needs {out}" in cli(source, "--compile", compiler("pass")[:-6]).err
    assert "no such program" in cli(source, "--compile", "no-such-compiler {} {out}").err
    write("spvcfg.toml", "compile = 'touch {} {out}'")
    assert "only be given on the command line" in cli(source).err
    assert Path(source).read_text() == GLSL


@posix_only
def test_a_script_that_cannot_start_is_told_from_a_missing_one(cli):
    source, script = write("a.frag", GLSL), write("run.sh", b"#!/bin/sh\r\n")
    assert "not executable" in cli(source, "--compile", "./run.sh {} {out}").err
    script.chmod(0o755)
    assert "CRLF" in cli(source, "--compile", "./run.sh {} {out}").err


@pytest.mark.parametrize("name", ["b.frag", "common.glsl", "lights.h"])
def test_a_report_replaces_no_source(name, cli):
    status, _, err = cli(
        "--compile", compiler("pass"), "-o", write(name, GLSL), write("a.frag", "")
    )
    assert (status, "is source" in err, Path(name).read_text()) == (2, True, GLSL)
