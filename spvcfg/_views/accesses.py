"""The verdict on each entry point's workgroup memory, and what the pass knew of each access."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from spvcfg._base.text import listed, printable
from spvcfg._binary import op
from spvcfg._execution.doubts import Doubt, doubts_of, message_for
from spvcfg._execution.simulation import Request, Simulation, workgroup_entries
from spvcfg._formats.json import source_json
from spvcfg._module.code import Instruction
from spvcfg._module.gaps import OF_OUTCOMES
from spvcfg._module.module import Module
from spvcfg._module.types import access_path
from spvcfg._native import lib
from spvcfg._report.outcomes import OUTCOMES, VERDICTS
from spvcfg._rules.not_checked import why
from spvcfg._views.view import View

# For each `cfg_coverage`: its key in JSON, and its remark.
_STATES = {
    lib.CFG_NEVER_RUNS: ("unreached", "  [never runs]"),
    lib.CFG_NEEDS_NO_ADDRESS: ("reached", ""),
    lib.CFG_REACHED: ("reached", ""),
    lib.CFG_UNKNOWN_ADDRESS: ("unknown", "  [its address depends on inputs]"),
}
_SAID_AS = {
    lib.CFG_PROVED: "proved free of races",
    lib.CFG_ASSUMED: "free of races on assumptions",
    lib.CFG_UNDECIDED: "undecided",
    lib.CFG_NOT_CHECKED: "not checked",
    lib.CFG_FOUND: "it has a race",
}
_MOST_ENTRIES = 64


class SharedAccess(NamedTuple):
    at: Instruction
    variable: str
    writes: bool
    coverage: int


def _accesses(simulation: Simulation) -> Iterator[SharedAccess]:
    """An instruction has a site for each call of its function."""
    code = simulation.module.code
    sites = {site.at: site for site in sorted(simulation.sites, key=lambda s: (s.at, s.coverage))}
    for offset, site in sites.items():
        at = Instruction(code, offset)
        pointer = at.pointer if at.opcode in op.TYPED else at.target
        variable = access_path(code, pointer)[0]
        writes = site.kind in (lib.CFG_WRITES, lib.CFG_WRITES_ATOMICALLY)
        yield SharedAccess(
            at, code.short(variable.result if variable else pointer), writes, site.coverage
        )


def simulated(module: Module) -> list[tuple[Simulation, list[SharedAccess]]]:
    made = (
        Simulation(module, each, Request()) for each in workgroup_entries(module)[:_MOST_ENTRIES]
    )
    return [
        (each, list(_accesses(each)))
        for each in made
        if each.outcome != lib.CFG_NOTHING_TO_SIMULATE
    ]


def _doubt_json(view: View, doubt: Doubt) -> dict[str, Any]:
    return {
        "message": printable(message_for(doubt)),
        "offset": 4 * doubt.at.offset,
        "source": source_json(view.sources.of(view.sources.with_line(doubt.at))),
    }


def simulations_json(view: View) -> list[dict[str, Any]]:
    return [
        {
            "entry_point": printable(simulation.entry.string(3)),
            "simulation": OUTCOMES[simulation.outcome],
            "races": VERDICTS[simulation.verdict],
            "assumptions": [_doubt_json(view, d) for d in doubts_of(simulation) if d.is_assumption],
            "workgroup_size": simulation.size if simulation.has_run else None,
            "subgroup_sizes": simulation.subgroup_sizes,
            "shared_bytes": simulation.raw.shared_bytes,
            "runs": simulation.raw.runs,
            "accesses": [
                {
                    "offset": 4 * at.offset,
                    "variable": printable(name),
                    "writes": writes,
                    "state": _STATES[coverage][0],
                    "source": source_json(view.sources.of(at)),
                }
                for at, name, writes, coverage in accesses
            ],
        }
        for simulation, accesses in view.module.once(simulated, view.module)
    ]


def _place(view: View, at: Instruction) -> str:
    source = view.sources.of(at) or view.unit.line_of(view.module.code.ordinal(at.offset))
    return f"{source.file}:{source.line}" if source else f"byte {4 * at.offset}"


def headline(simulation: Simulation) -> str:
    parts = [_SAID_AS[simulation.verdict]]
    if simulation.has_run and not simulation.tried_sizes:
        parts.append(f", at a size of {' x '.join(map(str, simulation.size))}")
    if simulation.has_run and simulation.subgroup_sizes:
        parts.append(f", with subgroups of {listed(simulation.subgroup_sizes, 'or', 8)}")
    if reason := OF_OUTCOMES.get(simulation.outcome):
        parts.append(f"; {why(reason)}")
    return f"workgroup memory of {simulation.entry.string(3)}: {''.join(parts)}"


def simulations_text(view: View) -> Iterator[str]:
    for simulation, accesses in view.module.once(simulated, view.module):
        lines = [headline(simulation)]
        if size := simulation.raw.shared_bytes:
            is_open = simulation.raw.tried_size or simulation.raw.rests_on_defaults
            lines.append(f"  uses {size:,} bytes{', with these constants' * bool(is_open)}")
        for at, name, writes, coverage in accesses if simulation.has_run else ():
            verb = "writes" if writes else "reads"
            lines.append(f"  {verb} {name} at {_place(view, at)}{_STATES[coverage][1]}")
        for doubt in doubts_of(simulation):
            kind = "assumed" if doubt.is_assumption else "undecided"
            lines.append(f"  {kind} at {_place(view, doubt.at)}: {message_for(doubt)}")
        yield "".join(printable(line) + "\n" for line in lines)
