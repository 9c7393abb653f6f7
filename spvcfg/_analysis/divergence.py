"""Gives hazards the runs that show them."""

from functools import partial

from spvcfg._analysis.clearing import Clearing
from spvcfg._analysis.simulation import Inputs, Simulation, Watch
from spvcfg._analysis.uniformity import Hazard
from spvcfg._analysis.witnesses import Witness, simplest, witness

_MOST_WATCHES = 4


def _shows(simulation: Simulation, watch: Watch, inputs: Inputs) -> bool:
    simulation.replay(inputs, until=[watch.at])
    return simulation.divergence(watch) is not None


def _witness(simulation: Simulation, watch: Watch, inputs: Inputs) -> Witness | None:
    shows = partial(_shows, simulation, watch)
    run = simplest(simulation, inputs, shows)
    if not shows(run) or not (seen := simulation.divergence(watch)):
        return None
    found = witness(simulation, run, (seen.present, seen.absent), [watch.at], shows)
    return found._replace(split=simulation.raw.split, absent_end=seen.absent_end)


def add_witnesses(clearing: Clearing, found: list[Hazard]) -> None:
    """One instruction may have several causes. A run belongs to the one at which it diverged."""
    for simulation, divergences in zip(clearing.simulations, clearing.divergences, strict=True):
        for hazard in (each for each in found if not each.witness):
            watches = [w for w in map(Watch._make, hazard.demands) if w in divergences]
            for watch in watches[:_MOST_WATCHES]:
                seen = _witness(simulation, watch, divergences[watch].inputs)
                causes = {
                    each.branch.offset for each in found if each.branch and watch.at in each.offsets
                }
                is_own = seen and hazard.branch and seen.split == hazard.branch.offset
                if seen and (is_own or (seen.split not in causes and not hazard.layer)):
                    hazard.show(watch.at, seen)
                    break
