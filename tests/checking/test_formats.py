"""Each format is parsed back, and none lets a module's text out of its place."""

import json
import os
import re
from urllib.parse import unquote, unquote_to_bytes
from xml.etree import ElementTree

import pytest

from spvcfg._formats import FORMATS
from spvcfg._formats.line_hashes import LineHashes

from helpers import (
    EXAMPLES,
    HOSTILE,
    INVALID,
    VALID,
    WARNED,
    Vector,
    as_file_name,
    with_breaks_sent_further,
    with_hostile_text,
    with_source,
    write,
)


@pytest.fixture
def output(cli):
    write("s/a.spv", with_breaks_sent_further((EXAMPLES / "search.frag.spv").read_bytes()))
    write("search.frag", (EXAMPLES / "search.frag").read_bytes())
    write("s/b.spv", Vector("merge-unique").data)
    write("s/c.spv", VALID)
    write("s/d.spv", WARNED)

    def run(format):
        status, out, err = cli("--format", format, "s", "missing.spv")
        assert (status, err) == (
            2,
            "spvcfg: error: missing.spv: cannot be read: No such file or directory\n",
        )
        return out

    return run


def test_text(output):
    text = output("text")
    assert re.findall(r"^(\w+)\[(.*?)\]:", text, re.M) == [
        ("error", "construct-exit"),
        ("error", "construct-exit"),
        ("error", "merge-unique"),
        ("warning", "weights-nonzero"),
    ]
    assert text.endswith("\n2 of 4 modules invalid (3 errors, 1 warning); 1 path not checked\n")


def test_concise(output):
    rows = [
        re.fullmatch(r"(.+?):(\d+):(\d+): (\w+): .+ \[(.+)\]", line).groups()
        for line in output("concise").splitlines()
    ]
    assert len(rows) == 6
    assert rows[0] == ("search.frag", "11", "1", "error", "construct-exit")
    assert rows[-1] == (os.path.join("s", "d.spv"), "1", "1", "warning", "weights-nonzero")


def test_json(output):
    document = json.loads(output("json"))
    modules = document["modules"]
    assert document["version"] == 1
    assert [(m["path"].replace(os.sep, "/"), m["valid"], len(m["findings"])) for m in modules] == [
        ("s/a.spv", False, 2),
        ("s/b.spv", False, 3),
        ("s/c.spv", True, 0),
        ("s/d.spv", True, 1),
    ]
    assert [entry["path"] for entry in document["unchecked"]] == ["missing.spv"]
    finding = modules[0]["findings"][0]
    assert {"rule", "severity", "message", "help", "function", "blocks", "offset"} < finding.keys()
    assert finding["source"] == {"file": "search.frag", "line": 11}
    assert finding["function"]["name"] == "nearest(vf2;"
    with open("s/a.spv", "rb") as stream:
        branch = stream.read()[finding["offset"] :][:8]
    assert branch == b"\xf9\0\2\0" + finding["blocks"][1]["id"].to_bytes(4, "little")


def test_sarif(output):
    document = json.loads(output("sarif"))
    (run,) = document["runs"]
    rules, results = run["tool"]["driver"]["rules"], run["results"]
    assert (document["version"], len(results)) == ("2.1.0", 6)
    assert all(rules[result["ruleIndex"]]["id"] == result["ruleId"] for result in results)
    assert all(rule["help"]["markdown"] and rule["shortDescription"]["text"] for rule in rules)
    assert len({r["partialFingerprints"]["primaryLocationLineHash"] for r in results}) == 6
    places = [result["locations"][0]["physicalLocation"] for result in results]
    assert places[0] == {"artifactLocation": {"uri": "search.frag"}, "region": {"startLine": 11}}
    assert places[2] == {"artifactLocation": {"uri": "s/b.spv"}}
    assert run["columnKind"] == "unicodeCodePoints"
    assert results[0]["relatedLocations"][0]["physicalLocation"]["region"].keys() == {"byteOffset"}
    assert not run["invocations"][0]["executionSuccessful"]


def test_sarif_paths_are_relative(cli):
    path = write("a b.spv", INVALID).absolute()
    (result,) = json.loads(cli("--format", "sarif", path).out)["runs"][0]["results"]
    assert result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"] == "a%20b.spv"


def test_a_source_file_is_found_beside_its_module(output):
    os.rename("search.frag", "s/search.frag")
    assert "file=s/search.frag,line=11" in output("github")


def annotations(text):
    rows = (re.fullmatch(r"::(\w+) ([^:]*)::(.*)", line).groups() for line in text.splitlines())
    return [
        (
            level,
            {k: unquote(v) for k, v in (p.split("=", 1) for p in pairs.split(","))},
            unquote(message),
        )
        for level, pairs, message in rows
    ]


def test_github(output):
    found = annotations(output("github"))
    assert [level for level, _, _ in found] == ["error", "error", "error", "warning", "error"]
    assert found[0][1] == {"file": "search.frag", "line": "11", "title": "spvcfg (construct-exit)"}
    assert re.match(r"block %\d+ leaves the loop.*\nhelp: ", found[0][2], re.S)


def test_junit(output):
    suite = ElementTree.fromstring(output("junit")).find("testsuite")
    assert [suite.get(key) for key in ("tests", "failures", "errors")] == ["5", "2", "1"]
    assert [[child.tag for child in case] for case in suite] == [
        ["failure"],
        ["failure"],
        [],
        ["system-out"],
        ["error"],
    ]
    assert suite[1][0].get("type") == "merge-unique"


@pytest.mark.parametrize("format", FORMATS)
def test_hostile_text_stays_text(format, cli):
    path = write(as_file_name(HOSTILE) + ".spv", with_hostile_text(INVALID))
    status, out, err = cli("--format", format, path, HOSTILE + "-missing")
    assert status == 2
    assert all(line.isprintable() for line in (out + err).split("\n"))
    if format == "json":
        (finding,) = json.loads(out)["modules"][0]["findings"]
        assert (
            finding["function"]["name"]
            == finding["source"]["file"]
            == HOSTILE.replace("\udcff", "\\xff")
        )
    elif format == "sarif":
        (result,) = json.loads(out)["runs"][0]["results"]
        uri = result["relatedLocations"][0]["physicalLocation"]["artifactLocation"]["uri"]
        assert unquote_to_bytes(uri) == os.fsencode(path)
    elif format == "junit":
        tags = [element.tag for element in ElementTree.fromstring(out).iter()]
        assert tags == ["testsuites", "testsuite", "testcase", "failure", "testcase", "error"]
    elif format == "github":
        assert [properties.keys() - {"line", "title"} for _, properties, _ in annotations(out)] == [
            {"file"}
        ] * 2
    elif format == "concise":
        assert out.count("\n") == 1
    else:
        assert "1 | a\\x1b[31m\\x0b\"'<script>" in out


def places(cli, *paths):
    """Where the first finding is, by the annotations and by SARIF."""
    (_, properties, _), *_ = annotations(cli("--format", "github", *paths).out)
    result = json.loads(cli("--format", "sarif", *paths).out)["runs"][0]["results"][0]
    uri = result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"]
    return properties["file"], unquote(uri)


@pytest.mark.parametrize("mark", [".git/HEAD", ".git", None])
@pytest.mark.parametrize("start", ["repo", "repo/shaders", "repo/build"])
def test_paths_start_at_the_root_of_the_repository(start, mark, cli, monkeypatch):
    write(f"repo/{mark}", "") if mark else monkeypatch.setenv(
        "GITHUB_WORKSPACE", os.path.abspath("repo")
    )
    write("repo/shaders/a.hlsl", "one")
    bare = write("repo/build/bare.spv", INVALID).absolute()
    built = write("repo/build/a.spv", with_source("one", [(3, 1)], "shaders/a.hlsl")).absolute()
    os.chdir(start)
    assert places(cli, os.path.relpath(bare)) == ("build/bare.spv",) * 2
    assert places(cli, built) == ("shaders/a.hlsl",) * 2


def test_a_submodule_is_part_of_its_repository(cli):
    write(".git/HEAD", ""), write("part/.git", ""), write("part/a.spv", INVALID)
    os.chdir("part")
    assert places(cli, "a.spv") == ("part/a.spv",) * 2


@pytest.mark.parametrize(
    "name", ["gone.hlsl", "src\\c.hlsl", "\\\\host\\share\\a", "<stdin>", "src", ""]
)
def test_a_source_that_is_not_here_gives_way_to_the_module(name, cli):
    write("src/b.hlsl", "one")
    assert places(cli, write("a.spv", with_source("one", [(3, 1)], name))) == ("a.spv",) * 2
    assert f"compiled from {name}:1" in cli("--format", "github", "a.spv").out
    assert (
        places(cli, write("b.spv", with_source("one", [(3, 1)], "src\\b.hlsl")))
        == ("src/b.hlsl",) * 2
    )


def test_a_uri_outside_the_repository_has_no_dots(cli):
    path = write("a.spv", INVALID).absolute()
    write("repo/.git/HEAD", "")
    os.chdir("repo")
    assert places(cli, "../a.spv")[1] == path.as_uri()


@pytest.mark.parametrize("name", ["a\xa0b.spv", "a\u3000b.spv", "a\u200cb.spv"])
def test_a_name_with_an_unusual_space_still_names_its_file(name, cli):
    assert places(cli, write(name, INVALID)) == (name, name)
    assert cli("--format", "concise", name).out.startswith(f"{name}:1:1")


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_a_lines_fingerprint_is_githubs(newline):
    """The values are those that github/codeql-action publishes."""
    path = str(write("a", newline.join([" a", "b", "  \t\tc", " d"])))
    found = [LineHashes().of(path, line) for line in (1, 4, 5)]
    assert found == ["271789c17abda88f:1", "a23a3dc5e078b07b:1", None]
    same = str(write("b", "x\n" * 300))
    assert [LineHashes().of(same, line)[-2:] for line in (1, 3)] == [":1", ":3"]


def test_upload_sarif_has_no_fingerprint_to_dispute(cli):
    """It works out its own for each result that has a line."""
    write("a.hlsl", "one\ntwo\n"), write("a.spv", with_source("", [(3, 2)]))
    write("b.spv", with_breaks_sent_further((EXAMPLES / "search.frag.spv").read_bytes()))
    results = json.loads(cli("--format", "sarif", ".").out)["runs"][0]["results"]
    regions = [each["locations"][0]["physicalLocation"].get("region") for each in results]
    prints = [each["partialFingerprints"]["primaryLocationLineHash"] for each in results]
    assert regions == [{"startLine": 2, "startColumn": 3}, None, None]
    assert (prints[0], len(set(prints))) == (LineHashes().of("a.hlsl", 2), 3)


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize(
    "text", ["::error::x", " ::stop-commands::x", "##[error]x", "##vso[task.x]"]
)
def test_no_output_gives_a_ci_runner_a_command(text, format, cli):
    name = as_file_name(text)
    write(name + ".spv", INVALID), write("a.spv", with_source(text, [(3, 1)], text))
    _, out, err = cli("--format", format, "--", "a.spv", name + ".spv", text + "-missing")
    commands = re.findall(r"^\s*::[a-z]\S*|##\w*\[", out + err, re.M)
    assert commands == ["::error"] * 3 * (format == "github")


def test_a_long_source_line_is_clipped_in_json(cli):
    out = cli("--format", "json", write("a.spv", with_source("x" * 200_000, [(3, 1)]))).out
    assert json.loads(out)["modules"][0]["findings"][0]["source_text"] == "x" * 157 + "..."
