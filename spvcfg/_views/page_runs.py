"""What the page draws of a witness: each invocation's path, and the picture of the array."""

from typing import Any

from spvcfg._base.text import printable
from spvcfg._execution.traces import Pattern
from spvcfg._execution.witnesses import Witness
from spvcfg._module.code import Code
from spvcfg._native import lib
from spvcfg._report.findings import Finding


def _pattern(run: Witness, pattern: Pattern) -> dict[str, Any]:
    """Its rows are the invocations of one workgroup, or of two."""
    size, span = run.size[0] * run.size[1] * run.size[2], lib.CFG_LARGEST_WORKGROUP
    workgroups = sorted({each // span for each in run.invocations})

    def row(invocation: int) -> int:
        return workgroups.index(invocation // span) * size + invocation % span

    last = workgroups[-1] * span + size - 1
    return {
        "marks": [(each.which, row(each.invocation), each.place) for each in pattern.marks],
        "rows": size * len(workgroups),
        "columns": pattern.columns,
        "elements": [*map(printable, pattern.names)],
        "invocations": [run.invocation(workgroups[0] * span), run.invocation(last)],
        "fault": {"column": pattern.fault, "rows": [*map(row, run.invocations)]},
        "inside": pattern.inside,
        "accesses": [*map(printable, pattern.accesses)],
    }


def run_json(code: Code, finding: Finding) -> dict[str, Any]:
    if not (run := finding.display.run):
        return {"paths": [], "forced": [], "pattern": None}
    return {
        "paths": [
            {
                "title": run.invocation(index),
                "rows": [(code.ordinal(start), code.ordinal(end - 1) + 1) for start, end in own],
            }
            for index, own in zip(run.invocations, run.trace.stretches, strict=False)
        ],
        "forced": [*map(code.ordinal, run.supposed)],
        "pattern": run.pattern and _pattern(run, run.pattern),
    }
