"""`spvcfg.load` and `inspect`: the flow facts against a walk over every path."""

import json
from collections import Counter
from random import Random

import pytest

import spvcfg
from devtools.generators import shapes
from spvcfg._binary import op
from spvcfg._generate import preamble as ids
from spvcfg._generate.programs import generate
from spvcfg._ir.rewriter import Rewriter
from spvcfg._module.module import open_module

from helpers import ALL_VECTORS, EXAMPLES, INVALID, VALID, Vector, edited_modules, write


def program(seed):
    """A structured program with constants in some forks, and the label that each then takes."""
    random = Random(seed)
    module = open_module(generate(random, 6))
    rewriter, taken = Rewriter(module), {}
    for block in map(module.graph.block, range(module.facts.block_count)):
        last = block.last
        if last.opcode == op.BranchConditional and random.random() < 0.3:
            opcode = random.choice((op.ConstantTrue, op.ConstantFalse, op.ConstantNull))
            constant = rewriter.declare(opcode, ids.BOOL)
            taken[block.id] = last.words[2 if opcode == op.ConstantTrue else 3]
        elif last.opcode == op.Switch and last.words[1] != ids.WIDE and random.random() < 0.5:
            cases = {
                100: last.words[2],
                **dict(zip(last.words[3::2], last.words[4::2], strict=True)),
            }
            value = random.choice(list(cases))
            constant = rewriter.declare(op.Constant, ids.INT, value)
            taken[block.id] = cases[value]
        if block.id in taken:
            rewriter.set_word(rewriter.at(last), 1, constant)
        elif last.opcode == op.Switch and last.words[1] == ids.WIDE:
            taken[block.id] = last.words[2]  # a constant that no case matches
    return spvcfg.load(rewriter.encode()), taken


def paths(start, successors):
    """Every path that goes on until it ends or comes to a block for the second time."""
    pending = [[start]]
    while pending:
        path = pending.pop()
        onward = [] if path[-1] in path[:-1] else successors(path[-1])
        pending += ([*path, block] for block in onward)
        if not onward:
            yield path


def plain_kind(edge, function):
    source, target = edge.source, edge.target
    if target.continue_target and source._inner.number >= target._inner.number:
        return "back"
    if source.merge is target:
        return "merge"
    for construct in (c for c in function.constructs if source in c):
        if construct.merge is target:
            names = {"selection": "merge", "switch": "switch-break", "case": "switch-break"}
            return names.get(construct.kind, "loop-break")
        if construct.kind == "loop" and construct.header.continue_target is target:
            return "continue"
    cases = (c for c in function.constructs if c.kind == "case" and c.start is target)
    is_fall = any(source is not case.header and source.is_structurally_reachable for case in cases)
    return "fall-through" if is_fall else "forward"


def exit_kinds(construct):
    ways = set()
    for path in paths(
        construct.start, lambda block: block.successors if block in construct else []
    ):
        last, header = path[-1], construct.header
        if last in construct:
            opname = last.instructions[-1].opname
            ways.add(
                {"OpReturn": "return", "OpReturnValue": "return", "OpKill": "kill"}.get(opname)
            )
        else:
            is_own = construct.kind != "case" and last in (
                header.merge,
                header.continue_target,
                header,
            )
            is_jump = spvcfg.Edge(path[-2], last).kind in ("loop-break", "switch-break", "continue")
            ways.add("jump" if is_jump and not is_own else "end")
    return ways - {None}


def test_flow_facts_agree_with_a_walk_over_all_paths():
    seen = Counter()
    for seed in range(500):
        module, taken = program(seed)
        for function in (f for f in module.functions if len(f.blocks) <= 20 and f.constructs):

            def can_take(block, taken=taken):
                return [
                    target
                    for target in block.successors
                    if taken.get(block.id, target.id) == target.id
                ]

            runs = list(paths(function.entry, can_take))
            running = {block for path in runs for block in path}
            reachable = {
                block for path in paths(function.entry, lambda b: b.successors) for block in path
            }
            assert {block for block in function.blocks if block.can_run} == running
            assert {b for region in function.dead_regions for b in region} == reachable - running
            assert {b for r in function.unreachable_regions for b in r} == set(
                function.blocks
            ) - reachable
            for edge in function.edges:
                if edge.source.is_structurally_reachable:
                    assert edge.kind == plain_kind(edge, function), (seed, edge)
                    seen[edge.kind] += 1
            for c in function.constructs:
                assert list(c.blocks) == [block for block in function.blocks if block in c]
                assert list(c.exits) == sorted(
                    (e for e in function.edges if e.source in c and e.target not in c),
                    key=lambda e: (e.source._inner.number, e.target._inner.number),
                )
                assert function._flow.exits.sample(c._inner)[1] == len(c.exits)
                ways = exit_kinds(c) if c.blocks else set()
                for way, ours in (
                    ("return", c.returns),
                    ("kill", c.kills),
                    ("jump", c.breaks_or_continues),
                ):
                    assert ours == (
                        "will" if ways == {way} else "might" if way in ways else "won't"
                    ), (seed, c, way)
                    seen[way, ours] += 1
                is_running_loop = c.kind == "loop" and c.start in running
                repeats = any(path.count(c.start) > 1 for path in runs)
                quits = any(
                    p[-1] in c and p[-1].instructions[-1].opname.startswith(("OpRet", "OpKill"))
                    for p in runs
                )
                assert c.merge_never_runs == (c.start in running and c.merge not in running)
                assert c.never_repeats == (is_running_loop and not repeats)
                assert c.never_ends == (is_running_loop and c.merge not in running and not quits)
                seen.update(
                    name
                    for name in ("merge_never_runs", "never_repeats", "never_ends")
                    if getattr(c, name)
                )
    assert len(seen) == 7 + 9 + 3, seen


def test_only_the_wrong_edge_is_illegal():
    (function,) = spvcfg.load(INVALID).functions
    (illegal,) = [edge for edge in function.edges if edge.kind == "illegal"]
    assert [illegal.source.id, illegal.target.id] == [
        b.id for b in spvcfg.validate(INVALID).findings[0].blocks[:2]
    ]


def test_invalid_modules_can_be_inspected_and_drawn(cli):
    vectors = [v.data for v in ALL_VECTORS if v.name != "malformed-module" and len(v.data) < 9999]
    for data in [*vectors, *edited_modules(200)]:
        path = write("a.spv", data)
        assert [
            cli(*c, path).status for c in (["inspect"], ["inspect", "--format=json"], ["graph"])
        ] == [0, 0, 0]


def test_what_cannot_be_decoded_cannot_be_loaded(cli):
    with pytest.raises(spvcfg.MalformedModuleError, match="truncated") as caught:
        spvcfg.load(VALID[:22])
    assert caught.value.offset == 20
    assert cli("inspect", write("a.spv", VALID[:22])).status == 1


def test_the_objects_are_read_only_and_outlive_their_module():
    block = (
        spvcfg.load(Vector("report-nested-loops-share-merge").data).function("main").block("inner")
    )
    assert [i.opname for i in block.instructions] == [
        "OpLabel",
        "OpLoopMerge",
        "OpBranchConditional",
    ]
    assert block.instructions[1].operands == (block.merge.id, block.continue_target.id, 0)
    with pytest.raises(AttributeError):
        block.id = 1


def test_inspect_text(cli):
    status, out, _ = cli("inspect", EXAMPLES / "shade.frag.spv")
    lines = [line.strip() for line in out.splitlines()]
    assert (status, lines[0].startswith("function %main")) == (0, True)
    assert any(line.startswith("switch ") and line.endswith("[might kill]") for line in lines)
    assert any(line.startswith("case ") and line.endswith("[will kill]") for line in lines)
    assert any(
        "(fall-through)  [flow uniform only by primitive and quad]  ; shade.frag:11: c.rgb = 1.0"
        in line
        for line in lines
    )


def test_inspect_one_function_as_json(cli):
    path = EXAMPLES / "search.frag.spv"
    (function,) = json.loads(cli("inspect", path, "--function", "covered", "--format", "json").out)[
        "functions"
    ]
    assert [(c["kind"], c["parent"]) for c in function["constructs"]] == [
        ("loop", None),
        ("loop", 0),
        ("selection", 1),
        ("continue", 0),
        ("continue", None),
    ]
    status, _, err = cli("inspect", path, "--function", "nope")
    assert (status, "it has %main" in err) == (2, True)


def test_the_deepest_nest_needs_no_recursion(cli):
    path = write("deep.spv", shapes.build("deep-breaks", 1000))
    constructs = json.loads(cli("inspect", path, "--format", "json").out)["functions"][0][
        "constructs"
    ]
    assert (len(constructs), constructs[1]["exit_count"]) == (1002, 1002)
    assert "[1000] selection" in cli("inspect", path).out
