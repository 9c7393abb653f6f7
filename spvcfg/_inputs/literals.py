"""Modules in strings that are not C's: base64, and Python's bytes literals."""

import io
import re
import warnings
from binascii import a2b_base64
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from spvcfg._base.errors import MalformedModuleError
from spvcfg._inputs.arrays import declared_name
from spvcfg._inputs.carving import is_worth_searching
from spvcfg._inputs.unit import Unit

# Either magic number, or SMOL-V's, and as much again as a header needs.
_MAGIC = re.compile("AwIjB|ByMCA|TE9NU")
_BASE64_START = re.compile(
    rf"(?:{_MAGIC.pattern})(?:(?<![A-Za-z\d+/].....)|(?<=\\[nrt].....))(?=[\w+/\\-]{{22}})", re.A
)
_DIGITS = re.compile(r"[\w+/-]*", re.A)
# Where a long string goes on: after an escape, in the next literal, or on the next line.
_SEAM = re.compile(r"""\\(?=/)|(?:\\r)?\\n|(?:\\n)?["']\s*(?:[+.]\s*)?[b@]?["']|\\?\r?\n[ \t]*""")
_IS_A_KEY = re.compile(r"[\w+/-]*[ \t]*(?::|=[ \t]*[^\s=\"';,)])", re.A)
_SHORTEST_WRAPPED_LINE = 56
_BYTES_LITERAL = re.compile(r"""\b[bB]['"]""")
_JSON_STRING = re.compile(r'"[^"\\]*(?:\\.[^"\\]*)*"')


class _String(NamedTuple):
    start: int  # in the file's text
    value: str


def _base64_at(text: str, start: int) -> tuple[str, int]:
    parts = []
    while digits := _DIGITS.match(text, start):
        parts.append(digits[0])
        seam = _SEAM.match(text, start := digits.end())
        is_wrap = seam and seam[0].lstrip("\\\r").startswith("\n")
        # A wrapped line is as long as the first, so a shorter one is the last.
        is_last = len(digits[0]) < max(_SHORTEST_WRAPPED_LINE, len(parts[0]))
        if not seam or (is_wrap and (is_last or _IS_A_KEY.match(text, seam.end()))):
            break
        start = seam.end()
    return "".join(parts), start


def _json_strings(text: str) -> list[_String] | None:
    import json

    try:
        json.loads(text)
    except (ValueError, RecursionError):
        return None
    return [_String(each.start() + 1, json.loads(each[0])) for each in _JSON_STRING.finditer(text)]


def _yaml_strings(text: str) -> list[_String] | None:
    import yaml

    try:
        scalars = [each for each in yaml.scan(text) if isinstance(each, yaml.ScalarToken)]
    except (yaml.YAMLError, RecursionError):
        return None
    # YAML folds the lines of a long scalar into spaces.
    marked = ((each.start_mark, each.value.replace(" ", "\n")) for each in scalars)
    return [_String(mark.index, value) for mark, value in marked if mark]


def _strings(text: str, name: str) -> list[_String] | None:
    """The decoded strings of a JSON or YAML document; None for any other text."""
    if name.lower().endswith((".yaml", ".yml")):
        return _yaml_strings(text)
    return _json_strings(text) if text.lstrip()[:1] in '{["' else None


def _base64_runs(strings: Iterable[_String]) -> Iterator[tuple[int, int, str]]:
    """Each with its start and end in the file, which are rough if the string has escapes."""
    for offset, value in strings:
        done = 0
        while found := _BASE64_START.search(value, done):
            digits, done = _base64_at(value, found.start())
            yield offset + found.start(), offset + done, digits


def in_base64(text: str, path: str | None, name: str) -> Iterator[Unit]:
    if not _MAGIC.search(text):
        return
    line, counted = 1, 0
    for start, end, digits in _base64_runs(_strings(text, name) or [_String(0, text)]):
        line, counted = line + text.count("\n", counted, start), start
        content: bytes | MalformedModuleError
        try:
            content = a2b_base64(digits.replace("-", "+").replace("_", "/") + "==")
        except ValueError:
            content = MalformedModuleError("the base64 text is cut short", 0, "copy it again", line)
        is_all = len(text) - end < 8 and not text[:start].strip()
        yield Unit(path, content, None if is_all else declared_name(text, start) or f"line-{line}")


def _bytes_literals(text: str) -> Iterator[tuple[int, int, str, bytes]]:
    """Each with its first and last line, and the text ahead of it. Adjacent literals are joined.

    Only tokens are read, so that the syntax of a newer Python does no harm.
    """
    import ast
    import tokenize

    run, ahead = list[tokenize.TokenInfo](), list[str]()
    for token in tokenize.generate_tokens(io.StringIO(text).readline):
        if token.type == tokenize.STRING and token.string.lstrip("rR")[0] in "bB":
            run.append(token)
        elif token.type not in (tokenize.NL, tokenize.COMMENT, tokenize.INDENT, tokenize.DEDENT):
            if run and token.string != ";":  # else it is Rust, whose escapes differ
                value = b"".join(ast.literal_eval(each.string) for each in run)
                yield run[0].start[0], run[-1].end[0], " ".join(ahead[:16]), value
            run.clear()
            ahead = [] if token.type == tokenize.NEWLINE else ahead
            ahead.append(token.string.strip())


def in_python(text: str, path: str | None) -> tuple[list[Unit], str]:
    """The modules of Python's bytes literals, and the text without their lines."""
    if not _BYTES_LITERAL.search(text):
        return [], text
    from contextlib import suppress
    from tokenize import TokenError

    units, lines = [], text.split("\n")
    with suppress(SyntaxError, TokenError, ValueError), warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about its escapes
        for first, last, ahead, value in _bytes_literals(text):
            if is_worth_searching(value):
                named = re.fullmatch(r"\s*(\w+)( :[^=]*)? =( \()*", ahead)
                units.append(Unit(path, value, named[1] if named else f"line-{first}"))
                lines[first - 1 : last] = [""] * (last - first + 1)
    return units, "\n".join(lines)
