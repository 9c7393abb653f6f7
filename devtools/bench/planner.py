"""The benchmark of the structurizer's C call, for docs/internals/structurizer.md."""

import os
import time
from pathlib import Path
from random import Random
from statistics import median

import spvcfg
from devtools.bench import workloads
from devtools.bench.timing import costs, heading, row
from devtools.generators import plans, unstructured
from spvcfg._base.options import DEFAULTS
from spvcfg._inputs.forms import units_at
from spvcfg._module.module import open_module

_CALLS = 200


def _modules(graphs: Path | None) -> list[bytes]:
    if graphs:
        contents = (unit.content for unit in units_at(str(graphs), DEFAULTS, None))
        return [content for content in contents if isinstance(content, bytes)]
    return [unstructured.module(unstructured.program(Random(n), 4 + n % 37)) for n in range(100)]


def _planning_seconds(data: bytes) -> float:
    function = open_module(data).graph.functions[0]
    start = function.block_numbers[0]
    request = plans.Request([[t.number - start for t in b.successors] for b in function.blocks])
    began = time.process_time()
    for _ in range(_CALLS):
        request.plan()
    return (time.process_time() - began) / _CALLS


def run(spirv_val: Path, graphs: Path | None) -> None:
    """The optimiser gets the repaired module, since it takes only valid ones."""
    path, optimiser = workloads.WORK / "planned.spv", spirv_val.with_name("spirv-opt")
    workloads.WORK.mkdir(parents=True, exist_ok=True)
    start_up, ours, theirs = costs((optimiser, "--version"))[0].cpu, [], []
    for data in _modules(graphs):
        path.write_bytes(spvcfg.fix(data).data)
        ours.append(_planning_seconds(data))
        theirs.append(costs((optimiser, "-O", path, "-o", os.devnull), runs=1)[0].cpu - start_up)
    heading("functions", "`spvcfg_structurize`", "`spirv-opt -O`, less its start-up", "ratio")
    fast, slow = median(ours), median(theirs)
    times = f"{fast * 1e6:.0f} µs", f"{slow * 1e3:.1f} ms"
    row(f"the median of {len(ours)}", *times, f"{slow / fast:.0f} times less")
