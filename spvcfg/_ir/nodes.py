"""Instructions, blocks, functions and the module. Read them here; change them with a rewriter.

They can hold whatever a decodable module does: a block may lack its terminator or have strays
after it, and a function may lack its end. A run is lifted when it is first read.
"""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from itertools import pairwise

from spvcfg._base.caching import cached_property
from spvcfg._base.errors import Error
from spvcfg._binary import op
from spvcfg._binary.named_operands import MERGES, NamedOperands
from spvcfg._binary.words import HEADER_WORDS
from spvcfg._ir.id_positions import id_positions
from spvcfg._module.code import Code
from spvcfg._module.facts import items

MOST_WORDS = 0xFFFF


class RefusedError(Error):
    """A change cannot be made soundly. The message says why."""


class Instruction(NamedOperands):
    """`words[0]` holds the opcode, as in `_module`. `offset` is its place in the input, or 0."""

    __slots__ = ("_code", "_ids", "offset", "opcode", "run", "words")

    def __init__(
        self,
        words: tuple[int, ...],
        ids: tuple[int, ...] | None = None,
        code: Code | None = None,
        offset: int = 0,
        run: Run | None = None,
    ) -> None:
        self.words: tuple[int, ...] = words
        self.opcode = words[0] & 0xFFFF
        self.offset = offset
        self.run = run
        self._ids = ids
        self._code = code

    @property
    def ids(self) -> tuple[int, ...]:
        """The positions of the ids that it is known to use."""
        if self._ids is None and self._code:
            table, start = self._code.use_offsets, self.offset
            first = bisect_left(table, start)
            mine = table[first : bisect_left(table, start + len(self.words), first)]
            self._ids = tuple([offset - start for offset in mine])
        elif self._ids is None:
            self._ids = id_positions(self.words)
        return self._ids

    def take_words_of(self, other: Instruction) -> None:
        self.words, self.opcode, self._ids = other.words, other.opcode, other.ids

    @property
    def label_positions(self) -> tuple[int, ...]:
        if self.opcode in (op.BranchConditional, op.Switch):
            return self.ids[1:]
        return self.ids if self.opcode == op.Branch or self.opcode in MERGES else ()

    @property
    def labels(self) -> list[int]:
        return [self.words[position] for position in self.label_positions]

    @property
    def cases(self) -> list[tuple[tuple[int, ...], int]]:
        """A switch's literals, as words, each with its label."""
        return [(self.words[a + 1 : b], self.words[b]) for a, b in pairwise(self.ids[1:])]

    @property
    def block(self) -> Block:
        if not isinstance(self.run, Block):
            raise RefusedError(f"an {self.name} that is at fault is in no block")
        return self.run


def make(opcode: int, *operands: int) -> Instruction:
    """A switch made here has literals of one word; `make_switch` takes any."""
    if len(operands) >= MOST_WORDS:
        raise RefusedError(f"an instruction would pass the limit of {MOST_WORDS:,} words")
    return Instruction((len(operands) + 1 << 16 | opcode, *operands))


def make_switch(
    selector: int, default: int, cases: Sequence[tuple[Sequence[int], int]] = ()
) -> Instruction:
    operands, ids = [selector, default], [1, 2]
    for literal, label in cases:
        operands += (*literal, label)
        ids.append(len(operands))
    return Instruction(make(op.Switch, *operands).words, tuple(ids))


def make_phi(type_id: int, result: int, pairs: Sequence[tuple[int, int]]) -> Instruction:
    return make(op.Phi, type_id, result, *[word for pair in pairs for word in pair])


class Run:
    """Consecutive instructions. One that is not placed has been taken out of its module.

    `span` is its words in the input, until it is lifted.
    """

    __slots__ = ("_instructions", "_module", "function", "is_placed", "span")

    def __init__(self, module: Module, function: Function | None, span: range | None) -> None:
        self._module, self.function, self.span, self.is_placed = module, function, span, True
        self._instructions: list[Instruction] = []

    @property
    def instructions(self) -> list[Instruction]:
        if self.span:
            self._instructions, self.span = self._module.lift(self, self.span), None
        return self._instructions


class Block(Run):
    """A label, and all that follows it up to the next label or the function's end."""

    __slots__ = ("id",)
    function: Function

    def __init__(self, function: Function, id: int, span: range | None = None) -> None:
        Run.__init__(self, function.module, function, span)
        self.id = id

    @property
    def terminator(self) -> Instruction | None:
        """Its first one. Any instruction after that is misplaced."""
        for instruction in self.instructions:
            if instruction.opcode in op.TERMINATOR:
                return instruction
        return None

    @property
    def last(self) -> Instruction:
        return self.terminator or self.instructions[-1]

    @property
    def merge_instruction(self) -> Instruction | None:
        """Its last before the terminator."""
        found = None
        for instruction in self.instructions:
            if instruction.opcode in MERGES:
                found = instruction
            elif instruction.opcode in op.TERMINATOR:
                break
        return found

    @property
    def phis(self) -> list[Instruction]:
        return [instruction for instruction in self.instructions if instruction.opcode == op.Phi]

    @property
    def targets(self) -> list[int]:
        """The labels that it branches to, each once."""
        terminator = self.terminator
        return list(dict.fromkeys(terminator.labels)) if terminator else []


class Function:
    """`opening` runs from OpFunction to the first label, `closing` from OpFunctionEnd on.

    `span` is its words in the input, until it is cut into runs.
    """

    def __init__(self, module: Module, number: int, span: range) -> None:
        self.module, self._number = module, number
        self.span: range | None = span

    def _cut(self) -> None:
        module, span = self.module, self.span
        if span:
            words, cuts = module.code.words, module.code.block_bounds(self._number)
            end = cuts[-1]
            self._opening = Run(module, self, range(span.start, cuts[0]))
            self._blocks = [Block(self, words[a + 1], range(a, b)) for a, b in pairwise(cuts)]
            self._closing, self.span = Run(module, self, range(end, span.stop)), None
            self._input_starts, self._input_runs = cuts, self.runs

    def input_run_at(self, offset: int) -> Run:
        self._cut()
        return self._input_runs[bisect_right(self._input_starts, offset)]

    @property
    def opening(self) -> Run:
        self._cut()
        return self._opening

    @property
    def blocks(self) -> list[Block]:
        if self.span:
            self._cut()
        return self._blocks

    @property
    def closing(self) -> Run:
        self._cut()
        return self._closing

    @property
    def runs(self) -> list[Run]:
        self._cut()
        return [self._opening, *self._blocks, self._closing]


class Module:
    """`head` is all that comes before the first function."""

    def __init__(self, code: Code, is_big_endian: bool) -> None:
        self.code, self.is_big_endian = code, is_big_endian
        self.header, facts = list(code.words[:HEADER_WORDS]), code.facts
        self._starts = [facts.functions[n].start for n in range(facts.function_count)]
        head, *spans = map(range, [HEADER_WORDS, *self._starts], [*self._starts, len(code.words)])
        self.head = Run(self, None, head)
        self.functions = [Function(self, number, span) for number, span in enumerate(spans)]
        self._input_functions = list(self.functions)
        self._by_offset: dict[int, Instruction] = {}

    @property
    def bound(self) -> int:
        return self.header[3]

    def offsets_in(self, span: range) -> Sequence[int]:
        offsets = self.code.offsets
        return offsets[bisect_left(offsets, span.start) : bisect_left(offsets, span.stop)]

    def lift(self, run: Run, span: range) -> list[Instruction]:
        code, start = self.code, span.start
        words, offsets = tuple(code.words[start : span.stop]), [*self.offsets_in(span), span.stop]
        lifted = [
            Instruction(words[a - start : b - start], None, code, a, run)
            for a, b in pairwise(offsets)
        ]
        self._by_offset.update(zip(offsets, lifted, strict=False))
        return lifted

    def at(self, offset: int) -> Instruction:
        """The instruction that was at an offset of the input."""
        if offset not in self._by_offset:
            number = bisect_right(self._starts, offset)
            run = self._input_functions[number - 1].input_run_at(offset) if number else self.head
            _ = run.instructions
        return self._by_offset[offset]

    @cached_property
    def opaque(self) -> list[Instruction]:
        """Those that the grammar cannot account for. Any of their words may be an id."""
        return [*map(self.at, items(self.code.facts.tables.unknown))]

    @property
    def instructions(self) -> Iterator[Instruction]:
        yield from self.head.instructions
        for function in self.functions:
            for run in function.runs:
                yield from run.instructions
