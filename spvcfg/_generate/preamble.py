"""The declarations that generated modules start with."""

from functools import cache

from spvcfg._binary import op
from spvcfg._binary.enums import (
    AddressingModel,
    Capability,
    ExecutionMode,
    ExecutionModel,
    MemoryModel,
    StorageClass,
)
from spvcfg._binary.words import encode_string
from spvcfg._ir.builder import Builder
from spvcfg._ir.nodes import Instruction, make
from spvcfg._native import lib

MAIN, VOID, BOOL = lib.CFG_ID_MAIN, lib.CFG_ID_VOID, lib.CFG_ID_BOOL
INT, LONG, INT_POINTER = lib.CFG_ID_INT, lib.CFG_ID_LONG, lib.CFG_ID_INT_POINTER
VOID_FN, INT_FN = lib.CFG_ID_VOID_FN, lib.CFG_ID_INT_FN
CONDITION, ONE, WIDE = lib.CFG_ID_CONDITION, lib.CFG_ID_ONE, lib.CFG_ID_WIDE
FIRST_FREE_ID = WIDE + 1


def _declarations(is_kernel: bool, reconverges: bool, has_wide: bool) -> list[Instruction]:
    name = encode_string("main")
    if is_kernel:
        capabilities = [Capability.Addresses, Capability.Kernel]
        modes = [
            make(op.MemoryModel, AddressingModel.Physical64, MemoryModel.OpenCL),
            make(op.EntryPoint, ExecutionModel.Kernel, MAIN, *name),
        ]
    else:
        capabilities = [Capability.Shader]
        modes = [
            make(op.MemoryModel, AddressingModel.Logical, MemoryModel.GLSL450),
            make(op.EntryPoint, ExecutionModel.Fragment, MAIN, *name),
            make(op.ExecutionMode, MAIN, ExecutionMode.OriginUpperLeft),
        ]
    if reconverges:
        modes.insert(0, make(op.Extension, *encode_string("SPV_KHR_maximal_reconvergence")))
        modes.append(make(op.ExecutionMode, MAIN, ExecutionMode.MaximallyReconvergesKHR))
    return [
        *(make(op.Capability, capability) for capability in capabilities),
        *[make(op.Capability, Capability.Int64)] * has_wide,
        *modes,
        make(op.TypeVoid, VOID),
        make(op.TypeBool, BOOL),
        make(op.TypeInt, INT, 32, 0),
        *[make(op.TypeInt, LONG, 64, 0)] * has_wide,
        make(op.TypeFunction, VOID_FN, VOID),
        make(op.TypeFunction, INT_FN, INT, INT),
        make(op.TypePointer, INT_POINTER, StorageClass.Function, INT),
        make(op.SpecConstantTrue, BOOL, CONDITION),
        make(op.SpecConstant, INT, ONE, 1),
        *[make(op.Constant, LONG, WIDE, 1, 1)] * has_wide,
    ]


@cache
def _head(*features: bool) -> list[int]:
    return [word for each in _declarations(*features) for word in each.words]


def begin(is_kernel: bool = False, reconverges: bool = False, has_wide: bool = False) -> Builder:
    """LONG and WIDE are declared only if it `has_wide`."""
    return Builder(FIRST_FREE_ID, _head(is_kernel, reconverges, has_wide))
