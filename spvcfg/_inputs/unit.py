"""One module of an input file."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Literal, NamedTuple

from spvcfg._base.errors import MalformedModuleError

if TYPE_CHECKING:
    from spvcfg._base.source import Source


class Unit(NamedTuple):
    path: str | None
    content: bytes | MalformedModuleError  # the binary, or why there is none
    name: str | None = None  # where in the file it is, unless it is all of it
    # From assembly text: each id's name, each instruction's line, and the lines themselves.
    spelling: Mapping[int, str] | None = None
    instruction_lines: Sequence[int] = ()
    text_lines: Sequence[str] = ()
    is_member: bool = False  # of an archive, so that its lines are not the file's
    is_absent: bool = False  # the file holds no module, and `content` says what it is instead
    excerpt: Literal["blocks", "functions"] | None = None  # what is there; the rest is made up
    made_by: str | None = None  # in the dump of an optimiser: the pass, or nothing for its input

    @property
    def text_file(self) -> str:
        path = self.path or "<bytes>"
        return f"{path}[{self.name}]" if self.is_member else path

    def binary(self) -> bytes:
        if isinstance(self.content, MalformedModuleError):
            raise self.content
        return self.content

    def line_of(self, ordinal: int) -> "Source | None":
        """The line of assembly text that holds an instruction."""
        from spvcfg._base.source import Source

        if not self.instruction_lines:
            return None
        line = self.instruction_lines[ordinal]
        return Source(self.text_file, line, None, self.text_lines[line - 1])
