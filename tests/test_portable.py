"""`--portable`, against the translators themselves."""

import json
import re

import portability
import pytest

import spvcfg
from spvcfg._rules import PORTABLE_RULES
from spvcfg._rules.portability import FAILURES
from spvcfg._rules.remedies import Remedy

import translators
import trials
from helpers import ROOT, rules_of

WORDS = 16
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
    assert rules_of(spvcfg.validate("small.spv", portable=True)) == [rule]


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
        plain, rewritten = spvcfg.fix(data), spvcfg.fix(data, portable=True)
        before, after = (portability.open_module(each) for each in (data, plain.data))
        assert not list(portability.built_shapes(before, after)), number
        assert not rewritten.refusals, number
        assert spvcfg.validate(rewritten.data, portable=True).valid, number


@pytest.mark.parametrize("number", [114, 944, 1197])
def test_dead_code_in_a_continue_construct_and_a_carried_phi_in_a_header(number, oracle):
    data = portability.generated(2029, number)
    before, after = (portability.open_module(each) for each in (data, spvcfg.fix(data).data))
    assert not list(portability.built_shapes(before, after))
    assert spvcfg.fix(data, portable=True).report.valid


def test_a_sample_of_the_trial(oracle, failures):
    counts = trials.total(lambda number: portability.program(5, None, number), range(6))
    assert not trials.remarks(counts, "FAILED", "REFUSED", "MISSED")
    assert counts["reported, and fails"] > 1
