"""Ranges, congruences and terms that cancel: what can be told of integers and conditions.

A counter is its start plus a multiple of its loop's iteration. Sums of inputs are taken not to
overflow; any other arithmetic that might wrap gives an unknown.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable
from enum import Enum, auto
from functools import cache
from math import inf, isinf, prod
from typing import TypeVar

from spvcfg._analysis.definitions import Calls, Computed, Definitions, Value
from spvcfg._analysis.linear import Linear, Unknown
from spvcfg._analysis.live_blocks import taken_successors
from spvcfg._base.options import LARGEST_WORKGROUP
from spvcfg._binary import op
from spvcfg._binary.enums import BuiltIn, Decoration, StorageClass
from spvcfg._module.code import Code, Instruction
from spvcfg._module.graph import CONTINUE, LOOP, Block, Function
from spvcfg._module.module import Module
from spvcfg._native import lib


class Truth(Enum):
    FALSE, TRUE = auto(), auto()
    UNIFORM = auto()  # one or the other, for the whole workgroup
    UNKNOWN = auto()

    def __invert__(self) -> Truth:
        return {Truth.TRUE: Truth.FALSE, Truth.FALSE: Truth.TRUE}.get(self, self)


# Each as a test of `low - high + bias < 0`: whether its operands are swapped, the bias, and if
# signed.
_ORDERS = {
    op.ULessThan: (False, 0, False),
    op.ULessThanEqual: (False, -1, False),
    op.UGreaterThan: (True, 0, False),
    op.UGreaterThanEqual: (True, -1, False),
    op.SLessThan: (False, 0, True),
    op.SLessThanEqual: (False, -1, True),
    op.SGreaterThan: (True, 0, True),
    op.SGreaterThanEqual: (True, -1, True),
}
_CONSTANTS = range(op.ConstantTrue, op.SpecConstantOp + 1)
_PER_DISPATCH = (
    BuiltIn.WorkgroupId,
    BuiltIn.NumWorkgroups,
    BuiltIn.SubgroupSize,
    BuiltIn.NumSubgroups,
)
_DEEPEST, _LARGEST_FACTOR = 60, 1 << 24
Result = TypeVar("Result")


def _buffer_blocks(code: Code) -> set[int]:
    words = code.words
    return {
        words[at + 1]
        for at in code.offsets_with([op.Decorate])
        if words[at + 2] == Decoration.BufferBlock
    }


def innermost_loop(block: Block | None) -> Block | None:
    """Its header. A continue construct counts as part of its loop."""
    construct = block.innermost if block else None
    while construct and construct.kind not in (LOOP, CONTINUE):
        construct = construct.parent
    return construct.header if construct else None


def is_in_loop(block: Block, header: Block) -> bool:
    """Without a merge block, only what every iteration runs is known to be inside."""
    if not header.merge:
        return bool(header.latch and header.dominates(block) and block.dominates(header.latch))
    return header.structurally_dominates(block) and not header.merge.structurally_dominates(block)


class ValueFacts:
    """Under one entry point.

    With `uses_defaults`, constants that the host has not set count as known. With `may_wrap`,
    nothing is assumed about overflow.
    """

    def __init__(
        self,
        module: Module,
        entry: Instruction,
        uses_defaults: bool = False,
        may_wrap: bool = False,
    ) -> None:
        self.module, self.code, self.entry = module, module.code, entry
        self.definitions = module.once(Definitions, module)
        self.may_wrap, self.constants_used = may_wrap, set[int]()
        self.uses_defaults = uses_defaults and not self._has_placeholder_size()
        self.runnable = cache(self._runnable)
        self._known: dict[Hashable, object] = {}
        self._depth = 0
        self.has_given_up = False  # on a computation that is too long to follow

    def _remembered(self, key: Hashable, find: Callable[[], Result], otherwise: Result) -> Result:
        """`otherwise` also answers for a value that depends on itself, or lies too deep."""
        if key not in self._known:
            if self._depth >= _DEEPEST:
                self.has_given_up = True
                return otherwise
            self._known[key], self._depth = otherwise, self._depth + 1
            self._known[key], self._depth = find(), self._depth - 1
        return self._known[key]  # type: ignore[return-value]

    def _constant(self, value: Value) -> int | None:
        it = self.definitions.instruction(value)
        if not it or it.opcode not in _CONSTANTS or len(value.path) > 1:
            return None
        found = lib.cfg_constant_under(
            self.module.facts, self.entry.offset, it.result, sum(value.path)
        )
        if self.uses_defaults and it.opcode >= op.SpecConstantTrue:
            self.constants_used |= self.module.host.settable_in(it.result)
        return (
            found.bits if found.is_known and (self.uses_defaults or not found.is_default) else None
        )

    def width(self, id: int) -> int:
        kind = self.code.type_of(id)
        kind = (
            self.code.definition(kind.words[2]) if kind and kind.opcode == op.TypeVector else kind
        )
        return min(kind.width, 64) if kind and kind.opcode == op.TypeInt else 0

    # Integers

    def _has_placeholder_size(self) -> bool:
        """Then the other defaults are placeholders too."""
        found = [
            lib.cfg_size_under(self.module.facts, self.entry.offset, axis) for axis in range(3)
        ]
        return all(each.bits <= 1 for each in found) and any(each.is_default for each in found)

    def _size(self, axis: int) -> int | None:
        found = [
            lib.cfg_size_under(self.module.facts, self.entry.offset, each) for each in range(3)
        ]
        is_placeholder = (
            prod(each.bits for each in found) <= 1 and not self.module.options.workgroup_size
        )
        is_set = found[axis].is_known and not found[axis].is_default and not is_placeholder
        return found[axis].bits if is_set else None

    def _built_in(self, built_in: int, axis: int) -> Linear | None:
        sizes = [self._size(each) for each in range(3)]
        local = [
            Linear.of(Unknown((BuiltIn.LocalInvocationId, i), 0, (size or LARGEST_WORKGROUP) - 1))
            for i, size in enumerate(sizes)
        ]
        if built_in in _PER_DISPATCH:
            return Linear.of(
                Unknown((built_in, axis), int(built_in != BuiltIn.WorkgroupId), inf, True)
            )
        if built_in == BuiltIn.LocalInvocationId:
            return local[axis]
        if built_in == BuiltIn.GlobalInvocationId and (size := sizes[axis]):
            return local[axis].plus(
                Linear.of(Unknown((BuiltIn.WorkgroupId, axis), 0, inf, True)), size
            )
        if built_in == BuiltIn.LocalInvocationIndex and sizes[0] and sizes[1] and sizes[2]:
            return local[0].plus(local[1], sizes[0]).plus(local[2], sizes[0] * sizes[1])
        return Linear.of(Unknown((built_in, axis), 0))

    def holds_settings(self, variable: Instruction) -> bool:
        is_uniform_block = variable.storage_class == StorageClass.Uniform and not self.module.once(
            _buffer_blocks, self.code
        )
        return is_uniform_block or variable.storage_class == StorageClass.PushConstant

    def _loaded(self, load: Instruction, value: Computed) -> Linear | None:
        variable, ids = self.definitions.pointer(load.pointer)
        if not variable or variable.opcode != op.Variable:
            return None
        indexes = [
            self.linear(self.definitions.origin(Computed(id, (), value.calls))) for id in ids
        ]
        if any(index.terms for index in indexes):
            return None
        path = (*(index.constant for index in indexes), *value.path)
        if (built_in := self.code.built_ins.get(variable.result)) is not None:
            return self._built_in(built_in, sum(path) % 3) if sum(path) < 3 else None
        if not self.holds_settings(variable):
            return None
        kind = self.code.type_of(load.result)
        kind = (
            self.code.definition(kind.words[2]) if kind and kind.opcode == op.TypeVector else kind
        )
        is_unsigned = kind and kind.opcode == op.TypeInt and not kind.signedness
        return Linear.of(Unknown((variable.result, path), 0 if is_unsigned else -inf, inf, True))

    def is_uniform(self, number: Linear, at: Block | None) -> bool:
        return all(
            u.is_uniform and (not u.loop or bool(at and is_in_loop(at, u.loop)))
            for u in number.terms
        )

    def _unknown(
        self,
        value: Value,
        *operands: Linear,
        low: float = -inf,
        high: float = inf,
        key: Hashable = None,
    ) -> Linear:
        """Uniform if it is computed from operands that are."""
        block = self.definitions.block_of(value)
        is_uniform = bool(operands) and all(self.is_uniform(each, block) for each in operands)
        loops = {unknown.loop for each in operands for unknown in each.terms if unknown.loop}
        loop = innermost_loop(block) if len(loops) > 1 else next(iter(loops), None)
        return Linear.of(
            Unknown(
                key or value,
                low,
                high,
                is_uniform and bool(loop or not loops),
                loop,
            )
        )

    def _split(self, number: Linear, divisor: int) -> tuple[Linear, Linear] | None:
        """As a quotient and a remainder, if the terms that `divisor` leaves stay below it."""
        whole = number.only(u for u, factor in number.terms.items() if factor % divisor == 0)
        rest = number.plus(whole, -1)
        if isinf(rest.low) or isinf(rest.high) or rest.low // divisor != rest.high // divisor:
            return None
        carried = int(rest.low // divisor)
        quotient = Linear(carried, {u: factor // divisor for u, factor in whole.terms.items()})
        return quotient, rest.plus(Linear(carried), -divisor)

    def _divided(
        self, value: Value, number: Linear, divisor: int, width: int, wants_rest: bool
    ) -> Linear:
        is_natural = self.fits(number, width, False)
        if is_natural and (parts := self._split(number, divisor)):
            return parts[wants_rest]
        key = (wants_rest, number.key, divisor)
        if wants_rest:
            return self._unknown(value, number, low=0, high=divisor - 1, key=key)
        high = number.high if isinf(number.high) else number.high // divisor
        return self._unknown(value, number, low=0, high=high if is_natural else inf, key=key)

    def _arithmetic(self, it: Instruction, value: Computed) -> Linear:
        operands = [self.linear(self.definitions.operand(value, id)) for id in it.words[3:5]]
        a, b, width = operands[0], operands[-1], self.width(it.result)
        by = b.constant if not b.terms and b.constant >= 0 else None
        match it.opcode:
            case op.IAdd | op.ISub:
                return a.plus(b, 1 if it.opcode == op.IAdd else -1)
            case op.IMul if not a.terms or not b.terms:
                return b.times(a.constant) if not a.terms else a.times(b.constant)
            case op.IMul:
                low = 0 if min(a.low, b.low) >= 0 else -inf
                return self._unknown(value, a, b, low=low, key=frozenset((a.key, b.key)))
            case op.ShiftLeftLogical if by is not None and by < width:
                return a.times(1 << by)
            case op.ShiftRightLogical if by is not None and by < width:
                return self._divided(value, a, 1 << by, width, False)
            case op.UDiv | op.UMod if by:
                return self._divided(value, a, by, width, it.opcode == op.UMod)
            case op.BitwiseAnd if by is not None:
                is_low_bits = by & (by + 1) == 0
                return (
                    self._divided(value, a, by + 1, width, True)
                    if is_low_bits
                    else self._unknown(value, a, low=0, high=by)
                )
            case op.Bitcast if self.width(it.words[3]) == width:
                return a
            case op.UConvert | op.SConvert if narrowest := min(self.width(it.words[3]), width):
                is_signed = it.opcode == op.SConvert
                if self.fits(a, narrowest, is_signed) and (narrowest >= 32 or not isinf(a.high)):
                    return a
                return (
                    self._unknown(value, a)
                    if is_signed
                    else self._unknown(
                        value, a, low=0, high=inf if narrowest >= 32 else (1 << narrowest) - 1
                    )
                )
        is_natural = it.opcode in (op.UDiv, op.UMod, op.ShiftRightLogical)
        is_pure = op.SNegate <= it.opcode <= op.SMod or op.ShiftRightLogical <= it.opcode <= op.Not
        return self._unknown(value, *operands * is_pure, low=0 if is_natural else -inf)

    def step_of(self, value: Value) -> tuple[Linear, Linear] | None:
        """For a counter at the header of its loop: its start, and what each iteration adds."""
        header, incoming = self.definitions.block_of(value), self.definitions.incoming(value) or []
        starts = {each for each, parent in incoming if header and not header.dominates(parent)}
        nexts = {each for each, parent in incoming if header and header.dominates(parent)}
        if not header or len(starts) != 1 or len(nexts) != 1 or None in starts | nexts:
            return None
        start, after = starts.pop(), nexts.pop()
        it = self.definitions.instruction(after) if after else None
        if start and after == value:
            return self.linear(start), Linear()
        if (
            not start
            or not it
            or not isinstance(after, Computed)
            or it.opcode not in (op.IAdd, op.ISub)
        ):
            return None
        a, b = (self.definitions.operand(after, id) for id in it.words[3:5])
        other = b if a == value else a if b == value and it.opcode == op.IAdd else None
        return other and (
            self.linear(start),
            self.linear(other).times(1 if it.opcode == op.IAdd else -1),
        )

    def _counter(self, value: Value, start: Linear, step: Linear) -> Linear | None:
        header = self.definitions.block_of(value)
        if not step.terms:
            return start.plus(
                Linear.of(Unknown((header, value.calls), 0, inf, True, header)), step.constant
            )
        if not self.is_uniform(step, header):
            return None
        total = Unknown(value, 0 if step.low >= 0 else -inf, inf, True, header)
        return start.plus(Linear.of(total))

    def _linear(self, value: Value) -> Linear:
        it = self.definitions.instruction(value)
        if (
            it
            and (bits := self._constant(value)) is not None
            and (width := self.width(it.result) or 32 * (bits >> 32 == 0))
        ):
            return Linear(bits - (bits >> width - 1 << width))
        if it and it.opcode in _CONSTANTS:
            return Linear.of(Unknown(value._replace(calls=()), 0, inf, True))
        if not it or it.opcode == op.Phi:
            counted = self.step_of(value)
            return (counted and self._counter(value, *counted)) or self._unknown(value)
        if not isinstance(value, Computed) or not self.width(it.result):
            return self._unknown(value)
        if it.opcode == op.Load:
            return self._loaded(it, value) or self._unknown(value)
        is_arithmetic = (
            op.UConvert <= it.opcode <= op.SMod or op.ShiftRightLogical <= it.opcode <= op.Not
        )
        found = self._arithmetic(it, value) if is_arithmetic else self._unknown(value)
        is_tame = all(abs(each) <= _LARGEST_FACTOR for each in found.terms.values())
        return (
            found
            if is_tame and abs(found.constant) < 1 << self.width(it.result)
            else self._unknown(value, found)
        )

    def linear(self, value: Value) -> Linear:
        """Equal to the value, modulo its width."""
        return self._remembered(value, lambda: self._linear(value), Linear.of(Unknown(value)))

    def fits(self, number: Linear, width: int, is_signed: bool) -> bool:
        """Whether it is the value itself. Terms without a bound are taken not to overflow."""
        low, high = (-(1 << width - 1), 1 << width - 1) if is_signed else (0, 1 << width)
        bounded = number.only(u for u in number.terms if not isinf(u.high - u.low)).plus(
            Linear(number.constant)
        )
        if len(bounded.terms) == len(number.terms):
            return low <= number.low and number.high < high
        return (
            not self.may_wrap
            and width >= 32
            and (is_signed or number.low >= 0)
            and max(-bounded.low, bounded.high) < 1 << 30
        )

    def exact(self, number: Linear, width: int, is_signed: bool, at: Block | None) -> Linear:
        """The value itself; or, if it may have wrapped, an unknown with the range of its type."""
        low = -(1 << width - 1) * is_signed
        if not number.terms:
            return Linear((number.constant - low) % (1 << width) + low)
        if self.fits(number, width, is_signed):
            return number
        return Linear.of(
            Unknown(
                (number.key, is_signed), low, low + (1 << width) - 1, self.is_uniform(number, at)
            )
        )

    # Conditions

    def _is_negative(self, number: Linear, at: Block | None) -> Truth:
        """With `number` as a uniform multiple of m, plus a rest between two multiples."""
        if number.high < 0 or number.low >= 0:
            return Truth.TRUE if number.high < 0 else Truth.FALSE
        uniform = number.only(u for u in number.terms if self.is_uniform(Linear.of(u), at))
        rest, modulus = number.plus(uniform, -1), uniform.modulus
        is_between = (
            modulus
            and not isinf(rest.high - rest.low)
            and rest.low // modulus == rest.high // modulus
        )
        return Truth.UNIFORM if is_between else Truth.UNKNOWN

    def _is_zero(self, number: Linear, width: int, at: Block | None) -> Truth:
        power = min(number.modulus & -number.modulus or 1 << width, 1 << width)
        if number.constant % power or (
            max(-number.low, number.high) < 1 << width and not number.low <= 0 <= number.high
        ):
            return Truth.FALSE
        return (
            Truth.TRUE
            if not number.terms
            else Truth.UNIFORM
            if self.is_uniform(number, at)
            else Truth.UNKNOWN
        )

    def _compared(self, it: Instruction, value: Computed, at: Block | None) -> Truth:
        a, b = (self.linear(self.definitions.operand(value, id)) for id in it.words[3:5])
        if not (width := self.width(it.words[3])):
            return Truth.UNKNOWN
        if it.opcode not in _ORDERS:
            is_equal = self._is_zero(a.plus(b, -1), width, at)
            return is_equal if it.opcode == op.IEqual else ~is_equal
        is_swapped, bias, is_signed = _ORDERS[it.opcode]
        sides = [self.exact(each, width, is_signed, at) for each in (a, b)]
        low, high = reversed(sides) if is_swapped else sides
        return self._is_negative(low.plus(high, -1).plus(Linear(bias)), at)

    def _chosen(self, value: Value, at: Block | None) -> Truth:
        """A bool at the merge block of a selection, as `a && b` makes."""
        block, incoming = self.definitions.block_of(value), self.definitions.incoming(value) or []
        header = block.merge_of if block else None
        if (
            not header
            or header.last.opcode != op.BranchConditional
            or header.is_loop_header
            or len(incoming) != 2
        ):
            return Truth.UNKNOWN
        test, labels = self.of_branch(header, value.calls, at), header.last.words[2:4]
        truths = set[Truth]()
        for each, parent in incoming:
            arm = self.module.graph.block_named(labels[test is Truth.TRUE])  # if it is never taken
            is_dead = (
                test in (Truth.TRUE, Truth.FALSE)
                and arm
                and (parent is header if arm is block else arm.dominates(parent))
            )
            truths.update([] if is_dead else [self.truth(each, at) if each else Truth.UNKNOWN])
        if truths in ({Truth.TRUE}, {Truth.FALSE}):
            return truths.pop()
        is_simple = all(parent is header or parent.id in labels for _, parent in incoming)
        # With two parents, the header's branch alone decides between them, if each arm is one
        # block.
        return (
            Truth.UNIFORM if is_simple and Truth.UNKNOWN not in {test, *truths} else Truth.UNKNOWN
        )

    def _truth(self, value: Value, at: Block | None) -> Truth:
        it = self.definitions.instruction(value)
        if it and it.opcode in _CONSTANTS:
            bits = self._constant(value)
            return Truth.UNIFORM if bits is None else Truth.TRUE if bits else Truth.FALSE
        if not it or it.opcode == op.Phi or not isinstance(value, Computed):
            return self._chosen(value, at)
        if it.opcode in _ORDERS or it.opcode in (op.IEqual, op.INotEqual):
            return self._compared(it, value, at)
        if it.opcode not in (op.LogicalNot, op.LogicalAnd, op.LogicalOr):
            return Truth.UNKNOWN
        truths = {self.truth(self.definitions.operand(value, id), at) for id in it.words[3:]}
        deciding = Truth.TRUE if it.opcode == op.LogicalOr else Truth.FALSE
        found = next(
            each for each in (deciding, Truth.UNKNOWN, Truth.UNIFORM, ~deciding) if each in truths
        )
        return ~found if it.opcode == op.LogicalNot else found

    def truth(self, value: Value, at: Block | None) -> Truth:
        """As the invocations that run a block together see it."""
        return self._remembered((value, at), lambda: self._truth(value, at), Truth.UNKNOWN)

    def of_branch(self, block: Block, calls: Calls = (), at: Block | None = None) -> Truth:
        """Of a switch, only whether it is uniform."""
        if block.last.opcode not in (op.BranchConditional, op.Switch):
            return Truth.TRUE
        value = self.definitions.origin(Computed(block.last.condition, (), calls))
        if block.last.opcode == op.BranchConditional:
            return self.truth(value, at or block)
        return Truth.UNIFORM if self.is_uniform(self.linear(value), at or block) else Truth.UNKNOWN

    def _runnable(self, function: Function, calls: Calls = ()) -> set[Block]:
        found, pending = {function.entry}, [function.entry]
        for block in pending:
            pending += (new := [b for b in self.taken_successors(block, calls) if b not in found])
            found.update(new)
        return found

    def taken_successors(self, block: Block, calls: Calls = ()) -> list[Block]:
        if block.last.opcode == op.Switch:
            return taken_successors(block)
        truth = self.of_branch(block, calls) if block.last.opcode == op.BranchConditional else None
        if truth not in (Truth.TRUE, Truth.FALSE):
            return block.successors
        return [
            each
            for each in block.successors
            if each.id == block.last.words[2 if truth is Truth.TRUE else 3]
        ]
