"""Four small projects with the habits of real ones. Each has a line whose loss is a fault."""

SYNC = "GroupMemoryBarrierWithGroupSync();"
PROJECTS = {
    "variants": {
        "spvcfg.toml": """strict = true
[[shaders]]
files = ["gpu/*.comp"]
include-dirs = ["gpu/lib"]
defines = {REAL = "float"}
spec = {0 = 64}
variants = [{}, {defines = {TILED = 1}}, {defines = {TILED = 1, REAL = "int"}, spec = {0 = 128}}]
""",
        "gpu/lib/buffers.h": "layout(binding = 0) buffer B { REAL data[]; };\n",
        "gpu/flip.comp": """#version 450
#include <buffers.h>
layout(local_size_x_id = 0) in;
shared REAL tile[gl_WorkGroupSize.x];
void main() {
    uint t = gl_LocalInvocationIndex;
#ifdef TILED
    tile[t] = data[t];
    barrier();
    data[t] = tile[t ^ 1u];
#endif
}
""",
    },
    "preamble": {
        "spvcfg.toml": """strict = true
[[shaders]]
files = ["gpu/scan.glsl"]
stage = "comp"
preamble = "gpu/prelude.glsl"
workgroup-size = [64]
""",
        "gpu/prelude.glsl": "#version 450\n#define ID gl_LocalInvocationIndex\n",
        "gpu/data.glsl": "layout(binding = 0) buffer B { uint data[]; };\n",
        "gpu/scan.glsl": """#include "data.glsl"
shared uint part[64];
void main() {
    part[ID] = data[ID];
    barrier();
    data[ID] += part[ID / 2u];
}
""",
    },
    "hlsl": {
        "spvcfg.toml": """strict = true
[[shaders]]
files = ["shaders"]
language = "hlsl"
entry = "Main"
""",
        "shaders/tint.frag": """struct Pair { Texture2D image; SamplerState how; };
Texture2D image : register(t0);
SamplerState how : register(s1);
float4 look(Pair pair, float2 at) { return pair.image.Sample(pair.how, at); }
float4 Main(float2 at : TEXCOORD0) : SV_Target {
    Pair pair = {image, how};
    return look(pair, at);
}
""",
        "shaders/blur.comp": f"""RWStructuredBuffer<float> data;
groupshared float row[64];
[numthreads(64, 1, 1)]
void Main(uint t : SV_GroupIndex) {{
    row[t] = data[t];
    {SYNC}
    data[t] = row[63 - t];
}}
""",
    },
    "slang": {
        "spvcfg.toml": 'strict = true\n[[shaders]]\nfiles = ["*.slang"]\ninclude-dirs = ["lib"]\n',
        "lib/group-sum.slang": f"""groupshared uint part[64];
public uint pairSum(uint t, uint own) {{
    part[t] = own;
    {SYNC}
    return own + part[t ^ 1];
}}
""",
        "passes/reduce.slang": """import group_sum;
RWStructuredBuffer<uint> data;
[shader("compute")] [numthreads(64, 1, 1)]
void clear(uint t : SV_GroupIndex) { data[t] = 0; }
[shader("compute")] [numthreads(64, 1, 1)]
void sum(uint t : SV_GroupIndex) { data[t] = pairSum(t, data[t]); }
""",
    },
}


def planted(name):
    """The project without its barrier; and the file, line and rule of the finding."""
    for path, text in PROJECTS[name].items():
        for barrier in (SYNC, "barrier();"):
            if barrier in text:
                line = text[: text.index(barrier)].count("\n") + 2
                files = PROJECTS[name] | {path: text.replace(barrier, "")}
                return files, (path, line, "race-shared")
    raise AssertionError(name)
