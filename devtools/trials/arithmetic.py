"""The machine's arithmetic against a Vulkan driver's, on well-defined random expressions."""

import re
from collections import Counter
from random import Random

from devtools.oracles import driver
from devtools.trials.races import EXACTLY, compiled, variables
from spvcfg._execution.simulation import Inputs, Simulation, workgroup_entries
from spvcfg._module.module import open_module

INVOCATIONS, STATEMENTS, LAVAPIPE_SUBGROUP = 16, 24, 8
INTEGERS = [f"{sign}int{width}_t" for sign in ("", "u") for width in (8, 16, 32, 64)]
# T is a random integer type, W its width; A, B, C are earlier results, and F, G floats.
FORMS = """
    T(A) + T(B) | T(A) - T(B) | T(A) * T(B) | -T(A) | ~T(A) | T(A) & T(B) | T(A) ^ T(B)
    T(A) / T(B % 100u + 1u) | T(A & 127u) % T(B % 100u + 1u) | T(A) << (B % Wu)
    T(A) >> (B % Wu) | min(T(A), T(B)) | max(T(A), T(B)) | T(A) < T(B) | T(A) >= T(B)
    T(A) == T(A & B) | (T(A) * T(B)) >> (Wu - 8u) | T(A) > T(B) ? B : C
    clamp(A, 1000u, 1u << 31) | abs(int(A) >> 1) | sign(int(A)) | bitCount(A) | findLSB(A)
    findMSB(A) | findMSB(int(A)) | bitfieldReverse(A)
    bitfieldExtract(A, int(B % 16u), int(C % 16u))
    bitfieldExtract(int(A), int(B % 16u), int(C % 16u))
    bitfieldInsert(A, B, int(B % 16u), int(C % 16u)) | high(A, B) | high(int(A), int(B))
    carry(A, B) | unpack8(A)[B % 4u] | pack32(u16vec2(A, B))
    unpack32(pack64(uvec2(A, B)) * 77ul).y | uvec4(A, B, C, t).wzyx[A % 4u]
    any(lessThan(uvec2(A, B), uvec2(C))) | all(bvec2(A & 1u, B & 1u)) | floatBitsToUint(F + G)
    floatBitsToUint(F * G) | int(F - G) | uint(abs(F)) | int(floor(F)) | F < G | int(ceil(F))
    int(roundEven(F)) | int(max(F, G)) | int(clamp(F, -3.0, 9.0)) | int(fract(F) * 16.0)
    float16BitsToUint16(float16_t(F)) | int(float16_t(int(A) >> 24)) | int(double(F) * double(G))
    int(sign(F)) | subgroupAdd(A) | subgroupInclusiveAdd(A) | subgroupExclusiveMax(A)
    subgroupMin(int(A)) | subgroupXor(A) | subgroupExclusiveAnd(A) | subgroupShuffle(A, B % 8u)
    subgroupShuffleXor(A, 3u) | subgroupBallot(A > B).x
    subgroupBallotExclusiveBitCount(subgroupBallot(A > B)) | subgroupAny(A < B >> 3)
    subgroupBallotFindMSB(subgroupBallot(A > B || t % 8u == 0u)) | subgroupAllEqual(A >> 31)
    A > B ? subgroupBroadcastFirst(C) : subgroupAdd(C) | A > B && subgroupElect()
    subgroupQuadSwapVertical(A) | gl_SubgroupLeMask.x | gl_SubgroupGtMask.x
    gl_SubgroupID + gl_NumSubgroups | subgroupInverseBallot(uvec4(0x5Au))
"""
EXTENSIONS = [
    "EXT_shader_explicit_arithmetic_types",
    *(f"KHR_shader_subgroup_{each}" for each in "arithmetic ballot vote shuffle quad".split()),
]
HELPERS = """
uint high(uint a, uint b) { uint h, l; umulExtended(a, b, h, l); return h; }
int high(int a, int b) { int h, l; imulExtended(a, b, h, l); return h; }
uint carry(uint a, uint b) { uint c; uaddCarry(a, b, c); return c; }
"""


def expression(random, known):
    form = random.choice(
        [each.strip() for line in FORMS.strip().splitlines() for each in line.split(" | ")]
    )
    kind = random.choice(INTEGERS)
    a, b, c = (f"(v{random.randrange(known)} * 2654435761u + v0)" for _ in range(3))
    parts = {"T": kind, "W": kind.partition("int")[2][:-2], "A": a, "B": b, "C": c}
    parts |= {name: f"(float(int({own}) >> 18) / 16.0)" for name, own in (("F", a), ("G", b))}
    return form, re.sub(r"\b[TABCFG]\b|\bW(?=u)", lambda found: parts[found[0]], form)


def shader(random):
    forms, lines = [], []
    for number in range(1, STATEMENTS + 1):
        form, text = expression(random, number)
        forms.append(form)
        lines.append(
            f"uint v{number} = uint({text}); kept[{(number - 1) * INVOCATIONS}u + t] = v{number};"
        )
    total = STATEMENTS * INVOCATIONS
    return forms, (
        "#version 450\n"
        + "".join(f"#extension GL_{each} : require\n" for each in EXTENSIONS)
        + f"layout(local_size_x = {INVOCATIONS}) in; shared uint kept[{total}];\n"
        + f"layout(binding = 0) buffer B {{ uint words[]; }};{HELPERS}"
        + "void main() { uint t = gl_LocalInvocationIndex,"
        + f" v0 = (t + {random.getrandbits(30)}u) * 2246822519u;\n"
        + "\n".join(lines)
        + f"\nfor (uint i = t; i < {total}u; i += {INVOCATIONS}u) words[i] = kept[i]; }}\n"
    )


def trial(seed, numbers):
    forms, sources = zip(*(shader(Random(f"{seed}/{number}")) for number in numbers), strict=True)
    modules, counts = compiled(sources), Counter()
    for own, data, theirs in zip(
        forms, modules, driver.buffers(modules, STATEMENTS * INVOCATIONS), strict=True
    ):
        module = open_module(data)
        simulation = Simulation(module, workgroup_entries(module)[0], EXACTLY)
        simulation.replay(Inputs(subgroup_size=LAVAPIPE_SUBGROUP))
        ours = [simulation.word(variables(module)["kept"], 4 * i) for i in range(len(theirs))]
        wrong = next(
            (i for i, pair in enumerate(zip(ours, theirs, strict=True)) if pair[0] != pair[1]), None
        )
        counts["equal words" if wrong is None else f"FAILED at {own[wrong // INVOCATIONS]}"] += len(
            ours
        )
    return counts
