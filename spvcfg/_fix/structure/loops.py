"""Chooses each loop's merge block and continue target, in a graph whose loops have one entry.

A loop construct is more than its cycle. It also takes the code on the way out, as in
`if (c) { work(); break; }`, so the choice is which one way out to leave outside: its *exit*.
"""

from collections.abc import Iterator
from typing import NamedTuple

from spvcfg._analysis.digraph import Digraph
from spvcfg._fix.structure.branches import Branches, Claims
from spvcfg._module.facts import NONE


class Loop(NamedTuple):
    """NONE stands for a new block. The continue target and the latch are both new, or neither."""

    merge: int
    continue_target: int
    latch: int


def heft(convergent: int, size: int) -> tuple[int, bool, int]:
    """How much a stretch of code gains from being left out of a construct."""
    return convergent, size > 1, (size // 8).bit_length()


def may_merge_at(graph: Digraph, header: int, merge: int) -> bool:
    """A header strictly dominates its merge block, which is not in the midst of some other loop."""
    loop = graph.loops.parent[merge]
    is_level = loop == NONE or graph.loops.is_ancestor(loop, header)
    return header != merge and graph.dominators.is_ancestor(header, merge) and is_level


class _Chooser:
    def __init__(self, graph: Digraph, branches: Branches, claims: Claims) -> None:
        self.graph, self.branches, self.claims = graph, branches, claims
        self.tree, self.forest = graph.dominators, graph.loops
        self.claimed = {merge for header, merge in claims.merges.items() if header in self.tree}
        self.taken: set[int] = set()  # by the loops around
        self._measure()
        self._find_exits()

    def _measure(self) -> None:
        """An edge leaves a block's dominance just when its target is no deeper in the tree.

        `reach` is the least such depth from a block's subtree, and `own_reach` from its cycle.
        Depths go up by two, so that a back edge can count as staying just inside its header.
        """
        tree, forest, size = self.tree, self.forest, len(self.graph.successors)
        self.depth = depth = [0] * size
        for node in self.graph.order[1:]:
            depth[node] = depth[tree.parent[node]] + 2
        self.reach, self.own_reach = [NONE] * size, [NONE] * size
        self.convergent = [*map(int, self.branches.convergent)]
        for node in reversed(self.graph.order):
            for target in self.graph.successors[node]:
                reach = depth[target] + tree.is_ancestor(target, node)
                self.reach[node] = min(self.reach[node], reach)
                self.own_reach[node] = min(self.own_reach[node], reach)
            if (above := tree.parent[node]) != NONE:
                self.reach[above] = min(self.reach[above], self.reach[node])
                self.convergent[above] += self.convergent[node]
            if (loop := forest.parent[node]) != NONE:
                self.own_reach[loop] = min(self.own_reach[loop], self.own_reach[node])

    def _find_exits(self) -> None:
        """The blocks just outside a cycle that it dominates; `deep` if from an inner cycle."""
        forest = self.forest
        self.exits: dict[int, list[int]] = {}
        self.deep_exits: dict[int, list[int]] = {}
        widest: dict[tuple[int, int], int] = {}
        for node in self.graph.order[1:]:
            loop = forest.innermost(self.tree.parent[node])
            if loop == NONE or forest.is_ancestor(loop, node):
                continue
            self.exits.setdefault(loop, []).append(node)
            key, outer = (loop, forest.parent[node]), loop
            while key not in widest and forest.parent[outer] not in (NONE, key[1]):
                outer = forest.parent[outer]
            if widest.setdefault(key, outer) != loop:
                self.deep_exits.setdefault(widest[key], []).append(node)

    def _size(self, node: int) -> int:
        return self.tree.leave[node] - self.tree.enter[node]

    def _is_substantial(self, node: int) -> bool:
        return self._size(node) > 2 or self.convergent[node] > 0

    def _is_left_for(self, header: int, node: int) -> bool:
        """Whether the loop's own cycle branches there, and not only an inner one."""
        return any(self.forest.innermost(each) == header for each in self.graph.predecessors[node])

    def _may_be_merge(self, header: int, node: int) -> bool:
        is_outside = not self.forest.is_ancestor(header, node) and node not in self.taken
        return is_outside and may_merge_at(self.graph, header, node)

    def _merge(self, header: int, latches: list[int]) -> int:
        claimed = self.claims.merges.get(header, NONE) if header in self.claims.loops else NONE
        if claimed != NONE and self._may_be_merge(header, claimed):
            return claimed
        depth, outer = self.depth[header], self.forest.parent[header]
        own, deep = self.exits.get(header, []), self.deep_exits.get(header, [])

        def preference(node: int) -> tuple[object, ...]:
            goes_round = outer != NONE and self.forest.is_ancestor(outer, node)
            weight = heft(self.convergent[node], self._size(node))
            return goes_round, node not in self.claimed, weight, node

        # Whatever else goes on past the loop has to pass its merge block, and so needs a flag.
        going_on = [node for node in (*own, *deep) if self.reach[node] <= depth]
        is_bypassed = self.own_reach[header] <= depth or not self.taken.isdisjoint(own)
        if going_on or is_bypassed:
            best = max((n for n in going_on if n not in self.taken), key=preference, default=NONE)
            is_only = len(going_on) == 1 and not is_bypassed
            return best if best != NONE and (is_only or self._is_substantial(best)) else NONE
        late = (node for node in deep if node > max(latches) and self._is_substantial(node))
        after = [*late, *(node for node in deep if self._is_left_for(header, node))]
        ends = (node for node in (*own, *after) if self.reach[node] > self.depth[node])
        return max((n for n in ends if n not in self.taken), key=preference, default=NONE)

    def _may_be_latch(self, header: int, latch: int, merge: int) -> bool:
        """It may leave the loop too, but not for code that only the loop leads to."""
        if latch in self.branches.switches or self.forest.innermost(latch) != header:
            return False
        others = (node for node in self.branches.targets[latch] if node not in (header, merge))
        return all(node in self.taken or not self.tree.is_ancestor(header, node) for node in others)

    def _is_sound_continue(self, header: int, target: int, latch: int) -> bool:
        is_between = self.tree.is_ancestor(header, target) and self.tree.is_ancestor(target, latch)
        if target in (header, NONE) or not is_between or self.forest.parent[target] != header:
            return False
        return self.graph.post_dominators.is_ancestor(latch, target)

    def _continuing(self, header: int, latches: list[int], merge: int) -> tuple[int, int]:
        latch, target = latches[0], self.claims.continue_targets.get(header, NONE)
        if len(latches) > 1 or not self._may_be_latch(header, latch, merge):
            return NONE, NONE
        if target == latch or (target != NONE and self._is_sound_continue(header, target, latch)):
            return target, latch
        # A merge block cannot be the continue target too, unless it is the whole loop.
        return (NONE, NONE) if latch in self.claimed and latch != header else (latch, latch)

    def loops(self) -> Iterator[tuple[int, Loop]]:
        """Outermost first."""
        for header in filter(self.forest.is_header, self.graph.order):
            parents = self.graph.predecessors[header]
            latches = [node for node in parents if self.tree.is_ancestor(header, node)]
            merge = self._merge(header, latches)
            target, latch = self._continuing(header, latches, merge)
            self.taken.update({merge, target} - {NONE, header})
            yield header, Loop(merge, target, latch)


def choose_loops(graph: Digraph, branches: Branches, claims: Claims) -> dict[int, Loop]:
    has_loops = any(map(graph.loops.is_header, graph.order))
    return dict(_Chooser(graph, branches, claims).loops()) if has_loops else {}
