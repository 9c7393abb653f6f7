"""Integers as a constant plus multiples of unknowns, so that equal terms can cancel."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Mapping
from math import gcd, inf
from typing import NamedTuple

from spvcfg._module.graph import Block


class Unknown(NamedTuple):
    """Two with one `key` have one value. With a `loop`, it is uniform only within that."""

    key: Hashable
    low: float = -inf
    high: float = inf
    is_uniform: bool = False
    loop: Block | None = None


class Linear(NamedTuple):
    constant: int = 0
    terms: Mapping[Unknown, int] = {}

    @staticmethod
    def of(unknown: Unknown) -> Linear:
        return Linear(int(unknown.low)) if unknown.low == unknown.high else Linear(0, {unknown: 1})

    def plus(self, other: Linear, factor: int = 1) -> Linear:
        terms = dict(self.terms)
        for unknown, own in other.terms.items():
            terms[unknown] = terms.get(unknown, 0) + factor * own
        return Linear(
            self.constant + factor * other.constant, {u: n for u, n in terms.items() if n}
        )

    def times(self, factor: int) -> Linear:
        return Linear().plus(self, factor)

    def only(self, unknowns: Iterable[Unknown]) -> Linear:
        """Those terms, without the constant."""
        return Linear(0, {unknown: self.terms[unknown] for unknown in unknowns})

    @property
    def low(self) -> float:
        return self.constant + sum(n * (u.low if n > 0 else u.high) for u, n in self.terms.items())

    @property
    def high(self) -> float:
        return self.constant + sum(n * (u.high if n > 0 else u.low) for u, n in self.terms.items())

    @property
    def modulus(self) -> int:
        """It is congruent to its constant, modulo this. 0 if it is that constant."""
        return gcd(*self.terms.values())

    @property
    def key(self) -> Hashable:
        return self.constant, frozenset(self.terms.items())
