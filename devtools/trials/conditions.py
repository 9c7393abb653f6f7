"""No barrier that the analysis of values clears may be split by any input."""

from collections import Counter
from random import Random

from devtools.generators import conditions
from devtools.oracles import splitting
from devtools.trials.divergence import forms
from devtools.trials.races import compiled
from spvcfg._execution.clearing import CLEARABLE, Clearing
from spvcfg._execution.hazards import hazard_rows
from spvcfg._module.code import Instruction
from spvcfg._module.module import open_module
from spvcfg._module.source_lines import Sources

CASES_EACH = 10


def cleared_lines(data):
    module = open_module(data)
    clearing, sources = Clearing(module), Sources(module.code)

    def lines(offsets):
        return {sources.of(Instruction(module.code, at)).line for at in offsets}

    found = (row.at for row in hazard_rows(CLEARABLE, module.graph))
    return lines(found) - lines(clearing.left - clearing.instructions)


def trial(seed, is_plain, numbers):
    made = [conditions.shader(Random(f"{seed}/{number}"), CASES_EACH) for number in numbers]
    counts, cleared = Counter(), []
    for (size, cases, _), data in zip(
        made, compiled([text for *_, text in made], "-w"), strict=True
    ):
        lines = set().union(*(cleared_lines(each) for _, each in forms(data, is_plain)))
        cleared += ((size, cases[line - 1]) for line in lines)
        counts.update("barriers, with a loop" if each.has_loop else "barriers" for each in cases)
    for (size, case), verdict in zip(
        cleared, splitting.verdicts((size, case.text) for size, case in cleared), strict=True
    ):
        counts["cleared, with a loop" if case.has_loop else "cleared"] += 1
        if verdict == splitting.SPLIT_BY_WRAPPING and case.has_loop:
            counts["cleared, with a loop, and split only where an unsigned sum wraps"] += 1
        elif verdict:
            counts[f"FAILED at the size {size}: {case.text}"] += 1
    return counts
