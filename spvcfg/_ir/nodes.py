"""Instructions, blocks, functions and the module. Read them here; change them with a rewriter.

They can hold whatever a decodable module does: a block may lack its terminator or have strays
after it, and a function may lack its end. A function is lifted when it is first touched.
"""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import pairwise

from spvcfg._base.errors import Error
from spvcfg._binary import op
from spvcfg._binary.words import HEADER_WORDS, MAGIC
from spvcfg._cfg.code import Code
from spvcfg._cfg.facts import items
from spvcfg._ir.forms import id_positions

MOST_WORDS = 0xFFFF
MERGES = (op.SelectionMerge, op.LoopMerge)
BRANCHES = (op.Branch, op.BranchConditional, op.Switch)


class RefusedError(Error):
    """A change cannot be made soundly. The message says why."""


class Instruction:
    """`words[0]` holds the opcode, as in `_cfg`. `offset` is its place in the input, or 0."""

    __slots__ = ("_code", "_ids", "offset", "opcode", "run", "words")

    def __init__(
        self,
        words: tuple[int, ...],
        ids: tuple[int, ...] | None = None,
        code: Code | None = None,
        offset: int = 0,
    ) -> None:
        self.words = words
        self.opcode = words[0] & 0xFFFF
        self.offset = offset
        self.run: Run | None = None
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

    @property
    def result_position(self) -> int:
        return 0 if self.opcode not in op.DEFINES else 2 if self.opcode in op.TYPED else 1

    @property
    def result_id(self) -> int | None:
        position = self.result_position
        return self.words[position] if position else None

    @property
    def label_positions(self) -> tuple[int, ...]:
        if self.opcode in (op.BranchConditional, op.Switch):
            return self.ids[1:]
        return self.ids if self.opcode == op.Branch or self.opcode in MERGES else ()

    @property
    def labels(self) -> list[int]:
        return [self.words[position] for position in self.label_positions]

    @property
    def pairs(self) -> list[tuple[int, int]]:
        """A phi's values, each with its parent."""
        return list(zip(self.words[3::2], self.words[4::2], strict=False))

    @property
    def cases(self) -> list[tuple[tuple[int, ...], int]]:
        """A switch's literals, as words, each with its label."""
        return [(self.words[a + 1 : b], self.words[b]) for a, b in pairwise(self.ids[1:])]

    @property
    def block(self) -> Block:
        assert isinstance(self.run, Block)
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
    """Consecutive instructions. One that is not placed has been taken out of its module."""

    __slots__ = ("function", "instructions", "is_placed")

    def __init__(self, function: Function | None, instructions: list[Instruction]) -> None:
        self.function = function
        self.instructions = instructions
        self.is_placed = True
        for instruction in instructions:
            instruction.run = self


class Block(Run):
    """A label, and all that follows it up to the next label or the function's end."""

    __slots__ = ("id",)
    function: Function

    def __init__(self, function: Function, instructions: list[Instruction]) -> None:
        Run.__init__(self, function, instructions)
        self.id = instructions[0].words[1]

    @property
    def terminator(self) -> Instruction | None:
        """Its first; whatever follows that is a stray."""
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
    """`opening` runs from OpFunction to the first label, `closing` from OpFunctionEnd on."""

    def __init__(self, module: Module, span: range | None, opening: Sequence[Instruction] = ()):
        self.module = module
        self.span = span  # its words in the input, until it is lifted
        self._opening, self._closing = Run(self, list(opening)), Run(self, [])
        self._blocks: list[Block] = []

    def _lifted(self) -> Function:
        if self.span:
            instructions, self.span = self.module.lift(self.span), None
            opcodes = [instruction.opcode for instruction in instructions]
            end = opcodes.index(op.FunctionEnd) if op.FunctionEnd in opcodes else len(opcodes)
            cuts = [*(at for at in range(end) if opcodes[at] == op.Label), end]
            self._opening = Run(self, instructions[: cuts[0]])
            self._blocks = [Block(self, instructions[a:b]) for a, b in pairwise(cuts)]
            self._closing = Run(self, instructions[end:])
        return self

    @property
    def opening(self) -> Run:
        return self._lifted()._opening

    @property
    def blocks(self) -> list[Block]:
        return self._lifted()._blocks if self.span else self._blocks

    @property
    def closing(self) -> Run:
        return self._lifted()._closing

    @property
    def runs(self) -> list[Run]:
        return [self.opening, *self.blocks, self.closing]


class Module:
    """`head` is all that comes before the first function. Without `code`, it starts empty."""

    def __init__(self, code: Code | None = None, is_big_endian: bool = False) -> None:
        self.code = code
        self.is_big_endian = is_big_endian
        self.header = list(code.words[:HEADER_WORDS]) if code else [MAGIC, 0x10000, 0, 1, 0]
        count = code.facts.function_count if code else 0
        self._starts = [code.facts.functions[n].start for n in range(count)] if code else []
        end = len(code.words) if code else HEADER_WORDS
        head, *spans = map(range, [HEADER_WORDS, *self._starts], [*self._starts, end])
        self.head_span: range | None = head
        self.functions = [Function(self, span) for span in spans]
        self._input_functions = list(self.functions)
        self._by_offset: dict[int, Instruction] = {}

    @property
    def bound(self) -> int:
        return self.header[3]

    @cached_property
    def head(self) -> Run:
        span, self.head_span = self.head_span, None
        return Run(None, self.lift(span) if span else [])

    def offsets_in(self, span: range) -> Sequence[int]:
        offsets = self.code.offsets if self.code else ()
        return offsets[bisect_left(offsets, span.start) : bisect_left(offsets, span.stop)]

    def lift(self, span: range) -> list[Instruction]:
        code, start = self.code, span.start
        assert code
        words, offsets = tuple(code.words[start : span.stop]), [*self.offsets_in(span), span.stop]
        lifted = [
            Instruction(words[a - start : b - start], None, code, a) for a, b in pairwise(offsets)
        ]
        self._by_offset.update(zip(offsets, lifted, strict=False))
        return lifted

    def at(self, offset: int) -> Instruction:
        """The instruction that was at an offset of the input."""
        if offset not in self._by_offset:
            number = bisect_right(self._starts, offset)
            _ = self._input_functions[number - 1].blocks if number else self.head
        return self._by_offset[offset]

    @cached_property
    def opaque(self) -> list[Instruction]:
        """Those that the grammar cannot account for. Any of their words may be an id."""
        return [*map(self.at, items(self.code.facts.tables.unknown))] if self.code else []

    @property
    def instructions(self) -> Iterator[Instruction]:
        yield from self.head.instructions
        for function in self.functions:
            for run in function.runs:
                yield from run.instructions
