"""Races on workgroup memory, and witnesses of divergence."""

import json
from functools import partial
from xml.etree import ElementTree

import pytest

import spvcfg
from devtools.generators.unstructured import without_merges
from devtools.oracles import oclgrind
from devtools.trials import arithmetic, counting, races
from devtools.trials.divergence import optimised

from helpers import ROOT, assert_screening_hides_nothing, compile_file, rules_of, write

CASES = ROOT / "tests/execution/cases"
EXPECTED = [row.split("\t")[:3] for row in (CASES / "EXPECTED.tsv").read_text().splitlines()[1:]]
MISSING = "shared uint s[64]; void main() {\ns[t] = src[t];\ndst[t] = s[63 - t];\n}"


@pytest.mark.parametrize(("name", "rule", "options"), EXPECTED)
def test_reported_faults_and_their_fixes(name, rule, options, program, oracle, cli):
    if name.endswith(".spvasm"):
        forms = [oracle.assemble((CASES / name).read_bytes(), "spv1.0", False)]
    else:
        forms = [compile_file(program, CASES / name, *flags) for flags in ([], ["-gVS"])]
    if name.startswith("tensor"):  # glslang's debug information for a tensor names the id 0
        del forms[1]
    if rule.startswith(("race-", "uniform-", "-")):  # the optimiser removes what is undefined
        forms.append(optimised(forms[0]))
    for data in forms:
        status, out, _ = cli("check", "--format=json", *options.split(), write("a.spv", data))
        found = {each["rule"] for each in json.loads(out)["modules"][0]["findings"]}
        assert (status, found) == (0, {rule} - {"-"})
    assert_screening_hides_nothing(forms[0])


# Each races without its barrier BAR, and not with it.
HARDER = {
    "two dimensions": """layout(local_size_x = 8, local_size_y = 8) in; shared uint s[8][9];
        void main() { uvec2 p = gl_LocalInvocationID.xy; s[p.y][p.x] = src[t]; BAR dst[t] = s[p.x][p.y]; }""",
    "callees": """shared uint s[64]; void put(uint i, uint v) { s[i] = v; } uint get(uint i) { return s[i ^ 1u]; }
        void main() { put(t, src[t]); BAR dst[t] = get(t); }""",
    "double buffers": """shared uint s[2][64]; void main() { uint sum = 0;
        for (uint i = 0; i < count; i++) { s[i & 1u][t] = src[i * 64 + t]; barrier(); sum += s[i & 1u][63 - t]; }
        BAR s[0][t] = sum; barrier(); dst[t] = s[0][0]; }""",
    "slots from atomics": """shared uint n, s[64]; void main() { if (t == 0) n = 0; barrier();
        if (src[t] > count) s[atomicAdd(n, 1u)] = t; BAR if (t < n) dst[t] = s[t]; }""",
    "one value of an input": """shared uint s[64]; void main() { s[t] = src[t];
        if (mode != 12345u) barrier(); else { BAR } dst[t] = s[63 - t]; }""",
    "a case of a switch": """shared uint s[64]; void main() { s[t] = src[t];
        switch (mode) { case 77: BAR dst[t] = s[t / 2]; break; default: dst[t] = s[t]; } }""",
    "a later workgroup": """shared uint s[64]; void main() { s[t] = src[t];
        if (gl_WorkGroupID.y == 9) { BAR dst[t] = s[0]; } }""",
    "a float steers": """shared float s[64]; void main() { s[t] = float(t);
        if (sqrt(float(count)) > 0.5) { BAR dst[t] = uint(s[uint(float(t) * 0.5)]); } }""",
    "bytes and 64-bit indexes": """shared uint8_t s[64]; void main() { uint64_t i = uint64_t(t) << 33;
        s[uint(i >> 33)] = uint8_t(t); BAR dst[t] = s[uint((i >> 34))]; }""",
    "one component": """shared uvec4 s[64]; void main() { s[t].xyz = uvec3(t); barrier(); s[t].w = t;
        uint other = s[63 - t].x; BAR dst[t] = other + s[63 - t].w; }""",
    "aliased blocks": """shared A { uint words[64]; }; shared B { uvec4 rows[16]; };
        void main() { words[t] = src[t]; BAR dst[t] = rows[t % 16].y; }""",
    "sums of subgroups": """shared uint s[64]; void main() { uint n = subgroupAdd(src[t]);
        if (subgroupElect()) s[gl_SubgroupID] = n; subgroupBarrier(); BAR dst[t] = s[0]; }""",
    "a cooperative matrix": """shared float16_t s[512]; void main() {
        for (uint i = t; i < 512; i += 64) s[i] = float16_t(src[i]); BAR
        coopmat<float16_t, gl_ScopeSubgroup, 16, 16, gl_MatrixUseA> m;
        coopMatLoad(m, s, 0, 16, gl_CooperativeMatrixLayoutRowMajor); dst[t] = uint(m[0]); }""",
    "a late word of a long loop": """shared uint s[1024]; void main() { uint sum = 0;
        for (uint i = t; i < 1024; i += 64) s[i] = i; barrier(); for (uint i = 0; i < 300; i++) sum += s[i];
        BAR if (t == 0) s[299] = sum; dst[t] = sum; }""",
}


@pytest.mark.parametrize("name", HARDER)
def test_harder_races(name, glsl, oracle):
    size = {"size": ""} if "local_size" in HARDER[name] else {}
    bad, good = (glsl(HARDER[name].replace("BAR", each), **size) for each in ("", "barrier();"))
    for form in (bytes, optimised):
        assert set(rules_of(spvcfg.validate(form(bad), select=["race-shared"]))) == {"race-shared"}
        report = spvcfg.validate(form(good), select=["race-shared"])
        assert (report.findings, report.simulation) == ((), "done")


@pytest.mark.parametrize(
    "text",
    [
        "s[t] = t; subgroupBarrier(); dst[t] = s[t ^ 1u];",
        "s[0] = count; dst[t] = s[0];",
        "s[t / 8 * count + t % 8] = t;",
        "if (src[t] == count) s[0] = t;",
        "s[src[t] % 64] = t;",
        "s[t] = t; if (sin(float(count)) < 9.0) barrier(); dst[t] = s[0];",
        """if (t == 0) n = 0; barrier(); s[t] = src[t]; memoryBarrierShared();
           if (atomicAdd(n, 1u) == 63u) { memoryBarrierShared(); dst[0] = s[0]; }""",
        """if (t == 0) { n = 0; s[0] = 0; } barrier(); for (bool done = false; !done;)
           if (atomicExchange(n, 1u) == 0u) { memoryBarrierShared(); s[0] += t; memoryBarrierShared();
           atomicExchange(n, 0u); done = true; }""",
    ],
)
def test_what_needs_a_coincidence_or_is_ordered_otherwise_is_quiet(text, glsl):
    assert spvcfg.validate(glsl(f"shared uint s[64], n; void main() {{ {text} }}")).findings == ()


def test_more_invocations_than_words_collide_at_any_address(glsl):
    data = glsl("shared uint s[64]; void main() { s[uint(sin(float(t)) * 9.0 + 9.0)] = t; }")
    assert rules_of(spvcfg.validate(data)) == ["race-shared"]


def test_a_task_payload_races_too(glsl):
    text = (
        "taskPayloadSharedEXT uint p[64]; void main() { p[t / 2] = t; EmitMeshTasksEXT(1, 1, 1); }"
    )
    assert rules_of(spvcfg.validate(glsl(text, "task"))) == ["race-shared"]


def test_a_finding_has_both_accesses_a_witness_and_a_fix(glsl):
    (finding,) = spvcfg.validate(
        glsl(MISSING.replace("dst[t] =", "if (count > 99) dst[t] ="))
    ).findings
    assert [link.source.line for link in finding.chain] == [3, 2]
    assert finding.witness.invocations == (63, 0)
    assert (finding.witness.element, finding.witness.inputs) == ("s[63]", (("count", "128"),))
    assert finding.help.startswith("put a barrier before line 3;")


def test_one_missing_barrier_gives_one_finding(glsl):
    text = "shared uint a[64], b[64]; void main() {\na[t] = t;\nb[t] = t;\nuint x = a[0];\ndst[t] = x + b[1] + a[2];\n}"
    (finding,) = spvcfg.validate(glsl(text)).findings
    assert "2 more pairs" in finding.notes[-1]


def test_the_sizes_that_hide_a_race_are_named(glsl):
    (finding,) = spvcfg.validate(glsl(MISSING.replace("63 - t", "t ^ 8u"))).findings
    assert "subgroups of 16 or more hide it" in finding.notes[0]


@pytest.mark.parametrize("line", ["s[t] = src[t];", "dst[t] = s[63 - t];"])
def test_a_comment_on_either_access_accepts_it(line, glsl):
    text = MISSING.replace(line, line + " // spvcfg: ignore[race-shared]")
    assert spvcfg.validate(glsl(text)).findings == ()


def test_a_baseline_knows_a_race_by_both_lines(glsl, cli):
    write("b.spv", glsl(MISSING))
    cli("--strict", "--write-baseline", "known.json", "b.spv")
    write("b.spv", glsl("\n\n" + MISSING))
    assert cli("--strict", "--baseline", "known.json", "b.spv").status == 0
    write("b.spv", glsl(MISSING.replace("63 - t", "t / 2")))
    assert cli("--strict", "--baseline", "known.json", "b.spv").status == 1


@pytest.mark.parametrize("format", ["text", "concise", "json", "sarif", "github", "junit"])
def test_every_format_carries_a_race(format, glsl, cli):
    out = cli("--format", format, write("b.spv", glsl(MISSING))).out
    assert "race-shared" in out and "with no barrier between them" in out
    {"json": json.loads, "sarif": json.loads, "junit": ElementTree.fromstring}.get(format, str)(out)


def test_a_witness_of_a_hang(glsl):
    (finding,) = spvcfg.validate(
        glsl("void main() {\nif (t >= count) return;\nbarrier();\n}")
    ).findings
    assert finding.notes == (
        "with count = 1, invocation 0 waits here while invocation 1 returned at line 2",
    )


@pytest.fixture
def hosted(glsl):
    text = "layout(constant_id = 3) const int STEP = 0;" + MISSING.replace("63 - t", "t ^ STEP")
    return write("b.spv", glsl(text, size="layout(local_size_x_id = 0) in;"))


def test_the_sizes_that_were_tried_for_a_placeholder_are_said(hosted):
    report = spvcfg.validate(hosted)
    assert (report.races, report.findings) == ("assumed", ())
    assert "32 or 64 invocations" in report.assumptions[0].message


@pytest.mark.parametrize(
    ("flags", "settings", "keywords"),
    [
        ("--spec 0=64 --spec STEP=1", "spec = {0 = 64, STEP = 1}", {"spec": {0: 64, "STEP": 1}}),
        (
            "--workgroup-size 64,1 --spec 3=0x1",
            "workgroup-size = [64]\nspec.3 = 1",
            {"workgroup_size": 64, "spec": {3: 1}},
        ),
    ],
)
def test_the_host_speaks_by_flags_configuration_or_keywords(flags, settings, keywords, hosted, cli):
    assert "race-shared" in cli(*flags.split(), hosted).out
    assert rules_of(spvcfg.validate(hosted, **keywords)) == ["race-shared"]
    write("spvcfg.toml", settings)
    assert "race-shared" in cli(hosted).out
    assert "race-shared" not in cli("--spec", "STEP=0", hosted).out


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--spec STPE=1", "no module has the specialisation constant STPE; did you mean 'STEP'?"),
        ("--spec WIDTH=1", "there are 0, 3 and STEP"),
        ("--spec STEP=1.5", "is a signed integer of 32 bits, not 1.5"),
        ("--spec STEP", "not of the form ID=VALUE"),
        ("--workgroup-size 128,64", "8,192 is over the limit of 4,096"),
        ("--workgroup-size 0", "at least 1"),
        ("--subgroup-size 48", "a power of two"),
    ],
)
def test_a_wrong_setting_is_named(flags, cause, hosted, cli):
    status, _, err = cli(*flags.split(), hosted)
    assert status == 2 and cause in err


def test_the_uniformity_analysis_uses_the_size(glsl):
    text = "void main() { if (gl_LocalInvocationID.y > count) return; dst[t] = uint(dFdx(0.0) * 0); barrier(); }"
    data = glsl(
        text.replace("dst[t] = uint(dFdx(0.0) * 0);", ""),
        size="layout(local_size_x_id = 0, local_size_y_id = 1) in;",
    )
    sizes = (), (64, 1), (8, 8)
    rules = ["uniform-barrier", "uniform-possible"]
    found = [rules_of(spvcfg.validate(data, workgroup_size=size, select=rules)) for size in sizes]
    assert found == [["uniform-barrier"], [], ["uniform-barrier"]]


def test_the_subgroup_sizes_can_be_given(glsl):
    data = glsl(
        "shared uint s[64]; void main() { s[t] = t; subgroupBarrier(); dst[t] = s[t ^ 16u]; }"
    )
    assert spvcfg.validate(data).findings[0].witness.subgroup_size == 16
    assert spvcfg.validate(data, subgroup_sizes=(32, 64)).findings == ()


def test_inspect_shows_what_was_reached(glsl, cli):
    path = write(
        "b.spv", glsl("shared uint s[64]; void main() {\ns[t] = t;\nif (t > 99) dst[0] = s[0];\n}")
    )
    assert cli("inspect", path).out.endswith(
        "writes %s at a.comp:2\n  reads %s at a.comp:3  [never runs]\n"
    )
    (found,) = json.loads(cli("inspect", "--format=json", path).out)["simulations"]
    assert [each["state"] for each in found["accesses"]] == ["reached", "unreached"]


def passed(trial, *arguments):
    counts = counting.total(partial(trial, 0, *arguments), [range(50), range(50, 100)])
    assert counting.remarks(counts, "FAILED") == []
    return counts


@pytest.mark.parametrize("is_plain", [True, False])
def test_the_twin_agrees(is_plain, program, oracle):
    program("glslc")
    counts = passed(races.twin_trial, is_plain)
    assert counts["runs with a race"] > 20 < counts["runs with equal memory"]


def test_a_driver_agrees_with_the_arithmetic(lavapipe, program):
    program("glslc")
    assert passed(arithmetic.trial)["equal words"] > 30_000


def test_oclgrind_agrees(program):
    program("glslc") and program("oclgrind")
    assert oclgrind.LIBRARY
    counts = passed(races.oclgrind_trial)
    assert counting.remarks(counts, "MISSED") == []
    assert counts["kernels in which Oclgrind sees a race"] > 10


def test_quick_knows_the_constants_of_an_invalid_module(glsl, cli):
    data = glsl("layout(constant_id = 3) const uint N = 1; void main() { if (t < N) dst[t] = 1; }")
    status, _, err = cli("--quick", "--spec", "3=8", write("a.spv", without_merges(data)))
    assert (status, err) == (1, "")


def test_a_race_at_one_subgroup_size_is_found_behind_an_overrun_at_that_size(glsl):
    data = glsl("""shared uint part[4], s[64]; void main() {
        if (subgroupElect()) part[gl_SubgroupID] = t; barrier(); dst[t] = part[0];
        if (gl_SubgroupSize == 8) { s[t] = t; dst[t] += s[63 - t]; } }""")
    assert "race-shared" in rules_of(spvcfg.validate(data))


def test_an_overrun_is_seen_in_a_loop_that_was_too_long_the_time_before(glsl):
    data = glsl("""shared uint s[64], big[8192], u[64]; void main() {
        s[t] = t; barrier(); uint q = s[t]; barrier(); s[q] = t; dst[t] = s[q]; barrier();
        for (uint j = 0; j < 2; j++) { uint n = j == 0 ? 5000 : 200;
            for (uint i = 0; i < n; i++) { big[(i * 64 + t) % 8192] = i; if (j == 1 && i == 150) u[t + i] = 1; }
            barrier(); dst[t] += big[t] + u[t]; barrier(); } }""")
    assert spvcfg.validate(data).simulation == "out-of-bounds"


def test_a_witness_does_not_name_a_stride_that_only_makes_the_run_longer(glsl):
    data = glsl("""shared uint s[64]; void main() { uint v = t;
        for (uint i = 0; i < 600; i += mode + 1) v = (v * 5 + i * 2) & 63;
        s[t] = t; dst[t] = s[(v + 1) & 63]; }""")
    (finding,) = spvcfg.validate(data).findings
    assert (finding.rule, finding.witness.inputs) == ("race-shared", ())
