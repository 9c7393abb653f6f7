"""What a repair comes to: the module, its steps, and what was refused or is in doubt."""

from array import array
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain, repeat
from typing import Any, NamedTuple, cast

from spvcfg._base.source import Source
from spvcfg._fix.sentences import Names, sentence
from spvcfg._fix.steps import Applied
from spvcfg._module.code import Code
from spvcfg._module.module import Module
from spvcfg._native import ffi, lib
from spvcfg._report.findings import Ref


@dataclass(frozen=True)
class Repair:
    """One change, as an instruction to follow.

    `rule` is the finding that it answers, or None if it only prunes. `unsafe` says why it needs
    `unsafe=True`, or is None.
    """

    rule: str | None
    message: str
    function: Ref | None
    unsafe: str | None = None


@dataclass(frozen=True)
class Refusal:
    """Why a function, or with None the rest of the module, is left as it was."""

    function: Ref | None
    reason: str
    needs_unsafe: bool = False


@dataclass(frozen=True)
class Doubt:
    """An instruction that other invocations may run together after a repair than before.

    `offset` is in bytes of the input.
    """

    reason: str
    offset: int
    function: Ref | None
    source: Source | None


@dataclass(frozen=True)
class Shape:
    """The first of its kind in a repaired function that some translator gets wrong.

    `fixable` says whether `portable=True` rewrites it.
    """

    rule: str
    message: str
    function: Ref | None
    fixable: bool


class Origins:
    """Where the instructions of a repaired module were in the input."""

    def __init__(self, offsets: Sequence[int]) -> None:
        self.offsets = offsets  # for each instruction; 0 if it is new

    @property
    def pointer(self) -> Any:
        """For the C core."""
        return ffi.from_buffer("uint32_t[]", cast(Any, self.offsets) or array("I"))

    def then(self, before: Code, came_from: "array[int]") -> "Origins":
        """After one more stage. `came_from` has each instruction's offset before it, or 0."""
        later = Origins(came_from[:])
        lib.cfg_trace_back(before.facts, self.pointer, later.pointer, len(came_from))
        return later

    def assembly_line(self, source: Module, code: Code, offset: int) -> str:
        origin = self.offsets[code.ordinal(offset)]
        return source.assembly_line(origin) if origin else ""


class Outcome(NamedTuple):
    module: Module
    steps: list[Applied]
    refusals: list[Refusal]
    doubts: list[Doubt]
    shapes: list[Shape]
    origins: Origins
    names: Names

    def repairs(self, most_worded: int | None = None) -> list[Repair]:
        """Past `most_worded` they are only counted, so they have no message."""
        messages = [sentence(each.step, self.names) for each in self.steps[:most_worded]]
        return [
            Repair(each.rule, message, each.function, each.unsafe)
            for each, message in zip(self.steps, chain(messages, repeat("")), strict=False)
        ]
