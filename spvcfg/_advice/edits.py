"""A repair as the instructions to remove and to insert, for programs to apply."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from itertools import groupby
from operator import sub

from spvcfg._fix.results import Outcome
from spvcfg._module.code import Code, Instruction
from spvcfg._module.listing import numbered, storable
from spvcfg._module.module import Module
from spvcfg._report.findings import Edit


def longest_run(pairs: list[tuple[int, int]]) -> list[tuple[int, int]]:
    """The most pairs whose first numbers rise, as their second ones do."""
    if pairs == sorted(pairs):
        return pairs
    ends: list[int] = []  # the least first number that ends a run of each length
    lengths = []
    for old, _ in pairs:
        lengths.append(length := bisect_left(ends, old))
        ends[length : length + 1] = [old]
    run, wanted = [], len(ends) - 1
    for pair, length in zip(reversed(pairs), reversed(lengths), strict=True):
        if length == wanted:
            run.append(pair)
            wanted -= 1
    return run[::-1]


def _unchanged(before: Code, after: Code, origins: Sequence[int]) -> Iterator[tuple[int, int, int]]:
    """Each stretch that is as it was: its first ordinal before and after, and its size."""
    old, new, first = before.words, after.words, 0
    starts = [*after.offsets, len(new)]
    # Most of a module has only moved, and is compared a stretch at a time.
    for shift, stretch in groupby(map(sub, origins, starts)):
        end = first + len([*stretch])
        pending = [(first, end)] if origins[first] else []
        while pending:
            a, b = pending.pop()
            if old[origins[a] : starts[b] + shift] == new[starts[a] : starts[b]]:
                yield before.ordinal(origins[a]), a, b - a
            elif b - a > 1:
                pending += [((a + b) // 2, b), (a, (a + b) // 2)]
        first = end


def edits(before: Module, outcome: Outcome) -> tuple[Edit, ...]:
    after = outcome.module if before.code.spelling is not None else numbered(outcome.module)
    starts, new_starts = [*before.code.offsets, len(before.code.words)], after.code.offsets
    unchanged = [*_unchanged(before.code, after.code, outcome.origins.offsets)]
    if unchanged != sorted(unchanged):
        pairs = [(old + n, new + n) for old, new, size in unchanged for n in range(size)]
        unchanged = [(old, new, 1) for old, new in longest_run(pairs)]
    found, old_done, new_done = [], 0, 0
    for kept, number, size in [*unchanged, (len(starts) - 1, len(new_starts), 0)]:
        if old_done != kept or new_done != number:
            added = (storable(Instruction(after.code, at)) for at in new_starts[new_done:number])
            found.append(Edit(4 * starts[old_done], kept - old_done, tuple(added)))
        old_done, new_done = kept + size, number + size
    return tuple(found)
