"""Small random edits of a module, of the kinds that a compiler's bugs make."""

from bisect import bisect
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import accumulate
from random import Random

from spvcfg._base.options import DEFAULTS
from spvcfg._binary import op
from spvcfg._binary.enums import Capability, LoopControl, StorageClass
from spvcfg._binary.words import encode_string
from spvcfg._generate.patch import Patch, end_of
from spvcfg._ir import nodes as ir
from spvcfg._ir.nodes import make, make_switch
from spvcfg._module.code import Instruction, Use
from spvcfg._module.graph import Block, Function, Graph
from spvcfg._module.module import Module
from spvcfg._native import lib

_EXITS = (op.Return, op.Return, op.Unreachable, op.Unreachable, op.Kill, op.TerminateInvocation)
_ATTEMPTS = 20
# Whether each takes a parameter.
_CONTROLS = {
    LoopControl.Unroll: False,
    LoopControl.DontUnroll: False,
    LoopControl.DependencyInfinite: False,
    LoopControl.DependencyLength: True,
    LoopControl.IterationMultiple: True,
    LoopControl.PeelCount: True,
    LoopControl.PartialCount: True,
    0x200: False,  # undefined
    LoopControl.NoFusionALTERA: False,
}


def _lifted(instruction: Instruction) -> ir.Instruction:
    start = instruction.offset
    uses = instruction.code.use_offsets_in(start, instruction.end)
    return ir.Instruction(tuple(instruction.words), tuple([at - start for at in uses]))


def _with_word(words: Sequence[int], position: int, word: int) -> tuple[int, ...]:
    return (*words[:position], word, *words[position + 1 :])


class Editor:
    """Each public method makes one kind of edit at one block, or none if it does not fit there."""

    def __init__(self, patch: Patch, random: Random, block: Block, mends_phis: bool) -> None:
        self.patch, self.random, self.block = patch, random, block
        self.graph, self._mends_phis = block.graph, mends_phis

    def _set(self, instruction: Instruction, position: int, word: int) -> None:
        if instruction.words[position] != word:
            self.patch.replace(instruction, _with_word(instruction.words, position, word))

    def _replace(self, instruction: Instruction, opcode: int, *operands: int) -> None:
        self.patch.replace(instruction, make(opcode, *operands).words)

    def _remove(self, instruction: Instruction | None) -> None:
        if instruction:
            self.patch.remove(instruction.offset, instruction.end)

    def _follow_edges(
        self, function: Function, source: int, old: Iterable[int], new: Sequence[int]
    ) -> None:
        for label in sorted(set(old).symmetric_difference(new)):
            target = self.graph.block_named(label)
            if target and target.number in function.block_numbers:
                self.patch.mend_phis(target, source, label in new)

    def _end_with(self, last: Instruction, new: ir.Instruction) -> None:
        """Replace the block's last instruction, and so its edges."""
        self.patch.replace(last, new.words)
        if self._mends_phis and new.opcode in op.TERMINATOR:
            old = _lifted(last).labels if self.block.is_terminated else ()
            self._follow_edges(self.block.function, self.block.id, old, new.labels)

    def _any_block(self) -> Block:
        graph, function = self.graph, self.block.function
        numbers = function.block_numbers[1:]
        if not numbers or self.random.random() < 0.04:
            numbers = function.block_numbers
        if self.random.random() < 0.01:
            numbers = range(graph.facts.block_count)
        elif len(numbers) > 16 and self.random.random() < 0.6:
            here = self.block.number
            numbers = range(max(here - 8, numbers.start), min(here + 9, numbers.stop))
        return graph.block(self.random.choice(numbers))

    def _any_id(self, type_id: int | None) -> int:
        """Mostly a value of the given type, so that spirv-val gets as far as control flow."""
        code = self.graph.code
        for _ in range(_ATTEMPTS):
            other = code.around(self.random.choice(code.offsets))
            if other.result_id and (other.type_id == type_id or self.random.random() < 0.005):
                return other.result_id
        return self.patch.undefined(type_id) if type_id else self.block.id

    def _condition(self) -> int:
        return self.patch.undefined(self.patch.declare(op.TypeBool))

    def _integer(self) -> int:
        return self.patch.declare(op.TypeInt, 32, 0)

    def _one_of(self, *opcodes: int) -> Instruction | None:
        fitting = [i for i in self.block.instructions if not opcodes or i.opcode in opcodes]
        return self.random.choice(fitting) if fitting else None

    def _relabelled(self, instruction: Instruction) -> ir.Instruction | None:
        old = _lifted(instruction)
        if positions := old.label_positions:
            position, label = self.random.choice(positions), self._any_block().id
            if label != old.words[position]:
                return ir.Instruction(_with_word(old.words, position, label), old.ids)
        return None

    # The graph

    def retarget(self) -> None:
        last = self.block.last
        if new := self._relabelled(last):
            self._end_with(last, new)

    def redeclare(self) -> None:
        merge = self.block.merge_instruction
        if merge and (new := self._relabelled(merge)):
            self.patch.replace(merge, new.words)

    def drop_merge(self) -> None:
        self._remove(self.block.merge_instruction)

    def add_merge(self) -> None:
        last = self.block.last
        self.drop_merge()
        if last.opcode == op.Branch or (last.opcode != op.Switch and self.random.random() < 0.4):
            merge = make(op.LoopMerge, self._any_block().id, self._any_block().id, 0)
        else:
            merge = make(op.SelectionMerge, self._any_block().id, 0)
        if last.offset != self.block.row.merge:
            self.patch.insert(last.offset, merge.words)

    def add_exit(self) -> None:
        self._end_with(self.block.last, make(self.random.choice(_EXITS)))
        self.drop_merge()

    def add_edge(self) -> None:
        last, target = self.block.last, self._any_block().id
        if last.opcode == op.Branch:
            labels = self.random.sample([last.target, target], 2)
            self._end_with(last, make(op.BranchConditional, self._condition(), *labels))
        elif last.opcode == op.Switch:
            cases = _lifted(last).cases
            place, high = self.random.randrange(len(cases) + 1), cases[0][0][1:] if cases else ()
            cases.insert(place, ((self.random.randrange(99), *[0] * len(high)), target))
            self._end_with(last, make_switch(last.selector, last.default, cases))
        elif last.opcode != op.BranchConditional:
            self._end_with(last, make(op.Branch, target))

    def drop_edge(self) -> None:
        targets = self.graph.successors.of(self.block.number)
        if len(targets) > 1:
            if not self.block.is_loop_header:
                self.drop_merge()
            target = self.graph.block(self.random.choice(targets))
            self._end_with(self.block.last, make(op.Branch, target.id))

    def make_switch(self) -> None:
        last = self.block.last
        if last.opcode == op.BranchConditional:
            selector = self.patch.undefined(self._integer())
            self._replace(last, op.Switch, selector, last.true_label, 1, last.false_label)

    def swap_labels(self) -> None:
        last = self.block.last
        positions = _lifted(last).label_positions if last.opcode == op.Switch else ()
        if len(positions) > 1:
            (first, second), words = self.random.sample(positions, 2), list(last.words)
            if words[first] != words[second]:
                words[first], words[second] = words[second], words[first]
                self.patch.replace(last, words)

    def fall_through(self) -> None:
        last = self.block.last
        case = self.block.innermost if last.opcode == op.Branch else None
        if case and case.header.last.opcode == op.Switch:
            targets = self.graph.successors.of(case.header.number)
            target = self.graph.block(self.random.choice(targets))
            if target.id != last.target:
                self._end_with(last, make(op.Branch, target.id))

    def add_dead_block(self) -> None:
        other, label = self._any_block(), self.patch.new_id()
        self.patch.insert(end_of(other), make(op.Label, label).words)
        self.patch.insert(end_of(other), make(op.Branch, self.block.id).words)
        if self._mends_phis:
            self._follow_edges(other.function, label, (), [self.block.id])

    def move_block(self) -> None:
        other, start, end = self._any_block(), self.block.row.start, end_of(self.block)
        if other.function is self.block.function and end_of(other) not in (start, end):
            self.patch.remove(start, end)
            self.patch.insert(end_of(other), self.graph.code.words[start:end])

    # Instructions and operands

    def change_phi(self) -> None:
        phi = self._one_of(op.Phi)
        if not phi or len(phi.words) < 5:
            return
        head, pairs = list(phi.words[1:3]), list(phi.words[3:])
        other_type = self.patch.declare(self.random.choice((op.TypeVoid, op.TypeBool)))
        variants = (
            head + pairs[:-1],
            head + pairs[2:],
            head + pairs + pairs[:2],
            head + pairs[:-2] + pairs[:2],
            head + pairs[:-1] + [self._any_block().id],
            [*head, self._any_id(head[0]), *pairs[1:]],
            [*head, self._any_id(head[0]), *pairs[1:]],
            [other_type, head[1], *pairs],
            [*head, self._condition(), *pairs[1:]],
        )
        self._replace(phi, op.Phi, *self.random.choice(variants))

    def change_value(self) -> None:
        instruction = self._one_of()
        uses: list[Use] = instruction.uses[instruction.opcode in op.TYPED :] if instruction else []
        use = self.random.choice(uses) if uses else None
        if use and use.definition:
            self._set(use.instruction, use.position, self._any_id(use.definition.type_id))

    def move_instruction(self) -> None:
        instruction, place = (
            self._one_of(),
            self.random.choice(list(self._any_block().instructions)),
        )
        if instruction and instruction.opcode != op.Label and instruction.offset != place.offset:
            self._remove(instruction)
            self.patch.insert(place.offset, instruction.words)

    def drop_instruction(self) -> None:
        self._remove(self._one_of())

    def add_instruction(self) -> None:
        place, opcode = self._one_of(), self.random.choice((op.Nop, op.NoLine, op.Unreachable))
        if place:
            self.patch.insert(place.end, make(opcode).words)

    def change_hints(self) -> None:
        merge, last, pick = self.block.merge_instruction, self.block.last, self.random.choice
        if merge and self.random.random() < 0.6:
            bits = self.random.sample(list(_CONTROLS), pick((1, 2)))
            bits = sorted({*bits, LoopControl.DontUnroll}) if self.random.random() < 0.3 else bits
            parameters = [pick((0, 2)) for bit in bits if _CONTROLS[bit]]
            labels = merge.words[1 : 3 if self.block.is_loop_header else 2]
            self._replace(merge, merge.opcode, *labels, sum(bits), *parameters)
        elif last.opcode == op.BranchConditional:
            weights = pick(([1], [0, 0], [3, 1], [1 << 31, 1 << 31], [1, 2, 3]))
            self._replace(last, last.opcode, *last.words[1:4], *weights)

    def change_function(self) -> None:
        function, call = self.block.function, self._one_of(op.FunctionCall)
        if call:
            self._set(call, 3, self.random.choice(self.graph.functions).id)
        elif self.random.random() < 0.5:
            last = self.graph.block(function.block_numbers[-1])
            self.patch.remove(function.entry.row.start, end_of(last))
        elif function.has_end:
            self._remove(self.graph.code.around(function.end - 1))

    # What compilers seldom get wrong

    def _variable(self, block: Block, storage: int) -> int:
        pointer = self.patch.declare(op.TypePointer, storage, self._integer())
        variable = make(op.Variable, pointer, self.patch.new_id(), storage)
        self.patch.insert(block.label.end, variable.words)
        return variable.result

    def add_variable(self) -> None:
        self._variable(
            self.block, self.random.choice((StorageClass.Function, StorageClass.Workgroup))
        )

    def add_stray(self) -> None:
        """A parameter in a block, or a label after the function."""
        id, facts = self.patch.new_id(), self.graph.facts
        if self.random.random() < 0.5:
            parameter = make(op.FunctionParameter, self._integer(), id)
            self.patch.insert(self.block.label.end, parameter.words)
        else:
            following = self.block.function.number + 1
            is_last = following == facts.function_count
            end = facts.word_count if is_last else facts.functions[following].start
            self.patch.insert(end, make(op.Label, id).words)

    def add_loop_hint(self) -> None:
        code, extension = self.graph.code, "SPV_INTEL_unstructured_loop_controls"
        place = code.offsets[bisect(code.offsets_with([op.Capability]), self.patch.head_end)]
        capability = make(op.Capability, Capability.UnstructuredLoopControlsINTEL)
        self.patch.insert(place, capability.words)
        self.patch.insert(place, make(op.Extension, *encode_string(extension)).words)
        anchor = self.block.merge_instruction or self.block.last
        if anchor.opcode != op.Label:
            self.patch.insert(anchor.offset, make(op.LoopControlINTEL, 1).words)

    def recurse(self) -> None:
        patch, function = self.patch, self.block.function
        signature = self.graph.code.definition(function.start.function_type)
        anchor = self.block.merge_instruction or self.block.last
        if signature and signature.opcode == op.TypeFunction and anchor.opcode != op.Label:
            arguments = map(patch.undefined, signature.parameter_types)
            result = function.start.result_type, patch.new_id()
            call = make(op.FunctionCall, *result, function.id, *arguments)
            patch.insert(anchor.offset, call.words)

    def change_selector(self) -> None:
        if self.block.last.opcode == op.Switch:
            self._replace(self.block.last, op.Switch, self._condition(), self.block.last.default)

    def repeat_case(self) -> None:
        """To the limit, or just past it."""
        switch = self.block.last
        if switch.opcode == op.Switch:
            cases = _lifted(switch).cases
            count = DEFAULTS.max_switch_branches + self.random.randrange(3)
            (_, *high), label = cases[-1] if cases else ((0,), switch.default)
            cases += [((100 + number, *high), label) for number in range(len(cases), count)]
            self.patch.replace(switch, make_switch(switch.selector, switch.default, cases).words)

    def return_pointer(self) -> None:
        if self.block.last.opcode == op.ReturnValue:
            variable = self._variable(self.block.function.entry, StorageClass.Function)
            self._set(self.block.last, 1, variable)

    def add_unknown(self) -> None:
        self.patch.insert(self.block.label.end, (0x1FFF0,))

    def garble(self) -> None:
        """A word too few, ahead of all that other edits touch, so that any decoder stops here."""
        self.patch.insert(self.patch.head_end, (1 << 16 | op.Capability,))


Edit = Callable[[Editor], None]
GRAPH_EDITS: dict[Edit, int] = {
    Editor.retarget: 30,
    Editor.redeclare: 25,
    Editor.drop_merge: 8,
    Editor.add_merge: 8,
    Editor.add_exit: 4,
    Editor.add_edge: 12,
    Editor.drop_edge: 8,
    Editor.make_switch: 5,
    Editor.swap_labels: 10,
    Editor.fall_through: 15,
    Editor.add_dead_block: 3,
    Editor.move_block: 4,
}
ALL_EDITS: dict[Edit, int] = {
    **GRAPH_EDITS,
    Editor.change_phi: 12,
    Editor.change_value: 8,
    Editor.move_instruction: 2,
    Editor.drop_instruction: 1,
    Editor.add_instruction: 1,
    Editor.change_hints: 3,
    Editor.change_function: 1,
}
# Campaigns add these, so that every rule is reached.
CAMPAIGN_EDITS: dict[Edit, float] = {
    **ALL_EDITS,
    Editor.add_variable: 0.5,
    Editor.add_stray: 0.3,
    Editor.add_loop_hint: 0.3,
    Editor.recurse: 0.5,
    Editor.change_selector: 1,
    Editor.repeat_case: 0.1,
    Editor.return_pointer: 2,
    Editor.add_unknown: 0.1,
    Editor.garble: 0.1,
}


class Edits:
    """Kinds of edit, each drawn as often as its weight says."""

    def __init__(self, weights: Mapping[Edit, float]) -> None:
        self._kinds = list(weights)
        *self._limits, self._total = accumulate(weights.values())

    def make_one(
        self, data: bytes, graph: Graph, random: Random, mend_phis: bool
    ) -> tuple[bytes, Block | None]:
        """Returns the new module, and the old one's edited block if an edit fitted."""
        patch, blocks = Patch(data, graph.code), range(graph.facts.block_count)
        # spirv-val looks at phis first, so stale ones would hide every fault of structure.
        mend_phis = mend_phis and graph.facts.indexes[lib.CFG_PHIS].count > 0
        for _ in range(_ATTEMPTS if blocks else 0):
            block = graph.block(random.choice(blocks))
            kind = self._kinds[bisect(self._limits, random.random() * self._total)]
            kind(Editor(patch, random, block, mend_phis))
            if patch.splices:
                return patch.encode(), block
        return data, None


def edit(
    module: Module, random: Random, edits: Mapping[Edit, float] = ALL_EDITS, mend_phis: bool = True
) -> tuple[bytes, Block | None]:
    """One edit of a module that is open already."""
    return Edits(edits).make_one(module.data, module.graph, random, mend_phis)
