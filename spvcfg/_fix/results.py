"""What a repair comes to: the module, its steps, and what was refused or is in doubt."""

from dataclasses import dataclass
from typing import NamedTuple

from spvcfg._base.source import Source
from spvcfg._check.findings import Ref
from spvcfg._fix.sentences import Names, sentence
from spvcfg._fix.steps import Applied
from spvcfg._module.module import Module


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


class Outcome(NamedTuple):
    """`origins` has each instruction's offset in the input, or 0 if it is new."""

    module: Module
    steps: list[Applied]
    refusals: list[Refusal]
    doubts: list[Doubt]
    origins: list[int]
    names: Names

    @property
    def repairs(self) -> list[Repair]:
        return [
            Repair(each.rule, sentence(each.step, self.names), each.function, each.unsafe)
            for each in self.steps
        ]
