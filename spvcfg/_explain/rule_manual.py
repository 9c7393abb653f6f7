"""A rule's docstring, taken apart for `explain`, the rule reference and SARIF."""

import textwrap
from typing import NamedTuple

from spvcfg._rules import FAMILIES, RULES
from spvcfg._rules.registry import Rule


class Manual(NamedTuple):
    asks: str
    why: str
    # One instruction a line, after a mark: "-" only in the bad version, "+" only in the good one.
    example: list[tuple[str, str]]


def manual(rule: Rule) -> Manual:
    prose, _, example = (rule.check.__doc__ or "").partition("Example:\n")
    asks, _, why = prose.partition("\n\n")
    # The marks hang two columns left of the code, and every example has one.
    lines = textwrap.dedent(example).rstrip().splitlines()
    marked = [(line[0], part) for line in lines for part in line[2:].split("  ")]
    return Manual(" ".join(asks.split()), " ".join(why.split()), marked)


def repairability(rule: Rule) -> str:
    if isinstance(rule.repair, str):
        return f"`spvcfg fix` has no repair for it: {rule.repair}."
    return "`spvcfg fix` has a repair for it."


def by_family() -> dict[str, list[Rule]]:
    return {
        family.__doc__ or "": [r for r in RULES.values() if r.check.__module__ == family.__name__]
        for family in FAMILIES
    }


def indented(line: str) -> str:
    """Labels and functions at the margin, as in a listing."""
    return line if line.endswith("OpLabel") or "OpFunction " in line else f"  {line}"


def markdown(rule: Rule) -> str:
    pages = manual(rule)
    example = "\n".join(f"{mark} {indented(line)}" for mark, line in pages.example)
    source = f"Applies to {rule.applies.value}. See {rule.citation}. {repairability(rule)}"
    return f"{pages.asks}\n\n{pages.why}\n\n{source}\n\n```diff\n{example}\n```\n"
