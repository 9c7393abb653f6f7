"""Groups the faults that one mistake probably caused, and picks the one that says it best.

A wrong edge or declaration changes which blocks dominate which, so its consequences are about the
blocks that it names. Faults are therefore grouped through their blocks: one that *accuses* a block
goes with all others that accuse or merely *mention* it. Two bad breaks out of one loop both mention
the loop, but each accuses only itself, so they stay apart.
"""

from collections import Counter
from collections.abc import Hashable
from math import inf
from typing import NamedTuple

from spvcfg._cfg.graph import Block
from spvcfg._cfg.module import Module
from spvcfg._check.engine import Fault
from spvcfg._report.routes import Route
from spvcfg._rules.registry import Rule

_CUT = "the end of a truncated module"
_ASTRAY = "a terminator that has left its block"


class Traced(NamedTuple):
    fault: Fault
    route: Route | None


class _Clues(NamedTuple):
    position: int
    is_error: bool
    rank: float
    offset: int
    rule: Rule
    bad_exit: Block | None  # the source of an exit that is wrong whatever else is
    suspects: Counter[Block]
    accuses: set[Hashable]
    mentions: set[Hashable]


def _suspects(traced: Traced, home: Block, others: set[Block]) -> dict[Block, int]:
    """How strongly a fault points to each block that it names. bench/folding.py measures these."""
    id, edge = traced.fault.rule.id, traced.fault.violation.edge
    shortcut = traced.route.shortcut if traced.route else None
    if id in ("phi-count", "phi-parent"):
        return {home: 1, **dict.fromkeys(others, 2)}
    if id in ("def-dominates-use", "phi-value-dominates", "block-order"):
        return {home: 1, **({shortcut.source: 2} if shortcut else {})}
    weights = dict.fromkeys(
        others, 4 if id in ("merge-unique", "continue-dominates-back-edge") else 1
    )
    # An edge that goes down the page is a back edge only because another has entered its cycle.
    is_displaced = id == "back-edge-target" and edge and edge.target.number > home.number
    weights[home] = 1 if is_displaced or (edge and traced.route) else 4
    if shortcut:
        weights |= {home: 1 if edge else 2, shortcut.source: 4}
    return weights


def _clues(module: Module, position: int, traced: Traced) -> _Clues:
    graph, (rule, violation, is_error) = module.graph, traced.fault
    rank, at = inf if rule.rank is None else rule.rank, violation.at
    home = graph.block_of(at)
    others = set(filter(None, (graph.block_of(instruction) for instruction, _ in violation.also)))
    shortcut = traced.route.shortcut if traced.route else None
    suspects: Counter[Block] = Counter()
    accuses: set[Hashable] = {violation.about} if violation.about else set()
    mentions: set[Hashable] = set()
    if home and rule.rank is not None:
        is_phi = rule.id.startswith("phi-")
        mentions = {home, *others, *(traced.route.blocks[-12:] if traced.route else ())}
        accused = {home, *others} if is_phi or rule.blames_header else {home}
        accuses |= accused | ({*shortcut} if shortcut else set())
        suspects.update(_suspects(traced, home, others - {home}))
        if rule.blames_header or rule.id == "selection-structured":
            mentions |= {*home.first_successors(8)}
        if rule.id == "back-edge-target" and violation.edge:
            # If an OpLoopMerge went missing, the loop's test and its breaks follow from that.
            tests = violation.edge.target.first_successors(2)
            accuses.update(tests, *(test.first_successors(2) for test in tests))
        if home.innermost:
            mentions.add(home.innermost.header)
    function = graph.function_of(at)
    is_cut_off = function and not function.has_end and function.end == len(module.code.words)
    if rule.id == "malformed-module" or (rule.id == "function-bounds" and is_cut_off):
        accuses.add(_CUT)
    elif rule.id == "id-defined" or is_cut_off:
        mentions.add(_CUT)
    if rule.id in ("block-terminated", "inst-in-block") and function in module.lacking_edges:
        (accuses if rule.id == "inst-in-block" else mentions).add((function, _ASTRAY))
    edge, offset = violation.edge, at.offset if at else 0
    is_exit = rule.id == "construct-exit" and edge and edge.target.is_declared and not traced.route
    bad_exit = home if is_exit else None
    return _Clues(position, is_error, rank, offset, rule, bad_exit, suspects, accuses, mentions)


def _connected(clues: list[_Clues]) -> list[list[_Clues]]:
    accusers: dict[Hashable, list[int]] = {}
    involved: dict[Hashable, list[int]] = {}
    for clue in clues:
        for key in clue.accuses:
            accusers.setdefault(key, []).append(clue.position)
        for key in clue.accuses | clue.mentions:
            involved.setdefault(key, []).append(clue.position)
    groups, seen = [], set()
    for first in clues:
        group = [] if first.position in seen else [first]
        seen.add(first.position)
        for clue in group:
            near = [p for key in clue.accuses for p in involved.pop(key, ())]
            near += [p for key in clue.mentions for p in accusers.pop(key, ())]
            for position in near:
                if position not in seen:
                    seen.add(position)
                    group.append(clues[position])
        # Sets of blocks have no fixed order, and it must not show.
        groups += [sorted(group, key=lambda clue: clue.position)] if group else []
    return groups


def _by_exit(group: list[_Clues]) -> list[list[_Clues]]:
    """Bad exits may share stale phis, yet are separate mistakes if the headers are sound."""
    parts: dict[Hashable, list[_Clues]] = {clue.bad_exit: [] for clue in group if clue.bad_exit}
    if not parts or any(
        clue.rule.blames_header or clue.rule.id == "construct-entry" for clue in group
    ):
        return [group]
    for clue in group:
        sources = [source for source in parts if source in clue.accuses | clue.mentions]
        parts[clue.bad_exit or [*sources, *parts][0]].append(clue)
    return list(parts.values())


def _cause_first(group: list[_Clues]) -> list[_Clues]:
    """The cause is the most specific fault among those that point to the likeliest block."""
    total: Counter[Block] = Counter()
    for clue in group:
        total.update(clue.suspects)

    def order(clue: _Clues) -> tuple[object, ...]:
        best = max(
            ((total[block], weight) for block, weight in clue.suspects.items()), default=(0, 0)
        )
        return (
            not clue.is_error,
            _CUT not in clue.accuses,
            -best[0],
            -best[1],
            clue.rank,
            clue.offset,
        )

    return sorted(group, key=order)


def fold(module: Module, traced: list[Traced]) -> list[list[int]]:
    """Positions in groups, each with its cause first."""
    clues = [_clues(module, position, each) for position, each in enumerate(traced)]
    groups = [_cause_first(part) for group in _connected(clues) for part in _by_exit(group)]
    groups.sort(key=lambda group: (not group[0].is_error, group[0].offset))
    return [[clue.position for clue in group] for group in groups]
