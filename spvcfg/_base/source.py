"""A place in source text."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Source:
    """A place in source text. Lines and columns count from 1; `text` is the line, if known."""

    file: str
    line: int
    column: int | None = None
    text: str | None = None
