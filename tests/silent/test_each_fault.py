"""A comment or a baseline accepts one fault, and no new one hides behind it."""

import json
import re
import shutil
from pathlib import Path
from random import Random

import pytest

from devtools.generators import shapes

from helpers import ROOT, compile_file, compute, silent, write

RECORDED = ROOT / "tests/silent/recorded"
IGNORE_RACE = "// spvcfg: ignore[race-shared]"


@pytest.fixture
def new_in(sources, found):
    """The findings in a second text, under the baseline of a first."""

    def findings(before, after, *flags):
        write("a.comp", before)
        assert sources("a.comp", "--write-baseline", "known.json").status == 0
        assert sources("a.comp", "--baseline", "known.json", "-q") == (0, "", "")
        write("a.comp", after)
        return found("a.comp", "--baseline", "known.json", *flags)

    return findings


def test_another_array_with_the_same_fix(new_in):
    (new,) = new_in(silent("baseline-race-before.comp"), silent("baseline-race-after.comp"))
    assert (new["witness"]["element"], new["help"][:20]) == ("other[63]", "put a barrier before")


def test_another_variable_at_the_same_use(new_in):
    (new,) = new_in(silent("baseline-undef-before.comp"), silent("baseline-undef-after.comp"))
    assert new["message"].startswith("%z is used")


def test_a_variable_behind_a_surer_one(new_in):
    text = compute("float z, u = 0;\nif (n > 0) u = 1;\nv[t] = z + u;")
    (new,) = new_in(text, text.replace("u = 0", "u"))
    assert new["message"].startswith("%u is used")


def test_another_use_of_the_same_variable(new_in):
    text = compute("float z;\nv[t] = z;\n//NEW")
    (new,) = new_in(text, text.replace("//NEW", "v[0] = z;"))
    assert new["source"]["line"] == 9


def test_a_race_past_the_first_hundred(new_in):
    many = "".join(f"tile[t] = v[t + {n}];\nv[t] = tile[63 - t]; barrier();\n" for n in range(100))
    (new,) = new_in(compute(many), compute(many + "other[t] = v[t];\nv[t] = other[63 - t];"))
    assert (new["witness"]["element"], "is proved gone" in new["help"]) == ("other[63]", True)


def test_one_mended_does_not_pay_for_one_added(new_in):
    many = "".join(f"float u{n}; v[{n}] = u{n};\n" for n in range(30))
    (new,) = new_in(
        compute(many), compute(many.replace("u29;", "u29 = 0;", 1) + "float z; v[0] = z;")
    )
    assert new["message"].startswith("%z is used")


def test_an_earlier_access_to_the_same_word(new_in):
    text = compute("//NEW\ntile[t] = 2;\nv[t] = tile[63 - t];")
    (new,) = new_in(text, text.replace("//NEW", "tile[t] = 1;"))
    assert [link["source"]["line"] for link in new["chain"]] == [9, 7]


INDEXES = {"t": lambda t: t, "63 - t": lambda t: 63 - t, "(t + 1) % 64": lambda t: (t + 1) % 64}


def racing_pairs(statements):
    """Worked out from every access, with no simulator. None stands for a barrier."""
    pairs, since = set(), {}
    for statement in statements:
        if not statement:
            since = {}
            continue
        number, writes, index, only = statement
        for t in range(64) if only is None else [only]:
            earlier = since.setdefault(INDEXES[index](t), [])
            pairs |= {(n, number) for n, w, other in earlier if other != t and (w or writes)}
            earlier.append((number, writes, t))
    return pairs


def as_source(statements):
    lines = ["tile[t] = t; barrier();"]
    for number, writes, index, only in (each or (0, 0, "", None) for each in statements):
        access = f"tile[{index}] = t + {number}00;" if writes else f"v[{number}] = tile[{index}];"
        lines.append(
            f"if (t == {only}) " * (only is not None) + (access if index else "barrier();")
        )
    return compute("\n".join(lines))


def test_every_new_racing_pair_fails_under_a_baseline(sources):
    random, cases = Random(1), []
    while len(cases) < 60:
        after = [
            (
                n,
                random.random() < 0.7,
                random.choice([*INDEXES]),
                random.choice([None, None, 0, 63]),
            )
            for n in range(1, 5)
        ]
        place = random.randrange(4)
        before = [*after[:place], None, *after[place:]]
        if set() < racing_pairs(before) < racing_pairs(after):
            cases.append((before, after))
    for side, flag in enumerate(("--write-baseline", "--baseline")):
        for number, case in enumerate(cases):
            write(f"{number}.comp", as_source(case[side]))
        out = sources(".", flag, "known.json", "--format=json").out
    assert [each["path"] for each in json.loads(out)["modules"] if not each["findings"]] == []


def test_the_same_two_lines_in_another_entry_point(sources):
    text = """groupshared uint s[64]; RWStructuredBuffer<uint> o;
    void put(uint t) { s[t] = t; }
    void get(uint t) { o[t] = s[63 - t]; }
    [shader("compute")] [numthreads(64, 1, 1)] void a(uint t : SV_GroupIndex) { put(t); get(t); }
    [shader("compute")] [numthreads(64, 1, 1)] void b(uint t : SV_GroupIndex) { put(t); X get(t); }
    """
    write("a.slang", text.replace("X", "GroupMemoryBarrierWithGroupSync();"))
    sources("a.slang", "--write-baseline", "known.json")
    assert sources("a.slang", "--baseline", "known.json").status == 0
    assert sources(write("a.slang", text.replace("X", "")), "--baseline", "known.json").status == 1


def test_a_comment_on_a_branch_that_is_a_use_leaves_what_it_decides(found):
    ignore = "// spvcfg: ignore[undefined-value]"
    body = f"float c, y;\nif (n > 0) c = 1;\nif (c > 0) {{ {ignore}\ny = 2; }}\nv[t] = y;"
    assert [each["message"][:2] for each in found(write("a.comp", compute(body)))] == ["%y"]


def test_other_constants_in_the_same_module(new_in):
    text = silent("baseline-spec.comp")
    (new,) = new_in(text, text, "--spec", "0=1")
    assert new["witness"]["element"] == "b[63]"


def test_new_faults_of_one_mistake_are_still_one_finding(new_in):
    (new,) = new_in(compute(""), silent("baseline-race-after.comp"))
    assert "1 more pair of accesses" in new["notes"][-1]


def test_new_findings_are_capped_as_usual(cli):
    cli(write("a.spv", shapes.build("violations", 5)), "--write-baseline", "known.json")
    write("a.spv", shapes.build("violations", 40))
    (module,) = json.loads(cli("a.spv", "--baseline=known.json", "--format=json").out)["modules"]
    listed = [each for each in module["findings"] if each["rule"] == "construct-exit"]
    assert (len(listed), module["omitted"]) == (20, {"construct-exit": 15})


def test_a_comment_on_one_use_leaves_the_others(found):
    (finding,) = found(write("a.comp", silent("ignore-undef.comp")))
    assert (finding["source"]["line"], finding["notes"]) == (
        11,
        ["the same goes for 1 more instruction, at line 12"],
    )


@pytest.mark.parametrize(
    ("body", "rule", "line"),
    [
        (f"tile[t] = 1;\ntile[t] = 2; {IGNORE_RACE}\nv[t] = tile[63 - t];", "race-shared", 9),
        (
            f"v[t] = tile[63 - t];\nv[t] += tile[63 - t] + tile[(t + 1) % 64]; {IGNORE_RACE}\ntile[t] = 1;",
            "race-shared",
            9,
        ),
        (f"tile[0] = t; {IGNORE_RACE}\nbarrier();\nv[t] = tile[1];", "undefined-value", 9),
        (
            "v[t] = tile[0]; // spvcfg: ignore[undefined-value]\nv[0] = tile[1];",
            "undefined-value",
            8,
        ),
    ],
)
def test_a_comment_on_one_access_leaves_the_others(body, rule, line, found):
    findings = found(write("a.comp", compute(body)))
    assert [(each["rule"], each["source"]["line"]) for each in findings] == [(rule, line)]


def test_a_comment_on_one_early_output_leaves_the_others(found):
    head = "#version 460\n#extension GL_EXT_mesh_shader : require\nlayout(local_size_x = 1) in;\n"
    head += "layout(points, max_vertices = 2, max_primitives = 2) out;\nvoid main() {\n"
    put = "gl_MeshVerticesEXT[0].gl_Position = vec4(0);"
    body = f"if (gl_WorkGroupID.x > 0) {{\n{put} // spvcfg: ignore[once]\n}} else {{\n{put}\n}}\n}}"
    assert [each["source"]["line"] for each in found(write("a.mesh", head + body))] == [9]


@pytest.mark.parametrize("stored", ["t", "1"])
def test_accepted_or_unselected_races_fill_no_table(stored, found):
    text = re.sub(r"\]=t;", f"]={stored};", silent("accepted64.comp"))
    text = text if stored == "t" else text.replace(IGNORE_RACE, "")
    assert [each["witness"]["element"] for each in found(write("a.comp", text))] == ["tile[63]"]


def respaced(text):
    head, body = text.split("void main")
    lines = (re.sub(r"//.*|/\*.*\*/", "", line) for line in body.split("\n"))
    lines = (re.sub(r" ?([-=+/]) ?", r"\1", each).replace("[", " [ ") for each in lines)
    return (
        head
        + "void main"
        + "\n".join(f"\t/* a */ {each} // b / c" for each in lines).partition("*/")[2]
    )


def test_spaces_and_comments_break_no_entry(new_in):
    text = (RECORDED / "groups.comp").read_text()
    assert new_in(text, respaced(text)) == []


@pytest.fixture
def under_stored(cli):
    shutil.copytree(RECORDED, ".", dirs_exist_ok=True)
    flags = "--strict", "--ignore=race-buffer"  # that release had no such rule
    return lambda *arguments: cli(*flags, "--baseline", "9f5c451.json", *arguments)


def test_a_stored_baseline_has_all_the_faults_of_its_unchanged_modules(under_stored, cli):
    assert under_stored(".", "-q") == (0, "", "")
    assert under_stored("modes.spv", "--spec", "0=1").status == 1
    cli("groups.spv", "--strict", "--write-baseline", "9f5c451.json")
    assert under_stored(".", "-q") == (0, "", "")  # the other modules keep their old records


def test_a_stored_baseline_shows_what_other_constants_may_have_changed(under_stored):
    assert "too old to say" in under_stored("groups.spv", "--subgroup-size", "8").out


def test_a_stored_baseline_survives_spaces_and_comments(under_stored, program):
    text = respaced(Path("groups.comp").read_text())
    write("groups.spv", compile_file(program, write("groups.comp", text), "-g"))
    status, out, err = under_stored("groups.spv")
    assert (status, err) == (0, "")
    assert out.count("warning[") == out.count("too old to say") > 0
    text = text.replace("barrier();", "barrier(); tile[t] = 0;\nv[0] = tile[1];")
    write("groups.spv", compile_file(program, write("groups.comp", text), "-g"))
    assert under_stored("groups.spv").status == 1
