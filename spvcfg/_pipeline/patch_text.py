"""A repair as assembly text. What it did not touch stays as it was typed."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from difflib import Match, SequenceMatcher
from typing import NamedTuple

from spvcfg._advice.edits import longest_run
from spvcfg._base.text import printable
from spvcfg._binary import op
from spvcfg._inputs.assembly import comments, statements
from spvcfg._inputs.plain_text import NEWLINE
from spvcfg._module.code import Code, Instruction

_LINE = re.compile(rf"[^\r\n]*(?:{NEWLINE.pattern})|[^\r\n]+")
_MARGINAL = (op.Label, op.Function, op.FunctionEnd)


class Piece(NamedTuple):
    """An instruction's text, between the comment lines above it and the rest of its line."""

    above: str
    indent: str
    text: str
    rest: str


def _pieces(text: str) -> tuple[list[Piece], str]:
    """And what follows the last."""
    found, pieces, start = statements(text), [], 0
    for statement, limit in zip(found, [*(s.start for s in found[1:]), len(text)], strict=True):
        newline = NEWLINE.search(text, statement.end, limit)
        end = newline.end() if newline else statement.end if limit < len(text) else limit
        lead = text[start : statement.start]
        above = lead.rstrip(" \t")
        own = text[statement.start : statement.end]
        pieces.append(Piece(above, lead[len(above) :], own, text[statement.end : end]))
        start = end
    return pieces, text[start:]


def _opcode_column(text: str) -> int:
    return text.index("= ") + 2 if text.startswith("%") and "= " in text else 0


class _Style:
    """Disassemblers align the opcodes; people indent what is not a label."""

    def __init__(self, pieces: Sequence[Piece], code: Code) -> None:
        columns = Counter(len(piece.indent) + _opcode_column(piece.text) for piece in pieces)
        self.column, count = columns.most_common(1)[0]
        self.is_aligned = self.column > 4 and 2 * count > len(pieces)
        self.indents: dict[int, Counter[str]] = {}
        first = code.facts.functions[0].start if code.facts.function_count else 0
        for piece, each in zip(pieces, code.instructions, strict=True):
            self.indents.setdefault(self.kind(each, first), Counter())[piece.indent] += 1

    @staticmethod
    def kind(instruction: Instruction, first: int) -> int:
        return 0 if instruction.offset < first else 1 if instruction.opcode in _MARGINAL else 2

    def indent(self, instruction: Instruction, text: str) -> str:
        if self.is_aligned:
            return " " * (self.column - _opcode_column(text))
        kind = self.kind(instruction, instruction.code.facts.functions[0].start)
        return self.indents.get(kind, Counter([""])).most_common(1)[0][0]


def _above(piece: Piece, newline: str) -> str:
    """For an instruction that is typed anew. One of several lines may have comments in it."""
    inner = (piece.indent + each.rstrip("\r") + newline for each in comments(piece.text))
    return piece.above + "".join(inner)


def _comments(piece: Piece, newline: str) -> str:
    """What is kept of an instruction that is gone."""
    return _above(piece, newline) + (piece.indent + piece.rest.lstrip(" \t")) * (";" in piece.rest)


def rewritten(
    text: str, before: Code, after: Code, origins: Sequence[int]
) -> tuple[str, list[int]]:
    """The new text; and for each of its lines, the old line that it repeats, or -1."""
    pieces, tail = _pieces(text)
    newline, style = (NEWLINE.findall(text[:65536]) or ["\n"])[0], _Style(pieces, before)
    first_lines, count = [], 0
    for piece in pieces:
        first_lines.append(count)
        count += len(NEWLINE.findall("".join(piece)))
    places = [before.ordinal(origin) if origin else -1 for origin in origins]
    kept, parts, previous = set(places), list[tuple[str, int]](), -1

    def comments_from(place: int) -> Iterator[tuple[str, int]]:
        while place < len(pieces) and place not in kept:
            yield _comments(pieces[place], newline), first_lines[place]
            place += 1

    for place, instruction in zip(places, after.instructions, strict=True):
        if parts and place != previous + 1 and not parts[-1][0].endswith(("\n", "\r")):
            parts.append((newline, -1))
        if place < 0:
            new = instruction.text()
            parts.append((style.indent(instruction, new) + new + newline, -1))
        else:
            piece = pieces[place]
            if list(instruction.words) != list(before.instructions[place].words):
                piece = piece._replace(above=_above(piece, newline), text=instruction.text())
            parts.append(("".join(piece), first_lines[place]))
            left = [part for part in comments_from(place + 1) if part[0]]
            parts += [(newline, -1)] * bool(left and not piece.rest) + left
        previous = place if place >= 0 else -2
    parts.append((tail, count))
    sources = [
        line + step if line >= 0 else -1
        for part, line in parts
        for step in range(len(NEWLINE.findall(part)))
    ]
    return "".join(part for part, _ in parts), sources


def unified_diff(title: str, old_text: str, new_text: str, sources: Sequence[int]) -> str:
    """It is known which lines match, so this is spared difflib's quadratic search."""
    old, new = (_LINE.findall(text) for text in (old_text, new_text))
    numbered = enumerate([*sources, len(old) - 1][: len(new)])
    same = longest_run([(a, b) for b, a in numbered if 0 <= a < len(old) and old[a] == new[b]])
    blocks: list[Match] = []
    for a, b in same:
        last = blocks[-1] if blocks else None
        if last and (last.a + last.size, last.b + last.size) == (a, b):
            blocks[-1] = last._replace(size=last.size + 1)
        else:
            blocks.append(Match(a, b, 1))
    matcher = SequenceMatcher[str]()
    vars(matcher)["matching_blocks"] = [*blocks, Match(len(old), len(new), 0)]
    name = printable(title) + "\t" * (" " in title)  # the tab tells `patch` where it ends
    lines = [f"--- {name}\n", f"+++ {name}\n"]
    for group in matcher.get_grouped_opcodes():
        (_, a, _, b, _), (_, _, c, _, d) = group[0], group[-1]
        lines.append(f"@@ -{a + 1},{c - a} +{b + 1},{d - b} @@\n")
        for tag, a, c, b, d in group:
            lines += ((" " if tag == "equal" else "-") + line for line in old[a:c])
            lines += ("+" + line for line in new[b:d] if tag != "equal")
    return "".join(map(_shown, lines))


def _shown(line: str) -> str:
    """Its tabs and its CRLF stay, so that the diff applies."""
    text = "\t".join(map(printable, line.rstrip("\r\n").split("\t")))
    if not line.endswith(("\r", "\n")):
        return text + "\n\\ No newline at end of file\n"
    return text + ("\r\n" if line.endswith("\r\n") else "\n")
