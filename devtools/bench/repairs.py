"""The benchmarks of `fix`, for docs/fix.md."""

import os
import subprocess
import time
from pathlib import Path
from random import Random

import spvcfg
from devtools.bench import workloads
from devtools.bench.peer import structured_by_llvm
from devtools.bench.timing import costs, heading, ratio, row, run_once
from devtools.generators import unstructured
from spvcfg._fix.admissions import admitted_by
from spvcfg._fix.proof import unproved
from spvcfg._module.module import open_module

# The size of each that makes about 100,000 blocks, or the most that is legal.
_GROWING = {
    "random": 100_000,
    "ifs": 33_330,
    "loops": 25_000,
    "breaks": 100_000,
    "deep-breaks": 33_330,
    "switch": 16_380,
    "violations": 32_000,  # more would not fit in one phi
    "functions": 12_500,
    "irreducible": 16_000,
}
_PEER_PROGRAMS = 200


def _proof_seconds(folder: Path) -> float:
    seconds = 0.0
    for path in folder.iterdir():
        before = open_module(path.read_bytes())
        after = open_module(spvcfg.fix(before.data, unsafe=True).data)
        start = time.process_time()
        if unproved(before, after, admitted_by(())):
            raise SystemExit(f"the repair of {path} is not proved")
        seconds += time.process_time() - start
    return seconds


class Repairs:
    def __init__(self, ours: Path, spirv_val: Path) -> None:
        self.ours, self.spirv_val = ours, spirv_val

    def _fix(self, path: Path, *flags: str) -> tuple[str | Path, ...]:
        return self.ours, "fix", "--no-config", "--unsafe", path, "-o", os.devnull, *flags

    def heavy(self) -> None:
        scratch, bare = workloads.WORK / "scratch", workloads.heavy_without_merges()
        fix = self.ours, "fix", "--no-config", "--unsafe", "--in-place", "-j1", scratch
        taken = []
        for _ in range(3):
            subprocess.run(["cp", "-rT", bare, scratch], check=True)
            taken.append(
                (run_once(fix, 0).cpu, run_once((self.spirv_val, workloads.heavy()), 0).cpu)
            )
        ours, theirs = map(min, zip(*taken, strict=True))
        heading("work", "`fix` without merges", "of which proof", "`spirv-val` with them", "ratio")
        times = (f"{each:.1f} s" for each in (ours, _proof_seconds(bare), theirs))
        row("heavy shaders", *times, ratio(ours, theirs))

    def growth(self) -> None:
        heading("shape without merges", "blocks", "time", "memory", "growth")
        for name, size in _GROWING.items():
            paths = [workloads.unstructured(name, size // part) for part in (10, 1)]
            tenth, whole = costs(*map(self._fix, paths), runs=3)
            factors = whole.cpu / tenth.cpu, whole.megabytes / tenth.megabytes
            blocks = open_module(paths[1].read_bytes()).facts.block_count
            figures = f"{blocks:,}", f"{whole.cpu:.1f} s", f"{whole.megabytes:.0f} MB"
            row(
                f"`{name}`",
                *figures,
                "{:.1f}, {:.1f}".format(*factors),
            )

    def refusals(self) -> None:
        heading("refused for", "time")
        ids = open_module(workloads.unstructured("random", 10_000).read_bytes()).code.words[3]
        for limit, path, flags in (
            ("nesting, 30,000 ifs in one another", workloads.unstructured("nest", 30_000), ()),
            ("nesting, 7,500 loops in one another", workloads.unstructured("nest-loops", 7500), ()),
            ("a phi too long, 100,000 breaks", workloads.unstructured("violations", 100_000), ()),
            (
                "the id bound, 10,000 random blocks",
                workloads.unstructured("random", 10_000),
                ("--max-id-bound", str(ids + 100)),
            ),
        ):
            row(limit, f"{costs(self._fix(path, *flags), status=1, runs=3)[0].cpu:.1f} s")

    def peer(self) -> None:
        llvm, random = workloads.conda_prefix("llvm", "llvm-tools=22") / "bin", Random(0)
        sizes = []
        for _ in range(_PEER_PROGRAMS):
            program = unstructured.program(random, random.randint(4, 40))
            plain = unstructured.module(program)
            modules = plain, spvcfg.fix(plain).data, structured_by_llvm(program, llvm)
            valid = [m if m and spvcfg.validate(m).valid else None for m in modules[1:]]
            sizes.append([open_module(m).facts.block_count if m else 0 for m in (plain, *valid)])
        heading(
            f"{_PEER_PROGRAMS} random programs",
            "valid control flow",
            "blocks, where both are valid",
        )
        both = [each for each in sizes if all(each)]
        for column, name in ((1, "`spvcfg fix`"), (2, "LLVM 22")):
            growth = sum(each[column] for each in both) / sum(each[0] for each in both)
            row(name, sum(bool(each[column]) for each in sizes), f"{growth:.2f} times the input's")

    def run(self) -> None:
        for part in (self.heavy, self.growth, self.refusals, self.peer):
            part()
