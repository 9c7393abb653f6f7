"""The facts of any graph against their definitions."""

from hypothesis import given, settings
from hypothesis import strategies as st

from devtools.oracles.graph_twin import Twin, loops
from spvcfg._analysis.digraph import Digraph
from spvcfg._module.facts import NONE


@st.composite
def graphs(draw):
    size = draw(st.integers(1, 11))
    targets = st.lists(st.integers(0, size - 1), max_size=3, unique=True)
    return [draw(targets) for _ in range(size)]


def descendants(tree, size):
    return [{b for b in range(size) if tree.is_ancestor(a, b)} for a in range(size)]


@settings(max_examples=2000)
@given(graphs())
def test_facts_of_any_graph(edges):
    graph, twin, size = Digraph(edges), Twin([(each, None, None) for each in edges]), len(edges)
    assert descendants(graph.dominators, size) == twin.dom
    assert descendants(graph.post_dominators, size) == twin.pdom
    assert sorted(graph.order) == sorted(twin.reachable)
    for a in graph.order:
        for b in edges[a]:
            assert (graph.order.index(b) <= graph.order.index(a)) == ((a, b) in loops(edges)[1])

    forest, bodies = graph.loops, loops(edges)[0]
    found = descendants(forest, size)
    assert {header: found[header] for header in range(size) if forest.is_header(header)} == bodies
    for header, body in bodies.items():
        outside = twin.reachable - body
        entries = {b for a in outside for b in edges[a] if b in body} | ({0} & body)
        assert forest.is_irreducible(header) == (entries != {header})


def test_a_row_that_is_linked_both_ways_needs_no_recursion():
    size = 100_000
    row = [[1, size - 1], [2], *([n + 1, n - 1] for n in range(2, size - 1)), [size - 2]]
    graph = Digraph(row)
    assert graph.dominators.parent == [NONE] + [0] * (size - 1)
    assert all(map(graph.loops.is_irreducible, range(1, size - 1)))
    assert graph.loops.parent[2:] == list(range(1, size - 1))
