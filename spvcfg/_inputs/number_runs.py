"""Sets long runs of plain numbers aside, so that the patterns for C pass over a mark instead."""

import re
from collections.abc import Iterator

MARK = re.compile(r"\ue000(\d+)\ue000")
# Short enough that reading one takes little memory.
_NUMBERS = re.compile(r",(?=[ \t\n]*\d)[\w, \t\n]{256,65536}", re.A)
_KEPT = 128  # characters, at the start of a run: those that tell what it is


class NumberRuns:
    """A mark stands for a stretch of the text, or for the bytes of a string."""

    def __init__(self, text: str) -> None:
        self._text = text.replace("\ue000", " ")
        self._parts: list[slice | bytes] = []

    def mark(self, part: slice | bytes) -> str:
        self._parts.append(part)
        return f"\ue000{len(self._parts) - 1}\ue000"

    def part(self, number: str) -> str | bytes:
        part = self._parts[int(number)]
        return self._text[part] if isinstance(part, slice) else part

    def _pieces(self) -> Iterator[str]:
        """Each run is cut at commas, and leaves its line breaks behind."""
        text, done = self._text, 0
        for run in _NUMBERS.finditer(text):
            start = text.find(",", run.start() + _KEPT, run.end()) + 1
            end = text.rfind(",", start, run.end())
            if 0 < start < end:
                yield from (text[done:start], self.mark(slice(start, end)))
                yield "\n" * text.count("\n", start, end)
                done = end
        yield text[done:]

    def shortened(self) -> str:
        return "".join(self._pieces())

    def restored(self, text: str) -> str:
        """A run's line breaks come twice then."""
        return MARK.sub(lambda found: str(self.part(found[1])), text)
