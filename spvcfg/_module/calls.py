"""Static call trees. One search serves all the entry points that a rule cares about."""

from collections.abc import Iterable, Sequence

from spvcfg._base.caching import cached_property
from spvcfg._binary.names import UNKNOWN
from spvcfg._module.code import Instruction
from spvcfg._module.graph import Function, Graph
from spvcfg._module.settings import EntryPoint, Settings
from spvcfg._native import lib

# The functions in some call trees, each with an entry point that leads to it.
Reach = dict[Function, EntryPoint]


class Calls:
    def __init__(self, graph: Graph, settings: Settings) -> None:
        self._graph, self._settings = graph, settings

    @cached_property
    def _callees(self) -> dict[Function | None, list[int]]:
        callees: dict[Function | None, list[int]] = {}
        for call in self._graph.code.listed_in(lib.CFG_CALLS):
            callees.setdefault(self._graph.function_of(call), []).append(call.callee)
        return callees

    @cached_property
    def _by_callee(self) -> dict[int, list[Instruction]]:
        found: dict[int, list[Instruction]] = {}
        for call in self._graph.code.listed_in(lib.CFG_CALLS):
            found.setdefault(call.callee, []).append(call)
        return found

    def to(self, function: Function) -> Sequence[Instruction]:
        """The instructions that call it."""
        return self._by_callee.get(function.id, ())

    def _reach(self, entries: Iterable[EntryPoint]) -> Reach:
        reach: Reach = {}
        pending = [(entry.function_id, entry) for entry in entries]
        for id, entry in pending:
            function = self._graph.function_named(id)
            if function and function not in reach:
                reach[function] = entry
                pending += ((callee, entry) for callee in self._callees.get(function, ()))
        return reach

    @cached_property
    def from_any(self) -> Reach:
        return self._reach(self._settings.entry_points)

    @cached_property
    def reconverging(self) -> Reach:
        return self._reach(self._settings.reconverging)

    def from_other_than(self, model: str) -> Reach:
        entries = self._settings.entry_points
        return self._reach(each for each in entries if each.model not in (model, UNKNOWN))
