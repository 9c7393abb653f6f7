"""The simulations of all subjects but workgroup memory, where screening has seen a fault."""

from collections.abc import Iterable, Iterator
from functools import partial
from itertools import takewhile
from typing import TYPE_CHECKING

from spvcfg._module.facts import subjects_of
from spvcfg._module.gaps import Reason
from spvcfg._module.module import Module
from spvcfg._native import lib

if TYPE_CHECKING:
    from spvcfg._execution.simulation import Simulation


def _simulate(module: Module, left_out: int, subject: int) -> list["Simulation"]:
    from spvcfg._execution.simulation import Request, Simulation, workgroup_entries

    # Stores of one value also tell why no barrier helps a lost update.
    request = Request(lib.CFG_FIND_RACES | lib.CFG_FIND_SAME_VALUES, subject=subject)
    entries = takewhile(lambda entry: entry.offset != left_out, workgroup_entries(module, subject))
    return [Simulation(module, entry, request) for entry in entries]


def _gaps(simulations: Iterable["Simulation"]) -> Iterator[int]:
    endless = lib.CFG_TOO_LARGE, lib.CFG_OVER_BUDGET
    return (each.entry.offset for each in simulations if each.outcome in endless)


def suspect_simulations(module: Module, rule: str) -> Iterator["Simulation"]:
    """Those of a rule's subjects. It notes the entry points that could not be examined."""
    subjects, has_same_values = subjects_of(rule), module.options.runs("race-same-value")
    bits = sum(1 << subject for subject in subjects)
    found = lib.cfg_screen_subjects(module.facts, bits, has_same_values)
    if found.has_failed:
        raise MemoryError
    seen = found.same_values if rule == "race-same-value" else found.faults | found.with_defaults
    if found.left_out:
        module.note_gap(Reason.NOT_SEARCHED, 0, found.left_out, rule)
    simulate = partial(_simulate, module, found.left_out)
    for subject in subjects:
        simulations = simulate(subject) if (seen | found.too_large) >> subject & 1 else []
        for entry in _gaps(simulations):
            module.note_gap(Reason.NOT_SEARCHED, 0, entry, rule)
        yield from simulations
