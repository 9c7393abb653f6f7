"""Decides where each construct ends, so that as few edges as possible need a flag.

Any plan can be routed; a poor one only costs blocks. An edge needs a flag when it *passes* a
follower on its way to a later place, unless it can break out past it.
"""

from collections import Counter
from collections.abc import Mapping

from spvcfg._analysis.digraph import Digraph
from spvcfg._fix.structure.branches import Branches
from spvcfg._fix.structure.loops import Loop, heft
from spvcfg._fix.structure.tree import Tree
from spvcfg._module.facts import NONE

# A chain of more else-ifs than this is flattened with breaks, rather than nested.
_LONGEST_CHAIN = 8


class Plan(Tree):
    """Make one, then `settle` it.

    `wishes` has the merge block that each selection header declared, sound or not. A *wrapper* is
    a switch with only a default, which lets the code inside it break to a follower. A selection
    that *captures* a loop's exit merges at a new block in front of that exit.
    """

    def __init__(
        self,
        branches: Branches,
        live: Digraph,
        loops: Mapping[int, Loop],
        merges: Mapping[int, int],
        wishes: Mapping[int, int],
        allows_tails: bool,
    ) -> None:
        super().__init__(branches, live, loops, merges)
        self.wishes = {header: self.entry_of(merge) for header, merge in wishes.items()}
        self.wrappers: dict[int, int] = {}
        self.captures: dict[int, int] = {}
        self.falls_into: dict[int, int] = {}
        self.switches = [node for node in self.order if node in branches.switches]
        for switch in self.switches:
            self._find_fall_throughs(switch)
        for header, merge in self.merges.items() if allows_tails else ():
            if header not in branches.switches and self.followers[header][1:][-1:] == [merge]:
                self._keep_shared_tails(header, merge)
        self._edges = list(self.forward_edges())
        self.goes_round = self._leading_to_continue()
        self._survey()

    def _leading_to_continue(self) -> list[bool]:
        found = [False] * len(self.block)
        for node in reversed(self.order[1:]):
            loop = self.loop_of[node]
            if loop != NONE and self.continue_node[self.block[loop]] in self.targets[node]:
                found[node] = True
            found[self.parent[node]] |= found[node]
        return found

    def _find_fall_throughs(self, switch: int) -> None:
        cases, labels, after = set(self.arms[switch]), set(self.targets[switch]), []
        for join in self.followers[switch]:
            case, *others = set(self.children_before(switch, join)) or {NONE}
            is_case = join in labels and join != self.merges.get(switch)
            if is_case and not others and case in cases and case not in self.falls_into:
                self.falls_into[case] = join
                self.tails[switch].append(join)
                cases.add(join)
            else:
                after.append(join)
        self.followers[switch] = after

    def _keep_shared_tails(self, header: int, merge: int) -> None:
        """Arms may join ahead of the merge block, if no construct nested in them must be left."""
        joins, level = self.followers[header][:-1], {header}

        def is_unnested(node: int) -> bool:
            """Whether what the node leads to is in no construct of the node's."""
            targets = self.targets[node]
            is_fork = node in self.branches.switches or len(targets) > 1
            may_exit = node not in self.branches.switches and node not in self.wishes
            exits = (t for t in targets if t == merge or self.is_loop_exit(node, t))
            return node < self.block_count and (not is_fork or (may_exit and any(exits)))

        for source in (source for join in joins for source in self.sources[join]):
            if source != header and not is_unnested(source):
                return
            while source not in level:
                level.add(source)
                node, source = source, self.parent[source]
                is_after = self.followers[source][-1:] == [node]
                if source != header and not is_after and not is_unnested(source):
                    return
        self.tails[header], self.followers[header] = joins, [merge]

    def _farthest(self, limits: list[int] | None = None) -> list[int]:
        """By node, the last position that its subtree branches to, leaving out breaks.

        A branch at or past its source's limit is a break. Without limits, only loops have breaks.
        """
        farthest = [0] * len(self.block)
        for source, target in self._edges:
            if not limits or self.position[target] < limits[source]:
                farthest[source] = max(farthest[source], self.position[target])
        for node in reversed(self.order[1:]):
            parent = self.parent[node]
            if limits and self.reach[node] < limits[parent]:
                farthest[node] = self.reach[node]
            farthest[parent] = max(farthest[parent], farthest[node])
        return farthest

    def _survey(self) -> None:
        """Find the followers that edges reach only by passing others, or by many merge blocks."""
        self.number()
        self.reach = self._farthest()
        following = [NONE] * len(self.block)  # the follower that comes next after a node's subtree
        for node in self.order:
            later = following[node]
            for follower in reversed(self.followers[node]):
                following[follower], later = later, follower
            for child in self.inside(node) if node < self.block_count else ():
                following[child] = later
        self.far = {
            target
            for source, target in self._edges
            if target != [*self.followers[source][:1], following[source]][0]
        }
        self.forwardings = Counter(
            following[node]
            for node in self.order
            if len(self.arms[node]) > 1 and not self.followers[node]
            if len(self._going_on(node, self.reach)) > 1
        )
        self._own_reach = [0] * len(self.block)
        for source, target in self._edges:
            self._own_reach[source] = max(self._own_reach[source], self.position[target])

    def _going_on(self, node: int, farthest: list[int]) -> list[int]:
        return [child for child in self.inside(node) if farthest[child] >= self.end[node]]

    def _is_passed(self, node: int, follower: int, farthest: list[int]) -> bool:
        before = [*self.inside(node), *self.followers[node][: self.followers[node].index(follower)]]
        reach = max([self._own_reach[node], *(farthest[child] for child in before)])
        return reach > self.position[follower]

    def _leaves(self, node: int, limit: int) -> bool:
        """Whether a fork itself branches past its subtree, other than by a break."""
        onward = (t for t in self.targets[node] if t != NONE and not self.is_loop_exit(node, t))
        return any(self.end[node] <= self.position[target] < limit for target in onward)

    def _best_merge(self, node: int, farthest: list[int], limit: int) -> int:
        """The arm or case that can come after a fork whose branches never join, if there is one."""
        going_on = self._going_on(node, farthest)
        if len(going_on) > 1 or self._leaves(node, limit):
            return NONE
        loop = self.loop_of[node]

        def preference(child: int) -> tuple[object, ...]:
            goes_round = loop != NONE and self.goes_round[child]
            weight = heft(self.convergent[child], self.end[child] - self.position[child])
            is_join = len(self.sources[child]) > 1
            return self.wishes.get(node) == child, is_join, goes_round, weight, self.block[child]

        candidates = (c for c in going_on or self.inside(node) if c not in self.falls_into)
        return max(candidates, key=preference, default=NONE)

    def _promote(self, node: int, child: int) -> None:
        if child != NONE:
            (self.arms if child in self.arms[node] else self.tails)[node].remove(child)
            self.followers[node].append(child)

    def _break_target(self, node: int) -> int:
        """The first join on the way on from a node that code would like to break to."""
        while self.followers[node] or node not in self.branches.switches:
            if not self.followers[node]:
                onward = self._going_on(node, self.reach) or self.inside(node)
                if not onward or self.is_loop(node):
                    break
                node = max(onward, key=lambda child: self.end[child] - self.position[child])
                continue
            owner, node = node, self.followers[node][-1]
            is_free = owner < self.block_count and self.merges.get(owner) != node
            is_wanted = node in self.far or self.forwardings[node] > 0
            if is_free and is_wanted and owner not in self.branches.switches:
                return NONE if self._is_passed(owner, node, self.reach) else node
        return NONE

    def settle_switches(self) -> dict[int, int]:
        """Returns the switches that would rather merge further on. That takes a new plan."""
        further = {}
        open_switches = [s for s in self.switches if not self.followers[s]]
        for switch in open_switches:
            merge = self._best_merge(switch, self.reach, NONE)
            is_case = merge != NONE and len(self.sources[merge]) == 1
            if is_case and (later := self._break_target(merge)) != NONE:
                further[switch] = self.block[later]
            else:
                self._promote(switch, merge)
        if open_switches:
            self._survey()
        return further

    def _wrap(self) -> list[int]:
        """Returns, by node, the position from which on a branch from its inside is a break."""
        limits = [NONE] * len(self.block)
        for node in self.order:
            last = self.followers[node][-1] if self.followers[node] else NONE
            is_wanted = last in self.far or self.forwardings[last] > _LONGEST_CHAIN
            is_fork = node < self.block_count and node not in self.branches.switches
            around = limits[node]
            if (
                last != NONE
                and is_fork
                and is_wanted
                and not self._is_passed(node, last, self.reach)
            ):
                self.wrappers[node], limits[node] = last, self.position[last]
            for child in self.followers[node]:
                limits[child] = around if child == last else limits[node]
            if node >= self.block_count:
                limits[node] = around
            elif not is_fork:
                limits[node] = self.limit(node)
            for child in self.inside(node):
                limits[child] = NONE if node >= self.block_count else limits[node]
        return limits

    def settle(self) -> list[int]:
        """Returns the headers whose merge blocks do not fit. With none, the plan is whole."""
        limits = self._wrap()
        farthest = self._farthest(limits)
        crossed, bypassed = [], []
        for header, merge in self.merges.items():
            if self.parent[merge] != header:
                bypassed.append(header)
            elif self.followers[header] != [merge] or (
                len(self.sources[merge]) < 2 and self._is_cut_by(header, merge, farthest, limits)
            ):
                crossed.append(header)
        if crossed or bypassed:
            return crossed or bypassed  # one that crosses others makes those look bypassed
        self._settle_selections(farthest, limits)
        return []

    def _is_cut_by(self, header: int, merge: int, farthest: list[int], limits: list[int]) -> bool:
        if header in self.branches.switches:
            return self._is_passed(header, merge, self.reach)
        reach = max((farthest[child] for child in self.inside(header)), default=0)
        return reach > self.position[merge] or self._leaves(header, limits[header])

    def _captured(self, node: int) -> int:
        """The exit in front of which a fork's arms all meet, if the fork should merge there.

        It should if it said so; or if it ends a loop's header, which has to be split in any case.
        """
        is_split = node in self.loops and len(self.arms[node]) == 2
        exit = self.wishes.get(node, self.continue_node[node] if is_split else NONE)
        if (
            exit == NONE
            or exit not in self.graph.dominators
            or self.position[exit] < self.end[node]
        ):
            return NONE
        return exit if self.graph.post_dominators.is_ancestor(exit, node) else NONE

    def _has_exit(self, fork: int) -> bool:
        """Whether it has a break, a continue or a merge block as a target, so needs no header."""
        return any(
            self.is_loop_exit(fork, target)
            or (self.parent[target] != fork and target not in self._tails)
            or target == self.wrappers.get(fork)
            for target in self.targets[fork]
        )

    def _settle_selections(self, farthest: list[int], limits: list[int]) -> None:
        """Inside its wrapper, a fork is as if the wrapper's follower were not there."""
        self._tails = {tail for tails in self.tails for tail in tails}
        for node in self.wrappers:
            self.end[node] = self.position[self.followers[node].pop()]
        for node in self.order:
            is_fork = len(self.targets[node]) == 2 and node not in self.branches.switches
            if not is_fork or self.followers[node] or node in self.latches:
                continue
            if (exit := self._captured(node)) != NONE:
                self.captures[node] = exit
            elif node in self.wishes or not self._has_exit(node):
                self._promote(node, self._best_merge(node, farthest, limits[node]))
        for node, follower in self.wrappers.items():
            self.followers[node].append(follower)
        self.number()

    def misfit_loops(self) -> list[int]:
        """Those whose merge block belongs elsewhere, or is unreachable though they can be left."""
        farthest = [0] * len(self.block)
        for node in reversed(self.order[1:]):
            ahead = (self.position[target] for target in self.targets[node] if target != NONE)
            farthest[node] = max(farthest[node], *ahead, 0)
            farthest[self.parent[node]] = max(farthest[self.parent[node]], farthest[node])
        found = []
        for header, node in self.loop_node.items():
            merge = self.entry_of(self.loops[header].merge)
            is_left = any(farthest[child] >= self.limit(node) for child in self.inside(node))
            if merge != NONE and (
                self.parent[merge] != node or (is_left and not self.sources[merge])
            ):
                found.append(header)
        return found
