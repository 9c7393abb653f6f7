"""Random compute shaders with plain branches and no merges, and what each must write.

The blocks form a chain. Two in three have one more jump, up to 4 back or 7 ahead, and one in six
has three. Each uses a value and a pointer from some block that dominates it. After a number of
steps an invocation keeps to the chain, so that it ends.
"""

from random import Random
from typing import NamedTuple

from spvcfg._analysis.digraph import Digraph
from spvcfg._binary import op
from spvcfg._binary.named_operands import MERGES
from spvcfg._generate import preamble as ids
from spvcfg._generate.portable import BUFFER, INDEX, INVOCATIONS, POINTER, Compute
from spvcfg._ir.nodes import make_phi
from spvcfg._ir.rewriter import Rewriter
from spvcfg._module.module import open_module

CELLS, STEPS = 8, 60  # each invocation writes its own cells of the buffer
_FACTOR, _SHIFT = 0x9E3779B1, 20


class Program(NamedTuple):
    """By block: where it may go, the chain's next first; and whose value and pointer it uses."""

    targets: list[list[int]]
    lenders: list[int]


def program(random: Random, size: int) -> Program:
    targets = [[block + 1] for block in range(size - 1)]
    for block, mine in enumerate(targets):
        for _ in range(random.choice((0, 1, 1, 1, 1, 3))):
            mine.append(
                min(max(block + random.choice((-4, -3, -2, -1, 0, 2, 3, 4, 5, 6, 7)), 1), size - 1)
            )
    targets.append([])
    dominator, lenders = Digraph(targets).dominators.parent, [0] * size
    for block in range(1, size):
        lenders[block] = dominator[block]
        while lenders[block] and random.random() < 0.6:
            lenders[block] = dominator[lenders[block]]
    return Program(targets, lenders)


def expected(program: Program) -> list[int]:
    """The buffer, computed from the program itself and not from any SPIR-V."""
    buffer = [0] * (INVOCATIONS * CELLS)
    for invocation in range(INVOCATIONS):
        block, state, steps, values = 0, invocation, 0, {0: invocation}
        while True:
            lent = values[program.lenders[block]]
            state = values[block] = ((state ^ lent >> 1) + block + 1) * _FACTOR & 0xFFFFFFFF
            cell = values[0] if block == 0 else lent
            buffer[invocation * CELLS + cell % CELLS] += state
            steps, targets = steps + 1, program.targets[block]
            if not targets:
                break
            block = targets[(state >> _SHIFT) % len(targets) if steps < STEPS else 0]
    return [word & 0xFFFFFFFF for word in buffer]


class _Writer(Compute):
    def __init__(self, size: int) -> None:
        super().__init__()
        numbers = sorted({*range(size + 5), CELLS, STEPS, _SHIFT, _FACTOR})
        self.constant = {number: self.declare(op.Constant, ids.INT, number) for number in numbers}

    def compute(self, opcode: int, first: int, second: int) -> int:
        return self.value(opcode, ids.INT, first, second)

    def choose(self, labels: list[int], state: int, steps: int) -> None:
        if len(labels) < 2:
            self.emit(op.Branch if labels else op.Return, *labels)
            return
        constant = self.constant
        dice = self.compute(op.ShiftRightLogical, state, constant[_SHIFT])
        dice = self.compute(op.UMod, dice, constant[len(labels)])
        is_free = self.value(op.ULessThan, ids.BOOL, steps, constant[STEPS])
        choice = self.value(op.Select, ids.INT, is_free, dice, constant[0])
        if len(labels) == 2:
            stays = self.value(op.IEqual, ids.BOOL, choice, constant[0])
            self.emit(op.BranchConditional, stays, *labels)
        else:
            cases = (word for case in list(enumerate(labels))[1:] for word in case)
            self.emit(op.Switch, choice, labels[0], *cases)


def module(program: Program) -> bytes:
    """SPIR-V 1.3, for Vulkan 1.1."""
    size = len(program.targets)
    writer, parents = _Writer(size), Digraph(program.targets).predecessors
    constant, compute = writer.constant, writer.compute
    labels, states, counts, pointers = (writer.new_ids(size) for _ in range(4))
    writer.open_function(ids.MAIN, ids.VOID, ids.VOID_FN)
    for block, lender in enumerate(program.lenders):
        writer.open_block(labels[block])
        if block == 0:
            state = lent = writer.value(op.Load, ids.INT, INDEX)
            steps, first_cell = constant[0], compute(op.IMul, state, constant[CELLS])
        else:
            (state, steps), lent = writer.new_ids(2), states[lender]
            for result, values in ((state, states), (steps, counts)):
                pairs = [(values[parent], labels[parent]) for parent in set(parents[block])]
                writer.add(make_phi(ids.INT, result, pairs))
        state = compute(op.BitwiseXor, state, compute(op.ShiftRightLogical, lent, constant[1]))
        state = compute(op.IAdd, state, constant[block + 1])
        writer.emit(op.IMul, ids.INT, states[block], state, constant[_FACTOR])
        writer.emit(op.IAdd, ids.INT, counts[block], steps, constant[1])
        cell = compute(op.IAdd, first_cell, compute(op.UMod, states[block], constant[CELLS]))
        writer.emit(op.AccessChain, POINTER, pointers[block], BUFFER, constant[0], cell)
        old = writer.value(op.Load, ids.INT, pointers[lender])
        writer.emit(op.Store, pointers[lender], compute(op.IAdd, old, states[block]))
        writer.choose([labels[t] for t in program.targets[block]], states[block], counts[block])
    return writer.finish(3)


def without_merges(data: bytes) -> bytes:
    rewriter = Rewriter(open_module(data))
    rewriter.detach(*(each for each in rewriter.module.instructions if each.opcode in MERGES))
    return rewriter.encode()
