"""Small helpers for wording, and for keeping foreign text harmless."""

import re
from collections.abc import Iterable
from itertools import islice

_NAMED_ESCAPES = {"\n": "\\n", "\r": "\\r", "\t": "\\t"}
# Spaces and joiners, which belong to ordinary names in many scripts.
_HARMLESS = {*"\xa0\u1680\u200c\u200d\u202f\u205f\u3000", *map(chr, range(0x2000, 0x200B))}
# How GitHub's and Azure's runners tell a command in a log, up to the character to spell out.
_CI_COMMAND = r"^\s*:(?=:[A-Za-z])|##(?:vso)?\["


def _escape(character: str) -> str:
    code = ord(character)
    if 0xDC80 <= code <= 0xDCFF:  # a byte that was not UTF-8
        code -= 0xDC00
    if code < 0x100:
        return _NAMED_ESCAPES.get(character, f"\\x{code:02x}")
    return f"\\u{code:04x}" if code < 0x10000 else f"\\U{code:08x}"


def printable(text: str) -> str:
    """Spell out control characters, direction marks and stray bytes, leaving one plain line."""
    if "::" in text or "##" in text:
        text = re.sub(_CI_COMMAND, lambda found: found[0][:-1] + _escape(found[0][-1]), text)
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() or c in _HARMLESS else _escape(c) for c in text)


def unicode_only(text: str) -> str:
    """Spell out stray bytes alone, for formats that can quote everything else."""
    if text.isprintable():
        return text
    return "".join(_escape(c) if "\ud800" <= c <= "\udfff" else c for c in text)


def clipped(text: str, width: int) -> str:
    return text if len(text) <= width else text[: width - 3] + "..."


def counted(count: int, noun: str, plural: str = "") -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def listed(items: Iterable[object], conjunction: str = "and", most: int = 5) -> str:
    """Join items as prose, reading only as many as it shows."""
    words = [str(item) for item in islice(items, most + 1)]
    if len(words) > most:
        words[most] = "others"
    if len(words) < 2:
        return "".join(words)
    return f"{', '.join(words[:-1])} {conjunction} {words[-1]}"


def suggestion(word: str, choices: Iterable[str]) -> str:
    from difflib import get_close_matches

    close = get_close_matches(word, list(choices), n=1)
    return f"; did you mean '{close[0]}'?" if close else ""
