"""`--portable`, against the translators themselves."""

import json
import re
from collections import Counter
from random import Random

import pytest

import spvcfg
from devtools.generators import unstructured
from devtools.generators.fragments import complete
from devtools.oracles import translators
from devtools.trials import counting, portability
from devtools.trials import repairs as trials
from spvcfg._binary import op
from spvcfg._binary.words import pack
from spvcfg._fix.driver import fix_module
from spvcfg._fuzz.compare import filtered_out
from spvcfg._module.module import open_module
from spvcfg._rules import PORTABLE_RULES
from spvcfg._rules.portability import FAILURES
from spvcfg._rules.remedies import Remedy

from helpers import OF_PATHS, ROOT, rules_of

WORDS = 16
OF_VALUES = frozenset({"portable-pointer", "portable-selector"})
RUNNABLE = [rule for rule in PORTABLE_RULES if rule != "portable-wide-switch"]


def find(rule):
    return ROOT / f"docs/finds/{rule}.spvasm"


@pytest.fixture
def failures(lavapipe, program):
    program("spirv-cross")
    program("glslc")

    def run(data, right):
        found = {name: translators.failure(name, data, right) for name in translators.NAMES}
        return {name: failure for name, failure in found.items() if failure}

    return run


@pytest.mark.parametrize("rule", RUNNABLE)
def test_a_find_fails_as_its_rule_says_until_it_is_rewritten(rule, oracle, failures, cli):
    text = find(rule).read_text()
    data = oracle.assemble(text.encode(), "spv1.3", False)
    assert set(rules_of(spvcfg.validate(data, portable=True))) == {rule}
    right = translators.buffer(None, data, WORDS)
    found = failures(data, right)
    assert list(found) == re.findall(r"^; (\S+) (?:gives a wrong|crashes|refuses)", text, re.M)
    stated = {name.split()[0]: outcome for name, outcome in FAILURES[rule].items()}
    for name, failure in found.items():
        assert ("miscompile" in stated[name]) == (failure == "wrong buffer")
        if failure.startswith("error"):
            answer = " ".join(cli("explain", failure).out.split())
            assert (f" {rule}: " in answer, "fix --portable" in answer) == (True, True)
    result = spvcfg.fix(data, portable=True)
    if isinstance(PORTABLE_RULES[rule].repair, Remedy):
        assert (result.refusals, failures(result.data, right)) == ((), {})
    else:
        assert (result.data, len(result.refusals)) == (data, 1)


def test_a_wide_switch_is_refused_with_the_reason(oracle, cli):
    status, out, _ = cli(
        "fix", "--portable", "--diff", ROOT / "docs/finds/cross-wide-switch.spvasm"
    )
    assert (status, "narrowing a selector" in out) == (1, True)


@pytest.mark.parametrize("rule", RUNNABLE)
def test_nothing_changes_without_the_option(rule, oracle, cli):
    assert cli("--strict", find(rule))[:2] == (0, "1 module with valid control flow\n")
    assert not spvcfg.fix(find(rule)).repairs


def test_a_finding_names_translators_versions_and_outcomes(oracle, cli):
    status, out, _ = cli("--portable", find("portable-switch-break"))
    said = " ".join(out.split())
    assert (status, "naga (wgpu 0.33) can miscompile it" in said) == (1, True)
    assert "Tint (dawn-python 0.3.0) refuses it" in said


def test_graph_and_reduce_take_portable_rules(oracle, cli):
    path, rule = find("portable-switch-break"), "portable-switch-break"
    assert [rule in cli("graph", *flags, path).out for flags in ([], ["--portable"])] == [
        False,
        True,
    ]
    assert cli("reduce", path, "--rule", rule, "-o", "small.spv").status == 0
    assert rules_of(spvcfg.validate("small.spv", portable=True, ignore=OF_PATHS)) == [rule]


def test_a_repair_that_leaves_a_shape_names_the_option(oracle, cli, tmp_path):
    path = tmp_path / "bare.spvasm"
    path.write_text(re.sub(".*Merge.*\n", "", find("portable-default-case").read_text()))
    status, out, _ = cli("fix", "--diff", path)
    assert (status, "--portable" in out) == (0, True)
    (module,) = json.loads(cli("fix", "--diff", "--format=json", path).out)["modules"]
    assert [shape["rule"] for shape in module["shapes"]] == ["portable-default-case"]


def test_fix_builds_no_shape_and_portable_leaves_none(oracle):
    for number in range(60):
        data = portability.generated(5, number)
        rewritten = spvcfg.fix(data, portable=True)
        assert not list(portability.built_shapes(fix_module(open_module(data)))), number
        assert not rewritten.refusals, number
        assert spvcfg.validate(rewritten.data, portable=True).valid, number


def with_distant_selectors(number):
    """Each switch selects by a phi of its block, or by a value of a block that dominates it."""
    module = open_module(unstructured.module(trials.random_program(5, number)))
    words, random = list(module.code.words), Random(number)
    for switch in module.code.with_opcodes([op.Switch]):
        block = module.graph.block_of(switch)
        while block.dominator and random.random() < 0.5:
            block = block.dominator
        values = (i.result for i in block.instructions if i.opcode in (op.Phi, op.IMul, op.IAdd))
        words[switch.offset + 1] = random.choice([*values])
    return pack(words)


def fixed_but_for_values(data):
    return fix_module(open_module(data, trials.VULKAN._replace(skipped=OF_VALUES))).module.data


def test_pointers_and_selectors_follow_new_constructs_unless_ignored(oracle):
    counts, left = Counter(), Counter()
    for number in range(12):
        data = with_distant_selectors(number)
        after = trials.repaired(data, counts, number, trials.VULKAN)
        assert not counting.remarks(counts, "FAILED", "REFUSED")
        if after.module.facts.block_count > open_module(data).facts.block_count:
            assert not {shape.rule for shape in after.shapes} & OF_VALUES
        left.update(rules_of(spvcfg.validate(fixed_but_for_values(data), portable=True)))
    assert min(left[rule] for rule in OF_VALUES) > 5


def test_the_index_of_shapes_omits_none():
    fired = set()
    for number in range(40):
        made = with_distant_selectors(number) if number % 2 else portability.generated(5, number)
        data = fixed_but_for_values(made)
        assert filtered_out(data, portability.PORTABLE) is None, number
        fired.update(rules_of(spvcfg.validate(data, portable=True)))
    assert len(fired) > 7


@pytest.mark.parametrize(("again", "found"), [("%i", []), ("%j", ["portable-loop-phi"])])
def test_a_phi_that_the_back_edge_leaves_as_it_is_may_be_read_late(again, found, oracle):
    text = complete(f"""%entry = OpLabel  OpBranch %head
        %head = OpLabel  %i = OpPhi %int %one %entry {again} %head  %j = OpIAdd %int %i %one
        OpLoopMerge %done %head None  OpBranchConditional %p %head %done
        %done = OpLabel  %last = OpIAdd %int %i %one  OpReturn""")
    assert rules_of(spvcfg.validate(text.encode(), portable=True, ignore=OF_PATHS)) == found


@pytest.mark.parametrize("number", [114, 944, 1197, 4286])
def test_dead_code_carried_phis_and_nested_fall_through_build_no_shape(number, oracle):
    data = portability.generated(2029, number)
    assert not list(portability.built_shapes(fix_module(open_module(data))))
    assert spvcfg.fix(data, portable=True).report.valid


def test_a_sample_of_the_trial(oracle, failures):
    counts = counting.total(lambda number: portability.program(5, None, number), range(6))
    assert not counting.remarks(counts, "FAILED", "REFUSED", "MISSED")
    assert counts["reported, and fails"] > 1


def test_a_branch_with_one_target_is_named_as_it_was(oracle):
    (repair,) = spvcfg.fix(ROOT / "tests/faults/one-way-message.spvasm", portable=True).repairs
    assert repair.message.startswith("replace the OpBranchConditional of")
