"""From the races that the simulator saw to missing barriers: it runs again to rule out artefacts of
its own inputs, to find where a barrier cures each race, and to see which others that cures too."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import chain
from typing import NamedTuple

from spvcfg._analysis.barrier_places import on_one_line, places_after, places_ahead_of
from spvcfg._analysis.simulation import Inputs, Race, Simulation
from spvcfg._analysis.witnesses import Witness, element_name, simplest, witness
from spvcfg._binary import op
from spvcfg._module.code import Instruction
from spvcfg._module.module import Module
from spvcfg._native import lib

_MOST_CURES, _MOST_CONSTANTS = 12, 16
_HIDING_SIZES = (4, 8, 16, 32, 64)


class MissingBarrier(NamedTuple):
    race: Race
    first: Instruction
    second: Instruction
    witness: Witness
    cure: Instruction | None  # a barrier ahead of this removed the race
    others: list[Race]  # that have the same cause
    hidden_from: int | None  # the least size of a subgroup that hides it by running in lockstep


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


def _needs_the_defaults(module: Module, entry: Instruction, race: Race) -> bool:
    """Whether it goes when one constant that the host has yet to set is doubled or halved."""
    host, code = module.host, module.code
    defaults = dict[int, int]()
    for id, spec_id in host.spec_ids.items() if race.origin & lib.CFG_FROM_DEFAULT else ():
        constant, kind = code.definition(id), code.type_of(id)
        if constant and kind and kind.opcode == op.TypeInt and id not in host.values:
            defaults[spec_id] = max(defaults.get(spec_id, 0), constant.literal)
    for spec_id, default in list(defaults.items())[:_MOST_CONSTANTS]:
        for value in {2 * default, default // 2} - {0, default}:
            constants = {id: value for id, number in host.spec_ids.items() if number == spec_id}
            other = Simulation(module, entry, constants=constants)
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
    module: Module, entry: Instruction, race: Race, added: Sequence[int]
) -> tuple[Instruction, list[Race]] | None:
    """A place in uniform flow where a barrier cures the race, and the races that remain."""
    first, second = (Instruction(module.code, each.at) for each in (race.first, race.second))

    def tried(place: Instruction) -> tuple[Instruction, list[Race]] | None:
        cured = Simulation(module, entry, added_barriers=[*added, place.offset])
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


def _described(
    simulation: Simulation, race: Race, cure: Instruction | None, others: list[Race]
) -> MissingBarrier:
    shows = partial(_shows, simulation, race)
    run = simplest(simulation, race.inputs, shows)
    race = _found(simulation, race) or race if shows(run) else race
    hidden_from = None if race.is_same_value else _hidden_from(simulation, race, run)
    invocations = race.first.invocation, race.second.invocation
    seen = witness(simulation, run, invocations, race.pair, shows, race.origin)
    seen = seen._replace(element=element_name(simulation, race.variable, race.byte))
    first, second = (
        Instruction(simulation.module.code, each.at) for each in (race.first, race.second)
    )
    return MissingBarrier(race, first, second, seen, cure, others, hidden_from)


def _is_akin(module: Module, race: Race, other: Race) -> bool:
    """For races that no barrier cures: whether they share an instruction, or a line."""
    ats = [Instruction(module.code, at) for at in chain(race.pair, other.pair)]
    is_one_line = any(
        on_one_line(module, a, b) for a in ats[: len(race.pair)] for b in ats[len(race.pair) :]
    )
    return race.variable == other.variable and (is_one_line or not race.pair.isdisjoint(other.pair))


def missing_barriers(
    simulation: Simulation, races: list[Race], note_defaults: Callable[[], None]
) -> Iterator[MissingBarrier]:
    module, entry, added = simulation.module, simulation.entry, list[int]()
    races = [race for race in races if not _needs_a_coincidence(simulation, race)]
    for number in range(len(races)):
        if not races:
            return
        race, *races = races
        is_curable = not race.is_same_value and number < _MOST_CURES
        cure, left = (_cure(module, entry, race, added) if is_curable else None) or (None, [])
        if cure:
            added.append(cure.offset)
            remaining = {each.pair for each in left if not each.is_same_value}
            others = [each for each in races if each.pair not in remaining]
        else:
            others = [each for each in races if _is_akin(module, race, each)]
        races = [each for each in races if each not in others]
        if not cure and number < _MOST_CURES and _needs_the_defaults(module, entry, race):
            note_defaults()
        else:
            yield _described(simulation, race, cure, others)
