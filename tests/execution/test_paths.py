"""Undefined values, endless loops, and instructions that must run once."""

import re
import subprocess
from functools import partial
from itertools import product
from pathlib import Path

import pytest

import spvcfg
from devtools.trials import counting, paths
from devtools.trials.races import compiled

from helpers import rules_of, write

# To be short, these shaders let all invocations store to one word.
validate = partial(spvcfg.validate, ignore=["race-buffer"])

# The same text is GLSL and Slang. A trailing ! marks a fault.
UNDEFINED = [
    "uint a[8]; for (uint i = 0; i < 8; i++) a[i] = src[i]; dst[0] = a[count];",
    "uint a[8]; dst[0] = a[count];!",
    "uint a[2]; a[0] = 1; dst[0] = a[1];!",
    "uint x; if (find(count, x)) dst[0] = x;",
    "uint x; find(count, x); dst[0] = x;!",
    "uint x; bool ok = find(count, x); if (!ok) return; dst[0] = x;",
    "uint x; switch (mode & 1u) { case 0: x = 1; break; case 1: x = 2; break; } dst[0] = x;",
    "uint x; switch (mode & 1u) { case 0: x = 1; break; case 1: x = 2; break; default: break; } dst[0] = x;",
    "uint x; switch (mode & 3u) { case 0: x = 1; break; case 1: x = 2; break; default: break; } dst[0] = x;!",
    "uint x; if (count < mode) x = 1; else if (count >= mode) x = 2; dst[0] = x;",
    "uint x; if (count < mode) x = 1; else if (count > mode) x = 2; dst[0] = x;!",
    "uint x; for (uint i = 0; i < count; i++) { if (i > 0) dst[i] = x; x = i; }",
    "uint x; for (uint i = 0; i < count; i++) { if (i % 4 == 0) x = src[i]; dst[i] = x; }",
    "uint x; uint y = x + 1; dst[0] = 3;",
    "uint x; x = (x & 0u) | count; dst[0] = x;",
    "uint x; dst[x] = 1;!",
    "dst[0] = last; last = 1;!",
    "if (mode > 0) keep(); dst[0] = last;!",
    "keep(); dst[0] = last;",
]
# Slang gives some of these variables a value by itself.
UNDEFINED_IN_GLSL = [
    "uint a[100]; a[0] = 1; dst[0] = a[1];!",
    "uint a[2][4]; a[0][count] = 1; dst[0] = a[0][1];",
    "uint a[2][4]; a[0][count] = 1; dst[0] = a[1][1];!",
    "uint x; if (count < mode) x = 1; else if (mode < src[0]) x = 2; dst[0] = x;!",
    "uint x, n = src[0]; if (count < mode) x = 1; else if (mode < n) x = 2; else if (n <= count) x = 3; dst[0] = x;",
    "uint x; float f = float(count); if (f < 1.0) x = 1; else if (f > 0.5) x = 2; dst[0] = x;",
    "uint x; float f = float(count); if (f < 0.5) x = 1; else if (f > 1.0) x = 2; dst[0] = x;!",
    "uint x, k = count > 3 ? 1 : 2; if (k == 1) x = 1; else if (k == 2) x = 2; dst[0] = x;",
    "uint x, k = 1; if (count > 3) k = 5; if (k == 1) x = 1; else if (k == 5) x = 2; dst[0] = x;",
    "uint x; if (int(count) < 0) x = 1; else if (count < 0x80000000u) x = 2; dst[0] = x;",
    "uint x; if (t < 64) x = 1; dst[0] = x;",
    "uint x; if (t < 63) x = 1; dst[0] = x;!",
    "uint x; if (find(4, x)) dst[0] = 1; dst[1] = x;",
    "uint x, y; uaddCarry(count, mode, y); x = y; dst[0] = x;",
    "uint x; for (uint i = 0; i < count; i++) if (mode < 2 || mode != 1) return; if (count == 0) x = 1; dst[0] = x;",
    "uint x, i = 0; while (i < count) i++; if (i != 3) x = 1; dst[0] = x;!",
    "uint x; atomicMax(total, x);!",
]
HELPERS = """uint last; void keep() { last = count; }
    bool find(uint n, out uint x) { if (n > 3) { x = src[n]; return true; } return false; }"""
LOOPS = [
    "for (uint i = count; i >= 0; i--) dst[i] = 1;!",
    "for (uint i = count; i != 0xFFFFFFFFu; i--) dst[i] = 1;",
    "for (uint i = count; i < 99; i--) dst[i] = 1;",
    "for (uint i = 1; i > 0; i++) dst[0] = i;",
    "for (uint8_t i = uint8_t(0); i < 300; i++) dst[i] = 1;!",
    "for (uint16_t i = uint16_t(0); i <= uint16_t(65535); i++) dst[i] = 1;!",
    "for (uint i = 0; i != 7; i += 2) dst[i] = 1;!",
    "for (uint i = 0; i != 8; i += 2) dst[i] = 1;",
    "for (uint i = 0; (i & 7u) < 8; i++) dst[i] = 1;!",
    "uint i = 0; while (i < count) dst[i] = 1;!",
    "uint j = 0; for (uint i = 0; i < count; j++) dst[j] = 1;!",
    "while (total == 0) {}",
    "while (atomicAdd(total, 0u) == 0) {}",
    "for (uint i = 0; i >= 0; i++) if (src[i] == 0) break;",
    "for (;;) { if (src[total++] == 0) return; }",
    "uint z = 0; for (uint i = 0; i < count; i = z + i) dst[i] += 1;!",
    "uint z = 0; for (uint i = 0; i < count; i = i + z) dst[i] += 1;!",
    "for (uint i = 0; i < count; i *= 2) dst[i] += 1;!",
    "for (uint i = 1; i < count; i *= 2) dst[i] += 1;",
    "for (uint i = 0; i < count; i++) for (uint j = 0; j < mode; i++) dst[j] += 1;!",
    "uint i = 0; while (i < count && mode > 0) dst[i] += 1;!",
    "for (int i = 8; i >= 0; i >>= 1) dst[i] += 1;!",
    "for (int i = 8; i > 0; i >>= 1) dst[i] += 1;",
]


def slang(program, body):
    head = """StructuredBuffer<uint> src; RWStructuredBuffer<uint> dst; RWStructuredBuffer<uint> totals;
        [[vk::push_constant]] cbuffer P { uint count; uint mode; };\n#define total totals[0]\n"""
    text = f'{head} static {HELPERS}\n[shader("compute")] [numthreads(64, 1, 1)] void main() {{ {body} }}'
    command = program("slangc"), "-O0", "-target", "spirv", write("a.slang", text), "-o", "a.spv"
    subprocess.run(command, check=True, capture_output=True)
    return Path("a.spv").read_bytes()


@pytest.mark.parametrize("body", UNDEFINED + UNDEFINED_IN_GLSL)
def test_undefined_values(body, glsl):
    found = validate(glsl(f"{HELPERS} void main() {{ {body.rstrip('!')} }}"))
    assert rules_of(found) == ["undefined-value"] * body.endswith("!")


@pytest.mark.parametrize("body", LOOPS)
def test_endless_loops(body, glsl):
    found = validate(glsl(f"void main() {{ {body.rstrip('!')} }}"))
    assert rules_of(found) == ["hang-loop"] * body.endswith("!")


# Slang has no atomicAdd, and gives x a value where two comparisons leave a third case.
@pytest.mark.parametrize(
    "body",
    [each for each in UNDEFINED + LOOPS if "atomic" not in each and "count > mode" not in each],
)
def test_the_same_as_slang_compiles_it(body, program):
    found = validate(slang(program, body.rstrip("!")))
    assert len(found.findings) == body.endswith("!")


def test_a_finding_shows_the_declaration_the_outcome_and_the_use(glsl):
    text = "void main() {\nuint y = 1, x;\nif (count > 3) x = y;\ndst[0] = x;\n}"
    (finding,) = validate(glsl(text)).findings
    assert finding.message == "%x is used, but is undefined whenever the test at line 3 is false"
    assert {link.source.line: link.message for link in finding.chain[1:3]} == {
        2: "declared here, with no value",
        3: "when this is false",
    }
    assert (
        validate(
            glsl(
                text.replace("x;\nif", "x; // spvcfg: ignore[undefined-value]\nif").replace(
                    "x;\n}", "x; // spvcfg: ignore[undefined-value]\n}"
                )
            )
        ).findings
        == ()
    )


def test_a_loop_names_the_constants_that_it_rests_on(glsl):
    text = "layout(constant_id = 1) const uint WIDE = 128; void main() { for (uint i = 0; i < count; i += 64 / WIDE) dst[i] = 1; }"
    assert "WIDE = 128" in spvcfg.validate(glsl(text)).findings[0].notes[0]
    assert spvcfg.validate(glsl(text), spec={"WIDE": 32}).findings == ()


@pytest.mark.parametrize(
    ("body", "is_reported"),
    [
        (
            "while (atomicCompSwap(total, 0u, 1u) != 0u) {} dst[0]++; atomicExchange(total, 0u);",
            True,
        ),
        (
            "if (t == 0) { while (atomicCompSwap(total, 0u, 1u) != 0u) {} dst[0]++; atomicExchange(total, 0u); }",
            False,
        ),
        (
            "while (atomicCompSwap(dst[t], 0u, 1u) != 0u) {} total++; atomicExchange(dst[t], 0u);",
            False,
        ),
        (
            "uint old = total, seen; while ((seen = atomicCompSwap(total, old, old * 3u)) != old) old = seen;",
            False,
        ),
        ("while (atomicCompSwap(total, 0u, t + 1u) != 0u) {} dst[0]++; total = 0u;", True),
        (
            "uint was = 1; while (was != 0u) was = atomicExchange(total, 1u); dst[0]++; total = 0u;",
            True,
        ),
        (
            "bool mine = false; while (!mine) if (atomicExchange(total, 1u) == 0u) mine = true; total = 0u;",
            True,
        ),
        (
            "do { while (total != 0u) {} } while (atomicExchange(total, 1u) != 0u); dst[0]++; total = 0u;",
            True,
        ),
        (
            "uint turn = atomicAdd(dst[1], 1u); while (atomicAdd(total, 0u) != turn) {} atomicAdd(total, 1u);",
            True,
        ),
        ("for (uint i = 0; i < 99 && atomicExchange(total, 1u) != 0u; i++) {} total = 0u;", False),
        ("while (atomicAdd(total, 0u) != count) {} atomicAdd(total, 1u);", False),
    ],
)
def test_spin_locks(body, is_reported, glsl):
    assert (
        rules_of(spvcfg.validate(glsl(f"void main() {{ {body} }}")))
        == ["hang-spin-lock"] * is_reported
    )


MESH = "layout(points, max_vertices = 64, max_primitives = 64) out;\n#define SET SetMeshOutputsEXT(count, 0);\n#define PUT gl_MeshVerticesEXT[t].gl_Position = vec4(0);\n"


@pytest.mark.parametrize(
    ("stage", "text"),
    [
        ("mesh", "void main() { SET if (t < count) PUT }"),
        ("mesh", "void main() { if (count == 0) return; SET PUT }"),
        ("mesh", "void main() { if (count > 0) SET if (t < count) PUT }"),
        ("mesh", "void main() { if (mode > 0) { SET } if (mode == 0) { SET } PUT }"),
        ("mesh", "void main() { if (mode > 0) { SET } PUT }!"),
        ("mesh", "void main() { SET if (mode > 0) { SET } }!"),
        ("mesh", "void put() { PUT } void main() { put(); SET }!"),
        ("mesh", "void set() { SET } void main() { set(); PUT }"),
        ("task", "void main() { if (count == 0) return; EmitMeshTasksEXT(count, 1, 1); }!"),
        (
            "task",
            "void main() { if (count > 0) EmitMeshTasksEXT(1, 1, 1); if (count == 0) EmitMeshTasksEXT(0, 0, 0); }",
        ),
        ("task", "void go() { EmitMeshTasksEXT(1, 1, 1); } void main() { go(); }"),
    ],
)
def test_mesh_and_task_shaders(stage, text, glsl):
    found = spvcfg.validate(
        glsl(MESH * (stage == "mesh") + text.rstrip("!"), stage), select=["once"]
    )
    assert len(found.findings) == text.endswith("!")


BEGIN, END = "OpBeginInvocationInterlockEXT", "OpEndInvocationInterlockEXT"
IF = "OpSelectionMerge %join None  OpBranchConditional %p %then %join  %then = OpLabel  {}  OpBranch %join  %join = OpLabel"


@pytest.mark.parametrize(
    ("body", "fault"),
    [
        (f"{BEGIN}  {IF.format('OpNop')}  {END}", None),
        ("OpNop", "is skipped"),
        (f"{END}  {BEGIN}", "ends before it has begun"),
        (f"{BEGIN}  {END}  {BEGIN}  {END}", "begins twice"),
        (f"{BEGIN}  {IF.format(END)}", "is never ended"),
        (IF.format(f"{BEGIN}  {END}"), "is skipped"),
    ],
)
def test_interlocks(body, fault, oracle):
    from devtools.generators.fragments import complete

    text = complete(f"""OpCapability FragmentShaderPixelInterlockEXT
        OpExtension "SPV_EXT_fragment_shader_interlock"  OpEntryPoint Fragment %main "main"
        OpExecutionMode %main OriginUpperLeft  OpExecutionMode %main PixelInterlockOrderedEXT
        OpDecorate %p SpecId 0  %entry = OpLabel  {body}  OpReturn""")
    messages = [each.message for each in spvcfg.validate(text.encode()).findings]
    assert messages == [f"the interlock {fault}"] * bool(fault)


def test_runs_confirm_each_finding(program):
    program("glslc")
    counts = counting.total(partial(paths.trial, 1), [range(50), range(50, 100), range(100, 150)])
    assert counting.remarks(counts, "FAILED") == []
    assert counts["undefined-value: findings that a run confirms"] > 30


# Ten ways of leaving x unwritten, and five of using it: fifty cases, each both C and GLSL.
SKIPS = [
    "",
    "if (p > 0) x = 1;",
    "if (p > 0) {} else x = 1;",
    "if (p > 0 && q > 0) x = 1;",
    "if (p > 0 || q > 0) x = 1;",
    "if (p == 0) x = 1; else if (p == 1) x = 2;",
    "if (p > 0) { if (q > 0) x = 1; } else x = 2;",
    "switch (p) { case 0: x = 1; break; case 1: break; default: x = 2; }",
    "for (int i = 0; i < p; i++) x += i;",
    "do { if (p > 0) break; x = 1; } while (q != q);",
]
USES = [
    "r[0] = x;",
    "r[x] = 1;",
    "if (x > 0) r[0] = 1;",
    "int y = x * 2; r[0] = y + q;",
    "do { r[q] = x; x = q; } while (r[1] > 0);",
]


def test_it_finds_all_that_clang_does(program):
    bodies = [f"int x; {skip} {use}" for skip, use in product(SKIPS, USES)]
    source = write(
        "a.c",
        "".join(f"void f{n}(int p, int q, int *r) {{ {each} }}\n" for n, each in enumerate(bodies)),
    )
    flags = "-fsyntax-only", "-Wuninitialized", "-Wsometimes-uninitialized"
    said = subprocess.run([program("clang"), *flags, source], capture_output=True, text=True).stderr
    theirs = {
        bodies[int(line) - 1] for line in re.findall(r"a\.c:(\d+):\d+: warning: variable", said)
    }
    head = "#version 450\nlayout(push_constant) uniform P { int p, q; }; layout(binding = 0) buffer B { int r[]; };"
    program("glslc")
    modules = compiled([f"{head} void main() {{ {each} }}" for each in bodies])
    ours = {
        each
        for each, data in zip(bodies, modules, strict=True)
        if "undefined-value" in rules_of(spvcfg.validate(data))
    }
    assert len(theirs) >= 40
    assert sorted(theirs - ours) == []


def test_an_endless_loop_with_many_exits_shows_the_first_few(glsl):
    exits = "".join(f"if (k > {100 + n}u) break;\n" for n in range(30))
    (finding,) = validate(glsl(f"void main() {{ uint k = 1; for (;;) {{\n{exits} }} }}")).findings
    assert finding.message.endswith("exits helps")
    assert 8 <= len(finding.chain) < 12
