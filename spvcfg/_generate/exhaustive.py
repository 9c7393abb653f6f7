"""Every small control-flow graph, numbered, so that any one can be made without the others.

A block returns, branches, or branches conditionally, to any blocks but the entry, which one rule
forbids outright. A header also declares any merge block and any continue target, and only a header
ends in a switch.
"""

from bisect import bisect_right
from collections.abc import Iterator
from functools import cache
from itertools import accumulate, combinations, product
from math import prod

from spvcfg._binary import op
from spvcfg._generate import preamble as ids
from spvcfg._ir.nodes import Instruction, make

Ending = tuple[Instruction, ...]  # a block's instructions after its label


def _switches(targets: range, most_pairs: int) -> Iterator[Ending]:
    for pairs in range(most_pairs + 1):
        for default, *labels in product(targets, repeat=pairs + 1):
            cases = [word for pair in enumerate(labels) for word in pair]
            yield (make(op.Switch, ids.ONE, default, *cases),)


@cache
def _endings(size: int, most_pairs: int) -> tuple[list[Ending], list[Ending]]:
    """The ways to end a plain block, and the ways to end a header."""
    labels = range(ids.FIRST_FREE_ID, ids.FIRST_FREE_ID + size)
    targets = labels[1:]
    jumps: list[Ending] = [(make(op.Branch, target),) for target in targets]
    forks: list[Ending] = [
        (make(op.BranchConditional, ids.CONDITION, *pair),) for pair in product(targets, repeat=2)
    ]
    selections = product(labels, [*forks, *_switches(targets, most_pairs)])
    loops = product(labels, labels, [*jumps, *forks])
    headers = [(make(op.SelectionMerge, m, 0), *end) for m, end in selections]
    headers += [(make(op.LoopMerge, m, c, 0), *end) for m, c, end in loops]
    return [(make(op.Return),), *jumps, *forks], headers


class Graphs:
    """The graphs of 1 to `blocks` blocks, smallest first, then by their number of headers."""

    def __init__(self, blocks: int, headers: int, switch_pairs: int) -> None:
        self._switch_pairs = switch_pairs
        self._layouts = [
            (size, places)
            for size in range(1, blocks + 1)
            for count in range(min(size, headers) + 1)
            for places in combinations(range(size), count)
        ]
        counts = (prod(map(len, self._choices(*layout))) for layout in self._layouts)
        self._starts = [0, *accumulate(counts)]
        self.count = self._starts[-1]

    def _choices(self, size: int, header_places: tuple[int, ...]) -> list[list[Ending]]:
        plain, headers = _endings(size, self._switch_pairs)
        return [headers if place in header_places else plain for place in range(size)]

    def module(self, number: int, newest_minor: int = 5) -> bytes:
        layout = bisect_right(self._starts, number) - 1
        number -= self._starts[layout]
        builder = ids.begin()
        builder.open_function(ids.MAIN, ids.VOID, ids.VOID_FN)
        for endings in self._choices(*self._layouts[layout]):
            number, choice = divmod(number, len(endings))
            builder.open_block(builder.new_id())
            for instruction in endings[choice]:
                builder.add(Instruction(instruction.words))
        # Version 1.5, where a conditional branch may name one block twice.
        return builder.finish(min(5, newest_minor))
