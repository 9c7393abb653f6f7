"""A screening decides which rules run, so a mistake in it would be a silent pass."""

import pytest

import spvcfg
from spvcfg._base.options import DEFAULTS, NOT_CHECKED
from spvcfg._execution.simulation import Request, Simulation, workgroup_entries
from spvcfg._formats.json import module_json
from spvcfg._inputs.unit import Unit
from spvcfg._module.facts import analyses_of, triage
from spvcfg._module.module import open_module
from spvcfg._native import lib
from spvcfg._pipeline.check import check
from spvcfg._rules import EXECUTION_RULES

from helpers import ALL_VECTORS, VALID, Vector, assert_screening_hides_nothing, rules_of, write

FAMILIES = "races", "paths", "once", "uniformity", "ranges", "not_checked"
OF_EXECUTION = [each for each in ALL_VECTORS if each.source.parent.name in FAMILIES]


def test_every_rule_of_execution_has_an_analysis_that_wakes_it():
    assert [id for id in EXECUTION_RULES if not analyses_of(id)] == [NOT_CHECKED]


@pytest.mark.parametrize("vector", OF_EXECUTION, ids=lambda vector: vector.name)
def test_it_hides_no_finding(vector):
    assert_screening_hides_nothing(vector.data, vector.options)


def test_faults_of_several_analyses_are_all_reported(glsl):
    data = glsl("""shared uint s[64]; void main() { uint u, few[2] = {1, 2};
        s[t] = t; dst[t] = s[63 - t] + u + few[t];
        if (src[t] > 0) subgroupBarrier(); if (src[t] > 1) barrier(); }""")
    wanted = {"race-shared", "undefined-value", "index-bounds", "uniform-barrier"}
    assert wanted <= set(rules_of(spvcfg.validate(data)))
    assert_screening_hides_nothing(data)


@pytest.mark.parametrize("more", [-1, 0, 1])
def test_all_assumptions_are_listed_however_many_the_screening_holds(more, glsl):
    count = lib.CFG_MOST_ASSUMPTIONS + more
    variables = "".join(f"shared uint s{n}[64];" for n in range(count))
    stores = "".join(f"s{n}[src[t]] = t;\n" for n in range(count))
    data = glsl(f"{variables} void main() {{ {stores} }}")
    messages = [each.message for each in spvcfg.validate(data).assumptions]
    assert [f" to s{n} " in each for n, each in enumerate(messages)] == [True] * count
    assert_screening_hides_nothing(data)


def test_the_triage_of_a_file_that_has_since_changed_is_not_used():
    (stale,) = triage([str(write("a.spv", VALID))], DEFAULTS)
    unit = Unit(None, Vector("race-shared").data)
    report = check(unit, DEFAULTS, stale)
    assert (stale.suspects, rules_of(report)) == (0, ["race-shared"])
    assert module_json(report) == module_json(check(unit, DEFAULTS))


def test_only_a_hurried_replay_gives_up_on_a_longer_run(glsl):
    module = open_module(
        glsl("""shared uint s[64]; void main() { uint at = t;
        for (uint i = 0; i < count; i++) at = (at + 1) % 64;
        s[at] = t; dst[t] = s[63 - t]; }""")
    )
    (entry,) = workgroup_entries(module)
    simulation = Simulation(module, entry, Request(lib.CFG_FIND_RACES))

    def shows(inputs):
        simulation.replay(inputs)
        return bool(simulation.latest_races)

    run = simulation.races[0].inputs
    assert shows(run)
    (count,) = (each.address for each in simulation.inputs_read if each.variable)
    short, long = run.with_choice(count, 1), run.with_choice(count, 1500)
    assert shows(short)
    soon = simulation.hurried(shows)
    assert (soon(short), soon(long), shows(long)) == (True, False, True)
