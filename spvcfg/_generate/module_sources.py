"""Where a campaign's modules come from. Module number N is the same on every machine and run."""

from collections.abc import Mapping
from functools import lru_cache
from random import Random
from typing import NamedTuple

from spvcfg._base.errors import MalformedModuleError
from spvcfg._base.options import DEFAULTS
from spvcfg._generate.exhaustive import Graphs
from spvcfg._generate.mutate import CAMPAIGN_EDITS, Edits
from spvcfg._generate.patch import LARGEST_BOUND
from spvcfg._generate.portable import portable
from spvcfg._generate.programs import generate
from spvcfg._module.code import Code
from spvcfg._module.facts import close_facts, open_facts
from spvcfg._module.graph import Graph

_graphs = lru_cache(maxsize=4)(Graphs)
_ANY_BOUND = DEFAULTS._replace(max_id_bound=LARGEST_BOUND)
_EDITS = Edits(CAMPAIGN_EDITS)


def _edited(data: bytes, random: Random, count: int) -> bytes:
    for _ in range(count):
        try:
            facts = open_facts(data, _ANY_BOUND, explains=False)
        except MalformedModuleError:  # a changed selector can change how its switch is read
            break
        data, _ = _EDITS.make_one(data, Graph(Code(facts)), random, mend_phis=random.random() < 0.9)
        close_facts(facts)
    return data


class Generated(NamedTuple):
    """Valid programs, of which most then get a few edits unless `valid_only`."""

    seed: int
    valid_only: bool = False
    target_env: str = DEFAULTS.target_env
    is_portable: bool = False

    def module(self, number: int) -> bytes:
        random = Random(f"{self.seed}/{number}")
        writer = portable if self.is_portable else generate
        data = writer(random, random.choice((2, 3, 4, 6, 10, 24)), self.target_env)
        edits = random.choice((0, 1, 1, 1, 1, 2, 2, 3, 4))
        return _edited(data, random, 0 if self.valid_only else edits)

    def for_batch(self, numbers: range) -> "Generated":
        return self


class Edited(NamedTuple):
    """Edits of the given modules, each in turn."""

    seed: int
    originals: Mapping[int, bytes]
    original_count: int

    def module(self, number: int) -> bytes:
        random = Random(f"{self.seed}/{number}")
        original = self.originals[number % self.original_count]
        return _edited(original, random, random.choice((1, 1, 1, 2, 3)))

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
