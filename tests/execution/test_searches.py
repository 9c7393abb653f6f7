"""Overruns, races on buffers and images, late resets, and undefined lanes."""

import json
import re
import subprocess
from functools import partial
from pathlib import Path
from xml.etree import ElementTree

import pytest

import spvcfg
from devtools.trials import counting, searches
from devtools.trials.divergence import optimised

from helpers import compile_file, rules_of, write

HEAD = """#extension GL_KHR_shader_subgroup_shuffle : enable
#extension GL_KHR_shader_subgroup_shuffle_relative : enable
#define g gl_GlobalInvocationID.x
#define lane gl_SubgroupInvocationID
struct Body { vec4 place, speed; };
layout(binding = 2) buffer Bodies { Body bodies[]; };
layout(binding = 3, r32ui) uniform uimage3D cube;
layout(binding = 4) coherent buffer Flags { uint arrived, words[]; };
shared uint s[64], rows[4][16], n;
layout(local_size_x = 64) in;"""
FENCED = "memoryBarrierBuffer(); barrier();"
READ = "barrier(); dst[g] = s[0] + rows[0][0];"  # or else the optimiser drops the store
GRID = "if (t == 0) { atomicAdd(arrived, 1u); while (atomicOr(arrived, 0u) < count) {} }"

# Each has {the fault|its fix}.
TWINS = {
    "index-bounds": [
        "s[t] = t; barrier(); dst[g] = s[{t + 1|(t + 1) % 64}];",
        "s[t] = t; barrier(); if (g < count{| && t > 0}) dst[g] = s[int(t) - 1];",
        "rows[t / {8|16}][t % 16] = t;" + READ,
        "if (t < 4) for (uint i = 0; i {<=|<} 16; i++) rows[t][i] = i;" + READ,
        "uint own[4]; for (uint i = 0; i < 4; i++) own[i] = src[i]; dst[g] = own[t % {5|4}];",
        "if (mode == 77) s[t{ * 2|}] = t;" + READ,
        "if (t == 0) dst[g] = uint[](1, 2, 3)[{count % 3 + 3|count % 3}];",
    ],
    "race-buffer": [
        "dst[g] = t; {barrier();|" + FENCED + "} words[g] = dst[g ^ 1u];",
        "{total += src[g]|atomicAdd(total, src[g])};",
        "dst[{t|g}] = src[g];",
        "dst[g] = {dst|src}[g + 64];",
        "bodies[g].{place|speed}.x = bodies[g ^ 1u].place.x;",
        "Body other = bodies[g ^ 1u]; bodies[g].place.{y|w} = other.place.y;",
        "imageStore(cube, ivec3(g{ / 2|}, 0, 1), uvec4(t));",
        "for (uint i = 0; i < count; i++) { dst[g] = i; " + FENCED + " words[g] = dst[g ^ 1u]; "
        "{|barrier();} }",
        "words[g] = t; {|memoryBarrierBuffer();} barrier();" + GRID + "{|memoryBarrierBuffer();} "
        "barrier(); dst[g] = words[g ^ 64u];",
    ],
    "race-reset": [
        "if (t == 0) atomicExchange(n, 0u); {|barrier();} atomicAdd(n, src[g]);",
        "{if (g == 0) atomicExchange(total, 0u);|} " + FENCED + " atomicAdd(total, src[g]);",
    ],
    "undefined-value": [
        "uint before = subgroupShuffleUp(src[g], 1); {|if (lane > 0)} dst[g] = before;",
        "dst[g] = subgroupShuffleXor(src[g], {16|gl_SubgroupSize / 2});",
        "if (lane {% 2 == 0|< 8}) dst[g] = subgroupShuffleXor(src[g], 1);",
        "dst[g] = 1u << {lane|(lane & 31u)};",
    ],
}


def side(text, number):
    return re.sub(r"{([^{}|]*)\|([^{}|]*)}", lambda found: found[number], text)


@pytest.fixture
def body(glsl):
    return lambda text: glsl(f"void main() {{ {text} }}", size=HEAD)


@pytest.mark.parametrize(("rule", "text"), [(r, text) for r in TWINS for text in TWINS[r]])
def test_a_fault_and_its_fix(rule, text, body, oracle):
    bad, good = body(side(text, 1)), body(side(text, 2))
    for form in (bytes, optimised):
        assert set(rules_of(spvcfg.validate(form(bad), select=[rule]))) == {rule}
        assert spvcfg.validate(form(good), select=[rule, "race-buffer"]).findings == ()


@pytest.mark.parametrize(
    "text",
    [
        "s[src[g]] = t;",
        "if (t < count) rows[0][t] = t;",
        "dst[src[g]] = t;",
        "if (src[g] == count) total = t;",
        "uint x = dst[g ^ 1u]; barrier(); dst[g] = x;",
        "total = count;",
        "bodies[g].place.xyz = vec3(gl_GlobalInvocationID);",
        "s[g] = src[g]; barrier(); if (t == 0) total = s[63];",
        "dst[g] = 1u << count;",
    ],
)
def test_what_the_host_decides_or_every_gpu_orders_is_quiet(text, body):
    assert spvcfg.validate(body(text)).findings == ()


HLSL = """RWStructuredBuffer<uint> dst : register(u0); RWStructuredBuffer<uint> sums : register(u1);
groupshared uint s[64];
[numthreads(64, 1, 1)] void main(uint t : SV_GroupIndex, uint3 id : SV_DispatchThreadID) {
%s }"""
SYNC = "GroupMemoryBarrierWithGroupSync();"


@pytest.mark.parametrize("compiler", ["glslang", "slangc"])
@pytest.mark.parametrize(
    ("rule", "text", "words"),
    [
        (
            "race-buffer",
            "dst[id.x] = t; {Group|Device}MemoryBarrierWithGroupSync(); sums[id.x] = dst[id.x ^ 1];",
            ["writes dst[", "DeviceMemoryBarrierWithGroupSync()"],
        ),
        ("index-bounds", "s[t] = t; " + SYNC + " dst[id.x] = s[{64|63} - t];", ["s[64]"]),
        (
            "race-reset",
            "if (t == 0) { uint old; InterlockedExchange(s[0], 0, old); } {|" + SYNC + "}"
            "InterlockedAdd(s[0], 1);",
            ["resets s[0]"],
        ),
        (
            "undefined-value",
            "dst[id.x] = WaveReadLaneAt(sums[t], {(t + 1) % 64|WaveGetLaneIndex() ^ 1});",
            ["does not exist"],
        ),
    ],
)
def test_hlsl_and_slang(rule, text, words, compiler, program):
    def compiled(number):
        path = write("a.hlsl", HLSL % side(text, number))
        if compiler == "glslang":
            return compile_file(program, path, "-D", "-S", "comp", "-e", "main", "-g")
        flags = "-O0 -target spirv -entry main -stage compute -g -o a.spv".split()
        subprocess.run([program("slangc"), path, *flags], check=True)
        return Path("a.spv").read_bytes()

    (finding,) = spvcfg.validate(compiled(1)).findings
    assert finding.rule == rule
    assert [each for each in words if each not in f"{finding.message} {finding.help}"] == [], (
        finding
    )
    assert spvcfg.validate(compiled(2)).findings == ()


def test_an_overrun_in_the_unused_side_of_a_select_asks_for_a_branch(program):
    path = write("a.hlsl", HLSL % f"s[t] = t; {SYNC} dst[id.x] = t < 63 ? s[t + 1] : 0;")
    data = compile_file(program, path, "-D", "-S", "comp", "-e", "main")
    assert spvcfg.validate(data).findings[0].help.startswith("use `if`")


def test_an_overrun_names_the_array_its_length_the_index_and_the_invocation(body):
    (finding,) = spvcfg.validate(body("rows[t / 8][t % 8] = t;")).findings
    assert finding.message == "invocation 32 writes rows[4], but rows has 4 elements"


def test_subgroup_sizes_are_named_and_can_be_declared(body):
    data = body("dst[g] = subgroupShuffleXor(src[g], 16);")
    (finding,) = spvcfg.validate(data).findings
    assert "with subgroups of 16," in finding.message and "--subgroup-size 32,64" in finding.help
    assert spvcfg.validate(data, subgroup_sizes=(32, 64)).findings == ()


def test_a_race_between_workgroups_names_the_neighbour(body):
    (finding,) = spvcfg.validate(body("imageStore(cube, ivec3(t, 0, 0), uvec4(g));")).findings
    assert "texel (0, 0, 0) of cube" in finding.message
    assert "of the next workgroup along x" in finding.message
    assert finding.witness.workgroups == ((0, 0, 0), (1, 0, 0))


def test_equal_stores_to_a_buffer_are_of_the_same_value(body):
    report = spvcfg.validate(body("total = count;"), select=["race-buffer", "race-same-value"])
    assert set(rules_of(report)) == {"race-same-value"}


def test_an_overrun_that_rests_on_a_default_asks_for_the_constant(glsl):
    data = glsl(
        "layout(constant_id = 0) const uint N = 1; void main() { uint own[N];"
        "for (uint i = 0; i < 4; i++) own[i] = i; dst[gl_GlobalInvocationID.x] = own[count]; }"
    )
    found = [rules_of(spvcfg.validate(data, spec=spec)) for spec in ({}, {0: 3}, {0: 4})]
    assert found == [["not-checked"], ["index-bounds"], []]


def test_inspect_says_how_much_workgroup_memory_is_used(body, cli):
    path = write("b.spv", body("s[t] = t; rows[t / 16][t % 16] = t;"))
    assert "uses 512 bytes" in cli("inspect", path).out
    (found,) = json.loads(cli("inspect", "--format=json", path).out)["simulations"]
    assert found["shared_bytes"] == 512


ONE_OF_EACH = {
    "index-bounds": ("rows[t / 8][t % 8] = t;", "rows[t / 16][t % 16 + 1] = t;"),
    "race-buffer": ("dst[t] = g;", "words[t] = g;"),
    "race-reset": (
        "if (t == 0) atomicExchange(n, 0u); atomicAdd(n, 1u);",
        "if (t == 0) atomicExchange(s[0], 0u); atomicAdd(s[0], 1u);",
    ),
    "undefined-value": ("dst[g] = 1u << t;", "words[g] = 2u << t;"),
}


@pytest.mark.parametrize("rule", ONE_OF_EACH)
def test_a_comment_or_a_baseline_accepts_one_fault_and_no_other(rule, body, cli):
    first, second = (f"\n{each}" for each in ONE_OF_EACH[rule])
    accepted = f"{first} // spvcfg: ignore[{rule}]\n"
    assert spvcfg.validate(body(accepted), select=[rule]).findings == ()
    assert rules_of(spvcfg.validate(body(accepted + second), select=[rule])) == [rule]
    cli("--strict", "--write-baseline", "known.json", write("b.spv", body(first + "\n")))
    for text, status in (("\n" + first + "\n", 0), (first + second + "\n", 1)):
        assert (
            cli("--strict", "--baseline", "known.json", write("b.spv", body(text))).status == status
        )


@pytest.mark.parametrize("rule", ONE_OF_EACH)
def test_every_format_and_explain_carry_it(rule, body, cli):
    path = write("b.spv", body(ONE_OF_EACH[rule][0]))
    message = spvcfg.validate(path, select=[rule]).findings[0].message
    parsers = {"json": json.loads, "sarif": json.loads, "junit": ElementTree.fromstring}
    for format in ("text", "concise", "github", *parsers):
        status, out, _ = cli("--strict", "--format", format, path)
        assert status == 1 and rule in out and message in out.replace("\\\\", "")
        parsers.get(format, str)(out)
    assert rule in cli("explain", rule).out


def test_explain_knows_the_message_of_the_validation_layers(cli):
    pasted = "Validation Error: [ SharedMemoryDataRace-RaceOnStore ] vkCmdDispatch()"
    assert "race-shared" in cli("explain", pasted).out


def test_oclgrind_confirms_what_is_reported(program):
    program("glslc") and program("oclgrind")
    counts = counting.total(partial(searches.trial, 0), [range(40), range(40, 80)])
    assert counting.remarks(counts, "FAILED") == []
    assert counts["overruns that Oclgrind confirms"] > 5
    assert counts["races where Oclgrind names the same pair"] > 5
