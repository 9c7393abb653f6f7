"""Help is followed, mechanically, and headlines name the cause."""

from functools import partial

import pytest

import spvcfg
from devtools.generators import shapes
from devtools.generators.fragments import complete
from devtools.generators.unstructured import without_merges
from devtools.oracles import claims
from devtools.trials import advice as following
from devtools.trials import counting
from spvcfg._advice import trial_repair
from spvcfg._base.options import DEFAULTS
from spvcfg._binary import op
from spvcfg._formats.json import module_json
from spvcfg._formats.text import report_text
from spvcfg._ir.rewriter import Rewriter
from spvcfg._module.module import open_module
from spvcfg._pipeline.check import check

from helpers import ALL_VECTORS, EXAMPLES, INVALID, OF_PATHS, ROOT, Vector, write

REPORTS = [vector for vector in ALL_VECTORS if vector.name.startswith("report-")]


@pytest.mark.parametrize("vector", REPORTS, ids=lambda vector: vector.name)
def test_a_report_reads_as_its_snapshot(vector, request):
    text = (report_text(check(vector.unit, vector.options), color=False) or "no findings") + "\n"
    snapshot = ROOT / "tests/snapshots/reports" / (vector.name.removeprefix("report-") + ".txt")
    if request.config.getoption("--bless"):
        snapshot.write_text(text)
    assert text == snapshot.read_text()


@pytest.mark.parametrize("vector", [v for v in REPORTS if v.marks], ids=lambda vector: vector.name)
def test_a_reports_advice_leaves_no_finding_and_the_same_paths(vector, oracle):
    after = following.by_edits(
        vector.data, module_json(spvcfg.validate(vector.data))["findings"][0]
    )
    assert (
        following.verdict(vector.data, after),
        spvcfg.validate(after, ignore=OF_PATHS).findings,
    ) == (None, ())


def test_the_first_findings_advice_repairs_a_single_fault(oracle):
    counts = counting.total(partial(following.advice, 11, None), range(800))
    assert counting.remarks(counts, "FAILED") == []
    assert counts["mended by the edits"] >= 0.98 * counts["modules"] > 650
    assert counts["mended by the words"] > 160
    assert counts["ways out tried"] > 30
    assert counts["claims of absence checked"] > 160


def test_a_false_claim_would_be_noticed():
    module = open_module(INVALID)
    header = next(block for block in module.graph.blocks if block.is_loop_header)
    assert any(claims.false_claims(module, f"block {header} lacks an OpLoopMerge"))
    assert any(claims.false_claims(module, f"block {header} has no such thing"))


def test_wrong_words_would_be_noticed(oracle):
    data = Vector("report-nested-loops-share-merge").data
    finding = spvcfg.validate(data).findings[0]
    right, half = (
        following.Reader(data, finding.function.id).follow(help)
        for help in (finding.help, finding.help.partition("; ")[0])
    )
    assert following.verdict(data, right) is None
    assert oracle.validate(half, DEFAULTS)


def test_a_lost_or_changed_merge_instruction_is_named():
    counts = counting.total(partial(following.blame, 11, EXAMPLES), range(400))
    assert counts["lost and named"] + counts["changed and named"] >= 0.98 * 400


def first(fragment):
    return spvcfg.validate(complete(fragment).encode()).findings[0]


def test_a_loop_that_lost_its_merge_instruction_is_one_error():
    rewriter = Rewriter(open_module((EXAMPLES / "search.frag.spv").read_bytes()))
    merge = next(each for each in rewriter.module.instructions if each.opcode == op.LoopMerge)
    header, (after, target) = merge.block.id, merge.labels
    rewriter.detach(merge)
    (cause,) = (f for f in spvcfg.validate(rewriter.encode()).findings if f.caused_by is None)
    assert cause.message.endswith(f"back to %{header}, which has no OpLoopMerge")
    assert (
        cause.help
        == f"declare a loop at %{header} that merges at %{after} and continues at %{target}"
    )


@pytest.mark.parametrize(
    ("declaration", "help"),
    [
        ("", "declare a loop at %once that merges at %done and continues at %never"),
        (
            "OpLoopMerge %body %never None  ",
            "change the merge block of the loop at %once from %body to %done",
        ),
    ],
)
def test_a_loop_that_never_repeats_is_known_by_its_dead_back_edge(declaration, help, oracle):
    finding = first(f"""%entry = OpLabel  OpBranch %once
        %once = OpLabel  {declaration}OpBranch %body
        %body = OpLabel  OpSelectionMerge %rest None  OpBranchConditional %p %break %rest
        %break = OpLabel  OpBranch %done
        %rest = OpLabel  OpBranch %done
        %never = OpLabel  OpBranch %once
        %done = OpLabel  OpReturn""")
    assert finding.help == help


@pytest.mark.parametrize("wrong", ["%case", "%then"])
def test_a_break_is_not_blamed_for_its_switchs_wrong_merge_block(wrong, oracle):
    finding = first(f"""%entry = OpLabel  OpSelectionMerge {wrong} None  OpSwitch %one %done 1 %case
        %case = OpLabel  OpSelectionMerge %rest None  OpBranchConditional %p %done %then
        %then = OpLabel  OpBranch %rest
        %rest = OpLabel  OpBranch %done
        %done = OpLabel  OpReturn""")
    assert finding.help == f"change the merge block of the switch at %entry from {wrong} to %done"


def test_a_continue_target_is_never_offered_as_a_merge_block(oracle):
    finding = first("""%entry = OpLabel  OpBranch %head
        %head = OpLabel  OpLoopMerge %done %step None  OpBranchConditional %p %test %done
        %test = OpLabel  OpBranchConditional %p %a %b
        %a = OpLabel  OpBranch %step
        %b = OpLabel  OpBranch %step
        %step = OpLabel  OpBranch %head
        %done = OpLabel  OpReturn""")
    assert finding.help.startswith("declare a selection at %test that merges at ")
    assert "merges at %step" not in finding.help


def test_an_endless_inner_loop_is_not_said_to_be_a_exit_of(oracle):
    finding = first("""%entry = OpLabel  OpBranch %head
        %head = OpLabel  OpLoopMerge %done %step None  OpBranchConditional %p %step %done
        %step = OpLabel  OpSelectionMerge %latch None  OpBranchConditional %p %spin %latch
        %latch = OpLabel  OpBranch %head
        %spin = OpLabel  OpLoopMerge %never %spin None  OpBranch %spin
        %never = OpLabel  OpUnreachable
        %done = OpLabel  OpReturn""")
    assert "the loop at %head holds an endless loop at %spin" in finding.message


def test_an_endless_inner_loop_gets_a_merge_block_that_never_runs(oracle):
    finding = first("""%entry = OpLabel  OpBranch %head
        %head = OpLabel  OpLoopMerge %done %step None  OpBranchConditional %p %step %done
        %step = OpLabel  OpSelectionMerge %latch None  OpBranchConditional %p %spin %latch
        %latch = OpLabel  OpBranch %head
        %spin = OpLabel  OpBranch %spin
        %done = OpLabel  OpReturn""")
    assert finding.message == "block %spin branches back to %spin, which has no OpLoopMerge"
    assert "declare a loop at %spin that merges at the new block %spin_merge" in finding.help
    assert "branch back to %head" not in finding.help + finding.advice.other_help


def test_a_wrong_declaration_is_blamed_and_not_the_branch_that_shows_it(oracle):
    text = complete("""%entry = OpLabel  OpSelectionMerge %join None  OpSwitch %zero %a 1 %b
        %a = OpLabel  OpBranch %shared
        %b = OpLabel  OpBranch %shared
        %shared = OpLabel  OpBranch %join
        %join = OpLabel  OpReturn""")
    finding = spvcfg.validate(text.encode()).findings[0]
    assert finding.message.startswith("the OpSelectionMerge of %entry names an unfit merge block")
    assert "OpSelectionMerge" in text.split("\n")[finding.source.line - 1]


def test_a_loop_header_with_two_merge_instructions_is_not_said_to_lack_one(oracle):
    text = complete("""%entry = OpLabel  OpBranch %head
        %head = OpLabel  OpLoopMerge %done %step None  OpSelectionMerge %join None
        OpBranchConditional %p %then %join
        %then = OpLabel  OpBranch %join
        %join = OpLabel  OpBranchConditional %p %step %done
        %step = OpLabel  OpBranch %head
        %done = OpLabel  OpReturn""")
    findings = spvcfg.validate(text.encode()).findings
    assert findings[0].message == "block %head has more than one merge instruction"
    assert not [each for each in findings if "no OpLoopMerge" in each.message]


def test_a_kill_in_a_continue_target_is_named(oracle):
    finding = first("""OpEntryPoint Fragment %main "main"  OpExecutionMode %main OriginUpperLeft
        %entry = OpLabel  OpBranch %head
        %head = OpLabel  OpLoopMerge %done %step None  OpBranchConditional %p %step %done
        %step = OpLabel  OpKill
        %done = OpLabel  OpReturn""")
    assert "continue target %step, which ends in OpKill" in finding.message


def test_an_irreducible_loop_is_called_that(oracle):
    finding = first("""%entry = OpLabel  OpBranchConditional %p %a %b
        %a = OpLabel  OpBranch %b
        %b = OpLabel  OpBranchConditional %p %a %done
        %done = OpLabel  OpReturn""")
    assert finding.message.startswith("the loop with the entries %a and %b is irreducible")


def test_each_fork_of_an_unstructured_function_gets_its_own_help(oracle):
    data = without_merges(shapes.build("ifs", 3, as_shader=True))
    causes = [each for each in spvcfg.validate(data).findings if each.caused_by is None]
    reader = following.Reader(data, causes[0].function.id)
    after = [reader.follow(each.help) for each in causes][-1]
    assert following.verdict(data, after) is None


def test_past_the_budget_the_rules_own_help_stands(monkeypatch):
    monkeypatch.setattr(trial_repair, "MOST_BLOCKS", 1)
    (finding,) = module_json(spvcfg.validate(INVALID))["findings"]
    assert (finding["edits"], finding["fixable"], "in a flag" in finding["help"]) == (
        [],
        True,
        True,
    )


def test_the_order_of_dead_blocks_is_no_headline_for_another_fault(oracle):
    text = complete("""%entry = OpLabel  OpLoopMerge %done %next None  OpBranch %done
        %early = OpLabel  OpSelectionMerge %early None  OpBranchConditional %p %early %done
        %dead = OpLabel  OpLoopMerge %done %early None  OpBranchConditional %p %done %dead
        %next = OpLabel  OpLoopMerge %entry %entry None  OpBranch %done
        %done = OpLabel  OpSelectionMerge %done None  OpSwitch %one %next""")
    first = spvcfg.validate(write("a.spvasm", text)).findings[0]
    steps = spvcfg.fix("a.spvasm", unsafe=True).repairs
    assert any("ahead of its continue target" in step.message for step in steps)
    assert "%early" not in first.message
