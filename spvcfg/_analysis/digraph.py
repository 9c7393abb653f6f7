"""Order, dominance and loops of any graph, whatever merge instructions declare about it."""

from array import array
from collections.abc import Callable, Sequence
from itertools import accumulate, chain, compress, count
from typing import Any

from spvcfg._base.caching import cached_property
from spvcfg._module.facts import NONE
from spvcfg._native import ffi, lib


class Tree:
    """A node's `parent` is NONE at a root. A node outside the tree is related only to itself."""

    def __init__(self, nodes: "array[int]") -> None:
        self.nodes = nodes
        self.parent, self.enter, self.leave = (nodes[field::3].tolist() for field in range(3))

    def __contains__(self, node: int) -> bool:
        return self.enter[node] != NONE

    def is_ancestor(self, above: int, below: int) -> bool:
        return above == below or self.enter[above] <= self.enter[below] < self.leave[above]


class LoopForest(Tree):
    """A node's parent is the header of the nearest loop around it, not counting its own.

    An irreducible loop has several entries; its header is the one that the search met first.
    """

    def __init__(self, nodes: "array[int]", kinds: Sequence[int]) -> None:
        super().__init__(nodes)
        self._kinds = kinds
        self.headers = list(compress(count(), kinds))
        self.innermost = self.parent[:]
        for header in self.headers:
            self.innermost[header] = header

    def is_header(self, node: int) -> bool:
        return self._kinds[node] != lib.CFG_NO_LOOP

    def is_irreducible(self, header: int) -> bool:
        return self._kinds[header] == lib.CFG_IRREDUCIBLE


def _pointer(items: "array[int]", kind: str = "uint32_t") -> Any:
    return ffi.from_buffer(f"{kind}[]", items)


class Digraph:
    """Nodes are numbered from 0, the entry. Each fact takes near-linear time, when first asked."""

    def __init__(self, successors: Sequence[Sequence[int]]) -> None:
        self.successors = successors
        self._first = _pointer(array("I", accumulate(map(len, successors), initial=0)))
        self._to = _pointer(array("I", chain.from_iterable(successors)))
        self._graph = ffi.new("cfg_graph *", (self._first, self._to))

    def _fill(self, find: Callable[..., int], *arrays: object) -> None:
        if not find(self._graph, len(self.successors), *arrays):
            raise MemoryError

    def _zeros(self, each: int, code: str = "I") -> "array[int]":
        return array(code, [0]) * (each * len(self.successors))

    def _tree(self, find: Callable[..., int]) -> Tree:
        nodes = self._zeros(3)
        self._fill(find, _pointer(nodes, "cfg_tree_node"))
        return Tree(nodes)

    @cached_property
    def order(self) -> list[int]:
        """The reachable nodes in reverse post-order, which puts a node's last successor first."""
        order = self._zeros(1)
        self._fill(lib.cfg_graph_order, _pointer(order))
        return [node for node in order if node != NONE]

    @cached_property
    def ranks(self) -> dict[int, int]:
        return {node: rank for rank, node in enumerate(self.order)}

    @cached_property
    def predecessors(self) -> list[list[int]]:
        """Those that are reachable."""
        found: list[list[int]] = [[] for _ in self.successors]
        for node in self.order:
            for target in self.successors[node]:
                found[target].append(node)
        return found

    @cached_property
    def dominators(self) -> Tree:
        return self._tree(lib.cfg_graph_dominators)

    @cached_property
    def post_dominators(self) -> Tree:
        """Going from the last node to the first, one that reaches no exit becomes an exit."""
        return self._tree(lib.cfg_graph_post_dominators)

    @cached_property
    def loops(self) -> LoopForest:
        nodes, kinds = self._zeros(3), self._zeros(1, "B")
        trees = (_pointer(tree, "cfg_tree_node") for tree in (self.dominators.nodes, nodes))
        self._fill(lib.cfg_graph_loops, *trees, _pointer(kinds, "uint8_t"))
        return LoopForest(nodes, kinds)
