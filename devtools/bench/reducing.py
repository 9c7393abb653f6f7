"""The benchmarks of `reduce`, for docs/evidence.md."""

import shutil
from pathlib import Path

from devtools.bench import workloads
from devtools.bench.timing import costs, heading, row
from devtools.generators import shapes
from spvcfg._generate.module_sources import Generated
from spvcfg._module.module import open_module

_HLSL = "spirv-cross --hlsl --shader-model 62"
# The command, the heavy shader or generated program on which it fails, and what is then said.
_FAILURES = [
    ("spirv-opt --ssa-rewrite --loop-peeling --loop-fusion=9", "01020.spv", ""),
    ("spirv-cross --vulkan-semantics", "00160.spv", "no block to insert"),
    ("spirv-cross --msl --msl-version 20100", "00500.spv", "Cannot resolve"),
    (_HLSL, "00280.spv", "Unsupported builtin"),
    (_HLSL, "00080.spv", "Writing types other"),
    ("spirv-opt --eliminate-dead-branches", 559, "post dominated"),
    ("spirv-opt -O", 2992, "0 back-edge blocks"),
]


def _module(which: object) -> bytes:
    if isinstance(which, int):
        return Generated(1, valid_only=True).module(which)
    return (workloads.heavy() / str(which)).read_bytes()


def _size(path: Path) -> str:
    module = open_module(path.read_bytes())
    return f"{module.facts.block_count}, {len(module.code.offsets)}"


def _against_spirv_reduce(ours: Path) -> None:
    folder = workloads.WORK / "reducing"
    folder.mkdir(parents=True, exist_ok=True)
    source, mine, theirs = (folder / f"{name}.spv" for name in ("in", "ours", "theirs"))
    heading("command", "blocks, instructions", "`reduce --test`", "time", "spirv-reduce", "time")
    for command, which, words in _FAILURES:
        if not shutil.which(command.split()[0]):
            raise SystemExit(f"{command.split()[0]} is not on PATH")
        source.write_bytes(_module(which))
        writes = command.startswith("spirv-opt")
        test = f"{command} {{}}" + " -o {out}" * writes
        judged = f'{command} "$1"' + ' -o "$1.out" && spirv-val "$1.out"' * writes
        script = folder / "interesting"
        verdict = f"2>&1 | grep -q '{words}'" if words else "; test $? = 139"
        script.write_text(f"#!/bin/sh\n({judged}) {verdict}\n")
        script.chmod(0o755)
        first, second = costs(
            (ours, "reduce", "-j1", source, "-o", mine, "--test", test, "--match", words),
            (
                "spirv-reduce",
                source,
                "-o",
                theirs,
                f"--temp-file-prefix={folder}/t",
                "--",
                script,
            ),
            runs=3,
        )
        figures = _size(mine), f"{first.wall:.1f} s", _size(theirs), f"{second.wall:.1f} s"
        row(f"`{command}`", _size(source), *figures)


def _growth(ours: Path) -> None:
    heading("every header at fault", "300 blocks", "3,000 blocks", "growth")
    for name in shapes.FAULTY:
        out = workloads.WORK / "reducing/out.spv"
        commands = ((ours, "reduce", workloads.faulty(name, n), "-o", out) for n in (300, 3000))
        small, large = (cost.wall for cost in costs(*commands, runs=3))
        row(name, f"{small:.1f} s", f"{large:.1f} s", f"{large / small:.1f}")


def run(ours: Path) -> None:
    _against_spirv_reduce(ours)
    _growth(ours)
