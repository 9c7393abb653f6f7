"""`spvcfg graph`: DOT and the pictures."""

import re
from pathlib import Path
from xml.etree import ElementTree

import pytest

import spvcfg
from devtools.generators import shapes, unstructured

from helpers import (
    EXAMPLES,
    INVALID,
    WARNED,
    Vector,
    with_breaks_sent_further,
    with_hostile_text,
    write,
)

SEARCH = (EXAMPLES / "search.frag.spv").read_bytes()
SHOWN = "\"'<script>&amp;]]>\\%0A"


def test_dot_needs_nothing_and_marks_the_fault(cli, no_tools):
    path = write("a.spv", INVALID)
    assert cli("graph", path, "-o", "a.dot") == (0, "", "")
    dot = Path("a.dot").read_text(encoding="utf-8")
    assert re.findall(r'^label="(\w+) ', dot, re.M) == [
        "function",
        "loop",
        "loop",
        "continue",
        "continue",
    ]
    assert len(re.findall(r'-> b\d+ \[.*penwidth=4.*label=" . construct-exit"', dot)) == 1
    assert all(word in dot for word in ("legend", "style=dashed", "style=dotted", "dir=back"))
    status, _, err = cli("graph", path, "-o", "a.svg")
    assert (status, "install graphviz" in err, Path("a.svg").exists()) == (2, True, False)
    assert cli("graph", path, "-o", "a.jpg").status == 2


def test_a_varying_branch_has_its_own_shape_and_words(cli):
    dot = cli("graph", EXAMPLES / "blur.comp.spv").out
    blocks = [b for f in spvcfg.load(EXAMPLES / "blur.comp.spv").functions for b in f.blocks]
    marked = re.findall(r"^b\d+ .*branch varying.*shape=invhouse", dot, re.M)
    assert 0 < len(marked) < sum(len(block.successors) > 1 for block in blocks)


def test_faults_that_the_report_leaves_out_are_marked(cli):
    data = unstructured.without_merges(shapes.build("ifs", 30))
    assert spvcfg.validate(data).omitted == {"selection-structured": 10}
    dot = cli("graph", write("a.spv", data)).out
    in_lumps = sum(map(int, re.findall(r"(\d+) with a fault", dot)))
    assert len(re.findall(r"^b\d+ .*selection-structured", dot, re.M)) + in_lumps == 30


def test_dead_blocks_are_greyed_and_shared_merges_marked(cli):
    dot = cli("graph", Vector("report-nested-loops-share-merge").path).out
    assert len(re.findall(r"outer_next.*filled,dashed", dot)) == 1
    assert len(re.findall(r"->.*merge-unique", dot)) == 2


def test_which_functions_are_drawn(cli):
    def drawn(data, *flags):
        return re.findall(
            r'^label="function %\d+ (\w+)', cli("graph", write("a.spv", data), *flags).out, re.M
        )

    assert drawn(SEARCH) == ["main"]
    assert drawn(with_breaks_sent_further(SEARCH)) == ["nearest", "covered"]
    assert drawn(SEARCH, "--function", "covered") == ["covered"]


@pytest.mark.parametrize(
    "name", ["ifs", "loops", "nest", "nest-loops", "switch", "chain", "irreducible"]
)
@pytest.mark.parametrize("is_broken", [False, True])
def test_a_large_function_collapses(name, is_broken, cli, program):
    program("dot")
    data = shapes.build(name, 1000)
    path = write("a.spv", shapes.with_edge_broken(data) if is_broken else data)
    assert cli("graph", path, "-o", "a.svg").status == 0
    svg = Path("a.svg").read_text()
    assert svg.count('class="node"') < 130
    assert re.search(r">[\d,]+ blocks<", svg)
    assert (svg.count("\N{BALLOT X}") > 1) == bool(spvcfg.validate(path).findings)
    assert spvcfg.validate(path).valid != is_broken


def test_names_stay_text_in_pictures(cli, program):
    program("dot")
    path = write("a.spv", with_hostile_text(INVALID))
    assert cli("graph", path, "-o", "a.svg").status == cli("graph", path, "-o", "a.png").status == 0
    elements = list(ElementTree.parse("a.svg").iter())
    assert sum(SHOWN in (element.text or "") for element in elements) == 9
    assert not [element for element in elements if element.tag.endswith("script")]
    assert Path("a.png").read_bytes().startswith(b"\x89PNG")


def test_a_tooltip_is_not_read_as_escapes(cli, program):
    program("dot")
    data = with_hostile_text(INVALID).replace(b"a\x1b[31m", rb"\N\G\E")
    assert cli("graph", write("a.spv", data), "-o", "a.svg").status == 0
    links = (each.attrib.values() for each in ElementTree.parse("a.svg").iter())
    tips = [tip for each in links for tip in each if tip.startswith("%")]
    assert sum(r" \N\G\E" in tip for tip in tips) == 9
    edges = re.findall(r"->.*", cli("graph", write("b.spv", INVALID)).out)
    assert all(re.search(r'tooltip="%\d+ to %\d+"', edge) for edge in edges) and edges


def test_edges_have_labels_and_warnings_are_not_red(cli):
    labels = re.findall(r'label=" ([^"]+)"', cli("graph", EXAMPLES / "shade.frag.spv").out)
    assert {"default", "0", "2", "false, break"} <= set(labels)
    assert "#c00000" in cli("graph", write("a.spv", INVALID)).out
    assert "#c00000" not in cli("graph", write("b.spv", WARNED)).out


def test_graphviz_has_a_time_limit(cli, program, monkeypatch):
    program("dot")
    monkeypatch.setattr("spvcfg._views.graphviz._TIMEOUT", 1e-6)
    status, _, err = cli("graph", write("a.spv", INVALID), "-o", "a.png")
    assert (status, "took over" in err, ".html" in err) == (2, True, True)
