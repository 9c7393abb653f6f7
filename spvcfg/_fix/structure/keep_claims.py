"""Finds the plan that keeps the most declarations, by dropping those that do not fit."""

from spvcfg._analysis.digraph import Digraph
from spvcfg._fix.structure.branches import Branches, Claims
from spvcfg._fix.structure.loops import Loop, choose_loops, may_merge_at
from spvcfg._fix.structure.plan import Plan
from spvcfg._ir.nodes import RefusedError
from spvcfg._module.facts import NONE

# Dropping one claim can show up another. After this many rounds, all go.
_PATIENCE = 12


class _Planner:
    def __init__(self, branches: Branches, claims: Claims, allows_tails: bool, depth: int) -> None:
        self.branches, self.allows_tails, self.most_depth = branches, allows_tails, depth
        self.claims = Claims(dict(claims.merges), dict(claims.continue_targets), claims.loops)
        self.wishes = {h: merge for h, merge in claims.merges.items() if h not in claims.loops}
        self.plain = Digraph(branches.targets)
        self.inferred: set[int] = set()

    def _unreachable(self, claimed: dict[int, int]) -> dict[int, int]:
        return {h: block for h, block in claimed.items() if block not in self.plain.dominators}

    def _live_graph(self) -> Digraph:
        """A merge block or continue target that nothing branches to counts, if it is declared."""
        extra = [*map(self._unreachable, (self.claims.merges, self.claims.continue_targets))]
        if not any(extra):
            return self.plain
        successors = [list(targets) for targets in self.branches.targets]
        for header, block in (edge for edges in extra for edge in edges.items()):
            successors[header].append(block)
        return Digraph(successors)

    def _drop_unless(self, claimed: dict[int, int], kept: dict[int, int], live: Digraph) -> bool:
        """Returns whether that changes the live graph."""
        lost = {h: b for h, b in claimed.items() if h in live.dominators and kept.get(h) != b}
        lost = self._unreachable(lost)
        for header in lost:
            del claimed[header]
        return bool(lost)

    def _selections(self, live: Digraph) -> dict[int, int]:
        """The claims that are worth trying. Of those that share a merge block, the outermost."""
        found: dict[int, int] = {}
        for header in live.order:
            merge = self.claims.merges.get(header, NONE)
            is_selection = merge != NONE and header not in self.claims.loops
            if is_selection and may_merge_at(live, header, merge):
                found.setdefault(merge, header)
        return {header: merge for merge, header in found.items()}

    def _check_depth(self, live: Digraph) -> None:
        depths = {NONE: 0}
        for header in filter(live.loops.is_header, live.order):
            depths[header] = depths[live.loops.parent[header]] + 1
        if max(depths.values()) > self.most_depth:
            raise too_deep(self.most_depth)

    def _apart_from_latches(self, loops: dict[int, Loop]) -> dict[int, Loop]:
        """spirv-val counts loops of one block as nested even when they stand in a row."""
        single = [header for header, loop in loops.items() if loop.latch == header]
        fresh = [h for h in single if self.claims.continue_targets.get(h) != h]
        if len(single) <= self.most_depth // 4:
            return loops
        return loops | {header: Loop(loops[header].merge, NONE, NONE) for header in fresh}

    def attempt(self) -> Plan | None:
        claims, live = self.claims, self._live_graph()
        if any(map(live.loops.is_irreducible, live.order)):
            if not self._drop_unless(claims.merges, {}, live) | self._drop_unless(
                claims.continue_targets, {}, live
            ):
                raise RefusedError("it has a loop with several entries")
            return None
        self._check_depth(live)
        selections = self._selections(live)
        merges = selections | {h: claims.merges[h] for h in claims.loops if h in claims.merges}
        tried = Claims(merges, claims.continue_targets, claims.loops)
        loops = self._apart_from_latches(choose_loops(live, self.branches, tried))
        latches = {loop.latch for loop in loops.values()}
        selections = {h: merge for h, merge in selections.items() if h not in latches}
        kept = {h: loop.merge for h, loop in loops.items() if h in claims.loops} | selections
        continuing = {header: loop.continue_target for header, loop in loops.items()}
        if self._drop_unless(claims.merges, kept, live) | self._drop_unless(
            claims.continue_targets, continuing, live
        ):
            return None
        plan = Plan(self.branches, live, loops, selections, self.wishes, self.allows_tails)
        further = {s: m for s, m in plan.settle_switches().items() if s not in self.inferred}
        self.inferred.update(further)
        claims.merges.update(further)
        misfits = (
            []
            if further
            else plan.settle() or [h for h in plan.misfit_loops() if h in claims.merges]
        )
        for header in misfits:
            claims.merges.pop(header, None)
        return None if further or misfits else plan


def too_deep(limit: int) -> RefusedError:
    return RefusedError(f"the result would nest more than {limit:,} deep")


def find_plan(branches: Branches, claims: Claims, allows_tails: bool, most_depth: int) -> Plan:
    planner = _Planner(branches, claims, allows_tails, most_depth)
    for number in range(2 * _PATIENCE):
        if number == _PATIENCE:
            planner.claims = Claims({}, {}, set())
        if plan := planner.attempt():
            return plan
    raise RefusedError("spvcfg found no structure for it")
