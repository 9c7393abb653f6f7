"""Trials of the simulator: against its twin and Oclgrind, and on real shaders less a barrier."""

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
from spvcfg._execution.simulation import Inputs, Simulation, workgroup_entries
from spvcfg._module.code import Instruction
from spvcfg._module.module import open_module
from spvcfg._module.source_lines import Sources
from spvcfg._native import lib
from spvcfg._rules import RULES

BATCH, RANDOM_RUNS = 50, 3
EXACTLY = lib.CFG_FIND_RACES | lib.CFG_COMPUTE_ALL | lib.CFG_DO_NOT_EXPLORE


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
                tuple(zip(addresses, random_inputs(random), strict=True)) if "inputs" in ids else ()
            )
            twin = Twin(
                kernel, *inputs_of(simulation, Inputs(seed=random.randrange(99), choices=choices))
            )
            ours = {lines_of(module, race) for race in simulation.races}
            memory = {
                a: [simulation.word(ids[a], 4 * i) for i in range(WORDS)]
                for a in ARRAYS
                if a in ids
            }
            by_data = {s.at for s in simulation.sites if s.origin & lib.CFG_FROM_DATA}
            by_data = {
                module.once(Sources, module.code).of(Instruction(module.code, at)).line
                for at in by_data
            }
            sure = [pair for pair in twin.races if not pair <= by_data]
            # The optimiser drops loads whose value is never stored.
            is_right = ours <= twin.races and (bool(ours) == bool(sure) or not is_plain)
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
        simulation = Simulation(module, workgroup_entries(module)[0], EXACTLY)
        for each in found:
            theirs = judge.races(f"k{i}", kernel.size, *inputs_of(simulation, each.witness.run))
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
            counts["findings with a cure"] += bool(each.cure)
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
    is_open = (
        lib.cfg_screen_workgroups(module.facts).seen & lib.CFG_OUTCOME == lib.CFG_NO_WORKGROUP_SIZE
    )
    return {0: 128} if is_open else {}


def barriers_trial(has_host, path):
    """Takes each barrier out in turn."""
    data, counts = Path(path).read_bytes(), Counter()
    constants = llama_constants(open_module(data)) if has_host else {}
    options = DEFAULTS._replace(
        spec=tuple((str(id), str(value)) for id, value in constants.items())
    )
    whole = open_module(data, options)
    outcome = lib.cfg_screen_workgroups(whole.facts).seen
    if outcome & lib.CFG_SAW_FAULT or (outcome & lib.CFG_OUTCOME) in (
        lib.CFG_NOTHING_TO_SIMULATE,
        lib.CFG_NO_WORKGROUP_SIZE,
    ):
        return Counter(
            [
                f"NOTE {Path(path).name} races as it is"
                if outcome & lib.CFG_SAW_FAULT
                else "shaders not simulated"
            ]
        )
    for number, barrier in enumerate(whole.code.with_opcodes([op.ControlBarrier])):
        damaged = open_module(without_instruction(data, barrier), options)
        found = mistakes(RULES["race-shared"].find(damaged, "race-shared"))
        counts["barriers"] += 1
        counts["barriers that are missed when gone"] += bool(found)
        counts["barriers whose absence gives one finding"] += len(found) == 1
        counts["barriers whose absence gives a cure"] += any(each.cure for each in found)
        counts[
            f"NOTE quiet: {Path(path).name} without barrier {number}, at byte {4 * barrier.offset}"
        ] += not found
    return counts
