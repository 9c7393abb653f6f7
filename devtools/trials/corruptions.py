"""Trial of the proof: each repair is spoilt in one place, and the proof must notice what matters.

The interpreter judges, with patience, each corruption that the proof accepts. It also tries a share
of those that the proof rejects at the trials' setting, which measures its own sensitivity.
"""

from array import array
from collections import Counter
from pathlib import Path
from random import Random
from unittest import mock

from devtools.generators import unstructured
from devtools.generators.annotations import sometimes_annotated
from devtools.oracles.interpreter import difference
from devtools.trials import repairs as trials
from spvcfg._base.errors import MalformedModuleError
from spvcfg._binary import op
from spvcfg._check.engine import faults
from spvcfg._fix import run
from spvcfg._fix.driver import fix_module
from spvcfg._fix.proof import unproved
from spvcfg._generate.module_sources import Generated
from spvcfg._module.module import open_module

EACH, JUDGES_PATIENCE, SAMPLED = 20, 40, 0.1
BRANCHES = (op.Branch, op.BranchConditional, op.Switch)


class Spoiler:
    """Each kind changes `words` in one place that can run. It raises IndexError if it has none."""

    def __init__(self, module, old_bound, random):
        self.module, self.old_bound, self.random = module, old_bound, random
        self.blocks = [block for block in module.graph.blocks if block.is_reachable]
        self.live = [each for block in self.blocks for each in block.instructions]
        self.body = [each for each in self.live if each.opcode not in (op.Label, *op.TERMINATOR)]
        self.by_type = {}
        for each in module.code.instructions:
            if each.opcode in op.TYPED and each.opcode != op.Function:
                self.by_type.setdefault(each.result_type, []).append(each.result)

    def pick(self, *opcodes):
        return self.random.choice([each for each in self.live if each.opcode in opcodes])

    def other(self, old, candidates):
        return self.random.choice([each for each in candidates if each != old])

    def near(self, instruction):
        """The labels of blocks around it, since a far one is seldom even plausible."""
        here = self.module.graph.block_of(instruction)
        return [b.id for b in here.function.blocks if abs(b.number - here.number) < 6]

    def branch_target(self, words):
        branch = self.pick(*BRANCHES)
        at = self.random.choice([offset(use) for use in branch.uses if use.is_label_operand])
        words[at] = self.other(words[at], self.near(branch))

    def swapped_branch(self, words):
        at = self.pick(op.BranchConditional).offset
        words[at + 2], words[at + 3] = words[at + 3], words[at + 2]

    def flag_constant(self, words):
        new = (each for each in self.live if (each.result_id or 0) >= self.old_bound)
        uses = [(use, self.module.code.definition(use.id)) for each in new for use in each.uses]
        flags = [(use, each) for use, each in uses if each and each.opcode in FLAGS]
        use, constant = self.random.choice(flags)
        if constant.opcode == op.Constant and self.random.random() < 0.3:
            words[constant.offset + 3] ^= 1 << self.random.randrange(3)
        else:
            alike = (each.result for _, each in flags if each.result_type == constant.result_type)
            words[offset(use)] = self.other(use.id, alike)

    def phi_operand(self, words):
        phi = self.pick(op.Phi)
        at = self.random.choice(range(phi.offset + 3, phi.end, 2))
        alike = self.by_type[phi.result_type]
        place = alike.index(phi.result)
        nearby = alike[max(place - 20, 0) : place + 5]
        words[at] = self.other(words[at], [*nearby, *phi.words[3::2]])

    def phi_parent(self, words):
        phi = self.pick(op.Phi)
        places = range(phi.offset + 4, phi.end, 2)
        at = self.random.choice(places)
        if self.random.random() < 0.5:
            words[at] = self.other(words[at], self.near(phi))
        else:
            other = self.other(at, places)
            words[at], words[other] = words[other], words[at]

    def case_literal(self, words):
        switch = self.pick(op.Switch)
        at = self.random.choice(range(switch.offset + 3, switch.end, 2))
        words[at] ^= 1 << self.random.randrange(4)

    def operand(self, words):
        uses = list(self.random.choice(self.body).uses)[1:]
        use = self.random.choice([use for use in uses if self.module.code.type_of(use.id)])
        alike = self.by_type.get(self.module.code.type_of(use.id).result, [])
        new = [id for id in alike if id >= self.old_bound]
        words[offset(use)] = self.other(use.id, new or alike)

    def order(self, words):
        place = self.random.choice(range(len(self.body) - 1))
        first, second = self.body[place : place + 2]
        between = words[first.end : second.end]
        words[first.offset : second.end] = between + words[first.offset : first.end]

    def presence(self, words):
        going = self.random.choice(self.body)
        if going.result_id or self.random.random() < 0.7:
            del words[going.offset : going.end]
        else:
            words[going.end : going.end] = words[going.offset : going.end]

    def corrupt(self):
        while True:
            kind, words = self.random.choice(KINDS), array("I", self.module.code.words)
            try:
                getattr(self, kind)(words)
            except IndexError:
                continue
            if words.tobytes() != self.module.data:
                return kind.replace("_", " "), words.tobytes()


def offset(use):
    return use.instruction.offset + use.position


FLAGS = (op.Constant, op.ConstantTrue, op.ConstantFalse)
KINDS = "branch_target swapped_branch flag_constant phi_operand phi_parent case_literal".split()
KINDS += ["operand", "order", "presence"]


def last_proof(data):
    """What the proof was given for the last stage of a repair, or None."""
    with mock.patch.object(run, "unproved", wraps=unproved) as spy:
        outcome = fix_module(open_module(data), allows_unsafe=True)
    return spy.call_args.args if spy.call_args and not outcome.refusals else None


def judged(before, data, patience):
    try:
        return difference(before.data, data, patience)
    except AssertionError as endless:
        return str(endless)


def spoil(data, name, seed):
    counts, proof = Counter(), last_proof(data)
    if not proof:
        return counts
    before, after, admitted = proof
    spoiler = Spoiler(after, before.code.bound, random := Random(f"{seed}/{name}"))
    for _ in range(EACH if spoiler.body else 0):
        kind, spoilt = spoiler.corrupt()
        counts.update(["corruptions", f"corruptions: {kind}"])
        try:
            module = open_module(spoilt)
        except MalformedModuleError:
            counts["malformed"] += 1
            continue
        is_invalid = any(fault.is_error for fault in faults(module))
        if unproved(before, module, admitted):
            counts["rejected by the proof"] += 1
            if not is_invalid and random.random() < SAMPLED:
                verdict = "notices" if judged(before, spoilt, 1) else "misses"
                if verdict == "misses" and not judged(before, spoilt, JUDGES_PATIENCE):
                    verdict = "finds harmless even with patience"
                counts[f"of a sample of the valid and rejected, the interpreter {verdict}"] += 1
        elif found := judged(before, spoilt, JUDGES_PATIENCE):
            counts[f"FAILED {name}: {kind} is accepted, but {found}"] += 1
        else:
            counts[f"accepted and harmless, {'but invalid' if is_invalid else 'and valid'}"] += 1
    return counts


def generated(seed, number):
    if number % 2:
        data = unstructured.module(trials.random_program(seed, number))
    else:
        data = Generated(seed).module(number)
    try:
        return spoil(sometimes_annotated(data, number // 2), number, seed)
    except MalformedModuleError:
        return Counter()


def real(seed, path):
    return spoil(unstructured.without_merges(Path(path).read_bytes()), Path(path).name, seed)
