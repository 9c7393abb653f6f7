"""The C core against its twin, on random graphs: irreducible and unreachable ones too."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import spvcfg
from devtools.generators import shapes
from devtools.oracles.graph_twin import Twin, reach
from spvcfg._base.options import DEFAULTS
from spvcfg._module.graph import Edge
from spvcfg._module.module import open_module

from helpers import OF_PATHS, edited_modules, graph_module, rules_of


@st.composite
def graphs(draw):
    size = draw(st.integers(1, 9))
    block = st.integers(0, size - 1)
    declared = st.one_of(
        st.just((None, None)), st.tuples(block, st.none()), st.tuples(block, block)
    )
    return [(draw(st.lists(block, max_size=4)), *draw(declared)) for _ in range(size)]


def graph_of(function):
    def position(block):
        return block and block.number - function.block_numbers.start

    return [
        ([*map(position, b.successors)], position(b.merge), position(b.continue_target))
        for b in function.blocks
    ]


def assert_same_facts(graph):
    module, twin = open_module(graph_module(graph)), Twin(graph)
    blocks = list(module.graph.function(0).blocks)
    for a in blocks:
        assert (a.is_reachable, a.is_structurally_reachable) == (
            a.number in twin.reachable,
            a.number in twin.live,
        )
        assert {b.number for b in blocks if a.dominates(b)} == twin.dom[a.number]
        assert {b.number for b in blocks if a.structurally_dominates(b)} == twin.sdom[a.number]
        assert {b.number for b in blocks if a.structurally_post_dominates(b)} == twin.pdom[a.number]
        if a.is_structurally_reachable:
            led_to = {b for b in twin.sdom[a.number] if a.leads_to(blocks[b])}
            assert led_to == reach([a.number], twin.plain) & twin.sdom[a.number]
    back = {(a.number, b.number) for a in blocks for b in a.successors if Edge(a, b).is_back}
    assert back == twin.back_edges
    constructs = map(module.graph.construct, range(module.facts.construct_count))
    ours = {
        (c.kind, c.header.number, c.start.number): {b.number for b in blocks if b in c}
        for c in constructs
    }
    expected = twin.constructs()
    assert {key: ours.get(key) for key in expected} == expected
    unexpected = {key[0] for key in ours.keys() - expected.keys()}
    assert unexpected <= {"loop", "continue"}


@settings(max_examples=1500)
@given(graphs())
def test_facts_of_random_graphs(graph):
    assert_same_facts(graph)


def test_facts_of_nearly_structured_graphs():
    checked = 0
    for data in edited_modules(600):
        module = open_module(data)
        for function in module.graph.functions:
            if function not in module.lacking_graph and 0 < len(function.block_numbers) < 25:
                assert_same_facts(graph_of(function))
                checked += 1
    assert checked > 500


@pytest.mark.parametrize("name", [name for name in shapes.SHAPES if name != "violations"])
def test_large_shapes_need_no_recursion(name):
    data = shapes.build(name, min(shapes.SHAPES[name].largest, 3000))
    assert set(rules_of(spvcfg.validate(data))) <= {*OF_PATHS, "not-checked"}
    assert not spvcfg.validate(shapes.with_edge_broken(data)).valid


def test_spirv_val_accepts_the_benchmark_shapes(oracle):
    for name in shapes.SHAPES.keys() - {"violations"}:
        assert oracle.validate(shapes.build(name, 20), DEFAULTS) is None, name


@settings(max_examples=300)
@given(graphs())
def test_immediate_dominators_are_the_nearest(graph):
    twin, blocks = Twin(graph), spvcfg.load(graph_module(graph)).functions[0].blocks
    for name, dominated in (
        ("immediate_dominator", twin.dom),
        ("immediate_structural_dominator", twin.sdom),
        ("immediate_post_dominator", twin.pdom),
    ):
        for number, block in enumerate(blocks):
            strict = [a for a in range(len(blocks)) if a != number and number in dominated[a]]
            nearest = min(strict, key=lambda a: len(dominated[a]), default=None)
            assert getattr(block, name) is (None if nearest is None else blocks[nearest])
