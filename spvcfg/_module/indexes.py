"""The C core's indexes, each with the type of its subjects and the whole that it picks them from.

An index is only a filter. An unfiltered module gives every subject in its place, without asking
the filter, so that a subject which the filter wrongly omits makes a difference.
"""

from collections.abc import Callable, Collection, Iterable, Iterator
from functools import partial
from typing import Any, Generic, TypeVar

from spvcfg._binary import op
from spvcfg._binary.named_operands import MERGES
from spvcfg._module.code import Instruction, Use
from spvcfg._module.facts import copied, items
from spvcfg._module.graph import Block, Edge, Function, Graph
from spvcfg._native import ffi, lib

Subject = TypeVar("Subject")
Whole = Callable[[Graph], Iterable[Subject]]


class Index(Generic[Subject]):
    """`subjects_in` gives the function that makes a subject of an item of the C core's list."""

    def __init__(
        self,
        number: int,
        whole: Whole[Subject],
        subjects_in: Callable[[Graph], Callable[[int], Subject]],
        function_of: Callable[[Graph, Subject], Function | None],
    ) -> None:
        self.number, self.whole = number, whole
        self.subjects_in, self.function_of = subjects_in, function_of

    def listed(self, graph: Graph, wanted: int) -> Iterator[tuple[Subject, int]]:
        """The subjects that have a wanted symptom, each with all of its own."""
        facts, number = graph.facts, self.number
        room: Any = ffi.new("uint32_t[]", 2 * facts.indexes[number].count)
        pairs = copied(room, lib.cfg_list_suspects(facts, number, wanted, room))
        return zip(map(self.subjects_in(graph), pairs[::2]), pairs[1::2])  # noqa: B905


class Symptom:
    """Tells apart the subjects of an index that many rules share. See `cfg_symptom`."""

    ANY = lib.CFG_LISTED
    DETACHED, RARE_CONTROL = lib.CFG_DETACHED, lib.CFG_RARE_CONTROL
    MERGES_AT_HEADER, MERGES_AT_CONTINUE = lib.CFG_MERGES_AT_HEADER, lib.CFG_MERGES_AT_CONTINUE
    WEIGHTS, EQUAL_LABELS = lib.CFG_WEIGHTS, lib.CFG_EQUAL_LABELS
    ODD_CONDITION = lib.CFG_ODD_CONDITION
    STRAY_MERGE, STRAY_CONTINUE = lib.CFG_STRAY_MERGE, lib.CFG_STRAY_CONTINUE
    LATCH_COUNT, STRAY_LATCH = lib.CFG_LATCH_COUNT, lib.CFG_STRAY_LATCH
    AVOIDED_LATCH, MERGES_OUTSIDE = lib.CFG_AVOIDED_LATCH, lib.CFG_MERGES_OUTSIDE
    STRAY_CASE, LISTED_APART = lib.CFG_STRAY_CASE, lib.CFG_LISTED_APART
    ODD_FALL_THROUGH, SHARED_FALL_THROUGH = lib.CFG_ODD_FALL_THROUGH, lib.CFG_SHARED_FALL_THROUGH
    LEAVES, LEAVES_CONTINUE, ENTERS = lib.CFG_LEAVES, lib.CFG_LEAVES_CONTINUE, lib.CFG_ENTERS
    TO_CONTINUE, WITHIN_SWITCH = lib.CFG_TO_CONTINUE, lib.CFG_WITHIN_SWITCH


def _instructions(number: int, whole: Whole[Instruction]) -> Index[Instruction]:
    return Index(number, whole, lambda graph: partial(Instruction, graph.code), Graph.function_of)


def _with_opcode(number: int, opcodes: Collection[int]) -> Index[Instruction]:
    return _instructions(number, lambda graph: graph.code.with_opcodes(opcodes))


def _label_operands(graph: Graph) -> list[Use]:
    naming = graph.code.with_opcodes([op.Branch, *_FORKS, *MERGES])
    return [use for instruction in naming for use in instruction.uses if use.is_label_operand]


def _uses(number: int, whole: Whole[Use] = lambda graph: graph.code.uses) -> Index[Use]:
    return Index(
        number,
        whole,
        lambda graph: graph.code.use_at,
        lambda graph, use: graph.function_of(use.instruction),
    )


def _functions(number: int) -> Index[Function]:
    return Index(number, lambda g: g.functions, lambda g: g.function, lambda _, each: each)


def _blocks(number: int, fits: Callable[[Block], object] = lambda block: True) -> Index[Block]:
    return Index(
        number, lambda g: filter(fits, g.blocks), lambda g: g.block, lambda _, b: b.function
    )


def _edges(number: int) -> Index[Edge]:
    def whole(graph: Graph) -> Iterator[Edge]:
        return (Edge(block, target) for block in graph.blocks for target in block.successors)

    return Index(number, whole, lambda graph: graph.edge, lambda _, edge: edge.source.function)


def _unread(graph: Graph) -> list[Instruction]:
    return [Instruction(graph.code, offset) for offset in items(graph.facts.tables.unknown)]


def _closing_calls(graph: Graph) -> Iterator[Instruction]:
    """The back edges of a search of the call graph, which starts from each function in turn."""
    calls: dict[Function | None, list[Instruction]] = {}
    for call in graph.code.with_opcodes([op.FunctionCall]):
        calls.setdefault(graph.function_of(call), []).append(call)
    is_open: dict[Function, bool] = {}
    for root in graph.functions:
        stack = [] if root in is_open else [(root, iter(calls.get(root, ())))]
        while stack:
            caller, rest = stack[-1]
            is_open[caller], following = True, next(rest, None)
            callee = following and graph.function_named(following.callee)
            if not following:
                is_open[stack.pop()[0]] = False
            elif callee and callee not in is_open:
                stack.append((callee, iter(calls.get(callee, ()))))
            elif callee and is_open[callee]:
                yield following


_FORKS = (op.BranchConditional, op.Switch)

ODD_MODULES = Index[None](
    lib.CFG_ODD_MODULES, lambda _: [None], lambda _: lambda _: None, lambda *_: None
)

UNKNOWN = _instructions(lib.CFG_UNKNOWN, _unread)
MISPLACED = _instructions(lib.CFG_MISPLACED, lambda graph: graph.code.instructions)
LATE_PHIS = _with_opcode(lib.CFG_LATE_PHIS, [op.Phi])
ODD_VARIABLES = _with_opcode(lib.CFG_ODD_VARIABLES, [op.Variable, op.UntypedVariableKHR])
ODD_MERGES = _with_opcode(lib.CFG_ODD_MERGES, MERGES)
SHARED_MERGES = _with_opcode(lib.CFG_SHARED_MERGES, MERGES)
ODD_CONDITIONALS = _with_opcode(lib.CFG_ODD_CONDITIONALS, [op.BranchConditional])
ODD_SELECTORS = _with_opcode(lib.CFG_ODD_SELECTORS, [op.Switch])
ODD_RETURNS = _with_opcode(lib.CFG_ODD_RETURNS, [op.Return, op.ReturnValue])
SPECIAL_EXITS = _with_opcode(lib.CFG_SPECIAL_EXITS, op.TERMINATOR)
LOOP_HINTS = _with_opcode(lib.CFG_LOOP_HINTS, [op.LoopControlINTEL])
OPAQUE_PHIS = _with_opcode(lib.CFG_OPAQUE_PHIS, [op.Phi])
MISMATCHING_PHIS = _with_opcode(lib.CFG_MISMATCHING_PHIS, [op.Phi])
ODD_CALLS = _with_opcode(lib.CFG_ODD_CALLS, [op.FunctionCall])
CYCLE_CALLS = _instructions(lib.CFG_CYCLE_CALLS, _closing_calls)

EARLY_USES = _uses(lib.CFG_EARLY_USES)
STRAY_TARGETS = _uses(lib.CFG_STRAY_TARGETS, _label_operands)
FOREIGN_USES = _uses(lib.CFG_FOREIGN_USES)
UNDOMINATED_USES = _uses(lib.CFG_UNDOMINATED_USES)

ODD_FUNCTIONS = _functions(lib.CFG_ODD_FUNCTIONS)
DEEP_FUNCTIONS = _functions(lib.CFG_DEEP_FUNCTIONS)

OPEN_BLOCKS = _blocks(lib.CFG_OPEN_BLOCKS)
EARLY_BLOCKS = _blocks(lib.CFG_EARLY_BLOCKS)
ODD_HEADERS = _blocks(lib.CFG_ODD_HEADERS, lambda block: block.row.merge)
ODD_SWITCHES = _blocks(lib.CFG_ODD_SWITCHES, lambda b: b.merge and b.last.opcode == op.Switch)
UNMERGED_FORKS = _blocks(lib.CFG_UNMERGED_FORKS)
PLAIN_JOINS = _blocks(lib.CFG_PLAIN_JOINS)

ODD_SHAPES = _blocks(lib.CFG_ODD_SHAPES)

ENTRY_EDGES = _edges(lib.CFG_ENTRY_EDGES)
ODD_BACK_EDGES = _edges(lib.CFG_ODD_BACK_EDGES)
CROSSING_EDGES = _edges(lib.CFG_CROSSING_EDGES)
