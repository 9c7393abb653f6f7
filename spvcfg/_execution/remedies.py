"""Where a barrier removes a race, and what hides one.

Each answer is a proof by the pass; but for buffers and images,
it is only that the search finds the race no more.
"""

from collections.abc import Callable, Iterable, Sequence
from itertools import chain
from typing import Any, NamedTuple

from spvcfg._binary import op
from spvcfg._execution.barrier_places import (
    all_places,
    barriers_near,
    places_after,
    places_ahead_of,
)
from spvcfg._execution.simulation import AddedBarrier, Pair, Race, Simulation
from spvcfg._module.code import Instruction
from spvcfg._module.module import Module
from spvcfg._native import lib

_MOST_PLACES, _MOST_PAIRS = 256, 8
_HIDING_SIZES = (4, 8, 16, 32, 64)


class Remedy(NamedTuple):
    place: Instruction | None = None  # a barrier ahead of this is proved to remove the race
    spans_workgroup: bool = True  # all invocations get there
    subgroup_sizes: Sequence[int] = ()  # with these, a subgroup barrier there is enough
    tried_all: bool = False  # then no place is proved to
    stores_collide: bool = False  # one of the two accesses races with itself
    axis: str = ""  # along which two workgroups race too, which no barrier helps

    @property
    def added(self) -> list[AddedBarrier]:
        return [AddedBarrier(self.place.offset, not self.spans_workgroup)] if self.place else []


def _proof(simulation: Simulation, pair: Pair, **changes: Any) -> Simulation | None:
    """The pass on two accesses alone, if with these changes they cannot race."""
    made = simulation.varied(purpose=lib.CFG_FIND_RACES | lib.CFG_ONLY_PASS, pair=pair, **changes)
    is_whole = made.outcome == lib.CFG_SIMULATED or made.outcome == lib.CFG_OUT_OF_BOUNDS
    is_gone = is_whole and pair not in made.open_pairs
    return made if is_gone and not made.raw.added_barrier_diverges else None


def _usual_place(
    simulation: Simulation, race: Race, works: Callable[[Instruction], object]
) -> Instruction | None:
    """A weak barrier between the accesses; else the outermost place ahead of the second."""
    module, found = simulation.module, None
    first, second = (Instruction(module.code, each.at) for each in (race.first, race.second))
    weak = [Instruction(module.code, race.weak_barrier)] if race.weak_barrier else []
    # A search leaves the barriers out if none of them orders its memory.
    if barrier := next(
        filter(works, weak or barriers_near(module, second) * simulation.is_search), None
    ):
        return barrier
    for place in places_ahead_of(module, second, first):
        if works(place):
            found = place
        elif found:
            break
    return found or next(filter(works, places_after(module, first)), None)


def _is_update(module: Module, race: Race) -> bool:
    """As in `count += 1`, whose stores are equal only because an update is lost."""
    load, store = (Instruction(module.code, at) for at in (min(race.pair), max(race.pair)))
    value = module.code.definition(store.words[2]) if store.opcode == op.Store else None
    return bool(value and load.opcode == op.Load and load.result in (use.id for use in value.uses))


def _with_barriers_ahead(simulation: Simulation, race: Race) -> Simulation:
    """Of both accesses, whether or not they are allowed there. What is left, no barrier removes."""
    purpose = simulation.request.purpose & lib.CFG_FIND_SAME_VALUES | lib.CFG_FIND_RACES
    added = [AddedBarrier(at) for at in race.pair]
    return simulation.varied(
        purpose=purpose | lib.CFG_ONLY_PASS, pair=race.pair, added_barriers=added
    )


def remedy_for(simulation: Simulation, race: Race, added: Sequence[AddedBarrier]) -> Remedy:
    """`added` are the barriers that other races of this entry point need."""
    module = simulation.module

    def proof(place: Instruction, is_of_subgroup: bool = False) -> Simulation | None:
        barriers = [*added, AddedBarrier(place.offset, is_of_subgroup)]
        return _proof(simulation, race.pair, added_barriers=barriers)

    own = (
        each
        for each in simulation.races
        if len(each.pair) == 1 and each.pair <= race.pair and not each.axis
    )
    harmful = (each for each in own if not each.is_same_value or _is_update(module, race))
    if race.axis:
        return Remedy(axis=race.axis)
    if any(each.pair in _with_barriers_ahead(simulation, each).open_pairs for each in harmful):
        return Remedy(stores_collide=True)
    left = _with_barriers_ahead(simulation, race).races if simulation.is_search else []
    if axis := next((each.axis for each in left if each.pair == race.pair), ""):
        return Remedy(axis=axis)
    size = race.inputs.subgroup_size
    is_in_subgroup = race.first.invocation // size == race.second.invocation // size
    is_in_subgroup &= not simulation.is_search
    place, others = _usual_place(simulation, race, proof), list[Instruction]()
    if not place:
        accesses = (Instruction(module.code, each.at) for each in (race.first, race.second))
        others = all_places(module, *accesses)
        place = next(filter(proof, others[:_MOST_PLACES]), None)
    if place:
        narrow = proof(place, True) if is_in_subgroup else None
        return Remedy(place, True, narrow.subgroup_sizes if narrow else ())
    if is_in_subgroup:
        usual = _usual_place(simulation, race, lambda place: proof(place, True))
        for each in chain(filter(None, [usual]), others[:_MOST_PLACES]):
            if narrow := proof(each, True):
                return Remedy(each, False, narrow.subgroup_sizes)
    return Remedy(tried_all=len(others) <= _MOST_PLACES)


def hidden_from(simulation: Simulation, races: Iterable[Race]) -> int | None:
    """The least size from which on subgroups that run in lockstep have none of these races."""
    races, found = list(races), None
    for size in reversed(_HIDING_SIZES if len(races) <= _MOST_PAIRS else ()):
        if any(r.first.invocation // size != r.second.invocation // size for r in races):
            break
        if not all(_proof(simulation, each.pair, lockstep=size) for each in races):
            break
        found = size
    # That one subgroup holds a large workgroup says nothing about this race.
    return None if found and found >= simulation.invocations > 32 else found
