"""Valid modules with one control-flow shape scaled to a size, and ways to break them.

Usage: python -m devtools.generators.shapes SHAPE SIZE OUT.spv [--broken]
"""

import argparse
from collections.abc import Callable
from functools import partial
from itertools import pairwise
from pathlib import Path
from random import Random
from typing import NamedTuple

from spvcfg._binary import op
from spvcfg._binary.enums import (
    AddressingModel,
    Capability,
    ExecutionMode,
    ExecutionModel,
    MemoryModel,
)
from spvcfg._binary.named_operands import MERGES
from spvcfg._binary.words import encode_string
from spvcfg._ir.builder import Builder
from spvcfg._ir.nodes import Instruction, make
from spvcfg._ir.rewriter import Rewriter
from spvcfg._module.module import open_module

# Ids that every module defines.
MAIN, VOID, BOOL, INT, SIGNATURE, CONDITION, ONE = range(1, 8)


class Module(Builder):
    """A module under construction, open in the first block of its first function."""

    def __init__(self, is_kernel: bool) -> None:
        super().__init__(ONE + 1)
        self.is_kernel = is_kernel
        self.entry_points = [MAIN]
        self.model = ExecutionModel.Kernel if is_kernel else ExecutionModel.GLCompute
        self.block = 0
        self.next_function(MAIN)

    def label(self, block: int) -> None:
        self.open_block(block)
        self.block = block

    def jump(self, target: int, next_block: int) -> None:
        self.emit(op.Branch, target)
        self.label(next_block)

    def fork(self, taken: int, other: int) -> None:
        self.emit(op.BranchConditional, CONDITION, taken, other)
        self.label(taken)

    def call(self, callee: int) -> None:
        self.value(op.FunctionCall, VOID, callee)

    def open_loop(self) -> tuple[int, int, int]:
        header, body, latch, merge = self.new_ids(4)
        self.jump(header, header)
        self.emit(op.LoopMerge, merge, latch, 0)
        self.fork(body, merge)
        return header, latch, merge

    def close_loop(self, header: int, latch: int, merge: int) -> None:
        self.jump(latch, latch)
        self.jump(header, merge)

    def next_function(self, function: int) -> None:
        if self.block:
            self.emit(op.Return)
        self.open_function(function, VOID, SIGNATURE)
        self.label(self.new_id())

    def to_bytes(self) -> bytes:
        self.emit(op.Return)
        self._close_function()
        self._words = self._runs[0]  # the entry points are known only now
        if self.is_kernel:
            self.emit(op.Capability, Capability.Addresses)
            self.emit(op.Capability, Capability.Kernel)
            self.emit(op.MemoryModel, AddressingModel.Physical64, MemoryModel.OpenCL)
        else:
            self.emit(op.Capability, Capability.Shader)
            self.emit(op.MemoryModel, AddressingModel.Logical, MemoryModel.GLSL450)
        for entry in self.entry_points:
            name = encode_string("main" if entry == MAIN else f"main{entry}")
            self.emit(op.EntryPoint, self.model, entry, *name)
        for entry in () if self.is_kernel else self.entry_points:
            if self.model == ExecutionModel.GLCompute:
                self.emit(op.ExecutionMode, entry, ExecutionMode.LocalSize, 1, 1, 1)
            else:
                self.emit(op.ExecutionMode, entry, ExecutionMode.OriginUpperLeft)
        self.emit(op.TypeVoid, VOID)
        self.emit(op.TypeBool, BOOL)
        self.emit(op.TypeInt, INT, 32, 0)
        self.emit(op.TypeFunction, SIGNATURE, VOID)
        self.emit(op.SpecConstantTrue, BOOL, CONDITION)
        self.emit(op.Constant, INT, ONE, 1)
        return self.finish(0)


def ifs(module: Module, size: int) -> None:
    value = ONE
    for _ in range(size):
        then, otherwise, merge = module.new_ids(3)
        module.emit(op.SelectionMerge, merge, 0)
        module.fork(then, otherwise)
        increased = module.value(op.IAdd, INT, value, ONE)
        module.jump(merge, otherwise)
        module.jump(merge, merge)
        value = module.value(op.Phi, INT, increased, then, value, otherwise)


def loops(module: Module, size: int) -> None:
    for _ in range(size):
        module.close_loop(*module.open_loop())


def nest(module: Module, size: int, exit_of: int = 0) -> None:
    merges = module.new_ids(size)
    for then, merge in zip(module.new_ids(size), merges, strict=True):
        module.emit(op.SelectionMerge, merge, 0)
        module.fork(then, merge)
        if exit_of:
            module.fork(module.new_ids(1)[0], exit_of)
    for merge in reversed(merges):
        module.jump(merge, merge)


def nest_loops(module: Module, size: int) -> None:
    for loop in reversed([module.open_loop() for _ in range(size)]):
        module.close_loop(*loop)


def switch(module: Module, size: int) -> None:
    *cases, merge = module.new_ids(size + 1)
    module.emit(op.SelectionMerge, merge, 0)
    module.emit(op.Switch, ONE, merge, *(word for pair in enumerate(cases) for word in pair))
    module.label(cases[0])
    for following in [*cases[1:], merge]:
        module.jump(following, following)


def breaks(module: Module, size: int) -> None:
    header, latch, merge = module.open_loop()
    for following in module.new_ids(size):
        module.fork(following, merge)
    module.close_loop(header, latch, merge)


def chain(module: Module, size: int) -> None:
    first = module.value(op.IAdd, INT, ONE, ONE)
    for following in module.new_ids(size):
        module.jump(following, following)
        module.value(op.IAdd, INT, first, ONE)


def functions(module: Module, size: int) -> None:
    callees = module.new_ids(size)
    for callee in callees:
        module.call(callee)
    for callee in callees:
        module.next_function(callee)
        ifs(module, 1)
        loops(module, 1)


# The rest are hard for spvcfg's own algorithms.


def irreducible(module: Module, size: int) -> None:
    """A row linked both ways and entered at both ends: the worst for iterative dominators."""
    *row, done = module.new_ids(size + 1)
    module.fork(row[0], row[-1])
    for before, after in zip([done, *row], [*row[1:], done], strict=False):
        module.fork(after, before)


def joins(module: Module, size: int) -> None:
    """A chain of dominators that each feed a join past its far end: hard for semi-NCA."""
    meetings = module.new_ids(size)
    for step, meeting in zip(module.new_ids(size), reversed(meetings), strict=True):
        module.fork(step, meeting)
    for meeting in meetings:
        module.jump(meeting, meeting)


def wide_phi(module: Module, size: int) -> None:
    """Phis with a parent for each of `size` breaks."""
    header, latch, merge = module.open_loop()
    parents = [header]
    for following in module.new_ids(size):
        parents.append(module.block)
        module.fork(following, merge)
    module.close_loop(header, latch, merge)
    for _ in range(16):
        module.value(op.Phi, INT, *(word for parent in parents for word in (ONE, parent)))


def deep_breaks(module: Module, size: int) -> None:
    """A break from every level of a nest; as many nests in a row as make up the size."""
    header, latch, merge = module.open_loop()
    for start in range(0, size, 1000):
        nest(module, min(1000, size - start), exit_of=merge)
    module.close_loop(header, latch, merge)


def entry_points(module: Module, size: int) -> None:
    """Many fragment entry points over one chain of calls that ends in a kill."""
    entries, callees = module.new_ids(size - 1), module.new_ids(size)
    module.entry_points += entries
    module.model = ExecutionModel.Fragment
    module.call(callees[0])
    for function, callee in [
        *((e, callees[0]) for e in entries),
        *pairwise(callees),
    ]:
        module.next_function(function)
        module.call(callee)
    module.next_function(callees[-1])
    module.emit(op.Kill)
    module.label(*module.new_ids(1))


def violations(module: Module, size: int) -> None:
    """Not valid: `size` breaks out of two loops."""
    outer, inner = module.open_loop(), module.open_loop()
    for following in module.new_ids(size):
        module.fork(following, outer[2])
    module.close_loop(*inner)
    module.close_loop(*outer)


class Shape(NamedTuple):
    write: Callable[[Module, int], None]
    largest: int  # a million blocks, or the legal maximum
    is_kernel: bool = False


SHAPES = {
    "ifs": Shape(ifs, 333_330),
    "loops": Shape(loops, 250_000),
    "nest": Shape(nest, 1023),
    "nest-loops": Shape(nest_loops, 1023),
    "switch": Shape(switch, 16_383),
    "breaks": Shape(breaks, 1_000_000),
    "chain": Shape(chain, 1_000_000),
    "functions": Shape(functions, 125_000),
    "irreducible": Shape(irreducible, 1_000_000, is_kernel=True),
    "joins": Shape(joins, 500_000, is_kernel=True),
    "wide-phi": Shape(wide_phi, 32_000),
    "deep-breaks": Shape(deep_breaks, 333_330),
    "entry-points": Shape(entry_points, 100_000),
    "violations": Shape(violations, 100_000),
}


def build(name: str, size: int, as_shader: bool = False) -> bytes:
    module = Module(SHAPES[name].is_kernel and not as_shader)
    SHAPES[name].write(module, size)
    return module.to_bytes()


def with_edge_broken(data: bytes) -> bytes:
    """Send a branch in the middle far back. In a Kernel only the entry is a wrong place to go."""
    module = open_module(data)
    rewriter, count = Rewriter(module), module.facts.block_count
    later = map(module.graph.block, range(count // 2, count))
    block = next((b for b in later if b.successors), module.graph.block(count // 2))
    numbers = block.function.block_numbers
    back = numbers.start + (block.number - numbers.start) // 2 * module.settings.is_shader
    if block.successors:
        rewriter.set_word(
            rewriter.at(block.last), len(block.last.words) - 1, module.graph.block(back).id
        )
    else:
        rewriter.replace(rewriter.at(block.last), make(op.Branch, block.id))
    return rewriter.encode()


def crossed(size: int) -> bytes:
    """Nested ifs of about `size` blocks, in which each pair of headers has swapped its merges."""
    rewriter, merges = _merges(build("nest", size // 2))
    for outer, inner in zip(merges[::2], merges[1::2], strict=False):
        label = outer.words[1]
        rewriter.set_word(outer, 1, inner.words[1])
        rewriter.set_word(inner, 1, label)
    return rewriter.encode()


def misdeclared(size: int, is_shared: bool) -> bytes:
    """A row of ifs of about `size` blocks, whose merges are any blocks, or all the last one."""
    rewriter, merges = _merges(build("ifs", size // 3))
    random, labels = Random(0), [block.id for block in rewriter.module.functions[0].blocks[1:]]
    for merge in merges:
        rewriter.set_word(merge, 1, labels[-1] if is_shared else random.choice(labels))
    return rewriter.encode()


def _merges(data: bytes) -> tuple[Rewriter, list[Instruction]]:
    rewriter = Rewriter(open_module(data))
    return rewriter, [each for each in rewriter.module.instructions if each.opcode in MERGES]


# Invalid modules in which every header is at fault.
FAULTY: dict[str, Callable[[int], bytes]] = {
    "crossed merges": crossed,
    "random merges": partial(misdeclared, is_shared=False),
    "one shared merge": partial(misdeclared, is_shared=True),
}


def main() -> None:
    parser = argparse.ArgumentParser(description="Write a module of one shape.")
    parser.add_argument("shape", choices=SHAPES)
    parser.add_argument("size", type=int)
    parser.add_argument("out", type=Path)
    parser.add_argument("--broken", action="store_true", help="with one wrong edge")
    arguments = parser.parse_args()
    if not 2 <= arguments.size <= SHAPES[arguments.shape].largest:
        parser.error(f"the size must be between 2 and {SHAPES[arguments.shape].largest}")
    data = build(arguments.shape, arguments.size)
    arguments.out.write_bytes(with_edge_broken(data) if arguments.broken else data)


if __name__ == "__main__":
    main()
