"""Runs spvcfg beside spirv-val and prints the tables of docs/evidence.md. `make bench` calls it.

Usage: python -m devtools.bench.run --python PYTHON --spirv-val PROGRAM [--corpus PATH] [PART...]
"""

import argparse
import time
from functools import partial
from pathlib import Path

import spvcfg
from devtools.bench import (
    containers,
    interfaces,
    page,
    paths,
    planner,
    reducing,
    slow_inputs,
    workgroups,
    workloads,
)
from devtools.bench.repairs import Repairs
from devtools.bench.timing import costs, heading, ratio, row, run_once
from devtools.generators import hazards
from devtools.generators.shapes import SHAPES
from devtools.paths import ROOT
from spvcfg.differential import fuzz

Curves = dict[str, list[tuple[int, float]]]


class Bench:
    def __init__(self, arguments: argparse.Namespace) -> None:
        self.arguments = arguments
        self.python, self.theirs = arguments.python.absolute(), arguments.spirv_val.absolute()
        self.ours = self.python.with_name("spvcfg")

    def compare(self, work: str, path: Path, *flags: str, status: int = 0) -> None:
        commands = (self.ours, "-j1", *flags, path), (self.theirs, path)
        ours, theirs = (cost.cpu for cost in costs(*commands, status=status))
        row(work, f"{ours:.3f} s", f"{theirs:.2f} s", ratio(ours, theirs))

    def valid(self) -> None:
        heavy, small = workloads.heavy(), workloads.small(self.arguments.corpus)
        heading("work", "spvcfg", "against", "ratio")
        self.compare(f"{len(list(heavy.iterdir())):,} heavy shaders", heavy)
        origin = "from the corpus" if self.arguments.corpus else "generated"
        self.compare(f"{workloads.SMALL_COUNT:,} small modules, {origin}", small)
        sizes = {"nest": 750, "nest-loops": 750, "ifs": 10_000, "loops": 10_000, "breaks": 10_000}
        for name, size in {**sizes, "switch": 16_383}.items():
            self.compare(f"`{name}` at {size:,}", workloads.shape(name, size))

        many = workloads.shape("functions", 100_000)
        ours, theirs = (c.megabytes for c in costs((self.ours, many), (self.theirs, many), runs=1))
        figures = f"{ours:.0f} MB", f"{theirs:.0f} MB", ratio(ours, theirs)
        row("peak memory, `functions` at 100,000", *figures)

        one = ROOT / "examples/blur.comp.spv"
        commands = (self.ours, one), (self.python, "-c", "pass"), (self.theirs, one)
        ours, bare, theirs = (1000 * cost.cpu for cost in costs(*commands, runs=40))
        row(
            "one small file",
            f"{ours:.1f} ms",
            f"`python -c pass`: {bare:.1f} ms",
            ratio(ours, bare),
        )
        row("the same", f"{ours:.1f} ms", f"{theirs:.1f} ms", ratio(ours, theirs))

        jobs = ((self.ours, flag, heavy) for flag in ("-j2", "-j1"))
        two, single = (cost.wall for cost in costs(*jobs, runs=21))
        figures = f"{two:.3f} s", f"`-j 1`: {single:.3f} s", ratio(two, single)
        row("heavy shaders with `-j 2`, wall time", *figures)

        full = self.ours, "--full", "--oracle", self.theirs.parent.parent, heavy
        ours, theirs = (cost.wall for cost in costs(full, (self.theirs, heavy), seconds=30))
        figures = f"{ours:.2f} s", f"{theirs:.2f} s", ratio(ours, theirs)
        row("heavy shaders with `--full` on all cores, wall time", *figures)

    def invalid(self) -> None:
        heading("work, with `--format json`", "spvcfg", "spirv-val", "ratio")
        work = {f"{workloads.BROKEN_COUNT:,} invalid modules": workloads.broken()}
        work["the small ones among them"] = workloads.broken_small()
        for name in ("random merges", "one shared merge"):
            work[f"30,000 blocks with {name}"] = workloads.faulty(name, 30_000)
        for name, path in work.items():
            self.compare(name, path, "--format=json", status=1)

    def verdicts(self) -> None:
        heading("work", "`validate(...).valid`", "`--quick`", "spirv-val")
        work = {
            f"{workloads.BROKEN_COUNT:,} invalid modules": (workloads.broken(), 1),
            "the small ones among them": (workloads.broken_small(), 1),
            "heavy shaders": (workloads.heavy(), 0),
            "small modules": (workloads.small(self.arguments.corpus), 0),
        }
        for name, (folder, status) in work.items():
            modules, times = [path.read_bytes() for path in folder.iterdir()], []
            for _ in range(5):
                start = time.process_time()
                if any(spvcfg.validate(module).valid == bool(status) for module in modules):
                    raise SystemExit(f"a wrong verdict among {name}")
                times.append(time.process_time() - start)
            commands = (self.ours, "-j1", "--quick", folder), (self.theirs, folder)
            quick, theirs = (cost.cpu for cost in costs(*commands, status=status))
            ours = (f"{each:.3f} s, {ratio(each, theirs)}" for each in (min(times), quick))
            row(name, *ours, f"{theirs:.2f} s")

    def rates(self) -> None:
        modules = [path.read_bytes() for path in sorted(workloads.heavy().iterdir())]
        heading("in process", "rate")
        for decoder, sample in (("native", modules * 5), ("construct", modules[::40])):
            start = time.process_time()
            if not all(spvcfg.validate(module, decoder=decoder).valid for module in sample):  # type: ignore[arg-type]
                raise SystemExit("a heavy shader was found invalid")
            rate = sum(map(len, sample)) / 1e6 / (time.process_time() - start)
            row(f"`validate` on heavy shaders, `--decoder {decoder}`", f"{rate:,.1f} MB/s")
        (cost,) = costs((self.ours, "fuzz", "-j1", "--count=30000"), runs=3)
        row("`fuzz`, in CPU time with spirv-val's", f"{30_000 / cost.cpu:,.0f} modules/s")
        start = time.perf_counter()
        total = fuzz(count=60_000).total
        row("`fuzz` on all cores", f"{total / (time.perf_counter() - start):,.0f} modules/s")

    def growth(self) -> None:
        curves: Curves = {}
        heading("shape", "size", "valid", "growth", "one edge broken", "growth")
        for name, shape in SHAPES.items():
            cells = []
            for is_broken in (False, True):
                status = int(is_broken or name == "violations")
                paths = [workloads.shape(name, shape.largest // n, is_broken) for n in (100, 10, 1)]
                *_, tenth, whole = found = costs(
                    *((self.ours, p) for p in paths), status=status, runs=3
                )
                times, memory = whole.cpu / tenth.cpu, whole.megabytes / tenth.megabytes
                cells += [
                    f"{whole.cpu:.2f} s, {whole.megabytes:.0f} MB",
                    f"{times:.1f}, {memory:.1f}",
                ]
                curves[name + " (broken)" * is_broken] = [
                    (path.stat().st_size, each.cpu) for path, each in zip(paths, found, strict=True)
                ]
            row(f"`{name}`", f"{shape.largest:,}", *cells)
        slow_inputs.run(self.ours)
        if self.arguments.plot:
            self.plot(curves)

    def uniformity(self) -> None:
        heading("shape", "size", "time, memory", "growth")
        for name, (_, size) in hazards.SHAPES.items():
            paths = [workloads.WORK / f"hazards-{part}.spv" for part in (10, 1)]
            for path, part in zip(paths, (10, 1), strict=True):
                path.write_bytes(hazards.build(name, size // part))
            tenth, whole = costs(*((self.ours, path) for path in paths), runs=3)
            growth = f"{whole.cpu / tenth.cpu:.1f}, {whole.megabytes / tenth.megabytes:.1f}"
            row(name, f"{size:,}", f"{whole.cpu:.2f} s, {whole.megabytes:.0f} MB", growth)

    def plot(self, curves: Curves) -> None:
        from matplotlib import pyplot

        figure, (valid, broken) = pyplot.subplots(
            1, 2, figsize=(11, 4.6), sharey=True, layout="constrained"
        )
        for place, (name, points) in enumerate(curves.items()):
            axes, marker = (broken if "broken" in name else valid), "os"[place // 20]
            axes.loglog(*zip(*points, strict=True), marker=marker, markersize=3, label=name)
        for name, sizes in (("ifs", (100, 1000, 10_000)), ("nest", (75, 250, 750))):
            paths = [workloads.shape(name, size) for size in sizes]
            points = [(path.stat().st_size, run_once((self.theirs, path), 0).cpu) for path in paths]
            dashes = "--" if name == "ifs" else ":"
            valid.loglog(*zip(*points, strict=True), f"k{dashes}", label=f"spirv-val, {name}")
        for axes, title in ((valid, "valid"), (broken, "with one edge broken")):
            axes.set(title=title, xlabel="module size (bytes)")
            axes.grid(alpha=0.3)
        valid.set_ylabel("CPU time of the whole command (s)")
        figure.legend(*valid.get_legend_handles_labels(), loc="outside right center", fontsize=8)
        figure.savefig(self.arguments.plot, dpi=90)


def main() -> None:
    parser = argparse.ArgumentParser(description="Benchmark spvcfg beside spirv-val.")
    parser.add_argument(
        "parts",
        nargs="*",
        metavar="PART",
    )
    parser.add_argument("--python", type=Path, required=True, help="of an ordinary installation")
    parser.add_argument("--spirv-val", type=Path, required=True)
    parser.add_argument("--corpus", type=Path, help="a directory or archive of small modules")
    parser.add_argument("--graphs", type=Path, help="modules without structure, for the planner")
    parser.add_argument("--plot", type=Path, help="draw the growth here; needs matplotlib")
    arguments = parser.parse_args()
    bench = Bench(arguments)
    parts = {"valid": bench.valid, "invalid": bench.invalid, "rates": bench.rates}
    parts["growth"], parts["uniformity"] = bench.growth, bench.uniformity
    parts["verdicts"], parts["simulator"] = bench.verdicts, workgroups.simulator
    parts["sources"] = partial(workgroups.sources, bench.ours, bench.theirs.with_name("glslang"))
    parts["paths"] = lambda: paths.run(bench.ours, workloads.small(arguments.corpus))
    parts["commands"] = partial(interfaces.run, bench.ours, bench.theirs.parent)
    parts["fix"] = Repairs(bench.ours, bench.theirs).run
    parts["planner"] = partial(planner.run, bench.theirs, arguments.graphs)
    parts["reduce"] = partial(reducing.run, bench.ours)
    parts["page"] = partial(page.run, bench.ours)
    parts["containers"] = partial(containers.run, bench.ours)
    if not set(arguments.parts) <= set(parts):
        parser.error(f"the parts are {', '.join(parts)}")
    for part in arguments.parts or parts:
        parts[part]()


if __name__ == "__main__":
    main()
