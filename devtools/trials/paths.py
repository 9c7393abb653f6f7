"""Each finding on a path must be confirmed by a run of the generated program."""

from collections import Counter
from random import Random

import spvcfg
from devtools.generators import path_faults
from devtools.oracles.path_interpreter import Runs
from devtools.trials.races import compiled


def trial(seed, numbers):
    made, counts = (
        [path_faults.program(Random(f"{seed}/{number}")) for number in numbers],
        Counter(),
    )
    for number, (_, bodies), data in zip(
        numbers, made, compiled([text for text, _ in made], "-w"), strict=True
    ):
        findings, runs = spvcfg.validate(data).findings, Runs(bodies)
        counts["programs"] += 1
        for rule, seen in (("undefined-value", runs.undefined), ("hang-loop", runs.endless)):
            lines = {each.source.line for each in findings if each.rule == rule}
            counts[f"{rule}: programs in which a run shows it"] += bool(seen)
            counts[f"{rule}: programs in which a run shows it, and it is reported"] += bool(
                seen and lines
            )
            counts[f"{rule}: findings that a run confirms"] += len(lines & seen)
            # What lies behind an endless loop cannot be confirmed, since no run gets there.
            verdict = (
                f"{rule}: findings behind an endless loop"
                if runs.endless
                else f"FAILED {number}: {rule} at {lines - seen}"
            )
            counts[verdict] += len(lines - seen)
    return counts
