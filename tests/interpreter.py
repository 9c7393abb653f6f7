"""Runs a module and its repair on the same made-up values, and compares what they do.

A value is a constant, or else a hash of how it was computed, so any instruction can be run. A
branch on a hash goes where the hash and the run's seed say. A value that the input lacks is None:
the repair may have anything in its place.
"""

from bisect import bisect_left

from spvcfg._binary import op
from spvcfg._binary.enums import ShaderDebugInfo, StorageClass
from spvcfg._binary.words import number, words_for_bits
from spvcfg._module.module import open_module

VARIABLES = (op.Variable, op.UntypedVariableKHR)
SILENT = (op.Label, op.Phi, op.Line, op.NoLine, op.SelectionMerge, op.LoopMerge)
SILENT += (op.LoopControlINTEL, op.FunctionParameter)
FIXED = {op.ConstantTrue: 1, op.ConstantFalse: 0, op.ConstantNull: 0}


class Constant(int):
    pass


class Machine:
    def __init__(self, data, old_bound=None):
        self.module = open_module(data)
        self.module.code.copy_tables()
        self.old_bound = old_bound or self.module.code.words[3]
        self.blocks, self.constants = {}, {}

    def is_old(self, id):
        return id < self.old_bound

    def is_bookkeeping(self, instruction):
        """A repeated line mark, or the instruction that must follow the entry block."""
        if "Debug" not in instruction.extended_set:
            return False
        is_definition = instruction.extended_opcode == ShaderDebugInfo.DebugFunctionDefinition
        return is_definition or not self.is_old(instruction.result)

    def id_positions(self, instruction):
        table, start = self.module.code.use_offsets, instruction.offset
        mine = table[bisect_left(table, start) : bisect_left(table, instruction.end)]
        return [offset - start for offset in mine]

    def block(self, label):
        """Its phis, and its other instructions with the positions of their ids."""
        if label not in self.blocks:
            phis, steps = self.blocks[label] = [], []
            for each in self.module.graph.block_named(label).instructions:
                words = each.words
                if each.opcode == op.Phi:
                    phis.append((words[2], dict(zip(words[:3:-2], words[-2:2:-2], strict=False))))
                elif each.opcode not in SILENT and not self.is_bookkeeping(each):
                    steps.append((each, words, self.id_positions(each)))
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
        size = 1 + words_for_bits(self.module.code.type_of(words[1]).words[2])
        starts = reversed(range(3, len(words), size))
        cases = {number(words[at : at + size - 1]): words[at + size - 1] for at in starts}
        choice = condition if is_known else [None, *sorted(cases)][chance % (len(cases) + 1)]
        return cases.get(choice, words[2])

    def step(self, instruction, operands, clock, effects):
        """The value of an instruction that is no branch."""
        if instruction.result_id:
            operands[2 if instruction.opcode in op.TYPED else 1] = 0
        if not self.is_pure(instruction):
            effects.append(operands)
            operands = [*operands, clock, len(effects)]
        is_flag_test = instruction.opcode == op.UGreaterThanEqual
        if is_flag_test and all(type(each) is Constant for each in operands[3:]):
            return Constant(operands[3] >= operands[4])
        return None if None in operands else hash(tuple(operands))

    def run(self, function, seed):
        """Yields (label, values computed, effects) for each block of the input that it passes."""
        label, parent, values, clock = function.entry.id, None, {}, 0
        runs_once = None if function.entry.predecessor_count else label
        visited, computed, effects = None, {}, []
        for _ in range(100_000):
            phis, steps = self.block(label)
            now = {result: self.value(by.get(parent, 0), values) for result, by in phis}
            if self.is_old(label):
                if visited:
                    yield visited, computed, effects
                visited, computed, effects, clock = label, {}, [], clock + 1
            values.update(now)
            parent, label = label, None
            for instruction, words, ids in steps:
                opcode, operands, result = instruction.opcode, list(words), instruction.result_id
                if opcode == op.Branch:
                    label = words[1]
                    break
                if opcode in (op.BranchConditional, op.Switch):
                    if (condition := self.value(words[1], values)) is not None:
                        chance = hash((condition, clock, seed)) >> 8
                        label = self.next_label(instruction, condition, chance)
                    break
                for position in ids:
                    operands[position] = self.value(words[position], values)
                if opcode not in VARIABLES:
                    value = self.step(instruction, operands, clock, effects)
                    if result:
                        values[result] = now[result] = value
                elif len(words) > 4 + (opcode != op.Variable) and parent != runs_once:
                    effects.append([3 << 16 | op.Store, hash((result, 0)), operands[-1]])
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
    old = Machine(before)
    new = Machine(after, old.old_bound)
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
                their_label, their_values, their_effects = next(ours, (None, {}, []))
                block = old.module.graph.block_named(label)
                if not block.is_terminated or returns_nothing(block):  # the repair invents the end
                    their_effects = their_effects[:-1]
                    effects = effects[: len(their_effects)]
                    their_effects = their_effects[: len(effects)]
                if label != their_label:
                    return f"step {step} of run {seed} is in %{their_label}, not in %{label}"
                if not agrees(values.values(), [their_values.get(id) for id in values]):
                    return f"a value of %{label} differs at step {step} of run {seed}"
                if len(effects) != len(their_effects) or not all(
                    map(agrees, effects, their_effects)
                ):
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
