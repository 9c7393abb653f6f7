"""Runs one trial in full: `make trial ARGS="NAME [options]"`."""

import argparse
import gc
import json
from functools import partial
from pathlib import Path
from random import Random

from devtools.trials import (
    advice,
    arithmetic,
    conditions,
    corruptions,
    damage,
    divergence,
    mutants,
    paths,
    portability,
    proofs,
    races,
    repairs,
    searches,
)
from devtools.trials.counting import report, total
from spvcfg._base.pool import core_count
from spvcfg._inputs.discover import discover, files_under

TRIALS = {}


def trial(plan):
    """`plan` takes the command line, and returns a function and the items to call it with."""
    TRIALS[plan.__name__.replace("_", "-")] = plan
    return plan


def numbers(given, default):
    return range(given.start, given.start + (given.count or default))


def files(given, default=None):
    found = discover(map(str, given.paths))[0]
    return Random(given.seed).sample(found, min(len(found), given.count or default or len(found)))


@trial
def stripped(given):
    """repairs the modules of --from without their merge instructions"""
    return repairs.stripped, files(given)


@trial
def programs(given):
    """repairs generated programs with gotos"""
    return partial(repairs.programs, given.seed), numbers(given, 100_000)


@trial
def driver(given):
    """runs repaired programs on a Vulkan driver"""
    starts = numbers(given, 2000)[::50]
    return partial(repairs.on_driver, given.seed), [range(start, start + 50) for start in starts]


@trial
def edited(given):
    """repairs randomly edited modules"""
    return partial(repairs.edited, given.seed), numbers(given, 150_000)


@trial
def graphs(given):
    """repairs every small graph"""
    count = repairs.GRAPHS.count
    return repairs.graphs, range(0, count, count // (given.count or count))


@trial
def proof(given):
    """corrupts repairs, generated or of --from, and sees what the proof accepts"""
    if given.paths:
        return partial(corruptions.real, given.seed), files(given, 5000)
    return partial(corruptions.generated, given.seed), numbers(given, 5000)


@trial
def portable(given):
    """runs programs, or the folder of --from with its expected.json, through three translators"""
    if given.out:
        given.out.mkdir(parents=True, exist_ok=True)
    if not given.paths:
        return partial(portability.program, given.seed, given.out), numbers(given, 5000)
    buffers = json.loads((given.paths[0] / "expected.json").read_text())
    items = [(given.paths[0] / f"{name}.spv", right) for name, right in buffers.items()]
    return partial(portability.stored, given.out), items


@trial
def following(given):
    """follows the advice of the first finding, mechanically"""
    return partial(advice.advice, given.seed, next(map(str, given.paths), None)), numbers(
        given, 5000
    )


@trial
def blame(given):
    """breaks one thing, and sees whether the first finding points at it"""
    return partial(advice.blame, given.seed, next(map(str, given.paths), None)), numbers(
        given, 5000
    )


@trial
def hazards(given):
    """compares the uniformity analysis with runs of generated shaders"""
    return partial(divergence.hazards_trial, given.seed, given.plain), numbers(given, 100_000)


@trial
def twin(given):
    """compares the uniformity analysis with its plain twin"""
    return partial(divergence.twin_trial, given.seed), numbers(given, 100_000)


@trial
def reconvergence(given):
    """checks that safe repairs leave the same invocations at each convergent instruction"""
    return partial(divergence.repairs_trial, given.seed, given.plain), numbers(given, 100_000)


@trial
def mutation(given):
    """cuts one kind of dependence from the uniformity analysis, which `hazards` must notice"""
    return partial(mutants.first_miss, mutants.build()), mutants.MUTANTS


def batches(given, default):
    every = numbers(given, default)
    return [every[start : start + races.BATCH] for start in range(0, len(every), races.BATCH)]


@trial
def simulator(given):
    """compares runs with a plain twin, on code that is optimised unless --plain"""
    return partial(races.twin_trial, given.seed, given.plain), batches(given, 5000)


@trial
def operations(given):
    """compares the machine's arithmetic with a Vulkan driver's"""
    return partial(arithmetic.trial, given.seed), batches(given, 1000)


@trial
def oclgrind(given):
    """compares the races that are found with those that Oclgrind sees"""
    return partial(races.oclgrind_trial, given.seed), batches(given, 10_000)


@trial
def search(given):
    """compares the overruns and the races on buffers that are found with what Oclgrind sees"""
    return partial(searches.trial, given.seed), batches(given, 10_000)


@trial
def race_proofs(given):
    """compares the verdicts on generated programs with a judge that runs their outcomes"""
    return partial(proofs.trial, given.seed, given.plain), batches(given, 50_000)


@trial
def verdicts(given):
    """counts the verdicts on races of the modules of --from"""
    return partial(races.verdicts_trial, given.llama), files(given)


@trial
def barriers(given):
    """takes each barrier in turn out of the modules of --from"""
    return partial(races.barriers_trial, given.llama), files(given)


@trial
def path_faults(given):
    """confirms undefined values and endless loops by running generated programs"""
    return partial(paths.trial, given.seed), batches(given, 20_000)


@trial
def clearing(given):
    """runs the barriers that are cleared, in shaders of ten, on extreme inputs"""
    return partial(conditions.trial, given.seed, given.plain), batches(given, 15_000)


@trial
def damaged(given):
    """runs every analysis on damaged compute shaders: those of the tests, or the files of --from"""
    paths = tuple(files_under(map(str, given.paths)))
    damage.shaders(paths)  # ahead of the workers, which then share them
    return partial(damage.trial, given.seed, paths), batches(given, 200_000)


def main():
    parser = argparse.ArgumentParser(
        prog="trials",
        formatter_class=argparse.RawDescriptionHelpFormatter,
        epilog="\n".join(f"{name:15}{plan.__doc__}" for name, plan in TRIALS.items()),
    )
    parser.add_argument("trial", choices=TRIALS, metavar="NAME")
    parser.add_argument("--count", type=int)
    parser.add_argument("--start", type=int, default=0, help="the number of the first program")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--from", dest="paths", nargs="+", type=Path, default=[])
    parser.add_argument("--llama", action="store_true", help="set the constants of its host")
    parser.add_argument("--plain", action="store_true", help="leave out spirv-opt -O")
    parser.add_argument("-o", dest="out", type=Path, help="the folder for reduced failures")
    parser.add_argument("-j", dest="jobs", type=int, default=core_count())
    given = parser.parse_args()
    gc.set_threshold(5_000, 50, 100)
    return report(total(*TRIALS[given.trial](given), given.jobs))


if __name__ == "__main__":
    raise SystemExit(main())
