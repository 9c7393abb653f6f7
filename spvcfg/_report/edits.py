"""A repair as the instructions to remove and to insert, for programs to apply."""

from bisect import bisect_left

from spvcfg._cfg.code import Instruction
from spvcfg._cfg.listing import numbered, storable
from spvcfg._cfg.module import Module
from spvcfg._check.findings import Edit
from spvcfg._fix.driver import Outcome


def longest_run(pairs: list[tuple[int, int]]) -> list[tuple[int, int]]:
    """The most pairs whose first numbers rise, as their second ones do."""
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


def edits(before: Module, outcome: Outcome) -> tuple[Edit, ...]:
    after = outcome.module if before.code.spelling is not None else numbered(outcome.module)
    old, new = tuple(before.code.words), tuple(after.code.words)
    starts, new_starts = [*before.code.offsets, len(old)], list(after.code.offsets)
    ordinals = {offset: number for number, offset in enumerate(starts)}
    unchanged = [
        (ordinals[origin], number)
        for number, (origin, at) in enumerate(zip(outcome.origins, new_starts, strict=True))
        if origin and old[origin : origin + (size := new[at] >> 16)] == new[at : at + size]
    ]
    found, old_done, new_done = [], 0, 0
    for kept, number in [*longest_run(unchanged), (len(starts) - 1, len(new_starts))]:
        if (old_done, new_done) != (kept, number):
            added = (storable(Instruction(after.code, at)) for at in new_starts[new_done:number])
            found.append(Edit(4 * starts[old_done], kept - old_done, tuple(added)))
        old_done, new_done = kept + 1, number + 1
    return tuple(found)
