"""The definition of the binary format, built with `construct`: it parses and it builds."""

import io
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from construct import Computed, Const, FixedSized, Int16ul, Int32ul, Rebuild, Struct, this

from spvcfg._base.errors import MalformedModuleError
from spvcfg._base.text import counted
from spvcfg._binary import op
from spvcfg._binary.names import opcode_name
from spvcfg._binary.operands import ID_USES, RAW, Definitions, Operand, OperandError, Operands
from spvcfg._binary.words import (
    BIG_MAGIC,
    HEADER_WORDS,
    LITTLE_MAGIC,
    MAGICS,
    pack,
    swapped,
    unpack,
)

# Byte order is settled once, at the magic number; these all read little-endian words.
HeaderFormat = Struct(
    "magic" / Const(LITTLE_MAGIC),
    "version" / Int32ul,
    "generator" / Int32ul,
    "bound" / Int32ul,
    "schema" / Int32ul,
)
Framing = Struct("opcode" / Int16ul, "word_count" / Int16ul)
InstructionFormat = Struct(
    "opcode" / Int16ul,
    "word_count" / Rebuild(Int16ul, lambda this: 1 + sum(o.word_count for o in this.operands)),
    "operands" / FixedSized(this.word_count * 4 - 4, Operands()),
    "is_known" / Computed(lambda this: this.get("is_known")),
)

_LAYOUTS: dict[tuple[int, ...], tuple[str, ...]] = {}
_LONGEST_LAYOUT = 64
_ONE_WORD = ID_USES | {"IdResult", "LiteralInteger"}
_PLAIN_MERGES = {op.SelectionMerge: 3, op.LoopMerge: 4}  # at this length they end with the mask

_TRUNCATED = "check that the file was written, and copied, whole and in binary mode"


class Header(NamedTuple):
    version: int
    generator: int
    bound: int
    schema: int
    is_big_endian: bool


class Decoded(NamedTuple):
    """An instruction; not `known` if it holds an opcode or enumerant that the grammar lacks."""

    offset: int  # in words
    opcode: int
    operands: Sequence[Operand]
    is_known: bool = True

    @property
    def result_id(self) -> int | None:
        for kind, value in self.operands[:2]:
            if kind == "IdResult":
                return int(value)
        return None

    @property
    def end(self) -> int:
        return self.offset + 1 + sum(operand.word_count for operand in self.operands)


def parse_header(data: bytes, max_id_bound: int) -> Header:
    if data[:4] not in MAGICS:
        if data and (LITTLE_MAGIC.startswith(data) or BIG_MAGIC.startswith(data)):
            raise MalformedModuleError("the module is truncated in its first word", 0, _TRUNCATED)
        raise MalformedModuleError("not SPIR-V: it does not begin with the magic number 0x07230203")
    if len(data) < 4 * HEADER_WORDS:
        message = f"the module is truncated at byte {len(data)}, inside its 20-byte header"
        raise MalformedModuleError(message, len(data), _TRUNCATED)
    is_big = data[:4] == BIG_MAGIC
    head = data[: 4 * HEADER_WORDS]
    fields = HeaderFormat.parse(swapped(head) if is_big else head)
    if fields.version & 0xFFFF00FF != 0x10000:
        raise MalformedModuleError(f"the version word {fields.version:#010x} is not SPIR-V 1.x", 4)
    if fields.bound > max_id_bound:
        message = f"the id bound {fields.bound:,} is past the limit of {max_id_bound:,}"
        raise MalformedModuleError(message, 12, "compact the ids, or raise --max-id-bound")
    return Header(fields.version, fields.generator, fields.bound, fields.schema, is_big)


def _decoded(fields: Any, offset: int) -> Decoded:
    return Decoded(offset, fields.opcode, fields.operands, fields.is_known)


def parse_instruction(words: Sequence[int], offset: int, definitions: Definitions) -> Decoded:
    """Decode an instruction that a decoder has already accepted.

    Most are laid out by opcode and length alone, so what `construct` found for one holds for all.
    """
    opcode = words[0] & 0xFFFF
    form = (words[0], words[-1]) if _PLAIN_MERGES.get(opcode) == len(words) else (words[0],)
    if (kinds := _LAYOUTS.get(form)) is not None:
        return Decoded(offset, opcode, [*map(Operand, kinds, words[1:])])
    found = _decoded(InstructionFormat.parse(pack(words), definitions=definitions), offset)
    kinds = tuple(operand.kind for operand in found.operands)
    is_fixed = _ONE_WORD.issuperset(kinds[:-1] if len(form) > 1 else kinds) and RAW not in kinds
    if is_fixed and found.is_known and len(words) < _LONGEST_LAYOUT:
        _LAYOUTS[form] = kinds
    return found


def _check_framing(data: bytes, start: int) -> int:
    """Return the end of the instruction at a byte offset."""
    left = len(data) - start
    if data[start] in (0, 0xFF) and data.count(data[start], start) == left:
        message = f"padding after the end of the module: {counted(left, 'byte')} from byte {start}"
        raise MalformedModuleError(message, start, "store, and pass on, the module's exact size")
    if left < 4:
        message = (
            f"the module is truncated or padded: {counted(left, 'stray byte')} at byte {start}"
        )
        raise MalformedModuleError(message, start, _TRUNCATED)
    if data.startswith(LITTLE_MAGIC, start):
        message = f"a second module begins at byte {start}"
        raise MalformedModuleError(message, start, "keep one module in a file, or link them")
    frame = Framing.parse(data[start : start + 4])
    name, size = opcode_name(frame.opcode), 4 * frame.word_count
    if size == 0:
        raise MalformedModuleError(f"{name} at byte {start} has a word count of 0", start)
    if size > left:
        message = f"the module is truncated: {name} at byte {start} needs {size} bytes, has {left}"
        raise MalformedModuleError(message, start, _TRUNCATED)
    return int(start + size)


def _check_result(instruction: Decoded, bound: int, definitions: Definitions) -> None:
    result, start = instruction.result_id, 4 * instruction.offset
    if result is None or (0 < result < bound and not definitions(result)):
        return
    why = "which is already defined" if 0 < result < bound else f"but ids run from 1 to {bound - 1}"
    message = f"{opcode_name(instruction.opcode)} at byte {start} defines %{result}, {why}"
    raise MalformedModuleError(message, start)


def parse_instructions(
    data: bytes, header: Header, offset: int = HEADER_WORDS, earlier: Definitions | None = None
) -> Iterator[Decoded]:
    """Decode from a word offset to the end. `earlier` knows the definitions before that offset."""
    if header.is_big_endian:
        data = swapped(data)
    spans: dict[int, slice] = {}

    def definitions(result: int) -> Sequence[int]:
        if result in spans:
            return unpack(data[spans[result]])
        return earlier(result) if earlier else ()

    # GreedyRange would silently drop a truncated last instruction.
    stream, start = io.BytesIO(data), 4 * offset
    stream.seek(start)
    while start < len(data):
        end = _check_framing(data, start)
        try:
            fields = InstructionFormat.parse_stream(stream, definitions=definitions)
        except OperandError as error:
            name = opcode_name(Framing.parse(data[start : start + 4]).opcode)
            raise MalformedModuleError(f"{name} at byte {start} {error}", start) from None
        instruction = _decoded(fields, start // 4)
        _check_result(instruction, header.bound, definitions)
        if instruction.result_id:
            spans[instruction.result_id] = slice(start, end)
        yield instruction
        start = end
