"""The dominator tree of a function without its back edges, as a nest of code.

After Ramsey, "Beyond Relooper" (2022). A node's children are of three kinds. Its *arms* have no
other parent, and nest inside it. Its *followers* are joins, and come after it, in order. Its
*tails* are joins that may stay inside it: a case that another falls into is one.

Each loop gets a node of its own, ahead of its header's. Its arm is the header, its tail the
continue target, and its followers are what comes after the loop.
"""

from bisect import bisect_right
from collections.abc import Iterator, Mapping
from functools import cached_property

from spvcfg._analysis.digraph import Digraph
from spvcfg._fix.structure.branches import Branches
from spvcfg._fix.structure.loops import Loop
from spvcfg._module.facts import NONE


class Tree:
    """Nodes below `block_count` are the blocks. `merges` has the selections that are settled."""

    def __init__(
        self,
        branches: Branches,
        live: Digraph,
        loops: Mapping[int, Loop],
        merges: Mapping[int, int],
    ) -> None:
        self.branches, self.loops = branches, loops
        self.block_count = len(branches.targets)
        self.block = list(range(self.block_count))  # where control arrives, by node
        self.loop_node: dict[int, int] = {}  # these three by header
        self.continue_node: dict[int, int] = {}
        for header in loops:
            self.loop_node[header] = self._new_node(header)
        for header, loop in loops.items():
            is_new, is_own = loop.latch == NONE, loop.continue_target == header
            found = header if is_own else self.entry_of(loop.continue_target)
            self.continue_node[header] = self._new_node(header) if is_new else found
        self.latches = {loop.latch for loop in loops.values()}
        self.merges = {header: self.entry_of(merge) for header, merge in merges.items()}
        self._link(live)
        self._sort_children()

    def _new_node(self, header: int) -> int:
        self.block.append(header)
        return len(self.block) - 1

    def entry_of(self, block: int) -> int:
        return self.loop_node.get(block, block)

    def is_loop(self, node: int) -> bool:
        return node >= self.block_count and self.loop_node[self.block[node]] == node

    def _target_node(self, live: Digraph, source: int, target: int) -> int:
        if target not in self.loops or not live.dominators.is_ancestor(target, source):
            return self.entry_of(target)
        return self.continue_node[target] if self.loops[target].latch == NONE else NONE

    def _link(self, live: Digraph) -> None:
        """`targets` follows the branches' order, with NONE for a back edge that stays."""
        self.targets: list[list[int]] = [[] for _ in self.block]
        self.sources: list[list[int]] = [[] for _ in self.block]
        successors: list[list[int]] = [[] for _ in self.block]
        for block in live.order:
            targets = [self._target_node(live, block, t) for t in self.branches.targets[block]]
            self.targets[block] = targets
            # The search then meets them in the reverse of the layout, which `order` turns round.
            forward = sorted(set(targets) - {NONE}, key=self._layout_key, reverse=True)
            for target in forward:
                self.sources[target].append(block)
            successors[block] = [self.merges[block], *forward] if block in self.merges else forward
        for header, loop in self.loops.items():
            after = [] if loop.merge == NONE else [self.entry_of(loop.merge)]
            successors[self.loop_node[header]] = [*after, self.continue_node[header], header]
        self.graph = Digraph(successors)
        self.order, self.parent = self.graph.order, self.graph.dominators.parent

    def _layout_key(self, node: int) -> int:
        return self.block[node] if node < self.block_count or self.is_loop(node) else NONE

    def _sort_children(self) -> None:
        self.arms: list[list[int]] = [[] for _ in self.block]
        self.tails: list[list[int]] = [[] for _ in self.block]
        self.followers: list[list[int]] = [[] for _ in self.block]
        self.loop_of = [NONE] * len(self.block)
        for node in self.order[1:]:
            parent = self.parent[node]
            is_in_loop = parent >= self.block_count
            if not is_in_loop:
                is_arm = self.sources[node] == [parent] and self.merges.get(parent) != node
                kind = self.arms if is_arm else self.followers
            elif node == self.block[parent]:
                kind = self.arms
            elif node == self.continue_node[self.block[parent]]:
                kind = self.tails
            else:
                kind, is_in_loop = self.followers, False
            kind[parent].append(node)
            self.loop_of[node] = parent if is_in_loop else self.loop_of[parent]

    def is_loop_exit(self, source: int, target: int) -> bool:
        """Whether an edge is a break or a continue, or goes further still."""
        loop = self.loop_of[source]
        if NONE in (loop, target):
            return target == NONE
        return self.loop_of[target] != loop or self.continue_node[self.block[loop]] == target

    def inside(self, node: int) -> list[int]:
        return self.arms[node] + self.tails[node]

    def number(self) -> None:
        """Give each node its `position` in the code, and the `end` of its subtree's."""
        self.end, self.position = [1] * len(self.block), [0] * len(self.block)
        for node in reversed(self.order[1:]):
            self.end[self.parent[node]] += self.end[node]
        for node in self.order:
            following = self.position[node] + 1
            for child in (*self.arms[node], *self.tails[node], *self.followers[node]):
                self.position[child] = following
                following += self.end[child]
            self.end[node] = following

    def limit(self, node: int) -> int:
        """The first position that is not inside a node's own construct."""
        return self.position[self.followers[node][0]] if self.followers[node] else self.end[node]

    @cached_property
    def convergent(self) -> list[int]:
        """By node, the convergent blocks in its subtree."""
        counts = [*map(int, self.branches.convergent), *[0] * (len(self.block) - self.block_count)]
        for node in reversed(self.order[1:]):
            counts[self.parent[node]] += counts[node]
        return counts

    def children_before(self, node: int, join: int) -> Iterator[int]:
        """The children of a node from whose subtrees branches lead to one of its joins."""
        enter = self.graph.dominators.enter
        children = self._by_entry[node]
        for source in self.sources[join]:
            if source != node:
                yield children[bisect_right(children, enter[source], key=enter.__getitem__) - 1]

    @cached_property
    def _by_entry(self) -> list[list[int]]:
        children: list[list[int]] = [[] for _ in self.block]
        for node in sorted(self.order[1:], key=self.graph.dominators.enter.__getitem__):
            children[self.parent[node]].append(node)
        return children

    def forward_edges(self) -> Iterator[tuple[int, int]]:
        """Those that are no break or continue. One out of a loop starts at the loop's node."""
        outermost: dict[tuple[int, int], int] = {}
        for target in self.order:
            for source in self.sources[target]:
                key = self.loop_of[source], self.loop_of[target]
                if key[0] != key[1] and key not in outermost:
                    loop = key[0]
                    while self.loop_of[loop] not in (key[1], NONE):
                        loop = self.loop_of[loop]
                    outermost[key] = loop
                start = outermost.get(key, source)
                if not self.is_loop_exit(start, target):
                    yield start, target
