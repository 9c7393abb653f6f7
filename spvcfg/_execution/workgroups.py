"""The subjects that come from a simulation: races, unwritten words, and what was left out."""

from collections.abc import Iterator
from itertools import takewhile
from typing import TYPE_CHECKING, Any, cast

from spvcfg._execution.searches import suspect_simulations
from spvcfg._module.code import Instruction
from spvcfg._module.comments import is_accepted
from spvcfg._module.facts import analyses
from spvcfg._module.gaps import OF_OUTCOMES, Reason
from spvcfg._module.module import Module
from spvcfg._module.recorded import Recorded
from spvcfg._native import ffi, lib

if TYPE_CHECKING:
    from spvcfg._execution.doubts import Doubt
    from spvcfg._execution.races import MissingBarrier
    from spvcfg._execution.simulation import Race, Simulation
    from spvcfg._native import cfg_screening

_MOST_SEARCHES = 256


def _screen(module: Module) -> "cfg_screening":
    return lib.cfg_screen_workgroups(module.facts, lib.cfg_purpose_of(analyses(module.options)))


def _screening(module: Module) -> "cfg_screening":
    found = _screen(module)
    if found.seen & lib.CFG_GAVE_UP:
        found.seen = lib.CFG_TOO_LARGE if found.left_out else lib.CFG_NOTHING_TO_SIMULATE
        found.verdict = lib.CFG_NOT_CHECKED if found.left_out else lib.CFG_NO_VERDICT
        found.assumption_count = 0
        for each in simulations(module):
            lib.cfg_add_to_screening(cast(Any, ffi).addressof(found), each.entry.offset, each.raw)
    if found.seen & lib.CFG_SAW_NO_MEMORY:
        raise MemoryError
    module.simulation, module.races = found.seen & lib.CFG_OUTCOME, found.verdict
    return found


def _simulate(module: Module) -> list["Simulation"]:
    from spvcfg._execution.simulation import Request, Simulation, workgroup_entries

    has_all = lib.CFG_NO_VERDICT < module.races < lib.CFG_NOT_CHECKED
    left_out = 0 if has_all else _screen(module).left_out
    purpose = lib.CFG_FIND_RACES | lib.CFG_FIND_SAME_VALUES * module.options.runs("race-same-value")
    entries = takewhile(lambda entry: entry.offset != left_out, workgroup_entries(module))
    return [Simulation(module, entry, Request(purpose)) for entry in entries]


def simulations(module: Module) -> list["Simulation"]:
    """One for each entry point that there is time for. After a better verdict, that is all."""
    return module.once(_simulate, module)


def _showing(module: Module, kind: int) -> list["Simulation"]:
    return simulations(module) if module.once(_screening, module).seen & kind else []


def _note_dropped(simulation: "Simulation", kind: int, rule: str) -> None:
    if simulation.has_dropped(kind):
        simulation.module.note_gap(Reason.TOO_MANY_FINDINGS, 0, simulation.entry.offset, rule)


def race_mark(race: "Race", module: Module) -> list[Instruction]:
    return [Instruction(module.code, at) for at in sorted((race.first.at, race.second.at))]


def _shared_races(module: Module) -> list["MissingBarrier"]:
    return _Races("race-shared", module).all()


def _apart_from_shared(simulation: "Simulation", found: list["Race"]) -> list["Race"]:
    """Without the stores that pass a read only for want of a barrier that `race-shared` wants.

    A baseline may accept that finding, so under one they all stay.
    """
    module = simulation.module
    if not found or not module.options.runs("race-shared") or module.options.has_baseline:
        return found
    added = {each for race in module.once(_shared_races, module) for each in race.remedy.added}
    left = simulation.varied(added_barriers=sorted(added)).open_pairs if added else None
    return [race for race in found if left is None or race.first.writes or race.pair in left]


class _Races:
    """One rule's races in one module.

    A run keeps only the latest accesses to a word. So one whose race is accepted would
    hide the races of earlier ones, and the search is repeated with such accesses set aside.
    A comment accepts all the races of its access. A baseline accepts only pairs, so each access
    of its pairs also gets a search in which the others are set aside.
    """

    def __init__(self, rule: str, module: Module) -> None:
        self._rule, self._module, self._recorded = rule, module, Recorded(module)
        self._of_same_value, self._seen = rule == "race-same-value", set[frozenset[int]]()

    def _new_in(self, simulation: "Simulation") -> list["Race"]:
        races = simulation.races
        self._seen |= {race.pair for race in races if self._of_same_value > race.is_same_value}
        own = (race for race in races if race.is_same_value == self._of_same_value)
        new = [race for race in own if race.pair not in self._seen]
        self._seen |= {race.pair for race in new}
        return new

    def _has_comment(self, at: int) -> bool:
        return is_accepted(self._module, self._rule, Instruction(self._module.code, at))

    def _is_recorded(self, race: "Race") -> bool:
        module = self._module
        second = Instruction(module.code, race.second.at)
        return module.options.has_baseline and self._recorded.takes(
            self._rule, second, race_mark(race, module)
        )

    def _searches(self, simulation: "Simulation") -> Iterator[tuple[bool, "MissingBarrier"]]:
        from spvcfg._execution.races import missing_barriers

        module, commented, paired = self._module, set[int](), set[int]()
        kind = lib.CFG_SAME_VALUE if self._of_same_value else lib.CFG_RACE
        # A baseline counts a race once for each entry point, or a second one could hide behind it.
        elsewhere, searched = set(self._seen), {frozenset[int]()}
        self._seen = set() if module.options.has_baseline else self._seen
        while len(searched) <= _MOST_SEARCHES:
            _note_dropped(simulation, kind, self._rule)
            new = self._new_in(simulation)
            commented |= {at for race in new for at in race.pair if self._has_comment(at)}
            new = [race for race in new if commented.isdisjoint(race.pair)]
            new = _apart_from_shared(simulation, new) if self._rule == "race-buffer" else new
            recorded = {race.pair for race in new if self._is_recorded(race)}
            paired = paired.union(*recorded)
            for found in missing_barriers(simulation, new, recorded):
                is_further = len(searched) > 1 or found.race.pair in elsewhere
                yield found.race.pair in recorded, found._replace(is_further=is_further)
            wanted = (frozenset(commented | paired - {kept}) for kept in (0, *sorted(paired)))
            if not (set_aside := next((each for each in wanted if each not in searched), None)):
                self._seen |= elsewhere
                return
            searched.add(set_aside)
            simulation = simulation.varied(unrecorded=set_aside)
        module.note_gap(Reason.TOO_MANY_CAUSES, 0, simulation.entry.offset, self._rule)

    def all(self) -> list["MissingBarrier"]:
        """The recorded ones come first, so that the baseline's entries are spent on them."""
        kind = lib.CFG_SAW_SAME_VALUE if self._of_same_value else lib.CFG_SAW_FAULT
        module, rule = self._module, self._rule
        own = _showing(module, kind) if rule in ("race-shared", "race-same-value") else []
        others = suspect_simulations(module, rule) if rule != "race-shared" else ()
        found = [pair for each in (*own, *others) for pair in self._searches(each)]
        return [race for _, race in sorted(found, key=lambda pair: not pair[0])]


def races(module: Module, rule: str) -> list["MissingBarrier"]:
    if rule != "race-shared":
        return _Races(rule, module).all()
    found = module.once(_shared_races, module)
    if not found and module.simulation == lib.CFG_UNFIT_DEFAULTS:
        module.races = lib.CFG_NOT_CHECKED
    return found


def doubts(module: Module, rule: str) -> list["Doubt"]:
    if module.once(_screening, module).verdict <= lib.CFG_PROVED:
        return []
    from spvcfg._execution.doubts import doubts_of

    return [each for simulation in simulations(module) for each in doubts_of(simulation)]


def assumptions(module: Module) -> list["Doubt"]:
    from spvcfg._execution.doubts import doubt_of

    found = module.once(_screening, module)
    if found.assumption_count > lib.CFG_MOST_ASSUMPTIONS:
        return [each for each in doubts(module, "") if each.is_assumption]
    return [doubt_of(module.code, found.assumptions[i]) for i in range(found.assumption_count)]


def with_unwritten_reads(module: Module) -> Iterator["Simulation"]:
    for simulation in _showing(module, lib.CFG_SAW_FAULT):
        _note_dropped(simulation, lib.CFG_UNWRITTEN_READ, "undefined-value")
        yield simulation


def note_gaps(module: Module) -> None:
    found = module.once(_screening, module)
    gaps = [(found.seen & lib.CFG_OUTCOME, found.at, found.entry)]
    if found.seen & lib.CFG_SAW_SEVERAL_GAPS:
        gaps = [(each.outcome, each.raw.gap, each.entry.offset) for each in simulations(module)]
    for outcome, at, entry in gaps:
        if outcome in OF_OUTCOMES and entry != found.left_out:
            module.note_gap(OF_OUTCOMES[outcome], at, entry)
    if found.left_out:
        module.note_gap(Reason.TOO_MANY_ENTRY_POINTS, 0, found.left_out)
