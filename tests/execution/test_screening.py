"""A screening decides which rules run, so a mistake in it would be a silent pass."""

import json

import pytest

import spvcfg
from spvcfg._base.options import DEFAULTS, NOT_CHECKED
from spvcfg._execution.simulation import Request, Simulation, workgroup_entries
from spvcfg._inputs.unit import Unit
from spvcfg._module.facts import analyses_of, triage
from spvcfg._module.module import open_module
from spvcfg._native import lib
from spvcfg._pipeline.check import check
from spvcfg._rules import EXECUTION_RULES

from helpers import ALL_VECTORS, assert_screening_hides_nothing, rules_of, write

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


def test_the_triage_of_a_file_that_has_since_changed_is_not_used(glsl):
    text = "shared uint s[64]; void main() {{ s[t] = t; dst[t] = s[t {} 63u]; }}".format
    before, after = glsl(text("&")), glsl(text("^"))
    (stale,) = triage([str(write("a.spv", before))], DEFAULTS)
    assert (len(before), stale.suspects) == (len(after), 0)
    assert rules_of(check(Unit(None, after), DEFAULTS, stale)) == ["race-shared"]


@pytest.mark.parametrize("ignoring", ["*.spv", "a.spv"])
def test_a_file_that_ignores_races_still_gets_the_gaps_of_its_other_rules(ignoring, glsl, cli):
    data = glsl("""layout(constant_id = 0) const uint N = 1; shared uint s[N];
        void main() { s[t] = t; barrier(); dst[t] = s[63 - t]; }""")
    write("spvcfg.toml", f'[per-file-ignores]\n"{ignoring}" = ["race-shared", "undefined-value"]')
    paths = [write(name, data) for name in ("a.spv", "b.spv")]

    def reports(*files):
        return json.loads(cli(*files, "--format=json").out)["modules"]

    together = reports(*paths)
    assert together == [*reports(paths[0]), *reports(paths[1])]
    assert [each["rule"] for each in together[0]["findings"]] == [NOT_CHECKED]


def test_the_rules_on_hangs_do_not_use_up_the_steps_of_the_proof(glsl):
    locks = [f"dst[{n}]" for n in range(700)]
    data = glsl(f"""shared uint n, s[256]; void main() {{ if (t == 0) n = 0; barrier();
        s[atomicAdd(n, 2) + 1] = t; barrier();
        {"".join(f"while (atomicCompSwap({each}, 0, 1) != 0) {{}}" for each in locks)}
        {"".join(f"atomicExchange({each}, 0);" for each in locks)} }}""")
    report = check(Unit(None, data), DEFAULTS._replace(skipped=frozenset(["hang-loop"])))
    assert (report.races, NOT_CHECKED in rules_of(report)) == ("proved", True)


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
