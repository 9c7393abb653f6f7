"""`spvcfg graph`: DOT, the pictures, and the page in a real browser."""

import re
from pathlib import Path
from xml.etree import ElementTree

import pytest

from bench import shapes

from helpers import EXAMPLES, INVALID, Vector, with_breaks_sent_further, with_hostile_text, write

SEARCH = (EXAMPLES / "search.frag.spv").read_bytes()
SHOWN = "\"'<script>&amp;]]>\\%0A"


def test_dot_needs_nothing_and_marks_the_fault(cli, no_tools):
    path = write("a.spv", INVALID)
    assert cli("graph", path, "-o", "a.dot") == (0, "", "")
    dot = Path("a.dot").read_text()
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
    assert (svg.count("\N{BALLOT X}") > 1) == is_broken


def test_names_stay_text_in_pictures(cli, program):
    program("dot")
    path = write("a.spv", with_hostile_text(INVALID))
    assert cli("graph", path, "-o", "a.svg").status == cli("graph", path, "-o", "a.png").status == 0
    elements = list(ElementTree.parse("a.svg").iter())
    assert sum(SHOWN in (element.text or "") for element in elements) == 9
    assert not [element for element in elements if element.tag.endswith("script")]
    assert Path("a.png").read_bytes().startswith(b"\x89PNG")


@pytest.fixture
def open_page(cli, program):
    program("dot")
    playwright = pytest.importorskip("playwright.sync_api")
    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(
            executable_path=program("chromium"), args=["--disable-gpu"]
        )
        page, events = browser.new_page(viewport={"width": 1400, "height": 900}), []
        page.on("request", lambda request: events.append(request.url))
        page.on("pageerror", lambda error: events.append(str(error)))
        page.on("console", lambda message: events.append(message.text))
        url = Path("page.html").absolute().as_uri()

        def open(data):
            assert cli("graph", write("<b>.spv", data), "-o", "page.html").status == 0
            page.goto(url)
            return page

        yield open
        browser.close()
        assert events == [url]


def test_a_click_lights_the_other_panes(open_page):
    page = open_page(with_breaks_sent_further(SEARCH))
    assert page.locator(".lit").count() == 0
    page.locator(".finding").nth(1).click()
    assert [page.locator(f"{kind}.lit").count() for kind in (".finding", ".node", ".block")] == [
        1,
        3,
        3,
    ]
    assert "OpBranch" in page.locator(".block.lit .guilty").inner_text()

    page.locator(".node", has_text="construct-exit").first.click()
    assert page.locator(".block.lit .guilty").count() == 1
    assert page.locator(".finding.lit").count() == 1

    page.locator(".block").first.click()
    assert [page.locator(f"{kind}.lit").count() for kind in (".finding", ".node", ".block")] == [
        0,
        1,
        1,
    ]


def test_the_picture_pans_and_zooms(open_page):
    page = open_page(INVALID)
    node = page.locator(".node").first
    start = node.bounding_box()
    page.click("#zoom-in")
    zoomed = node.bounding_box()
    assert zoomed["width"] == pytest.approx(1.4 * start["width"], rel=0.05)
    page.mouse.move(700, 450), page.mouse.down(), page.mouse.move(760, 480), page.mouse.up()
    assert node.bounding_box()["x"] == pytest.approx(zoomed["x"] + 60, abs=2)
    page.click("#fit")
    assert node.bounding_box() == pytest.approx(start, abs=1)


def test_names_stay_text_in_the_page(open_page):
    page = open_page(with_hostile_text(INVALID))
    assert (page.locator("script").count(), page.locator("h1").inner_text()) == (1, "<b>.spv")
    assert all(
        SHOWN in page.locator(pane).text_content() for pane in ("#findings", "#picture", "#listing")
    )
