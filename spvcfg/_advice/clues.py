"""What one fault, or one change of a trial repair, says about where the mistake is."""

from collections.abc import Hashable
from dataclasses import dataclass

from spvcfg._advice.bypasses import Route
from spvcfg._check.engine import Fault
from spvcfg._fix.steps import Applied, ids_in
from spvcfg._module.graph import Block, Function, Graph
from spvcfg._module.module import Module
from spvcfg._native import lib

_TRUNCATION = "the end of a truncated module"
_LOST_TERMINATOR = "a terminator that has left its block"
OF_TRUNCATION = ("malformed-module", "function-bounds")


@dataclass(eq=False)
class Change:
    """Steps that make sense only together. `ids` has what they name, their subject first."""

    steps: list[Applied]
    ids: list[int]


def changes_in(steps: list[Applied], first_new_id: int) -> list[Change]:
    """Steps go together if they have one subject, or name one new id."""
    found, owners = list[Change](), dict[int, Change]()
    for applied in steps:
        ids = ids_in(applied.step)
        links = [*ids[:1], *(id for id in ids if id >= first_new_id)]
        linked = sorted({owners[id] for id in links if id in owners}, key=found.index)
        change, *others = linked or [Change([], [])]
        found += [] if linked else [change]
        for other in others:
            change.steps += other.steps
            change.ids += other.ids
            found.remove(other)
            owners.update({id: change for id, owner in owners.items() if owner is other})
        change.steps.append(applied)
        change.ids += ids
        owners.update(dict.fromkeys(links, change))
    return found


class Clue:
    """A fault, with the blocks that it shows besides its `home`."""

    __slots__ = ("fault", "function", "home", "others", "route")

    def __init__(self, graph: Graph, fault: Fault) -> None:
        bypass = fault.violation.bypass
        self.fault, self.home, self.function = fault, fault.home, fault.function
        self.route = Route(bypass) if bypass else None
        self.others: list[Block] = []
        for each, _ in fault.violation.also:
            if block := graph.block_of(each):
                self.others.append(block)

    @property
    def is_bad_exit(self) -> bool:
        """Whether it is a break or continue that would be wrong whatever else is."""
        rule, edge = self.fault.rule.id, self.fault.violation.edge
        return bool(
            rule == "construct-exit" and edge and edge.target.is_declared and not self.route
        )

    @property
    def guilty_ids(self) -> list[int | None]:
        violation = self.fault.violation
        at = violation.at
        return [self.home.id if self.home else None, at.result_id if at else None, violation.about]

    @property
    def shown_ids(self) -> list[int]:
        near = [*self.others, *(self.home.first_successors(2) if self.home else ())]
        return [each.id for each in near + (self.route.blocks[-2:] if self.route else [])]

    def is_truncation(self, module: Module) -> bool:
        id = self.fault.rule.id
        return id == "malformed-module" or (
            id == "function-bounds" and _is_cut_off(self.function, module)
        )

    def accuses(self, module: Module) -> set[Hashable]:
        """What it holds to be wrong."""
        rule, violation, home = self.fault.rule, self.fault.violation, self.home
        found: set[Hashable] = {violation.about} if violation.about else set()
        if home and rule.rank is not None:
            found.add(home)
            if rule.blames_header or rule.id.startswith("phi-"):
                found.update(self.others)
            if self.route and self.route.shortcut:
                found.update(self.route.shortcut)
            if rule.id == "back-edge-target" and violation.edge:
                # If an OpLoopMerge went missing, the loop's test and its breaks follow from that.
                for test in violation.edge.target.first_successors(2):
                    found.update([test], test.first_successors(2))
        if rule.id in OF_TRUNCATION and self.is_truncation(module):
            found.add(_TRUNCATION)
        if rule.id == "inst-in-block" and self.function in module.lacking_edges:
            found.add((self.function, _LOST_TERMINATOR))
        return found

    def mentions(self, module: Module) -> list[Hashable]:
        """What it only depends on.

        Two bad breaks out of one loop both mention the loop, but each accuses only itself.
        """
        rule, home = self.fault.rule, self.home
        found: list[Hashable] = []
        if home and rule.rank is not None:
            found += self.others
            if self.route:
                found += self.route.blocks[-lib.CFG_ROUTE_END :]
            if construct := home.innermost:
                found.append(construct.header)
            if rule.blames_header or rule.id == "selection-structured":
                found += home.first_successors(8)
        if rule.id == "id-defined" or _is_cut_off(self.function, module):
            found.append(_TRUNCATION)
        if rule.id == "block-terminated" and self.function in module.lacking_edges:
            found.append((self.function, _LOST_TERMINATOR))
        return found

    def suspects(self) -> dict[Block, int]:
        """How strongly it points to each block. bench/folding.py measures these weights."""
        rule, home = self.fault.rule, self.home
        if not home or rule.rank is None:
            return {}
        id, edge = rule.id, self.fault.violation.edge
        shortcut = self.route.shortcut if self.route else None
        if id in ("phi-count", "phi-parent"):
            return {**dict.fromkeys(self.others, 2), home: 1}
        if id in ("def-dominates-use", "phi-value-dominates", "block-order"):
            return {home: 1, shortcut.source: 2} if shortcut else {home: 1}
        is_shared = id in ("merge-unique", "continue-dominates-back-edge")
        weights = dict.fromkeys(self.others, 4 if is_shared else 1)
        if shortcut:
            weights[home] = 1 if edge else 2
            weights[shortcut.source] = 4
            return weights
        # An edge that goes down the page is a back edge only because another has entered its cycle.
        is_displaced = id == "back-edge-target" and edge and edge.target.number > home.number
        weights[home] = 1 if is_displaced or (edge and self.route) else 4
        return weights


def _is_cut_off(function: Function | None, module: Module) -> bool:
    return bool(function and not function.has_end and function.end == len(module.code.words))
