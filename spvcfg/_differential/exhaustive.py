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
from spvcfg._binary.words import encode_instruction, encode_module
from spvcfg._differential import preamble as ids

Ending = list[int]  # a block's words after its label
_HEAD = ids.preamble() + encode_instruction(op.Function, [ids.VOID, ids.MAIN, 0, ids.VOID_FN])


def _switches(targets: range, most_pairs: int) -> Iterator[Ending]:
    for pairs in range(most_pairs + 1):
        for default, *labels in product(targets, repeat=pairs + 1):
            cases = [word for pair in enumerate(labels) for word in pair]
            yield encode_instruction(op.Switch, [ids.ONE, default, *cases])


@cache
def _endings(size: int, most_pairs: int) -> tuple[list[Ending], list[Ending]]:
    """The ways to end a plain block, and the ways to end a header."""
    labels = range(ids.FIRST_FREE_ID, ids.FIRST_FREE_ID + size)
    targets = labels[1:]
    jumps = [encode_instruction(op.Branch, [target]) for target in targets]
    forks = [
        encode_instruction(op.BranchConditional, [ids.CONDITION, *pair])
        for pair in product(targets, repeat=2)
    ]
    selections = product(labels, [*forks, *_switches(targets, most_pairs)])
    loops = product(labels, labels, [*jumps, *forks])
    headers = [encode_instruction(op.SelectionMerge, [m, 0]) + end for m, end in selections]
    headers += [encode_instruction(op.LoopMerge, [m, c, 0]) + end for m, c, end in loops]
    return [encode_instruction(op.Return, []), *jumps, *forks], headers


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

    def module(self, number: int) -> bytes:
        layout = bisect_right(self._starts, number) - 1
        number -= self._starts[layout]
        words, label = list(_HEAD), ids.FIRST_FREE_ID
        for endings in self._choices(*self._layouts[layout]):
            number, choice = divmod(number, len(endings))
            words += encode_instruction(op.Label, [label]) + endings[choice]
            label += 1
        # Version 1.5, where a conditional branch may name one block twice.
        return encode_module(5, label, words + encode_instruction(op.FunctionEnd, []))
