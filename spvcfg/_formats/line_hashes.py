"""GitHub's fingerprint of a line, which upload-sarif warns about if ours is any other.

It is a polynomial in the next 100 UTF-16 units that are no space or tab, with the number of lines
so far that have the same one.
"""

import re
from collections import Counter
from functools import reduce
from pathlib import Path

_WINDOW, _BASE, _END = 100, 37, "\uffff"


def _windows(path: str) -> list[tuple[str, int]]:
    try:
        text = Path(path).read_bytes().decode("utf-8", "replace") if Path(path).is_file() else ""
    except OSError:
        return []
    text = re.sub(r"\r\n?", "\n", text).replace(" ", "").replace("\t", "") + _END + "\0" * _WINDOW
    found, seen = [], Counter[str]()
    for start in (0, *(newline.end() for newline in re.finditer("\n", text))):
        seen[window := text[start : start + _WINDOW]] += 1
        found.append((window, seen[window]))
    return found


class LineHashes:
    def __init__(self) -> None:
        self._path: str | None = None
        self._windows: list[tuple[str, int]] = []

    def of(self, path: str, line: int) -> str | None:
        if path != self._path:
            self._path, self._windows = path, _windows(path) if path != "-" else []
        if line > len(self._windows):
            return None
        window, count = self._windows[line - 1]
        data = window.encode("utf-16-be")[: 2 * _WINDOW]
        units = (high << 8 | low for high, low in zip(data[::2], data[1::2], strict=True))
        return f"{reduce(lambda total, unit: total * _BASE + unit, units, 0) % 2**64:x}:{count}"
