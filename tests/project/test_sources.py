"""--sources and the [[shaders]] tables. The hooks themselves are in test_integration.py."""

import json
import os
import stat
import sys

import pytest

from spvcfg._cli.main import main

from helpers import write
from project.projects import PROJECTS, planted

BARRIER = "#version 450\nlayout(local_size_x = 64) in;\nvoid main() {\n{}\n}\n"
GUARDED = "if (gl_LocalInvocationIndex < LIMIT) barrier();"


@pytest.fixture
def run(capsys, program):
    program("glslang"), program("slangc")

    def check(*arguments):
        status = main(["--sources", *map(str, arguments)])
        return status, "".join(capsys.readouterr())

    return check


def shader(name, body):
    return write(name, BARRIER.replace("{}", body))


def table(text, files="*.comp"):
    write("spvcfg.toml", f'[[shaders]]\nfiles = ["{files}"]\n{text}\n')


def findings(output):
    modules = json.JSONDecoder().raw_decode(output)[0]["modules"]
    return [each for module in modules for each in module["findings"]]


@pytest.mark.parametrize("name", PROJECTS)
def test_a_comment_accepts_the_planted_fault(name, run):
    files, (path, line, rule) = planted(name)
    for each in files.items():
        write(*each)
    (found,) = findings(run(".", "--format", "json")[1])
    assert (found["rule"], found["source"]) == (
        rule,
        {"file": found["source"]["file"], "line": line},
    )
    assert os.path.normpath(found["source"]["file"]) == os.path.normpath(path)
    lines = files[path].split("\n")
    lines[line - 1] += f" // spvcfg: ignore[{rule}]"
    write(path, "\n".join(lines))
    assert run(".", "--strict")[0] == 0


def test_a_shared_finding_stands_once_and_a_baseline_survives_a_new_variant(run):
    shader("a.comp", GUARDED)
    table("variants = [{defines = {LIMIT = 3}}, {defines = {LIMIT = 64}}, {defines = {LIMIT = 5}}]")
    (found,) = findings(run(".", "--format", "json")[1])
    assert found["variants"] == ["LIMIT=3", "LIMIT=5"]
    assert "; 3 variants checked" in run(".")[1]
    run(".", "--strict", "--write-baseline", "known.json")
    table("variants = [{defines = {LIMIT = 9}}, {defines = {LIMIT = 3}}, {defines = {LIMIT = 5}}]")
    assert run(".", "--strict", "--baseline", "known.json")[0] == 0
    shader("a.comp", f"{GUARDED}\nif (gl_LocalInvocationIndex == 1) barrier();")
    assert run(".", "--strict", "--baseline", "known.json")[0] == 1


def test_a_table_sets_the_constants_of_binaries_and_a_flag_overrides_it(run, capsys):
    text = BARRIER.replace("{}", GUARDED).replace(
        "void", "layout(constant_id = 0) const uint LIMIT = 64; void"
    )
    assert os.system(f"glslang -V {write('a.comp', text)} -o a.spv") == 0
    write("b.spv", open("a.spv", "rb").read())  # noqa: SIM115
    table("variants = [{spec = {0 = 64}}, {spec = {LIMIT = 8}}]", "a.spv")
    capsys.readouterr()
    main(["a.spv", "--format", "json"])
    assert [each["variants"] for each in findings(capsys.readouterr().out)] == [["spec:LIMIT=8"]]
    table("spec = {0 = 8}", "a.spv")
    assert main(["a.spv", "--strict"]) == 1
    assert main(["a.spv", "--strict", "--spec", "0=64"]) == 0


def test_an_inlined_finding_shows_its_call_site(run):
    write("sync.slang", "[ForceInline] void sync() {\nGroupMemoryBarrierWithGroupSync();\n}")
    head = '[shader("compute")] [numthreads(64, 1, 1)] void go(uint t : SV_GroupIndex) {'
    write("a.slang", f"import sync;\n{head}\nif (t > 3)\nsync();\n}}")
    (found,) = findings(run("a.slang", "--format", "json")[1])
    assert found["source"] == {"file": "sync.slang", "line": 2}
    sources = {link["message"]: link["source"] for link in found["chain"]}
    assert sources["inlined from this call"] == {"file": "a.slang", "line": 4}


@pytest.mark.parametrize(
    ("name", "text", "line", "message"),
    [
        ("a.comp", "#version 450\n\nvoid main() { x; }", 3, "'x' : undeclared"),
        ("a.frag", "out vec4 c;\nvoid main() { c = vec4(0); }", 1, "#version"),
        ("a.comp.hlsl", "[numthreads(1, 1, 1)]\nvoid main() { x; }", 2, "'x' : unknown"),
        ("a.comp.hlsl", "[numthreads(1, 1, 1)] void other() {}", 1, "Entry point not found"),
        ("a.slang", "\nvoid f() { x = 1; }", 2, "undefined identifier 'x'"),
    ],
)
def test_the_real_error_comes_first_at_its_line(name, text, line, message, run):
    status, output = run(write(name, text), "--format", "json")
    first = findings(output)[0]
    assert (status, first["source"]["line"], message in first["message"]) == (1, line, True), first


@pytest.mark.parametrize(
    ("text", "remedy"),
    [
        ('#version 450\n#include "x/y.h"\nvoid main() {}', 'include-dirs = ["lib"]'),
        ("#version 450\nvoid main() { int x = COUNT; }", "defines = {COUNT ="),
        ("#version 450\nREAL x;\nvoid main() {}", "defines = {REAL ="),
        ("float4 main() : SV_Target { return 1; }", 'language = "hlsl"'),
        ("out vec4 c; void main() {}", "preamble ="),
    ],
)
def test_one_reason_is_given_once_with_its_table(text, remedy, run):
    write("lib/x/y.h", "")
    for number in range(6):
        write(f"gpu/{number}.frag", text)
    status, output = run("gpu")
    assert (status, output.count("6 files failed"), output.count(remedy)) == (1, 1, 1), output
    assert 'files = ["gpu/*.frag"]' in output and "--> gpu/1.frag" not in output
    assert "6 of 6 modules invalid" in output


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("define = {}", "unknown key 'define'; did you mean"),
        ('defines = {"-o" = 1}', "'defines' has '-o'"),
        ('defines = {A = "1\\n#include <x>"}', "'defines' must be"),
        ('entry = "--help"', "'entry' has"),
        ('stage = "-E"', "'stage' must be one of"),
        ('include-dirs = "lib"', "'include-dirs' must be a list"),
        ('include-dirs = ["-o"]', "which is no directory"),
        ('preamble = "gone.glsl"', "which is no file"),
        ('target-env = "-x"', "unknown target-env"),
        ('compile = "sh"', "unknown key 'compile'"),
        ("variants = []", "'variants' must be"),
        ('variants = [{files = ["a"]}]', "unknown key 'files'"),
        ("workgroup-size = [0]", "each at least 1"),
        ('[[shaders]]\nfiles = ["*.cmop"]', "table 2: '*.cmop' matches no file"),
        ("[[shaders]]", "table 2: 'files' must be"),
    ],
)
def test_a_wrong_table_is_named(text, complaint, run):
    shader("a.comp", "")
    table(text)
    status, output = run(".")
    assert (status, complaint in output, "[[shaders]] table" in output) == (2, True, True), output


def test_a_value_stays_one_word_and_is_not_filled_in(run):
    shader("-a.comp", "BODY")
    table('defines = {BODY = "if (true) {} /* -o {out} */"}')
    assert run("--", "-a.comp")[0] == 0
    assert sorted(os.listdir()) == ["-a.comp", "spvcfg.toml"]


def test_a_change_compiles_only_what_depends_on_it(run):
    for each in (PROJECTS["slang"] | PROJECTS["preamble"]).items():
        write(*each)
    shader("other.comp", "")

    def compiled(path):
        output = run("--includers", "--format", "json", path)[1]
        modules = json.JSONDecoder().raw_decode(output[output.index("{") :])[0]["modules"]
        return {os.path.basename(each["path"]) for each in modules}

    assert compiled("gpu/prelude.glsl") == {"scan.glsl"}
    assert compiled("lib/group-sum.slang") == {"reduce.slang"}
    assert compiled("other.comp") == {"other.comp"}
    assert compiled("README.md") == set()
    assert compiled("spvcfg.toml") == {"scan.glsl", "reduce.slang", "other.comp"}


def test_what_was_not_checked_is_named(run):
    write("a.wgsl", ""), write("b.hlsl", ""), write("c.slang", "void f() {}")
    output = run("--includers", "--language", "glsl")[1]
    assert "nothing was checked" in output
    assert all(name in output for name in ("a.wgsl", "b.hlsl", "c.slang", "--compile")), output
    assert "c.slang:1:1: warning: nothing was checked" in run(".", "--format=concise")[1]


@pytest.fixture
def only_own_programs(monkeypatch, tmp_path):
    from spvcfg._sources.compilers import compiler_for

    monkeypatch.setenv("PATH", str(tmp_path))
    compiler_for.cache_clear()
    yield
    compiler_for.cache_clear()


def test_a_missing_compiler_is_named_once(run, only_own_programs):
    status, output = run(write("a.slang", ""), write("b.slang", ""))
    assert (status, output.count("needs slangc"), "pip install" in output) == (2, 1, True)


def test_dxc_is_preferred_and_its_errors_are_read(run, only_own_programs):
    said = "a.comp.hlsl:1:5: error: told "
    write("dxc", f"#!{sys.executable}\nimport sys\nsys.exit({said!r} + ' '.join(sys.argv[1:]))")
    os.chmod("dxc", stat.S_IRWXU)
    (found,) = findings(run(write("a.comp.hlsl", "void"), "--format", "json")[1])
    assert "-spirv" in found["message"] and "-T cs_6_6 -E main" in found["message"]


def test_a_part_of_a_slang_module_is_compiled_through_its_module(run):
    write("m.slang", "module m;\n__include part;")
    write("part.slang", "implementing m;\npublic uint f() { return 1; }")
    head = '[shader("compute")] [numthreads(1, 1, 1)]'
    write("a.slang", f"import m; RWStructuredBuffer<uint> o; {head} void go() {{ o[0] = f(); }}")
    assert run(".") == (0, "1 module with valid control flow\n")


def test_an_entry_point_that_is_left_out_is_named(run):
    write("a.hlsl", "[numthreads(8, 1, 1)] void One() {}\n[numthreads(8, 1, 1)]\nvoid Two() {}")
    table('stage = "comp"\nentry = "One"', "a.hlsl")
    assert "a.hlsl:3:1: warning: the entry point Two was not" in run(".", "--format=concise")[1]
    table('stage = "comp"\nvariants = [{entry = "One"}, {entry = "Two"}]', "a.hlsl")
    assert "not checked" not in run(".")[1]


def test_a_namesake_of_a_header_is_not_taken_for_it(run):
    write("k.glsl", "void main() {}"), write("lib/k.glsl", "")
    write("a.comp", '#version 450\n#include "lib/k.glsl"\nvoid main() {}')
    (line,) = run(".", "--format=concise")[1].splitlines()
    assert line.startswith("./k.glsl:1:1: warning: nothing was checked")


def test_includers_are_found_from_a_subdirectory(run, program, monkeypatch):
    write("lib/k.glsl", "oops")
    write("gpu/a.comp", '#version 450\n#include "../lib/k.glsl"\nvoid main() {}')
    assert os.system(f"{program('git')} init -q && git add .") == 0
    monkeypatch.chdir("lib")
    assert run("--includers", "k.glsl")[0] == 1


@pytest.mark.parametrize(
    ("header", "note"), [("#pragma once\nvoid f() {}", "include guard"), ("\ufeff\n", "byte order")]
)
def test_a_limit_of_glslang_is_named(header, note, run, cli):
    write("h.glsl", header + "\n")
    write("a.comp", '#version 450\n#include "h.glsl"\n#include "h.glsl"\nvoid main() {}')
    command = "glslang -V '-P#extension GL_GOOGLE_include_directive : enable' {} -o {out}"
    assert note in cli("--compile", command, "a.comp").out
