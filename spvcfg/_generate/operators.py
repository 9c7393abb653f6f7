"""The integer and boolean instructions of generated programs, on Python's integers."""

import operator
from collections.abc import Callable

from spvcfg._binary import op

PLAIN_CONSTANTS = {op.ConstantTrue: 1, op.ConstantFalse: 0, op.ConstantNull: 0}

# The caller cuts each result to 32 bits. An undefined operand, or shift, raises.
OPERATORS: dict[int, Callable[..., int]] = {
    op.IAdd: operator.add,
    op.ISub: operator.sub,
    op.IMul: operator.mul,
    op.UMod: operator.mod,
    op.SNegate: operator.neg,
    op.Not: operator.invert,
    op.BitwiseXor: operator.xor,
    op.BitwiseAnd: operator.and_,
    op.BitwiseOr: operator.or_,
    op.ShiftLeftLogical: lambda bits, shift: bits << range(32)[shift],
    op.ShiftRightLogical: lambda bits, shift: bits >> range(32)[shift],
    op.IEqual: lambda first, second: first - second == 0,
    op.INotEqual: lambda first, second: first - second != 0,
    op.ULessThan: operator.lt,
    op.UGreaterThanEqual: operator.ge,
    op.LogicalAnd: operator.and_,
    op.LogicalOr: operator.or_,
    op.LogicalEqual: operator.eq,
    op.LogicalNotEqual: operator.ne,
    op.LogicalNot: operator.not_,
    op.ConvertFToU: int,
    op.Bitcast: int,
}
