"""What the library and the programs both offer."""

from collections.abc import Callable, Sequence
from typing import Protocol

from spvcfg._base.errors import Error
from spvcfg._base.options import Options


class RejectedError(Error):
    """SPIRV-Tools refused its input. `line` counts lines or instructions from 1, or is 0."""

    def __init__(self, message: str, line: int = 0) -> None:
        super().__init__(message, line)
        self.message = message
        self.line = line

    def __str__(self) -> str:
        return self.message


class CrashedError(Error):
    """SPIRV-Tools died."""


class TimedOutError(Error):
    """SPIRV-Tools passed its time limit."""


Answer = str | Error | None
Work = Callable[[], None]


class Tools(Protocol):
    """Each method may raise CrashedError or TimedOutError; the next call works again."""

    path: str

    def version(self) -> str:
        """Such as "2026.4"."""

    def validate(self, data: bytes, options: Options) -> str | None:
        """The first error's message, or None for a valid module."""

    def rejection(self, data: bytes, options: Options) -> RejectedError | None:
        """The same with its place."""

    def validate_all(
        self, modules: Sequence[bytes], options: Options, meanwhile: Work | None = None
    ) -> list[Answer]:
        """For each, what `validate` would return or raise. `meanwhile` is called once."""

    def assemble(self, text: bytes, target_env: str, keep_numbers: bool) -> bytes: ...
