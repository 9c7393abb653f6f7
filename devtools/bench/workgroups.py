"""The proof of no race beside Oclgrind, its growth, and --sources beside the compiler alone."""

import sys
from functools import partial
from pathlib import Path

import spvcfg
from devtools.bench import workloads
from devtools.bench.timing import best, costs, heading, ratio, row
from devtools.oracles.oclgrind import oclgrind
from devtools.trials.races import compiled

# Each is GLSL and OpenCL C at once. `count` is an input, and the workgroup has SIZE invocations.
KERNELS = {
    "tiled matrix product": """uint x = t % 16u, y = t / 16u, sum = 0u;
        for (uint k = 0u; k < count; k += 16u) {
            a[t] = data[y * 16u + x + k]; b[t] = data[k + t]; SYNC;
            for (uint i = 0u; i < 16u; i++) sum += a[y * 16u + i] * b[i * 16u + x];
            SYNC;
        }
        data[t] = sum;""",
    "reduction": """uint sum = 0u;
        for (uint i = t; i < count * 8u; i += SIZE) sum += data[i];
        a[t] = sum; SYNC;
        for (uint s = SIZE / 2u; s > 0u; s /= 2u) { if (t < s) a[t] += a[t + s]; SYNC; }
        if (t == 0u) data[0] = a[0];""",
    "bitonic sort": """a[t] = data[t]; SYNC;
        for (uint k = 2u; k <= SIZE; k *= 2u) for (uint j = k / 2u; j > 0u; j /= 2u) {
            uint other = t ^ j;
            if (other > t && (a[t] > a[other]) == ((t & k) == 0u)) {
                uint kept = a[t]; a[t] = a[other]; a[other] = kept;
            }
            SYNC;
        }
        data[t] = a[t];""",
}
_GLSL = """#version 450
#define SIZE {size}u
#define SYNC barrier()
layout(local_size_x = {size}) in; shared uint a[SIZE], b[SIZE];
layout(binding = 0) buffer B {{ uint data[]; }}; layout(push_constant) uniform P {{ uint count; }};
void main() {{ uint t = gl_LocalInvocationIndex; {body} }}"""
_OPENCL = """#define SIZE 256u
#define SYNC barrier(CLK_LOCAL_MEM_FENCE)
kernel void work(global uint *data, uint count) {{
    local uint a[SIZE], b[SIZE]; uint t = get_local_id(0); {body} }}"""
_COUNT, _VARIANTS = 64, 200
_COMPILER_ALONE = f"""from concurrent.futures import ThreadPoolExecutor
import os, subprocess, sys
def compile(n):
    flags = "-V -g --target-env vulkan1.2 -o".split()
    command = [sys.argv[1], f"-DSTEP={{n}}u", sys.argv[2], *flags, os.devnull]
    subprocess.run(command, check=True, capture_output=True)
list(ThreadPoolExecutor(len(os.sched_getaffinity(0))).map(compile, range({_VARIANTS})))"""


def _check(module: bytes) -> None:
    report = spvcfg.validate(module)
    if report.findings or not report.races:
        raise SystemExit(f"a correct kernel got no verdict, or got {report}")


def simulator() -> None:
    heading("kernel of 256 invocations", "spvcfg, all inputs", "Oclgrind, one run", "ratio")
    data = [number * 2654435761 % 2**32 for number in range(4096)]
    for name, body in KERNELS.items():
        (module,) = compiled([_GLSL.format(size=256, body=body)])
        oclgrind().build(_OPENCL.format(body=body))
        ours = best(partial(_check, module), 20)
        theirs = best(partial(oclgrind().races, "work", (256, 1), [_COUNT], data), 3)
        row(name, f"{ours:.2f} ms", f"{theirs:.0f} ms", ratio(ours, theirs))
    heading("growth", "small", "eight times as large", "factor")
    step = "a[t] = data[t]; SYNC; data[t] += a[t ^ 1u]; SYNC;"
    for name, sizes in {
        "workgroup": [(128, 100), (1024, 100)],
        "module": [(128, 100), (128, 800)],
    }.items():
        modules = compiled([_GLSL.format(size=size, body=step * n) for size, n in sizes])
        small, large = (best(partial(_check, each), 9) for each in modules)
        row(name, f"{small:.2f} ms", f"{large:.2f} ms", f"{large / small:.1f}")


def sources(ours: Path, glslang: Path) -> None:
    folder = workloads.WORK / "variants"
    folder.mkdir(parents=True, exist_ok=True)
    body = KERNELS["tiled matrix product"] + "data[t] += STEP;"
    (source := folder / "product.comp").write_text(_GLSL.format(size=256, body=body))
    variants = ", ".join(f'{{defines = {{STEP = "{n}u"}}}}' for n in range(_VARIANTS))
    (config := folder / "spvcfg.toml").write_text(
        f'[[shaders]]\nfiles = ["*.comp"]\nvariants = [{variants}]\n'
    )
    hook = ours, "--sources", "--full", "--config", config, source
    found = costs(hook, (sys.executable, "-c", _COMPILER_ALONE, glslang, source), seconds=20)
    heading("wall time on all cores", "`--sources --full`", "glslang alone", "ratio")
    mine, alone = (cost.wall for cost in found)
    row(f"{_VARIANTS} variants", f"{mine:.2f} s", f"{alone:.2f} s", f"{mine / alone:.2f}")
