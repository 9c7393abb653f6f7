"""Just enough of the C preprocessor to see a file's arrays: comments and constant conditions."""

import re

_SKIPPED = re.compile(
    r"//[^\n]*|/\*.*?(?:\*/|\Z)|\"[^\"\\\n]*(?:\\.[^\"\\\n]*)*\"?|(?<!\w)'(?:[^'\\\n]|\\.)'", re.S
)
_DIRECTIVE = re.compile(r"[ \t]*#[ \t]*([a-z]+)(.*)")
_CONSTANTS = {"0": False, "false": False, "1": True, "true": True}


def _blanked(match: re.Match[str]) -> str:
    return " " + "\n" * match[0].count("\n")


def live_text(text: str) -> str:
    """Blank out comments, strings, directives and `#if 0` branches, keeping the line numbers.

    Every branch of a condition that is not a constant stays, so all its arrays are checked.
    """
    lines = _SKIPPED.sub(_blanked, text).split("\n")
    outer: list[tuple[bool, bool]] = []
    is_live, is_settled = True, False  # settled: no later branch of this #if can be taken
    for number, line in enumerate(lines):
        directive = _DIRECTIVE.match(line)
        word = directive[1] if directive else ""
        if word in ("if", "ifdef", "ifndef"):
            outer.append((is_live, is_settled))
            is_settled = not is_live
        if directive and outer and word.startswith(("if", "elif", "else")):
            value = _CONSTANTS.get(directive[2].strip(" \t()")) if word in ("if", "elif") else None
            is_live = not is_settled and value is not False
            is_settled = is_settled or value is True
        elif word == "endif" and outer:
            is_live, is_settled = outer.pop()
        if word == "define" and directive and is_live:
            lines[number] = directive[2].rstrip("\\")
        else:
            lines[number] = line.rstrip("\\") if is_live and not directive else ""
    return "\n".join(lines)
