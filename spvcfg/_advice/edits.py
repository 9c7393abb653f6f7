"""A repair as the instructions to remove and to insert, for programs to apply."""

from struct import iter_unpack
from typing import Any

from spvcfg._fix.results import Outcome
from spvcfg._module.facts import NONE, copied
from spvcfg._module.listing import storable_between
from spvcfg._module.module import Module
from spvcfg._native import ffi, lib
from spvcfg._report.findings import Edit


def longest_run(pairs: list[tuple[int, int]]) -> list[tuple[int, int]]:
    """The most pairs whose first numbers rise, as their second ones do."""
    if pairs == sorted(pairs):
        return pairs
    firsts: Any = ffi.new("uint32_t[]", [first for first, _ in pairs])
    if not lib.cfg_keep_rising(firsts, len(pairs)):
        raise MemoryError
    kept = copied(firsts, len(pairs))
    return [pair for pair, first in zip(pairs, kept, strict=True) if first != NONE]


def edits(before: Module, outcome: Outcome) -> tuple[Edit, ...]:
    """In a binary module ids are spelled as numbers, so that they survive assembling."""
    after, origins = outcome.module, outcome.origins
    rows: Any = ffi.new("cfg_edit[]", len(origins.offsets) + 1)
    count = lib.cfg_find_edits(before.facts, after.facts, origins.pointer, rows)
    if count == NONE:
        raise MemoryError
    code, by_number = after.code, before.code.spelling is None
    found = [
        Edit(4 * at, removed, storable_between(code, first, end, by_number))
        for at, removed, first, end in iter_unpack("4I", ffi.buffer(rows, 16 * count))
    ]
    return tuple(found)
