"""Which line of an embedded source a line number stands for, once `#line` has had its say."""

import re
from collections.abc import Iterable, Iterator

Place = tuple[str, int]  # a file and a line

_COMMENT = re.compile(r'//(?:[^\n\\]|\\.?)*|/\*.*?(?:\*/|\Z)|"(?:[^"\\\n]|\\.)*"?', re.S)
_DIRECTIVE = re.compile(r"\s*#\s*(\w*)(.*)")
_LINE = re.compile(r'\s*(0|[1-9]\d{0,9})(?:\s+(?:"([^"]*)"|\d+))?\s*')
_VERSION = re.compile(r"^[ \t]*#[ \t]*version[ \t]+(\d{3})\b([ \t]+es\b)?", re.M)
# glslang records its options in comments ahead of the text, and then restarts the numbering.
_GLSLANG_PREAMBLE = re.compile(r"(?:// OpModuleProcessed [^\n]*\n)+#line 1\n")
_NO, _MAYBE, _YES = range(3)
_CONSTANTS = {"0": _NO, "1": _YES}
_MOST_READINGS = 8


def without_comments(text: str) -> str:
    def blank(match: re.Match[str]) -> str:
        return match[0] if match[0][0] == '"' else " " + "\n" * match[0].count("\n")

    return _COMMENT.sub(blank, text)


def _lines(code: str) -> Iterator[tuple[int, re.Match[str] | None, bool]]:
    """Those that may be compiled: the position, any directive, and whether it surely is."""
    outer: list[tuple[int, int]] = []
    live, left = _YES, _NO  # whether this branch of an #if is taken; and whether a later one can be
    is_continued = False
    for position, line in enumerate(code.split("\n")):
        directive = None if is_continued else _DIRECTIVE.match(line)
        word, is_continued = directive[1] if directive else "", line.endswith("\\")
        if word.startswith("if"):
            outer.append((live, left))
            left = live
        if directive and outer and word.startswith(("if", "el")):
            holds = _YES if word == "else" else _CONSTANTS.get(directive[2].strip(" \t()"), _MAYBE)
            live, left = min(left, holds), min(left, _YES - holds)
        elif word == "endif" and outer:
            live, left = outer.pop()
        elif live and line.strip():
            yield position, directive, live == _YES


def _numbered(file: str, text: str, step: int) -> Iterator[tuple[Place | None, str]]:
    """Each line of code at every place that it may have; None if that could be anywhere."""
    lines, readings = text.split("\n"), {(file, 1)}
    for position, directive, is_sure in _lines(without_comments(text)):
        if not directive:
            yield from (((name, position + shift), lines[position]) for name, shift in readings)
        elif directive[1] == "line":
            given = _LINE.fullmatch(directive[2])
            if not given or len(readings) > _MOST_READINGS:
                yield None, ""
                return
            new = {(given[2] or name, int(given[1]) + step - position - 1) for name, _ in readings}
            readings = new if is_sure else readings | new


def line_step(texts: Iterable[str]) -> int:
    """1 before GLSL 330, where `#line` numbers itself and not the next line; else 0."""
    version = next(filter(None, map(_VERSION.search, texts)), None)
    return int(bool(version and 100 < int(version[1]) < 330 and not version[2]))


def quotable(texts: Iterable[tuple[str, str]]) -> dict[Place, str | None]:
    """From the text of each file. A place has None if more than one line could be there."""
    uniform = [(file, re.sub(r"\r\n?", "\n", text)) for file, text in texts]
    step = line_step(text for _, text in uniform)
    found: dict[Place, str | None] = {}
    for file, text in uniform:
        preamble = _GLSLANG_PREAMBLE.match(text)
        for place, line in _numbered(file, text[preamble.end() if preamble else 0 :], step):
            if not place:
                return {}
            found[place] = line if found.get(place, line) == line else None
    return found
