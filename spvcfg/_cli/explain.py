"""List the rules, describe one, or find the one behind a message of spirv-val or a driver."""

import re
import textwrap
from argparse import ArgumentParser, Namespace

from spvcfg._base.errors import Error
from spvcfg._base.outside_rules import OUTSIDE
from spvcfg._base.text import listed, printable
from spvcfg._check.selection import expand
from spvcfg._cli.terminal import emit
from spvcfg._explain.pasted_text import Message, messages_in
from spvcfg._explain.rule_manual import by_family, indented, manual, repairability
from spvcfg._inputs.plain_text import verbatim
from spvcfg._inputs.read import read_file
from spvcfg._rules import PORTABLE_RULES, RULES
from spvcfg._rules.registry import Rule

_WIDTH, _LONGEST = 96, 10_000_000


def add_arguments(parser: ArgumentParser) -> None:
    help = "a rule's id; or a message, in quotes, or - to read it from standard input"
    parser.add_argument("words", nargs="*", metavar="RULE|MESSAGE", help=help)


def _overview() -> str:
    width, sections = max(map(len, RULES)), []
    for family, rules in by_family().items():
        lines = [f"  {rule.id:{width}}  {manual(rule).asks}" for rule in rules]
        sections.append("\n".join([family, *lines]))
    return "\n\n".join([*sections, "`spvcfg explain RULE` gives the reason and an example.\n"])


def _page(rule: Rule) -> str:
    pages = manual(rule)

    def example(own: str, other: str) -> str:
        lines = [(mark, line) for mark, line in pages.example if mark != other]
        return "\n".join(
            f"  {mark if mark == own else ' '} {indented(line)}" for mark, line in lines
        )

    prose = [
        f"{rule.id}: {pages.asks}",
        pages.why,
        f"Applies to {rule.applies.value}. See {rule.citation}. {repairability(rule)}",
    ]
    examples = [f"Bad:\n{example('-', '+')}", f"Good:\n{example('+', '-')}"]
    wrapped = (textwrap.fill(part, _WIDTH, break_on_hyphens=False) for part in prose)
    return "\n\n".join([*wrapped, *examples]) + "\n"


def _verdict(message: Message) -> str:
    rules = listed(message.rules, "or")
    if not message.consumer:
        tell = "; run `spvcfg check` on the module to tell which" * (len(message.rules) > 1)
        return f"is about {rules}{tell}."
    if rules:
        return f"is in the words of {message.consumer}, and comes closest to {rules}."
    return f"is in the words of {message.consumer}, and names no rule of SPIR-V."


def _answer(messages: list[Message]) -> str:
    lines = []
    for message in dict.fromkeys(messages):
        subject = f"The message for {printable(message.file)}" if message.file else "A message"
        lines.append(f"{'This message' if len(messages) == 1 else subject} {_verdict(message)}")
    parts = ["\n".join(lines)]
    messages = list(dict.fromkeys(messages))
    of_uniformity = {m: 0 for m in messages if any(id.startswith("uniform-") for id in m.rules)}
    if consumers := listed(dict.fromkeys(m.consumer for m in of_uniformity if m.consumer)):
        caveat = (
            f"The analysis of {consumers} is stricter than Vulkan needs. `spvcfg check` follows "
            "the flow back to the input that varies. If it finds none, the shader is probably "
            "right for Vulkan, though it may still have to be changed for this compiler."
        )
        parts.append(textwrap.fill(caveat, _WIDTH, break_on_hyphens=False))
    of_shape = {m: 0 for m in messages if any(id in PORTABLE_RULES for id in m.rules)}
    if consumers := listed(dict.fromkeys(m.consumer for m in of_shape)):
        caveat = (
            f"The module may be valid, in a shape that {consumers} cannot take. `spvcfg check "
            "--portable` shows where, and `spvcfg fix --portable` rewrites it if it can be done."
        )
        parts.append(textwrap.fill(caveat, _WIDTH, break_on_hyphens=False))
    of_races = {m: 0 for m in messages if m.consumer and "race-shared" in m.rules}
    if of_races:
        caveat = (
            "The layers see only the runs that you made, and also report stores of one value. "
            "`spvcfg check --extend-select race-same-value` looks at every input, names both "
            "accesses, and says where a barrier belongs."
        )
        parts.append(textwrap.fill(caveat, _WIDTH, break_on_hyphens=False))
    answered = of_uniformity | of_shape | of_races
    others = (m.consumer for m in messages if m.consumer and m not in answered)
    if consumers := listed(dict.fromkeys(others), "or"):
        caveat = (
            f"The module may be valid, and {consumers} at fault or short of a feature. To tell, "
            "run `spvcfg check --strict` and `spirv-val` on it. If both pass, report it there; "
            "if not, `spvcfg fix --strict` may repair it."
        )
        parts.append(textwrap.fill(caveat, _WIDTH, break_on_hyphens=False))
    pages = (_page(RULES[id]) for id in dict.fromkeys(id for m in messages for id in m.rules))
    return "\n".join([*(part + "\n" for part in parts), *pages])


def run(arguments: Namespace) -> int:
    query = " ".join(arguments.words).strip()
    if query == "-":
        query = verbatim(read_file("-")).strip()
        if not query:
            raise Error("standard input is empty")
        if len(query) > _LONGEST:
            raise Error(f"the text is over {_LONGEST:,} characters; paste only the errors")
    id = query.lower().replace("_", "-")
    if id in OUTSIDE:
        emit(f"{id}: {OUTSIDE[id]}\n")
        return 0
    if not query or id in RULES:
        emit(_page(RULES[id]) if query else _overview())
        return 0
    messages = messages_in(query)
    if not messages and not query.split()[1:]:
        related = expand([id])
        emit("".join(f"{rule}: {manual(RULES[rule]).asks}\n" for rule in RULES if rule in related))
        return 0
    if not messages:
        is_theirs = re.search(r"spirv-val|\berror: line \d+:|VUID-|\d+\[%\w+\]|<id>", query, re.I)
        hint = "spirv-val checks much more" if is_theirs else "spvcfg checks control flow only"
        raise Error(f"no control-flow rule has this message; {hint}")
    emit(_answer(messages))
    return 0
