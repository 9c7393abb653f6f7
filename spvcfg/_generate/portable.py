"""Compute shaders in the subset that WebGPU takes, which end, and which write their path.

This has their declarations; native/generate/portable.c says what they compute.
"""

from functools import cache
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
from spvcfg._generate.dice import Dice, drawing_from
from spvcfg._generate.programs import Style, Writer, with_version
from spvcfg._ir.builder import Builder
from spvcfg._native import lib

INVOCATIONS, WORDS = lib.CFG_PORTABLE_INVOCATIONS, 128
_ARRAY, _BLOCK = lib.CFG_ID_ARRAY, lib.CFG_ID_BLOCK
_TO_BLOCK, _TO_INPUT = lib.CFG_ID_BLOCK_POINTER, lib.CFG_ID_INPUT_POINTER
POINTER, BUFFER, INDEX = lib.CFG_ID_CELL_POINTER, lib.CFG_ID_BUFFER, lib.CFG_ID_INDEX


class Compute(Builder):
    """A compute shader with an array of words at binding 0, and its invocation's index."""

    def __init__(self, minor_version: int = 3) -> None:
        super().__init__(INDEX + 1)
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


@cache
def _writer(minor_version: int, jumps_from_cases: bool) -> Writer:
    style = Style(
        is_portable=True,
        has_merges=True,
        has_dead_code=True,
        has_wide=False,
        has_jumps_from_cases=jumps_from_cases,
    )
    return Writer(Compute(minor_version), style, [op.Return])


def portable_program(
    dice: Dice, size: int, target_env: str, jumps_from_cases: bool = False
) -> bytes:
    """WGSL has no words for the jumps from cases, which only a trial of `fix` wants."""
    minor_version = min(3, TARGET_ENVS[target_env])
    return with_version(_writer(minor_version, jumps_from_cases).write(dice, size), minor_version)


def portable(random: Random, size: int, target_env: str, jumps_from_cases: bool = False) -> bytes:
    with drawing_from(random) as dice:
        return portable_program(dice, size, target_env, jumps_from_cases)
