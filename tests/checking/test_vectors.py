"""Each vector gives just the findings marked in it, and agrees with spirv-val's record."""

import re
import subprocess
import sys

import pytest

from spvcfg._formats.text import report_text
from spvcfg._fuzz.compare import judge
from spvcfg._pipeline.check import check
from spvcfg._rules import RULES

from helpers import ALL_VECTORS, RECORDS, ROOT, Vector, setting

each_vector = pytest.mark.parametrize("vector", ALL_VECTORS, ids=lambda vector: vector.name)
KNOWN = {
    "block-order-endless-header": "header-as-exit",
    "def-dominates-use-endless-header": "header-as-exit",
    "limit-nesting-loops-in-a-row": "leaked-loop-depth",
    "limit-nesting-loops-in-a-row-default": "leaked-loop-depth",
    "limit-switch-flag-hits-globals": "switch-limit-flag",
    "limit-switch-flag-ignored": "switch-limit-flag",
    "switch-selector-function": "function-as-selector",
}


def own_rule(vector):
    return max((id for id in RULES if vector.name.startswith(id)), key=len, default=None)


def line_of(finding, vector):
    """An instruction written as raw words has no line of its own, so take the first such."""
    lines = enumerate(vector.text.split("\n"), 1)
    return (
        finding.source.line if finding.source else next(n for n, t in lines if t.startswith("  !"))
    )


@each_vector
@pytest.mark.parametrize("decoder", ["native", "construct"])
def test_findings_are_those_marked(vector, decoder):
    findings = check(vector.unit, vector.options._replace(decoder=decoder)).findings
    assert sorted((line_of(f, vector), f.severity, f.rule) for f in findings) == vector.marks


@each_vector
def test_verdict_is_spirv_vals(vector):
    comparison = judge(
        vector.data,
        vector.options._replace(portable=False),
        RECORDS[vector.name] and re.sub(r"^error: (line \d+: )?", "", RECORDS[vector.name]),
    )
    if vector.name in KNOWN:
        assert (comparison.outcome, comparison.cause) == ("known-difference", KNOWN[vector.name])
    elif vector.name.startswith(("other-", "unknown-instruction")) and RECORDS[vector.name]:
        assert (comparison.outcome, comparison.errors) == ("not-comparable", set())
    else:
        assert comparison.outcome == ("agree-invalid" if RECORDS[vector.name] else "agree-valid")


@each_vector
def test_marks_follow_from_the_two_judges(vector):
    """So that marks copied from a wrong result cannot pass."""
    marks = {(severity, rule) for _, severity, rule in vector.marks}
    rule, by_spec, is_rejected = (
        own_rule(vector),
        setting(vector.text, "spec"),
        RECORDS[vector.name],
    )
    if vector.name in KNOWN:
        assert any(severity == "error" for severity, _ in marks) == (by_spec == "invalid")
    elif vector.options.portable and "-ok" not in vector.name:
        assert (is_rejected, by_spec, marks) == (None, "valid", {("error", rule)})
    elif is_rejected and rule and rule != "unknown-instruction":
        assert ("error", rule) in marks
    elif by_spec in ("invalid", "undefined") and rule:
        assert ("warning", rule) in marks
    elif not is_rejected and (by_spec or "-ok" in vector.name or "valid-" in vector.name):
        assert marks <= ({("warning", "not-checked")} if rule == "no-recursion" else set())
    else:
        assert marks or vector.name.startswith("other-")


@each_vector
def test_strict_makes_warnings_errors(vector):
    findings = check(vector.unit, vector.options._replace(strict=True)).findings
    assert len(findings) == len(vector.marks)
    assert all((f.severity == "error") == (f.rule != "unknown-instruction") for f in findings)


@pytest.mark.parametrize(
    "name",
    [
        "back-edge-target-unreachable-cycle",
        "def-before-use-later-function",
        "selection-structured-later-continue",
    ],
)
def test_a_note_says_when_the_specification_allows_it(name):
    vector = Vector(name)
    assert (
        "the specification allows this" in check(vector.unit, vector.options).findings[0].notes[0]
    )


@pytest.mark.parametrize("rule", RULES)
def test_rule_has_vectors_on_both_sides_and_a_snapshot(rule, request):
    mine = [vector for vector in ALL_VECTORS if own_rule(vector) == rule]
    assert any("-ok" in vector.name and not vector.marks for vector in mine)
    bad = min((v for v in mine if rule in {mark[2] for mark in v.marks}), key=lambda v: v.name)
    text = report_text(check(bad.unit, bad.options), color=False) + "\n"
    snapshot = ROOT / "tests/snapshots" / f"{rule}.txt"
    if request.config.getoption("--bless"):
        snapshot.write_text(text)
    assert text == snapshot.read_text()


def test_binaries_and_records_are_fresh(oracle, program):
    program("spirv-as")
    done = subprocess.run(
        [sys.executable, "-m", "devtools.scripts.vectors", "--check"], cwd=ROOT, capture_output=True
    )
    assert done.returncode == 0, done.stderr.decode()
