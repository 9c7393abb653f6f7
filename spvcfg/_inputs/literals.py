"""Modules in strings that are not C's: base64, and Python's bytes literals."""

import re
import warnings
from binascii import a2b_base64
from collections.abc import Iterator

from spvcfg._base.errors import MalformedModuleError
from spvcfg._inputs.arrays import declared_name
from spvcfg._inputs.carving import is_worth_searching
from spvcfg._inputs.unit import Unit

# Either magic number, or SMOL-V's, and as much again as a header needs.
_BASE64_START = re.compile(r"(?:AwIjB|ByMCA|TE9NU)(?<![A-Za-z\d+/].....)(?=[\w+/\\-]{22})", re.A)
_DIGITS = re.compile(r"[\w+/-]*", re.A)
# Where a long string goes on: after JSON's escape, in the next literal, or on the next line.
_SEAM = re.compile(r"""\\(?=/)|(?:\\r)?\\n|(?:\\n)?["']\s*(?:[+.]\s*)?[b@]?["']|\\?\n[ \t]*""")
_SHORTEST_WRAPPED_LINE = 56
_BYTES_LITERAL = re.compile(r"""\b[bB]['"]""")


def _base64_at(text: str, start: int) -> tuple[str, int]:
    parts = []
    while digits := _DIGITS.match(text, start):
        parts.append(digits[0])
        seam = _SEAM.match(text, start := digits.end())
        is_wrap = seam and seam[0].lstrip("\\").startswith("\n")
        # A wrapped line is as long as the first, so a shorter one is the last.
        if not seam or (is_wrap and len(digits[0]) < max(_SHORTEST_WRAPPED_LINE, len(parts[0]))):
            break
        start = seam.end()
    return "".join(parts), start


def in_base64(text: str, path: str | None) -> Iterator[Unit]:
    done, line, counted = 0, 1, 0
    while found := _BASE64_START.search(text, done):
        (digits, done), start = _base64_at(text, found.start()), found.start()
        line, counted = line + text.count("\n", counted, start), start
        content: bytes | MalformedModuleError
        try:
            content = a2b_base64(digits.replace("-", "+").replace("_", "/") + "==")
        except ValueError:
            content = MalformedModuleError("the base64 text is cut short", 0, "copy it again", line)
        is_all = not text[:start].strip() and len(text) - done < 8
        yield Unit(path, content, None if is_all else declared_name(text, start) or f"line-{line}")


def in_python(text: str, path: str | None) -> tuple[list[Unit], str]:
    """If it is Python: the modules of its bytes literals, and the text without their lines."""
    if not _BYTES_LITERAL.search(text):
        return [], text
    import ast

    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # about its escapes
            nodes = list(ast.walk(ast.parse(text)))
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return [], text
    assignments = (node for node in nodes if isinstance(node, ast.Assign | ast.AnnAssign))
    targets = {
        n.value: n.targets[0] if isinstance(n, ast.Assign) else n.target for n in assignments
    }
    constants = (node for node in nodes if isinstance(node, ast.Constant))
    units, lines = [], text.split("\n")
    for node in sorted(constants, key=lambda node: node.lineno):
        if isinstance(node.value, bytes) and is_worth_searching(node.value):
            name = getattr(targets.get(node), "id", f"line-{node.lineno}")
            units.append(Unit(path, node.value, name))
            span = slice(node.lineno - 1, node.end_lineno)
            lines[span] = [""] * len(lines[span])
    return units, "\n".join(lines)
