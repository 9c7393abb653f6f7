"""The rules on uniformity, as users meet them: from GLSL, and in every form of report."""

import json
from functools import partial

import pytest

import spvcfg
from devtools.generators import hazards
from devtools.scripts import uniformity_table
from devtools.trials import counting, divergence
from devtools.trials import repairs as trials
from spvcfg._base.options import DEFAULTS
from spvcfg._binary import grammar

from helpers import OF_PATHS, ROOT, Vector, compile_file, rules_of, write

CASES = ROOT / "tests/uniformity/cases"
EXPECTED = [row.split("\t")[:2] for row in (CASES / "EXPECTED.tsv").read_text().splitlines()[1:]]
BARRIER, INDEX = Vector("uniform-barrier"), Vector("uniform-index")
CHANGED_BY_THE_OPTIMISER = ("subgroup-op-in-break-block.bad.comp", "ignore-hides-return.comp")
HEADS = {
    "comp": "layout(local_size_x = 64) in; shared uint common_;\n"
    "#define lane gl_LocalInvocationIndex",
    "frag": "layout(location = 0) in vec2 uv; layout(location = 1) flat in uint part;\n"
    "layout(location = 0) out vec4 colour; layout(binding = 1) uniform sampler2D maps[8];",
}


@pytest.fixture
def glsl(program):
    def compiled(text, stage="comp", *flags):
        extensions = "KHR_shader_subgroup_arithmetic", "KHR_shader_subgroup_vote"
        extensions += "KHR_shader_subgroup_ballot", "EXT_nonuniform_qualifier"
        head = ["#version 460", *(f"#extension GL_{each} : enable" for each in extensions)]
        buffer = "layout(binding = 0) buffer Data { uint n; uint data[]; };"
        path = write(f"a.{stage}", "\n".join([*head, HEADS[stage], buffer, text, ""]))
        return compile_file(program, path, *flags or ["-g"])

    return compiled


@pytest.mark.parametrize(("name", "rule"), EXPECTED)
def test_reported_faults_and_their_cures(name, rule, program, oracle):
    if name.endswith(".spvasm"):
        forms = [oracle.assemble((CASES / name).read_bytes(), "vulkan1.2", False)]
    else:
        first = ["-g"] * name.startswith("ignore")  # comments need the source
        forms = [compile_file(program, CASES / name, *flags) for flags in (first, ["-gVS"])]
    if name not in CHANGED_BY_THE_OPTIMISER:
        forms.append(divergence.optimised(forms[0]))
    for data in forms:
        report = spvcfg.validate(data)
        gaps = ["not-checked"] * (report.simulation == "no-workgroup-size")
        assert (rules_of(report), report.valid) == (gaps + [rule] * (rule != "-"), True)


@pytest.mark.parametrize(
    ("body", "is_reported"),
    [
        ("if (gl_WorkGroupID.x > n) return;", False),
        ("if (gl_LocalInvocationID.y > n) return;", False),  # the workgroup is 1 high
        ("if (data[lane] > 0) return;", True),
        ("if (lane == 0) common_ = data[lane]; barrier(); if (common_ > 0) return;", False),
        ("if (atomicAdd(n, 1) > 0) return;", True),
        ("if (subgroupAny(lane > n)) return;", True),
        ("if (gl_SubgroupID > 0) return;", True),
        ("uint x = lane; data[x] = 0; x = n; if (x > 0) return;", False),
        ("uvec2 v = uvec2(lane, n); if (v.y > 0) return;", False),
        ("uint x = 0; if (lane > 0) x = 1; if (x > 0) return;", True),
        ("uint i = 0; while (i < lane) i++; if (i > n) return;", True),
        ("for (uint i = 0; i < n; i++) { barrier(); if (lane > i) continue; data[i] = 0; }", False),
        ("for (uint i = 0; i < lane; i++) data[i] = 0;", False),
        ("do { if (lane > n) break; data[0] = 0; } while (false);", False),
        ("uint x; uint y = uaddCarry(lane, n, x); if (x > 0) return;", True),
    ],
)
def test_what_parts_them_ahead_of_a_barrier(body, is_reported, glsl):
    data = glsl(f"void main() {{ {body} barrier(); }}")
    for form in (data, divergence.optimised(data)):
        assert rules_of(spvcfg.validate(form)) == ["uniform-barrier"] * is_reported


def test_a_finding_tells_its_chain_across_calls(glsl, cli):
    glsl(
        "uint twice(uint x) { return 2 * x; }\n"
        "void wait() { barrier(); barrier(); }\n"
        "void main() {\n"
        "    if (twice(n) > 9) wait();\n"
        "    uint mine = twice(lane);\n"
        "    if (mine > 9)\n"
        "        return;\n"
        "    wait();\n"
        "}"
    )
    (finding,) = spvcfg.validate("a.spv").findings
    told = [(link.source.text.strip(), link.message) for link in finding.chain]
    assert told == [
        ("void wait() { barrier(); barrier(); }", "waits for the whole workgroup"),
        ("wait();", "through this call"),
        ("return;", "only some return here"),
        ("if (mine > 9)", "invocations diverge here"),
        ("uint mine = twice(lane);", "so %mine varies"),
        ("uint mine = twice(lane);", "through this call"),
        ("uint mine = twice(lane);", "gl_LocalInvocationIndex varies within a workgroup"),
    ]
    assert "1 more instruction" in finding.notes[-1]
    assert all(text in cli("a.spv").out for pair in told for text in pair)
    (as_json,) = json.loads(cli("a.spv", "--format=json").out)["modules"][0]["findings"]
    assert [each["source"]["line"] for each in as_json["chain"]] == [10, 16, 15, 14, 13, 13, 13]
    (result,) = json.loads(cli("a.spv", "--format=sarif").out)["runs"][0]["results"]
    assert len(result["codeFlows"][0]["threadFlows"][0]["locations"]) == len(told)


def test_each_varying_call_of_a_helper_has_its_finding(glsl):
    calls = "if (lane > 1) wait();\nif (n > 1) wait();\nif (lane > 2) outer();"
    data = glsl(
        f"void wait() {{ barrier(); }} void outer() {{ wait(); }}\nvoid main() {{\n{calls} }}"
    )
    branches = [
        link.source.text[:13]
        for finding in spvcfg.validate(data).findings
        for link in finding.chain
        if link.message == "invocations diverge here"
    ]
    assert sorted(branches) == ["if (lane > 1)", "if (lane > 2)"]


def test_the_verdict_changes_only_under_strict(cli):
    assert (cli(BARRIER.path).status, cli("--strict", BARRIER.path).status) == (0, 1)
    assert cli("--strict", "--ignore", "uniform", BARRIER.path, INDEX.path).status == 0
    assert cli(BARRIER.path, INDEX.path).out.count("warning[uniform-") == 2
    assert spvcfg.fix(BARRIER.data).data == BARRIER.data


def test_diff_and_reduce_pass_over_hazards(cli, oracle):
    assert cli("diff", BARRIER.path).status == 0
    assert "nothing to keep" in cli("reduce", BARRIER.path, "-o", "small.spv").err
    assert cli("reduce", BARRIER.path, "-o", "small.spv", "--rule", "uniform-barrier").status == 0
    assert rules_of(spvcfg.validate("small.spv")) == ["uniform-barrier"]


@pytest.mark.parametrize(
    ("first", "second", "is_accepted"),
    [
        ("", "// spvcfg: ignore[uniform-barrier]", True),
        ("/* spvcfg:ignore[uniform-lanes, uniform-barrier] n is 64 */", "", True),
        ("", "// spvcfg: ignore[uniform]", True),
        ("", "// spvcfg: ignore[uniform-lanes]", False),
        ("", "// spvcfg: ignore[uni]", False),
    ],
)
@pytest.mark.parametrize("debug", ["-g", "-gVS"])
def test_a_comment_in_the_source_accepts_a_finding(first, second, is_accepted, debug, glsl):
    text = f"void main() {{\nif (lane >= n) {first}\nreturn;\nbarrier(); {second}\n}}"
    report = spvcfg.validate(glsl(text, "comp", debug), strict=True)
    assert report.valid == is_accepted
    assert ("'uni', which is no rule" in str(report)) == ("[uni]" in second)


@pytest.mark.parametrize("accepted", [0, 1])
def test_a_comment_accepts_only_its_own_instruction(accepted, glsl):
    comments = ["// spvcfg: ignore[uniform-barrier]" * (n == accepted) for n in range(2)]
    text = "void main() {{\nif (lane >= n) {{\nbarrier(); {}\nbarrier(); {}\n}}\n}}"
    (finding,) = spvcfg.validate(glsl(text.format(*comments), "comp", "-g")).findings
    assert finding.source.text.strip() == "barrier();"
    assert not any("more instruction" in note for note in finding.notes)


def test_a_loops_own_test_is_called_its_exit(glsl):
    text = "void main() { for (uint i = 0; i < lane; i++) barrier(); }"
    (finding,) = spvcfg.validate(glsl(text, "comp", "-g")).findings
    assert ("the loop's exit" in finding.message, "number of iterations" in finding.help) == (
        True,
        True,
    )


def test_a_comment_in_assembly_accepts_a_warning_but_no_error(oracle):
    for name, is_accepted in (
        ("uniform-index", True),
        ("weights-nonzero", True),
        ("case-order", False),
    ):
        text = Vector(name).text.replace("; expect:", f"; spvcfg: ignore[{name}]").encode()
        assert spvcfg.validate(text, strict=True).valid == is_accepted
        assert (spvcfg.fix(text, strict=True).data == text) == is_accepted


def test_baselines_and_per_file_ignores(cli):
    write("a.spv", BARRIER.data)
    assert cli("--strict", "a.spv", "--write-baseline", "known.json").status == 0
    assert cli("--strict", "a.spv", "--baseline", "known.json").status == 0
    write("spvcfg.toml", 'strict = true\n[per-file-ignores]\n"a.spv" = ["uniform-barrier"]\n')
    write("b.spv", BARRIER.data)
    assert (cli("a.spv").status, cli("b.spv").status) == (0, 1)


@pytest.mark.parametrize(
    ("declared", "access", "capability"),
    [
        ("", "texture(maps[part], uv)", "SampledImage"),
        (
            "uniform texture2D t[8]; layout(binding = 3) uniform sampler s;",
            "texture(sampler2D(t[part], s), uv)",
            "SampledImage",
        ),
        ("layout(rgba8) uniform image2D t[8];", "imageLoad(t[part], ivec2(0))", "StorageImage"),
        ("uniform samplerBuffer t[8];", "texelFetch(t[part], 0)", "UniformTexelBuffer"),
        ("layout(rgba8) uniform imageBuffer t[8];", "imageLoad(t[part], 0)", "StorageTexelBuffer"),
        (
            "layout(r32ui) uniform uimage2D t[8];",
            "vec4(imageAtomicAdd(t[part], ivec2(0), 1))",
            "StorageImage",
        ),
        ("uniform U { vec4 v; } t[8];", "t[part].v", "UniformBuffer"),
        ("buffer B { vec4 v; } t[8];", "t[part].v", "StorageBuffer"),
    ],
)
@pytest.mark.parametrize("env", ["vulkan1.1", "vulkan1.2"])
def test_fix_adds_non_uniform(declared, access, capability, env, glsl, oracle):
    text = f"{declared and 'layout(binding = 2)'} {declared} void main() {{ colour = {access}; }}"
    before = glsl(text, "frag", "--target-env", env)
    assert [each.fixable for each in spvcfg.validate(before).findings] == [True]
    result = spvcfg.fix(before, strict=True)
    said = [each.message for each in result.repairs]
    assert f"declare {capability}ArrayNonUniformIndexing" in said
    assert result.data.count(b"SPV_EXT_descriptor_indexing") == (env == "vulkan1.1")
    assert not spvcfg.validate(result.data).findings
    assert oracle.validate(result.data, DEFAULTS._replace(target_env=env)) is None
    start = 4 * spvcfg.load(before)._view.functions[0].start.offset
    assert result.data.endswith(before[start:])


def test_fix_moves_no_code_and_says_so():
    result = spvcfg.fix(BARRIER.data, strict=True)
    assert (result.data, result.report.valid) == (BARRIER.data, False)
    assert "only the author knows" in result.refusals[0].reason


def test_every_instruction_in_doubt_is_named(cli, oracle):
    path = CASES / "subgroup-sum-on-loop-exit.spvasm"
    lines = [
        n for n, text in enumerate(path.read_text().split("\n"), 1) if "NonUniformIAdd" in text
    ]
    assert [each.source.line for each in spvcfg.fix(path).doubts] == lines[-2:]
    assert cli("fix", "--diff", path).out.count("in doubt, at") == 2


@pytest.mark.parametrize(
    ("body", "is_safe"),
    [
        ("if (lane > n) data[0] = subgroupAdd(lane); barrier();", True),
        ("for (uint i = 0; i < n; i++) data[i] = 0; data[0] = subgroupAdd(lane);", True),
        ("for (uint i = 0; i < lane; i++) data[i] = 0; data[0] = subgroupAdd(lane);", False),
        (
            "for (uint i = 0; i < lane; i++) data[i] = 0; barrier(); data[0] = subgroupAdd(lane);",
            True,
        ),
        (
            "if (n > 0) for (uint i = 0; i < lane; i++) data[i] = 0; data[0] = subgroupAdd(lane);",
            True,
        ),
    ],
)
def test_only_real_doubt_waits_for_unsafe(body, is_safe, glsl):
    bare = trials.unstructured.without_merges(glsl(f"void main() {{ {body} }}"))
    assert spvcfg.fix(bare).report.valid == is_safe


def test_the_facts_are_public(glsl, cli):
    text = "void main() { if (part > n) colour = vec4(1); if (uv.x > 0) colour = vec4(2); }"
    module = spvcfg.load(glsl(text, "frag"))
    facts, (entry, first, join, second, end) = module.uniformity("main"), module.functions[0].blocks
    assert facts.scopes == facts.block(end) == ("group", "primitive", "subgroup", "quad")
    assert facts.branch(entry) == facts.block(first) == ("primitive", "quad")
    assert facts.value(join.instructions[-1].operands[0]) == facts.block(second) == ()
    assert facts.value(entry.id) is facts.value(1 << 40) is None
    with pytest.raises(KeyError):
        module.uniformity("other")
    assert "[branch uniform only by primitive and quad]" in cli("inspect", "a.spv").out
    (function,) = json.loads(cli("inspect", "a.spv", "--format=json").out)["functions"]
    assert function["blocks"][1]["uniform_over"] == ["primitive", "quad"]
    assert "it has main" in cli("inspect", "a.spv", "--entry-point", "other").err


@pytest.mark.parametrize("name", hazards.SHAPES)
def test_hard_shapes_are_valid_and_reported(name, oracle):
    data = hazards.build(name, 30)
    assert oracle.validate(data, DEFAULTS) is None
    found = spvcfg.validate(data, ignore=[*OF_PATHS, "not-checked"])
    assert set(rules_of(found)) == {"uniform-barrier"}


def test_past_its_budget_the_analysis_is_coarse_and_says_so():
    report = spvcfg.validate(hazards.build("deep nests of many variables", 3000))
    assert any("not followed along the flow" in note for note in report.findings[0].notes)


def passed(trial, count, is_plain=False):
    counts = counting.total(partial(trial, 0, is_plain), range(count))
    assert not counting.remarks(counts, "FAILED")
    return counts


def test_nothing_that_diverges_is_missed(program):
    program("spirv-opt")
    counts = passed(divergence.hazards_trial, 150)
    for form in ("unoptimised", "optimised"):
        assert counts[f"{form}: instructions seen to diverge"] > 50
        assert counts[f"{form}: uniform by construction, and reported"] == 0


def test_the_twin_agrees():
    assert (
        passed(lambda seed, _, number: divergence.twin_trial(seed, number), 200)[
            "instructions reported"
        ]
        > 200
    )


def test_safe_repairs_keep_the_company():
    counts = passed(divergence.repairs_trial, 120, is_plain=True)
    assert counts["safe repairs"] > 3 * counts["unsafe repairs"] > 0


def test_every_name_of_the_grammar_is_classified_once():
    tables = grammar.INSTRUCTIONS, grammar.ENUMS["BuiltIn"], grammar.EXTENDED_SETS
    assert uniformity_table.unclassified(*tables) == []
    names = [name for each in uniformity_table.INSTRUCTIONS for name in each.names.split()]
    assert len(names) == len(grammar.INSTRUCTIONS)
    newer = {1: ("OpNew", ())}, {1: ("NewId", ())}, {"GLSL.std.450": {99: ("Newer", ())}}
    assert uniformity_table.unclassified(*newer) == ["OpNew", "NewId", "Newer"]


@pytest.mark.parametrize(
    ("body", "is_reported"),
    [
        ("if (n > 0) return; barrier(); n = 1;", True),
        ("if (n > 0) return; barrier(); data[0] = 1;", False),
        ("if (data[gl_WorkGroupID.x] > 0) return; barrier(); data[gl_WorkGroupID.x] = 1;", False),
        ("if (subgroupAdd(1) > n) return; barrier();", False),  # 64 fills every subgroup
    ],
)
def test_a_buffer_varies_where_other_workgroups_write_it(body, is_reported, glsl):
    data = glsl(f"void main() {{ {body} }}")
    assert rules_of(spvcfg.validate(data)) == ["uniform-barrier"] * is_reported


def test_a_broadcast_after_the_trace_is_uniform(program):
    lines = (CASES / "broadcast-before-trace.rgen").read_text().split("\n")
    start, broadcast = lines[7].split("{")
    lines[7:9] = [start + "{", lines[8], broadcast]
    assert not spvcfg.validate(compile_file(program, write("a.rgen", "\n".join(lines)))).findings


@pytest.mark.parametrize(("other", "found"), [("%b", ["uniform-index"]), ("%a", [])])
def test_a_select_between_buffers_is_a_choice_of_descriptor(other, found, oracle):
    text = (CASES / "buffer-through-parameter.spvasm").read_text()
    choice = f"%is = OpIEqual %bool %i %c0\n%e = OpSelect %pB %is %a {other}"
    text = text.replace("%e = OpAccessChain %pB %bufs %i", choice).replace(
        "StorageBuffer\n", "\n", 1
    )
    assert rules_of(spvcfg.validate(text.encode())) == found


def test_several_constants_for_the_size_are_not_trusted(oracle):
    text = BARRIER.text.replace("OpDecorate", "OpDecorate %s BuiltIn WorkgroupSize\nOpDecorate", 1)
    text = text.replace("OpDecorate", "OpDecorate %t BuiltIn WorkgroupSize\nOpDecorate", 1)
    sizes = "%v3 = OpTypeVector %int 3\n%s = OpConstantComposite %v3 %one %one %one\n"
    sizes += "%t = OpConstantComposite %v3 %workgroup %one %one\n"
    text = text.replace("%main = OpFunction", f"{sizes}%main = OpFunction")
    assert rules_of(spvcfg.validate(text.encode())) == ["uniform-barrier"]


def test_a_return_that_was_inlined_is_still_called_a_return(program, cli):
    path = ROOT / "tests/faults/return-before-sync.comp.hlsl"
    write("a.spv", divergence.optimised(compile_file(program, path, "-D", "-e", "main", "-g")))
    (finding,) = spvcfg.validate("a.spv").findings
    assert ("an earlier return" in finding.message, "than return" in finding.help) == (True, True)
    assert "hlsl:8: only some return here" in cli("a.spv", "--format=github").out


def test_mesh_instructions_are_named_and_cited_as_such(program):
    text = """#version 460
        #extension GL_EXT_mesh_shader : require
        layout(local_size_x = 32) in;
        void main() { if (gl_LocalInvocationIndex > 0) EmitMeshTasksEXT(0, 0, 0); barrier();
            EmitMeshTasksEXT(1, 1, 1); }"""
    said = str(spvcfg.validate(compile_file(program, write("a.task", text))))
    assert ("an earlier OpEmitMeshTasksEXT" in said, "SPV_EXT_mesh_shader" in said) == (True, True)
    assert ("discard" in said, "cooperative" in said) == (False, False)


def test_the_end_of_a_debug_scope_may_follow_a_return(glsl):
    helper = "uint f(uint x) { if (x > 0) return 1; return 2; }"
    data = divergence.optimised(glsl(f"{helper} void main() {{ data[0] = f(n); }}", "comp", "-gV"))
    assert spvcfg.validate(data, strict=True).findings == ()


@pytest.mark.parametrize(("flags", "status"), [([], 1), (["--target-env", "vulkan1.3"], 0)])
def test_sources_are_compiled_so_that_a_discard_shows(flags, status, program, cli):
    command = f"{program('glslang')} -V -g --target-env {{env}} {{}} -o {{out}}"
    done = cli("--strict", "--compile", command, CASES / "sample-after-discard.bad.frag", *flags)
    assert (done.status, 'target-env = "vulkan1.3"' in done.out) == (status, bool(status))
