"""Runs a generated program on every input, with None for what has not been written."""

from itertools import product

from devtools.generators.path_faults import INPUTS, VALUES
from devtools.oracles.workgroup_twin import compiled_expression

MOST_ITERATIONS = 12  # no generated loop that ends has more than four


class EndlessError(Exception):
    pass


class Runs:
    """`undefined` has the lines that write out an undefined value, and `endless` those of loops."""

    def __init__(self, bodies):
        (self.fill, self.get, main), self.undefined, self.endless = bodies, set(), set()
        for values in product(VALUES, repeat=len(INPUTS)):
            self.names = dict(zip(INPUTS, values, strict=True))
            try:
                self.run(main)
            except EndlessError as error:
                self.endless.add(error.args[0])

    def value(self, operands):
        return (
            None
            if any(
                each[0] not in "0123456789" and self.names.get(each) is None for each in operands
            )
            else 1
        )

    def number(self, expression):
        return eval(compiled_expression(expression), self.names)

    def loop(self, line, counter, start, test, step, body):
        self.names[counter] = self.number(start)
        for _ in range(MOST_ITERATIONS):
            if not self.number(test) or (ending := self.run(body)) == ("break",):
                return None
            if ending:
                return ending
            self.names[counter] = self.names[counter] + self.number(step) & 0xFFFFFFFF
        raise EndlessError(line)

    def run(self, statements):
        names = self.names
        for line, kind, *parts in statements:
            ending = None
            if kind == "set":
                names[parts[0]] = self.value(parts[1])
            elif kind == "emit":
                self.undefined.update([line] * (self.value(parts[0]) is None))
            elif kind == "fill":
                names["o"] = None
                self.run(self.fill)
                names[parts[0]] = names["o"]
            elif kind == "call":
                names[parts[0]] = (self.run(self.get) or ("return", None))[1]
            elif kind == "if":
                ending = self.run(parts[1 if self.number(parts[0]) else 2])
            elif kind == "for":
                ending = self.loop(line, *parts)
            else:
                ending = (kind, *map(self.value, parts))
            if ending:
                return ending
        return None
