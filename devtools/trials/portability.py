"""The trial of `--portable`: programs and their repairs run through naga, Tint and SPIRV-Cross.

DIR holds modules, and an expected.json with each one's buffer by its name. A failure that no rule
foresees is reduced, and written to the folder of `-o`.
"""

import re
from collections import Counter
from random import Random

import spvcfg
from devtools.generators import unstructured
from devtools.oracles import driver, translators
from devtools.trials.repairs import VULKAN, oracle, random_program
from spvcfg._base.errors import Error
from spvcfg._check.engine import shapes
from spvcfg._fix.driver import fix_module
from spvcfg._generate.expected_output import expected
from spvcfg._generate.portable import portable
from spvcfg._module.module import open_module
from spvcfg._reduce.reducer import Reducer

_OF_A_RUN = "wrong buffer|the Vulkan driver"
PORTABLE = VULKAN._replace(portable=True)


def generated(seed, number):
    """By turns: a structured program, one that has lost its merges, and one of plain jumps."""
    if number % 3 == 2:
        return unstructured.module(random_program(seed, number))
    data = portable(Random(f"{seed}/{number}"), 30, VULKAN.target_env, jumps_from_cases=True)
    return unstructured.without_merges(data) if number % 3 else data


def failures(data, right):
    """By translator. If SwiftShader runs a translation right, the fault is lavapipe's."""
    found = {name: translators.failure(name, data, right) for name in translators.NAMES}
    suspects = (name for name, failure in found.items() if re.match(_OF_A_RUN, failure or ""))
    cleared = [n for n in suspects if not translators.failure(n, data, right, driver.SWIFTSHADER)]
    return {name: each for name, each in found.items() if each and name not in cleared}, cleared


def built_shapes(outcome):
    """The shapes that are made of a block or a switch that the repair has added."""
    after, origins = outcome.module, outcome.origins.offsets

    def is_new(each):
        """A switch of the input's may have moved to a block of its own."""
        shown = each if each.name == "OpSwitch" else after.graph.block_of(each).label
        return not origins[after.code.ordinal(shown.offset)]

    for fault in shapes(after, ()):
        switches = (each for each, _ in fault.violation.also if each.name == "OpSwitch")
        if any(map(is_new, [fault.violation.at, *switches])):
            yield fault.rule.id


def reduced(data, name, failure, words=0, is_still_unforeseen=True):
    """A smaller module on which the translator fails in the same way.

    With `words`, the right buffer is lavapipe's, of that size.
    """

    def fails(candidate):
        try:
            if not spvcfg.validate(candidate, True, portable=is_still_unforeseen).valid:
                return False
            if oracle().validate(candidate, VULKAN):
                return False
            right = (
                translators.buffer(None, candidate, words)
                if words
                else expected(open_module(candidate))
            )
        except (Error, translators.FailureError):
            return False
        found = translators.failure(name, candidate, right)
        return bool(found) and found[:40] == failure[:40]

    if not fails(data):
        return data
    reducer = Reducer(open_module(data), fails, False, is_defined=True)
    reducer.run()
    return reducer.best.data


def judged(data, right, name, out=None, words=0):
    counts, before = Counter({"modules": 1}), open_module(data, VULKAN)
    plain, rewritten = fix_module(before), fix_module(open_module(data, PORTABLE))
    if plain.refusals or rewritten.refusals:
        return counts + Counter([f"REFUSED {name}: {(plain.refusals or rewritten.refusals)[0]}"])
    counts.update(f"FAILED {name}: fix builds {id}" for id in built_shapes(plain))
    plain, rewritten = plain.module, rewritten.module
    counts["blocks before"] += before.facts.block_count
    counts["blocks after fix"] += plain.facts.block_count
    counts["blocks after fix --portable"] += rewritten.facts.block_count
    if message := oracle().validate(rewritten.data, VULKAN):
        return counts + Counter([f"FAILED {name}: {message}"])
    rules = {fault.rule.id for fault in shapes(plain, ())}
    left, cleared = failures(rewritten.data, right)
    if cleared:
        counts.update(["right on SwiftShader alone", f"NOTE {name}: lavapipe fails {cleared}"])
    if rules:  # naga comes last, since what it miscompiles may never end
        fails = any(translators.failure(n, plain.data, right) for n in translators.NAMES[::-1])
        counts[f"reported, and {'fails' if fails else 'runs right'}"] += 1
    elif first := left if plain.data == rewritten.data else failures(plain.data, right)[0]:
        counts[f"MISSED {name}: no rule foresees the failure in {', '.join(first)}"] += 1
    counts["right in all three after fix --portable"] += not left and not cleared
    for translator, failure in left.items():
        counts[f"FAILED {name}: {translator}: {failure[:160]}"] += 1
        if out:
            smallest = reduced(rewritten.data, translator, failure, words)
            (out / f"{name}-{translator}.spv").write_bytes(smallest)
    return counts


def program(seed, out, number):
    data = generated(seed, number)
    if number % 3 == 2:
        return judged(data, unstructured.expected(random_program(seed, number)), number, out)
    return judged(data, expected(open_module(data)), number, out)


def stored(out, item):
    path, right = item
    return judged(path.read_bytes(), right, path.stem, out, len(right))
