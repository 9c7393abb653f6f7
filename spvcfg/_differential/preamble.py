"""The declarations that generated modules start with."""

from spvcfg._binary import op
from spvcfg._binary.words import encode_instruction, encode_string

MAIN, VOID, BOOL, INT, LONG, VOID_FN, INT_FN, INT_POINTER, CONDITION, ONE, WIDE = range(1, 12)
FIRST_FREE_ID = WIDE + 1
FUNCTION_STORAGE = 7
_SHADER, _ADDRESSES, _KERNEL, _INT64 = 1, 4, 6, 11
_FRAGMENT_MODEL, _KERNEL_MODEL = 4, 6
_ORIGIN_UPPER_LEFT, _MAXIMALLY_RECONVERGES = 7, 6023


def preamble(is_kernel: bool = False, reconverges: bool = False) -> list[int]:
    name = encode_string("main")
    if is_kernel:
        head = [(op.Capability, c) for c in (_ADDRESSES, _KERNEL, _INT64)]
        modes = [(op.MemoryModel, 2, 2), (op.EntryPoint, _KERNEL_MODEL, MAIN, *name)]
    else:
        head = [(op.Capability, _SHADER), (op.Capability, _INT64)]
        modes = [
            (op.MemoryModel, 0, 1),
            (op.EntryPoint, _FRAGMENT_MODEL, MAIN, *name),
            (op.ExecutionMode, MAIN, _ORIGIN_UPPER_LEFT),
        ]
    extensions = []
    if reconverges:
        extensions.append((op.Extension, *encode_string("SPV_KHR_maximal_reconvergence")))
        modes.append((op.ExecutionMode, MAIN, _MAXIMALLY_RECONVERGES))
    declarations = [
        (op.TypeVoid, VOID),
        (op.TypeBool, BOOL),
        (op.TypeInt, INT, 32, 0),
        (op.TypeInt, LONG, 64, 0),
        (op.TypeFunction, VOID_FN, VOID),
        (op.TypeFunction, INT_FN, INT, INT),
        (op.TypePointer, INT_POINTER, FUNCTION_STORAGE, INT),
        (op.SpecConstantTrue, BOOL, CONDITION),
        (op.SpecConstant, INT, ONE, 1),
        (op.Constant, LONG, WIDE, 1, 1),
    ]
    rows = [*head, *extensions, *modes, *declarations]
    return [word for opcode, *operands in rows for word in encode_instruction(opcode, operands)]
