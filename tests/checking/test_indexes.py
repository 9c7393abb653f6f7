"""An index is only a shortcut: rules that are shown every subject must find nothing more."""

from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from itertools import chain
from random import Random

import pytest

import spvcfg
from devtools.generators.fragments import complete
from spvcfg._base.options import DEFAULTS
from spvcfg._check.engine import faults
from spvcfg._fuzz.compare import filtered_out
from spvcfg._generate.exhaustive import Graphs
from spvcfg._module import indexes
from spvcfg._module.module import open_module
from spvcfg._native import lib
from spvcfg._rules import VALIDITY_RULES
from spvcfg.differential import fuzz

from helpers import ALL_VECTORS, edited_modules, graph_module

INDEXES = {name: each for name, each in vars(indexes).items() if isinstance(each, indexes.Index)}
VECTORS = [(v.data, v.options) for v in ALL_VECTORS if v.name != "malformed-module"]


def test_every_index_of_the_c_core_has_a_type():
    assert {name: getattr(lib, f"CFG_{name}") for name in INDEXES} == {
        name: index.number for name, index in INDEXES.items()
    }
    assert len(INDEXES) == lib.CFG_SETTINGS + 1  # and the portable rules'


def test_no_index_omits_a_fault():
    graphs, fired = Graphs(5, 3, 2), set()
    sampled = (graphs.module(n) for n in range(0, graphs.count, graphs.count // 700 + 1))
    for data, options in [*VECTORS, *((d, DEFAULTS) for d in chain(edited_modules(1200), sampled))]:
        assert filtered_out(data, options) is None, data.hex()
        fired.update(fault.rule.id for fault in faults(open_module(data, options)))
    assert len(fired) == len(VALIDITY_RULES) - 1


def test_a_case_that_falls_into_the_continue_target_of_its_header_is_listed(oracle):
    text = complete("""%entry = OpLabel  OpBranch %loop
        %loop = OpLabel  OpLoopMerge %done %next None  OpSwitch %one %done 2 %next 1 %case
        %case = OpLabel  OpBranch %next
        %next = OpLabel  OpBranchConditional %p %done %loop
        %done = OpLabel  OpReturn""")
    data = oracle.assemble(text.encode(), DEFAULTS.target_env, False)
    assert "case-order" in {fault.rule.id for fault in faults(open_module(data))}
    assert filtered_out(data, DEFAULTS) is None


def test_no_symptom_omits_a_fault_of_a_switch():
    """Cases that fall through at random, directly or from a block of their own."""
    random, fired = Random(0), Counter()
    for _ in range(600):
        count = random.choice((2, 3, 4, 12))
        merge = 2 * count + 1
        listed = random.choices([*range(1, count + 1), merge], k=random.randint(3, count + 4))
        if random.random() < 0.5:
            listed.sort()
        blocks = [(listed, merge, None)]
        blocks += [([count + case], None, None) for case in range(1, count + 1)]
        for case in range(1, count + 1):
            ways = merge, merge, min(case + 1, count), random.randint(1, count)
            blocks.append((random.sample(ways, random.choice((1, 1, 1, 2))), None, None))
        data = graph_module([*blocks, ([], None, None)])
        assert filtered_out(data, DEFAULTS) is None, data.hex()
        fired.update({fault.rule.id for fault in faults(open_module(data))})
    assert (
        min(fired[f"case-{each}"] for each in ("order", "one-in", "one-out", "labels-adjacent")) > 9
    )


@pytest.mark.parametrize(
    ("literals", "repeats"),
    [
        ([1, 1 << 32, 1 + (1 << 32)], False),
        ([1 << 32, 2, 1 << 32], True),
        ([n << 32 for n in range(60)], False),
        ([*(n << 32 for n in range(60)), 59 << 32], True),
    ],
)
def test_literals_of_64_bits_are_compared_whole(literals, repeats, oracle):
    pairs = " ".join(f"{each} %done" for each in literals)
    text = complete(f"""OpCapability Int64  %long = OpTypeInt 64 0  %wide = OpConstant %long 1
        %entry = OpLabel  OpSelectionMerge %done None  OpSwitch %wide %done {pairs}
        %done = OpLabel  OpReturn""")
    module = open_module(oracle.assemble(text.encode(), DEFAULTS.target_env, False))
    assert (bool(module.noted), len(list(faults(module)))) == (repeats, repeats)


@pytest.mark.parametrize("place", [0, 1])
@pytest.mark.parametrize(
    "code", ["OpVariable %int_ptr Function", "OpPhi %int %one %body", "OpIAdd %int %one %one"]
)
def test_a_variable_behind_other_code_among_the_parameters_is_listed(code, place, oracle):
    head = ["%given = OpFunctionParameter %int"]
    head.insert(place, f"%misplaced = {code}")
    text = complete(f"""%takes = OpTypeFunction %void %int
        %main = OpFunction %void None %fn  %entry = OpLabel  OpReturn  OpFunctionEnd
        %other = OpFunction %void None %takes  {"  ".join(head)}
        %body = OpLabel  %late = OpVariable %int_ptr Function  OpReturn  OpFunctionEnd""")
    data = oracle.assemble(text.encode(), DEFAULTS.target_env, False)
    assert "variable-position" in {fault.rule.id for fault in faults(open_module(data))}
    assert filtered_out(data, DEFAULTS) is None


SYMPTOMS = {name: bit for name, bit in vars(indexes.Symptom).items() if name.isupper()}


def test_every_symptom_is_one_bit_that_some_rule_asks_for():
    assert sorted(SYMPTOMS.values()) == [1 << place for place in range(len(SYMPTOMS))]
    assert {rule.symptom for rule in VALIDITY_RULES.values()} == set(SYMPTOMS.values())


@pytest.mark.parametrize("name", SYMPTOMS)
def test_a_symptom_that_goes_missing_is_noticed(name, monkeypatch):
    listed, others = indexes.Index.listed, ~SYMPTOMS[name]

    def without_it(index, graph, wanted):
        return [(subject, bits & others) for subject, bits in listed(index, graph, wanted)]

    monkeypatch.setattr(indexes.Index, "listed", without_it)
    assert any(filtered_out(*each) for each in VECTORS)


def break_filter(monkeypatch, broken):
    listed = indexes.Index.listed
    monkeypatch.setattr(
        indexes.Index,
        "listed",
        lambda index, graph, wanted: () if index is broken else listed(index, graph, wanted),
    )


@pytest.mark.parametrize("name", INDEXES)
def test_a_filter_that_omits_its_subjects_is_noticed(name, monkeypatch):
    break_filter(monkeypatch, INDEXES[name])
    memory_model_missing = (VECTORS[0][0][:20], DEFAULTS)
    assert any(filtered_out(*each) for each in [memory_model_missing, *VECTORS])


def test_a_campaign_reports_a_broken_filter(oracle, monkeypatch):
    break_filter(monkeypatch, indexes.EARLY_BLOCKS)
    with ThreadPoolExecutor(1) as threads:
        summary = fuzz(count=60_000, shard=(1, 47), executor=threads, out="found")
    (found,) = summary.disagreements
    assert (found.outcome, found.rules) == ("filtered-out", ("block-order",))
    assert summary.unexplained == summary.outcomes["filtered-out"] > 0
    monkeypatch.undo()
    assert len(spvcfg.load(found.module).functions[-1].blocks) <= 6
