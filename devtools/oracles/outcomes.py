"""Judges a program of devtools/generators/synchronised.py by running it on many inputs.

It shares nothing with spvcfg. Each invocation is a Python generator that runs until it must wait,
and every access is compared with every earlier one by vector clocks.
"""

import math
from itertools import product
from random import Random
from typing import NamedTuple

from devtools.generators.synchronised import SIZE, SUBGROUP, WORDS

_WORD = 2**32


class Inputs(NamedTuple):
    mode: int
    count: int
    shift: int
    limit: float
    data: list[int]
    real: list[float]
    order: list[int]  # in which the invocations get their turn


def _expression(text):
    """Only sums with an input can wrap."""
    for sum in ("t + shift", "mode * 3 + 1"):
        text = text.replace(sum, f"({sum}) % {_WORD}")
    return text.replace("length(vec2", "hypot(*")


def _lines(statements, numbers):
    def block(body):
        return [f" {line}" for line in (*_lines(body, numbers), "pass")]

    for kind, *parts in statements:
        if kind == "if":
            yield from (f"if {_expression(parts[0])}:", *block(parts[1]), "else:", *block(parts[2]))
        elif kind == "for":
            yield from (f"for {parts[0]} in range(min({parts[1]}, 300)):", *block(parts[2]))
        elif kind == "receive":
            yield from (f"if run.receive(t, {parts[0]}, {parts[1]}):", *block(parts[2]))
        elif kind in ("store", "load", "add"):
            yield f"run.access(t, {kind!r}, {parts[0]!r}, {_expression(parts[1])}, {next(numbers)})"
        elif kind.endswith("barrier"):
            yield f"yield {kind!r}"
        else:
            yield {
                "ticket": "{} = run.ticket(t, {}, {}, {}); yield None",
                "reset": "run.reset(t, {})",
                "send": "run.send(t, {}, {})",
                "flip": "side ^= 1",
                "release": "run.release(t)",
                "acquire": "run.acquire(t)",
            }[kind].format(*parts)


def _joined(*clocks):
    return [max(times) for times in zip(*clocks, strict=True)]


class _Run:
    def __init__(self):
        self.known = [[int(t == u) for u in range(SIZE)] for t in range(SIZE)]
        self.released, self.awaited = [[0] * SIZE] * SIZE, [[0] * SIZE] * SIZE
        self.earlier, self.tickets, self.flags, self.races = {}, {}, {}, set()

    def access(self, t, kind, array, index, number):
        assert 0 <= index < WORDS
        known, others = self.known[t], self.earlier.setdefault((array, index), {})
        for (u, other_kind, other_number), time in others.items():
            if time > known[u] and (kind != other_kind or kind == "store"):
                self.races.add(frozenset((number, other_number)))
        others[t, kind, number] = known[t]

    def ticket(self, t, counter, releases, acquires):
        count, given = self.tickets.get(counter, (0, [0] * SIZE))
        self.awaited[t] = _joined(self.awaited[t], given)
        if acquires:
            self.known[t] = _joined(self.known[t], given)
        own = self._tick(t) if releases else self.released[t]
        self.tickets[counter] = count + 1, _joined(given, own)
        return count

    def reset(self, t, counter):
        """It is an exchange, so it passes on what was released."""
        self.ticket(t, counter, False, False)
        self.tickets[counter] = 0, self.tickets[counter][1]

    def _tick(self, t):
        """Returns what it knew, which its later accesses are no part of."""
        before = self.known[t]
        self.known[t] = [time + (u == t) for u, time in enumerate(before)]
        return before

    def release(self, t):
        self.released[t] = self._tick(t)

    def acquire(self, t):
        self.known[t] = _joined(self.known[t], self.awaited[t])

    def send(self, t, flag, releases):
        self.flags[flag] = self._tick(t) if releases else self.released[t]

    def receive(self, t, flag, acquires):
        given = self.flags.get(flag)
        if given:
            self.awaited[t] = _joined(self.awaited[t], given)
        if given and acquires:
            self.known[t] = _joined(self.known[t], given)
        return bool(given)

    def meet(self, group, kind):
        if kind == "barrier":
            self.earlier.clear()
        elif kind == "bare barrier":
            for t in group:
                self.awaited[t] = _joined(self.awaited[t], *self.released)
        else:
            together = _joined(*(self._tick(t) for t in group))
            for t in group:
                self.known[t] = _joined(self.known[t], together)


def _advance(running, order, takes_turns):
    """Runs invocations up to their next barriers. Others may get a turn after each ticket."""
    waits = dict.fromkeys(order)
    while None in waits.values():
        for t in [t for t in waits if not waits[t]]:
            waits[t] = next(running[t] if takes_turns else filter(None, running[t]))
    return waits


class Judge:
    def __init__(self, statements):
        body = _lines(statements, iter(range(10**6)))
        head = "def invocation(run, t, mode, count, shift, limit, data, real):"
        start = f"side, subgroup, note = 0, t // {SUBGROUP}, mode"
        self.text = "\n ".join([head, start, *body, "yield 'end'"])
        scope = {"hypot": math.hypot}
        exec(self.text, scope)
        self._invocation = scope["invocation"]

    def races(self, inputs, may_start_late=False):
        """The pairs of statements that race in one run. A subgroup may leave a barrier late."""
        run, random = _Run(), Random(str(inputs.order))
        running = {t: self._invocation(run, t, *inputs[:-1]) for t in inputs.order}
        takes_turns, waits = random.random() < 0.5, dict.fromkeys(running, "subgroup barrier")
        if not may_start_late:
            waits = _advance(running, inputs.order, takes_turns)
        subgroups = [range(first, first + SUBGROUP) for first in range(0, SIZE, SUBGROUP)]
        picks = [slice(None), slice(1), slice(-1, None)]
        picks = random.choice([picks, picks[1:2], picks[2:]])  # one subgroup may stay far ahead
        while set(waits.values()) != {"end"}:
            ready = [each for each in subgroups if waits[each[0]] == "subgroup barrier"]
            ready = ready[random.choice(picks)]
            for group in ready or [range(SIZE)]:
                (kind,) = {waits[t] for t in group}
                run.meet(group, kind)
            if may_start_late and kind == "barrier":
                waits = dict.fromkeys(running, "subgroup barrier")
                continue
            going = (t for t in inputs.order if not ready or any(t in each for each in ready))
            waits |= _advance(running, going, takes_turns)
        return run.races

    def outcomes(self, random):
        """Each outcome of the tests on inputs that the program has, with several kinds of data."""

        def values(name, every):
            return every if self.text.count(name) > 1 + (name == "mode") else every[:1]

        is_long = "!= 40" in self.text or "!= 70" in self.text or "!= 130" in self.text
        counts = values("count", (8, 0, 1, 2, 3, 4, 5, *[140] * is_long))
        modes = (1, 0, 2, 3) if "note ==" in self.text else values("mode", (1, 0, 2, 3))
        has_data = "data[" in self.text or "real[" in self.text or "run.ticket" in self.text
        for mode, count, limit in product(modes, counts, values("limit", (1.0, 0.25, -1.0))):
            for kind in range(
                5 if has_data else 2 if "shift" in self.text or "send" in self.text else 1
            ):
                words = ((77,), (mode,), (1, 77, mode, 9), range(16), range(16))[kind]
                data = [random.choice(words) for _ in range(WORDS)]
                real = [random.choice((0.1, -2.0, 3.0)[: 1 + kind]) for _ in range(WORDS)]
                order = random.sample(range(SIZE), SIZE) if kind else list(range(SIZE))
                yield Inputs(
                    mode, count, random.randrange(8) * bool(kind), limit, data, real, order
                )
