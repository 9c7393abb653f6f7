"""Runs a module and its repair on the same made-up values, and compares what they do.

A value is a constant, or else a hash of how it was computed, so any instruction can be run. A
branch on a hash can go any way, and is steered until every edge that can be reached has been taken.
A value that the input lacks is None: the repair may have anything in its place.
"""

from bisect import bisect_left
from collections import Counter
from functools import cache, partial
from random import Random

from spvcfg._binary import op
from spvcfg._binary.enums import ShaderDebugInfo, StorageClass
from spvcfg._binary.words import number, words_for_bits
from spvcfg._generate.operators import PLAIN_CONSTANTS
from spvcfg._module.module import open_module

VARIABLES = (op.Variable, op.UntypedVariableKHR)
SILENT = (op.Label, op.Phi, op.Line, op.NoLine, op.SelectionMerge, op.LoopMerge)
SILENT += (op.LoopControlINTEL, op.FunctionParameter)
MOST_LITERALS = 32
STOP = object()


class Constant(int):
    pass


class Machine:
    def __init__(self, data, old_bound=None):
        self.module = open_module(data)
        self.module.code.copy_tables()
        self.old_bound = old_bound or self.module.code.words[3]
        self.blocks, self.exits = {}, {}
        self.outside, self.goals = cache(self._outside), cache(self._goals)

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
        """Its phis, and what a run needs to know of each of its other instructions."""
        if label not in self.blocks:
            phis, steps = self.blocks[label] = [], []
            for each in self.module.graph.block_named(label).instructions:
                words = each.words
                if each.opcode == op.Phi:
                    phis.append((words[2], dict(zip(words[:3:-2], words[-2:2:-2], strict=False))))
                elif each.opcode not in SILENT and not self.is_bookkeeping(each):
                    ids, result = self.id_positions(each), each.result_id
                    template = list(words)
                    if result:  # a copy computes the same under another id
                        template[2 if each.opcode in op.TYPED else 1] = 0
                    opcode = op.CopyObject if self.keeps_its_bits(each) else each.opcode
                    steps.append((opcode, template, ids, result, self.is_pure(each)))
        return self.blocks[label]

    def keeps_its_bits(self, instruction):
        """A cast from one type of 32-bit integers to the other."""
        ids = instruction.words[2:4] if instruction.opcode == op.Bitcast else ()
        kinds = [*map(self.module.code.type_of, ids)]
        return bool(ids) and all(k and k.opcode == op.TypeInt and k.width == 32 for k in kinds)

    def value(self, id, values):
        return values[id] if id in values else self.outside(id)

    def _outside(self, id):
        """A value that the run has not computed."""
        found = self.module.code.definition(id)
        if found and found.opcode in (*VARIABLES, op.FunctionParameter):
            return hash((id, 0))
        if not found or (found.opcode != op.Function and self.module.graph.function_of(found)):
            return None
        if found.opcode == op.Constant or found.opcode in PLAIN_CONSTANTS:
            return Constant(PLAIN_CONSTANTS.get(found.opcode, number(found.words[3:])))
        return hash((found.opcode, found.words[1]) if found.opcode == op.Undef else (id, 0))

    def is_pure(self, instruction):
        if instruction.opcode == op.Load:
            kind = self.module.code.type_of(instruction.words[3])
            return bool(kind) and tuple(kind.words[2:3]) == (StorageClass.UniformConstant,)
        return instruction.opcode in op.PURE

    def targets(self, label):
        """Where a block goes for each value of its condition; None stands for all others."""
        if label not in self.exits:
            block = self.module.graph.block_named(label)
            words, found = block.last.words, {}
            if block.is_terminated and block.last.opcode == op.Branch:
                found = {None: words[1]}
            elif block.is_terminated and block.last.opcode == op.BranchConditional:
                found = {None: words[2], 0: words[3]}
            elif block.is_terminated and block.last.opcode == op.Switch:
                size = 1 + words_for_bits(self.module.code.type_of(words[1]).words[2])
                starts = reversed(range(3, len(words), size))
                found = {number(words[at : at + size - 1]): words[at + size - 1] for at in starts}
                found[None] = words[2]
            self.exits[label] = found
        return self.exits[label]

    def _goals(self, label):
        """The targets to steer for: every edge, but only so many of the literals that share one."""
        found, seen = {}, Counter()
        for choice, target in self.targets(label).items():
            seen[target] += 1
            if choice is None or seen[target] <= MOST_LITERALS:
                found[choice] = target
        return found

    def step(self, opcode, operands, is_pure, clock, effects):
        """The value of an instruction that is no branch."""
        if opcode == op.CopyObject:
            return operands[3]
        if not is_pure:
            effects.append(operands)
            operands = [*operands, clock, len(effects)]
        if opcode == op.UGreaterThanEqual and all(type(each) is Constant for each in operands[3:]):
            return Constant(operands[3] >= operands[4])
        return None if None in operands else hash(tuple(operands))

    def run(self, function, choose):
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
            for opcode, words, ids, result, is_pure in steps:
                if opcode == op.Branch:
                    label = words[1]
                    break
                if opcode in (op.BranchConditional, op.Switch):
                    condition, targets = self.value(words[1], values), self.targets(parent)
                    if condition is not None:
                        choice = choose(parent, condition, clock)
                        label = None if choice is STOP else targets.get(choice, targets[None])
                    break
                operands = words.copy()
                for at in ids:
                    operands[at] = values[id] if (id := words[at]) in values else self.outside(id)
                if opcode not in VARIABLES:
                    value = self.step(opcode, operands, is_pure, clock, effects)
                    if result:
                        values[result] = now[result] = value
                elif len(words) > 4 + (opcode != op.Variable) and parent != runs_once:
                    effects.append([3 << 16 | op.Store, hash((result, 0)), operands[-1]])
            computed.update(now)
            if label is None:
                yield visited, computed, effects
                return
        raise AssertionError("the run never ends")


class Steering:
    """Leads the runs of one function to the choices that none has made, and notes them down."""

    def __init__(self, machine):
        self.machine, self.random = machine, Random(0)
        self.made, self.open = set(), set()
        self.forced = {}  # the choices at blocks whose condition has so far been a constant
        self.start_run()

    def start_run(self):
        self.script, self.route, self.has_goal = {}, {}, True

    def choices(self, label):
        return self.forced.get(label) or self.machine.goals(label)

    def unmade(self, label):
        targets = self.machine.goals(label)
        if len(targets) < 2 or label in self.forced:
            return []
        return [choice for choice in targets if (label, choice) not in self.made]

    def find_route(self, start):
        came_from, pending = {start: None}, [start]
        for label in pending:
            if self.unmade(label):
                while came_from[label]:
                    label, self.route[label] = came_from[label]
                return True
            choices = list(self.choices(label).items())
            for choice, target in self.random.sample(choices, len(choices)):
                if target not in came_from:
                    came_from[target] = label, choice
                    pending.append(target)
        return False

    def choose(self, label, condition, clock):
        targets = self.machine.targets(label)
        if isinstance(condition, Constant):
            choice = int(condition) if condition in targets else None
            if label not in self.open:
                self.forced.setdefault(label, {})[choice] = targets[choice]
        else:
            self.open.add(label)
            self.forced.pop(label, None)
            if label not in self.route and self.has_goal:
                self.has_goal = self.find_route(label)
            choice = self.random.choice(self.unmade(label) or [self.route.get(label, STOP)])
            choice = (
                self.random.choice(list(self.machine.goals(label))) if choice is STOP else choice
            )
            self.script[condition, clock] = choice
        self.route.pop(label, None)
        self.made.add((label, choice))
        return choice


def repeat(script, label, condition, clock):
    return condition if isinstance(condition, Constant) else script.get((condition, clock), STOP)


def agrees(expected, actual):
    return expected == actual or (
        len(expected) == len(actual)
        and all(a in (None, b) for a, b in zip(expected, actual, strict=True))
    )


def is_pointer_phi(module, id):
    """A repair may put the pointer itself in its place. Its uses are compared all the same."""
    kind = module.code.type_of(id)
    return module.code.definition(id).opcode == op.Phi and kind and kind.opcode == op.TypePointer


def compare_run(old, new, function, steering):
    steering.start_run()
    repaired = new.module.graph.function_named(function.id)
    ours = new.run(repaired, partial(repeat, steering.script))
    steps = zip(range(2 * len(function.block_numbers) + 20), old.run(function, steering.choose))  # noqa: B905
    for step, (label, values, effects) in steps:
        their_label, their_values, their_effects = next(ours, (None, {}, []))
        block = old.module.graph.block_named(label)
        if not old.targets(label) and (not block.is_terminated or returns_nothing(block)):
            # The repair invents the end.
            their_effects = their_effects[:-1]
            effects = effects[: len(their_effects)]
            their_effects = their_effects[: len(effects)]
        if label != their_label:
            return f"step {step} is in %{their_label}, not in %{label}"
        kept = [id for id in values if id in their_values or not is_pointer_phi(old.module, id)]
        if not agrees([values[id] for id in kept], [*map(their_values.get, kept)]):
            return f"a value of %{label} differs at step {step}"
        if len(effects) != len(their_effects) or not all(map(agrees, effects, their_effects)):
            return f"an effect of %{label} differs at step {step}"
    return None


def difference(before, after, patience=1, counts=None):
    """How the repair first differs from its input, or None.

    A function is run until `patience` runs in a row have made no new choice.
    """
    old, counts = Machine(before), Counter() if counts is None else counts
    new = Machine(after, old.old_bound)
    for function in old.module.graph.functions:
        repaired = new.module.graph.function_named(function.id)
        if not function.has_body or (
            not new.is_old(repaired.entry.id) and not repaired.entry.successors
        ):
            continue
        if repaired in new.module.lacking_graph or is_headless(function):
            continue
        steering, idle = Steering(old), 0
        while idle < patience:
            made = len(steering.made)
            if found := compare_run(old, new, function, steering):
                return found
            idle = idle + 1 if len(steering.made) == made else 0
        counts["choices made by the interpreter"] += len(steering.made)
        counts["choices that it met and never made"] += sum(
            len(steering.unmade(label)) for label in steering.open
        )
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
