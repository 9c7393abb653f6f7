"""Which accesses to workgroup memory the simulator reached."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from spvcfg._base.text import counted, printable
from spvcfg._binary import op
from spvcfg._execution.simulation import Simulation, workgroup_entries
from spvcfg._formats.json import source_json
from spvcfg._module.code import Instruction
from spvcfg._module.gaps import OF_OUTCOMES
from spvcfg._module.module import Module
from spvcfg._module.types import access_path
from spvcfg._native import lib
from spvcfg._report.outcomes import OUTCOMES
from spvcfg._rules.not_checked import why
from spvcfg._views.view import View

_STATES = {
    "reached": "",
    "unknown": "reached only at an unknown address",
    "unreached": "not reached",
}
_MOST_ENTRIES = 64


class SharedAccess(NamedTuple):
    at: Instruction
    variable: str
    writes: bool
    state: str


def _accesses(simulation: Simulation) -> Iterator[SharedAccess]:
    module, sites = simulation.module, {site.at: site for site in simulation.sites}
    for offset in sorted(simulation.accesses):
        at, site = Instruction(module.code, offset), sites.get(offset)
        pointer = at.pointer if at.opcode in op.TYPED else at.target
        variable = access_path(module.code, pointer)[0]
        state = (
            "reached"
            if site and site.run
            else "unknown"
            if site and site.unknown_run
            else "unreached"
        )
        writes = at.opcode not in (op.Load, op.AtomicLoad, op.CooperativeMatrixLoadKHR)
        yield SharedAccess(
            at, module.code.short(variable.result if variable else pointer), writes, state
        )


def simulated(module: Module) -> list[tuple[Simulation, list[SharedAccess]]]:
    made = (Simulation(module, entry) for entry in workgroup_entries(module)[:_MOST_ENTRIES])
    return [
        (each, list(_accesses(each)))
        for each in made
        if each.outcome != lib.CFG_NOTHING_TO_SIMULATE
    ]


def _outcome(simulation: Simulation) -> int:
    return max([simulation.outcome, *(outcome for outcome, _ in simulation.gaps)])


def simulations_json(view: View) -> list[dict[str, Any]]:
    return [
        {
            "entry_point": printable(simulation.entry.string(3)),
            "simulation": OUTCOMES[_outcome(simulation)].key,
            "workgroup_size": simulation.size if simulation.has_run else None,
            "runs": simulation.raw.runs,
            "accesses": [
                {
                    "offset": 4 * at.offset,
                    "variable": printable(name),
                    "writes": writes,
                    "state": state,
                    "source": source_json(view.sources.of(at)),
                }
                for at, name, writes, state in accesses
            ],
        }
        for simulation, accesses in view.module.once(simulated, view.module)
    ]


def simulations_text(view: View) -> Iterator[str]:
    for simulation, accesses in view.module.once(simulated, view.module):
        outcome, reached = _outcome(simulation), sum(each.state == "reached" for each in accesses)
        size = " x ".join(map(str, simulation.size))
        runs = counted(simulation.raw.runs, "run")
        runs += f" of {size} reached {reached} of {len(accesses)} accesses"
        parts = [runs] * simulation.has_run
        if verdict := OUTCOMES[outcome].verdict:
            parts.append(f"{verdict}: {why(OF_OUTCOMES[outcome])}")
        lines = [f"workgroup memory of {simulation.entry.string(3)}: {'; '.join(parts)}"]
        for at, name, writes, state in accesses if simulation.has_run else ():
            source = view.sources.of(at) or view.unit.line_of(view.module.code.ordinal(at.offset))
            place = f"{source.file}:{source.line}" if source else f"byte {4 * at.offset}"
            remark = "" if state == "reached" else f"  [{_STATES[state]}]"
            lines.append(f"  {'writes' if writes else 'reads'} {name} at {place}{remark}")
        yield "".join(printable(line) + "\n" for line in lines)
