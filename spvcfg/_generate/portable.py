"""Compute shaders in the subset that WebGPU takes, which end, and which write their path.

Each invocation has two words of the buffer. One is a hash of the blocks that it has passed, which
also decides its branches. The other counts the laps of all its loops: past a limit, it leaves each
loop at the next test.
"""

from random import Random

from spvcfg._base.options import TARGET_ENVS
from spvcfg._binary import op
from spvcfg._binary.enums import (
    AddressingModel,
    BuiltIn,
    Capability,
    Decoration,
    ExecutionMode,
    ExecutionModel,
    MemoryModel,
    StorageClass,
)
from spvcfg._binary.words import encode_string
from spvcfg._generate import preamble as ids
from spvcfg._generate.programs import FunctionWriter, Scope, Style, write_functions
from spvcfg._ir.builder import Builder

INVOCATIONS, WORDS = 16, 128
_ARRAY, _BLOCK, _TO_BLOCK, _TO_INPUT, POINTER, BUFFER, INDEX, _BOUND = range(
    ids.FIRST_FREE_ID, ids.FIRST_FREE_ID + 8
)
_FACTOR, _MOST_LAPS = 0x9E3779B1, 24


class Compute(Builder):
    """A compute shader with an array of words at binding 0, and its invocation's index."""

    def __init__(self, minor_version: int = 3) -> None:
        super().__init__(_BOUND)
        emit = self.emit
        emit(op.Capability, Capability.Shader)
        if minor_version < 3:
            emit(op.Extension, *encode_string("SPV_KHR_storage_buffer_storage_class"))
        emit(op.MemoryModel, AddressingModel.Logical, MemoryModel.GLSL450)
        emit(op.EntryPoint, ExecutionModel.GLCompute, ids.MAIN, *encode_string("main"), INDEX)
        emit(op.ExecutionMode, ids.MAIN, ExecutionMode.LocalSize, INVOCATIONS, 1, 1)
        emit(op.Decorate, INDEX, Decoration.BuiltIn, BuiltIn.LocalInvocationIndex)
        emit(op.Decorate, _ARRAY, Decoration.ArrayStride, 4)
        emit(op.Decorate, _BLOCK, Decoration.Block)
        emit(op.MemberDecorate, _BLOCK, 0, Decoration.Offset, 0)
        emit(op.Decorate, BUFFER, Decoration.DescriptorSet, 0)
        emit(op.Decorate, BUFFER, Decoration.Binding, 0)
        emit(op.TypeVoid, ids.VOID)
        emit(op.TypeBool, ids.BOOL)
        emit(op.TypeInt, ids.INT, 32, 0)
        emit(op.TypeFunction, ids.VOID_FN, ids.VOID)
        emit(op.TypeFunction, ids.INT_FN, ids.INT, ids.INT)
        emit(op.TypeRuntimeArray, _ARRAY, ids.INT)
        emit(op.TypeStruct, _BLOCK, _ARRAY)
        emit(op.TypePointer, _TO_BLOCK, StorageClass.StorageBuffer, _BLOCK)
        emit(op.TypePointer, _TO_INPUT, StorageClass.Input, ids.INT)
        emit(op.TypePointer, POINTER, StorageClass.StorageBuffer, ids.INT)
        emit(op.TypePointer, ids.INT_POINTER, StorageClass.Function, ids.INT)
        emit(op.Variable, _TO_BLOCK, BUFFER, StorageClass.StorageBuffer)
        emit(op.Variable, _TO_INPUT, INDEX, StorageClass.Input)
        emit(op.Constant, ids.INT, ids.ONE, 1)


class _Writer(FunctionWriter):
    def _number(self, number: int) -> int:
        return ids.ONE if number == 1 else self.builder.declare(op.Constant, ids.INT, number)

    def _int(self, opcode: int, *operands: int) -> int:
        return self.builder.value(opcode, ids.INT, *operands)

    def _cell(self, index: int) -> int:
        return self.builder.value(op.AccessChain, POINTER, BUFFER, self._number(0), index)

    def begin(self) -> None:
        self._local = self.builder.value(op.Variable, ids.INT_POINTER, StorageClass.Function)
        index = self._int(op.Load, INDEX)
        self._path = self._cell(index)
        self._laps = self._cell(self._int(op.IAdd, index, self._number(INVOCATIONS)))
        self.emit(op.Store, self._local, index)
        self.compute(op.IAdd, self.value, index)
        self._mark()

    def _mark(self) -> None:
        factor = self._number(_FACTOR + 2 * self.random.randrange(64))
        mixed = self._int(op.IAdd, self._int(op.Load, self._path), self.value)
        self.emit(op.Store, self._path, self._int(op.IMul, mixed, factor))

    def arrive(self) -> None:
        if self.chance(0.7):  # optimisers treat empty blocks in ways of their own
            self._mark()

    def _dice(self, sides: int) -> int:
        shift = self._number(self.random.randrange(8, 28))
        bits = self._int(op.ShiftRightLogical, self._int(op.Load, self._path), shift)
        return self._int(op.UMod, bits, self._number(sides))

    def condition(self) -> int:
        if self.chance(0.15):
            constant = self.random.choice((op.ConstantTrue, op.ConstantFalse))
            return self.builder.declare(constant, ids.BOOL)
        return self.builder.value(op.IEqual, ids.BOOL, self._dice(2), self._number(0))

    def selector(self, values: int) -> int:
        is_constant = self.chance(0.15)
        return self._number(self.random.randrange(values)) if is_constant else self._dice(values)

    def loop_tests(self) -> tuple[bool, bool]:
        return self.random.choice(((True, False), (True, False), (False, True), (True, True)))

    def test_loop(self, stay: int, merge: int) -> None:
        laps = self._int(op.IAdd, self._int(op.Load, self._laps), ids.ONE)
        self.emit(op.Store, self._laps, laps)
        limit = self._int(op.IMul, self._dice(4), self._number(_MOST_LAPS // 3))
        if self.chance(0.5):
            self.fork(self.builder.value(op.ULessThan, ids.BOOL, laps, limit), stay, merge)
        else:
            self.fork(self.builder.value(op.ULessThan, ids.BOOL, limit, laps), merge, stay)

    def work(self, scope: Scope) -> None:
        super().work(scope)
        if self.chance(0.6):
            self.compute(op.IAdd, self.value, self._int(op.Load, self._local))
            self.emit(op.Store, self._local, self.value)
        self._mark()


def portable(random: Random, size: int, target_env: str, jumps_from_cases: bool = False) -> bytes:
    """WGSL has no words for the jumps from cases, which only a trial of `fix` wants."""
    style = Style(True, True, False, (op.Return,), jumps_from_cases)
    minor_version = min(3, TARGET_ENVS[target_env])
    builder = Compute(minor_version)
    write_functions(_Writer, random, builder, style, size)
    return builder.finish(minor_version)
