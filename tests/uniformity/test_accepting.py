"""Comments and baselines accept one cause of a warning, and no other."""

import json
import re
import shutil
from pathlib import Path

import pytest

import spvcfg

from helpers import OF_PATHS, ROOT, compile_file, write

FAULTS, STORED = ROOT / "tests/faults", ROOT / "tests/stored"
HEAD = "#version 450\nlayout(local_size_x = 64) in;\n#define lane gl_LocalInvocationIndex\n"


@pytest.fixture
def compiled(program):
    return lambda text, stage="comp", debug="-g": compile_file(
        program, write(f"a.{stage}", text), debug
    )


def causes(data):
    return [
        link.source.text.strip()
        for finding in spvcfg.validate(data).findings
        for link in finding.chain
        if link.message == "invocations diverge here"
    ]


def test_every_cause_is_reported(compiled):
    text = (FAULTS / "baseline-after.comp").read_text()
    first = "if (gl_GlobalInvocationID.x >= count)"
    assert sorted(causes(compiled(text.replace("i < 64u", "i < 60u")))) == [first, "if (i < 60u) {"]
    assert causes(compiled(text)) == [first]  # all 64 invocations take that branch


@pytest.mark.parametrize("debug", ["-g", "-gVS"])
def test_a_comment_counts_on_any_line_of_a_condition_and_on_an_exit(debug, compiled):
    data = compiled((FAULTS / "ignore-placements.comp").read_text(), debug=debug)
    functions = [each.function.name for each in spvcfg.validate(data).findings]
    assert functions == ["g(", "h("]  # one misspells the rule, and the other has no comment


@pytest.mark.parametrize(
    ("body", "left"),
    [
        ("uint x = 0;\nif (lane > 3) // IGNORE\nx = 1;\nif (x > 0)\nbarrier();", []),
        ("uint i = 0;\nwhile (i < lane) // IGNORE\ni++;\nif (i > 2)\nbarrier();", []),
        ("uint x = lane;\nif (lane > 3) // IGNORE\nx = 1;\nif (x > 0)\nbarrier();", ["if (x > 0)"]),
        ("if (lane > 1) {\nif (lane > 3)\nreturn; // IGNORE\n}\nbarrier();", []),
        ("if (lane > 1)\nreturn;\nif (lane > 3)\nreturn; // IGNORE\nbarrier();", ["if (lane > 1)"]),
    ],
)
def test_a_comment_accepts_what_follows_only_from_its_cause(body, left, compiled):
    text = f"{HEAD}void main() {{\n{body}\n}}".replace("IGNORE", "spvcfg: ignore[uniform-barrier]")
    assert causes(compiled(text)) == left


def after_recording(cli, before, after):
    write("a.spv", before)
    assert cli("a.spv", "--strict", "--write-baseline", "known.json").status == 0
    assert cli("a.spv", "--strict", "--baseline", "known.json").status == 0
    write("a.spv", after)
    status, out, _ = cli("a.spv", "--strict", "--baseline", "known.json", "--format=json")
    return status, json.loads(out)["modules"][0]["findings"]


@pytest.mark.parametrize("debug", ["-g", "-g0"])
def test_a_baseline_hides_no_new_cause(debug, compiled, cli):
    texts = ((FAULTS / f"baseline-{when}.comp").read_text() for when in ("before", "after"))
    status, (new,) = after_recording(cli, *(compiled(each, debug=debug) for each in texts))
    assert (status, new["rule"]) == (1, "uniform-barrier")
    assert "return" in new["message"] or debug == "-g0"


def test_a_baseline_accepts_a_new_barrier_under_a_known_cause(compiled, cli):
    text = (FAULTS / "baseline-before.comp").read_text()
    more = text.replace("s[i]=1u;", "barrier(); // another\ns[i]=1u;")
    assert after_recording(cli, compiled(text), compiled(more)) == (0, [])


def test_a_baseline_hides_no_new_access(compiled, cli):
    text = (FAULTS / "baseline-index.frag").read_text()
    forms = (compiled(each, "frag") for each in (re.sub(r" o \+=.*\n", "", text), text))
    status, (new,) = after_recording(cli, *forms)
    assert (status, new["source_text"].strip()) == (1, "o += texture(u[k], uv);")


def test_an_error_in_the_baseline_hides_no_warning(oracle, cli):
    text = (FAULTS / "baselined-error.spvasm").read_text()
    texts = re.sub("OpControlBarrier.*\n", "", text), text
    forms = (oracle.assemble(each.encode(), "spv1.5", False) for each in texts)
    status, (new,) = after_recording(cli, *forms)
    assert (status, new["rule"]) == (1, "uniform-barrier")


@pytest.mark.parametrize(("written_by", "rules"), [("f020bd1", "uniform"), ("4287906", "portable")])
def test_stored_baselines_pass_on_unchanged_modules(written_by, rules, cli):
    """The first had no rules on uniformity yet."""
    shutil.copytree(STORED, ".", dirs_exist_ok=True)
    flags = ".", "--strict", "--ignore", ",".join([rules, *OF_PATHS])
    status, out, err = cli(*flags, "--baseline", f"{written_by}.json")
    assert (status, err) == (0, ""), out
    assert out.count("too old to say") == (2 if written_by == "4287906" else 0)
    cli(*flags, "--write-baseline", f"{written_by}.json")
    assert cli(*flags, "--baseline", f"{written_by}.json", "-q") == (0, "", "")


def test_blame_may_move_while_the_module_is_unchanged(cli):
    shutil.copytree(STORED, ".", dirs_exist_ok=True)
    cli(".", "--write-baseline", "known.json")
    write("known.json", re.sub(r'"at": "\w+"', '"at": "elsewhere"', Path("known.json").read_text()))
    assert cli(".", "--baseline", "known.json").status == 0
