"""One module of an input file."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from spvcfg._errors import MalformedModuleError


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
