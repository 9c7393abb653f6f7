"""Assembly inside other text, and excerpts of it."""

import json
import subprocess
from pathlib import Path

import pytest

import spvcfg
from devtools.generators.fragments import complete

from helpers import ALL_VECTORS, Vector, rules_of, write

pytestmark = pytest.mark.usefixtures("oracle")
BAD = Vector("report-if-without-selection-merge").text
GOOD = Vector("case-order-ok").text


def prefixed(text, form):
    return "".join(form.format(n * 37) + line for n, line in enumerate(text.splitlines(True)))


def bare(text):
    return text[text.index("OpCapability") :].rstrip()


WRAPPINGS = {
    "forked": "#!amber\nSHADER compute plain GLSL\n#version 450\nvoid main() {}\nEND\n\n"
    f"SHADER compute forked SPIRV-ASM\n{BAD}END\n\nRUN only 1 1 1\n",
    "kShader": f'#include <x>\nconst char *kShader = R"asm({bare(BAD)})asm";\nint main() {{}}\n',
    "text": f'TEST(A, B) {{\n  const std::string text = R"(\n{BAD})";\n  Run(text);\n}}\n',
    "SOURCE": f'const SOURCE: &str = r#"\n{BAD}"#;\n',
    "source": f'source = """\n{BAD}"""\n',
    "markdown": f"It fails, see OpLabel:\n\n```spirv\n{BAD}```\n\nThanks!\n",
    "quote": f"Someone wrote:\n{prefixed(BAD, '> ')}\nDid they?\n",
    "log": f"starting\n{prefixed(BAD, '[{:5}.0] I/vk: ')}[ 9999.0] I/vk: device lost\n",
}


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize("kind", WRAPPINGS)
def test_findings_are_at_the_files_own_lines(kind, newline):
    text = WRAPPINGS[kind]
    report = spvcfg.validate(write("a.txt", text.replace("\n", newline)))
    (finding,) = report.findings
    assert (finding.rule, finding.source.file) == ("selection-structured", "a.txt")
    assert finding.source.text == text.split("\n")[finding.source.line - 1]
    assert "expect: error" in finding.source.text
    assert report.name == kind or (kind in ("markdown", "quote", "log") and "line-" in report.name)


@pytest.mark.parametrize("form", ["```\n{}```", "<pre>\n{}</code></pre>\n", "See:\n```\n{}\n```"])
def test_text_from_a_web_page(form):
    text = form.format(GOOD.rstrip().replace("\n  ", "\n\xa0 \xa0"))
    assert "\xa0" in text
    assert spvcfg.validate(write("a.md", text)).findings == ()


def test_colour_codes_are_left_out(program):
    binary = write("a.spv", Vector("report-if-without-selection-merge").data)
    plain, coloured = (
        write(
            f"{flag}.spvasm", subprocess.check_output([program("spirv-dis"), f"--{flag}", binary])
        )
        for flag in ("no-color", "color")
    )
    assert b"\x1b[" in Path(coloured).read_bytes()
    assert spvcfg.validate(coloured).findings[0].source.line > 9
    assert rules_of(spvcfg.validate(coloured)) == rules_of(spvcfg.validate(plain))
    assert spvcfg.fix(coloured).data == spvcfg.fix(plain).data


def test_several_modules_in_a_dump(cli):
    dump = f"; IR before pass one\n{GOOD}; IR before pass two\n{BAD}"
    modules = json.loads(cli("--format", "json", write("dump.txt", dump)).out)["modules"]
    assert [each["valid"] for each in modules] == [True, False]


def test_a_typo_in_a_fence_is_the_assemblers_to_name():
    text = "Look:\n```\n" + GOOD.replace("OpReturn", "Return", 1) + "```\n"
    (finding,) = spvcfg.validate(text.encode()).findings
    assert ("does not assemble" in finding.message, finding.source.text.strip()) == (True, "Return")


def test_a_string_of_several_lines_stays_inside_its_module():
    text = GOOD.replace("%void =", '%file = OpString "one\nvoid main() {\n}"\n%void =', 1)
    assert spvcfg.validate(f"Look:\n```\n{text}```\n".encode()).valid


@pytest.mark.parametrize(("env", "is_valid"), [("", True), (" TARGET_ENV spv1.6", False)])
def test_amber_has_its_own_default_version(env, is_valid):
    text = f"SHADER compute a SPIRV-ASM{env}\n{bare(Vector('branch-labels-distinct').text)}\nEND\n"
    assert spvcfg.validate(text.encode()).valid == is_valid


EXCERPT = """\
%20 = OpLabel
%21 = OpPhi %int %int_0 %9 %31 %24
%22 = OpExtInst %float %1 Sqrt %count
      OpLoopMerge %25 %24 None
      OpSwitch %pick %23 1 %25
%23 = OpLabel
      OpSelectionMerge %25 None
      OpBranchConditional %27 %25 %24
%24 = OpLabel
%31 = OpIAdd %int %21 %int_1
""".replace("OpSwitch %pick %23 1 %25", "OpBranch %26\n%26 = OpLabel\n OpSwitch %pick %23 1 %25")


@pytest.mark.parametrize("before", ["", "OpStore %a %b\nOpBranch %20\n", "From my shader:\n```\n"])
def test_an_excerpt_is_checked_as_far_as_it_can_be(before):
    (finding,) = spvcfg.validate((before + EXCERPT).encode()).findings
    assert (finding.rule, finding.fixable) == ("merge-unique", False)
    assert (finding.source.text.strip(), "%25 as merge" in finding.message) == (
        "OpSelectionMerge %25 None",
        True,
    )
    assert "this is an excerpt" in finding.notes[0]


def test_a_sound_excerpt_says_what_was_not_checked(cli):
    path = write("a.spvasm", EXCERPT.replace("OpSelectionMerge %25", "OpSelectionMerge %40"))
    status, out, _ = cli(path)
    assert (status, "excerpt, so its edges, values and types are not checked" in out) == (0, True)
    assert "cannot be repaired" in cli("fix", path, "--diff").err


def test_a_whole_function_gets_the_rules_on_structure():
    text = complete("""%entry = OpLabel  OpBranchConditional %p %a %b
        %a = OpLabel  OpBranch %b  %b = OpLabel  OpReturn""")
    assert rules_of(spvcfg.validate(text[text.index("%main = OpFunction") :].encode())) == [
        "selection-structured"
    ]


def test_no_excerpt_of_a_sound_module_has_a_fault():
    sound = [
        v.text for v in ALL_VECTORS if not v.marks and v.name.startswith(("c", "report", "phi"))
    ]
    tried = 0
    for text in (each for each in sound if "!" not in each and "OpTypeInt 64" not in each):
        lines = text[text.rindex("\n", 0, text.index("= OpFunction ")) :].strip().split("\n")
        for part in (lines, lines[2:], lines[3:-3], lines[: len(lines) * 2 // 3]):
            if "".join(part).count("OpLabel") > 1:
                assert rules_of(spvcfg.validate("\n".join(part).encode())) == ["not-checked"], part
                tried += 1
    assert tried > 90
