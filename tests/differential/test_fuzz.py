"""Campaigns: their sources, their findings, and how they are split."""

import json
import os
import shlex
import signal
import subprocess
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import spvcfg
from spvcfg._base.options import DEFAULTS
from spvcfg._explain.rule_manual import by_family
from spvcfg._fuzz.compare import DISAGREEMENTS, judge
from spvcfg._generate.exhaustive import Graphs
from spvcfg._generate.module_sources import Generated
from spvcfg._module.module import open_module
from spvcfg._rules import VALIDITY_RULES
from spvcfg.differential import fuzz

from helpers import COMMAND, EXAMPLES, OF_PATHS, edited_modules, setting

FAMILIES = {family: [rule.id for rule in rules] for family, rules in by_family().items()}
STRUCTURE = [
    *FAMILIES["Headers, merge blocks and back edges"],
    *FAMILIES["Entering and leaving constructs"],
    *FAMILIES["Switch cases"],
]
CAMPAIGN = 20_000


def test_a_seeded_campaign_agrees_and_reaches_the_rules(oracle):
    summary = fuzz(seed=5, count=CAMPAIGN)
    assert (summary.total, summary.disagreements) == (CAMPAIGN, [])
    # These need a Vulkan environment, a thousand edits, or a campaign of ten times the size.
    silent = {rule for rule in VALIDITY_RULES if not summary.rules[rule]}
    assert silent <= {"no-recursion", "limit-nesting", "limit-switch"}
    assert 0.2 < summary.valid / summary.total < 0.5


def test_edits_of_real_shaders_and_small_graphs_agree(oracle):
    edits, graphs = fuzz(paths=[EXAMPLES], count=1500), fuzz(exhaustive=3, headers=1)
    assert (edits.unexplained, graphs.unexplained) == (0, 0)
    assert min(edits.outcomes["agree-invalid"], graphs.outcomes["agree-invalid"]) > 1000


@pytest.fixture(scope="module")
def judged(oracle):
    """By rule, the modules of a campaign in which it is an error, with spirv-val's message."""
    found = {rule: [] for rule in STRUCTURE}
    for data in edited_modules(CAMPAIGN, seed=5):
        message = oracle.validate(data, DEFAULTS)
        for rule in judge(data, DEFAULTS, message).errors & found.keys() if message else ():
            found[rule].append((data, message))
    return found


# spirv-val never checks case-labels-adjacent, so only the test vectors can watch over it.
@pytest.mark.parametrize("rule", [rule for rule in STRUCTURE if rule != "case-labels-adjacent"])
def test_a_campaign_notices_a_rule_that_is_switched_off(rule, judged):
    options = DEFAULTS._replace(skipped=frozenset({rule}))
    assert any(
        judge(data, options, message).outcome in DISAGREEMENTS for data, message in judged[rule]
    )


def test_generated_programs_are_valid_and_varied(oracle):
    kinds = Counter()
    for number in range(1000):
        data = Generated(0, valid_only=True).module(number)
        assert oracle.validate(data, DEFAULTS) is None
        assert spvcfg.validate(data, strict=True, ignore=OF_PATHS).valid
        module = spvcfg.load(data)
        kinds.update({edge.kind for function in module.functions for edge in function.edges})
        kinds.update(
            {"dead" for f in module.functions for b in f.blocks if not b.is_structurally_reachable}
        )
        kinds.update(
            ["several"] * (len(module.functions) > 1)
            + ["kernel"] * (not open_module(data).settings.is_shader)
        )
    wanted = "back merge loop-break switch-break continue fall-through dead several kernel".split()
    assert all(kinds[kind] > 20 for kind in wanted), kinds


def test_edited_programs_keep_to_the_environment(oracle):
    summary = fuzz(count=3000, target_env="vulkan1.0")
    assert summary.outcomes["not-comparable"] < 50
    assert (summary.unexplained, summary.rules["no-recursion"] > 0) == (0, True)


def test_every_graph_comes_once():
    graphs = Graphs(2, 2, 1)
    # One block can only return. Of two, each has 3 plain endings, 6 selections and 8 loops.
    assert (
        len({graphs.module(number) for number in range(graphs.count)}) == graphs.count == 1 + 17**2
    )


def test_exhaustive_says_how_many_first(cli, oracle):
    status, out, err = cli("fuzz", "--exhaustive", 2)
    assert (status, err.startswith("290 graphs of up to 2 blocks")) == (0, True)
    assert "290 modules" in out


def test_a_disagreement_is_saved_reduced_with_its_command(cli, oracle):
    status, out, _ = cli(
        "fuzz", "--count", 1500, "--ignore", "merge-unique", "-o", "found", "--format", "json"
    )
    saved = [Path(found["path"]) for found in json.loads(out)["disagreements"]]
    assert (status, sorted(saved)) == (1, sorted(Path("found").iterdir()))
    assert 1 <= len(saved) <= 6
    for path in saved:
        assert len(spvcfg.load(path).functions[-1].blocks) <= 10
        assert cli("diff", path, "--ignore", "merge-unique").status == 1
    status, out, _ = cli(*shlex.split(setting(saved[0].read_text(), "repeat"))[1:])
    assert (status, "1 module " in out) == (1, True)


def test_interrupting_keeps_what_was_found(oracle):
    command = [*COMMAND, "fuzz", "--count", "99999999", "--ignore", "merge-unique", "-o", "found"]
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    restore = {"preexec_fn": lambda: signal.signal(signal.SIGINT, signal.default_int_handler)}
    with subprocess.Popen(
        command, start_new_session=True, text=True, **streams, **restore
    ) as process:
        try:
            for _ in range(1200):
                if list(Path().glob("found/*.spvasm")):
                    break
                time.sleep(0.05)
            os.killpg(process.pid, signal.SIGINT)
            out, err = process.communicate(timeout=60)
        finally:
            process.kill()
    assert (process.returncode, err, "interrupted after" in out) == (1, "", True)
    assert all(not spvcfg.validate(path).valid for path in Path("found").iterdir())


def emitted(cli, folder, *flags):
    assert cli("fuzz", "--emit", folder, "--count", 50, *flags).status == 0
    return {path.name: path.read_bytes() for path in Path(folder).iterdir()}


@pytest.mark.parametrize("source", [[], ["--exhaustive", 3], ["--from", EXAMPLES]])
def test_shards_split_a_campaign_exactly(source, cli, no_tools):
    whole = emitted(cli, "whole", *source)
    parts = [emitted(cli, f"part{i}", *source, "--shard", f"{i}/3") for i in (1, 2, 3)]
    assert sum(map(len, parts)) == len(whole) == 50
    assert parts[0] | parts[1] | parts[2] == whole


def test_a_seed_means_the_same_in_every_process(cli):
    subprocess.run(
        [*COMMAND, "fuzz", "--emit", "there", "--count", "50", "--seed", "7"], check=True
    )
    there = {path.name: path.read_bytes() for path in Path("there").iterdir()}
    assert emitted(cli, "here", "--seed", 7) == there != emitted(cli, "other", "--seed", 8)


@pytest.mark.parametrize(
    "flags",
    [
        "--shard 3/2",
        "--shard x",
        "--exhaustive 0",
        "--headers 1",
        "--exhaustive 2 --valid-only",
        "--from .",
    ],
)
def test_a_senseless_campaign_is_refused(flags, cli):
    assert cli("fuzz", "--emit", "out", *flags.split()).status == 2


def test_any_executor_gives_the_same_summary(oracle):
    distributed = pytest.importorskip("distributed")
    settings = {"seed": 3, "count": 600, "ignore": ["one-back-edge"]}
    with ThreadPoolExecutor(2) as threads:
        expected = fuzz(executor=threads, **settings)
    local = {
        "host": "127.0.0.1",
        "dashboard_address": None,
        "worker_dashboard_address": "127.0.0.1:0",
    }
    with (
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, **local) as cluster,
        distributed.Client(cluster) as client,
    ):
        assert fuzz(executor=client.get_executor(), **settings) == expected
    assert expected.disagreements
