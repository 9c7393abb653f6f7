"""The rules' docstrings, `explain`, and the pages made from or checked against the code."""

import doctest
import re
import shlex

import pytest

import spvcfg
from devtools.generators.fragments import complete
from devtools.scripts import generate_docs
from spvcfg._base.options import DEFAULTS
from spvcfg._explain.rule_manual import manual
from spvcfg._fuzz.compare import compare
from spvcfg._rules import EXECUTION_RULES, PORTABLE_RULES, RULES, VALIDITY_RULES

from helpers import OF_PATHS, ROOT, options_in, rules_of

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").rglob("*.md"))]


def example(rule, without):
    return complete([line for mark, line in manual(RULES[rule]).example if mark != without])


@pytest.mark.parametrize("rule", EXECUTION_RULES)
def test_bad_example_warns_and_both_are_valid(rule, oracle):
    bad, good = (oracle.assemble(example(rule, mark).encode(), "spv1.6", False) for mark in "+-")
    assert oracle.validate(bad, DEFAULTS) is oracle.validate(good, DEFAULTS) is None
    found = [rules_of(spvcfg.validate(each, extend_select=[rule])) for each in (bad, good)]
    assert found == [[rule], []]


@pytest.mark.parametrize("rule", PORTABLE_RULES)
def test_bad_example_is_not_portable_and_both_are_valid(rule, oracle):
    modules = [oracle.assemble(example(rule, mark).encode(), "spv1.5", False) for mark in "+-"]
    assert [oracle.validate(each, DEFAULTS) for each in modules] == [None, None]
    assert [rules_of(spvcfg.validate(each, True, ignore=OF_PATHS)) for each in modules] == [[], []]
    assert [
        rules_of(spvcfg.validate(each, portable=True, ignore=OF_PATHS)) for each in modules
    ] == [[rule], []]


@pytest.mark.parametrize("rule", VALIDITY_RULES)
def test_bad_example_fires_and_good_example_is_valid(rule, oracle):
    def judged(without):
        text = example(rule, without)
        options = options_in(text)
        return compare(oracle.assemble(text.encode(), options.target_env, False), options, oracle)

    bad, good = judged("+"), judged("-")
    assert rule in bad.errors | bad.warnings
    assert bad.outcome in ("agree-invalid", "agree-valid") or rule == "unknown-instruction"
    assert (good.outcome, good.warnings) == ("agree-valid", set())


def test_explain_lists_every_rule(cli):
    listed = re.findall(r"^  ([a-z-]+)  ", cli("explain").out, re.M)
    assert sorted(listed) == sorted(RULES)


@pytest.mark.parametrize("rule", RULES)
def test_explain_shows_what_why_and_both_examples(rule, cli):
    pages, (status, out, _) = manual(RULES[rule]), cli("explain", rule)
    assert status == 0
    assert pages.why
    assert {mark for mark, _ in pages.example} - {" "}
    assert all(part in " ".join(out.split()) for part in (pages.asks, pages.why, "Bad:", "Good:"))


def test_rule_reference_is_fresh():
    assert generate_docs.PAGE.read_text() == generate_docs.page(), "run `make docs`"


@pytest.mark.parametrize("page", ["README.md", "docs/api.md"])
def test_python_examples_run(page, monkeypatch):
    monkeypatch.chdir(ROOT)
    text = (ROOT / page).read_text().replace("```", "\n")
    results = doctest.DocTestRunner().run(
        doctest.DocTestParser().get_doctest(text, {}, page, page, 0)
    )
    assert results.attempted
    assert not results.failed


@pytest.mark.parametrize("page", ["README.md", "docs/fix.md", "docs/not-checked.md"])
def test_console_examples_are_real(page, cli, monkeypatch, oracle):
    monkeypatch.chdir(ROOT)
    examples = re.findall(r"\$ spvcfg ([^\n]+)\n(.*?)```", (ROOT / page).read_text(), re.S)
    assert examples
    for arguments, shown in examples:
        assert cli(*shlex.split(arguments)).out == shown


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text())
    assert [link for link in links if not (page.parent / link).exists()] == []
