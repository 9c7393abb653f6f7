"""What the invocations of a witness run, up to where each stops; and who touches which element."""

from collections.abc import Callable, Iterable, Sequence
from math import gcd
from typing import NamedTuple

from spvcfg._binary import op
from spvcfg._execution.simulation import Inputs, Simulation, Touch, Visit
from spvcfg._native import lib

_MOST_COLUMNS = 256


class Pattern(NamedTuple):
    """A stretch of an array, as columns. Each of `marks` has a column for its place."""

    marks: Sequence[Touch]
    columns: int
    names: tuple[str, str]  # of the first column and the last
    fault: int  # the column that the finding names
    inside: tuple[int, int]  # the columns that the array has
    accesses: Sequence[str] = ()  # what each kind of mark stands for


class Trace(NamedTuple):
    paths: tuple[tuple[int, ...], ...] = ()  # for each invocation, the ids of its blocks
    stretches: tuple[Sequence[tuple[int, int]], ...] = ()  # and the offsets that it ran between
    touches: Iterable[Touch] = ()


def _stopped(simulation: Simulation, visits: list[Visit], stop: int) -> list[Visit] | None:
    """Up to the last time that it ran `stop`; None if it never did. With no stop, the invocation
    goes on to its end or to its next barrier."""
    if not stop and visits:
        rest = simulation.module.code.between(visits[-1].start, visits[-1].end)
        stop = next((each.offset for each in rest if each.opcode == op.ControlBarrier), 0)
    if not stop:
        return visits
    for number in reversed(range(len(visits))):
        if visits[number].start <= stop < visits[number].end:
            return [*visits[:number], visits[number]._replace(end=stop + 1)]
    return None


def trace(
    simulation: Simulation,
    run: Inputs,
    invocations: Sequence[int],
    stops: Sequence[int],
    until: Iterable[int] = (),
) -> Trace:
    """A simulation skips the branches that its fault does not depend on. The page shows them all,
    so for it a fuller one is tried first. This one is left with that run in any case."""
    sources, until = [simulation], [*until]
    if simulation.module.options.is_for_page:
        sources.insert(0, simulation.varied(purpose=lib.CFG_TRACE_ALL))
    for each in sources:
        each.replay(run, invocations, until)
    for each in sources:
        found = [_stopped(each, each.visits(n), stop) for n, stop in enumerate(stops)]
        if all(found):
            break
    visits = [own or each.visits(n) for n, own in enumerate(found)]
    block = simulation.module.graph.block
    return Trace(
        tuple(tuple(dict.fromkeys(block(v.block).id for v in own)) for own in visits),
        tuple(sorted({(v.start, v.end) for v in own}) for own in visits),
        each.touches,
    )


def pattern(
    touches: Iterable[Touch], fault: int, name: Callable[[int], str], length: int | None = None
) -> Pattern | None:
    """Around the place `fault`. With the `length` of the array the places are indexes, and else
    they are bytes, whose columns lie as far apart as the touches do."""
    touches = [*touches]
    unit = 1 if length else gcd(*(each.place - fault for each in touches)) or 1
    ends = (0, length - 1) if length else ()
    steps = {(place - fault) // unit for place in (*ends, *(each.place for each in touches))}
    near = [0, *(step for step in steps if abs(step) < _MOST_COLUMNS)]
    low = max(min(near), min(max(near), _MOST_COLUMNS // 2) + 1 - _MOST_COLUMNS)
    columns = min(max(near) - low + 1, _MOST_COLUMNS)
    start = fault + low * unit
    moved = (each._replace(place=(each.place - start) // unit) for each in touches)
    marks = sorted(each for each in moved if 0 <= each.place < columns)
    inside = (max(-start, 0), min(length - start, columns)) if length else (0, columns)
    names = name(start), name(start + (columns - 1) * unit)
    return Pattern(marks, columns, names, -low, inside) if marks else None
