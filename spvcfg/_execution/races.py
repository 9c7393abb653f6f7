"""From the races that runs have shown to missing barriers, each with its witness."""

from collections.abc import Collection, Iterator
from functools import partial
from typing import NamedTuple

from spvcfg._base.options import overridden
from spvcfg._binary import op
from spvcfg._execution.barrier_places import line_of
from spvcfg._execution.remedies import Remedy, hidden_from, remedy_for
from spvcfg._execution.simulation import AddedBarrier, Inputs, Pair, Race, Simulation
from spvcfg._execution.traces import pattern
from spvcfg._execution.witnesses import Witness, bare_witness, element_name, simplest, witness
from spvcfg._module.code import Instruction
from spvcfg._module.gaps import Reason
from spvcfg._module.module import Module, open_module
from spvcfg._native import lib

_MOST_REMEDIES, _MOST_WITNESSES, _MOST_CONSTANTS = 12, 20, 16


class MissingBarrier(NamedTuple):
    race: Race
    first: Instruction
    second: Instruction
    witness: Witness
    group: Pair  # that of the first race with the same cause
    subject: int
    remedy: Remedy = Remedy()
    hidden_from: int | None = None  # the least size of a subgroup that hides it, in lockstep
    is_further: bool = False  # it shows only once other accesses are set aside


def _instructions(module: Module, race: Race) -> tuple[Instruction, Instruction]:
    return Instruction(module.code, race.first.at), Instruction(module.code, race.second.at)


def _replayed(simulation: Simulation, race: Race, inputs: Inputs) -> Race | None:
    simulation.replay(inputs, until=race.pair)
    same = (each for each in simulation.latest_races if each.pair == race.pair)
    alike = (each for each in same if each.axis == race.axis)
    return next((each for each in alike if each.is_same_value <= race.is_same_value), None)


def _shows(simulation: Simulation, race: Race, inputs: Inputs) -> bool:
    return _replayed(simulation, race, inputs) is not None


def _harmful(simulation: Simulation) -> list[Race]:
    return [each for each in simulation.races if not (simulation.is_search and each.is_same_value)]


def _reached_without_race(change: tuple[Simulation, int, int]) -> set[int]:
    """With one constant set to a value: the accesses that run, or none if there is a race."""
    simulation, spec_id, value = change
    module, purpose = simulation.module, simulation.request.purpose | lib.CFG_ONE_RACE
    spec = overridden(module.options.spec, [(str(spec_id), str(value))])
    changed = open_module(module.data, module.options._replace(spec=spec))
    request = simulation.request._replace(purpose=purpose, size=simulation.raw.tried_size)
    other = Simulation(changed, simulation.entry, request)
    if other.outcome != lib.CFG_SIMULATED or _harmful(other):
        return set()
    return {site.at for site in other.sites if site.coverage != lib.CFG_NEVER_RUNS}


def _needs_the_defaults(simulation: Simulation, race: Race) -> bool:
    """Whether it goes when one constant that the host has yet to set is doubled or halved."""
    module, defaults = simulation.module, dict[int, int]()
    host, code = module.host, module.code
    for id, spec_id in host.spec_ids.items() if race.origin & lib.CFG_FROM_DEFAULT else ():
        constant, kind = code.definition(id), code.type_of(id)
        if constant and kind and kind.opcode == op.TypeInt and id not in host.values:
            defaults[spec_id] = max(defaults.get(spec_id, 0), constant.literal)
    for spec_id, default in list(defaults.items())[:_MOST_CONSTANTS]:
        for value in {2 * default, default // 2} - {0, default} if default < 1 << 14 else ():
            if race.pair <= module.once(_reached_without_race, (simulation, spec_id, value)):
                return True
    return False


def _as_seen(simulation: Simulation, race: Race, group: Pair) -> MissingBarrier:
    """Without running anything again."""
    invocations = race.first.invocation, race.second.invocation
    seen = bare_witness(simulation, race.inputs, invocations, race.variable, race.byte)
    accesses = _instructions(simulation.module, race)
    return MissingBarrier(race, *accesses, seen, group, simulation.request.subject)


def _witnessed(simulation: Simulation, race: Race, others: list[Race]) -> MissingBarrier:
    shows, group = partial(_shows, simulation, race), race.pair
    run = simplest(simulation, race.inputs, shows)
    race = _replayed(simulation, race, run) or race
    invocations = race.first.invocation, race.second.invocation
    seen = witness(simulation, run, invocations, (race.first.at, race.second.at), shows)
    name, own = (
        partial(element_name, simulation, race.variable),
        {n // lib.CFG_LARGEST_WORKGROUP for n in invocations},
    )
    touches = (
        each for each in seen.trace.touches if each.invocation // lib.CFG_LARGEST_WORKGROUP in own
    )
    seen = seen._replace(
        element=name(race.byte),
        pattern=pattern(touches, race.byte, name),
        supposed=(*seen.supposed, *filter(None, [race.guessed_test])),
    )
    is_plain = not (race.is_same_value or race.first.is_collective or race.second.is_collective)
    hidden = (
        hidden_from(simulation, [race, *others]) if is_plain and not simulation.is_search else None
    )
    return _as_seen(simulation, race, group)._replace(witness=seen, hidden_from=hidden)


def _kinship(module: Module, race: Race) -> set[object]:
    """Races that no barrier removes are one mistake if they share an instruction, or a line."""
    places = (line_of(module, each) or each.offset for each in _instructions(module, race))
    return {(race.variable, place) for place in places}


def _note_unfit_defaults(simulation: Simulation, race: Race) -> None:
    module, place = simulation.module, (race.second.at, simulation.entry.offset)
    if simulation.request.subject != lib.CFG_WORKGROUP_MEMORY:
        module.note_gap(Reason.NEEDS_CONSTANTS, *place, "race-buffer")
        return
    module.simulation = max(module.simulation, lib.CFG_UNFIT_DEFAULTS)
    module.note_gap(Reason.UNFIT_DEFAULTS, *place)


def missing_barriers(
    simulation: Simulation, races: list[Race], recorded: Collection[Pair] = ()
) -> Iterator[MissingBarrier]:
    """Every race, those with one cause together. The first of each group tells the most.

    `recorded` has the pairs that a baseline knows, which come last and need no witness.
    """
    module, added = simulation.module, list[AddedBarrier]()
    races = sorted(races, key=lambda race: race.pair in recorded)
    kinship = {race.pair: _kinship(module, race) for race in races}
    for number in range(len(races)):
        if not races:
            return
        race, *races = races
        is_sought = not race.is_same_value and number < _MOST_REMEDIES
        remedy = remedy_for(simulation, race, added) if is_sought else Remedy()
        added += remedy.added
        if remedy.place and races:
            purpose = lib.CFG_FIND_RACES | lib.CFG_ONLY_PASS
            apart = simulation.varied(purpose=purpose, added_barriers=added).open_pairs
        else:
            apart = {each.pair for each in races if not kinship[each.pair] & kinship[race.pair]}
        others = [each for each in races if each.pair not in apart]
        races = [each for each in races if each.pair in apart]
        if not remedy.place and number < _MOST_REMEDIES and _needs_the_defaults(simulation, race):
            _note_unfit_defaults(simulation, race)
            continue
        is_shown = number < _MOST_WITNESSES and race.pair not in recorded
        first = (
            _witnessed(simulation, race, others)
            if is_shown
            else _as_seen(simulation, race, race.pair)
        )
        if simulation.is_search and remedy.place and remedy.place.opcode == op.ControlBarrier:
            first = first._replace(race=first.race._replace(weak_barrier=remedy.place.offset))
        yield first._replace(remedy=remedy)
        yield from (
            _as_seen(simulation, each, race.pair)._replace(remedy=remedy) for each in others
        )
