"""Whatever a selected rule could not examine is a finding, in every format."""

import json
import shutil
from pathlib import Path

import pytest

import spvcfg
from devtools.generators import shapes
from devtools.generators.fragments import complete
from spvcfg._formats import FORMATS
from spvcfg._module.gaps import Reason
from spvcfg._rules.not_checked import why

from helpers import INVALID, ROOT, VALID, Vector, compile_file, compute, rules_of, silent, write

PLACEHOLDER = Vector("not-checked").data


def left_out(case):
    """Writes what one kind of silent pass needs, and returns the arguments to check it with."""
    if case == "stageless":
        return ["--sources", shutil.copytree(ROOT / "tests/silent/stageless", "shaders")]
    if case == "excerpt":
        return [write("a.spvasm", "%a = OpLabel\nOpBranch %b\n%b = OpLabel\nOpReturn\n")]
    if case == "undecoded":
        return ["--ignore", "malformed-module", write("a.spv", VALID[:-2])]
    if case == "uncompiled":
        return ["--sources", "--ignore", "compile", write("a.comp", compute("oops"))]
    if case == "no graph":
        return ["--ignore", "block-terminated", write("a.spv", Vector("block-terminated").data)]
    if case == "spirv-val stops":
        return ["--full", "--ignore", "construct-exit,hang,undefined", write("a.spv", INVALID)]
    if case == "no size":
        return [write("a.spv", PLACEHOLDER)]
    if case == "no size, after the triage":
        return [write("a.spv", VALID), write("b.spv", PLACEHOLDER), write("c.spv", PLACEHOLDER)]
    return ["--sources", write("a.comp", CAPS[Reason.INLINED_SIZE])]


@pytest.mark.parametrize(
    "case",
    [
        *("no size", "no size, after the triage", "stageless", "excerpt", "undecoded"),
        *("uncompiled", "no graph", "spirv-val stops", "too large"),
    ],
)
def test_every_format_says_it_and_strict_fails(case, cli, sources, oracle):
    arguments = left_out(case)
    for flags in (["-q"], *(["--format", each] for each in FORMATS)):
        status, out, _ = cli(*arguments, *flags)
        assert (status, "not-checked" in out) == (0, True), flags
    assert cli(*arguments, "--strict").status == 1
    assert "not-checked" not in cli(*arguments, "--ignore", "not-checked", "--format=concise").out


def test_the_page_says_it(cli):
    cli("graph", write("a.spv", PLACEHOLDER), "-o", "a.html")
    page = Path("a.html").read_text()
    assert "not-checked" in page and "No findings" not in page


def test_the_api_says_it():
    assert rules_of(spvcfg.validate(PLACEHOLDER)) == ["not-checked"]
    assert not spvcfg.validate(PLACEHOLDER, strict=True).valid
    assert spvcfg.validate(PLACEHOLDER, strict=True, workgroup_size=64).findings == ()


def test_text_prints_one_for_each_reason_with_a_count(cli):
    paths = [write(f"{number}.spv", PLACEHOLDER) for number in range(6)]
    out = cli(*paths).out
    assert (out.count("warning[not-checked]"), "holds for 5 more, in 1.spv" in out) == (1, True)
    assert out.endswith("(6 warnings); workgroup memory: 6 not checked for races\n")
    assert cli(*paths, "--format=concise").out.count("[not-checked]") == 6


def test_the_triage_changes_no_finding(cli):
    paths = [write(f"{number}.spv", PLACEHOLDER) for number in range(2)]
    together, alone = (json.loads(cli(*each, "--format=json").out) for each in (paths, paths[:1]))
    assert together["modules"][0] == alone["modules"][0]


def test_an_ignored_file_does_not_stand_for_the_others(cli):
    write("spvcfg.toml", 'strict = true\n[per-file-ignores]\n"a.spv" = ["not-checked"]')
    status, out, _ = cli(write("a.spv", PLACEHOLDER), write("b.spv", PLACEHOLDER))
    assert (status, "--> b.spv" in out, "a.spv" in out) == (1, True, False)


def test_it_goes_with_the_rules_that_were_selected(cli):
    path = write("a.spv", PLACEHOLDER)
    assert cli(path, "--strict", "--select", "race-shared").status == 1
    assert cli(path, "--strict", "--select", "phi").status == 0
    assert cli(path, "--quick", "-q") == (0, "", "")
    assert "select those too" in cli(path, "--select", "not-checked").err
    assert cli("fix", "--strict", "--diff", path).status == 0


def test_a_baseline_accepts_it_and_the_summary_still_counts_it(cli):
    path = write("a.spv", PLACEHOLDER)
    cli(path, "--strict", "--write-baseline", "known.json")
    status, out, _ = cli(path, "--strict", "--baseline", "known.json")
    assert (
        status,
        out.endswith("1 finding in the baseline; workgroup memory: 1 not checked for races\n"),
    ) == (
        0,
        True,
    )


def test_the_help_names_the_constants_to_give(found):
    head = "layout(constant_id = 7) const uint OTHER = 1;"
    (finding,) = found(
        write("a.comp", compute("tile[t + 99] = OTHER;", head, "local_size_x_id = 3"))
    )
    assert finding["help"].endswith("the size is set by the constant 3")


def test_each_entry_point_is_named(found):
    entry = '[shader("compute")] [numthreads({}, 1, 1)] void {}(uint t : SV_GroupIndex) {{ s[t] = t; }}\n'
    entries = entry.format(1, "one") + entry.format(64, "whole") + entry.format(1, "two")
    findings = found(write("a.slang", f"groupshared uint s[64];\n{entries}"))
    assert [(each["function"]["name"], each["source"]["line"]) for each in findings] == [
        ("one", 2),
        ("two", 4),
    ]


@pytest.mark.parametrize("name", ["a.comp", "a.spv"])
def test_a_recorded_error_that_hides_the_whole_file_is_not_clean(name, sources):
    write(name, compute("oops") if name == "a.comp" else VALID[:-2])
    assert "not-checked will stay" in sources(name, "--write-baseline", "known.json").err
    status, out, _ = sources(name, "--baseline", "known.json")
    assert (status, "error[not-checked]" in out, "no module checked" in out) == (1, True, True)
    assert sources(name, "--baseline", "known.json", "--no-strict").status == 0


def test_a_word_in_a_comment_skips_no_file(found):
    assert [each["rule"] for each in found(write("a.slang", silent("impl.slang")))] == [
        "race-shared"
    ]


def test_a_part_of_a_module_is_checked_only_through_it(sources):
    write("part.slang", "implementing m;\npublic uint f() { return 1; }")
    write(
        "m.slang",
        'module m;\n__include part;\n[shader("compute")] [numthreads(1, 1, 1)] void go() {}',
    )
    assert (sources(".").status, sources("part.slang").status) == (0, 1)


def test_only_what_looks_like_a_shader_is_left_out(found):
    write("a.comp", compute("")), write("logo.ps", "%!PS\n"), write("Main.fs", "let x = 1\n")
    write("blur.fs", "#version 330\nvoid main() {}")
    assert [each["rule"] for each in found(".")] == ["not-checked"]
    assert found(".", "--exclude", "blur.fs") == []


def test_a_command_leaves_files_out_too(cli, sources):
    shutil.copytree(ROOT / "tests/silent/stageless", "s")
    out = cli("--compile", "glslang -V {} -o {out}", "s", "--format=concise").out
    assert [line.partition(":")[0] for line in out.splitlines()] == ["s/b.hlsl", "s/c.glsl"]


def nested(count, call):
    calls = "".join(f"void f{n + 1}() {{ f{n}(); }} " for n in range(count))
    return f"void f0() {{ {call} }} {calls}"


def each_of(count, text, joint=" "):
    return joint.join(text.replace("#", str(number)) for number in range(count))


CAPS = {
    Reason.OUT_OF_BOUNDS: compute("tile[t + 1] = 1;"),
    Reason.LEAVES: compute("float a[5000]; a[0] = 1; v[t] = a[1];"),
    Reason.UNDEFINED_USES: compute(
        "float u; " + each_of(130, "use(u);"),
        f"void use(float x) {{ {each_of(130, 'v[#] = x;')} }}",
    ),
    Reason.UNDEFINED_SOURCES: compute(
        f"float {each_of(9, 'u#', ', ')}; v[0] = {each_of(9, 'u#', ' + ')};"
    ),
    Reason.INLINED_SIZE: compute(
        "f24();",
        "void f0() { float x = v[0]; }"
        + "".join(f"void f{n + 1}() {{ f{n}(); f{n}(); }}" for n in range(24)),
    ),
    Reason.TOO_MANY_CAUSES: compute(each_of(10, "if (t == n + #) return;") + " barrier();"),
    Reason.TOO_MANY_FINDINGS: compute(
        each_of(1100, "tile[t] = #; v[t] = tile[63 - t]; barrier();")
    ),
}


@pytest.mark.parametrize("reason", CAPS, ids=lambda reason: reason.key)
def test_a_cap_that_can_hide_a_fault_is_reported(reason, found):
    findings = found(write("a.comp", CAPS[reason]), "--ignore=index-bounds")
    messages = [each["message"] for each in findings]
    assert any(each.endswith(why(reason)) for each in messages), messages


@pytest.mark.parametrize(
    ("name", "rule"), [("hang100.comp", "hang-loop"), ("deepundef30.comp", "undefined-value")]
)
def test_many_loops_and_deep_calls_are_checked(name, rule, found):
    assert {each["rule"] for each in found(write(name, silent(name)))} == {rule}


def test_merges_that_put_a_block_ahead_of_its_dominator_are_reported(oracle, cli):
    text = complete("""%entry = OpLabel  OpSelectionMerge %join None  OpSwitch %one %loop
        %loop = OpLabel  OpBranch %join
        %join = OpLabel  OpBranch %loop""")
    assert cli("--write-baseline", "known.json", write("a.spvasm", text)).status == 0
    assert f'"{Reason.BLOCK_ORDER.key} / OpLabel"' in Path("known.json").read_text()


def test_a_recursive_call_is_reported(oracle):
    text = complete("""%main = OpFunction %void None %fn
        %entry = OpLabel  %slot = OpVariable %int_ptr Function
        %first = OpFunctionCall %void %again  OpReturn  OpFunctionEnd
        %again = OpFunction %void None %fn  %body = OpLabel
        %inner = OpFunctionCall %void %again  OpReturn  OpFunctionEnd""")
    assert [each.message for each in spvcfg.validate(text.encode()).findings][-1].endswith(
        why(Reason.RECURSION)
    )


def test_a_protocol_is_followed_through_deep_calls(program):
    head = "#version 460\n#extension GL_EXT_mesh_shader : require\nlayout(local_size_x = 1) in;\n"
    text = head + nested(40, "if (gl_WorkGroupID.x > 0) EmitMeshTasksEXT(1, 1, 1);")
    data = compile_file(program, write("a.task", text + "void main() { f40(); }"))
    assert rules_of(spvcfg.validate(data, select=["once"])) == ["once-emit-tasks"]


def test_a_function_with_a_recorded_error_is_not_taken_for_portable(cli):
    write("a.spv", shapes.build("violations", 1))
    cli("a.spv", "--write-baseline", "known.json")
    assert "for portability" in cli("a.spv", "--portable", "--baseline", "known.json").out


def test_every_reason_has_its_words():
    assert all(map(why, Reason))


@pytest.mark.parametrize(("iteration", "rules"), [(1999, ["race-shared"]), (2000, [])])
def test_a_loop_of_a_fixed_length_is_run_to_its_end(iteration, rules, found):
    body = f"tile[t] = i; if (i != {iteration}) barrier(); v[t] += tile[63 - t]; barrier();"
    findings = found(write("a.comp", compute(f"for (uint i = 0; i < 2000; i++) {{ {body} }}")))
    assert [each["rule"] for each in findings] == rules


def test_a_loop_whose_length_an_input_decides_is_not_cut(found):
    body = "tile[t] = v[t]; if (i != 5000) barrier(); v[t] = tile[63 - t]; barrier();"
    (finding,) = found(write("a.comp", compute(f"for (uint i = 0; i < n; i++) {{ {body} }}")))
    assert (finding["rule"], finding["witness"]["inputs"][0]["value"]) == ("race-shared", "5002")


def test_a_comment_accepts_an_overrun(found):
    text = compute("tile[t + 1] = 1; // spvcfg: ignore[index-bounds]")
    assert [each["rule"] for each in found(write("a.comp", text))] == ["not-checked"]
    assert found(write("a.comp", text.replace("bounds]", "bounds, not-checked]"))) == []


def test_a_loop_that_never_ends_is_still_checked(found):
    text = compute("for (;;) tile[t / 2] = t; // spvcfg: ignore[hang-loop]")
    assert [each["rule"] for each in found(write("a.comp", text))] == ["race-shared"]


def test_a_run_with_other_rules_leaves_it_in_the_baseline(cli):
    path = write("a.spv", PLACEHOLDER)
    cli(path, "--write-baseline", "known.json")
    recorded = Path("known.json").read_text()
    assert cli(path, "--baseline", "known.json", "--select", "phi").err == ""
    for flags in (["--select", "phi"], ["--ignore", "hang"], []):
        cli(path, "--write-baseline", "known.json", *flags)
        assert Path("known.json").read_text() == recorded


@pytest.mark.parametrize("name", ["a.hlsl", "a.slang"])
def test_an_entry_point_is_known_by_its_system_values(name, found):
    write("types.h", "struct Colour { float4 c : SV_Target; };\n")
    text = """#include "types.h"
    Colour helper() { Colour made; made.c = 1; return made; }
    float unused(float x) { return x; }
    [shader("fragment")] Colour checked() { return helper(); }
    Colour by_struct() { return helper(); }
    void by_parameter(out Colour made) { made = helper(); }
    float4 by_result() : SV_Target { return 1; }
    """
    table = '[[shaders]]\nfiles = ["*.hlsl"]\nstage = "frag"\nentry = "checked"'
    write("spvcfg.toml", table)
    names = [each["message"].split()[3] for each in found(write(name, text))]
    assert names == ["by_struct", "by_parameter", "by_result"]


def test_a_shared_suffix_counts_by_its_text(found):
    write("a.comp", compute("")), write("Maths.fs", "let v = vec3(1, 2, 3)")
    write("View.cs", 'class View { string s = "void main() { gl_Position = p; }"; }')
    for name in ("b.cs", "c.vertex", "d.tcs"):
        write(name, "// licence\n#version 450\n")
    assert len(found(".")) == 3


def test_a_variant_that_does_not_compile_is_named(sources, found):
    write("a.comp", compute("#ifdef BAD\noops;\n#endif"))
    write("spvcfg.toml", '[[shaders]]\nfiles = ["*"]\nvariants = [{}, {defines = {BAD = 1}}]')
    sources("a.comp", "--write-baseline", "known.json")
    (left,) = found("a.comp", "--baseline", "known.json")
    assert ("in some variants" in left["message"], left["variants"]) == (True, ["BAD=1"])


RACE = "{ tile[t] = v[t]; v[t] = tile[63 - t]; }"
OF_GUARDS = """#extension GL_KHR_shader_subgroup_basic : enable
layout(constant_id = 0) const bool C = false; shared uint flag;"""


@pytest.mark.parametrize(
    "guard",
    [
        "uint k = 0; if (n == 5) k++; if (m == 7) k++; if (k == 2)",
        "if (t == 0) { flag = 0; if (n == 5) flag++; if (m == 7) flag++; } barrier(); if (flag == 2)",
        "for (uint i = 0; i < n; i++) if (i == 5000)",
        "if (gl_SubgroupSize == 8)",
    ],
)
def test_an_access_that_other_inputs_may_reach_is_not_dead(guard, found):
    assert [each["rule"] for each in found(write("a.comp", compute(guard + RACE, OF_GUARDS)))] == [
        "race-shared"
    ]


@pytest.mark.parametrize(
    ("guard", "flags"),
    [
        ("if (t >= 64)", []),
        ("if (C)", []),
        ("if (C)", ["--spec", "C=false"]),
        ("if (gl_SubgroupSize == 8)", ["--subgroup-size", "32,64"]),
    ],
)
def test_an_access_that_nothing_can_reach_is_dead(guard, flags, found):
    assert found(write("a.comp", compute(guard + RACE, OF_GUARDS)), *flags) == []


def test_an_overrun_hides_no_race(found):
    findings = found(write("a.comp", compute("if (n > 0) { tile[t + 1] = v[t]; v[t] = tile[t]; }")))
    assert {"race-shared", "index-bounds"} <= {each["rule"] for each in findings}
