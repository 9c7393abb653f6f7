"""Reviewing a repair and following uniformity on a production shader, in Chromium and Firefox."""

import json
import re
import subprocess
from itertools import islice

import pytest

import spvcfg
from devtools.generators import unstructured
from devtools.paths import CHECKOUT
from spvcfg._base.options import DEFAULTS
from spvcfg._binary import op
from spvcfg._binary.words import pack
from spvcfg._cli.main import main
from spvcfg._inputs.forms import units_at
from spvcfg._module.module import open_module

LIBRARY = CHECKOUT / "build/bench/llama/lib/libggml-vulkan.so"
GECKODRIVER = CHECKOUT / "build/geckodriver/bin/geckodriver"
# Of the library's shaders. The first has several functions; the second, of 208 blocks,
# needs --unsafe once its merges are gone; the third gets a warning.
ATTENTION, DOUBTFUL, WARNED = 157, 280, 2114
ENTER, ESCAPE, RIGHT = "\ue007", "\ue00c", "\ue014"
CALLING = """#version 450
layout(local_size_x = 64) in;
layout(binding = 0) buffer Data { uint count; uint values[]; };
void settle() {
    barrier();
}
void main() {
    if (gl_GlobalInvocationID.x < count)
        settle();
    values[0] = 7u;
}
"""
FAULTY = """#version 450
layout(local_size_x = 64) in;
layout(binding = 0) buffer Data { uint values[]; };
layout(push_constant) uniform Given { uint count; };
shared uint tile[64];
void main() {
    uint t = gl_LocalInvocationIndex, sum;
    barrier();
    if (t < 32u)
        tile[t] = values[t];
    else if (count == 7u)
        values[t] = tile[t - 32u];
    barrier();
    if (count > 9u)
        sum = 1u;
    values[64] = sum;
    for (uint k = 5u; k >= 0u; --k)
        values[k] = 0u;
}
"""
CURABLE = """#version 450
layout(local_size_x = 64) in;
layout(binding = 0) buffer Data { uint values[]; };
shared uint tile[64];
void main() {
    tile[gl_LocalInvocationIndex] = values[gl_LocalInvocationIndex];
    values[gl_LocalInvocationIndex] = tile[gl_LocalInvocationIndex ^ 1u];
}
"""
HEAD = FAULTY[: FAULTY.index("void main")] + "#define t gl_LocalInvocationIndex\n"
BODIES = {
    "callee": """uint fetch(uint i) {
        if (i % 2u == 0u)
            return values[i];
        return 7u;
    }
    void sync() {
        barrier();
    }
    void main() {
        if (t >= count)
            return;
        tile[t] = fetch(t);
        sync();
        values[t] = tile[63u - t];
    }""",
    "searched": """shared uint n;
    void main() {
        tile[t + 4u] = 1u;
        values[t + 1u] = values[t];
        if (t == 0u) atomicExchange(n, 0u);
        atomicAdd(n, 1u);
        values[t + 99u] = 1u << t;
    }""",
    "assumed": """void main() {
        uint slot = values[t];
        tile[slot] = t;
    }""",
    "undecided": """shared uint n;
    void main() {
        if (t == 0u) n = 0u;
        barrier();
        tile[t] = t;
        memoryBarrierShared();
        if (atomicAdd(n, t + 1u) + t + 1u == 2080u) {
            memoryBarrierShared();
            values[0] = tile[0];
        }
    }""",
    "unchecked": """layout(constant_id = 0) const uint STEP = 2u;
    void main() {
        uint first = t * STEP;
        tile[first] = t;
    }""",
    "forced": """void main() {
        tile[t] = t;
        if ((count * 2654435761u ^ count >> 7) != 12345u)
            barrier();
        values[t] = tile[0];
    }""",
    "pairs": """shared uint other[8][8];
    void main() {
        uvec2 p = gl_LocalInvocationID.xy;
        tile[t] = t;
        other[p.y][p.x] = t;
        uint sum = tile[63u - t];
        sum += other[p.x][p.y];
        values[t] = sum;
        while (true) {
            if (count > 3u) values[t] += 1u;
        }
    }""",
}
LAPTOP = 1280, 800


def damaged(data):
    """Some arms skip the rest of the selection around their own."""
    module = open_module(data)
    words, blocks = list(module.code.words), module.graph.functions[0].blocks
    inner = [b for b in blocks if b.last.opcode == op.Branch and b.innermost and b.innermost.parent]
    for block in inner:
        outer = block.innermost.parent
        goal, own = outer.header.merge, block.successors[0]
        is_free = not goal.holds(op.Phi) and not own.holds(op.Phi) and own.predecessor_count > 1
        if is_free and block.innermost.kind == outer.kind == "selection":
            words[block.last.offset + 1] = goal.id
    return pack(words)


@pytest.fixture(scope="module")
def pages(tmp_path_factory, program):
    if not LIBRARY.exists():
        pytest.skip("llama.cpp's shaders are not installed; `make test` fetches them")
    folder = tmp_path_factory.mktemp("pages")
    units = list(islice(units_at(str(LIBRARY), DEFAULTS, None), WARNED + 1))
    shader = units[ATTENTION].binary()
    modules = {"valid": shader, "bare": unstructured.without_merges(shader)}
    modules |= {"damaged": damaged(shader)}
    texts = {name: HEAD + body for name, body in BODIES.items()}
    texts["pairs"] = texts["pairs"].replace(
        "local_size_x = 64", "local_size_x = 8, local_size_y = 8"
    )
    for name, text in {"calling": CALLING, "faulty": FAULTY, "curable": CURABLE, **texts}.items():
        (folder / f"{name}.comp").write_text(text)
        command = program("glslang"), "-V", "-g", f"{name}.comp", "-o", f"{name}.spv"
        subprocess.run(command, cwd=folder, check=True, capture_output=True)
        modules[name] = (folder / f"{name}.spv").read_bytes()
    command = program("glslang"), "-V", "pairs.comp", "-o", "plain.spv"
    subprocess.run(command, cwd=folder, check=True, capture_output=True)
    modules["plain"] = (folder / "plain.spv").read_bytes()
    modules["bad-break"] = (CHECKOUT / "docs/bad-break.spv").read_bytes()
    modules["warned"] = units[WARNED].binary()
    modules["doubtful"] = unstructured.without_merges(units[DOUBTFUL].binary())
    for name, data in modules.items():
        (folder / f"{name}.spv").write_bytes(data)
        assert main(["graph", f"{folder / name}.spv", "-o", f"{folder / name}.html"]) == 0
    return folder, modules


@pytest.fixture(scope="module", params=["chromium", "firefox"])
def browser(request, program):
    """With the list of all that the console has shown."""
    webdriver = pytest.importorskip("selenium.webdriver")
    if request.param == "chromium":
        options, service = (
            webdriver.ChromeOptions(),
            webdriver.ChromeService(program("chromedriver")),
        )
        options.binary_location, start = program("chromium"), webdriver.Chrome
        options.arguments.extend(["--headless", "--no-sandbox", "--disable-gpu"])
    else:
        options, service = (
            webdriver.FirefoxOptions(),
            webdriver.FirefoxService(program(str(GECKODRIVER))),
        )
        options.binary_location, start = program("firefox-esr"), webdriver.Firefox
        options.arguments.append("-headless")
    options.enable_bidi, said = True, []
    with start(options=options, service=service) as driver:
        driver.script.add_console_message_handler(said.append)
        driver.script.add_javascript_error_handler(said.append)
        yield driver, said


class Page:
    def __init__(self, driver, folder):
        self.driver, self.folder = driver, folder

    def open(self, name, address="", size=(1400, 1000)):
        self.driver.get("about:blank")
        self.driver.set_window_size(*size)
        self.driver.get(f"{(self.folder / name).as_uri()}.html{address}")
        self.data = json.loads(self.text("#description"))

    def run(self, script, *arguments):
        return self.driver.execute_script(script, *arguments)

    def texts(self, selector):
        script = "return [...document.querySelectorAll(arguments[0])].map((e) => e.textContent)"
        return self.run(script, selector)

    def text(self, selector):
        return [*self.texts(selector), None][0]

    def find(self, selector, number=0):
        return self.driver.find_elements("css selector", selector)[number]

    def box(self, selector):
        script = "return document.querySelector(arguments[0]).getBoundingClientRect().toJSON()"
        return self.run(script, selector)

    def actions(self):
        return pytest.importorskip("selenium.webdriver").ActionChains(self.driver, duration=0)

    def press(self, keys):
        self.actions().send_keys(keys).perform()

    def search(self, text):
        self.find("#search").clear()
        self.find("#search").send_keys(text)

    def is_in_view(self, selector, pane):
        inner, outer = self.box(selector), self.box(pane)
        is_across = outer["left"] - 1 <= inner["left"] < outer["right"]
        return is_across and outer["top"] - 1 <= inner["top"] < outer["bottom"]

    def blocks_in_view(self):
        ids = self.run("return [...document.querySelectorAll('.node')].map((e) => e.dataset.block)")
        return {int(id) for id in ids if self.is_in_view(f'[data-block="{id}"]', "#frame")}

    def open_finding(self, name, rule, size=LAPTOP):
        self.open(name, size=size)
        rules = [each["rule"] for each in self.data["before"]["findings"]]
        self.open(name, f"#finding={rules.index(rule)}", size)

    def wait_until(self, holds):
        wait = pytest.importorskip("selenium.webdriver.support.wait").WebDriverWait
        wait(self.driver, 20).until(lambda _: holds())

    @property
    def row(self):
        return self.text('#listing [data-mark="selected"]')

    @property
    def block(self):
        assert self.is_in_view(".node.selected", "#frame")
        return int(self.find(".node.selected").get_attribute("data-block"))

    @property
    def address(self):
        return self.driver.current_url.partition("#")[2]


@pytest.fixture
def page(browser, pages):
    driver, said = browser
    said.clear()
    yield Page(driver, pages[0])
    driver.get("about:blank")
    assert not said


def test_an_error_in_the_console_is_noticed(browser, page):
    page.open("calling")
    page.run("console.warn('seen')")
    wait = pytest.importorskip("selenium.webdriver.support.wait").WebDriverWait
    wait(page.driver, 20).until(lambda _: browser[1])
    assert len(browser[1]) == 1
    browser[1].clear()


def test_a_review_starts_with_a_summary_and_each_change_leads_to_its_place(page, pages):
    page.open("bare")
    result = spvcfg.fix(pages[1]["bare"], unsafe=True)
    assert len(page.data["before"]["functions"][0]["blocks"]) > 200
    page.find("#after").click()
    assert page.is_in_view("#summary", "aside")
    assert f"`spvcfg fix` makes {len(result.repairs)} changes" in page.text("#summary")
    assert f"instructions: {len(result.repairs)} new" in page.text("#summary")
    groups = [int(re.search(r"(\d+) change", text)[1]) for text in page.texts(".function")]
    assert (len(groups), sum(groups)) == (
        len({r.function for r in result.repairs}),
        len(result.repairs),
    )
    for group, number in ((0, 90), (1, 0)):
        page.find(".function", group).click()
        page.find(".change", number).click()
        header, merge = re.findall(r"%(\d+)", page.text(".change.selected"))[:2]
        assert (page.block, page.row.split()[1]) == (int(header), f"%{merge}")
        assert "added" in page.find('#listing [data-mark="selected"]').get_attribute("class")
    assert any(text.startswith("▾ + ") for text in page.texts(".construct.added text"))


def test_the_list_follows_the_selection_and_n_steps_through_it(page):
    page.open("bare", "#after")
    changes = page.data["review"]["changes"]
    last = max(n for n, each in enumerate(changes) if each["function"] == changes[0]["function"])
    page.search(f"{changes[last]['blocks'][0]}{ENTER}{ESCAPE}")
    texts = page.texts(".change.selected")
    entry, pane = (
        page.find(".change.selected", texts.index(changes[last]["message"])),
        page.box("aside"),
    )
    assert pane["top"] <= entry.rect["y"] < pane["bottom"]
    entry.click()
    number = int(page.address.split("=")[1])
    page.press("N")
    assert page.address == f"after&change={number - 1}"


def test_a_reason_stands_once_and_leads_to_its_instruction(page, pages):
    page.open("doubtful", "#after")
    result = spvcfg.fix(pages[1]["doubtful"], unsafe=True)
    assert "`spvcfg fix --unsafe`" in page.text("#summary")
    reasons = {repair.unsafe for repair in result.repairs} - {None}
    assert [page.text("#review").count(reason) for reason in reasons] == [1] * len(reasons) != []
    page.find(".reason").click()
    assert re.search(r"the (Op\w+) in", page.text(".reason"))[1] in page.row
    assert "convergent" in page.find('#listing [data-mark="selected"]').get_attribute("class")


def test_changes_are_marked_with_their_old_values(page):
    page.open("damaged", "#after")
    blocks = page.data["after"]["functions"][0]["blocks"]
    rerouted = next(block for block in blocks if block.get("lost") and len(block["lost"]) == 1)
    page.open("damaged", f"#after&function={page.data['first']}&block={rerouted['id']}")
    shown = page.texts(".node.selected text")
    assert shown[0].startswith("~ ")
    assert f"− went to {rerouted['lost'][0]}" in shown  # noqa: RUF001
    assert any(rerouted["lost"][0] in text for text in page.texts('[data-mark="lit"] del'))
    assert page.text(f'.edge.added[data-edge^="{rerouted["id"]} "] text').startswith("+")
    page.press("r")
    assert page.texts(f'.edge.removed[data-edge^="{rerouted["id"]} "]')
    new = next(block for block in blocks if block.get("change") == "added")
    page.open("damaged", f"#after&function={page.data['first']}&block={new['id']}")
    assert page.text(".node.added.selected text") == f"+ %{new['id']}"
    page.press("rr")
    assert page.block == new["id"]
    changed = next(c for c in page.data["after"]["functions"][0]["constructs"] if c.get("was"))
    page.open("damaged", f"#after&function={page.data['first']}&block={changed['header']}")
    assert f"~ {changed['was'][0]}" in page.texts(".node.selected text")


def test_the_place_is_kept_and_search_follows_when_one_switches(page):
    page.open("bare")
    page.search("OpControlBarrier")
    page.find(".match", 4).click()
    block, row, box = page.block, page.row, page.box(".node.selected")
    page.press("r")
    now = page.box(".node.selected")
    assert (page.block, page.row, page.address.startswith("after")) == (block, row, True)
    assert (now["x"], now["y"]) == pytest.approx((box["x"], box["y"]), abs=2)
    page.find(".match", 2).click()
    assert "OpControlBarrier" in page.row


def test_a_warning_leads_to_its_branch_and_on_to_the_input(page, pages):
    page.open("warned")
    chain = spvcfg.validate(pages[1]["warned"]).findings[0].chain
    code, rows = open_module(pages[1]["warned"]).code, []
    assert "◆ OpControlBarrier" in page.texts(".node.selected text")
    assert "flow varying" in page.text("#edges") or "flow uniform by" in page.text("#edges")
    for _ in chain:
        page.press(".")
        rows.append(page.row)
        if "OpBranchConditional" in page.row:
            assert any(text.startswith("≠ branch") for text in page.texts(".node.selected text"))
            assert page.texts(".construct.varying")
    assert rows == [code.around(link.offset // 4).text() for link in chain]
    assert any("OpBranchConditional" in row for row in rows)


def test_the_walk_crosses_functions_and_source_can_be_searched(page):
    page.open("calling")
    functions = [page.find("#functions").get_attribute("value")]
    for step in range(1, len(page.texts(".step"))):
        page.find(".step", step).click()
        functions.append(page.find("#functions").get_attribute("value"))
    assert (len(set(functions)), "OpLoad" in page.row) == (2, True)
    assert "gl_GlobalInvocationID" in page.text('#source [data-mark="selected"]')
    for text in ("= 7u", "buffer Data"):
        page.search(text + ENTER)
        assert text in page.text('#source [data-mark="selected"]')
        assert page.text("#matches p") == "1 found"


def test_fit_shows_all_legibly_and_the_legend_has_every_sign(page):
    page.open("valid")
    page.find("#open-all").click(), page.find("#fit").click()
    world, frame = page.box("#world"), page.box("#frame")
    assert page.texts(".construct.closed text") and page.box(".node text")["height"] >= 7
    assert frame["top"] <= world["top"] < frame["bottom"]
    page.open("bad-break", size=LAPTOP)
    page.press("f")
    world, frame = page.box("#world"), page.box("#frame")
    assert frame["top"] <= world["top"] < world["bottom"] <= frame["bottom"]
    assert page.box(".node text")["height"] >= 7
    page.find('[popovertarget="legend"]').click()
    assert set("+~≠≈◆✗!▤") <= set(page.find("#legend").text)


def test_n_goes_on_after_a_click(page):
    page.open("bare")
    page.press("nn")
    page.find("#edges .link").click()
    page.press("n")
    assert page.address == "finding=3"


def test_faults_past_the_listed_ones_are_marked(page):
    page.open("bare")
    beyond = [each for each in page.data["before"]["unlisted"] if each["edge"]]
    source, target = beyond[-1]["edge"]
    page.open("bare", f"#row={beyond[-1]['row']}")
    assert f"✗ {beyond[-1]['rule']}" in page.texts(".node.selected.error text")
    assert page.texts(f'.edge.error[data-edge="{source} {target}"]')


def test_panes_can_be_resized_and_a_narrow_window_is_mostly_graph(page):
    def drag(splitter, right, down):
        page.actions().drag_and_drop_by_offset(page.find(splitter), right, down).perform()

    page.open("calling")
    for splitter, pane, side, move, gain in (
        ("#side", "aside", "width", (70, 0), 70),
        ("#texts", "#listing", "width", (-50, 0), 50),
        ("#lower", "#source", "height", (0, 40), -40),
    ):
        before = page.box(pane)[side]
        drag(splitter, *move)
        assert page.box(pane)[side] == pytest.approx(before + gain, abs=2)
    page.open("bare", size=(520, 900))
    height = page.box("#frame")["height"]
    assert height > 0.55 * page.run("return innerHeight")
    drag("#lower", 0, -100)
    assert page.box("#frame")["height"] == pytest.approx(height - 100, abs=2)


def test_back_never_leaves_the_page_and_any_address_opens(page):
    page.open("warned")
    assert not page.find("#back").is_enabled()
    page.press("j")
    page.find("#back").click()
    wait = pytest.importorskip("selenium.webdriver.support.wait").WebDriverWait
    wait(page.driver, 20).until(lambda _: not page.find("#back").is_enabled())
    assert page.address == "finding=0"
    for address in ("#row=1.5", "#finding=0&step=99", "#line=3&change=1e3", "#row=99999999&after"):
        page.open("valid", address)
        assert page.texts(".node")


def test_the_help_names_the_flags_that_the_diff_needs(page):
    page.open("doubtful")
    said = page.text("#findings")
    assert ("`spvcfg fix --unsafe --diff` shows" in said, "fix --diff" in said) == (True, False)


def test_a_race_can_be_read_in_a_narrow_window(page):
    page.open_finding("faulty", "race-shared", (600, 900))
    assert "count = 7" in page.text(".finding.selected")
    assert len(page.texts(".finding.selected .invocation")) == 2
    steps = "\n".join(page.texts(".finding.selected + .chain .step"))
    for step in (
        r"invocation 0 writes tile\[0\]10: tile\[t\] = values\[t\];",
        r"invocation 32 reads tile\[0\]12: values\[t\] = tile",
        "the barrier before them8: barrier",
        "the barrier after them13: barrier",
    ):
        assert re.search(step, steps), steps
    page.press("f")
    page.find("#open-all").click()
    assert {"▤ writes %tile", "▤ reads %tile"} <= set(page.texts(".node text"))


def test_the_place_of_a_missing_barrier_is_a_step(page):
    page.open_finding("curable", "race-shared")
    assert any("belongs before this7: values" in each for each in page.texts(".step"))


def test_the_paths_of_a_witness_are_marked_by_letters(page):
    page.open_finding("faulty", "race-shared")
    assert {"A", "B", "AB"} <= set(page.texts(".node .path"))
    for letter, text, opcode in (("B", "tile[t] = ", "OpStore"), ("A", "t - 32u", "OpISub")):
        assert any(text in each for each in page.texts(f'#source [data-path="{letter}"]'))
        assert any(opcode in each for each in page.texts(f'#listing [data-path="{letter}"]'))
    assert page.find('#source [data-path="A"] kbd').is_displayed()


@pytest.mark.parametrize(
    ("rule", "line"), [("undefined-value", "count > 9u"), ("hang-loop", "k >= 0u")]
)
def test_faults_on_a_path_are_walked_and_j_keeps_the_walk(page, rule, line):
    page.open_finding("faulty", rule)
    seen = [page.text('#source [data-mark="selected"]')]
    for step in range(len(page.texts(".finding.selected + .chain .step"))):
        page.press(".")
        assert page.address.endswith(f"step={step}")
        seen.append(page.text('#source [data-mark="selected"]'))
        page.press("j")
        assert page.text(".step.selected").startswith(f"{step + 1}. ")
    assert len(seen) > 1 and any(line in each for each in seen)


def test_a_switch_keeps_what_is_in_view_rather_than_the_selection(page):
    page.open("doubtful", size=LAPTOP)
    for height in (-150, 0, 150):
        page.actions().move_to_element_with_offset(
            page.find("#overview"), 0, height
        ).click().perform()
        before = page.blocks_in_view()
        page.press("r")
        assert page.blocks_in_view() & before or (not before and page.blocks_in_view())


def test_matches_stay_in_view(page):
    page.open("doubtful", size=LAPTOP)
    page.press("nnnnnn/OpLabel")
    assert page.is_in_view(".match", "aside")
    page.find(".match", 3).click()
    assert page.is_in_view(".match", "aside")
    page.open("doubtful", "#after", LAPTOP)
    page.find(".reason").click()
    assert page.is_in_view(".reason", "#lists")


def test_a_bad_break_opens_with_its_targets_and_as_the_only_marked_edge(page):
    page.open("bad-break", size=LAPTOP)
    assert {44, *page.data["before"]["findings"][0]["targets"]} <= page.blocks_in_view()
    assert len(page.texts(".edge:is(.error, .removed)")) == 1


def test_only_the_changes_that_a_doubt_concerns_are_unsafe(page, pages):
    repairs = spvcfg.fix(pages[1]["doubtful"], unsafe=True).repairs
    unsafe = [each for each in repairs if each.unsafe]
    assert [(each.rule, each.message[:14]) for each in unsafe] == [
        ("back-edge-target", "declare a loop")
    ] * 2
    page.open("doubtful", "#after", LAPTOP)
    assert page.texts(".change b") == ["unsafe"] * 2


def test_n_goes_on_from_the_change_that_a_click_marked(page):
    page.open("doubtful", "#after", LAPTOP)
    change = page.data["review"]["changes"][30]
    page.open("doubtful", f"#after&row={change['row']}", LAPTOP)
    page.press("n")
    assert page.address == "after&change=31"


def test_the_selection_its_uniformity_and_the_titles_stay_in_view(page):
    page.open("doubtful", "#after&change=20", LAPTOP)
    assert page.is_in_view("#edges .scopes", "#edges")
    selected = page.block
    page.find("#side").send_keys(RIGHT * 9)
    page.wait_until(lambda: page.box(".node.selected")["right"] <= page.box("#frame")["right"])
    page.find("#close-all").click(), page.find("#open-all").click()
    assert page.block == selected
    frame = page.box("#frame")
    script = """return [...document.querySelectorAll(".construct.open")].map((each) =>
        [each.firstChild, each.querySelector("text")]
        .map((e) => e.getBoundingClientRect().toJSON()))"""
    cut = [
        title for box, title in page.run(script) if box["left"] < frame["left"] < box["right"] - 300
    ]
    assert cut and all(title["left"] >= frame["left"] for title in cut)


STEPS = ".finding.selected + .chain .step"


def marked_lines(page, letter):
    return [
        re.sub(r"^\D*\d+|[AB]+$", "", each).strip()
        for each in page.texts(f'#source [data-path*="{letter}"]')
    ]


def test_a_path_ends_where_its_invocation_stops(page):
    page.open_finding("callee", "uniform-barrier")
    waiting, absent = marked_lines(page, "A"), marked_lines(page, "B")
    assert {"return values[i];", "barrier();", "sync();"} <= set(waiting)
    assert not {"return 7u;", "values[t] = tile[63u - t];", "return;"} & set(waiting)
    assert ("return;" in absent, "sync();" in absent) == (True, False)
    assert "OpControlBarrier" in page.texts('#listing [data-path="A"]')[-1]


@pytest.mark.parametrize(
    "target", [".node", "#listing [data-path*=A]", "#source [data-path*=A]", "k"]
)
def test_the_letters_and_the_steps_stay_until_the_finding_is_left(page, target):
    page.open_finding("faulty", "race-shared")
    steps, lines = page.texts(STEPS), marked_lines(page, "A")
    if target == "k":
        page.press("k")
    else:
        page.run(
            "document.querySelector(arguments[0])"
            ".dispatchEvent(new MouseEvent('click', {bubbles: true}))",
            target,
        )
    assert "finding=" not in page.address
    for _ in range(2):
        assert (page.texts(STEPS), marked_lines(page, "A")) == (steps, lines)
        assert page.find(STEPS).is_displayed() and page.texts(".node .path")
        page.driver.refresh()
    page.press(ESCAPE)
    assert page.texts(STEPS) == page.texts(".node .path") == []


def test_a_switch_keeps_the_listing_where_it_was_scrolled(page):
    def rows_in_view():
        script = """const pane = document.querySelector("#listing").getBoundingClientRect();
            return [...document.querySelectorAll("#listing .row")].filter((each) => {
                const { top } = each.getBoundingClientRect();
                return top >= pane.top && top < pane.bottom }).map((each) => each.textContent)"""
        return {each for each in page.run(script) if " = Op" in each}

    page.open("bare", size=LAPTOP)
    opened = rows_in_view()
    page.run("document.querySelector('#listing').scrollTop += 20000")
    page.wait_until(lambda: rows_in_view() and not rows_in_view() & opened)
    before = rows_in_view()
    page.find("#after").click()
    page.wait_until(lambda: len(rows_in_view() & before) > len(before) / 2)


def test_a_change_selects_its_own_code_as_given(page):
    page.open("bad-break", size=LAPTOP)
    for number, change in enumerate(page.data["review"]["changes"]):
        page.open("bad-break", f"#after&change={number}", LAPTOP)
        page.press("r")
        assert f"%{page.block}" in re.findall(r"%\d+", change["message"])
        assert re.search("OpLoopMerge|OpBranch", page.row)


def test_the_loop_that_a_bad_break_leaves_is_marked_and_titled(page):
    page.open("bad-break", size=LAPTOP)
    assert len(page.texts(".construct.named")) == 1
    assert "loop %34" in page.text("#world > .named:last-child text")
    assert page.is_in_view("#world > .named:last-child text", "#frame")


def test_the_texts_name_only_what_the_page_shows(page):
    page.open_finding("plain", "race-shared")
    assert not re.search(r"byte \d", page.text("#findings"))
    page.open_finding("pairs", "race-shared")
    assert "1 more pair" in page.text(".finding.selected")
    steps = "\n".join(page.texts(STEPS))
    assert "other[p.y][p.x] = t;" in steps and "sum += other" in steps
    named = re.findall(r"invocation (\S)", page.text(".finding.selected") + steps)
    assert set(named) == {"("}
    page.open_finding("pairs", "hang-loop")
    assert "pairs.comp:15" in page.text(".finding.selected")
    assert any("true" in each.split("15:")[0] for each in page.texts(STEPS))


def test_the_steps_of_an_undefined_value_are_in_order(page):
    page.open_finding("faulty", "undefined-value")
    lines = [int(each.split(":")[0]) for each in page.texts(f"{STEPS} code")]
    assert lines == sorted(lines) and len(lines) > 2


def test_the_status_bar_fits_a_phone_and_keeps_the_focus(page):
    page.open("faulty", size=LAPTOP)
    page.run("document.body.style.width = '420px'")  # no browser's window gets that narrow
    page.driver.set_window_size(500, 800)
    page.press("jj")
    script = """return [...document.querySelectorAll("#edges > *")]
        .map((each) => each.getBoundingClientRect().right)"""
    assert max(page.run(script)) <= 420
    before = page.address
    page.find("#edges .link").send_keys(ENTER)
    assert page.address != before
    assert page.run("return Boolean(document.activeElement.closest('#edges'))")


def test_the_selection_leaves_the_letters_clear(page):
    page.open_finding("faulty", "race-shared")
    assert page.box(".node.selected .path")["bottom"] <= page.box(".node.selected rect")["top"] + 1


@pytest.mark.parametrize(
    ("name", "verdict", "line"),
    [("assumed", "assumed", "tile[slot]"), ("undecided", "undecided", "tile[")],
)
def test_the_verdict_is_stated_and_each_doubt_leads_to_its_line(page, name, verdict, line):
    page.open(name, size=LAPTOP)
    assert page.find(f".verdict.{verdict}").is_displayed()
    page.find("#verdicts .step").click()
    assert line in page.text('#source [data-mark="selected"]')


def test_a_proof_is_stated_and_so_is_what_was_not_checked(page):
    page.open("callee", size=LAPTOP)
    assert "proved free of races" in page.text(".verdict.proved")
    page.open_finding("unchecked", "not-checked")
    assert page.find(".verdict.not-checked").is_displayed()
    assert "tile[first]" in page.text('#source [data-mark="selected"]')


def test_a_picture_shows_who_touches_which_element(page):
    page.open_finding("curable", "race-shared")
    pattern = page.data["before"]["findings"][0]["pattern"]
    assert sorted(map(tuple, pattern["marks"])) == [
        (n, t, t ^ n) for n in (0, 1) for t in range(64)
    ]
    for look in ("first", "second"):
        assert page.find(f".pattern path.{look}").get_attribute("d").count("M") == 64
    assert page.texts(".pattern .ends span") == ["tile[0]", "tile[63]"]
    page.open_finding("searched", "index-bounds")
    assert page.find(".selected .pattern svg").is_displayed()
    assert "outside the array" in page.text(".selected .pattern")
    assert page.texts(".selected .pattern .ends span")[-1] == "tile[67]"


@pytest.mark.parametrize(
    ("rule", "line"),
    [
        ("index-bounds", "t + 4u"),
        ("race-buffer", "t + 1u"),
        ("race-reset", "atomicExchange"),
        ("undefined-value", "1u << t"),
    ],
)
def test_the_findings_of_a_search_are_walked(page, rule, line):
    page.open_finding("searched", rule)
    seen = []
    for _ in page.texts(STEPS):
        page.press(".")
        seen.append(page.text('#source [data-mark="selected"]'))
    assert any(line in each for each in seen) and any(
        line in each for each in marked_lines(page, "A") + marked_lines(page, "B")
    )


def test_a_forced_test_is_marked_on_the_path(page):
    page.open_finding("forced", "race-shared")
    assert ["2654435761u" in each for each in page.texts('#source [data-path*="?"]')] == [True]
    assert any("2654435761u" in each for each in page.texts(STEPS))
