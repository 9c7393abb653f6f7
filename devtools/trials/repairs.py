"""Trials of `fix`."""

import re
from collections import Counter
from functools import cache
from random import Random
from zlib import crc32

from devtools.generators import unstructured
from devtools.generators.annotations import sometimes_annotated
from devtools.oracles import driver
from devtools.oracles.interpreter import difference
from spvcfg._analysis.convergence import Need, sensitive_instructions
from spvcfg._base.errors import MalformedModuleError
from spvcfg._base.options import DEFAULTS
from spvcfg._binary import op
from spvcfg._check.engine import faults
from spvcfg._explain.spirv_val_messages import may_be_control_flow
from spvcfg._fix.driver import fix_module
from spvcfg._fix.run import UNPROVED
from spvcfg._fix.steps import Dispatch
from spvcfg._fuzz.compare import AGREE_INVALID, AGREE_VALID, compare, filtered_out
from spvcfg._generate.exhaustive import Graphs
from spvcfg._generate.module_sources import Generated
from spvcfg._inputs.forms import units_at
from spvcfg._module.graph import CASE, LOOP
from spvcfg._module.module import open_module
from spvcfg._native import lib
from spvcfg._tools.locate import connect, locate

VULKAN = DEFAULTS._replace(target_env="vulkan1.1")
GRAPHS = Graphs(3, 3, 1)
UNFILTERED_SHARE = 16  # one result in this many is also checked with the C filters off


_locate = cache(locate)


def oracle():
    return connect(_locate())


def is_hidden(message, module, after):
    """Whether it is about the operands of arithmetic that `fix` has left as it was."""
    found = re.search(r"%(\d+) = OpIAdd ", message)
    old, new = (each.code.definition(int(found[1])) if found else None for each in (module, after))
    return bool(old) and list(old.words) == list(new.words) and not may_be_control_flow(message)


def repaired(data, counts, name, options=DEFAULTS, **flags):
    """The outcome if it is valid by spirv-val, has the same paths and needs no second repair."""
    module = open_module(data, options)
    outcome = fix_module(module, **flags)
    after = outcome.module
    if outcome.refusals:
        for refusal in outcome.refusals:
            old, new = (
                m.graph.function_named(refusal.function.id if refusal.function else 0)
                for m in (module, after)
            )
            if old and list(module.code.words[old.start.offset : old.end]) != list(
                after.code.words[new.start.offset : new.end]
            ):
                counts[f"FAILED {name}: a refused function has changed"] += 1
        is_bug = any(
            each.reason.startswith(UNPROVED.partition("{")[0]) for each in outcome.refusals
        )
        counts[f"{'FAILED' if is_bug else 'REFUSED'} {name}: {outcome.refusals[0].reason}"] += 1
        return None
    message = oracle().validate(after.data, options)
    if message and is_hidden(message, module, after):
        counts[f"REFUSED {name}: control flow had hidden another fault: {message}"] += 1
        return None
    fault = message or difference(data, after.data, counts=counts)
    if crc32(data) % UNFILTERED_SHARE == 0:
        fault = fault or filtered_out(after.data, options)
    if not fault and fix_module(after, **flags).module.data != after.data:
        fault = "a second repair changes it"
    if fault:
        counts[f"FAILED {name}: {fault}"] += 1
        return None
    counts.update(
        {
            "repaired": 1,
            "blocks before": module.facts.block_count,
            "blocks after": after.facts.block_count,
            "phis before": module.facts.indexes[lib.CFG_PHIS].count,
            "phis after": after.facts.indexes[lib.CFG_PHIS].count,
        }
    )
    return outcome


def depth(block):
    """The constructs that an instruction of the block runs in."""
    inner, count = block.innermost, 0
    if inner and inner is block.heads and inner.kind != LOOP:
        inner = inner.parent
    while inner:
        count, inner = count + (inner.kind != CASE), inner.parent
    return count


def stripped(path):
    """A valid module loses every merge instruction."""
    counts = Counter()
    for unit in units_at(str(path), DEFAULTS, None):
        if isinstance(unit.content, bytes) and not oracle().validate(unit.content, DEFAULTS):
            counts += stripped_module(unit.content, path)
    return counts


def stripped_module(data, name):
    original, counts = open_module(data), Counter({"modules": 1})
    counts["valid and unchanged"] += fix_module(original, True).module.data == data
    bare = unstructured.without_merges(data)
    if outcome := repaired(bare, counts, name, allows_unsafe=True):
        counts["with merges"] += bare != data
        after = outcome.module
        new = (i for i in after.code.instructions if (i.result_id or 0) >= original.code.words[3])
        if any(each.opcode in (op.Phi, op.Variable) for each in new):
            counts.update(["with a new phi or variable", f"NOTE {name}: a new phi"])
        counts["needing --unsafe"] += any(step.unsafe for step in outcome.steps)
        sensitive = (x for each in sensitive_instructions(original).values() for x in each)
        for block in (each.block for each in sensitive if each.need is not Need.PROGRESS):
            counts["convergent instructions"] += 1
            counts["convergent and deeper"] += depth(after.graph.block_named(block.id)) > depth(
                block
            )
    return counts


def random_program(seed, number):
    random = Random(f"{seed}/{number}")
    return unstructured.program(random, random.randint(4, 40))


def programs(seed, number):
    counts = Counter({"modules": 1})
    data = sometimes_annotated(unstructured.module(random_program(seed, number)), number)
    outcome = repaired(data, counts, number, VULKAN)
    counts["irreducible"] += bool(outcome) and any(
        isinstance(each.step, Dispatch) for each in outcome.steps
    )
    return counts


def on_driver(seed, numbers):
    chosen = [random_program(seed, number) for number in numbers]
    modules = [fix_module(open_module(unstructured.module(each))).module.data for each in chosen]
    buffers = driver.buffers(modules, unstructured.INVOCATIONS * unstructured.CELLS)
    return Counter(
        "right buffer"
        if buffer == unstructured.expected(each)
        else f"FAILED {number}: wrong buffer"
        for number, each, buffer in zip(numbers, chosen, buffers, strict=True)
    )


def broken(data, name):
    """A module that may be anything."""
    verdict = compare(data, DEFAULTS, oracle()).outcome
    if verdict == AGREE_VALID:
        is_kept = fix_module(open_module(data), True).module.data == data
        return Counter(["valid and unchanged" if is_kept else f"FAILED {name}: valid, but changed"])
    if verdict != AGREE_INVALID:
        return Counter(["not invalid for control flow"])
    counts = Counter({"modules": 1})
    try:
        module = open_module(data)
    except MalformedModuleError:
        return counts + Counter(["no repair by nature: malformed-module"])
    if rule := next(
        (f.rule.id for f in faults(module) if f.is_error and isinstance(f.repair, str)), None
    ):
        has_reason = bool(fix_module(module, True).refusals)
        counts[f"no repair by nature: {rule}" if has_reason else f"FAILED {name}: no reason"] += 1
    else:
        repaired(data, counts, name, allows_unsafe=True)
    return counts


def edited(seed, number):
    return broken(sometimes_annotated(Generated(seed).module(number), number), number)


def graphs(number):
    return broken(GRAPHS.module(number), number)
