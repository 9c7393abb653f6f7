"""The page, in a real browser."""

import json
import re
from itertools import combinations, pairwise
from pathlib import Path
from random import Random

import pytest

import spvcfg
from devtools.generators import shapes, unstructured

from helpers import (
    ALL_VECTORS,
    EXAMPLES,
    INVALID,
    WARNED,
    Vector,
    edited_modules,
    with_breaks_sent_further,
    with_hostile_text,
    write,
)

SEARCH, SHADE = ((EXAMPLES / f"{name}.frag.spv").read_bytes() for name in ("search", "shade"))
BROKEN = with_breaks_sent_further(SEARCH)
SHOWN = "\"'<script>&amp;]]>\\%0A"
# What the panes show, with the place of the selected block within the picture's frame.
STATE = """() => {
  const one = (selector) => document.querySelector(selector), node = one(".node.selected");
  const [box, frame] = [node, one("#frame")].map((each) => each?.getBoundingClientRect());
  const isInside = box && box.left >= frame.left - 1 && box.top >= frame.top - 1
    && box.right <= frame.right + 1 && box.bottom <= frame.bottom + 1;
  return {
    block: isInside ? Number(node.dataset.block) : null,
    row: one('#listing [data-mark="selected"]')?.textContent,
    line: one('#source [data-mark="selected"]')?.textContent,
    function: Number(one("#functions").value),
  };
}"""
VISIT = f"""(places) => places.map((place) => {{
  history.replaceState(null, "", place);
  dispatchEvent(new PopStateEvent("popstate"));
  return ({STATE})();
}})"""


@pytest.fixture(scope="module")
def browser(program):
    playwright = pytest.importorskip("playwright.sync_api")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=program("chromium"), args=["--disable-gpu"])


@pytest.fixture
def open_page(cli, browser):
    """The page may fetch nothing, and must have no error."""
    page, events = browser.new_page(viewport={"width": 1400, "height": 900}), []
    page.on("request", lambda request: events.append(request.url))
    page.on("pageerror", lambda error: events.append(error.stack))
    page.on("console", lambda message: events.append(message.text))
    urls = []

    def open(data, *flags):
        path = Path(f"{len(urls)}.html").absolute()
        assert cli("graph", write("<b>.spv", data), "-o", path, *flags).status == 0
        urls.append(path.as_uri())
        page.goto(urls[-1])
        return page

    yield open
    page.close()
    assert {event.partition("#")[0] for event in events} == set(urls)


def state(page):
    return page.evaluate(STATE)


def described(page):
    return json.loads(page.locator("#description").text_content())


def test_it_needs_no_graphviz_and_has_what_inspect_gives(cli, no_tools):
    assert cli("graph", write("a.spv", SEARCH), "-o", "a.html").status == 0
    data = json.loads(re.search(r'json">(.*?)</script>', Path("a.html").read_text("utf-8"))[1])
    inspected = json.loads(cli("inspect", "a.spv", "--format", "json").out)["functions"]
    for ours, theirs in zip(data["before"]["functions"], inspected, strict=True):
        assert ours["edges"] == theirs["edges"]
        assert all(
            a.items() >= b.items() for a, b in zip(ours["blocks"], theirs["blocks"], strict=True)
        )


def test_a_finding_is_shown_readably_with_its_legal_targets(open_page):
    page = open_page(BROKEN)
    for _ in range(9):
        page.click("#zoom-out")
    page.locator(".finding").nth(1).click()
    finding, shown = spvcfg.validate(BROKEN).findings[1], state(page)
    assert (shown["block"], shown["function"]) == (finding.blocks[0].id, finding.function.id)
    assert ("OpBranch" in shown["row"], finding.source.text in shown["line"]) == (True, True)
    assert page.locator(".node.selected text").first.bounding_box()["height"] >= 10
    targets = {f"%{each.get_attribute('data-block')}" for each in page.locator(".target").all()}
    assert targets == set(re.findall(r"(%\d+) \(to ", finding.advice.other_help)) != set()
    assert page.locator(".edge.error.lit").count() == 1


def test_graph_listing_and_source_stay_in_step(open_page):
    page = open_page(SHADE)
    page.locator(".node", has_text="discard").click()
    assert (state(page)["row"], "discard" in state(page)["line"]) == ("%21 = OpLabel", True)
    page.locator("#source .row", has_text="c *= 0.5").click()
    assert state(page)["block"] == 54
    page.locator("#listing .row", has_text="OpBranch %56").locator("a").click()
    assert (state(page)["block"], state(page)["row"]) == (56, "%56 = OpLabel")


def test_edges_are_labelled_and_can_be_followed(open_page):
    page = open_page(SHADE)
    labels = set(page.locator(".edge text").all_text_contents())
    assert labels == {"", "default", "0", "1", "2", "true", "false"}
    edge = page.locator('[data-edge="56 55"]')
    assert (
        edge.locator("title").text_content() == "%56 \N{RIGHTWARDS ARROW} %55 (false, loop-break)"
    )
    for block in (55, 56):
        edge.locator("text").click()
        assert state(page)["block"] == block
    page.locator("#edges .link", has_text="%53").click()
    assert state(page)["block"] == 53


def test_constructs_open_and_close_in_place(open_page):
    page = open_page(SEARCH, "--function", "nearest")
    page.click("#zoom-in")
    loop, everything = page.locator('[data-construct="loop 34"]'), page.locator(".node").count()
    corner = loop.bounding_box()
    for is_open in (False, True):
        loop.locator(".handle text").first.click()
        assert (page.locator(".node").count() == everything) == is_open
        now = loop.bounding_box()
        assert (now["x"], now["y"]) == pytest.approx((corner["x"], corner["y"]), abs=2)
    page.click("#close-all")
    assert page.locator(".closed").all_text_contents()[0].endswith("11 blocks")
    page.click("#open-all"), page.click("#fit")
    assert page.locator(".node").count() == 13


def test_search_by_id_name_or_instruction(open_page):
    page = open_page(SEARCH)
    for query, row in (("44", "%44 = OpLabel"), ("COVERED(", "%covered ="), ("FMin", "FMin")):
        page.fill("#search", query), page.press("#search", "Enter")
        assert row in state(page)["row"]
    page.fill("#search", "oploopmerge")
    assert page.locator("#matches p").text_content() == "4 found"
    page.locator(".match").nth(1).click()
    assert state(page)["block"] == 34


def test_the_address_keeps_the_selection_and_its_history(open_page):
    page = open_page(SEARCH)
    page.select_option("#functions", "12")
    page.locator('[data-block="38"]').click(), page.locator('[data-block="35"]').click()
    for button, block in (("#back", 38), ("#forward", 35)):
        page.click(button)
        page.wait_for_selector(f'.selected[data-block="{block}"]')
    page.reload()
    assert (state(page)["block"], state(page)["function"]) == (35, 12)
    assert page.evaluate(VISIT, ["#finding=9&block=x&row=1e9&function=&after"])[0]["block"] is None


def test_the_keyboard_pans_zooms_and_selects(open_page):
    page = open_page(BROKEN)
    node = page.locator('[data-block="44"]')
    before = node.bounding_box()
    page.keyboard.press("ArrowDown"), page.keyboard.press("+")
    assert node.bounding_box()["width"] == pytest.approx(1.4 * before["width"], rel=0.05)
    for key, block in (("u", 35), ("2", 45), ("k", 44), ("j", 45)):
        page.keyboard.press(key)
        assert state(page)["block"] == block
    page.focus("#functions"), page.keyboard.press("o")
    assert page.locator(".closed.selected").count() == 1
    page.keyboard.press("n")
    assert page.url.endswith("#finding=1")


def test_dragging_the_overview_and_the_bounds_of_zoom(open_page):
    page = open_page(shapes.build("ifs", 200))
    node, frame = page.locator(".node").first, page.locator("#frame").bounding_box()
    start, toolbar = node.bounding_box(), page.locator("main nav").bounding_box()
    assert start["y"] > frame["y"] >= toolbar["y"] + toolbar["height"]
    page.mouse.move(500, 450), page.mouse.down(), page.mouse.move(560, 480), page.mouse.up()
    assert node.bounding_box()["x"] == pytest.approx(start["x"] + 60, abs=2)
    first = node.get_attribute("data-block")
    page.locator("#overview").click()
    assert int(node.get_attribute("data-block")) > int(first) + 200
    page.keyboard.type("-" * 20)
    fitted = page.locator("#world").get_attribute("transform").split()[0]
    assert (
        page.locator("#world").bounding_box()["height"]
        <= page.locator("#frame").bounding_box()["height"]
    )
    for key, scale in (("+", "scale(2.5)"), ("-", fitted)):
        page.keyboard.type(key * 20)
        assert page.locator("#world").get_attribute("transform").startswith(scale)


def test_before_and_after_a_repair(open_page):
    page = open_page(BROKEN)
    page.click("#after")
    assert (page.locator(".finding").count(), state(page)["block"]) == (0, 44)
    assert page.locator("#summary b").text_content().endswith("4 changes in 2 of 3 functions")
    assert page.locator(".node.added").all_text_contents()[0].count("+ %119") == 1
    assert "OpBranch %119OpBranch %26" in page.locator(".row.changed").all_text_contents()
    page.reload(), page.keyboard.press("r")
    assert (page.locator(".added").count(), page.locator(".finding").count()) == (0, 2)
    assert open_page(SEARCH).locator("#after").is_hidden()


def test_themes_and_severities_have_their_own_colours(open_page):
    colours = set()
    for data in (INVALID, WARNED):
        page = open_page(data)
        for theme in ("light", "dark"):
            page.emulate_media(color_scheme=theme)
            colours.add(page.eval_on_selector(".finding b", "(b) => getComputedStyle(b).color"))
    assert len(colours) == 4


def test_a_narrow_window_has_one_pane_at_a_time(open_page):
    page = open_page(BROKEN)
    page.set_viewport_size({"width": 400, "height": 800})
    page.reload()
    assert page.locator("#frame").bounding_box()["width"] > 340
    assert (state(page)["block"], page.locator("#listing").is_hidden()) == (44, True)
    page.click("#to-listing")
    pane, row = page.locator("#listing"), page.locator('#listing [data-mark="selected"]')
    page.evaluate("() => new Promise((done) => requestAnimationFrame(() => setTimeout(done)))")
    assert 0 < row.bounding_box()["y"] - pane.bounding_box()["y"] < pane.bounding_box()["height"]


def test_long_instructions_are_whole_and_text_can_be_selected(open_page):
    page = open_page(shapes.build("switch", 300))
    row = page.locator("#listing .row", has_text="OpSwitch")
    assert len(row.text_content().split()) == 603
    page.locator("#listing .row", has_text="OpSelectionMerge").dblclick(position={"x": 60, "y": 9})
    assert page.evaluate("getSelection().toString()") == "OpSelectionMerge"


def test_names_and_source_stay_text(open_page):
    page = open_page(with_hostile_text(INVALID).replace(b"{0}[x](y)", b"</script>"))
    assert (page.locator("script").count(), page.locator("h1").text_content()) == (2, "<b>.spv")
    page.fill("#search", "<script>")
    for pane in ("#findings", "#world", "#listing", "#source", "#matches"):
        assert SHOWN[2:-4] in page.locator(pane).text_content(), pane


def test_every_finding_of_every_vector_has_its_row_and_block(open_page):
    seen = set()
    for vector in ALL_VECTORS:
        findings = spvcfg.validate(vector.data).findings
        rules = {finding.rule for finding in findings}
        if rules <= seen or "malformed-module" in rules:
            continue
        seen |= rules
        page = open_page(vector.data)
        shown = page.evaluate(VISIT, [f"#finding={n}" for n in range(len(findings))])
        for finding, now in zip(findings, shown, strict=True):
            guilty = [row.text.strip() for row in finding.display.listing if row.is_guilty]
            # A report clips a long instruction, and the page does not.
            shown_words = iter(now["row"].split())
            kept = [*guilty, ""][0].removesuffix("...").split()
            is_shown = (any(each.startswith(word) for each in shown_words) for word in kept)
            assert all(is_shown), vector.name
            is_in_block = finding.blocks and finding.function and finding.rule != "function-order"
            assert now["block"] or not is_in_block, vector.name
    assert len(seen) > 65


@pytest.mark.parametrize(
    "data",
    [
        lambda: shapes.with_edge_broken(shapes.build("ifs", 3333)),
        lambda: shapes.build("nest-loops", 1000),
        lambda: shapes.misdeclared(3000, is_shared=False),
        lambda: shapes.build("functions", 30),
    ],
)
def test_blocks_and_findings_of_large_modules_can_be_reached(data, open_page):
    page = open_page(data())
    before = described(page)["before"]
    blocks = [(f["id"], block["id"]) for f in before["functions"] for block in f["blocks"]]
    chosen = [*Random(0).sample(blocks, 12), blocks[-1]]
    shown = page.evaluate(VISIT, [f"#function={function}&block={id}" for function, id in chosen])
    assert [(each["function"], each["block"]) for each in shown] == chosen
    assert page.locator(".finding").count() == len(before["findings"])
    if before["findings"]:
        page.locator(".finding").last.click()
        assert state(page)["block"] == before["findings"][-1]["blocks"][0]


def test_no_blocks_overlap_and_no_edge_crosses_one(open_page):
    random, edges = Random(0), 0
    programs = [unstructured.module(unstructured.program(random, 12)) for _ in range(5)]
    for data in [*programs, *edited_modules(10), Vector("case-order").data]:
        page = open_page(data)
        page.click("#open-all"), page.keyboard.type("f" + "-" * 9)
        boxes, wires = page.evaluate("""() => [
          [...document.querySelectorAll(".node")].map((node) => {
            const {e, f} = node.transform.baseVal[0].matrix, {width, height} = node.firstChild;
            return [e + 1, f + 1, e + width.baseVal.value - 1, f + height.baseVal.value - 1];
          }),
          [...document.querySelectorAll(".wire")].map((wire) => wire.getAttribute("d")),
        ]""")
        lines = []
        for wire in wires:
            numbers = [*map(float, re.findall(r"-?[\d.]+", wire))]
            for (a, b), (c, d) in pairwise(zip(numbers[::2], numbers[1::2], strict=True)):
                assert a == c or b == d
                lines.append((min(a, c), min(b, d), max(a, c), max(b, d)))
        pairs = [*combinations(boxes, 2), *((box, line) for box in boxes for line in lines)]
        assert not [
            (a, b) for a, b in pairs if a[0] < b[2] and b[0] < a[2] and a[1] < b[3] and b[1] < a[3]
        ]
        edges += len(wires)
    assert edges > 150
