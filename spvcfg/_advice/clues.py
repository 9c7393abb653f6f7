"""What one fault, or one change of a trial repair, says about where the mistake is."""

from collections import Counter
from collections.abc import Hashable
from dataclasses import dataclass

from spvcfg._advice.bypasses import route
from spvcfg._check.engine import Fault
from spvcfg._fix.steps import Applied, ids_in
from spvcfg._module.graph import Block
from spvcfg._module.module import Module

TRUNCATION = "the end of a truncated module"
_LOST_TERMINATOR = "a terminator that has left its block"


@dataclass(eq=False)
class Change:
    """Steps that make sense only together. `ids` has what they name, their subject first."""

    steps: list[Applied]
    ids: list[int]


def changes_in(steps: list[Applied], first_new_id: int) -> list[Change]:
    """Steps go together if they have one subject, or name one new id."""
    found, owners = list[Change](), dict[int, Change]()
    for applied in steps:
        ids = list(ids_in(applied.step))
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
    """A fault *accuses* what it holds to be wrong, and *mentions* what it only depends on.

    Two bad breaks out of one loop both mention the loop, but each accuses only itself.
    """

    def __init__(self, module: Module, fault: Fault) -> None:
        (rule, violation, _), graph = fault, module.graph
        self.fault, at = fault, violation.at
        self.route = route(violation.bypass) if violation.bypass else None
        self.home, self.function = graph.block_of(at), graph.function_of(at)
        self.others = set(filter(None, (graph.block_of(each) for each, _ in violation.also)))
        self.accuses: set[Hashable] = {violation.about} if violation.about else set()
        self.mentions, self.suspects = set[Hashable](), Counter[Block]()
        if self.home and rule.rank is not None:
            self._add_blocks(self.home)
        self._add_framing(module)
        self.guilty_ids = {self.home and self.home.id, at and at.result_id, violation.about}
        near = [*self.others, *(self.home.first_successors(2) if self.home else ())]
        self.shown_ids = {each.id for each in near + (self.route.blocks[-2:] if self.route else [])}

    @property
    def is_bad_exit(self) -> bool:
        """Whether it is a break or continue that would be wrong whatever else is."""
        rule, edge = self.fault.rule.id, self.fault.violation.edge
        return bool(
            rule == "construct-exit" and edge and edge.target.is_declared and not self.route
        )

    def _add_blocks(self, home: Block) -> None:
        rule, edge = self.fault.rule, self.fault.violation.edge
        self.mentions = {home, *self.others, *(self.route.blocks[-12:] if self.route else ())}
        self.mentions.update([home.innermost.header] if home.innermost else ())
        self.accuses.update([home], self.route.shortcut or () if self.route else ())
        if rule.blames_header or rule.id.startswith("phi-"):
            self.accuses.update(self.others)
        if rule.blames_header or rule.id == "selection-structured":
            self.mentions.update(home.first_successors(8))
        if rule.id == "back-edge-target" and edge:
            # If an OpLoopMerge went missing, the loop's test and its breaks follow from that.
            tests = edge.target.first_successors(2)
            self.accuses.update(tests, *(test.first_successors(2) for test in tests))
        self.suspects.update(self._suspects(home, self.others - {home}))

    def _suspects(self, home: Block, others: set[Block]) -> dict[Block, int]:
        """How strongly it points to each block. bench/folding.py measures these weights."""
        id, edge = self.fault.rule.id, self.fault.violation.edge
        shortcut = self.route.shortcut if self.route else None
        if id in ("phi-count", "phi-parent"):
            return {home: 1, **dict.fromkeys(others, 2)}
        if id in ("def-dominates-use", "phi-value-dominates", "block-order"):
            return {home: 1, **({shortcut.source: 2} if shortcut else {})}
        is_shared = id in ("merge-unique", "continue-dominates-back-edge")
        weights = dict.fromkeys(others, 4 if is_shared else 1)
        # An edge that goes down the page is a back edge only because another has entered its cycle.
        is_displaced = id == "back-edge-target" and edge and edge.target.number > home.number
        weights[home] = 1 if is_displaced or (edge and self.route) else 4
        return weights | ({home: 1 if edge else 2, shortcut.source: 4} if shortcut else {})

    def _add_framing(self, module: Module) -> None:
        id, function = self.fault.rule.id, self.function
        is_cut_off = function and not function.has_end and function.end == len(module.code.words)
        if id == "malformed-module" or (id == "function-bounds" and is_cut_off):
            self.accuses.add(TRUNCATION)
        elif id == "id-defined" or is_cut_off:
            self.mentions.add(TRUNCATION)
        if id in ("block-terminated", "inst-in-block") and function in module.lacking_edges:
            keys = self.accuses if id == "inst-in-block" else self.mentions
            keys.add((function, _LOST_TERMINATOR))
