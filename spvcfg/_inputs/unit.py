"""One module of an input file."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

from spvcfg._base.errors import MalformedModuleError

if TYPE_CHECKING:
    from spvcfg._base.source import Source


class Unit(NamedTuple):
    path: str | None
    content: bytes | MalformedModuleError  # the binary, or why there is none
    name: str | None = None  # of the array that holds it
    # From assembly text: each id's name, each instruction's line, and the lines themselves.
    spelling: Mapping[int, str] | None = None
    instruction_lines: Sequence[int] = ()
    text_lines: Sequence[str] = ()

    def binary(self) -> bytes:
        if isinstance(self.content, MalformedModuleError):
            raise self.content
        return self.content

    def line_of(self, ordinal: int) -> Source | None:
        """The line of assembly text that holds an instruction."""
        from spvcfg._base.source import Source

        if not self.instruction_lines:
            return None
        line = self.instruction_lines[ordinal]
        return Source(self.path or "<bytes>", line, None, self.text_lines[line - 1])
