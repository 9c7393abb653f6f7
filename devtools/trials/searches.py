"""The searches for overruns and for races on buffers, against Oclgrind."""

from collections import Counter
from random import Random

from devtools.generators import dispatches
from devtools.generators.dispatches import DATA_WORDS, INPUTS
from devtools.oracles.oclgrind import oclgrind
from devtools.trials.races import compiled, lines_of, variables
from spvcfg._execution.simulation import Request, Simulation, workgroup_entries
from spvcfg._module.module import open_module
from spvcfg._module.source_lines import Sources
from spvcfg._native import lib
from spvcfg._rules import RULES

# The first is as a host would have them; small ones also make strides and guards collide.
INPUT_SETS = {
    "large": [(1000, 2000, 3000)],
    "any": [(1000, 2000, 3000), (1, 1, 3), (5, 2, 7), (70, 3, 64)],
}


def _judged(judge, name, kernel, inputs, data, first=0, workgroups=2):
    words = (first + workgroups + 1) * (inputs[0] + 2 * 64)
    return judge.faults(name, kernel.size, [*inputs, first], data, words, workgroups)


def _on_witness(judge, name, kernel, module, subject, run):
    """Oclgrind gets the witness's inputs, data and workgroups."""
    simulation = Simulation(module, workgroup_entries(module)[0], Request(subject=subject))
    ids = variables(module)
    simulation.replay(run)
    inputs, data = (
        [simulation.word(ids[each], 4 * i) if each in ids else 0 for i in range(count)]
        for each, count in (("inputs", INPUTS), ("data", DATA_WORDS))
    )
    first = next((each.bits for each in run.choices if each.address == 0), 0)
    return _judged(judge, name, kernel, inputs, data, first, 1 + run.neighbours % 2)


def _alone(kernel, pair):
    """Without the other accesses to the buffer. Oclgrind keeps one load and one store for each
    word, so those could hide this pair; and since no access steers, they change nothing else."""
    lines = enumerate(kernel.lines, 1)
    kept = [("nothing",) if "dst" in line[1:2] and n not in pair else line for n, line in lines]
    return kernel._replace(lines=kept)


def _verdict(pair, theirs):
    """One access of a pair may also race with itself, and then only that is named."""
    if pair in theirs:
        return "the same pair"
    return "one of the two" if any(pair & other for other in theirs) else None


def trial(seed, numbers):
    counts, judge = Counter(), oclgrind()
    made = [dispatches.kernel(Random(f"{seed}/{number}")) for number in numbers]
    judge.build("".join(dispatches.opencl(kernel, f"k{i}") for i, kernel in enumerate(made)))
    binaries, found = compiled([*map(dispatches.glsl, made)]), []
    for i, (number, kernel, binary) in enumerate(zip(numbers, made, binaries, strict=True)):
        module, name, random = open_module(binary), f"k{i}", Random(number)
        overruns, races = (
            list(RULES[id].find(module, id)) for id in ("index-bounds", "race-buffer")
        )
        lines = [module.once(Sources, module.code).of(each.at).line for each in overruns]
        for each, line in zip(overruns, lines, strict=True):
            theirs, _ = _on_witness(judge, name, kernel, module, lib.CFG_BOUNDS, each.witness.run)
            counts[
                "overruns that Oclgrind confirms"
                if line in theirs
                else f"FAILED {number}: overrun at {line}"
            ] += 1
        found += [(number, kernel, module, each, lines_of(module, each.race)) for each in races]
        data = [random.getrandbits(32) for _ in range(DATA_WORDS)]
        seen = {inputs: _judged(judge, name, kernel, inputs, data) for inputs in INPUT_SETS["any"]}
        counts["kernels"] += 1
        for label, sets in INPUT_SETS.items():
            for kind, what, ours in ((0, "an overrun", overruns), (1, "a race", races)):
                is_seen = any(seen[inputs][kind] for inputs in sets)
                counts[f"kernels in which Oclgrind sees {what} with {label} inputs"] += is_seen
                counts[f"kernels in which Oclgrind sees {what} with {label} inputs, found"] += (
                    is_seen and bool(ours)
                )
                counts[f"NOTE missed {what}: {number}"] += label == "large" and is_seen and not ours
    alone = (_alone(kernel, pair) for _, kernel, _, _, pair in found)
    judge.build("".join(dispatches.opencl(each, f"k{i}") for i, each in enumerate(alone)))
    for i, (number, kernel, module, each, pair) in enumerate(found):
        _, theirs = _on_witness(judge, f"k{i}", kernel, module, lib.CFG_BUFFERS, each.witness.run)
        verdict = _verdict(pair, theirs)
        counts[
            f"races where Oclgrind names {verdict}"
            if verdict
            else f"FAILED {number}: race of {set(pair)}"
        ] += 1
    return counts
