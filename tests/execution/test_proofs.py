"""The verdict on races: what is proved, what is assumed, and what may be neither."""

import json
from functools import partial

import pytest

import spvcfg
from devtools.trials import counting, proofs
from devtools.trials.divergence import optimised
from spvcfg._execution.simulation import Request, Simulation, workgroup_entries
from spvcfg._module.module import open_module
from spvcfg._native import lib

from helpers import ROOT, rules_of, write

UNPROVED = ROOT / "tests/execution/unproved"
SHARED = "shared uint s[256], n, two[2][64]; layout(binding = 2) buffer F { float floats[]; };\n"
ACQUIRE, RELEASE = (
    f"gl_ScopeWorkgroup, gl_StorageSemanticsShared | gl_StorageSemanticsBuffer, gl_Semantics{order}"
    for order in ("Acquire", "Release")
)
FENCE, BARE = (
    "memoryBarrier({});".format,
    "controlBarrier(gl_ScopeWorkgroup, gl_ScopeWorkgroup, 0, 0);",
)
FLIPPING = "side ^= 1; two[side][t] = i; barrier(); dst[t] += two[side][63 - t];"

PROVED = {
    "a tile in a loop": "for (uint i = 0; i < count; i++) { s[t] = src[i]; barrier(); dst[t] += s[63 - t]; barrier(); }",
    "a barrier from the second iteration on": "for (uint i = 0; i < count; i++) { if (i != 0) barrier(); s[t] = i; barrier(); dst[t] += s[0]; }",
    "subgroup barriers in loops, of which one orders nothing": "for (uint i = 0; i < 3; i++) { s[t] = i; for (uint k = 0; k < 2; k++) subgroupBarrier(); dst[t] += s[t ^ 1u]; barrier(); } for (uint i = 0; i < count; i++) subgroupBarrier();",
    "arms of a uniform branch": "if (mode == 1) s[t] = 1; else s[63 - t] = 2;",
    "a column for each": "s[(src[t] & 3u) * 64 + t] = t;",
    "a strided loop": "for (uint i = t; i < count; i += 64) s[i] += 1;",
    "one test twice": "if (mode > 2) s[t] = t; if (mode > 2) barrier(); dst[t] = s[63 - t];",
    "a test that implies another": "if (mode == 3) s[t] = t; if (mode > 2) barrier(); dst[t] = s[63 - t];",
    "a float input tested twice": "float x = uintBitsToFloat(mode); bool a = x > 1; if (a) s[t] = t; if (a) barrier(); dst[t] = s[0];",
    "a double buffer": f"uint side = 0; for (uint i = 0; i < count; i++) {{ {FLIPPING} }}",
    "one that starts on either side": f"uint side = mode & 1u; for (uint i = 0; i < count; i++) {{ {FLIPPING} }}",
    "one that goes on after its loop": f"uint side = 0, i = 0; for (; i < count; i++) {{ {FLIPPING} }} {FLIPPING}",
    "one in two loops": f"uint side = 0; for (uint k = 0; k < mode; k++) for (uint i = 0; i < count; i++) {{ {FLIPPING} }}",
    "an invocation that an input picks": "if (t == count) { n = t; dst[0] = n; }",
    "the others return": "if (t != count) return; n = t; dst[0] = n;",
    "neighbours in a subgroup": "s[t] = t; subgroupBarrier(); dst[t] = s[t ^ 1u];",
    "fences round a bare barrier": f"s[t] = t; {FENCE(RELEASE)} {BARE} {FENCE(ACQUIRE)} dst[t] = s[63 - t];",
    "bins for each subgroup": "for (uint i = gl_SubgroupInvocationID; i < 16; i += gl_SubgroupSize) s[gl_SubgroupID * 16 + i] = 0; subgroupBarrier(); atomicAdd(s[gl_SubgroupID * 16 + src[t] % 16], 1);",
    "a switch that the optimiser adds for a return": "if (mode == 9) return; s[t] = t; subgroupBarrier(); dst[t] = s[t ^ 1u];",
    "operations within their bounds": "s[clamp((int(t) + 1) % 64, 0, 63) + bitfieldInsert(0u, 1u, 6, 1) + subgroupBallotFindLSB(uvec4(2))] = t;",
    "a cluster and a component that exist": "s[t + subgroupClusteredAdd(0u, 4u) + uvec4(0, 64, 0, 64)[t % 4]] = t;",
    "a case for whole subgroups": "s[t] = t; switch (gl_SubgroupID) { case 0: dst[t] = 1; default: subgroupBarrier(); dst[t] = s[t ^ 1u]; }",
    "a subgroup barrier after a switch": "switch (t & 1u) { case 0: s[t] = 1; default: s[t] = 2; } subgroupBarrier(); dst[t] = s[t ^ 1u];",
    "atomics alone": "atomicAdd(s[src[t] % 256], 1);",
    "a block ahead of a break": "for (uint i = 0;; i++) if (i == t % 2) { s[gl_SubgroupID * gl_SubgroupSize + 2 * subgroupExclusiveAdd(1u) + i] = t; break; }",
}
ASSUMED = {
    "s[src[t]] = t;": "indexes at which this stores to s differ",
    "s[uint(floats[t])] = t;": "indexes at which this stores to s differ",
    "s[atomicAdd(n, src[t])] = t;": "indexes at which this stores to s differ",
    "for (uint i = 0; i < count; i++) s[i * mode + t] = t;": "no two iterations",
    "if (src[t] == count) n = t;": "at most one invocation passes",
    "if (mode == 1 && src[t] == count) n = t;": "at most one invocation passes",
    "if (mode == 1 ? src[t] == 3 : src[t] == count) n = t;": "at most one invocation passes",
    "if (src[t] > 0) n = t;": "at most one invocation passes",
    "n = count + src[3];": "store one value to n",
    "s[t / 2] = src[t / 2];": "store one value to s",
    "switch (gl_SubgroupID) { case 0: case 1: s[gl_SubgroupID] = subgroupAdd(t); }": "store one value to s",
    "s[gl_SubgroupID] = subgroupAdd(src[t]);": "store one value to s",
}
FOUND = {
    "values that only happen to be equal": "n = src[t] >> 31;",
    "a test on a hash": "s[t] = t; if ((count * 2654435761u ^ count >> 7) != 12345u) barrier(); dst[t] = s[0];",
    "a double buffer that does not flip at the end": f"uint side = 0; for (uint i = 0; i < count; i++) {{ {FLIPPING} }} two[side][t] = 1;",
    "a subgroup barrier ahead of a break": "s[t] = t; for (uint i = 0;; i++) if (i == t % 2) { subgroupBarrier(); dst[t] = s[t ^ 1u]; break; }",
    "an election ahead of a break": "for (uint i = 0;; i++) if (i == t % 2) { if (subgroupElect()) s[gl_SubgroupID] = t; break; }",
    "a sum ahead of a break": "for (uint i = 0;; i++) if (i == t % 2) { s[gl_SubgroupID] = subgroupAdd(t); break; }",
    "another store behind a subgroup barrier": "if (t == 0) n = 5; subgroupBarrier(); if (src[t] == 7) n = t;",
    "one test on the data of two invocations": "if (t == 0) { if (src[t] == 3) n = 1; } if (t == 1) { if (src[t] == 4) dst[0] = n; }",
    "an acquire for the subgroup alone": "s[t] = t; controlBarrier(gl_ScopeWorkgroup, gl_ScopeWorkgroup, gl_StorageSemanticsShared, gl_SemanticsRelease);"
    "memoryBarrier(gl_ScopeSubgroup, gl_StorageSemanticsShared, gl_SemanticsAcquire); dst[t] = s[t ^ 16u];",
    "an input lets all pass": "if (mode == 1 || src[t] == count) n = t;",
    "an input skips the test": "do { if (mode != 1) { if (src[t] != count) break; } n = t; } while (false);",
    "a default that all data takes": "switch (src[t] & 1u) { case 2: dst[t] = 1; default: n = t; }",
    "all but one pass": "if (t != count) n = t;",
    "two always pass": "if (t < 2 || src[t] == 7) n = t;",
    "each passes in its iteration": "for (uint i = 0; i < count; i++) if (t == i) n = t;",
    "two share an index": "s[src[t / 2] % 256] = t;",
    "a long loop decides the index": "uint i = 0; while (i < 70 - t) i++; s[i + t] = t;",
    "no acquire": f"s[t] = t; {FENCE(RELEASE)} {BARE.replace('0, 0', 'gl_StorageSemanticsShared, gl_SemanticsRelease')} dst[t] = s[63 - t];",
}
NEVER_PROVED = {
    "subgroups take turns at a word": f"""while (atomicLoad(dst[0], {ACQUIRE}) != gl_SubgroupID);
        uint turn = dst[1]; subgroupBarrier(); if (subgroupElect()) {{ dst[1] = turn + 1; atomicAdd(dst[0], 1, {RELEASE}); }}
        if (turn == 0) {{ if (t == 0) n = 1; }} else dst[t + 2] = n;""",
    "a case is fallen into": "switch (src[t]) { case 0: dst[t] = 1; default: s[t] = t; subgroupBarrier(); dst[t] = s[t ^ 1u]; }",
    "several selectors take the default": "switch (t & 3u) { case 0: break; default: if (subgroupElect()) s[gl_SubgroupID] = t; }",
    "an election in a case of two literals": "switch (t & 1u) { case 0: case 1: if (subgroupElect()) s[gl_SubgroupID] = t; }",
    "a case that all fall into": "switch (t & 1u) { case 0: s[t] = 1; case 1: s[t] = 2; default: subgroupBarrier(); dst[t] = s[t ^ 1u]; }",
    "zeros of both signs are equal": "if (subgroupAllEqual(t % 2 == 0 ? 0.0 : -0.0)) n = t;",
    "a counter wraps": "uint c = 0; for (uint i = count + t; i < count + 64; i += 64) c++; if (t == (c > 0 ? 63 : 0)) n = t;",
    "a remainder of a negative number": "s[(int(t) - 1) % 64] = t;",
    "a clamp whose bounds are crossed": "s[clamp(t, 70u, 3u) + t] = t;",
    "a bit field past the end of its word": "s[bitfieldInsert(t, 0u, 30, int(t))] = t;",
    "the first lane of an empty ballot": "s[t + subgroupBallotFindLSB(subgroupBallot(false))] = t; dst[t] = s[t];",
    "a cluster larger than its subgroup": "s[t + subgroupClusteredAdd(0u, 64u)] = t;",
    "a component past the end of its vector": "s[t + uvec4(0, 64, 0, 64)[t]] = t;",
    "a lane past the end of its quad": "if (subgroupQuadBroadcast(t, (t & 4) == 0 ? 4u : 0u) != ((t | 4) & ~3u)) n = t;",
    "one never leaves its loop": "if (t == 0) { for (;;) n = 1; } else dst[t] = n;",
    "they leave a loop at different times": "".join(
        f"if (src[t] == {i}) return;" for i in range(64)
    )
    + "uint i = 0; for (;;) { if (i >= 200 - t) break; i++; } s[i + t] = t;",
}
UNDECIDED = f"""if (t == 0) n = 0; barrier(); if (t == 1) {{ s[0] = 1; atomicOr(n, 1u, {RELEASE}); }}
    if (t == 2 && atomicLoad(n, {ACQUIRE}) == 1) dst[0] = s[0];"""
RULES = ["race-shared"]


@pytest.fixture
def shader(glsl):
    """Its last read keeps the optimiser from dropping the stores."""
    kept = "\nbarrier(); total = s[count] + n + two[mode & 1u][t];"
    return lambda body, end=kept, **size: glsl(f"{SHARED}void main() {{ {body}{end} }}", **size)


def verdicts(data, name="", **options):
    """The optimiser moves a block that stands ahead of a break out of its loop."""
    forms = [bytes] if "ahead of a break" in name else [bytes, optimised]
    return [spvcfg.validate(form(data), select=RULES, **options) for form in forms]


@pytest.mark.parametrize("name", PROVED)
def test_proved(name, shader, oracle):
    for report in verdicts(shader(PROVED[name]), name):
        assert (report.races, report.assumptions, report.findings) == ("proved", (), ())


@pytest.mark.parametrize("body", ASSUMED)
def test_an_assumption_is_stated_with_its_line(body, shader, oracle):
    for report in verdicts(shader(body)):
        (assumption,) = report.assumptions
        assert (report.races, report.findings, assumption.source.line) == ("assumed", (), 2)
        assert ASSUMED[body] in assumption.message


@pytest.mark.parametrize("name", FOUND)
def test_found(name, shader, oracle):
    for report in verdicts(shader(FOUND[name]), name):
        assert (report.races, set(rules_of(report))) == ("found", {"race-shared"})


@pytest.mark.parametrize("name", NEVER_PROVED)
def test_a_race_that_runs_may_miss_is_not_proved_away(name, shader, oracle):
    reports = verdicts(shader(NEVER_PROVED[name]), subgroup_sizes=32)
    assert "proved" not in {each.races for each in reports}


@pytest.mark.parametrize("path", sorted(UNPROVED.iterdir()), ids=lambda path: path.stem)
def test_racy_assembly_is_not_proved(path, oracle):
    assert spvcfg.validate(path).races in ("found", "undecided")


@pytest.mark.parametrize(
    "text",
    [
        "void f() { for (uint i = 0;; i++) if (t == i + count) { if (i == 0) return; break; } n = t; }",
        """void g() { for (uint j = 0;; j++) for (uint k = 0;; k++) { if (j == 0 && src[t] > 0) break;
        subgroupBarrier(); if (j == 0) dst[t] = s[t ^ 1]; if (k >= count) return; } }
        void f() { s[t] = t; g(); }""",
        """void f() { if (t < 2) { uint v; for (uint i = 0;; i++) {
        v = s[0]; subgroupBarrier(); if (i == t) break; s[0] = 7; } n = v; } }""",
        "void f() { switch (t & 1) { case 0: case 1: s[gl_SubgroupID] = subgroupBroadcastFirst(t); } }",
    ],
    ids=["one leaves in each iteration", "outer loop", "loads of two iterations", "two selectors"],
)
def test_invocations_are_not_taken_to_be_together(text, glsl):
    data = glsl(f"{SHARED} {text} void main() {{ f(); }}")
    assert spvcfg.validate(data, select=RULES).races in ("found", "undecided")


@pytest.mark.parametrize(("layout", "kind"), [("std140", "mat2"), ("row_major", "mat3x4")])
def test_a_matrix_reaches_as_far_as_its_stride(layout, kind, glsl):
    last = "x[1][{} & 1]" if kind == "mat2" else "x[{} & 1][3]"
    body = (
        f"if (t == 0) {last.format('count')} = 1; if (t == 1) dst[0] = uint({last.format('mode')});"
    )
    data = glsl(f"layout({layout}) shared B {{ {kind} x; }}; void main() {{ {body} }}")
    assert spvcfg.validate(data, select=RULES).races == "found"


@pytest.mark.parametrize(("stride", "verdict"), [(8, "undecided"), (16, "proved")])
def test_a_matrix_whose_rows_overlap_is_not_proved(stride, verdict, glsl):
    matrix = "coopmat<float, gl_ScopeSubgroup, 16, 16, gl_MatrixUseAccumulator>(1)"
    text = (
        f"shared float s[512]; void main() {{ coopMatStore({matrix}, s, count * 4, {stride}, 0); }}"
    )
    data = glsl(text, size="layout(local_size_x = 32) in;")
    assert spvcfg.validate(data, subgroup_sizes=32).races == verdict


def test_a_run_ends_in_a_loop_that_computes_nothing(shader):
    body = "bool spins = src[t] > 0; s[0] = t; while (spins); s[1] = t;"
    assert spvcfg.validate(shader(body), select=RULES).races == "found"


def test_two_queries_of_one_size_agree_in_a_run(shader):
    body = "s[t] = t; if (src.length() > 1) barrier(); if (src.length() > 1) dst[t] = s[t ^ 1u];"
    assert spvcfg.validate(shader(body), select=RULES).findings == ()


def test_only_a_full_proof_passes_with_race_possible(shader):
    bodies = PROVED["a strided loop"], "s[src[t]] = t;", UNDECIDED
    reports = [
        spvcfg.validate(shader(each), strict=True, select=["race-possible"]) for each in bodies
    ]
    assert [(each.races, each.valid) for each in reports] == [
        ("proved", True),
        ("assumed", False),
        ("undecided", False),
    ]
    assert [link.source.line for link in reports[2].findings[0].chain] == [3, 2]


def test_the_summary_json_and_inspect_give_the_verdicts(shader, glsl, cli):
    bodies = PROVED["a strided loop"], PROVED["atomics alone"], "s[src[t]] = t;", UNDECIDED
    paths = [write(f"{number}.spv", shader(body)) for number, body in enumerate(bodies)]
    paths.append(write("4.spv", glsl("void main() {}")))
    assert cli(*paths).out.endswith(
        "; workgroup memory: 2 proved free of races, 1 on assumptions, 1 undecided\n"
    )
    modules = json.loads(cli(*paths, "--format=json").out)["modules"]
    assert [each["races"] for each in modules] == ["proved", "proved", "assumed", "undecided", None]
    assert [len(each["assumptions"]) for each in modules] == [0, 0, 1, 0, 0]
    assert modules[2]["assumptions"][0].keys() == {"message", "offset", "source"}
    assert "main: proved free of races, at a size of 64 x 1 x 1" in cli("inspect", paths[0]).out
    assert "  undecided at a.comp:3: two accesses to s" in cli("inspect", paths[3]).out
    (inspected,) = json.loads(cli("inspect", "--format=json", paths[2]).out)["simulations"]
    assert inspected["assumptions"] == modules[2]["assumptions"]


@pytest.mark.parametrize(
    ("body", "verdict", "words"),
    [
        ("s[t] = t; dst[t] = s[t ^ 1u];", "found", "every usual size that fits has a race"),
        ("s[t % 64] = t;", "assumed", "32 or 64 invocations"),
        ("s[t + 255] = t;", "not-checked", "give --workgroup-size"),
    ],
)
def test_a_placeholder_is_tried_at_the_usual_sizes(body, verdict, words, shader):
    report = spvcfg.validate(shader(body, size="layout(local_size_x_id = 0) in;"), select=RULES)
    assert (report.races, words in f"{report} {report.assumptions}") == (verdict, True)


@pytest.mark.parametrize(("size", "verdict"), [("", "found"), (", local_size_y_id = 1", "assumed")])
def test_a_placeholder_is_tried_along_the_axis_that_is_used(size, verdict, glsl):
    text = (
        "shared uint s[256]; void main() { s[gl_LocalInvocationID.y] = gl_GlobalInvocationID.x; }"
    )
    data = glsl(text, size=f"layout(local_size_x_id = 0{size}) in;")
    assert spvcfg.validate(data, select=RULES).races == verdict


def test_a_kernels_argument_is_one_input_for_all(oracle):
    text = (ROOT / "tests/execution/offset-by-argument.spvasm").read_text()
    assert spvcfg.validate(write("a.spvasm", text)).races == "proved"
    pairs = text.replace("OpIAdd %uint %id %offset", "OpIAdd %uint %half %offset")
    assert spvcfg.validate(write("b.spvasm", pairs)).races == "found"


@pytest.mark.parametrize("body", [*PROVED.values(), *ASSUMED, *FOUND.values()])
def test_screening_a_placeholder_gives_the_verdict_of_all_sizes(body, shader):
    data = shader(body, size="layout(local_size_x_id = 0) in;")
    module = open_module(data)
    screening = lib.cfg_screen_workgroups(module.facts, lib.CFG_FIND_RACES)
    whole = Simulation(module, workgroup_entries(module)[0], Request())
    assert screening.seen & lib.CFG_GAVE_UP or screening.verdict == whole.verdict


def test_the_first_iteration_of_an_unbounded_loop_may_read_an_unwritten_word(glsl):
    body = "for (uint i = 0; i < count; i++) { if (i > 0) s[t] = i; dst[t] = s[t]; }"
    data = glsl(f"shared uint s[64]; void main() {{ {body} }}")
    assert rules_of(spvcfg.validate(data)) == ["undefined-value"]


@pytest.mark.parametrize("when", [0, 1, 2])
def test_a_store_that_all_make_in_one_iteration_is_not_excused(when, shader):
    body = f"for (uint i = 0, end = count; i < end; i++) {{ if (i == {when} || src[t] == i) n = t; barrier(); }}"
    assert spvcfg.validate(shader(body), select=RULES).races == "found"


@pytest.mark.parametrize("size", [8, 16])
@pytest.mark.parametrize("step", ["if (HALVE) w /= 2;", "w *= 2;"])
def test_a_subgroup_size_is_run_for_an_access_that_only_widening_reaches_at_the_usual(
    size, step, glsl
):
    loop = f"for (uint i = 0, end = count; i < end; i++) {{ if (w == {size}) dst[t] += s[t ^ w]; {step} }}"
    head = "layout(constant_id = 0) const bool HALVE = false; shared uint s[64];"
    data = glsl(f"{head} void main() {{ uint w = gl_SubgroupSize; s[t] = t; {loop} }}")
    assert spvcfg.validate(data, select=RULES).races == "found"


@pytest.mark.parametrize(
    ("body", "sizes"),
    [
        ("s[t] = t; subgroupBarrier(); dst[t] = s[t ^ 8u];", "16, 32, 64 or 128"),
        ("if (subgroupElect()) two[0][gl_SubgroupID * 32] = t;", "32, 64 or 128"),
        (
            "s[t] = t; for (uint i = 0; i < count; i += gl_SubgroupSize) if ((i & 8) != 0) dst[t] += s[0];",
            "16, 32, 64 or 128",
        ),
        (
            "if (gl_SubgroupInvocationID % 64 == 0) s[gl_SubgroupID] = t;",
            "4, 8, 16, 32 or 64",
        ),
    ],
)
def test_a_proof_that_needs_some_subgroup_sizes_assumes_them(body, sizes, shader):
    data = shader(body, "", size=f"layout(local_size_x = {64 if '128' in sizes else 128}) in;")
    report = spvcfg.validate(data, select=RULES)
    assert (report.races, report.findings) == ("assumed", ())
    assert [each.message for each in report.assumptions] == [f"subgroups have {sizes} invocations"]
    assert spvcfg.validate(data, select=RULES, subgroup_sizes=32).races == "proved"


def test_a_specialisation_constant_does_not_settle_the_subgroup_size(glsl):
    head = "layout(constant_id = 0) const uint N = 1; shared uint s[64];"
    data = glsl(f"{head} void main() {{ s[t] = N; subgroupBarrier(); dst[t] = s[t ^ 16u]; }}")
    (assumption,) = spvcfg.validate(data).assumptions
    assert assumption.message == "subgroups have 32, 64 or 128 invocations"


def test_a_guard_on_the_counter_of_an_unbounded_loop_keeps_an_index_in_bounds(glsl):
    head = "layout(constant_id = 0) const uint N = 32; shared uint s[N];"
    loop = "for (uint i = t, end = count; i < end; i += 64) if (i < N) s[t] = i;"
    data = glsl(f"{head} void main() {{ {loop} barrier(); dst[t] = s[0]; }}")
    assert spvcfg.validate(data, select=RULES).races == "proved"


@pytest.mark.parametrize(
    "body",
    [
        "a[t] = t; b[t] = t; dst[t] = a[0] + b[0];",
        "b[t] = t; dst[t] = b[0]; barrier(); a[t] = t;",
        "a[t] = t; c[t] = t; d[t] = t; e[t] = t; f[t] = t; b[t] = t; dst[t] = b[0];",
        "for (uint i = 0; i < count; i++) { b[t] = i; barrier(); dst[t] = b[0]; a[t] = t; }",
    ],
)
def test_defaults_that_overrun_some_variables_leave_the_others_checked(body, glsl):
    head = "layout(constant_id = 0) const uint N = 8; shared uint b[64];"
    head += "shared uint a[N], c[N], d[N], e[N], f[N];"
    report = spvcfg.validate(glsl(f"{head} void main() {{ {body} }}"), select=RULES)
    assert [(each.rule, each.witness and each.witness.element[0]) for each in report.findings] == [
        ("race-shared", "b"),
        ("not-checked", None),
    ]


@pytest.mark.parametrize(
    ("body", "help"),
    [
        (
            "s[t] = t;\ndst[t] = s[t ^ 1u];",
            "With subgroups of 4, 8, 16, 32, 64 or 128, a subgroup barrier is enough",
        ),
        (
            "if (gl_SubgroupID == 0) { s[t] = t;\ndst[t] = s[t ^ 1u]; }",
            "put a subgroup barrier before line 3",
        ),
        (
            "if (t >= count) return;\nfor (uint i = 0; i < count; i++) {\ns[t] = i;\nbarrier();\ndst[t] += s[0];\n}",
            "at the end of each iteration of the loop at line 3",
        ),
        (
            "if (gl_GlobalInvocationID.x >= count) return;\nfor (uint i = 0; i < count; i += 64) {\n"
            "s[t] = i;\nbarrier();\nfor (uint k = 0; k < 64; k++) dst[t] += s[k];\n}",
            "at the end of each iteration of the loop at line 3",
        ),
        (
            "atomicAdd(n, 1u, gl_ScopeSubgroup, 0, 0);",
            "give both atomics the scope of the workgroup",
        ),
        ("s[t] = s[63 - t];", "split the statement at line 2"),
        ("s[src[t] % 16] += 1;", "or use an atomic"),
        ("if (t < 32) s[t] = t;\nelse dst[t] = s[t - 32];", "no single barrier"),
        (
            "s[t] = t;\nfor (uint i = 0;; i++)\nif (i == t % 2) {\ndst[t] = s[63 - t]; break; }",
            "before line 3;",
        ),
    ],
)
def test_the_help_is_what_the_pass_proves(body, help, shader):
    assert help in spvcfg.validate(shader(body), select=RULES).findings[0].help


def test_lockstep_is_said_to_hide_a_race_only_if_it_hides_all_of_it(shader):
    body = "s[t] = t; dst[t] = s[t < 8 ? t ^ 1u : t - 8];"
    (finding,) = spvcfg.validate(shader(body), select=RULES).findings
    assert not any("lockstep" in note for note in finding.notes)


def test_a_forced_test_is_named(shader):
    (finding,) = spvcfg.validate(shader(FOUND["a test on a hash"]), select=RULES).findings
    assert any("if the test at line 2" in note for note in finding.notes)


def test_a_judge_that_runs_the_outcomes_agrees(program, oracle):
    program("glslc")
    counts = counting.total(
        partial(proofs.trial, 0, False), [range(50), range(50, 100), range(100, 150)]
    )
    assert counting.remarks(counts, "FAILED") == []
    assert (
        counts["racy programs that are found"] > 50 < counts["sound programs that are proved"] + 10
    )


@pytest.mark.parametrize(("between", "rules"), [("barrier();", []), ("", ["uniform-barrier"])])
def test_an_atomic_load_is_uniform_if_nothing_writes_meanwhile(between, rules, shader):
    load = "atomicLoad(n, gl_ScopeWorkgroup, 0, 0)"
    body = f"atomicAdd(n, src[t]); {between} if ({load} > 3) barrier();"
    assert rules_of(spvcfg.validate(shader(body, ""), select=["uniform-barrier"])) == rules
