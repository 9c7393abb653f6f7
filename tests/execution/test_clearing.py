"""Only a proof takes a warning off a barrier."""

import pytest

import spvcfg
from devtools.trials.divergence import optimised

from helpers import ROOT, compile_file, rules_of, write

DIVERGENT = ROOT / "tests/execution/divergent"
HEAD = """shared uint s[64];
layout(constant_id = 0) const uint SIZE = 64;
layout(constant_id = 1) const int OFFSET = -1;
#define g gl_GlobalInvocationID.x
uint lane() { return t; }
void leave(bool early) { if (early && src[t] == 0) return; barrier(); }
"""
# Each is followed by a barrier.
CLEARED = [
    "if (g >= count * 64) return;",
    "if (g >= src[0] << 7) return;",
    "if (g >= (count + 63 & ~63u)) return;",
    "if (g / 64 > count) return;",
    "if (g - t > count) return;",
    "if (g % 64 != lane()) return;",
    "if (int(t) - 64 >= 0) return;",
    "if ((int(t) + 32) % 64 < 0) return;",
    "if (t + count == t + mode) return;",
    "if (t < 64 && mode > 3) return;",
    "if (min(t, 7u) > 7u) return;",
    "if (uint8_t(t) > uint8_t(63)) return;",
    "if (count < 100 && t + count > 200) return;",
    "switch (t / 64) { case 1: return; }",
    "uint end = 0; if (mode > 0) end = 64; if (t >= end * 64) return;",
    "for (uint i = t; i < 64 * count; i += 64) barrier();",
    "for (int i = int(t); i < 256; i += 64) barrier();",
    "for (uint i = count + t; i < mode + t; i++) barrier();",
    "for (uint i = SIZE * 2 + t; i < mode + t; i++) barrier();",
    "if (t == 0) atomicStore(s[0], count, gl_ScopeWorkgroup, 0, 0); barrier(); if (atomicLoad(s[0], gl_ScopeWorkgroup, 0, 0) == 0) return;",
    "for (uint i = count * mode + t; i < max(count, mode / 2) + t; i++) barrier();",
    "for (uint i = 0; i < count; i++) if (i * 64 + t < 128) barrier();",
    "for (uint i = 0; i <= t; i++) if (i == 0) barrier();",
    "leave(false);",
]
WARNED = [
    "if (g >= count * 32) return;",
    "if (g >= count * 96) return;",
    "if (t >= SIZE) return;",
    "if (t - 1u < 64u) return;",
    "if (t + count < t + mode) return;",
    "if (t + count < count) return;",
    "if (count - t < mode - t) return;",
    "if (t * 0x10000000u + count < t * 0x10000000u + mode) return;",
    "if (src[t] == 987654321u + t * t) return;",
    "if (t / (count & 0u) > 99u) return;",
    "if (t >> count > 99u) return;",
    "if (subgroupShuffleUp(count, mode) != count) return;",
    "if (subgroupShuffleDown(count, mode) != count) return;",
    "if ((int(t) - 32) % 64 < 0) return;",
    "if (int8_t(t * 4u) < int8_t(0)) return;",
    "uint end = 0; if (t > 3) end = 64; if (t >= end * 64) return;",
    "uint k = 5; if (t == 3) k = t; if (k == 5) return;",
    "for (uint i = t; i < 250; i += 64) barrier();",
    "for (uint i = count - t; i < mode - t; i++) barrier();",
    "for (uint i = (count - 1) * mode + t; i < mode + t; i++) barrier();",
    "uint first = 0; if (mode == 0) first = ~0u; for (uint i = first + t; i < 4 + t; i++) barrier();",
    "for (uint i = t; i < count + t; i += mode > 0 ? 1u : ~0u) barrier();",
    "for (uint i = t + OFFSET; i < count + t; i++) barrier();",
    "for (uint i = t + (SIZE - 1); i < count + t; i++) barrier();",
    "while (atomicExchange(s[0], 1u) != 0); memoryBarrierShared(); uint x = s[1]++; memoryBarrierShared(); atomicExchange(s[0], 0u); if (x == 0) return;",
    "for (uint i = t; i < uint(findMSB(count)) + t; i++) barrier();",
    "for (uint i = t; i < (count | 0xFFFFFFF0u) + t; i++) barrier();",
    "for (int i = int(count + t); i < int(mode + t); i++) barrier();",
    "for (uint i = 0; i <= t; i++) if (i == 1) barrier();",
    "for (uint i = 0; i < t; i++) if (i == 0) barrier();",
    "uint i = 0; while (i < t) i += 64; if (t < i * 64) return;",
    "uint i; do for (i = 0; i <= t; i++) { if (i == 0) barrier(); } while (i < 9);",
    "uint i, k = 0; do { i = 0; while (i < 3 && t % 4 != 0) i++; barrier(); } while (++k < 3 && i % 2 == 0);",
    "uint i, k = 0; do { i = 0; while (i < 3 && t % 4 != 0) i++; } while (++k < 3); if (i % 2 == 0) return;",
    "uint i = 0, k; do { i++; } while ((k = i % 2) < 5 && i < t); if (k == 0) return;",
    "uint i; switch (t % 2) { case 0: i = 1; case 1: barrier(); }",
    "uint a[2] = {0, 0}; a[(t * (count - 128u)) % 2] = 1; if (a[1] == 0) return;",
    "leave(false); leave(true);",
    # These two are uniform, but only a reader can tell.
    "s[t] = src[t]; barrier(); uint m = src[t]; for (uint i = 0; i < 64; i++) m = max(m, s[i]); if (m < 9) return;",
    "if (uint(float(t) + 0.5) != t) return;",
]


def rules(data, *selected):
    return set(rules_of(spvcfg.validate(data, select=selected, ignore=["not-checked"])))


@pytest.mark.parametrize("text", CLEARED)
def test_what_is_proved_moves_to_a_rule_that_is_off(text, glsl, oracle):
    data = glsl(f"{HEAD} void main() {{ {text} barrier(); }}")
    assert rules(data, "uniform-barrier", "uniform-possible") == {"uniform-possible"}
    assert rules(optimised(data), "uniform-barrier") == set()


@pytest.mark.parametrize("text", WARNED)
def test_what_is_not_proved_keeps_its_warning(text, glsl):
    assert rules(glsl(f"{HEAD} void main() {{ {text} barrier(); }}"), "uniform-barrier")


FLAGS = """layout(binding = 2) coherent buffer F { uint flags[]; };
layout(binding = 3, r32ui) coherent uniform uimage2D image; shared uint ticket;
uint flag(uint i) { return flags[i]; }  void own(out uint i) { i = gl_WorkGroupID.x; }
#define TEST(i) if (flags[i] != 0) return; barrier(); atomicOr(flags[i], 1u);
#define TEXEL(p) if (imageLoad(image, p).x != 0) return; barrier(); imageAtomicOr(image, p, 1u);
"""


@pytest.mark.parametrize(
    ("text", "is_contended"),
    [
        ("uint k = count + 1; TEST(k)", True),
        ("if (flag(0) != 0) return; TEST(gl_WorkGroupID.x)", True),
        ("TEST(flags.length() - gl_NumWorkGroups.x)", True),
        ("for (uint i = 0; i < count; i++) { TEST(src[i]) }", True),
        ("TEXEL(ivec2(0))", True),
        ("TEXEL(ivec2(gl_WorkGroupID.xy))", False),
        ("uint k; own(k); if (flag(k) != 0) return; TEST(src[k])", False),
        ("if (t == 0) ticket = atomicAdd(total, 1u); barrier(); TEST(ticket)", False),
    ],
)
def test_a_flag_varies_if_other_workgroups_read_and_write_it(text, is_contended, glsl, oracle):
    data = glsl(f"{FLAGS} void main() {{ {text} }}")
    assert [bool(rules(form(data), "uniform-barrier")) for form in (bytes, optimised)] == [
        is_contended
    ] * 2


@pytest.mark.parametrize(("between", "is_handed_over"), [("", True), ("barrier();", False)])
def test_a_word_varies_if_subgroups_take_turns_at_it(between, is_handed_over, glsl):
    order = "gl_ScopeWorkgroup, gl_StorageSemanticsShared, gl_Semantics"
    text = f"""while (atomicLoad(s[0], {order}Acquire) != gl_SubgroupID); {between} uint seen = s[1]; {between}
        subgroupBarrier(); if (subgroupElect()) {{ s[1]++; atomicAdd(s[0], 1u, {order}Release); }}"""
    data = glsl(f"{HEAD} void main() {{ {text} if (seen == 0) barrier(); }}")
    assert bool(rules(data, "uniform-barrier")) == is_handed_over


def test_a_fence_beside_a_barrier_hands_nothing_over(glsl):
    text = "atomicAdd(s[0], 1u); memoryBarrierShared(); barrier(); memoryBarrierShared(); if (s[0] > 3) return;"
    data = glsl(f"{HEAD} void main() {{ {text} barrier(); }}")
    assert rules(data, "uniform-barrier", "uniform-possible") == set()


@pytest.mark.parametrize("path", sorted(DIVERGENT.iterdir()), ids=lambda path: path.stem)
def test_divergent_assembly_is_warned_of(path, oracle):
    assert rules(path, "uniform-barrier")


def test_a_cooperative_vector_from_a_volatile_buffer_varies(glsl):
    head = "#extension GL_NV_cooperative_vector : require\nlayout(binding = 2) volatile buffer F { uint f[]; };"
    body = "coopvecNV<uint, 4> v; coopVecLoadNV(v, f, 0u); if (v[0] != 0) barrier();"
    assert rules(glsl(f"{head} void main() {{ {body} }}"), "uniform-barrier")


def test_a_late_component_of_a_long_vector_varies(glsl):
    body = f"if (vector<uint, 17>({'uvec4(0), ' * 4}t)[16] == 0) barrier();"
    data = glsl(f"#extension GL_EXT_long_vector : require\n{HEAD} void main() {{ {body} }}")
    assert rules(data, "uniform-barrier")


def test_a_constant_counts_once_the_host_has_set_it(glsl):
    data = glsl(f"{HEAD} void main() {{ if (t >= SIZE) return; barrier(); }}")
    found = [spvcfg.validate(data, spec={"SIZE": size}).findings for size in (64, 63)]
    assert list(map(len, found)) == [0, 1]


@pytest.mark.parametrize("version", ["1.0", "1.2"])
def test_a_uniform_block_is_uniform_beside_a_buffer_block(version, program):
    text = """#version 450
        layout(local_size_x = 64) in;
        layout(binding = 0) buffer B { uint v[]; };  layout(binding = 1) uniform U { uint n; };
        void main() { if (gl_GlobalInvocationID.x >= n * 64) return; barrier(); v[0] = 1; }"""
    data = compile_file(program, write("a.comp", text), "--target-env", f"vulkan{version}")
    assert spvcfg.validate(data).findings == ()
