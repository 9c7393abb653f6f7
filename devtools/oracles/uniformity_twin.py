"""The plain twin of the uniformity analysis, for the shaders of devtools/generators/lanes.py.

It runs a shader abstractly for one scope: down each construct, around each loop until nothing
changes, and into each call afresh. So it needs no summaries, no SSA form and no graph.
"""

from typing import NamedTuple

from devtools.generators.lanes import DESCRIPTORS, LANE, MAIN
from spvcfg._binary import op
from spvcfg._binary.enums import ExecutionModel

RETURN, KILL, RESULT = "return", "kill", "result"
MEMBERS = [(0,), (1,), (2, 0), (2, 1)]


class Contents(NamedTuple):
    """Of one integer of a variable: what wrote it, in how many loops, and whether it varies."""

    writer: object
    loops: int
    varies: bool


class Path(NamedTuple):
    """`gone` has the targets to which some of those who were with these are on their indices."""

    gone: frozenset
    memory: dict


class Target:
    """A place where paths meet. It is partial if they may arrive apart."""

    def __init__(self, name, outer, loops):
        self.name, self.outer, self.loops = name, {name, *(each.name for each in outer)}, loops
        self.paths, self.is_partial = [], False

    def take(self, path, varies=False):
        """Only some come here, if the branch varies or others have left for a nearer target."""
        self.paths.append(path)
        self.is_partial |= varies or not path.gone <= self.outer

    def contents(self, cell):
        found = [path.memory[cell] for path in self.paths]
        varies = any(each.varies for each in found)
        if len({each.writer for each in found}) == 1 and found[0].loops <= self.loops:
            return found[0]._replace(varies=varies)
        return Contents(self.name, self.loops, varies or self.is_partial)

    def memory(self):
        return {cell: self.contents(cell) for cell in self.paths[0].memory}


class Twin:
    """`flows` and `indices` have the offsets of what may lack uniform flow, or a uniform index."""

    def __init__(self, module, of_subgroup):
        self.code, self.graph, self.of_subgroup = module.code, module.graph, of_subgroup
        self.flows, self.indices, self.values, self.pointers = set(), set(), {}, {}
        self.calls, self.loops, self.written = (), 0, set()
        self.targets, memory = {(KILL, ()): Target(KILL, (), 0)}, {RESULT: Contents(0, 0, False)}
        for each in self.code.between(5, self.graph.functions[0].start.offset):
            if each.opcode == op.Variable:
                self.declare(each, memory)
        self.run(self.graph.function_named(MAIN), Path(frozenset(), memory))

    def target(self, place):
        return self.targets.get((place, () if place == KILL else self.calls))

    def region(self, place, entered, walk):
        """Runs `walk` until its paths are at `place` or beyond. Returns the path from there on."""
        key, before = (place, self.calls), {t: t.is_partial for t in self.targets.values()}
        end = self.targets[key] = Target(key, before, self.loops)
        for target in before:
            target.is_partial = False
        walk(end)
        del self.targets[key]
        gone = entered.gone | {target.name for target in before if target.is_partial}
        for target, was_partial in before.items():
            target.is_partial |= was_partial
        return Path(gone, end.memory() if end.paths else None)

    def run(self, function, path):
        return self.region(RETURN, path, lambda _: self.flow(function.entry, path))

    def flow(self, block, path):
        while path.memory is not None and not self.target(block):
            if block.is_loop_header:
                block, path = block.merge, self.loop(block, path)
            else:
                block, path = self.branch(block, self.step(block, path))
        if path.memory is not None:
            self.target(block).take(path)

    def branch(self, block, path):
        last, successors = block.last, block.successors
        if last.opcode == op.ReturnValue:
            value, is_local = (
                last.returned,
                self.graph.block_of(self.code.definition(last.returned)),
            )
            path.memory[RESULT] = Contents(value, self.loops * bool(is_local), self.varies(value))
        if len(successors) < 2:
            return (*successors, KILL if last.opcode == op.Kill else RETURN)[0], path
        varies = self.varies(last.condition)
        if block.merge:
            return block.merge, self.region(block.merge, path, lambda e: self.arms(block, path, e))
        end = self.target(successors[1])  # a loop's test
        end.take(path, varies)
        return successors[0], Path(path.gone | ({end.name} if varies else set()), path.memory)

    def arms(self, header, entered, end):
        end.is_partial = self.varies(header.last.condition)
        direct = Path(entered.gone | ({end.name} if end.is_partial else set()), entered.memory)
        if header.last.opcode != op.Switch:
            for arm in header.successors:
                self.flow(arm, direct)
            return
        end.take(direct)
        cases, path = header.successors[1:], direct
        for case, following in zip(cases, [*cases[1:], header], strict=True):
            fall = self.targets[following, self.calls] = Target(
                (following, self.calls), (), self.loops
            )
            self.flow(case, path)
            del self.targets[following, self.calls]
            fall.paths.append(direct)
            gone = frozenset().union(*(each.gone for each in fall.paths)) & {*end.outer}
            fall.is_partial = any(each.gone - entered.gone for each in fall.paths)
            path = Path(gone, fall.memory())

    def loop(self, header, entered):
        def one_iteration(start):
            body, latch = header.successors[0], header.continue_target
            self.flow(latch, self.region(latch, start, lambda _: self.flow(body, start)))

        def iterations(_):
            start, previous = entered, None
            self.loops += header.latch.is_reachable
            while start != previous:
                previous, memory = start, dict(start.memory)
                again = self.region(header, start, lambda _, start=start: one_iteration(start))
                for cell, new in (again.memory or {}).items():
                    if new != memory[cell]:
                        varies = new.varies or memory[cell].varies
                        memory[cell] = Contents((header, self.calls), self.loops, varies)
                start = Path(again.gone if again.memory else start.gone, memory)
            self.loops -= header.latch.is_reachable

        return self.region(header.merge, entered, iterations)

    def varies(self, id):
        return any(self.values.get(id, ()))

    def cells(self, pointer):
        """Those that it may point to."""
        root, *indices = self.pointers[pointer]
        is_record = self.code.definition(self.code.type_of(root).words[3]).opcode == op.TypeStruct
        members = MEMBERS if is_record else [()]
        return [(root, m) for m in members if all(map(lambda i, j: i in (None, j), indices, m))]

    def declare(self, variable, memory):
        self.pointers[variable.result] = (variable.result,)
        memory.update(
            dict.fromkeys(self.cells(variable.result), Contents(variable.offset, 0, False))
        )

    def step(self, block, path):
        path = Path(path.gone, dict(path.memory))
        for each in block.instructions:
            if each.opcode in (op.ControlBarrier, op.DPdx) and path.gone:
                self.flows.add(each.offset)
            if each.opcode == op.Variable:
                self.declare(each, path.memory)
            elif each.opcode == op.Store:
                self.store(each, path.memory)
            elif each.opcode == op.FunctionCall:
                path = self.call(each, path)
            elif each.opcode in op.TYPED:
                self.values[each.result] = self.compute(each, path)
        return path

    def store(self, each, memory):
        _, pointer, value = each.words
        if self.pointers[pointer][0] == DESCRIPTORS:
            self.indices.update([each.offset] * self.varies(pointer))
            return
        cells, is_weak = self.cells(pointer), None in self.pointers[pointer]
        parts = self.values.get(value, [False])
        for cell, varies in zip(cells, parts * (len(cells) // len(parts)), strict=True):
            varies |= is_weak and (memory[cell].varies or self.varies(pointer))
            memory[cell] = Contents((each.offset, self.calls), self.loops, varies)
            self.written.add(cell)

    def call(self, each, path):
        callee, outer_written = self.graph.function_named(each.callee), self.written
        for position, argument in enumerate(each.arguments):
            parameter = self.code.around(callee.start.end + 3 * position).result
            self.values[parameter] = self.values.get(argument, [False])
            self.pointers[parameter] = self.pointers.get(argument)
        self.calls, self.written = (*self.calls, each.offset), set()
        after, memory = self.run(callee, path), dict(path.memory)
        for cell in self.written & memory.keys():
            varies = bool(after.memory) and after.memory[cell].varies
            memory[cell] = Contents(self.calls, self.loops, varies)
        self.values[each.result] = [bool(after.memory) and after.memory[RESULT].varies]
        self.calls, self.written = self.calls[:-1], self.written | outer_written
        return Path(after.gone, memory)

    def compute(self, each, path):
        """Whether each integer of its result varies."""
        operands = [use.id for use in each.uses[1:]]
        varies = any(map(self.varies, operands))
        if each.opcode == op.AccessChain:
            found = map(self.code.definition, operands[1:])
            indices = (index.literal if index.opcode == op.Constant else None for index in found)
            self.pointers[each.result] = (*self.pointers[each.pointer], *indices)
        if each.opcode == op.Load and self.pointers[each.pointer][0] != DESCRIPTORS:
            return [each.pointer == LANE or path.memory[c].varies for c in self.cells(each.pointer)]
        if each.opcode in op.SUBGROUP:
            # Subgroups of a fragment shader need not be full, so their sums differ.
            is_fragment = any(
                e.opcode == op.EntryPoint and e.words[1] == ExecutionModel.Fragment
                for e in self.code.instructions
            )
            varies |= is_fragment and each.opcode == op.GroupNonUniformIAdd
            return [not self.of_subgroup and (varies or bool(path.gone))]
        return [varies]
