"""What advice leaves out, or takes over from earlier work, never shows in a report."""

import pickle
from dataclasses import replace
from itertools import combinations, pairwise
from random import Random

import pytest

import spvcfg
from spvcfg._advice.bypasses import Route
from spvcfg._advice.edits import longest_run
from spvcfg._base.options import DEFAULTS
from spvcfg._binary import op
from spvcfg._binary.enums import Capability
from spvcfg._binary.words import encode_string
from spvcfg._check.engine import faults, reported_faults
from spvcfg._fix.driver import fix_module
from spvcfg._formats.json import module_json
from spvcfg._formats.text import report_text
from spvcfg._inputs.unit import Unit
from spvcfg._ir.nodes import make
from spvcfg._ir.rewriter import Rewriter
from spvcfg._module.module import open_module
from spvcfg._pipeline.check import check
from spvcfg._report.findings import Finding, new_finding

from helpers import ALL_VECTORS, EXAMPLES, edited_modules


@pytest.fixture(scope="module")
def samples():
    return [*(v.data for v in ALL_VECTORS if v.name != "malformed-module"), *edited_modules(300)]


def test_a_format_shows_nothing_of_what_it_goes_without(samples):
    for_text = DEFAULTS._replace(shows_consequences=False, shows_edits=False)
    for_json = DEFAULTS._replace(shows_consequences=False, shows_listings=False, shows_offers=False)
    for unit in (Unit(None, data) for data in samples):
        whole = check(unit, DEFAULTS)
        assert report_text(check(unit, for_text), False) == report_text(whole, False)
        assert module_json(check(unit, for_json)) == module_json(whole)


@pytest.mark.parametrize("strict", [False, True])
def test_the_errors_of_a_check_give_the_same_repair(samples, strict):
    for data in samples:
        checked, fresh = (open_module(data, DEFAULTS._replace(strict=strict)) for _ in range(2))
        errors = [f for f in reported_faults(checked) if f.is_error and not f.is_of_execution]
        assert sum(map(len, checked.known_errors.values())) == len(errors)
        one, other = (fix_module(each, allows_unsafe=True) for each in (checked, fresh))
        assert one.module.data == other.module.data
        assert (one.steps, one.refusals) == (other.steps, other.refusals)


def test_a_changed_module_has_its_own_names_and_settings():
    module = open_module((EXAMPLES / "search.frag.spv").read_bytes())
    named = next(iter(module.code.with_opcodes([op.Name])))
    capability = next(iter(module.code.with_opcodes([op.Capability])))

    def changed(old, new):
        rewriter = Rewriter(module)
        rewriter.replace(rewriter.at(old), new)
        return module.changed_to(rewriter.encode())

    assert module.changed_to(module.data).code.names is module.code.names
    renamed = changed(named, make(op.Name, named.target, *encode_string("niam")))
    assert renamed.code.short(named.target) == "%niam"
    assert not changed(capability, make(op.Capability, Capability.Kernel)).settings.is_shader


def test_a_route_is_a_path_that_avoids_its_block(samples):
    found = (fault.violation.bypass for data in samples for fault in faults(open_module(data)))
    routes = [(bypass, Route(bypass)) for bypass in found if bypass]
    for (avoided, goal, is_structural), route in routes:
        assert route.blocks[-1] is goal and avoided not in route.blocks[:-1]
        for source, target in [*pairwise(route.blocks[-12:]), *filter(None, [route.shortcut])]:
            declared = (source.merge, source.continue_target) if is_structural else ()
            assert target in (*source.successors, *declared)
    assert len(routes) > 50


def test_the_longest_run_is_as_long_as_any():
    random = Random(0)
    for size in [*range(9)] * 20:
        pairs = [*zip(random.sample(range(12), size), range(size), strict=True)]
        runs = (run for n in range(size + 1) for run in combinations(pairs, n))
        rising = [list(run) for run in runs if list(run) == sorted(run)]
        assert longest_run(pairs) in (run for run in rising if len(run) == len(rising[-1]))


def test_a_finding_made_by_keywords_is_like_any_other():
    fields = {"rule": "r", "severity": "error", "message": "m", "help": "h", "offset": 4}
    made, plain = new_finding(**fields), Finding(**fields)
    assert made == plain == replace(made) == pickle.loads(pickle.dumps(made))
    assert (hash(made), repr(made), type(made)) == (hash(plain), repr(plain), spvcfg.Finding)
