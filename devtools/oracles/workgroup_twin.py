"""The plain twin of the machine. It runs a generated kernel's tree, one invocation at a time from
barrier to barrier, and compares every access with every other."""

import re
from collections import defaultdict
from functools import cache
from itertools import combinations

from devtools.generators.workgroups import ARRAYS, WORDS, laid_out

MASK = 0xFFFFFFFF


class Word(int):
    def __add__(self, other):
        return Word(int(self) + other & MASK)

    __radd__ = __add__


@cache
def compiled_expression(expression):
    return compile(re.sub(r"(?<=\d)u", "", expression), "<kernel>", "eval")


class Twin:
    """`races` has the pairs of lines that race, and `memory` the arrays at the end."""

    def __init__(self, kernel, inputs, data):
        _, self.helper, body = laid_out(kernel)
        self.count, self.races = kernel.invocations, set()
        self.memory = {array: [0] * WORDS for array in ARRAYS}
        shared = {"src": data, **{f"p{number}": Word(each) for number, each in enumerate(inputs)}}
        width = kernel.size[0]
        running = [
            self.run(body, {**shared, "t": t, "x": t % width, "y": t // width, "acc": 1})
            for t in range(self.count)
        ]
        while running:
            self.accesses = defaultdict(set)
            running = [each for each in running if next(each, None)]
            for accesses in self.accesses.values():
                for (t, kind, line), (other_t, other_kind, other_line) in combinations(accesses, 2):
                    if t != other_t and (kind != other_kind or kind == "store"):
                        self.races.add(frozenset((line, other_line)))

    def access(self, line, kind, array, index, names):
        self.accesses[array, index].add((names["t"], kind, line))
        words = self.memory[array]
        if kind == "load":
            names["acc"] = names["acc"] * 3 + words[index] & MASK
        else:
            stored = (names["acc"] + names["t"]) * 2654435761 + line
            words[index] = (words[index] + 1 if kind == "atomic" else stored) & MASK

    def loop(self, counter, bound, body, names):
        for iteration in range(eval(compiled_expression(bound), names)):
            names[counter] = iteration
            ending = yield from self.run(body, names)
            if ending in ("break", "return"):
                return ending if ending == "return" else None
        return None

    def run(self, statements, names):
        """Yields at each barrier. Returns the word that ended it early, if one did."""
        for line, kind, *parts in statements:
            ending = kind if kind in ("break", "continue", "return") else None
            if kind == "barrier":
                yield True
            elif kind == "fill":
                own = slice(names["t"], WORDS, self.count)
                self.memory[parts[0]][own] = range(WORDS)[own]
            elif kind == "if":
                ending = yield from self.run(
                    parts[1 if eval(compiled_expression(parts[0]), names) else 2], names
                )
            elif kind == "for":
                ending = yield from self.loop(*parts, names)
            elif kind == "call":
                yield from self.run(self.helper, names)
            elif not ending:
                self.access(line, kind, parts[0], eval(compiled_expression(parts[1]), names), names)
            if ending:
                return ending
        return None
