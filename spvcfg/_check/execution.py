"""The subjects of the rules on what a valid module does when it runs. No analysis is made, or even
imported, unless the C core has seen something for it."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import TYPE_CHECKING, Any

from spvcfg._check.comments import is_accepted
from spvcfg._check.hazards import cleared_hazards, unaccepted_hazards
from spvcfg._module.code import Instruction
from spvcfg._module.facts import find_hazards
from spvcfg._module.module import Module
from spvcfg._native import lib
from spvcfg._rules.uniformity import DEMANDS

if TYPE_CHECKING:
    from spvcfg._analysis.races import MissingBarrier
    from spvcfg._analysis.simulation import Simulation
    from spvcfg._analysis.undefined import UndefinedUse


def _sightings(module: Module) -> int:
    seen = lib.cfg_screen_workgroups(module.facts)
    if seen & lib.CFG_SAW_NO_MEMORY:
        raise MemoryError
    module.simulation = seen & lib.CFG_OUTCOME
    return seen


def _simulations(module: Module, sighting: int) -> Iterator["Simulation"]:
    if module.once(_sightings, module) & sighting:
        from spvcfg._analysis.simulation import Simulation, workgroup_entries

        yield from (Simulation(module, entry) for entry in workgroup_entries(module))


def _races(rule: str, module: Module) -> Iterator["MissingBarrier"]:
    def note_defaults() -> None:
        module.simulation = max(module.simulation, lib.CFG_UNFIT_DEFAULTS)

    of_same_value, seen = rule == "race-same-value", set[frozenset[int]]()
    for simulation in _simulations(
        module, lib.CFG_SAW_SAME_VALUE if of_same_value else lib.CFG_SAW_FAULT
    ):
        from spvcfg._analysis.races import missing_barriers

        seen |= {race.pair for race in simulation.races if of_same_value > race.is_same_value}
        races = [
            race
            for race in simulation.races
            if race.is_same_value == of_same_value
            and race.pair not in seen
            and not is_accepted(module, rule, *(Instruction(module.code, at) for at in race.pair))
        ]
        seen |= {race.pair for race in races}
        yield from missing_barriers(simulation, races, note_defaults)


def _hazards(rule: str, module: Module) -> Iterable[Any]:
    find = cleared_hazards if rule == "uniform-possible" else unaccepted_hazards
    return find(module, rule, DEMANDS[rule]) if find_hazards(module.facts) else ()


def _unwritten(module: Module) -> Iterator["UndefinedUse"]:
    for simulation in _simulations(module, lib.CFG_SAW_FAULT):
        from spvcfg._analysis.undefined import unwritten_reads

        yield from unwritten_reads(simulation)


def _undefined(module: Module) -> Iterator["UndefinedUse"]:
    paths = lib.cfg_find_paths(module.facts, lib.CFG_FIND_UNDEFINED)
    if paths.is_cut_short:
        module.unchecked.append("the search for undefined values ran out of its budget")
    if paths.undefined_count or paths.unreachable_count:
        from spvcfg._analysis.undefined import undefined_values

        yield from undefined_values(module)
    yield from _unwritten(module)


def _hangs(rule: str, module: Module) -> Iterable[Any]:
    if not lib.cfg_find_paths(module.facts, lib.CFG_FIND_LOOPS).loop_count:
        return ()
    from spvcfg._analysis.hangs import endless_loops, spin_locks

    return endless_loops(module) if rule == "hang-loop" else spin_locks(module)


def _breaches(rule: str, module: Module) -> Iterable[Any]:
    if not lib.cfg_find_paths(module.facts, 0).has_once:
        return ()
    from spvcfg._analysis.once import breaches_of

    return breaches_of(rule, module)


_SUBJECTS: dict[str, Callable[[Module], Iterable[Any]]] = {
    **{rule: partial(_hazards, rule) for rule in DEMANDS},
    **{rule: partial(_races, rule) for rule in ("race-shared", "race-same-value")},
    "undefined-value": _undefined,
    **{rule: partial(_hangs, rule) for rule in ("hang-loop", "hang-spin-lock")},
    **{
        f"once-{name}": partial(_breaches, f"once-{name}")
        for name in ("mesh-outputs", "emit-tasks", "interlock")
    },
}


def subjects_of(rule: str, module: Module) -> Iterable[Any]:
    return _SUBJECTS[rule](module)
