"""From the races that the simulator saw to missing barriers: it runs again to rule out artefacts of
its own inputs, to find where a barrier cures each race, and to see which others that cures too."""

from collections.abc import Collection, Iterator, Sequence
from functools import partial
from typing import NamedTuple

from spvcfg._binary import op
from spvcfg._execution.barrier_places import line_of, places_after, places_ahead_of
from spvcfg._execution.simulation import Inputs, Pair, Race, Simulation
from spvcfg._execution.witnesses import Witness, bare_witness, element_name, simplest, witness
from spvcfg._module.code import Instruction
from spvcfg._module.gaps import Reason
from spvcfg._module.module import Module
from spvcfg._native import lib

_MOST_CURES, _MOST_WITNESSES, _MOST_CONSTANTS = 12, 20, 16
_HIDING_SIZES = (4, 8, 16, 32, 64)


class MissingBarrier(NamedTuple):
    race: Race
    first: Instruction
    second: Instruction
    witness: Witness
    group: Pair  # that of the first race with the same cause
    cure: Instruction | None = None  # a barrier ahead of this removed the race
    was_cure_sought: bool = False
    hidden_from: int | None = None  # the least size of a subgroup that hides it, in lockstep
    is_further: bool = False  # it shows only once other accesses are set aside


def _instructions(module: Module, race: Race) -> tuple[Instruction, Instruction]:
    return Instruction(module.code, race.first.at), Instruction(module.code, race.second.at)


def _found(simulation: Simulation, race: Race) -> Race | None:
    same = (
        r for r in simulation.races if r.pair == race.pair and r.is_same_value <= race.is_same_value
    )
    return next(same, None)


def _shows(simulation: Simulation, race: Race, inputs: Inputs) -> bool:
    simulation.replay(inputs, until=race.pair)
    return _found(simulation, race) is not None


def _needs_a_coincidence(simulation: Simulation, race: Race) -> bool:
    """Made-up sizes need not fit each other, so a race by them must also show with other sizes.

    A size that the shader itself tests for is no coincidence. Two stores must collide with every
    size that is tried. A store and a load need only with half: a rotation by 0 has no race.
    """
    if not race.origin & lib.CFG_FROM_SIZE:
        return False
    _shows(simulation, race, race.inputs)
    size, tested = simulation.invocations, dict(race.inputs.choices)
    for each in simulation.inputs_read:
        if each.origin & race.origin and each.variable and each.address not in tested:
            results = list[bool]()
            for bits in (1, 2, 7, size // 8, size // 2 + 1, size, 2 * size):
                shows = _shows(simulation, race, race.inputs.with_choice(each.address, bits))
                results += [shows] * (shows or simulation.reaches(race.pair))
            needed = len(results) if race.first.writes and race.second.writes else len(results) / 2
            if sum(results) < needed:
                return True
    return False


def _needs_the_defaults(simulation: Simulation, race: Race) -> bool:
    """Whether it goes when one constant that the host has yet to set is doubled or halved."""
    host, code = simulation.module.host, simulation.module.code
    defaults = dict[int, int]()
    for id, spec_id in host.spec_ids.items() if race.origin & lib.CFG_FROM_DEFAULT else ():
        constant, kind = code.definition(id), code.type_of(id)
        if constant and kind and kind.opcode == op.TypeInt and id not in host.values:
            defaults[spec_id] = max(defaults.get(spec_id, 0), constant.literal)
    for spec_id, default in list(defaults.items())[:_MOST_CONSTANTS]:
        for value in {2 * default, default // 2} - {0, default}:
            constants = {id: value for id, number in host.spec_ids.items() if number == spec_id}
            other = simulation.varied(constants=constants)
            reached = {site.at for site in other.sites if site.run and not site.stray_run}
            if other.outcome == lib.CFG_SIMULATED and race.pair <= reached and not other.races:
                return True
    return False


def _hidden_from(simulation: Simulation, race: Race, run: Inputs) -> int | None:
    for size in (
        n for n in _HIDING_SIZES if race.first.invocation // n == race.second.invocation // n
    ):
        in_lockstep = run._replace(lockstep=size, subgroup_size=size)
        is_whole = size >= simulation.invocations > 32  # which says nothing about this race
        if (
            not is_whole
            and not _shows(simulation, race, in_lockstep)
            and simulation.reaches(race.pair)
        ):
            return size
    return None


def _cure(
    simulation: Simulation, race: Race, added: Sequence[int]
) -> tuple[Instruction, list[Race]] | None:
    """A place in uniform flow where a barrier cures the race, and the races that remain."""
    module = simulation.module
    first, second = _instructions(module, race)

    def tried(place: Instruction) -> tuple[Instruction, list[Race]] | None:
        cured = simulation.varied(added_barriers=[*added, place.offset])
        if not cured.has_run or cured.raw.added_barrier_diverges or _found(cured, race):
            return None
        remaining = cured.races
        return None if _shows(cured, race, race.inputs) else (place, remaining)

    weak = [Instruction(module.code, race.weak_barrier)] if race.weak_barrier else []
    if found := next(filter(None, map(tried, weak)), None):
        return found
    for place in places_ahead_of(module, second, first):
        further = tried(place)
        if found and not further:
            break
        found = further
    return found or next(filter(None, map(tried, places_after(module, first))), None)


def _as_seen(simulation: Simulation, race: Race, group: Pair) -> MissingBarrier:
    """Without running anything again."""
    invocations = race.first.invocation, race.second.invocation
    seen = bare_witness(simulation, race.inputs, invocations, race.variable, race.byte)
    return MissingBarrier(race, *_instructions(simulation.module, race), seen, group)


def _witnessed(simulation: Simulation, race: Race, group: Pair) -> MissingBarrier:
    shows = partial(_shows, simulation, race)
    run = simplest(simulation, race.inputs, shows)
    race = _found(simulation, race) or race if shows(run) else race
    hidden_from = None if race.is_same_value else _hidden_from(simulation, race, run)
    invocations = race.first.invocation, race.second.invocation
    seen = witness(simulation, run, invocations, race.pair, shows, race.origin)
    seen = seen._replace(element=element_name(simulation, race.variable, race.byte))
    return _as_seen(simulation, race, group)._replace(witness=seen, hidden_from=hidden_from)


def _kinship(module: Module, race: Race) -> set[object]:
    """Races that no barrier cures are one mistake if they share an instruction, or a line."""
    places = (line_of(module, each) or each.offset for each in _instructions(module, race))
    return {(race.variable, place) for place in places}


def missing_barriers(
    simulation: Simulation, races: list[Race], recorded: Collection[Pair] = ()
) -> Iterator[MissingBarrier]:
    """Every race, those with one cause together. The first of each group tells the most.

    `recorded` has the pairs that a baseline knows, which come last and need no witness.
    """
    module, added = simulation.module, list[int]()
    races = [race for race in races if not _needs_a_coincidence(simulation, race)]
    races.sort(key=lambda race: race.pair in recorded)
    kinship = {race.pair: _kinship(module, race) for race in races}
    for number in range(len(races)):
        if not races:
            return
        race, *races = races
        is_sought = not race.is_same_value and number < _MOST_CURES
        cure, left = (_cure(simulation, race, added) if is_sought else None) or (None, [])
        if cure:
            added.append(cure.offset)
            apart = {each.pair for each in left if not each.is_same_value}
        else:
            apart = {each.pair for each in races if not kinship[each.pair] & kinship[race.pair]}
        others = [each for each in races if each.pair not in apart]
        races = [each for each in races if each.pair in apart]
        if not cure and number < _MOST_CURES and _needs_the_defaults(simulation, race):
            module.simulation = max(module.simulation, lib.CFG_UNFIT_DEFAULTS)
            module.note_gap(Reason.UNFIT_DEFAULTS, race.second.at, simulation.entry.offset)
            continue
        group = race.pair
        is_shown = number < _MOST_WITNESSES and race.pair not in recorded
        first = (_witnessed if is_shown else _as_seen)(simulation, race, group)
        yield first._replace(cure=cure, was_cure_sought=is_sought)
        yield from (_as_seen(simulation, each, group)._replace(cure=cure) for each in others)
