"""Where a campaign's modules come from. Module number N is the same on every machine and run."""

from collections.abc import Mapping
from functools import lru_cache
from typing import NamedTuple

from spvcfg._base.options import DEFAULTS
from spvcfg._generate.dice import Dice
from spvcfg._generate.exhaustive import Graphs
from spvcfg._generate.mutate import CAMPAIGN_EDITS, Edits
from spvcfg._generate.portable import portable_program
from spvcfg._generate.programs import any_program

_graphs = lru_cache(maxsize=4)(Graphs)
_EDITS = Edits(CAMPAIGN_EDITS)


def _edited(data: bytes, dice: Dice, count: int) -> bytes:
    for _ in range(count):
        data, _ = _EDITS.make_one(data, dice, mend_phis=dice.random() < 0.9)
    return data


class Generated(NamedTuple):
    """Valid programs, of which most then get a few edits unless `valid_only`."""

    seed: int
    valid_only: bool = False
    target_env: str = DEFAULTS.target_env
    is_portable: bool = False

    def module(self, number: int) -> bytes:
        dice = Dice(f"{self.seed}/{number}")
        writer = portable_program if self.is_portable else any_program
        data = writer(dice, dice.choice((2, 3, 4, 6, 10, 24)), self.target_env)
        edits = dice.choice((0, 1, 1, 1, 1, 2, 2, 3, 4))
        return _edited(data, dice, 0 if self.valid_only else edits)

    def for_batch(self, numbers: range) -> "Generated":
        return self


class Edited(NamedTuple):
    """Edits of the given modules, each in turn."""

    seed: int
    originals: Mapping[int, bytes]
    original_count: int

    def module(self, number: int) -> bytes:
        dice = Dice(f"{self.seed}/{number}")
        original = self.originals[number % self.original_count]
        return _edited(original, dice, dice.choice((1, 1, 1, 2, 3)))

    def for_batch(self, numbers: range) -> "Edited":
        """Only what a batch needs, since it may be sent to another machine."""
        needed = {number % self.original_count for number in numbers}
        return self._replace(originals={key: self.originals[key] for key in needed})


class Exhaustive(NamedTuple):
    blocks: int
    headers: int
    switch_pairs: int
    newest_minor: int = 6

    @property
    def total(self) -> int:
        return _graphs(*self[:3]).count

    def module(self, number: int) -> bytes:
        return _graphs(*self[:3]).module(number, self.newest_minor)

    def for_batch(self, numbers: range) -> "Exhaustive":
        return self


ModuleSource = Generated | Edited | Exhaustive
