"""Gives hazards the runs that show them."""

from functools import partial

from spvcfg._execution.hazards import Hazard
from spvcfg._execution.simulation import Inputs, Request, Simulation, Watch, workgroup_entries
from spvcfg._execution.witnesses import Witness, simplest, witness
from spvcfg._module.module import Module

_MOST_TRIED, _MOST_WATCHED, _MOST_ENTRIES = 4, 512, 16


def _shows(simulation: Simulation, watch: Watch, inputs: Inputs) -> bool:
    simulation.replay(inputs, until=[watch.at])
    return simulation.divergence(watch) is not None


def _witness(simulation: Simulation, watch: Watch, inputs: Inputs) -> Witness | None:
    shows = partial(_shows, simulation, watch)
    run = simplest(simulation, inputs, shows)
    if not shows(run) or not (seen := simulation.divergence(watch)):
        return None
    stops = watch.at, watch.at if watch.operand else 0
    found = witness(simulation, run, (seen.present, seen.absent), stops, shows)
    return found._replace(split=simulation.raw.split, absent_end=seen.absent_end)


def add_witnesses(module: Module, found: list[Hazard]) -> None:
    """One instruction may have several causes. A run belongs to the one at which it diverged."""
    watched = [*dict.fromkeys(Watch(*w) for each in found for w in each.demands)][:_MOST_WATCHED]
    for entry in workgroup_entries(module)[:_MOST_ENTRIES]:
        simulation = Simulation(module, entry, Request(0, watches=watched))
        # A replay forgets these.
        divergences = {w: each for w in watched if (each := simulation.divergence(w))}
        for hazard in (each for each in found if not each.witness):
            watches = [w for w in map(Watch._make, hazard.demands) if w in divergences]
            for watch in watches[:_MOST_TRIED]:
                seen = _witness(simulation, watch, divergences[watch].inputs)
                causes = {
                    each.branch.offset for each in found if each.branch and watch.at in each.offsets
                }
                is_own = seen and hazard.branch and seen.split == hazard.branch.offset
                if seen and (is_own or (seen.split not in causes and not hazard.layer)):
                    hazard.show(watch.at, seen)
                    break
