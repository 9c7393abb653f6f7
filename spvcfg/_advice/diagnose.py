"""Sorts faults and the steps of their trial repair into mistakes, each led by its best finding.

Faults that share a block are one mistake. Each change of the repair goes to the mistake that it
fits, and a mistake that needs no change is a consequence of another. Without a trial repair,
the shared blocks are all the evidence there is.
"""

from collections.abc import Hashable, Iterable, Mapping
from math import inf

from spvcfg._advice.causes import Cause, cause_shown_by, led_by
from spvcfg._advice.clues import OF_TRUNCATION, Change, Clue, changes_in
from spvcfg._advice.trial_repair import TrialRepair
from spvcfg._base.caching import cached_property
from spvcfg._check.engine import Fault
from spvcfg._fix.steps import Applied, Route
from spvcfg._module.graph import Block, Function
from spvcfg._module.module import Module
from spvcfg._rules.remedies import Remedy

Group = tuple[set[Hashable], list[Clue]]
_MERGE_POSITION = Remedy.MERGE_POSITION  # an enum's members are slow to look up


class Mistake:
    """The faults that it caused, the most telling first, and the steps that repair it."""

    def __init__(self, clues: list[Clue], is_error: bool) -> None:
        self.clues, self.is_error = clues, is_error
        self.steps: list[Applied] = []
        self._own = clues  # it may take over those of other mistakes

    @cached_property
    def _ids(self) -> tuple[set[int | None], set[int]]:
        guilty = {id for clue in self._own for id in clue.guilty_ids}
        return guilty, {id for clue in self._own for id in clue.shown_ids}

    def fit(self, change: Change) -> list[bool]:
        return [
            not own.isdisjoint(ids) for ids in (change.ids[:1], change.ids) for own in self._ids
        ]

    @property
    def needs_flag(self) -> bool:
        return Route in [type(each.step) for each in self.steps]


def _joined(parts: Iterable[Group]) -> list[Group]:
    """Those that share a key become one."""
    groups: list[Group] = []
    for part in parts:
        apart = []
        for group in groups:
            if part[0].isdisjoint(group[0]):
                apart.append(group)
            else:
                group[0].update(part[0])
                group[1].extend(part[1])
                part = group
        groups = [*apart, part]
    return groups


def _connected(module: Module, clues: list[Clue]) -> list[list[Clue]]:
    """A fault goes with all others that accuse or mention what it accuses."""
    groups = _joined([(clue.accuses(module), [clue]) for clue in clues])
    if len(groups) > 1:
        accused = {key for keys, _ in groups for key in keys}
        for keys, members in groups:
            for clue in members:
                keys.update(accused.intersection(clue.mentions(module)))
        groups = _joined(groups)
    return [sorted(each, key=clues.index) for _, each in groups] if len(groups) > 1 else [clues]


def _split_by_exit(module: Module, group: list[Clue]) -> list[list[Clue]]:
    """Bad exits may share stale phis, yet are separate mistakes if the headers are sound."""
    for clue in group:
        if clue.fault.rule.blames_header or clue.fault.rule.id == "construct-entry":
            return [group]
    parts: dict[Hashable, list[Clue]] = {clue.home: [] for clue in group if clue.is_bad_exit}
    if len(parts) < 2:
        return [group]
    for clue in group:
        involved = clue.accuses(module).union(clue.mentions(module))
        sources = [source for source in parts if source in involved]
        parts[clue.home if clue.is_bad_exit else [*sources, *parts][0]].append(clue)
    return list(parts.values())


def _likeliest_first(module: Module, clues: list[Clue]) -> list[Clue]:
    """The most specific fault among those that point to the most suspected block."""
    suspects = [clue.suspects() for clue in clues]
    total: dict[Block, int] = {}
    for weights in suspects:
        for block, weight in weights.items():
            total[block] = total.get(block, 0) + weight
    order: dict[Clue, tuple[bool, bool, int, int, float, int]] = {}
    for clue, weights in zip(clues, suspects, strict=True):
        fault, most, own = clue.fault, 0, 0
        for block, weight in weights.items():
            if total[block] > most or (total[block] == most and weight > own):
                most, own = total[block], weight
        rule, at = fault.rule, fault.violation.at
        # Until a block has one merge instruction, what other rules say of it is unreliable.
        is_basic = rule.repair is _MERGE_POSITION or (
            rule.id in OF_TRUNCATION and clue.is_truncation(module)
        )
        rank = inf if rule.rank is None else rule.rank
        order[clue] = not fault.is_error, not is_basic, -most, -own, rank, at.offset if at else 0
    return sorted(clues, key=order.__getitem__)


def _mistakes(module: Module, clues: list[Clue]) -> list[Mistake]:
    """Errors first, and then in the module's order."""
    found = []
    for group in _connected(module, clues) if len(clues) > 1 else [clues] * len(clues):
        for part in _split_by_exit(module, group) if len(group) > 1 else [group]:
            ordered = _likeliest_first(module, part) if len(part) > 1 else part
            found.append(Mistake(ordered, ordered[0].fault.is_error))

    def order(mistake: Mistake) -> tuple[bool, int, int]:
        at = mistake.clues[0].fault.violation.at
        return not mistake.is_error, at.offset if at else 0, clues.index(mistake.clues[0])

    return sorted(found, key=order) if len(found) > 1 else found


def _share_steps(mistakes: list[Mistake], steps: list[Applied], first_new_id: int) -> None:
    """A mistake that gets none is emptied into the one whose change fits it best."""
    if len(mistakes) == 1:
        mistakes[0].steps = steps
        return
    owners, owner = dict[Change, Mistake](), mistakes[0]
    for change in changes_in(steps, first_new_id):
        # A change that fits no mistake repairs a side effect of the change before it.
        owner = owners[change] = max([owner, *mistakes], key=lambda each: each.fit(change))
    owner_of = {id(step): each for change, each in owners.items() for step in change.steps}
    for step in steps:
        owner_of[id(step)].steps.append(step)
    for mistake in [each for each in mistakes if not each.steps]:
        owner = owners[max(owners, key=mistake.fit)]
        are_jumps = all(m.clues[0].fault.rule.id == "construct-exit" for m in (mistake, owner))
        if are_jumps and owner.needs_flag:
            mistake.steps = owner.steps  # two mistakes, one flag
        else:
            owner.clues, mistake.clues = owner.clues + mistake.clues, []


def _states(clue: Clue, cause: Cause) -> bool:
    """Whether a fault's own headline says that this was wrong."""
    rule, violation = clue.fault.rule, clue.fault.violation
    if cause.kind == "no loop":
        edge = violation.edge
        return rule.id == "back-edge-target" and edge is not None and edge.target is cause.block
    if cause.kind == "no selection":
        return clue.home is cause.block and rule.id in ("selection-structured", "switch-structured")
    is_at_merge = violation.at is not None and violation.at.offset == cause.block.row.merge
    return cause.kind == "declaration" and is_at_merge and cause.label in (0, *violation.labels)


def _reworded(module: Module, clue: Clue, cause: Cause) -> Clue:
    graph, fault = module.graph, clue.fault
    return Clue(graph, Fault(graph, fault.rule, led_by(cause, fault.violation), fault.is_error))


def _lead_with_cause(module: Module, mistake: Mistake) -> None:
    clues, first = mistake.clues, mistake.clues[0]
    rule, is_error = first.fault.rule, first.fault.is_error
    if not (causes := [c for each in mistake.steps if (c := cause_shown_by(each.step, module))]):
        return
    is_cycle = rule.id == "back-edge-target"  # all that the order of blocks can explain
    whole = [c for c in causes if c.kind == "irreducible" or (c.kind == "order" and is_cycle)]
    loops = [cause for cause in causes if cause.kind == "no loop"]
    # Where a flag is needed, declarations change only to make room for it.
    blamed = loops if mistake.needs_flag else [*dict.fromkeys([*loops, *causes])]
    stating = (k for c in blamed for k in clues if k.fault.is_error == is_error and _states(k, c))
    # If a declaration fits only with a new block, a stray branch explains that as well.
    is_branch_likelier = len(mistake.steps) > 1 and not (loops or rule.blames_header)
    if whole:
        clues[0] = _reworded(module, first, whole[0])
    elif best := next(stating, None):
        clues.insert(0, clues.pop(clues.index(best)))
    elif len(blamed) == 1 and blamed[0].kind != "order" and not is_branch_likelier:
        clues[0] = _reworded(module, first, blamed[0])


def diagnose(
    module: Module, clues: list[Clue], trials: Mapping[Function | None, TrialRepair]
) -> list[Mistake]:
    """Errors first, and then in the module's order."""
    mistakes = _mistakes(module, clues)
    answered: dict[Function | None, list[Mistake]] = {}
    for mistake in mistakes:
        trial = trials.get(function := mistake.clues[0].function)
        if trial and trial.steps and trial.is_for_errors == mistake.is_error:
            answered.setdefault(function, []).append(mistake)
    for function, mine in answered.items():
        _share_steps(mine, trials[function].steps, module.code.bound)
    for mistake in mistakes:
        if mistake.clues and mistake.clues[0].fault.repair is Remedy.STRUCTURE:
            _lead_with_cause(module, mistake)
    return [mistake for mistake in mistakes if mistake.clues]
