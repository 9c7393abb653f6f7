"""Recognises a minimum or maximum over the whole workgroup, which each invocation finishes itself:

    words[gl_SubgroupID] = subgroupMax(own);
    barrier();
    for (s = 0; s < gl_NumSubgroups; ++s) own = max(own, words[s]);

It starts from a value that varies, and yet all end with the same one.
"""

import struct
from collections.abc import Iterator
from typing import NamedTuple

from spvcfg._analysis.definitions import Computed, Value
from spvcfg._analysis.linear import Linear
from spvcfg._analysis.value_facts import ValueFacts
from spvcfg._binary import op
from spvcfg._binary.enums import BuiltIn, GroupOperation, StorageClass
from spvcfg._module.code import Instruction
from spvcfg._module.graph import Block
from spvcfg._module.host import FLOAT_FORMATS

# The numbers of GLSL.std.450's FMin to SMax, NMin and NMax, with the same over a subgroup.
_EXTREMES = {
    37: op.GroupNonUniformFMin,
    38: op.GroupNonUniformUMin,
    39: op.GroupNonUniformSMin,
    40: op.GroupNonUniformFMax,
    41: op.GroupNonUniformUMax,
    42: op.GroupNonUniformSMax,
    79: op.GroupNonUniformFMin,
    80: op.GroupNonUniformFMax,
}
COMPARISONS = range(op.IEqual, op.FUnordGreaterThanEqual + 1)


class Fold(NamedTuple):
    """`result = max(result, words[counter])` in a loop."""

    start: Value
    over_subgroup: int  # the opcode of the same operation
    words: int
    counter: Value
    header: Block


def _operands(facts: ValueFacts, value: Value, first: int = 3) -> list[Value]:
    it = facts.definitions.instruction(value)
    ids = it.words[first:] if it else ()
    return [facts.definitions.operand(value, id) for id in ids if isinstance(value, Computed)]


def _shared_word(facts: ValueFacts, pointer: int, value: Value) -> tuple[int, Value] | None:
    variable, indexes = facts.definitions.pointer(pointer)
    if not variable or variable.opcode != op.Variable or not indexes:
        return None
    index = facts.definitions.origin(Computed(indexes[-1], (), value.calls))
    return (variable.result, index) if variable.storage_class == StorageClass.Workgroup else None


def fold_of(facts: ValueFacts, value: Value) -> Fold | None:
    header, incoming = facts.definitions.block_of(value), facts.definitions.incoming(value) or []
    if not header or len(incoming) != 2:
        return None
    (start, _), (after, _) = sorted(incoming, key=lambda pair: header.dominates(pair[1]))
    it = facts.definitions.instruction(after) if after else None
    if not start or not after or not it or it.extended_set != "GLSL.std.450":
        return None
    others = [each for each in _operands(facts, after, 5) if each != value]
    load = facts.definitions.instruction(others[0]) if len(others) == 1 else None
    word = _shared_word(facts, load.pointer, value) if load and load.opcode == op.Load else None
    kind = _EXTREMES.get(it.extended_opcode)
    return Fold(start, kind, *word, header) if word and kind else None


def _is_built_in(number: Linear, built_in: int) -> bool:
    return not number.constant and [(u.key, n) for u, n in number.terms.items()] == [
        ((built_in, 0), 1)
    ]


def _covers_every_subgroup(facts: ValueFacts, fold: Fold) -> bool:
    """It counts from 0 by 1 up to NumSubgroups, and its loop has no other branch."""
    loop = fold.header.heads
    forks = [b for b in fold.header.function.blocks if loop and b in loop and len(b.successors) > 1]
    if len(forks) != 1 or forks[0].last.opcode != op.BranchConditional:
        return False
    test = facts.definitions.origin(Computed(forks[0].last.condition, (), fold.counter.calls))
    it, sides = facts.definitions.instruction(test), _operands(facts, test)
    return (
        facts.step_of(fold.counter) == (Linear(0), Linear(1))
        and bool(it and it.opcode == op.ULessThan)
        and sides[0] == fold.counter
        and _is_built_in(facts.linear(sides[1]), BuiltIn.NumSubgroups)
    )


def _last_stored(facts: ValueFacts, fold: Fold) -> Value | None:
    """What each subgroup put in its own word, with a barrier between that and the fold."""
    code, end, has_barrier = facts.code, fold.header.row.start, False
    offsets = code.offsets_with([op.Store, op.ControlBarrier])
    for at in reversed([at for at in offsets if fold.header.function.start.offset < at < end]):
        it = Instruction(code, at)
        has_barrier |= it.opcode == op.ControlBarrier
        word = _shared_word(facts, it.target, fold.counter) if it.opcode == op.Store else None
        if word and word[0] == fold.words:
            is_own = has_barrier and _is_built_in(facts.linear(word[1]), BuiltIn.SubgroupId)
            return (
                facts.definitions.origin(Computed(it.words[2], (), fold.counter.calls))
                if is_own
                else None
            )
    return None


def _float(facts: ValueFacts, value: Value) -> float | None:
    it = facts.definitions.instruction(value)
    kind = facts.code.type_of(it.result) if it and it.opcode == op.Constant else None
    if not it or not kind or kind.width != 32:
        return None
    return float(struct.unpack(FLOAT_FORMATS[32], it.literal.to_bytes(4, "little"))[0])


def _is_reduction(facts: ValueFacts, fold: Fold, stored: Value) -> bool:
    it = facts.definitions.instruction(stored)
    if not it or it.opcode != fold.over_subgroup or it.words[4] != GroupOperation.Reduce:
        return False
    return fold.start in (stored, *_operands(facts, stored, 5))


def _is_vote(facts: ValueFacts, fold: Fold, stored: Value, test: Value) -> bool:
    """For `max <= limit`, a word may also be `subgroupAll(own <= limit) ? limit : more`."""

    def opcodes(*values: Value) -> list[int | None]:
        return [it.opcode if (it := facts.definitions.instruction(v)) else None for v in values]

    if (
        opcodes(stored, test) != [op.Select, op.FOrdLessThanEqual]
        or fold.over_subgroup != op.GroupNonUniformFMax
    ):
        return False
    (vote, yes, no), limit = _operands(facts, stored), _operands(facts, test)[1]
    if opcodes(vote) != [op.GroupNonUniformAll] or opcodes(
        own_test := _operands(facts, vote)[-1]
    ) != opcodes(test):
        return False
    least, more = _float(facts, limit), _float(facts, no)
    is_more = least is not None and more is not None and more > least
    return _operands(facts, own_test) == [fold.start, limit] and yes == limit and is_more


def folds_tested(
    facts: ValueFacts, block: Block, calls: tuple[int, ...]
) -> Iterator[tuple[Value, int, Fold]]:
    """If a branch compares a fold with something uniform: the test, that operand and the fold."""
    if block.last.opcode != op.BranchConditional:
        return
    test = facts.definitions.origin(Computed(block.last.condition, (), calls))
    it = facts.definitions.instruction(test)
    sides = _operands(facts, test) if it and it.opcode in COMPARISONS else []
    for number, side in enumerate(sides):
        if (
            it
            and (fold := fold_of(facts, side))
            and facts.is_uniform(facts.linear(sides[1 - number]), block)
        ):
            yield test, it.words[3 + number], fold


def is_over_all(facts: ValueFacts, test: Value, fold: Fold) -> bool:
    stored = _last_stored(facts, fold) if _covers_every_subgroup(facts, fold) else None
    return stored is not None and (
        _is_reduction(facts, fold, stored) or _is_vote(facts, fold, stored, test)
    )
