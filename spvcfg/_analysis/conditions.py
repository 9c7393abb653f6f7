"""Whether a branch outcome can be taken, given the tests that were passed on the way to it."""

import operator
from collections.abc import Callable, Iterable, Iterator
from math import inf, isinf
from typing import NamedTuple

from spvcfg._analysis.definitions import Computed, Joined, Value
from spvcfg._analysis.value_facts import ValueFacts
from spvcfg._binary import op
from spvcfg._module.cases import pairs
from spvcfg._module.graph import Block

_LESS, _EQUAL, _GREATER = -1, 0, 1
_ORDERS = frozenset((_LESS, _EQUAL, _GREATER))
_RELATIONS: list[tuple[str, Callable[[int, int], bool]]] = [
    ("LessThanEqual", operator.le),
    ("GreaterThanEqual", operator.ge),
    ("LessThan", operator.lt),
    ("GreaterThan", operator.gt),
    ("NotEqual", operator.ne),
    ("Equal", operator.eq),
]
_MOST_GUARDS, _MOST_TRIES, _MOST_STEPS = 64, 500, 400


class Test(NamedTuple):
    """`left` compares with `right` in one of `orders`. For a bool, `right` stands for false."""

    left: Value
    right: Value | int | None
    orders: frozenset[int]


def _tests(facts: ValueFacts, value: Value, holds: bool) -> Iterator[Test]:
    it = facts.definitions.instruction(value)
    if it and isinstance(value, Computed) and it.opcode == op.LogicalNot:
        yield from _tests(facts, facts.definitions.operand(value, it.words[3]), not holds)
    elif it and isinstance(value, Computed) and op.IEqual <= it.opcode <= op.FUnordGreaterThanEqual:
        relation = next(each for name, each in _RELATIONS if it.name.endswith(name))
        left, right = (facts.definitions.operand(value, id) for id in it.words[3:5])
        orders = frozenset(order for order in _ORDERS if relation(order, 0) == holds)
        yield Test(left, right, orders)
        yield Test(right, left, frozenset(-order for order in orders))
    else:
        yield Test(value, None, frozenset([_GREATER if holds else _EQUAL]))


def tests_of(facts: ValueFacts, fork: Block, arm: Block) -> list[Test]:
    """What holds when a branch takes an edge."""
    last = fork.last
    value = facts.definitions.origin(Computed(last.condition))
    if last.opcode == op.BranchConditional:
        return list(_tests(facts, value, last.true_label == arm.id))
    cases = pairs(last) or []
    if last.default == arm.id:
        return [
            Test(value, literal, _ORDERS - {_EQUAL}) for literal, label in cases if label != arm.id
        ]
    own = [literal for literal, label in cases if label == arm.id]
    return [Test(value, own[0], frozenset([_EQUAL]))] if len(own) == 1 else []


def _guards(facts: ValueFacts, block: Block) -> Iterator[Test]:
    for _ in range(_MOST_GUARDS):
        if not (above := block.dominator):
            return
        if block.predecessor_count == 1 and len(above.first_successors(2)) > 1:
            yield from tests_of(facts, above, block)
        block = above


def _identity(facts: ValueFacts, value: Value | int | None) -> object:
    """Two loads of one input, and two computations of one sum, are one value."""
    if value is None or isinstance(value, int):
        return value
    number = facts.linear(value)
    it = facts.definitions.instruction(value)
    if it and it.opcode == op.Load and not facts.width(it.result):
        variable, indexes = facts.definitions.pointer(it.pointer)
        return variable and variable.result, *indexes, value.path
    return number.key if number.terms else number.constant


def _range(facts: ValueFacts, value: Value) -> tuple[float, float]:
    number, it = facts.linear(value), facts.definitions.instruction(value)
    kind = facts.code.type_of(it.result) if it else None
    is_unsigned = kind and kind.opcode == op.TypeInt and not kind.signedness
    if not isinf(number.high - number.low) and not (is_unsigned and number.low < 0):
        return number.low, number.high
    return 0 if is_unsigned or number.low >= 0 else -inf, inf


def are_consistent(facts: ValueFacts, tests: Iterable[Test]) -> bool:
    """Whether some values pass them all. It tries those near the constants; in doubt, some do."""
    ranges, relations = (
        dict[object, tuple[float, float]](),
        list[tuple[object, object, frozenset[int]]](),
    )
    for left, right, orders in tests:
        keys = _identity(facts, left), _identity(facts, right)
        if any(isinstance(key, int) and not 0 <= key < 1 << 31 for key in keys):
            continue  # how it compares depends on a sign
        for key, side in zip(keys, (left, right), strict=True):
            ranges[key] = (
                (key, key)
                if isinstance(key, int)
                else _range(facts, side)
                if isinstance(side, Computed | Joined)
                else (0, 0)
            )
        relations.append((*keys, orders))
    ends = {int(end) for pair in ranges.values() for end in pair if not isinf(end)} | {0}
    reach = sum(low != high for low, high in ranges.values())
    near = sorted({end + step for end in ends for step in range(-reach, reach + 1)})
    pending, order = (
        [dict[object, int]()],
        sorted(ranges, key=lambda key: ranges[key][0] != ranges[key][1]),
    )
    for _ in range(_MOST_TRIES):
        if not pending:
            return False
        if len(known := pending.pop()) == len(order):
            break
        key, (low, high) = order[len(known)], ranges[order[len(known)]]
        for trial in ({**known, key: each} for each in near if low <= each <= high):
            if all(
                (trial[a] > trial[b]) - (trial[a] < trial[b]) in orders
                for a, b, orders in relations
                if a in trial and b in trial
            ):
                pending.append(trial)
    return True


def _with(facts: ValueFacts, tests: list[Test], new: list[Test]) -> list[Test] | None:
    """Both together, or None if they contradict each other. Only related tests need be searched."""

    def values(test: Test) -> set[object]:
        return {
            key for side in test[:2] if not isinstance(key := _identity(facts, side), int | None)
        }

    related, rest, keys = list(new), tests, set[object]().union(*map(values, new))
    while joined := [test for test in rest if values(test) & keys]:
        related, rest = related + joined, [test for test in rest if test not in joined]
        keys = keys.union(*map(values, joined))
    return [*tests, *new] if are_consistent(facts, related) else None


def _edges_into(
    facts: ValueFacts, block: Block, call: Block | None
) -> Iterator[tuple[Block, list[Test]]]:
    """Each parent with what holds on its edge; for a function's entry, each block that calls it."""
    for parent in block.predecessors:
        if (
            parent.is_reachable
            and not block.dominates(parent)
            and block in facts.taken_successors(parent)
        ):
            yield (
                parent,
                tests_of(facts, parent, block) if len(parent.first_successors(2)) > 1 else [],
            )
    calls = facts.module.calls.to(block.function) if block.is_entry else ()
    callers = [facts.module.graph.block_of(each) for each in calls]
    yield from ((each, []) for each in ([call] if call in callers else callers) if each)


def can_happen(
    facts: ValueFacts,
    block: Block,
    outcomes: Iterable[tuple[Block, Block]] = (),
    call: Block | None = None,
    later: Block | None = None,
) -> bool:
    """Whether an invocation can get to a block, take some edges, and run a `later` block.

    It searches back to the entry point for a path whose tests agree. In doubt there is one.
    """
    edges = list(outcomes)
    if not all(arm in facts.taken_successors(fork) for fork, arm in edges) or (
        later and later not in facts.runnable(later.function)
    ):
        return False
    given = [
        *(test for edge in edges for test in tests_of(facts, *edge)),
        *(_guards(facts, later) if later else ()),
    ]
    pending = [(block, list[Test](), given)]
    for _ in range(_MOST_STEPS):
        if not pending:
            return False
        block, tests, new = pending.pop()
        if (known := _with(facts, tests, new) if new else tests) is None:
            continue
        if block.is_entry and block.function.id in facts.module.settings.entry_point_of:
            break
        pending += ((parent, known, own) for parent, own in _edges_into(facts, block, call))
    return True


def subjects_tested(facts: ValueFacts, fork: Block) -> set[object]:
    sides = (
        side for test in tests_of(facts, fork, fork.first_successors(1)[0]) for side in test[:2]
    )
    values = (side for side in sides if side is not None and not isinstance(side, int))
    return {
        _identity(facts, v)
        for v in values
        if not ((it := facts.definitions.instruction(v)) and it.opcode == op.Constant)
    }
