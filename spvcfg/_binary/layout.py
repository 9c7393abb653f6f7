"""From decoded instructions to the flat tables of the CFG: functions, blocks and their targets.

native/scan.c fills the same tables, faster; native/spvcfg.h describes them.
"""

from collections.abc import Iterable
from dataclasses import astuple, dataclass, field

from spvcfg._binary import op
from spvcfg._binary.codec import Decoded
from spvcfg._binary.operands import ID_USES
from spvcfg._binary.words import HEADER_WORDS


@dataclass
class FunctionRow:
    start: int
    end: int = 0
    first_block: int = 0
    block_count: int = 0
    has_end: int = 0


@dataclass
class BlockRow:
    start: int
    end: int = 0
    function: int = 0
    merge: int = 0
    terminator: int = 0
    first_target: int = 0


@dataclass
class Tables:
    instructions: list[int] = field(default_factory=list)
    uses: list[int] = field(default_factory=list)
    targets: list[int] = field(default_factory=list)
    unknown: list[int] = field(default_factory=list)
    functions: list[FunctionRow] = field(default_factory=list)
    blocks: list[BlockRow] = field(default_factory=list)

    def flat(self) -> dict[str, list[int]]:
        return {
            **vars(self),
            "functions": [value for row in self.functions for value in astuple(row)],
            "blocks": [value for row in self.blocks for value in astuple(row)],
        }


def use_offsets(instruction: Decoded) -> list[int]:
    uses, offset = [], instruction.offset + 1
    for operand in instruction.operands:
        if operand.kind in ID_USES:
            uses.append(offset)
        offset += operand.word_count
    return uses


def lay_out(instructions: Iterable[Decoded]) -> Tables:
    tables = Tables()
    function: FunctionRow | None = None
    block: BlockRow | None = None
    end = HEADER_WORDS
    for instruction in instructions:
        opcode, start, end = instruction.opcode, end, instruction.end
        uses = use_offsets(instruction)
        tables.instructions.append(start)
        tables.uses += uses
        if not instruction.is_known:
            tables.unknown.append(start)

        if opcode == op.Function:
            function, block = FunctionRow(start, first_block=len(tables.blocks)), None
            tables.functions.append(function)
        if function is None:
            continue
        function.end = end
        if opcode == op.FunctionEnd:
            function.has_end = 1
            function = block = None
        elif opcode == op.Label:
            block = BlockRow(start, 0, len(tables.functions) - 1, first_target=len(tables.targets))
            tables.blocks.append(block)
            function.block_count += 1
        if block is None:
            continue
        block.end = end
        if opcode in (op.SelectionMerge, op.LoopMerge):
            block.merge = start
        elif opcode in op.TERMINATOR:
            if opcode in (op.Branch, op.BranchConditional, op.Switch):
                tables.targets += uses if opcode == op.Branch else uses[1:]
            block.terminator = start
            block = None
    return tables
