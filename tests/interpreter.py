"""Runs a module and its repair on the same made-up values, and compares what they do.

A value is a constant, or else a hash of how it was computed, so any instruction can be run. A
branch on a hash goes where the hash and the run's seed say. A value that the input lacks is None:
the repair may have anything in its place.
"""

from spvcfg._binary import op
from spvcfg._binary.enums import StorageClass
from spvcfg._binary.words import number
from spvcfg._cfg.cases import pairs
from spvcfg._cfg.module import open_module

VARIABLES = (op.Variable, op.UntypedVariableKHR)
SILENT = (op.Label, op.Phi, op.Line, op.NoLine, op.SelectionMerge, op.LoopMerge)
SILENT += (op.LoopControlINTEL, op.FunctionParameter)
FIXED = {op.ConstantTrue: 1, op.ConstantFalse: 0, op.ConstantNull: 0}


class Constant(int):
    pass


class Machine:
    def __init__(self, data, old_ids):
        self.module = open_module(data)
        self.is_old = old_ids.__contains__ if old_ids else lambda id: True
        self.blocks, self.constants = {}, {}

    def block(self, label):
        """Its phis, and its other instructions with the positions of their ids."""
        if label not in self.blocks:
            block = self.module.graph.block_named(label)
            body = [i for i in block.instructions if i.opcode not in SILENT]
            body = [i for i in body if "Debug" not in i.extended_set or self.is_old(i.words[2])]
            phis = [
                (i.words[2], dict(zip(i.words[:3:-1][::2], i.words[-2:2:-2], strict=False)))
                for i in block.instructions
                if i.opcode == op.Phi
            ]
            steps = [(i, list(i.words), [use.position for use in i.uses]) for i in body]
            self.blocks[label] = phis, steps
        return self.blocks[label]

    def value(self, id, values):
        if id in values:
            return values[id]
        if id not in self.constants:
            self.constants[id] = self.outside(id)
        return self.constants[id]

    def outside(self, id):
        """A value that the run has not computed."""
        found = self.module.code.definition(id)
        if found and found.opcode in (*VARIABLES, op.FunctionParameter):
            return hash((id, 0))
        if not found or (found.opcode != op.Function and self.module.graph.function_of(found)):
            return None
        if found.opcode == op.Constant or found.opcode in FIXED:
            return Constant(FIXED.get(found.opcode, number(found.words[3:])))
        return hash((found.opcode, found.words[1]) if found.opcode == op.Undef else (id, 0))

    def is_pure(self, instruction):
        if instruction.opcode == op.Load:
            kind = self.module.code.type_of(instruction.words[3])
            return bool(kind) and tuple(kind.words[2:3]) == (StorageClass.UniformConstant,)
        return instruction.opcode in op.PURE

    def next_label(self, branch, condition, chance):
        is_known, words = isinstance(condition, Constant), branch.words
        if branch.opcode == op.BranchConditional:
            return words[2 if (condition if is_known else chance & 1) else 3]
        cases = dict(reversed(pairs(branch)))
        choice = condition if is_known else [None, *sorted(cases)][chance % (len(cases) + 1)]
        return cases.get(choice, words[2])

    def run(self, function, seed):
        """Yields (label, values computed, effects) for each of the input's blocks that it passes."""
        label, parent, values, clock = function.entry.id, None, {}, 0
        initialises_once = not function.entry.predecessor_count
        effects = computed = None
        for _ in range(100_000):
            phis, steps = self.block(label)
            now = {result: self.value(by.get(parent, 0), values) for result, by in phis}
            if self.is_old(label):
                if computed is not None:
                    yield visited, computed, effects  # noqa: F821
                visited, computed, effects, clock = label, {}, [], clock + 1
            values.update(now)
            parent, label = label, None
            for instruction, words, ids in steps:
                opcode, operands, result = instruction.opcode, list(words), instruction.result_id
                if opcode in (op.Branch, op.BranchConditional, op.Switch):
                    condition = self.value(words[1], values) if opcode != op.Branch else 0
                    if condition is not None:
                        chance = hash((condition, clock, seed)) >> 8
                        is_plain = opcode == op.Branch
                        label = (
                            words[1]
                            if is_plain
                            else self.next_label(instruction, condition, chance)
                        )
                    break
                for position in ids:
                    operands[position] = self.value(words[position], values)
                if opcode in VARIABLES:
                    has_value = len(words) > 4 + (opcode != op.Variable)
                    if has_value and not (initialises_once and parent == function.entry.id):
                        effects.append([3 << 16 | op.Store, hash((result, 0)), operands[-1]])
                    continue
                if result:
                    operands[2 if opcode in op.TYPED else 1] = 0
                if not self.is_pure(instruction):
                    effects.append(operands)
                    operands = [*operands, clock, len(effects)]
                if opcode == op.UGreaterThanEqual and all(
                    type(x) is Constant for x in operands[3:]
                ):
                    values[result] = now[result] = Constant(operands[3] >= operands[4])
                elif result:
                    values[result] = now[result] = (
                        None if None in operands else hash(tuple(operands))
                    )
            if computed is not None:
                computed.update((id, value) for id, value in now.items() if self.is_old(id))
            if label is None:
                yield visited, computed, effects
                return
        raise AssertionError("the run never ends")


def agrees(expected, actual):
    return len(expected) == len(actual) and all(
        a in (None, b) for a, b in zip(expected, actual, strict=True)
    )


def difference(before, after, runs=3):
    """How the repair first differs from its input, or None."""
    old = Machine(before, None)
    new = Machine(after, {each.result_id for each in old.module.code.instructions})
    for function in old.module.graph.functions:
        repaired = new.module.graph.function_named(function.id)
        if not function.has_body or (
            not new.is_old(repaired.entry.id) and not repaired.entry.successors
        ):
            continue
        if repaired in new.module.lacking_graph or is_headless(function):
            continue
        for seed in range(runs):
            ours = new.run(repaired, seed)
            steps = range(2 * len(function.block_numbers) + 20)
            for step, (label, values, effects) in zip(steps, old.run(function, seed), strict=False):
                theirs = next(ours, (None, {}, []))
                block = old.module.graph.block_named(label)
                if not block.is_terminated or returns_nothing(
                    block
                ):  # the input stops making sense
                    effects, theirs = (
                        effects[: len(theirs[2]) - 1],
                        (*theirs[:2], theirs[2][: len(effects)]),
                    )
                    theirs = (*theirs[:2], theirs[2][: len(effects)])
                if label != theirs[0]:
                    return f"step {step} of run {seed} is in %{theirs[0]}, not in %{label}"
                if not agrees(values.values(), [theirs[1].get(id) for id in values]):
                    return f"a value of %{label} differs at step {step} of run {seed}"
                if len(effects) != len(theirs[2]) or not all(map(agrees, effects, theirs[2])):
                    return f"an effect of %{label} differs at step {step} of run {seed}"
    return None


def returns_nothing(block):
    kind = block.graph.code.definition(block.function.return_type)
    return block.last.opcode == op.Return and kind.opcode != op.TypeVoid


def is_headless(function):
    """Instructions ahead of the first label leave it open where a run starts."""
    ahead = function.graph.code.between(function.start.end, function.entry.label.offset)
    return any(
        each.opcode not in SILENT[2:4] and each.opcode != op.FunctionParameter for each in ahead
    )
