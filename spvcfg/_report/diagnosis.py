"""Shares a function's repair among its findings, and puts first the one that it answers.

Folding has guessed, from their blocks, which faults go together. The repair knows better: faults
that need no step of their own follow from others, and a step can tell what was really wrong.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field

from spvcfg._cfg.module import Module
from spvcfg._fix.job import Cause, Repair
from spvcfg._report.folding import Traced
from spvcfg._report.preview import Preview
from spvcfg._rules.remedies import Remedy

_UNMERGED = ("selection-structured", "switch-structured")


@dataclass(eq=False)
class Group:
    """Faults with their cause first, and the steps that clear them."""

    members: list[Traced]
    steps: list[Repair] = field(default_factory=list)


@dataclass(eq=False)
class _Change:
    """Steps that only make sense together. `ids` has what they name, their subject first."""

    steps: list[Repair]
    ids: list[int]


def _changes(module: Module, preview: Preview) -> list[_Change]:
    """Steps go together if they have one subject, or speak of one new block."""
    spelled = {name: id for id, name in (preview.outcome.module.code.spelling or {}).items()}
    found, bound = list[_Change](), module.code.words[3]
    owners: dict[int, _Change] = {}
    for step in preview.steps:
        names = re.findall(r"%([^\s,()]+)", step.message)
        ids = [
            spelled.get(n) or int(n) for n in names if n in spelled or re.fullmatch(r"\d{1,10}", n)
        ]
        links = [*ids[:1], *(id for id in ids if id >= bound)]
        linked = sorted({owners[id] for id in links if id in owners}, key=found.index)
        change, *others = linked or [_Change([], [])]
        found += [] if linked else [change]
        for other in others:
            change.steps += other.steps
            change.ids += other.ids
            found.remove(other)
            owners.update({id: change for id, owner in owners.items() if owner is other})
        change.steps.append(step)
        change.ids += ids
        owners.update(dict.fromkeys(links, change))
    return found


class _Involved:
    """The ids that a group's faults stand at, and those that they only show."""

    def __init__(self, module: Module, group: Group) -> None:
        self.guilty, self.shown = set[int | None](), set[int]()
        for (_, violation, _), route in group.members:
            home, at = module.graph.block_of(violation.at), violation.at
            self.guilty |= {home.id if home else 0, at.result_id if at else 0, violation.about}
            others = (module.graph.block_of(each) for each, _ in violation.also)
            around = [
                *(route.blocks[-2:] if route else ()),
                *(home.first_successors(2) if home else ()),
            ]
            self.shown.update(block.id for block in (*others, *around) if block)

    def fit(self, change: _Change) -> tuple[bool, ...]:
        subject, ids = change.ids[:1], change.ids
        pairs = (self.guilty, subject), (self.shown, subject), (self.guilty, ids), (self.shown, ids)
        return tuple(not mine.isdisjoint(theirs) for mine, theirs in pairs)


def _is_jump(group: Group) -> bool:
    return group.members[0].fault.rule.id == "construct-exit"


def _needs_flag(steps: Iterable[Repair]) -> bool:
    return any(step._cause and step._cause.kind == "jump" for step in steps)


def share_out(module: Module, groups: list[Group], preview: Preview) -> list[Group]:
    """Returns the groups that remain causes."""
    involved, changes = {g: _Involved(module, g) for g in groups}, _changes(module, preview)
    owners: dict[_Change, Group] = {}
    owner = groups[0]
    for change in changes:  # one that fits none mends what the one before it has disturbed
        owner = owners[change] = max([owner, *groups], key=lambda g: involved[g].fit(change))
        owner.steps += change.steps
    causes = [group for group in groups if group.steps]
    order = {id(step): number for number, step in enumerate(preview.steps)}
    for group in causes:
        group.steps.sort(key=lambda step: order[id(step)])
    for group in [each for each in groups if each not in causes]:
        owner = owners[max(changes, key=involved[group].fit)]
        if _is_jump(group) and _is_jump(owner) and _needs_flag(owner.steps):
            group.steps = owner.steps  # two mistakes, one flag
        else:
            owner.members += group.members
    return [_led_by_cause(module, group) for group in groups if group.steps]


def _tells(traced: Traced, cause: Cause, module: Module) -> bool:
    """Whether a fault's own headline says that this was wrong."""
    rule, violation, _ = traced.fault
    home, edge = module.graph.block_of(violation.at), violation.edge
    if cause.kind == "missing" and "OpLoopMerge" in cause.words:
        return rule.id == "back-edge-target" and edge is not None and edge.target.id == cause.label
    if not home or not violation.at or home.id != cause.label:
        return False
    if cause.kind == "missing":
        return rule.id in _UNMERGED
    roles = ("merge block", "continue target")
    is_apt = all(role in violation.message for role in roles if role in cause.words)
    return cause.kind == "declaration" and violation.at.offset == home.row.merge and is_apt


def _retold(traced: Traced, cause: Cause, module: Module) -> Traced:
    """The headline leads with the cause, and the mark moves to it."""
    violation, block = traced.fault.violation, module.graph.block_named(cause.label)
    violation = violation._replace(message=f"{cause.words}: {violation.message}")
    if cause.kind == "irreducible":  # what the rule takes for the loop is not all of it
        violation = violation._replace(otherwise="")
    elif block:
        at = {"missing": block.last, "declaration": block.declaration}.get(cause.kind, block.label)
        label = {"missing": "none comes before this", "order": "comes too early"}
        shown = (violation.at, violation.label), *violation.also
        others = [(each, words) for each, words in shown if each and each.offset != at.offset]
        violation = violation._replace(
            at=at, label=label.get(cause.kind, "does not fit the branches"), also=others
        )
    return traced._replace(fault=traced.fault._replace(violation=violation))


def _led_by_cause(module: Module, group: Group) -> Group:
    members, causes = group.members, [step._cause for step in group.steps if step._cause]
    if members[0].fault.repair is not Remedy.STRUCTURE:
        return group
    candidates = [each for each in members if each.fault.is_error == members[0].fault.is_error]
    is_cycle = members[0].fault.rule.id == "back-edge-target"  # all that order can explain
    special = [c for c in causes if c.kind == "irreducible" or (c.kind == "order" and is_cycle)]
    loops = [c for c in causes if c.kind == "missing" and "OpLoopMerge" in c.words]
    # Where a flag is needed, declarations change only to make room for it.
    blamed = loops if _needs_flag(group.steps) else [*dict.fromkeys([*loops, *causes])]
    told = (each for c in blamed for each in candidates if _tells(each, c, module))
    # If a declaration fits only with a new block, a stray branch explains that as well.
    is_branch_likelier = len(group.steps) > 1 and not (loops or members[0].fault.rule.blames_header)
    if special:
        members[0] = _retold(members[0], special[0], module)
    elif first := next(told, None):
        members.insert(0, members.pop(members.index(first)))
    elif len(blamed) == 1 and blamed[0].kind != "order" and not is_branch_likelier:
        members[0] = _retold(members[0], blamed[0], module)
    return group
