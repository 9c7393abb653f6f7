"""One stream of random numbers, which both Python and the C core draw from."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from hashlib import sha512
from random import Random
from typing import Any, TypeVar, cast

from spvcfg._native import ffi, lib

Item = TypeVar("Item")


class Dice:
    """It gives the draws that `Random` gives for the same seed."""

    def __init__(self, seed: str = "") -> None:
        self.native = cast(Any, ffi.new("cfg_dice *"))
        key = seed.encode()
        key += sha512(key).digest()
        lib.cfg_seed(self.native, key, len(key))

    def random(self) -> float:
        return lib.cfg_roll(self.native)

    def choice(self, items: Sequence[Item]) -> Item:
        if not items:
            raise IndexError("there is nothing to choose from")
        return items[lib.cfg_below(self.native, len(items))]


@contextmanager
def drawing_from(random: Random) -> Iterator[Dice]:
    """Dice that go on with its stream, and then hand that back."""
    dice, (version, (*state, position), spare) = Dice(), random.getstate()
    dice.native[0] = state, position
    yield dice
    random.setstate((version, (*dice.native.state, dice.native.position), spare))
