"""What a finding says: source lines, folding, help, and the cap on their number."""

import subprocess
from concurrent.futures import ThreadPoolExecutor
from random import Random
from statistics import mean, median

import pytest

import spvcfg
from devtools.generators import shapes
from devtools.generators.fragments import complete
from spvcfg._generate.mutate import GRAPH_EDITS, edit
from spvcfg._ir.rewriter import Rewriter
from spvcfg._module.module import open_module
from spvcfg._module.source_lines import Sources

from helpers import (
    ALL_VECTORS,
    EXAMPLES,
    Vector,
    rules_of,
    with_breaks_sent_further,
    with_source,
    write,
)


def causes(report):
    return [finding for finding in report.findings if finding.caused_by is None]


@pytest.mark.parametrize("debug", ["-g", "-gVS"])
@pytest.mark.parametrize("env", ["vulkan1.0", "vulkan1.3"])
def test_two_bad_breaks_are_quoted_at_their_own_lines(debug, env, program):
    write("search.frag", (EXAMPLES / "search.frag").read_bytes())
    command = [program("glslang"), "--target-env", env, debug, "search.frag", "-o", "search.spv"]
    subprocess.run(command, check=True, capture_output=True)
    with open("search.spv", "rb") as stream:
        report = spvcfg.validate(with_breaks_sent_further(stream.read()))
    assert [
        (f.function.name, f.source.file, f.source.line, f.source.text.strip())
        for f in causes(report)
    ] == [
        ("nearest(vf2;", "search.frag", 11, "break; // close enough"),
        ("covered(vf2;", "search.frag", 23, "break; // opaque already"),
    ]
    assert "23 |                 break; // opaque already" in str(report)


@pytest.mark.parametrize("debug", ["-g", "-gVS"])
def test_a_long_source_is_followed_through_its_continuations(debug, program):
    first, rest = (EXAMPLES / "search.frag").read_text().split("\n", 1)
    write(
        "long.frag",
        first + "\n" + "// ünïcode padding, to pass one instruction's limit\n" * 6000 + rest,
    )
    subprocess.run([program("glslang"), "-V", debug, "long.frag", "-o", "long.spv"], check=True)
    with open("long.spv", "rb") as stream:
        source = spvcfg.validate(with_breaks_sent_further(stream.read())).findings[0].source
    assert (source.line, source.text.strip()) == (6011, "break; // close enough")


def with_lines(text, marks):
    return spvcfg.validate(with_source(text, marks)).findings[0].source


def test_line_directives_renumber_the_source():
    assert with_lines("one\r\n#line 40\r\nforty\r\nnext", [(3, 41)]) == spvcfg.Source(
        "a.hlsl", 41, 3, "next"
    )


@pytest.mark.parametrize(
    ("text", "line", "quoted"),
    [
        ("#define A\n#define B\n// why\n#line 1\nfirst\nsecond\nthird", 2, "second"),
        ("#define A\n#define B\n// why\n#line 1\nfirst\nsecond\nthird", 3, "third"),
        ("early\n#line 1\nlate\nlater", 1, None),
        ("early\n#line 1\nlate\nlater", 2, "later"),
        ("#version 150\n#line 10\neleven\ntwelve", 11, "eleven"),
        ("#version 330\n#line 10\nten\neleven", 11, "eleven"),
        ("#version 310 es\n#line 10\nten\neleven", 11, "eleven"),
        ("#if 0\n#line 4\n#endif\nfour\nfive", 5, "five"),
        ("#if 0\n#if 1\n#line 1\n#endif\n#else\n#line 20\n#endif\nhere", 21, "here"),
        ("/*\n#line 3\n*/\nfour\nfive", 4, "four"),
        ("// a \\\n#line 2\nthree\nfour", 3, "three"),
        ('f("/*");\n#line 7\nseven', 7, "seven"),
        ("one\n#line BASE\nanywhere", 1, None),
        ("#line 2 + 1\nthree", 2, None),
        ("#ifdef A\n#line 4\n#endif\nfour or five\nfive or six", 5, None),
        ("#ifdef A\n#line 4\n#endif\nfour or five\nfive or six", 4, "four or five"),
        ('#line 1 "b.hlsl"\nother\n#line 1 "a.hlsl"\nours', 1, "ours"),
    ],
)
def test_a_quoted_line_is_the_right_one_or_none(text, line, quoted):
    assert with_lines(text, [(3, line)]).text == quoted


@pytest.mark.parametrize("version", ["150", "450", "310 es"])
@pytest.mark.parametrize("debug", ["-g", "-gVS"])
def test_glslangs_own_numbering_is_followed(version, debug, program):
    body = "void main() {\nif (gl_FragCoord.x > 1.0)\n  discard;\n}\n"
    write("a.frag", f"#version {version}\n" + "#define A 1\n" * 6 + "#line 1\n" + body)
    subprocess.run([program("glslang"), "-V", debug, "a.frag", "-o", "a.spv"], check=True)
    blocks = spvcfg.load("a.spv").functions[0].blocks
    (kill,) = (block for block in blocks if block.instructions[-1].opname == "OpKill")
    assert kill.source.text == "  discard;"


@pytest.mark.parametrize(
    ("marks", "line"),
    [
        ("debug OpNoLine", 1),
        ("core no-debug", 7),
        ("debug no-debug", None),
        ("core debug no-debug", 7),
    ],
)
def test_each_kind_of_line_ends_only_its_own(marks, line, oracle):
    spelled = {
        "core": "OpLine %file 7 0",
        "debug": "%d = OpExtInst %void %set DebugLine %source %one %one %zero %zero",
        "no-debug": "%n = OpExtInst %void %set DebugNoLine",
    }
    text = complete(f"""%set = OpExtInstImport "NonSemantic.Shader.DebugInfo.100"
        %file = OpString "a.hlsl"  %source = OpExtInst %void %set DebugSource %file
        %entry = OpLabel  {"  ".join(spelled.get(mark, mark) for mark in marks.split())}
        OpBranch %entry""")
    source = spvcfg.load(oracle.assemble(text.encode(), "spv1.6", False)).functions[0].entry.source
    assert (source and source.line) == line


def test_a_string_that_is_named_often_is_decoded_once():
    module = open_module((EXAMPLES / "blur.comp.spv").read_bytes())
    sources = Sources(module.code)
    first, second = (sources.of(module.graph.block(number).last) for number in (0, 1))
    assert first.file is second.file


def test_a_line_ends_with_its_block_or_with_no_line():
    assert with_lines("one", [(2, 1)]) is None
    assert with_lines("one", [(3, 1), (3, 0)]) is None
    assert with_lines("one", [(3, 7)]) == spvcfg.Source("a.hlsl", 7, 3, None)


def test_an_exit_names_both_ends_the_header_and_the_legal_targets(oracle):
    (finding,) = spvcfg.validate(Vector("construct-exit-outer-loop-merge").source).findings
    assert "not via a structured exit" in finding.message
    assert [block.name for block in finding.blocks] == ["body", "exit", "inner"]
    assert "which tests a flag to choose between them" in finding.help
    assert (
        "= help: or, though this changes where control goes: from here a branch may go to "
        "%after (to leave the loop) or %latch (to continue)\n"
    ) in str(spvcfg.validate(Vector("construct-exit-outer-loop-merge").source))


def test_a_dominance_fault_shows_a_path_around_the_definition():
    (finding,) = spvcfg.validate(Vector("report-value-used-after-early-break").data).findings
    assert finding.notes == ("this path avoids %work: %start -> %head -> %done",)


def test_one_mistake_folds_and_keeps_its_consequences():
    cause, *consequences = spvcfg.validate(Vector("merge-unique").data).findings
    assert (cause.rule, cause.caused_by) == ("merge-unique", None)
    assert {(f.rule, f.caused_by) for f in consequences} == {
        ("nested-merge", 0),
        ("header-dominates-merge", 0),
    }


def test_two_bad_breaks_to_one_phi_stay_two_errors(oracle):
    text = complete("""
        %entry = OpLabel  OpBranch %outer
        %outer = OpLabel  OpLoopMerge %done %outer_next None  OpBranchConditional %p %inner %done
        %inner = OpLabel  OpLoopMerge %after %next None  OpBranch %a
        %a = OpLabel  OpBranchConditional %p %done %b
        %b = OpLabel  OpBranchConditional %p %done %next
        %next = OpLabel  OpBranchConditional %p %inner %after
        %after = OpLabel  OpBranch %outer_next
        %outer_next = OpLabel  OpBranch %outer
        %done = OpLabel  %x = OpPhi %int %zero %outer  OpReturn""")
    report = spvcfg.validate(text.encode())
    assert [finding.blocks[0].name for finding in causes(report)] == ["a", "b"]
    assert rules_of(report) == ["construct-exit", "construct-exit", "phi-count"]


def test_single_edits_read_as_one_error_at_the_edited_block():
    random, results = Random(0), []
    modules = [open_module(path.read_bytes()) for path in sorted(EXAMPLES.glob("*.frag.spv"))]
    modules = [module for module in modules if not module.facts.noted]
    while len(results) < 400:
        edited, block = edit(random.choice(modules), random, GRAPH_EDITS, mend_phis=False)
        shown = [f for f in causes(spvcfg.validate(edited)) if f.severity == "error"]
        if shown:
            results.append(
                (
                    len(shown),
                    f"%{block.id}" in shown[0].message.replace(":", " ").replace(",", " ").split(),
                )
            )
    assert median(count for count, _ in results) == 1
    assert mean(is_named for _, is_named in results) >= 0.9


def test_a_broken_function_hides_no_other():
    module = open_module(with_breaks_sent_further((EXAMPLES / "search.frag.spv").read_bytes()))
    rewriter = Rewriter(module)
    rewriter.detach(rewriter.module.functions[1].blocks[0].last)
    findings = spvcfg.validate(rewriter.encode()).findings
    assert [(f.rule, f.function.name) for f in findings] == [
        ("block-terminated", "nearest(vf2;"),
        ("construct-exit", "covered(vf2;"),
    ]


def test_twenty_findings_a_rule_are_listed_and_the_rest_counted():
    report = spvcfg.validate(shapes.build("violations", 500))
    assert (len(report.findings), report.omitted) == (20, {"construct-exit": 480})
    assert "480 more construct-exit findings not listed" in str(report)


def test_validate_is_safe_in_threads():
    modules = [vector.data for vector in ALL_VECTORS if len(vector.data) < 9999]
    alone = [spvcfg.validate(data).findings for data in modules]
    with ThreadPoolExecutor(8) as pool:
        together = [report.findings for report in pool.map(spvcfg.validate, modules * 4)]
    assert together == alone * 4
