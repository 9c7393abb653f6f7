"""The benchmarks of `reduce`, for docs/testing.md."""

import shutil
from pathlib import Path

from bench import shapes, workloads
from bench.timing import costs, heading, row
from spvcfg._cfg.module import open_module
from spvcfg._fuzz.supplies import Generated

_PLAIN, _VULKAN = Generated(1, True), Generated(1, True, "vulkan1.3")
_PORTABLE = Generated(1, True, "vulkan1.1", True)
_DEAD_BRANCHES = "spirv-opt --eliminate-dead-branches"
# The command, the module on which it fails, and what it or spirv-val then says.
_FAILURES = [
    (_DEAD_BRANCHES, _PLAIN, 113, "0 back-edge blocks"),
    (_DEAD_BRANCHES, _PLAIN, 559, "post dominated"),
    ("spirv-opt -O", _PLAIN, 2992, "0 back-edge blocks"),
    ("spirv-opt -O", _PORTABLE, 388, "post dominated"),
    ("spirv-cross --vulkan-semantics", _VULKAN, 4, "nullptr"),
]


def _size(path: Path) -> str:
    module = open_module(path.read_bytes())
    return f"{module.facts.block_count}, {len(module.code.offsets)}"


def _against_spirv_reduce(ours: Path) -> None:
    folder = workloads.WORK / "reducing"
    folder.mkdir(parents=True, exist_ok=True)
    source, mine, theirs = (folder / f"{name}.spv" for name in ("in", "ours", "theirs"))
    heading("command", "blocks, instructions", "`reduce --test`", "time", "spirv-reduce", "time")
    for command, supply, number, words in _FAILURES:
        if not shutil.which(command.split()[0]):
            raise SystemExit(f"{command.split()[0]} is not on PATH")
        source.write_bytes(supply.module(number))
        writes = command.startswith("spirv-opt")
        test = f"{command} {{}}" + " -o {out}" * writes
        judged = f'{command} "$1"' + ' -o "$1.out" && spirv-val "$1.out"' * writes
        script = folder / "interesting"
        script.write_text(f"#!/bin/sh\n({judged}) 2>&1 | grep -q '{words}'\n")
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
