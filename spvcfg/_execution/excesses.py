"""Indexes, lanes and amounts of shifts that are out of range, each with its witness."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from spvcfg._execution.searches import suspect_simulations
from spvcfg._module.code import Instruction
from spvcfg._module.gaps import Reason
from spvcfg._module.module import Module
from spvcfg._native import lib

if TYPE_CHECKING:
    from spvcfg._execution.simulation import Excess, Inputs, Simulation
    from spvcfg._execution.witnesses import Witness

_MOST_WITNESSES = 20


class OutOfRange(NamedTuple):
    excess: Excess
    at: Instruction
    witness: Witness  # its element is the array, for an overrun
    has_workgroups: bool
    fitting_sizes: list[int]  # of the subgroups that were tried, those that do not show it


def _again(simulation: Simulation, excess: Excess, inputs: Inputs) -> Excess | None:
    simulation.replay(inputs)
    same = (each for each in simulation.latest_excesses if each.access.at == excess.access.at)
    return next(same, None)


def _witnessed(simulation: Simulation, excess: Excess, is_shown: bool) -> tuple[Excess, Witness]:
    from spvcfg._execution.traces import pattern, trace
    from spvcfg._execution.witnesses import Witness, array_name, simplest, witness

    is_overrun, run = excess.kind == lib.CFG_OVERRUN, excess.inputs
    seen = Witness(run, (excess.access.invocation,), simulation.size, None, ())
    if is_shown and is_overrun:
        shows = partial(_again, simulation, excess)
        run = simplest(simulation, run, shows)
        excess = (shows(run) or excess)._replace(subgroup_sizes=excess.subgroup_sizes)
        seen = witness(simulation, run, (excess.access.invocation,), [excess.access.at], shows)
    elif is_shown:
        seen = seen._replace(trace=trace(simulation, run, seen.invocations, [excess.use]))
    array = array_name(simulation, excess.variable, excess.indexes) if is_overrun else None
    own = (t._replace(which=0) for t in seen.trace.touches if t.which == len(excess.indexes))
    return excess, seen._replace(
        subgroup_size=run.subgroup_size if excess.subgroup_sizes else None,
        element=array,
        pattern=pattern(own, excess.operand, lambda index: f"{array}[{index}]", excess.limit),
        rests_on_defaults=False,
        is_size_tried=False,
        has_named_subgroups=True,
    )


def out_of_range(module: Module, rule: str) -> Iterator[OutOfRange]:
    """Of the entry points that share an instruction, the first stands for all."""
    seen = set[int]()
    for simulation in suspect_simulations(module, rule):
        from spvcfg._execution.simulation import workgroup_entries

        entry = simulation.entry.offset
        has_workgroups = entry in (each.offset for each in workgroup_entries(module))
        if len(simulation.excesses) > lib.CFG_MOST_FINDINGS or simulation.raw.overflows:
            module.note_gap(Reason.TOO_MANY_FINDINGS, 0, entry, rule)
        doubtful = [each.access.at for each in simulation.excesses if each.rests_on_defaults]
        if doubtful:
            module.note_gap(Reason.NEEDS_CONSTANTS, doubtful[0], entry, rule)
        for excess in simulation.excesses:
            if excess.rests_on_defaults or (at := excess.access.at) in seen:
                continue
            seen.add(at)
            shown, witness = _witnessed(simulation, excess, len(seen) <= _MOST_WITNESSES)
            others = [
                size for size in simulation.subgroup_sizes if size not in shown.subgroup_sizes
            ]
            fitting = others if shown.subgroup_sizes else []
            yield OutOfRange(shown, Instruction(module.code, at), witness, has_workgroups, fitting)
