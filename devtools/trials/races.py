"""Trials on races: against a twin and Oclgrind, and on real shaders less a barrier."""

import subprocess
import tempfile
import time
from collections import Counter
from pathlib import Path
from random import Random

from devtools.generators import workgroups
from devtools.generators.workgroups import ARRAYS, DATA_WORDS, INPUTS, WORDS
from devtools.oracles.oclgrind import oclgrind
from devtools.oracles.workgroup_twin import Twin
from devtools.trials.divergence import optimised
from spvcfg._base.options import DEFAULTS
from spvcfg._binary import op
from spvcfg._execution.simulation import Choice, Inputs, Request, Simulation, workgroup_entries
from spvcfg._execution.workgroups import simulations
from spvcfg._module.code import Instruction
from spvcfg._module.module import open_module
from spvcfg._module.source_lines import Sources
from spvcfg._native import lib
from spvcfg._report.outcomes import VERDICTS
from spvcfg._rules import RULES

BATCH, RANDOM_RUNS = 50, 3
EXACTLY = Request(lib.CFG_FIND_RACES | lib.CFG_COMPUTE_ALL)


def compiled(sources, *flags, stage="comp"):
    """In one process, since glslang takes longer to start than to compile."""
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, f"{number}.{stage}") for number in range(len(sources))]
        for path, source in zip(paths, sources, strict=True):
            path.write_text(source)
        subprocess.run(
            ["glslc", "--target-env=vulkan1.2", "-g", *flags, "-c", *paths], cwd=folder, check=True
        )
        return [Path(f"{path}.spv").read_bytes() for path in paths]


def kernels(seed, numbers):
    return [workgroups.kernel(Random(f"{seed}/{number}")) for number in numbers]


def lines_of(module, race):
    return frozenset(
        module.once(Sources, module.code).of(Instruction(module.code, at)).line for at in race.pair
    )


def variables(module):
    return {
        name: id
        for id, name in module.code.names.items()
        if module.code.definition(id).opcode == op.Variable
    }


def inputs_of(simulation, run):
    """The push constants and the buffer of a run."""
    ids = variables(simulation.module)
    simulation.replay(run)
    sizes = {"inputs": INPUTS, "data": DATA_WORDS}.items()
    return [[simulation.word(ids.get(name, 0), 4 * i) for i in range(size)] for name, size in sizes]


def random_inputs(random):
    return [random.randrange(random.choice((4, 8, 48, 1000))) for _ in range(INPUTS)]


def twin_trial(seed, is_plain, numbers):
    """On the same inputs: a race just if the twin has one, and else the same memory at the end."""
    counts, made = Counter(), kernels(seed, numbers)
    for number, kernel, data in zip(
        numbers, made, compiled([*map(workgroups.glsl, made)]), strict=True
    ):
        module, random = open_module(data if is_plain else optimised(data)), Random(number)
        simulation, ids = (
            Simulation(module, workgroup_entries(module)[0], EXACTLY),
            variables(module),
        )
        for _ in range(RANDOM_RUNS):
            addresses = (simulation.address_of(ids.get("inputs", 0), 4 * i) for i in range(INPUTS))
            choices = (
                tuple(map(Choice, addresses, random_inputs(random))) if "inputs" in ids else ()
            )
            twin = Twin(
                kernel, *inputs_of(simulation, Inputs(seed=random.randrange(99), choices=choices))
            )
            ours = {lines_of(module, race) for race in simulation.latest_races}
            memory = {
                a: [simulation.word(ids[a], 4 * i) for i in range(WORDS)]
                for a in ARRAYS
                if a in ids
            }
            # The optimiser drops loads whose value is never stored.
            is_right = ours <= twin.races and (bool(ours) == bool(twin.races) or not is_plain)
            is_right &= bool(twin.races) or memory.items() <= twin.memory.items()
            counts[
                ("runs with a race" if twin.races else "runs with equal memory")
                if is_right
                else f"FAILED {number}"
            ] += 1
    return counts


def mistakes(races):
    """The first race of each group, which is the one that gets a finding."""
    return list({each.group: each for each in reversed(races)}.values())[::-1]


def oclgrind_trial(seed, numbers):
    counts, made, judge = Counter(), kernels(seed, numbers), oclgrind()
    judge.build("".join(workgroups.opencl(kernel, f"k{i}") for i, kernel in enumerate(made)))
    for i, (kernel, data) in enumerate(
        zip(made, compiled([*map(workgroups.glsl, made)]), strict=True)
    ):
        start = time.process_time()
        module, random = open_module(data), Random(numbers[i])
        lib.cfg_screen(module.facts, lib.CFG_UNIFORMITY | lib.CFG_RACES)
        counts["microseconds of spvcfg, for all its runs"] += round(
            1e6 * (time.process_time() - start)
        )
        races = RULES["race-shared"].find(module, "race-shared")
        found = mistakes(races)
        for each in found:
            given = inputs_of(simulations(module)[0], each.witness.run)
            theirs = judge.races(f"k{i}", kernel.size, *given)
            pair = lines_of(module, each.race)
            # Oclgrind, too, keeps only some of the accesses to a word.
            verdict = (
                "the same pair"
                if pair in theirs
                else "one of the two"
                if any(pair & other for other in theirs)
                else None
            )
            counts[
                f"witnesses where Oclgrind names {verdict}"
                if verdict
                else f"FAILED {numbers[i]}: {set(pair)}"
            ] += 1
            counts["findings with a place for a barrier"] += bool(each.remedy.place)
        theirs, start = set(), time.process_time()
        for _ in range(RANDOM_RUNS):
            theirs |= judge.races(
                f"k{i}",
                kernel.size,
                random_inputs(random),
                [random.getrandbits(32) for _ in range(DATA_WORDS)],
            )
        counts["microseconds of Oclgrind, for one run"] += round(
            1e6 * (time.process_time() - start) / RANDOM_RUNS
        )
        ours = {lines_of(module, each.race) for each in races}
        counts["kernels"] += 1
        counts["kernels with a finding"] += bool(found)
        counts["kernels in which Oclgrind sees a race"] += bool(theirs)
        counts[f"MISSED {numbers[i]}: {[*map(set, theirs)]}"] += bool(theirs and not found)
        counts["pairs of lines that Oclgrind sees"] += len(theirs)
        counts["pairs of lines that Oclgrind sees, and that are found"] += len(theirs & ours)
        counts["pairs of lines that Oclgrind sees, with one in a finding"] += sum(
            any(pair & other for other in ours) for pair in theirs
        )
    return counts


def without_instruction(data, instruction):
    start, end = 4 * instruction.offset, 4 * instruction.end
    return data[:start] + data[end:]


def llama_constants(module):
    """What llama.cpp's host sets for a GPU with subgroups of 32, by the family of the shader."""
    ids = set(module.host.spec_ids.values())
    if {1, 2, 4, 5, 6, 7, 8, 10} <= ids and max(ids) == 10:  # a matrix product, with medium tiles
        tile = (
            (16, 16, 16) if module.code.with_opcodes([op.TypeCooperativeMatrixKHR]) else (4, 2, 1)
        )
        return dict(enumerate((128, 64, 64, 32, 32, 32, 2, *tile, 32)))
    if ids == {0, 1, 2}:  # of a matrix and a vector
        return {0: 32, 1: 2, 2: 1}
    sizes = (lib.cfg_size_under(module.facts, each.offset, 0) for each in workgroup_entries(module))
    return {0: 128} if any(size.is_default and size.bits <= 1 for size in sizes) else {}


def _verdict(module):
    """With the findings of `race-shared`, which may take a verdict back."""
    found = mistakes(RULES["race-shared"].find(module, "race-shared"))
    return VERDICTS[module.races], found


def _has_only_equal_values(module):
    """Whether a run has shown each conflict, though as one of `race-same-value`."""
    return all(
        {c.pair for c in each.conflicts if c.doubt == lib.CFG_CONFLICT}
        <= {r.pair for r in each.races}
        for each in simulations(module)
    )


def _opened(has_host, path):
    data = Path(path).read_bytes()
    constants = llama_constants(open_module(data)) if has_host else {}
    spec = tuple((str(id), str(value)) for id, value in constants.items())
    sizes = (32,) if has_host else ()
    return open_module(data, DEFAULTS._replace(spec=spec, subgroup_sizes=sizes))


def verdicts_trial(has_host, path):
    verdict, _ = _verdict(_opened(has_host, path))
    note = f"NOTE {verdict}: {Path(path).name}"
    return Counter([verdict or "without workgroup memory"] + [note] * (verdict == "found"))


def barriers_trial(has_host, path):
    """Takes each barrier out in turn."""
    whole, counts = _opened(has_host, path), Counter()
    before, _ = _verdict(whole)
    if before not in ("proved", "assumed"):
        return Counter([f"shaders left out, as {before or 'without workgroup memory'}"])
    for number, barrier in enumerate(whole.code.with_opcodes([op.ControlBarrier])):
        damaged = open_module(without_instruction(whole.data, barrier), whole.options)
        verdict, found = _verdict(damaged)
        if verdict == "undecided" and _has_only_equal_values(damaged):
            verdict = "found with equal values"
        counts["barriers"] += 1
        counts[f"barriers whose absence is {verdict}"] += 1
        counts["barriers whose absence gives one finding"] += len(found) == 1
        counts["barriers whose absence gives a place"] += any(each.remedy.place for each in found)
        counts[f"NOTE {verdict}: {Path(path).name} without barrier {number}"] += not found
    return counts
