"""A module's errors by function, found only as far as a repair needs them."""

from spvcfg._base.caching import cached_property
from spvcfg._check.engine import Fault, errors_by, rules_for, shapes
from spvcfg._fix.dead_code import is_in_dead_code
from spvcfg._module.graph import Function
from spvcfg._module.module import Module
from spvcfg._rules.registry import Rule
from spvcfg._rules.remedies import Remedy, Repair

OUTSIDE = 0  # stands for a function's id, for what is in none
_STRUCTURE = Remedy.STRUCTURE
Ignored = dict[int, set[str]]  # by function: the rules that it may go on breaking


def function_id(fault: Fault) -> int:
    return fault.function.id if fault.function else OUTSIDE


class Errors:
    """A function without structure can have thousands of faults, and one is reason enough."""

    def __init__(self, module: Module, ignored: Ignored) -> None:
        self._module, self._ignored = module, ignored
        self._of_structure: list[Rule] = []
        others: list[Rule] = []
        for rule in rules_for(module):
            (self._of_structure if rule.repair is _STRUCTURE else others).append(rule)
        self.local = self._grouped(others) if others else {}
        if module.options.portable:
            invalid = {*map(module.graph.function_named, [*self.local, *self.first_of_structure])}
            for fault in shapes(module, invalid):
                if not isinstance(fault.repair, str):
                    self.local.setdefault(function_id(fault), []).append(fault)
        # Those that some fault may call for.
        self.remedies: set[Repair] = {_STRUCTURE} if self._of_structure else set()
        for mine in self.local.values():
            self.remedies.update([fault.repair for fault in mine])

    def _grouped(self, rules: list[Rule]) -> dict[int, list[Fault]]:
        found: dict[int, list[Fault]] = {}
        for rule in rules:
            for fault in errors_by(self._module, rule):
                id = function_id(fault)
                if rule.id not in self._ignored.get(id, ()):
                    found.setdefault(id, []).append(fault)
        return found

    @cached_property
    def of_structure(self) -> dict[int, list[Fault]]:
        return self._grouped(self._of_structure)

    @cached_property
    def first_of_structure(self) -> dict[int, Fault]:
        """The most specific in live code; failing that, in dead code."""
        module = self._module
        live: dict[int, Fault] = {}
        dead: dict[int, Fault] = {}
        settled: set[Function | None] = set()
        for rule in self._of_structure:
            for fault in errors_by(module, rule, settled):
                id = function_id(fault)
                if rule.id in self._ignored.get(id, ()):
                    continue
                if is_in_dead_code(module.graph, fault):
                    dead.setdefault(id, fault)
                    continue
                live.setdefault(id, fault)
                settled.add(fault.function)
                if len(settled) == module.facts.function_count:
                    return live
        return dead | live

    def calling_for(self, remedy: Remedy, needs_all: bool) -> dict[int, list[Fault]]:
        """In each list, the most specific comes first."""
        if remedy is _STRUCTURE:
            if not (first := self.first_of_structure):
                self.remedies.discard(remedy)
            return (
                self.of_structure if first and needs_all else {id: [f] for id, f in first.items()}
            )
        if remedy not in self.remedies:
            return {}
        found = {id: [f for f in mine if f.repair is remedy] for id, mine in self.local.items()}
        return {id: mine for id, mine in found.items() if mine}

    @cached_property
    def first(self) -> dict[int, Fault]:
        """One for each function that has any."""
        return self.first_of_structure | {id: mine[0] for id, mine in self.local.items()}
