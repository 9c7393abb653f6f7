"""Sorts faults and the steps of their trial repair into mistakes, each led by its best finding.

Faults that share a block are one mistake. Each change of the repair goes to the mistake that it
fits, and a mistake that needs no change is a consequence of another. Without a trial repair,
the shared blocks are all the evidence there is.
"""

from collections import Counter
from collections.abc import Hashable, Iterator, Mapping
from dataclasses import dataclass, field
from math import inf

from spvcfg._advice.causes import Cause, cause_shown_by, led_by
from spvcfg._advice.clues import TRUNCATION, Change, Clue, changes_in
from spvcfg._advice.trial_repair import TrialRepair
from spvcfg._check.engine import Fault
from spvcfg._fix.steps import Applied, Route
from spvcfg._module.graph import Block, Function
from spvcfg._module.module import Module
from spvcfg._rules.remedies import Remedy


@dataclass(eq=False)
class Mistake:
    """The faults that it caused, the most telling first, and the steps that repair it."""

    clues: list[Clue]
    steps: list[Applied] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.is_error = any(clue.fault.is_error for clue in self.clues)
        self._guilty = {id for clue in self.clues for id in clue.guilty_ids}
        self._shown = {id for clue in self.clues for id in clue.shown_ids}

    def fit(self, change: Change) -> list[bool]:
        theirs, mine = (change.ids[:1], change.ids), (self._guilty, self._shown)
        return [not own.isdisjoint(ids) for ids in theirs for own in mine]

    @property
    def needs_flag(self) -> bool:
        return any(isinstance(each.step, Route) for each in self.steps)


def _connected(clues: list[Clue]) -> Iterator[list[Clue]]:
    """A fault goes with all others that accuse or mention what it accuses."""
    accusers, involved = dict[Hashable, list[Clue]](), dict[Hashable, list[Clue]]()
    for clue in clues:
        for key in clue.accuses | clue.mentions:
            involved.setdefault(key, []).append(clue)
            accusers.setdefault(key, []).extend([clue] * (key in clue.accuses))
    left = dict.fromkeys(clues)
    while left:
        group = [left.popitem()[0]]
        for clue in group:
            near = {each for key in clue.accuses for each in involved.pop(key, ())}
            near.update(each for key in clue.mentions for each in accusers.pop(key, ()))
            group += (each for each in near if left.pop(each, True) is None)
        yield sorted(group, key=clues.index)  # sets have no fixed order, and it must not show


def _split_by_exit(group: list[Clue]) -> list[list[Clue]]:
    """Bad exits may share stale phis, yet are separate mistakes if the headers are sound."""
    parts: dict[Hashable, list[Clue]] = {clue.home: [] for clue in group if clue.is_bad_exit}
    rules = [clue.fault.rule for clue in group]
    if not parts or any(rule.blames_header or rule.id == "construct-entry" for rule in rules):
        return [group]
    for clue in group:
        sources = [source for source in parts if source in clue.accuses | clue.mentions]
        parts[clue.home if clue.is_bad_exit else [*sources, *parts][0]].append(clue)
    return list(parts.values())


def _likeliest_first(clues: list[Clue]) -> list[Clue]:
    """The most specific fault among those that point to the most suspected block."""
    total = sum((clue.suspects for clue in clues), Counter[Block]())

    def order(clue: Clue) -> tuple[object, ...]:
        (rule, _, is_error), at = clue.fault, clue.fault.violation.at
        best = max(((total[block], own) for block, own in clue.suspects.items()), default=(0, 0))
        # Until a block has one merge instruction, what other rules say of it is unreliable.
        is_basic = TRUNCATION in clue.accuses or rule.repair is Remedy.MERGE_POSITION
        rank = inf if rule.rank is None else rule.rank
        return not is_error, not is_basic, -best[0], -best[1], rank, at.offset if at else 0

    return sorted(clues, key=order)


def _share_steps(mistakes: list[Mistake], steps: list[Applied], first_new_id: int) -> None:
    """A mistake that gets none is emptied into the one whose change fits it best."""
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
    rule, violation, _ = clue.fault
    if cause.kind == "no loop":
        edge = violation.edge
        return rule.id == "back-edge-target" and edge is not None and edge.target is cause.block
    if cause.kind == "no selection":
        return clue.home is cause.block and rule.id in ("selection-structured", "switch-structured")
    is_at_merge = violation.at is not None and violation.at.offset == cause.block.row.merge
    return cause.kind == "declaration" and is_at_merge and cause.label in (0, *violation.labels)


def _lead_with_cause(module: Module, mistake: Mistake) -> None:
    clues, first = mistake.clues, mistake.clues[0]
    rule, violation, is_error = first.fault
    causes = [*filter(None, (cause_shown_by(each.step, module) for each in mistake.steps))]
    is_cycle = rule.id == "back-edge-target"  # all that the order of blocks can explain
    whole = [c for c in causes if c.kind == "irreducible" or (c.kind == "order" and is_cycle)]
    loops = [cause for cause in causes if cause.kind == "no loop"]
    # Where a flag is needed, declarations change only to make room for it.
    blamed = loops if mistake.needs_flag else [*dict.fromkeys([*loops, *causes])]
    stating = (k for c in blamed for k in clues if k.fault.is_error == is_error and _states(k, c))
    # If a declaration fits only with a new block, a stray branch explains that as well.
    is_branch_likelier = len(mistake.steps) > 1 and not (loops or rule.blames_header)
    if whole:
        first.fault = first.fault._replace(violation=led_by(whole[0], violation))
    elif best := next(stating, None):
        clues.insert(0, clues.pop(clues.index(best)))
    elif len(blamed) == 1 and blamed[0].kind != "order" and not is_branch_likelier:
        first.fault = first.fault._replace(violation=led_by(blamed[0], violation))


def diagnose(
    module: Module, faults: list[Fault], trials: Mapping[Function | None, TrialRepair]
) -> list[Mistake]:
    """Errors first, and then in the module's order."""
    groups = _connected([Clue(module, fault) for fault in faults])
    mistakes = [Mistake(_likeliest_first(part)) for each in groups for part in _split_by_exit(each)]
    places = {m: at.offset if (at := m.clues[0].fault.violation.at) else 0 for m in mistakes}
    mistakes.sort(key=lambda m: (not m.is_error, places[m], faults.index(m.clues[0].fault)))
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
