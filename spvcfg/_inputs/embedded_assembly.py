"""Finds assembly in other text: scripts, raw strings, Markdown fences and logs."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from spvcfg._inputs.arrays import declared_name

_RESULT = r"(?:%[\w.]+[ \t]*=[ \t]*)?"
_STATEMENT = re.compile(rf"\s*(?:{_RESULT}Op[A-Z]\w*(?:\s|$)|![\dx]+\b)")
_IDLE = re.compile(r"\s*(?:;|$)")
_ANCHOR = re.compile(
    r"(?<![\w%])(?:OpCapability[ \t]+\w+|%[\w.]+[ \t]*=[ \t]*OpLabel)[ \t]*(?:;|$)"
)
_RAW_STRING = re.compile(r'R"(\w{0,16})\(|\br(#{1,9})"|("""|\'\'\')')
_CLOSING = re.compile(r"\s*(?:```|~~~|END\b)")
_LAST_MARK = re.compile(r"OpFunctionEnd(?:`|</\w+>)+")
_AMBER = re.compile(r"\s*SHADER\s+\w+\s+(\S+)\s+SPIRV-ASM(?:.*\bTARGET_ENV\s+(\S+))?")
_STAGE = re.compile(r"\s*; IR (?:before pass ([\w-]+)|after last pass)")
_LONGEST_PREFIX = 200


class Listing(NamedTuple):
    text: str
    line: int  # of its start
    name: str
    is_excerpt: bool
    made_by: str | None = None  # in the dump of spirv-opt: the last pass, or nothing for the input


def _without_raw_quotes(text: str) -> tuple[str, dict[int, str]]:
    """What shares a line with a raw string of assembly goes. Also each one's name, by its line."""
    parts, names, done, searched, line = list[str](), {}, 0, 0, 0
    while opening := _RAW_STRING.search(text, searched):
        closing = opening[3] or (f'"{opening[2]}' if opening[2] else f'){opening[1]}"')
        end = text.find(closing, opening.end())
        if end < 0:
            break
        body, searched = text[opening.end() : end], end + len(closing)
        if "OpLabel" in body or "OpMemoryModel" in body:
            before = text[done : max(text.rfind("\n", done, opening.start()) + 1, done)]
            line += before.count("\n")
            if name := declared_name(text, opening.start()):
                names[line + body[: len(body) - len(body.lstrip())].count("\n")] = name
            line += body.count("\n")
            parts += before, body
            done = max(text.find("\n", end), 0) or len(text)
            searched = done
    return "".join([*parts, text[done:]]), names


class _Lines:
    """The lines around an anchor, without the prefix that a log gives each."""

    def __init__(self, lines: list[str], prefix: str) -> None:
        shape = re.sub(r"(?:\\ )*\d+", r" *\\d+", re.escape(prefix.rstrip()))
        self._lines, self._prefix = lines, re.compile(shape)

    def __getitem__(self, number: int) -> str:
        found = self._prefix.match(line := self._lines[number])
        return line[found.end() :] if found else line

    def is_assembly(self, number: int) -> bool:
        return bool(_STATEMENT.match(self[number]) or _IDLE.match(self[number]))


def _start(lines: _Lines, anchor: int, floor: int, is_module: bool) -> int:
    fits = (lambda n: bool(_IDLE.match(lines[n]))) if is_module else lines.is_assembly
    while anchor > floor and fits(anchor - 1):
        anchor -= 1
    return anchor


def _end(lines: _Lines, anchor: int, count: int, is_module: bool) -> int:
    """A module takes in a foreign line if a function ends later: it may be a typo, or a string."""
    end, is_closed, is_whole, has_model = anchor + 1, False, True, False
    for number in range(anchor + 1, count):
        line = lines[number]
        is_statement = _STATEMENT.match(line)
        if "OpCapability" in line and (has_model or not (is_module and is_whole and is_statement)):
            break
        if is_statement:
            is_closed, has_model = "OpFunctionEnd" in line, has_model or "OpMemoryModel" in line
            is_whole = is_whole or is_closed
            end = number + 1 if is_whole else end
        elif not _IDLE.match(line):
            if is_closed or not is_module or _CLOSING.match(line):
                break
            is_whole = False
    return end


def listings_in(text: str) -> Iterator[Listing]:
    plain, names = _without_raw_quotes(_LAST_MARK.sub("OpFunctionEnd", text))
    raw, done, passes = plain.split("\n"), 0, list[str]()
    for number, line in enumerate(raw):
        anchor = _ANCHOR.search(line[: 2 * _LONGEST_PREFIX]) if number >= done else None
        if not anchor or anchor.start() > _LONGEST_PREFIX:
            continue
        lines, is_module = _Lines(raw, line[: anchor.start()]), anchor[0].startswith("OpCap")
        start, end = (
            _start(lines, number, done, is_module),
            _end(lines, number, len(raw), is_module),
        )
        body, done = [lines[each] for each in range(start, end)], end
        name = next((names[each] for each in range(start, number + 1) if each in names), None)
        if amber := _AMBER.match(raw[start - 1]) if start else None:
            # Amber assembles for SPIR-V 1.0 unless it is told otherwise.
            body.insert(0, f"; target-env: {amber[2]}" if amber[2] else "; Version: 1.0")
            name, start = amber[1], start - 1
        made_by = None
        if stage := _STAGE.match(lines[number - 1]) if number > start and is_module else None:
            body[number - 1 - start] = "; Version: 1.0"  # the dump leaves the header out
            made_by = f"pass {len(passes)}, {passes[-1]}" if passes else ""
            name = f"after-{len(passes)}-{passes[-1]}" if passes else "input"
            passes = [*passes, stage[1]] if stage[1] else []
        whole = "\n".join(body)
        if "OpMemoryModel" in whole if is_module else whole.count("OpLabel") > 1:
            yield Listing(whole, start + 1, name or f"line-{number + 1}", not is_module, made_by)
