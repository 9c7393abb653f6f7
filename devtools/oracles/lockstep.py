"""Runs all the invocations of a generated shader in step, on real integers.

They diverge and reconverge as SPV_KHR_maximal_reconvergence has them: at merge blocks, at continue
targets in each iteration, and after calls. Those that fall into a case do not join the others.
"""

from collections import defaultdict

from devtools.generators.lanes import DESCRIPTORS, LANE, LANES, MAIN, SUBGROUP_SIZE
from spvcfg._binary import op
from spvcfg._generate.operators import OPERATORS
from spvcfg._module.module import open_module

ALL = tuple(range(LANES))
GROUP_OPERATIONS = {op.GroupNonUniformIAdd: sum, op.GroupNonUniformBroadcastFirst: lambda v: v[0]}


def member(value, indices):
    for index in indices:
        value = value[index]
    return value


def with_member(value, indices, new):
    if not indices:
        return new
    return (
        *value[: indices[0]],
        with_member(value[indices[0]], indices[1:], new),
        *value[indices[0] + 1 :],
    )


def by_subgroup(lanes):
    groups = defaultdict(list)
    for lane in lanes:
        groups[lane // SUBGROUP_SIZE].append(lane)
    return groups.values()


class Run:
    """`diverged` has the offsets of the instructions that did not get the uniformity they need.

    `active` has, for each invocation, those that were active with it at each convergent instruction
    in turn.
    """

    def __init__(self, data, settings):
        self.module, self.settings = open_module(data), settings
        self.code, self.graph = self.module.code, self.module.graph
        self.values, self.memory, self.blocks = {}, {}, {}
        self.diverged, self.active = set(), [[] for _ in ALL]
        self.parents, self.results = [0] * LANES, [0] * LANES
        for each in self.code.between(5, self.graph.functions[0].start.offset):
            if each.opcode in op.TYPED:
                self.values[each.result] = [self.declared(each)] * LANES
        self.memory[LANE] = list(ALL)
        self.call(MAIN, ALL)

    def zero(self, type_id):
        kind = self.code.definition(type_id)
        if kind.opcode == op.TypeArray:
            return (self.zero(kind.words[2]),) * self.values[kind.words[3]][0]
        return tuple(map(self.zero, kind.words[2:])) if kind.opcode == op.TypeStruct else 0

    def declared(self, each):
        if each.opcode == op.Variable:
            pointee, initial = self.code.definition(each.result_type).words[3], each.words[4:]
            first = self.values[initial[0]][0] if initial else self.zero(pointee)
            self.memory[each.result] = [first] * LANES
            return (each.result,)
        if each.opcode == op.ConstantComposite:
            return tuple(self.values[id][0] for id in each.words[3:])
        if each.opcode == op.Constant:
            return each.literal
        return 1 if each.opcode == op.ConstantTrue else self.zero(each.result_type)

    def call(self, id, lanes):
        """Returns those that come back."""
        returned = []
        self.flow(self.graph.function_named(id).entry, lanes, {None: returned})
        return tuple(sorted(returned))

    def flow(self, block, lanes, waiting):
        """Until each lane has ended, or is at a block of `waiting`."""
        while lanes:
            if block in waiting:
                waiting[block] += lanes
                return
            merge, met = block.merge, []
            inner = {**waiting, merge: met} if merge else waiting
            if block.is_loop_header:
                self.loop(block, lanes, inner)
            else:
                for target, part in self.step(block, lanes).items():
                    self.flow(target, part, inner)
            block, lanes = merge, tuple(sorted(met))

    def loop(self, header, lanes, waiting):
        while lanes:
            continuing, again = [], []
            inner = {**waiting, header.continue_target: continuing, header: again}
            for target, part in self.step(header, lanes).items():
                self.flow(target, part, inner)
            self.flow(header.continue_target, tuple(sorted(continuing)), {**waiting, header: again})
            lanes = tuple(sorted(again))

    def step(self, block, lanes):
        """Runs one block. Returns the lanes by where they go."""
        if block not in self.blocks:
            self.blocks[block] = list(block.instructions)[1:]
        *body, last = self.blocks[block]
        phis = [each for each in body if each.opcode == op.Phi]
        chosen = [{parent: self.values.get(id) for id, parent in each.pairs} for each in phis]
        new = [[by[self.parents[lane]][lane] for lane in lanes] for by in chosen]
        for phi, values in zip(phis, new, strict=True):
            self.define(phi, lanes, values)
        for each in body[len(phis) :]:
            lanes = self.execute(each, lanes) if lanes else ()
        successors = defaultdict(tuple)
        for lane in lanes if last.opcode != op.Kill else ():
            successors[self.graph.block_named(self.target(last, lane))] += (lane,)
            self.parents[lane] = block.id
        return successors

    def target(self, last, lane):
        if last.opcode in (op.Branch, op.Return):
            return last.target if last.opcode == op.Branch else 0
        value = self.values[last.words[1]][lane]
        if last.opcode == op.ReturnValue:
            self.results[lane] = value
            return 0
        if last.opcode == op.BranchConditional:
            return last.true_label if value else last.false_label
        return dict(zip(last.words[3::2], last.words[4::2], strict=True)).get(value, last.default)

    def define(self, instruction, lanes, values):
        column = self.values.setdefault(instruction.result, [0] * LANES)
        for lane, value in zip(lanes, values, strict=True):
            column[lane] = value

    def access(self, instruction, lanes, pointers):
        if pointers[lanes[0]][0] == DESCRIPTORS:
            for group in by_subgroup(lanes):
                if len({pointers[lane][1] for lane in group}) > 1:
                    self.diverged.add(instruction.offset)

    def load(self, pointer, lane):
        root, *indices = pointer
        return (
            self.settings[indices[-1]]
            if root == DESCRIPTORS
            else member(self.memory[root][lane], indices)
        )

    def together(self, instruction, lanes):
        for lane in lanes:
            self.active[lane].append((instruction.opcode, tuple(lanes)))

    def execute(self, each, lanes):
        """Returns the lanes that are left."""
        opcode, words, values = each.opcode, each.words, self.values
        if opcode in (op.ControlBarrier, op.DPdx):
            self.together(each, lanes)
            self.diverged.update([each.offset] * (lanes != ALL))
        if opcode == op.Store:
            self.access(each, lanes, values[words[1]])
            for lane in lanes:
                root, *indices = values[words[1]][lane]
                if root != DESCRIPTORS:
                    cell = self.memory[root]
                    cell[lane] = with_member(cell[lane], indices, values[words[2]][lane])
        elif opcode == op.FunctionCall:
            start = self.code.definition(each.callee).end
            for position, argument in enumerate(each.arguments):
                parameter = self.code.around(start + 3 * position)
                self.define(parameter, lanes, [values[argument][lane] for lane in lanes])
            lanes = self.call(each.callee, lanes)
            self.define(each, lanes, [self.results[lane] for lane in lanes])
        elif opcode in GROUP_OPERATIONS:
            for group in by_subgroup(lanes):
                self.together(each, group)
                result = GROUP_OPERATIONS[opcode]([values[words[-1]][lane] for lane in group])
                self.define(each, group, [result & 0xFFFFFFFF] * len(group))
        elif opcode in (op.Variable, op.Undef):
            self.define(each, lanes, [self.declared(each)] * len(lanes))
        elif opcode in op.TYPED:
            if opcode == op.Load:
                self.access(each, lanes, values[each.pointer])
            self.define(each, lanes, [self.compute(opcode, words, lane) for lane in lanes])
        return lanes

    def compute(self, opcode, words, lane):
        ids = {op.CompositeExtract: words[3:4], op.CompositeInsert: words[3:5]}.get(
            opcode, words[3:]
        )
        operands = [self.values[id][lane] for id in ids]
        match opcode:
            case op.Load:
                return self.load(operands[0], lane)
            case op.AccessChain:
                return (*operands[0], *operands[1:])
            case op.CompositeExtract:
                return member(operands[0], words[4:])
            case op.CompositeInsert:
                return with_member(operands[1], words[5:], operands[0])
            case op.CompositeConstruct:
                return tuple(operands)
            case op.Select:
                return operands[1 if operands[0] else 2]
            case op.CopyObject | op.DPdx:
                return operands[0]
        return OPERATORS[opcode](*operands) & 0xFFFFFFFF
