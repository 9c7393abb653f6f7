"""The verdicts on generated programs, against a judge that runs their outcomes."""

import struct
from collections import Counter
from random import Random

from devtools.generators import synchronised
from devtools.generators.synchronised import SIZE, SUBGROUP, WORDS
from devtools.oracles.outcomes import Inputs, Judge
from devtools.trials.divergence import optimised
from devtools.trials.races import compiled, variables
from spvcfg._base.options import DEFAULTS
from spvcfg._execution.simulation import Request, Simulation, workgroup_entries
from spvcfg._module.module import open_module
from spvcfg._report.outcomes import VERDICTS

_OPTIONS, _ORDERS = DEFAULTS._replace(subgroup_sizes=(SUBGROUP,)), 24


def _float(bits):
    return struct.unpack("f", struct.pack("I", bits))[0]


def _is_confirmed(simulation, race, judge, random):
    """On the inputs of its witness, and in some order of the atomics."""
    ids = variables(simulation.module)
    simulation.replay(race.inputs)

    def words(name, count, is_float=False, first=0):
        bits = (
            simulation.word(ids.get(name, 0), 4 * (first + i), 32, is_float) for i in range(count)
        )
        return [_float(each) if is_float else each for each in bits]

    given = *words("inputs", 3), *words("inputs", 1, True, 3)
    data = words("given", WORDS), words("floats", WORDS, True)
    orders = (random.sample(range(SIZE), SIZE) for _ in range(_ORDERS * 8))
    return any(judge.races(Inputs(*given, *data, order), True) for order in orders)


def _kind(judge, random):
    """A store that races only with itself may be left to an assumption."""
    kind = "sound"
    for inputs in judge.outcomes(random):
        if races := judge.races(inputs):
            kind = "self-racing"
            if any(len(pair) == 2 for pair in races):
                return "racy"
    return kind


def trial(seed, is_plain, numbers):
    counts, made = Counter(), [synchronised.program(Random(f"{seed}/{n}")) for n in numbers]
    binaries = compiled([*map(synchronised.glsl, made)])
    for number, statements, data in zip(numbers, made, binaries, strict=True):
        judge, random = Judge(statements), Random(number)
        module = open_module(data if is_plain or number % 2 else optimised(data), _OPTIONS)
        simulation = Simulation(module, workgroup_entries(module)[0], Request())
        kind, verdict = _kind(judge, random), VERDICTS[simulation.verdict]
        shown = [each for each in simulation.races if not each.is_same_value]
        if verdict == "undecided" and simulation.races:
            verdict = "found with equal values"
        if shown and not _is_confirmed(simulation, shown[0], judge, random):
            counts[f"FAILED {number}: its witness does not race"] += 1
        elif shown and kind == "sound":
            kind = "racy"
        counts[f"{kind} programs"] += 1
        counts[f"{kind} programs that are {verdict}"] += 1
        counts[f"FAILED {number}: it is {kind}, and {verdict}"] += (kind, verdict) in {
            ("racy", "proved"),
            ("racy", "assumed"),
            ("self-racing", "proved"),
        }
        counts[f"NOTE {number}: it is {kind}, and {verdict}"] += verdict in (
            "undecided",
            "not-checked",
        )
    return counts
