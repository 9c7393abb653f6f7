"""`spvcfg explain` on messages, in the forms in which people paste them."""

import re
import textwrap

import pytest

from spvcfg._explain import consumer_messages
from spvcfg._explain.pasted_text import messages_in
from spvcfg._explain.spirv_val_messages import rules_named_by
from spvcfg._rules import RULES

from helpers import RECORDS, run_process

KNOWN = {message: rules for message in RECORDS.values() if (rules := rules_named_by(message or ""))}


def wrapped(message):
    first, *rest = message.splitlines()
    return [*textwrap.wrap(first, 28, break_long_words=False, break_on_hyphens=False), *rest]


PASTINGS = {
    "as it is": lambda message: message,
    "wrapped": lambda message: "\n".join(wrapped(message)),
    "quoted twice": lambda message: "\n".join(f"> > {line}" for line in wrapped(message)),
    "in a CI log": lambda message: "\r\n".join(
        f"2026-01-02T03:04:{n:02}.123Z {line}" for n, line in enumerate(wrapped(message))
    ),
    "in logcat": lambda message: "\n".join(f"E/vulkan ( 812): {line}" for line in wrapped(message)),
    "in a build log": lambda message: "".join(
        f"12>  {x}\n" for x in [*wrapped(message), ""]
    ).strip(),
    "coloured": lambda message: message.replace("error:", "\x1b[31merror:\x1b[0m"),
    "in JSON": lambda message: message.replace("\n", "\\n"),
}


@pytest.mark.parametrize("pasting", PASTINGS)
def test_every_recorded_message_is_known_however_it_is_pasted(pasting):
    assert len(KNOWN) > 100
    for message, rules in KNOWN.items():
        assert [each.rules for each in messages_in(PASTINGS[pasting](message))] == [rules], message


def test_files_may_follow_their_messages_and_words_may_be_cut():
    text = (
        "error: line 9: Selection must be struc\ntured\nFAILED: a.spv\n"
        "error: line 7: Block 3 is already a merge block\nFAILED: b.spv"
    )
    found = [(each.file, *each.rules) for each in messages_in(text)]
    assert found == [("a.spv", "selection-structured"), ("b.spv", "merge-unique")]


def test_a_wrapped_validation_layer_message(cli):
    message = (
        "Validation Error: [ VUID-VkShaderModuleCreateInfo-pCode-08737 ] vkCreateShaderModule(): "
        "block <ID> '116[%116]' exits the loop headed by <ID> '96[%96]', "
        "but not via a\nstructured exit"
    )
    assert cli("explain", message).out.startswith("This message is about construct-exit.")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_several_messages_keep_their_files(encoding):
    text = (
        "> ./0a1b.spv\n> error: line 212: block <ID> '88[%88]' exits the selection headed by <ID>\n"
        "> '81[%81]', but not via a\n> structured exit\n> ./layout.spv\n> error: bad layout\n"
        "> ./77fe.spv\n> error: line 90: Block '31[%31]' is already a merge block for\n> another\n"
    )
    out = run_process("explain", "-", input=text.encode(encoding)).stdout.decode()
    assert out.startswith(
        "The message for ./0a1b.spv is about construct-exit.\n"
        "The message for ./77fe.spv is about merge-unique.\n\n"
    )
    assert re.findall(r"^([a-z-]+): ", out, re.M) == ["construct-exit", "merge-unique"]


@pytest.mark.parametrize(
    ("message", "rule"),
    [
        ("headed by 12[%12], but it's merge block 14[%14] is not", "nested-merge"),
        ("header 2[%2] does not dominate the merge block 5[%5]", "header-dominates-merge"),
        ("target 4[%4] is not post dominated by the back-edge block", "back-edge-postdominates"),
        ("a.spv:1:1: error: block %4 has no terminator [block-terminated]", "block-terminated"),
    ],
)
def test_older_spellings_and_our_own(message, rule, cli):
    assert cli("explain", message).out.startswith(f"This message is about {rule}.")


@pytest.mark.parametrize(
    ("consumer", "message", "rule"),
    [
        ("Mesa", "FAILED:\n    Unrecognized branch from block pos 6 (id=58)", "construct-exit"),
        ("naga", "= The `return` is called within a `continuing` block", "back-edge-postdominates"),
        ("Tint", "error: Control flow diverges at block 3 (to 5, 4)", "selection-structured"),
        ("Tint", "error: Loop header 5 does not dominate its continue target 4", "header-dom"),
        ("SPIRV-Cross", "exception: Switch statement is not structured", "switch-structured"),
    ],
)
def test_a_consumers_message_comes_with_a_doubt(consumer, message, rule, cli):
    out = " ".join(cli("explain", message).out.split())
    assert out.startswith(
        f"This message is in the words of {consumer}, and comes closest to {rule}"
    )
    assert f"The module may be valid, and {consumer} at fault" in out


@pytest.mark.parametrize(
    ("consumer", "message", "rule"),
    [
        (
            "Tint",
            "error: 'workgroupBarrier' must only be called from uniform control flow",
            "barrier",
        ),
        ("Tint", "'textureSample' must only be called from uniform control flow", "derivative"),
        ("Tint", "'subgroupAdd' must only be called from subgroup uniform control flow", "lanes"),
        ("naga", "Required uniformity of control flow for IMPLICIT_LEVEL in [7]", "derivative"),
        ("naga", "NonUniformControlFlow(UniformityRequirements(WORK_GROUP_BARRIER),", "barrier"),
        ("FXC", "a.hlsl(51,3-35): error X3663: thread sync operation found in", "barrier"),
        ("FXC", "warning X3570: gradient instruction used in a loop", "derivative"),
        ("spirv-lint", "warning: line 0: derivative with divergent control flow", "derivative"),
    ],
)
def test_messages_about_uniformity(consumer, message, rule, cli):
    out = " ".join(cli("explain", message).out.split())
    assert f"in the words of {consumer}, and comes closest to uniform-{rule}." in out
    assert ("stricter than Vulkan needs" in out, "at fault" in out) == (True, False)


def test_a_consumers_own_limit_names_no_rule(cli):
    status, out, _ = cli("explain", "error: Produced invalid SPIRV")
    assert (status, "names no rule of SPIR-V" in out, "Bad:" in out) == (0, True, False)


def test_consumers_name_only_real_rules():
    named = " ".join(ids for each in consumer_messages._FRAGMENTS.values() for ids in each.values())
    assert set(named.split()) < set(RULES)


def test_explain_suggests_or_declines(cli):
    assert "did you mean 'construct-exit'?" in cli("explain", "contruct-exit").err
    assert cli("explain", "weights").out.count("weights-") == 3
    status, _, err = cli(
        "explain", "error: line 4: Structure id 5 decorated as Block must follow the layout"
    )
    assert (status, "spirv-val checks much more" in err) == (2, True)
