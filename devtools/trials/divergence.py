"""Trials of the uniformity analysis against the lockstep interpreter."""

import subprocess
from collections import Counter
from random import Random

from devtools.generators import lanes
from devtools.oracles.lockstep import ALL, Run
from devtools.oracles.uniformity_twin import Twin
from spvcfg._binary import op
from spvcfg._binary.named_operands import MERGES
from spvcfg._execution.hazards import hazards
from spvcfg._fix.driver import fix_module
from spvcfg._ir.rewriter import Rewriter
from spvcfg._module.module import open_module
from spvcfg._native import lib
from spvcfg._rules import RULES

DEMANDS = lib.CFG_BARRIER_FLOW, lib.CFG_DERIVATIVE_FLOW, lib.CFG_DESCRIPTOR
RUNS = 2


def optimised(data):
    return subprocess.run(
        ["spirv-opt", "-O", "-", "-o", "-"], input=data, capture_output=True
    ).stdout


def forms(data, is_plain):
    yield "unoptimised", data
    if not is_plain and (shorter := optimised(data)):
        yield "optimised", shorter


def reported(module, demands=DEMANDS):
    found = hazards(demands, module.graph)
    return {offset for hazard in found for offset in (hazard.at.offset, *hazard.others)}


def warned_of(module):
    """By the rules that are on by default, so without the hazards that are cleared."""
    rules = "uniform-barrier", "uniform-derivative", "uniform-index"
    return {
        offset
        for rule in rules
        for hazard in RULES[rule].find(module, rule)
        for offset in hazard.offsets
    }


def runs(data, seed):
    random = Random(seed)
    return [Run(data, [random.randrange(12) for _ in range(lanes.SETTINGS)]) for _ in range(RUNS)]


def generated(seed, number, counts_lanes=None):
    random = Random(f"{seed}/{number}")
    carelessness = random.choice((0, 0.05, 0.15, 0.3))
    return lanes.program(random, carelessness, counts_lanes or random.random() < 0.3)


def twin_trial(seed, number):
    module = open_module(generated(seed, number)[0])
    twin = Twin(module, of_subgroup=False).flows | Twin(module, of_subgroup=True).indices
    differing = twin ^ reported(module)
    verdict = f"FAILED {number}: at the word {min(differing)}" if differing else "equal"
    return Counter({verdict: 1, "instructions reported": len(twin)})


def hazards_trial(seed, is_plain, number):
    """What is seen to diverge must be reported, and what is uniform by construction should not."""
    data, is_careful = generated(seed, number)
    counts = Counter()
    for form, each in forms(data, is_plain):
        seen = set().union(*(run.diverged for run in runs(each, number)))
        found = warned_of(open_module(each))
        counts[f"{form}: programs"] += 1
        counts[f"{form}: instructions seen to diverge"] += len(seen)
        counts[f"{form}: instructions reported"] += len(found)
        counts[f"{form}: uniform by construction"] += is_careful
        counts[f"{form}: uniform by construction, and reported"] += is_careful and bool(found)
        if seen - found:
            counts[f"FAILED {number}, {form}: missed the word {min(seen - found)}"] += 1
        if seen and is_careful and form == "unoptimised":
            counts[f"FAILED {number}: it diverges, though it was written not to"] += 1
    return counts


def with_merges_spoiled(data, random):
    """All are removed, or some, or one is sent to another block."""
    rewriter = Rewriter(open_module(data))
    merges = [each for each in rewriter.module.instructions if each.opcode in MERGES]
    share = random.choice((1, 1, 0.3, 0))
    rewriter.detach(*(each for each in merges if random.random() < share))
    if merges and not share:
        merge = random.choice(merges)
        position = random.choice(merge.label_positions)
        rewriter.set_word(merge, position, random.choice(merge.block.function.blocks).id)
    return rewriter.encode()


def _skipped(rewriter, block, parent):
    """Where `parent` can branch in place of a block that only holds phis and a branch."""
    *phis, last = block.instructions[1:]
    if any(each.opcode != op.Phi for each in phis):
        return None
    values = {phi.result: {p: v for v, p in phi.pairs}.get(parent.id) for phi in phis}
    target = last.target if last.opcode == op.Branch else None
    if last.opcode == op.BranchConditional:
        known = rewriter.definition(values.get(last.condition) or last.condition).opcode
        target = {op.ConstantTrue: last.true_label, op.ConstantFalse: last.false_label}.get(known)
    users = rewriter.uses_outside(block.instructions[1:])
    if target in (None, block.id, *parent.targets) or users:
        return None
    return rewriter.block(target)


def with_jumps_threaded(data, random):
    """As optimisers do: branches skip empty blocks, and tests that their path has decided."""
    rewriter = Rewriter(open_module(data))
    for function in rewriter.module.functions:
        named = {
            id for b in function.blocks if b.merge_instruction for id in b.merge_instruction.labels
        }
        for block in function.blocks[1:]:
            parents = [each for each in function.blocks if block.id in each.targets]
            for parent in parents if block.id not in named and random.random() < 0.8 else ():
                if target := _skipped(rewriter, block, parent):
                    rewriter.relabel(parent.last, {block.id: target.id})
                    for phi in target.phis:
                        value = {p: v for v, p in phi.pairs}[block.id]
                        rewriter.set_pairs(phi, [*phi.pairs, (value, parent.id)])
                    for phi in block.phis:
                        rewriter.set_pairs(
                            phi, [pair for pair in phi.pairs if pair[1] != parent.id]
                        )
        reached = [function.blocks[0].id]
        for id in reached:
            block = rewriter.block(id)
            merge = block.merge_instruction
            reached += {*block.targets, *(merge.labels if merge else ())}.difference(reached)
        dead = {block.id for block in function.blocks}.difference(reached)
        for phi in (phi for id in reached for phi in rewriter.block(id).phis):
            rewriter.set_pairs(phi, [pair for pair in phi.pairs if pair[1] not in dead])
        rewriter.detach_blocks(map(rewriter.block, dead))
    return rewriter.encode()


def has_same_invocations(before, after):
    """A barrier or derivative that had only some of them was undefined, and may change."""
    return all(
        old == new or (old[0] in (op.ControlBarrier, op.DPdx) and old[1] != ALL)
        for ours, theirs in zip(before.active, after.active, strict=True)
        for old, new in zip(ours, theirs, strict=True)
    )


def repairs_trial(seed, is_plain, number):
    """After a safe repair, the same invocations are active as with the program's own merges."""
    counts, random = Counter(), Random(number)
    for form, data in forms(generated(seed, number, counts_lanes=True)[0], is_plain):
        spoiled = with_merges_spoiled(data, random)
        spoiled = open_module(with_jumps_threaded(spoiled, random) if number % 3 else spoiled)
        outcome = fix_module(spoiled, allows_unsafe=True)
        if reported(open_module(data), (lib.CFG_LANES_FALLING,)) or not outcome.steps:
            continue
        kind = "unsafe" if any(step.unsafe for step in outcome.steps) else "safe"
        pairs = zip(runs(data, number), runs(outcome.module.data, number), strict=True)
        is_same = not outcome.refusals and all(has_same_invocations(*pair) for pair in pairs)
        counts[f"{kind} repairs"] += 1
        counts[f"{kind} repairs that change the active invocations"] += not is_same
        if kind == "safe" and not is_same:
            counts[f"FAILED {number}, {form}: a safe repair changes the active invocations"] += 1
    return counts
