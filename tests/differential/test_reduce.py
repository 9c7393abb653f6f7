"""`spvcfg reduce`."""

from pathlib import Path
from random import Random

import pytest

import spvcfg
from devtools.generators import shapes
from spvcfg._base.options import DEFAULTS
from spvcfg._binary.words import swapped
from spvcfg._fuzz.compare import compare, judge
from spvcfg._fuzz.reproducers import keeping_rule
from spvcfg._generate.mutate import edit
from spvcfg._module.listing import assembly
from spvcfg._module.module import open_module
from spvcfg._reduce.steps import BLUNT_STEPS

from helpers import (
    EXAMPLES,
    VALID,
    Vector,
    rules_of,
    with_breaks_sent_further,
    with_hostile_text,
    write,
)

BROKEN = with_breaks_sent_further((EXAMPLES / "search.frag.spv").read_bytes())


def block_count(source):
    return sum(len(function.blocks) for function in spvcfg.load(source).functions)


def test_a_shader_shrinks_without_an_oracle(cli, no_tools):
    status, out, _ = cli("reduce", write("big.spv", BROKEN), "-o", "small.spv")
    assert (status, "keeps construct-exit\n" in out) == (0, True)
    assert rules_of(spvcfg.validate("small.spv")) == ["construct-exit"]
    assert block_count("small.spv") <= 8 < block_count(BROKEN)
    assert Path("small.spv").stat().st_size < 400


def test_with_an_oracle_spirv_val_names_the_rule_too(cli, oracle):
    out = cli(
        "reduce", write("big.spv", BROKEN), "-o", "small.spvasm", "--rule", "construct-exit"
    ).out
    assert "spirv-val agrees" in out
    data = oracle.assemble(Path("small.spvasm").read_bytes(), "spv1.0", False)
    assert "not via a structured exit" in oracle.validate(data, DEFAULTS)


def test_a_disagreement_is_kept(cli, oracle):
    flags = "--ignore", "construct-exit"
    assert "only-theirs" in cli("reduce", write("big.spv", BROKEN), "-o", "small.spv", *flags).out
    assert cli("diff", "small.spv", *flags).status == 1
    assert block_count("small.spv") <= 8


def test_reducing_brings_in_no_other_fault(oracle):
    """Not even without the oracle's guidance: spirv-val must still get as far as control flow."""
    random, rules = Random(0), set()
    originals = [open_module(path.read_bytes()) for path in sorted(EXAMPLES.glob("*.spv"))]
    for _ in range(300):
        data = edit(random.choice(originals), random)[0]
        before = compare(data, DEFAULTS, oracle)
        rule = min(before.errors.intersection(before.theirs) - rules, default=None)
        if rule:
            rules.add(rule)
            small = keeping_rule(data, DEFAULTS, rule, None).run().data
            after = compare(small, DEFAULTS, oracle)
            assert (after.outcome, rule in after.errors) == ("agree-invalid", True), after
            assert after.errors <= before.errors
            assert len(small) < len(data) / 4
    assert len(rules) > 20


@pytest.mark.parametrize(
    "name", ["phi-count", "phi-parent", "phi-value-dominates", "weights-nonzero"]
)
def test_mending_phis_keeps_their_own_faults(name):
    small = judge(keeping_rule(Vector(name).data, DEFAULTS, name, None).run().data, DEFAULTS, None)
    assert small.errors | small.warnings == {name}


def test_nothing_to_keep_or_nowhere_to_write(cli, no_tools):
    good, bad = write("good.spv", VALID), write("bad.spv", BROKEN)
    assert "nothing to keep" in cli("reduce", good, "-o", "out.spv").err
    assert (
        "phi-count does not fire" in cli("reduce", bad, "-o", "out.spv", "--rule", "phi-count").err
    )
    assert "over the input" in cli("reduce", bad, "-o", bad).err
    assert cli("reduce", bad, "-o", "out.txt").status == 2
    assert (bad.read_bytes(), Path("out.spv").exists()) == (BROKEN, False)


def test_the_byte_order_is_kept(cli, no_tools):
    cli("reduce", write("little.spv", BROKEN), "-o", "a.spv")
    cli("reduce", write("big.spv", swapped(BROKEN)), "-o", "b.spv")
    assert Path("b.spv").read_bytes() == swapped(Path("a.spv").read_bytes())
    assert Path("b.spv").stat().st_size < 400


def test_assembly_holds_no_control_character_and_reads_back(cli, oracle):
    data = with_hostile_text(Vector("merge-unique").data)
    text = assembly(open_module(data))
    assert all(line.isprintable() for line in text.split("\n"))
    assert oracle.assemble(text.encode(), "spv1.6", True)[20:] == data[20:]
    entry = Vector("merge-unique").text.replace('%main "main"', '%main "\x1b[31m"')
    assert cli("reduce", write("a.spvasm", entry), "-o", "b.spvasm").status == 0
    assert "\x1b" not in Path("b.spvasm").read_text()


@pytest.mark.parametrize("name", shapes.FAULTY)
def test_few_candidates_are_tried_when_every_header_is_at_fault(name):
    data = shapes.FAULTY[name](1000)
    reducer = keeping_rule(data, DEFAULTS, spvcfg.validate(data).findings[0].rule, None)
    assert (reducer.run().facts.block_count <= 10, reducer.tried < 300) == (True, True)


def test_a_huge_module_gets_only_the_blunt_steps():
    data, tried = shapes.with_edge_broken(shapes.build("loops", 3000)), []
    reducer = keeping_rule(data, DEFAULTS, spvcfg.validate(data).findings[0].rule, None)
    sweep = reducer._sweep
    reducer._sweep = lambda step, n: tried.append((step, len(reducer.best.data))) or sweep(step, n)
    assert reducer.run().facts.block_count <= 3
    assert {step for step, size in tried if size > 200_000} == set(BLUNT_STEPS)
