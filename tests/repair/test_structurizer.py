"""The planner's postconditions, as docs/internals/structurizer.md lists them, and its C library."""

import re
import subprocess
from random import Random

import pytest

import spvcfg
from devtools.generators.plans import Request
from devtools.paths import CHECKOUT
from spvcfg._analysis.digraph import Digraph
from spvcfg._binary import op
from spvcfg._ir.builder import Builder
from spvcfg._module.module import open_module
from spvcfg._native import lib

from helpers import ROOT

NONE = 0xFFFFFFFF
SEEDS = range(160)


def random_graph(seed):
    """Every block is reachable. Every other graph declares merges, most of them wrong."""
    random = Random(seed)
    size = random.randint(2, 24)
    graph = [set() for _ in range(size)]
    for block in range(1, size):
        graph[random.randrange(max(0, block - 3), block)].add(block)
    for _ in range(random.randint(0, size)):
        graph[random.randrange(size)].add(random.randrange(1, size))
    declarations = {
        name: [random.choice([NONE, random.randrange(size)]) for _ in graph]
        for name in (("merges", "continue_targets") if seed % 2 else ())
    }
    return [sorted(targets) for targets in graph], declarations


def planned(graph, **fields):
    status, plan = Request(graph, **fields).plan()
    assert status == lib.SPVCFG_OK
    return plan


def edges_of(plan, number):
    block = plan.blocks[number]
    return [plan.edges[block.first_edge + i] for i in range(block.edge_count)]


def as_module(plan):
    """With made-up conditions. Block b has the label 100 + b."""
    void, signature, boolean, integer, condition, selector, main = range(1, 8)
    builder = Builder(100 + plan.block_count)
    builder.emit(op.Capability, 1)
    builder.emit(op.Capability, 5)
    builder.emit(op.MemoryModel, 0, 1)
    builder.emit(op.TypeVoid, void)
    builder.emit(op.TypeFunction, signature, void)
    builder.emit(op.TypeBool, boolean)
    builder.emit(op.TypeInt, integer, 32, 1)
    builder.emit(op.SpecConstantTrue, boolean, condition)
    builder.emit(op.SpecConstant, integer, selector, 0)
    builder.open_function(main, void, signature)
    place = {number: i for i, number in enumerate(plan.order[0 : plan.order_count])}
    for number in place:
        block, targets = plan.blocks[number], [edge.to for edge in edges_of(plan, number)]
        builder.open_block(100 + number)
        if block.continue_target != NONE:
            builder.emit(op.LoopMerge, 100 + block.merge, 100 + block.continue_target, 0)
        elif block.merge != NONE:
            builder.emit(op.SelectionMerge, 100 + block.merge, 0)
        if len(targets) > 2 or block.ending in (lib.SPVCFG_WRAP, lib.SPVCFG_PICK):
            cases = [target for target in targets if target != block.merge]
            fallen = {plan.blocks[case].falls_into for case in cases}
            ordered = []
            for case in (case for case in cases if case not in fallen):
                while case != NONE:
                    ordered.append(case)
                    case = plan.blocks[case].falls_into
            default = block.merge if block.merge in targets else ordered.pop(0)
            pairs = [word for i, case in enumerate(ordered) for word in (i, 100 + case)]
            builder.emit(op.Switch, selector, 100 + default, *pairs)
        elif len(targets) == 2 or (block.merge != NONE and block.continue_target == NONE):
            builder.emit(op.BranchConditional, condition, 100 + targets[0], 100 + targets[-1])
        else:
            builder.emit(*((op.Branch, 100 + targets[0]) if targets else (op.Return,)))
    return builder.finish(3)


def destination(plan, edge):
    flag, block = edge.low, edge.to
    while plan.blocks[block].origin != lib.SPVCFG_INPUT:
        row, ways = plan.blocks[block], edges_of(plan, block)
        if row.origin == lib.SPVCFG_DISPATCH and row.continue_target != NONE:
            flag = edge.entry
        if row.ending == lib.SPVCFG_PICK:
            (way,) = (way for way in ways if way.low == flag)
        else:
            way = ways[row.ending == lib.SPVCFG_TEST and flag >= ways[1].low]
        assert way.low <= flag <= way.high or row.origin == lib.SPVCFG_NEW_CONTINUE
        block = way.to
    return block


def planned_graph(plan):
    return {b: [edge.to for edge in edges_of(plan, b)] for b in plan.order[0 : plan.order_count]}


def loops_of(plan):
    rows = {b: plan.blocks[b] for b in planned_graph(plan)}
    return {b: row.continue_target for b, row in rows.items() if row.continue_target != NONE}


def cycles(successors):
    """By header: whether it has several entries."""
    forest = Digraph(successors).loops
    return {b: forest.is_irreducible(b) for b in range(len(successors)) if forest.is_header(b)}


def planned_cycles(plan):
    graph = planned_graph(plan)
    return cycles([graph.get(b, []) for b in range(plan.block_count)])


def test_stage_1_leaves_each_cycle_one_entry_and_adds_no_cycle():
    dispatches = 0
    for graph, declarations in map(random_graph, SEEDS):
        plan, before = planned(graph, **declarations), cycles(graph)
        after, rows = planned_cycles(plan), plan.blocks[0 : plan.block_count]
        has_dispatch = any(row.origin == lib.SPVCFG_DISPATCH for row in rows)
        assert not any(after.values())
        assert (has_dispatch, bool(after)) == (any(before.values()), bool(before))
        dispatches += has_dispatch
    assert 30 < dispatches < len(SEEDS) - 30


def test_stage_2_gives_each_cycle_one_loop_and_each_block_one_role():
    for graph, declarations in map(random_graph, SEEDS):
        plan = planned(graph, **declarations)
        rows = {b: plan.blocks[b] for b in planned_graph(plan)}
        loops = loops_of(plan)
        assert set(loops) == set(planned_cycles(plan))
        named = [row.merge for row in rows.values() if row.merge != NONE]
        named += [target for header, target in loops.items() if target != header]
        assert len(named) == len(set(named))


def test_stage_3_lists_each_block_once_and_ahead_of_its_forward_targets():
    for graph, declarations in map(random_graph, SEEDS):
        plan = planned(graph, **declarations)
        order = list(plan.order[0 : plan.order_count])
        assert sorted(b for b in order if b < len(graph)) == list(range(len(graph)))
        for block, targets in planned_graph(plan).items():
            behind = (each for each in targets if order.index(each) <= order.index(block))
            assert all(plan.blocks[each].continue_target != NONE for each in behind)


def test_stage_4_keeps_a_sound_structure_as_it_is():
    for graph, declarations in map(random_graph, SEEDS):
        first = planned(graph, **declarations)
        rows = first.blocks[0 : first.block_count]
        is_switch = [row.ending in (lib.SPVCFG_WRAP, lib.SPVCFG_PICK) for row in rows]
        second = planned(
            [[edge.to for edge in edges_of(first, b)] for b in range(len(rows))],
            traits=[lib.SPVCFG_IS_SWITCH * each for each in is_switch],
            merges=[row.merge for row in rows],
            continue_targets=[row.continue_target for row in rows],
        )
        assert second.block_count == first.block_count
        assert planned_graph(second) == planned_graph(first)


@pytest.mark.parametrize("forbidden", [0, lib.SPVCFG_ALL_SHAPES])
def test_stage_5_leads_each_edge_to_its_target_by_legal_exits(forbidden, oracle):
    for graph, declarations in map(random_graph, SEEDS):
        plan = planned(graph, forbidden=forbidden, **declarations)
        wanted = [target for targets in graph for target in targets]
        assert [destination(plan, plan.edges[e]) for e in range(len(wanted))] == wanted
        assert plan.block_count <= 8 * (len(graph) + len(wanted))
        data = as_module(plan)
        assert oracle.validate(data, open_module(data).options) is None
        found = {f.rule for f in spvcfg.validate(data, portable=bool(forbidden)).findings}
        assert found <= {
            "portable-loop-exit",
            *("portable-one-way", "portable-dead-code") * bool(declarations),
        }


def test_a_second_entry_that_is_the_latch_is_the_continue_target():
    plan = planned([[1, 2], [2], [1, 3], []])
    assert (loops_of(plan), plan.blocks[4].ending) == ({4: 2}, lib.SPVCFG_TEST)


@pytest.mark.parametrize(
    ("exits", "is_declared", "is_kept"),
    [([], False, True), ([5], False, False), ([5], True, True)],
)
def test_an_entry_keeps_its_own_loop_unless_that_needs_a_flag(exits, is_declared, is_kept):
    graph = [[1, 2], [2], [3, *exits], [2, 4], [1, 5], []]
    declarations = {"merges": [NONE, NONE, 4, NONE, NONE, NONE]}
    declarations["continue_targets"] = [NONE, NONE, 3, NONE, NONE, NONE]
    assert (2 in loops_of(planned(graph, **declarations if is_declared else {}))) == is_kept


def test_a_loop_that_needs_a_new_merge_block_lets_its_latch_be_the_continue_target():
    assert loops_of(planned([[1], [2, 5], [3, 1], [4, 2], [5], []]))[2] == 3


@pytest.mark.parametrize(
    ("graph", "fields"),
    [
        ([], {}),
        ([[0]], {}),
        ([[1, 1], []], {}),
        ([[2], []], {}),
        ([[1], []], {"merges": [2, NONE]}),
        ([[1], []], {"first": [0, 1, 0]}),
        ([[1], []], {"first": [1, 1, 1]}),
    ],
)
def test_bad_input_is_an_error(graph, fields):
    assert Request(graph, **fields).plan() == (lib.SPVCFG_BAD_INPUT, None)


def test_the_nesting_limit_holds():
    nest = [[1], [2], [3], [3, 4], [2, 5], [1, 6], []]
    assert Request(nest, most_depth=2).plan() == (lib.SPVCFG_TOO_DEEP, None)
    assert Request(nest, most_depth=3).plan()[0] == lib.SPVCFG_OK


def test_the_library_serves_c_and_cpp(program, tmp_path):
    def output(*command, input=None):
        return subprocess.check_output(command, input=input, text=True)

    output(program("make"), "-sC", CHECKOUT, "library", f"LIBRARY={tmp_path}", "CFLAGS=-O0")
    archive, flags = "lib/libspvcfg_structurize.a", ("-Iinclude", "-Wall", "-Wextra", "-Werror")
    output(program("cc"), *flags, ROOT / "examples/structurize.c", archive, "-o", "example")
    manual = (ROOT / "docs/internals/structurizer.md").read_text()
    graph, printed = re.search(r"\$ echo '(.*)' \| ./structurize\n([^`]*)", manual).groups()
    assert output("./example", input=graph) == printed
    source = "#include <spvcfg_structurize.h>\nint main() { return spvcfg_structurize(0, 0) - 1; }"
    (tmp_path / "user.cpp").write_text(source)
    output(program("c++"), *flags, "-Wpedantic", "user.cpp", archive, "-o", "user")
    output("./user")
    names = re.findall(r" [A-Z] (\w+)", output(program("nm"), "--defined-only", archive))
    assert sorted(names) == ["spvcfg_free_plan", "spvcfg_structurize"]
