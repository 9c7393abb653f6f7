"""Small random edits of a module, of the kinds that a compiler's bugs make."""

from collections.abc import Callable, Mapping
from itertools import accumulate
from random import Random

from spvcfg._base.options import DEFAULTS
from spvcfg._binary import op
from spvcfg._binary.enums import Capability, LoopControl, StorageClass
from spvcfg._binary.words import encode_string
from spvcfg._ir import nodes as ir
from spvcfg._ir.nodes import make, make_switch
from spvcfg._ir.rewriter import Rewriter
from spvcfg._module.code import Instruction, Use
from spvcfg._module.graph import Block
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


class Editor:
    """Each public method makes one kind of edit at one block, or none if it does not fit there."""

    def __init__(self, rewriter: Rewriter, random: Random, block: Block) -> None:
        self.module, self.random, self.block = rewriter.source, random, block
        self.rewriter = rewriter

    def _set(self, instruction: Instruction, position: int, word: int) -> None:
        self.rewriter.set_word(self.rewriter.at(instruction), position, word)

    def _replace(self, instruction: Instruction, opcode: int, *operands: int) -> None:
        self.rewriter.replace(self.rewriter.at(instruction), make(opcode, *operands))

    def _remove(self, instruction: Instruction | None) -> None:
        self.rewriter.detach(self.rewriter.at(instruction) if instruction else None)

    def _move_after(self, block: ir.Block, other: Block) -> None:
        blocks = [each for each in block.function.blocks if each is not block]
        place = self.rewriter.block(other.id)
        if place in blocks:
            blocks.insert(blocks.index(place) + 1, block)
            self.rewriter.lay_out(block.function, blocks)

    def _any_block(self) -> Block:
        graph, function = self.module.graph, self.block.function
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
        code = self.module.code
        for _ in range(_ATTEMPTS):
            other = code.around(self.random.choice(code.offsets))
            if other.result_id and (other.type_id == type_id or self.random.random() < 0.005):
                return other.result_id
        return self.rewriter.undefined(type_id) if type_id else self.block.id

    def _condition(self) -> int:
        return self.rewriter.undefined(self.rewriter.declare(op.TypeBool))

    def _integer(self) -> int:
        return self.rewriter.declare(op.TypeInt, 32, 0)

    def _one_of(self, *opcodes: int) -> Instruction | None:
        fitting = [i for i in self.block.instructions if not opcodes or i.opcode in opcodes]
        return self.random.choice(fitting) if fitting else None

    def _relabel(self, instruction: Instruction | None) -> None:
        labels = [use for use in instruction.uses if use.is_label_operand] if instruction else []
        if labels:
            use, label = self.random.choice(labels), self._any_block().id
            if label != use.id:
                self._set(use.instruction, use.position, label)

    # The graph

    def retarget(self) -> None:
        self._relabel(self.block.last)

    def redeclare(self) -> None:
        self._relabel(self.block.merge_instruction)

    def drop_merge(self) -> None:
        self._remove(self.block.merge_instruction)

    def add_merge(self) -> None:
        last = self.block.last
        self.drop_merge()
        if last.opcode == op.Branch or (last.opcode != op.Switch and self.random.random() < 0.4):
            merge = make(op.LoopMerge, self._any_block().id, self._any_block().id, 0)
        else:
            merge = make(op.SelectionMerge, self._any_block().id, 0)
        if (place := self.rewriter.at(last)).run:
            self.rewriter.insert_before(place, merge)

    def add_exit(self) -> None:
        self.drop_merge()
        self._replace(self.block.last, self.random.choice(_EXITS))

    def add_edge(self) -> None:
        last, target = self.block.last, self._any_block().id
        if last.opcode == op.Branch:
            labels = self.random.sample([last.target, target], 2)
            self._replace(last, op.BranchConditional, self._condition(), *labels)
        elif last.opcode == op.Switch:
            switch = self.rewriter.at(last)
            cases = switch.cases
            place, high = self.random.randrange(len(cases) + 1), cases[0][0][1:] if cases else ()
            cases.insert(place, ((self.random.randrange(99), *[0] * len(high)), target))
            self.rewriter.replace(switch, make_switch(last.selector, last.default, cases))
        elif last.opcode != op.BranchConditional:
            self._replace(last, op.Branch, target)

    def drop_edge(self) -> None:
        if len(self.block.successors) > 1:
            if not self.block.is_loop_header:
                self.drop_merge()
            target = self.random.choice(self.block.successors)
            self._replace(self.block.last, op.Branch, target.id)

    def make_switch(self) -> None:
        if self.block.last.opcode == op.BranchConditional:
            default, case = self.block.last.words[2:4]
            selector = self.rewriter.undefined(self._integer())
            self._replace(self.block.last, op.Switch, selector, default, 1, case)

    def swap_labels(self) -> None:
        labels = [use for use in self.block.last.uses if use.is_label_operand]
        if self.block.last.opcode == op.Switch and len(labels) > 1:
            first, second = self.random.sample(labels, 2)
            self._set(first.instruction, first.position, second.id)
            self._set(second.instruction, second.position, first.id)

    def fall_through(self) -> None:
        case = self.block.innermost
        if case and case.header.last.opcode == op.Switch and self.block.last.opcode == op.Branch:
            self._set(self.block.last, 1, self.random.choice(case.header.successors).id)

    def add_dead_block(self) -> None:
        other = self._any_block()
        function = self.rewriter.block(other.id).function
        self._move_after(self.rewriter.new_block(function, make(op.Branch, self.block.id)), other)

    def move_block(self) -> None:
        other = self._any_block()
        self._move_after(self.rewriter.block(self.block.id), other)

    # Instructions and operands

    def change_phi(self) -> None:
        phi = self._one_of(op.Phi)
        if not phi or len(phi.words) < 5:
            return
        head, pairs = list(phi.words[1:3]), list(phi.words[3:])
        other_type = self.rewriter.declare(self.random.choice((op.TypeVoid, op.TypeBool)))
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
            self.rewriter.insert_before(self.rewriter.at(place), self.rewriter.at(instruction))

    def drop_instruction(self) -> None:
        self._remove(self._one_of())

    def add_instruction(self) -> None:
        place, opcode = self._one_of(), self.random.choice((op.Nop, op.NoLine, op.Unreachable))
        if place:
            self.rewriter.insert_after(self.rewriter.at(place), make(opcode))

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
            self._set(call, 3, self.random.choice(self.module.graph.functions).id)
        elif self.random.random() < 0.5:
            self.rewriter.lay_out(self.rewriter.block(self.block.id).function, [])
        elif function.has_end:
            self._remove(self.module.code.around(function.end - 1))

    # What compilers seldom get wrong

    def _variable(self, block: Block, storage: int) -> int:
        pointer = self.rewriter.declare(op.TypePointer, storage, self._integer())
        variable = make(op.Variable, pointer, self.rewriter.new_id(), storage)
        self.rewriter.insert_after(self.rewriter.at(block.label), variable)
        return variable.result

    def add_variable(self) -> None:
        self._variable(
            self.block, self.random.choice((StorageClass.Function, StorageClass.Workgroup))
        )

    def add_stray(self) -> None:
        """A parameter in a block, or a label after the function."""
        rewriter, id = self.rewriter, self.rewriter.new_id()
        block = rewriter.block(self.block.id)
        if self.random.random() < 0.5:
            rewriter.splice(block, 1, 1, [make(op.FunctionParameter, self._integer(), id)])
        else:
            rewriter.append(block.function.closing, make(op.Label, id))

    def add_loop_hint(self) -> None:
        head, extension = self.rewriter.module.head, "SPV_INTEL_unstructured_loop_controls"
        place = sum(each.opcode == op.Capability for each in head.instructions)
        capability = make(op.Capability, Capability.UnstructuredLoopControlsINTEL)
        enabling = [capability, make(op.Extension, *encode_string(extension))]
        self.rewriter.splice(head, place, place, enabling)
        anchor = self.rewriter.at(self.block.merge_instruction or self.block.last)
        if anchor.opcode != op.Label:
            self.rewriter.insert_before(anchor, make(op.LoopControlINTEL, 1))

    def recurse(self) -> None:
        rewriter, function = self.rewriter, self.block.function
        signature = self.module.code.definition(function.start.function_type)
        anchor = rewriter.at(self.block.merge_instruction or self.block.last)
        if signature and signature.opcode == op.TypeFunction and anchor.opcode != op.Label:
            arguments = map(rewriter.undefined, signature.parameter_types)
            result = function.start.result_type, rewriter.new_id()
            rewriter.insert_before(anchor, make(op.FunctionCall, *result, function.id, *arguments))

    def change_selector(self) -> None:
        if self.block.last.opcode == op.Switch:
            self._replace(self.block.last, op.Switch, self._condition(), self.block.last.default)

    def repeat_case(self) -> None:
        """To the limit, or just past it."""
        switch = self.rewriter.at(self.block.last)
        if switch.opcode == op.Switch:
            cases, count = switch.cases, DEFAULTS.max_switch_branches + self.random.randrange(3)
            (_, *high), label = cases[-1] if cases else ((0,), switch.default)
            cases += [((100 + number, *high), label) for number in range(len(cases), count)]
            self.rewriter.replace(switch, make_switch(switch.selector, switch.default, cases))

    def return_pointer(self) -> None:
        if self.block.last.opcode == op.ReturnValue:
            variable = self._variable(self.block.function.entry, StorageClass.Function)
            self._set(self.block.last, 1, variable)

    def add_unknown(self) -> None:
        self.rewriter.insert_after(
            self.rewriter.at(self.block.label), ir.Instruction((0x1FFF0,), ())
        )

    def garble(self) -> None:
        """A word too few, ahead of all that other edits touch, so that any decoder stops here."""
        self.rewriter.append(
            self.rewriter.module.head, ir.Instruction((1 << 16 | op.Capability,), ())
        )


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


def edit(
    module: Module, random: Random, edits: Mapping[Edit, float] = ALL_EDITS, mend_phis: bool = True
) -> tuple[bytes, Block | None]:
    """Make one edit. Returns the new module, and the old one's edited block if an edit fitted."""
    rewriter, kinds, weights = Rewriter(module), list(edits), list(accumulate(edits.values()))
    for _ in range(_ATTEMPTS if module.facts.block_count else 0):
        block = module.graph.block(random.randrange(module.facts.block_count))
        (kind,) = random.choices(kinds, cum_weights=weights)
        kind(Editor(rewriter, random, block))
        if rewriter:
            # spirv-val looks at phis first, so stale ones would hide every fault of structure.
            if mend_phis and kind in GRAPH_EDITS and module.facts.indexes[lib.CFG_PHIS].count:
                rewriter.mend_phis()
            return rewriter.encode(), block
    return module.data, None
