"""List the rules, describe one, or find the one behind a spirv-val or validation-layer message."""

import re
import textwrap
from argparse import ArgumentParser, Namespace

from spvcfg._base.errors import Error
from spvcfg._base.text import listed
from spvcfg._check.selection import expand
from spvcfg._cli.terminal import emit
from spvcfg._inputs.read import read_file
from spvcfg._rules import RULES
from spvcfg._rules.manual import by_family, citation, indented, manual, repairability
from spvcfg._rules.registry import Rule
from spvcfg._rules.spirv_val import rules_named_by

_WIDTH = 96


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
        f"Applies to {rule.applies.value}. See {citation(rule)}. {repairability(rule)}",
    ]
    examples = [f"Bad:\n{example('-', '+')}", f"Good:\n{example('+', '-')}"]
    wrapped = (textwrap.fill(part, _WIDTH, break_on_hyphens=False) for part in prose)
    return "\n\n".join([*wrapped, *examples]) + "\n"


def _rules_behind(message: str) -> tuple[str, ...]:
    own = re.search(r"\[([a-z-]+)\]", message)
    if own and own[1] in RULES:
        return (own[1],)
    # A pasted message may have been wrapped, or have lost its line breaks.
    return rules_named_by(message) or rules_named_by(" ".join(message.split()))


def run(arguments: Namespace) -> int:
    query = " ".join(arguments.words).strip()
    if query == "-":
        query = read_file("-").decode("utf-8", "replace")[:100_000].strip()
    id = query.lower().replace("_", "-")
    if not query or id in RULES:
        emit(_page(RULES[id]) if query else _overview())
        return 0
    ids = _rules_behind(query)
    if not ids and " " not in query:
        related = expand([id])
        emit("".join(f"{rule}: {manual(RULES[rule]).asks}\n" for rule in RULES if rule in related))
        return 0
    if not ids:
        raise Error("no control-flow rule has this message; spirv-val checks much more than spvcfg")
    tell = "; run `spvcfg check` on the module to tell which" if len(ids) > 1 else ""
    pages = "\n".join(_page(RULES[id]) for id in ids)
    emit(f"This message is about {listed(ids, 'or')}{tell}.\n\n{pages}")
    return 0
