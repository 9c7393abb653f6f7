"""A module as a sequence of instructions, with ids and their names."""

from __future__ import annotations

import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from typing import TYPE_CHECKING, Any

from spvcfg._base.caching import cached_property
from spvcfg._base.text import clipped, printable
from spvcfg._binary import op
from spvcfg._binary.enums import Decoration
from spvcfg._binary.grammar import INSTRUCTIONS
from spvcfg._binary.named_operands import NamedOperands
from spvcfg._binary.templates import assembly_text
from spvcfg._binary.words import decode_string
from spvcfg._module.facts import copied, integers, items
from spvcfg._native import ffi, lib

if TYPE_CHECKING:
    from spvcfg._binary.codec import Decoded
    from spvcfg._native import cfg_module

SHADER_DEBUG_INFO = "NonSemantic.Shader.DebugInfo."
OLD_DEBUG_INFO = ("OpenCL.DebugInfo.100", "DebugInfo")
_UNCONDITIONAL = {
    op.ConditionalCapabilityINTEL: op.Capability,
    op.ConditionalExtensionINTEL: op.Extension,
    op.ConditionalEntryPointINTEL: op.EntryPoint,
}
_BLOCK_WORDS = ffi.sizeof("cfg_block") // 4
_ODD_CHARACTER = re.compile(r"[^\w.]")
_EXTENDED = (op.ExtInst, op.ExtInstWithForwardRefsKHR)


@lru_cache(maxsize=64)
def _table(opcodes: frozenset[int]) -> Any:
    table = bytearray(1 << 16)
    for opcode in opcodes:
        table[opcode] = 1
    return bytes(table)


ACCESS_CHAINS = op.AccessChain, op.InBoundsAccessChain


class Instruction(NamedOperands):
    """`words[0]` holds the opcode, so `words[1]` is the first operand."""

    __slots__ = ("code", "offset", "opcode", "words")

    def __init__(self, code: Code, offset: int) -> None:
        first = code.words[offset]
        self.code = code
        self.offset = offset
        self.opcode = first & 0xFFFF
        self.words = code.words[offset : offset + (first >> 16)]

    @property
    def is_known(self) -> bool:
        """Whether the grammar has its opcode."""
        return self.opcode in INSTRUCTIONS

    @property
    def end(self) -> int:
        return self.offset + len(self.words)

    @property
    def next(self) -> Instruction | None:
        return Instruction(self.code, self.end) if self.end < len(self.code.words) else None

    @property
    def type_id(self) -> int | None:
        """The type of the value that it defines. A function has a result type, but is no value."""
        return self.words[1] if self.opcode in op.TYPED and self.opcode != op.Function else None

    @property
    def extended_set(self) -> str:
        """The name of the set that an extended instruction belongs to; else empty."""
        return self.code.import_name(self.set_id) if self.opcode in _EXTENDED else ""

    @property
    def uses(self) -> list[Use]:
        return [
            Use(self, at - self.offset) for at in self.code.use_offsets_in(self.offset, self.end)
        ]

    def string(self, position: int) -> str:
        return decode_string(self.words[position:])

    def earlier_definition(self, result: int) -> Sequence[int]:
        definition = self.code.definition(result)
        return definition.words if definition and definition.offset < self.offset else ()

    def decode(self) -> Decoded:
        from spvcfg._binary.codec import parse_instruction

        return parse_instruction(self.words, self.offset, self.earlier_definition)

    def brief(self, width: int) -> str:
        """Printable text of a limited width, without decoding thousands of pairs to get it."""
        head = self
        if len(self.words) > 3 + 6 * width and self.opcode in (op.Phi, op.Switch):
            head = Instruction(self.code, self.offset)
            head.words = [3 + 6 * width << 16 | self.opcode, *self.words[1 : 3 + 6 * width]]
        return clipped(printable(head.text()), width)

    def brief_by_ids(self, width: int) -> str:
        """With dots for any literals, which spares loading the decoder."""
        short, result = self.code.short, self.result_id
        mine = self.code.use_offsets_in(self.offset, self.end)
        parts = [f"{short(result)} ="] if result else []
        parts += [self.name, *(short(self.code.words[offset]) for offset in mine[:width])]
        parts += ["..."] * (len(parts) < len(self.words))
        return clipped(printable(" ".join(parts)), width)

    def text(self) -> str:
        """Assembly text. Strings in it are verbatim, so make it printable before showing it."""
        return assembly_text(self.words, self.earlier_definition, self.code.short)


class Use:
    """An id operand."""

    __slots__ = ("definition", "id", "instruction", "position")

    def __init__(self, instruction: Instruction, position: int) -> None:
        self.instruction = instruction
        self.position = position
        self.id = instruction.words[position]
        self.definition = instruction.code.definition(self.id)

    @property
    def is_label_operand(self) -> bool:
        if self.instruction.opcode in (op.BranchConditional, op.Switch):
            return self.position > 1
        return self.instruction.opcode in (op.Branch, op.LoopMerge, op.SelectionMerge)

    def __str__(self) -> str:
        return self.instruction.code.show(self.id)


class Code:
    def __init__(self, facts: cfg_module) -> None:
        self.facts = facts
        self.words = integers(facts.words, facts.word_count)
        # What assembly text called each id; these names replace OpName's.
        self.spelling: Mapping[int, str] | None = None
        self.bound = self.words[3]
        self._imports: dict[int, str] = {}
        self._definitions: dict[int, Instruction | None] = {}

    def copy_tables(self) -> None:
        """Worth it if nearly every instruction will be read: tuples are far quicker than views."""
        self.words, self.offsets = tuple(self.words), tuple(self.offsets)
        self.use_offsets = tuple(self.use_offsets)

    @cached_property
    def offsets(self) -> Sequence[int]:
        return items(self.facts.tables.instructions)

    @cached_property
    def use_offsets(self) -> Sequence[int]:
        return items(self.facts.tables.uses)

    def use_offsets_in(self, start: int, end: int) -> Sequence[int]:
        table = self.use_offsets
        return table[bisect_left(table, start) : bisect_left(table, end)]

    @cached_property
    def instructions(self) -> list[Instruction]:
        return [Instruction(self, offset) for offset in self.offsets]

    @cached_property
    def uses(self) -> list[Use]:
        found, instructions, end = [], iter(self.instructions), 0
        for offset in self.use_offsets:
            while end <= offset:
                instruction = next(instructions)
                end = instruction.end
            found.append(Use(instruction, offset - instruction.offset))
        return found

    def offsets_by(self, list_them: Callable[..., int], *arguments: object) -> list[int]:
        """By a function of the C core that lists instructions, and counts them."""
        room = ffi.new("uint32_t[]", self.facts.tables.instructions.count)
        return copied(room, list_them(self.facts, *arguments, room))

    def offsets_with(self, opcodes: Iterable[int]) -> list[int]:
        return self.offsets_by(lib.cfg_select, _table(frozenset(opcodes)))

    def with_opcodes(self, opcodes: Iterable[int]) -> list[Instruction]:
        return [Instruction(self, offset) for offset in self.offsets_with(opcodes)]

    def block_bounds(self, function: int) -> list[int]:
        """The offsets of a function's labels, and then of its OpFunctionEnd or else its end."""
        row = self.facts.functions[function]
        starts = items(self.facts.tables.blocks)[::_BLOCK_WORDS]
        return [*starts[row.first_block : row.first_block + row.block_count], row.end - row.has_end]

    def use_at(self, offset: int) -> Use:
        instruction = self.around(offset)
        return Use(instruction, offset - instruction.offset)

    def index(self, number: int) -> list[int]:
        table = self.facts.indexes[number]
        return copied(table.items, table.count)

    def listed_in(self, index: int) -> list[Instruction]:
        return [Instruction(self, offset) for offset in self.index(index)]

    @cached_property
    def settings(self) -> list[Instruction]:
        """As spirv-val does, this reads a conditional setting as if it had no condition."""
        settings = self.listed_in(lib.CFG_SETTINGS)
        for setting in settings:
            if setting.opcode in _UNCONDITIONAL:
                setting.opcode, setting.words = _UNCONDITIONAL[setting.opcode], setting.words[1:]
        return settings

    def ordinal(self, offset: int) -> int:
        """The position, among all instructions, of the one that holds a word."""
        return bisect_right(self.offsets, offset) - 1

    def around(self, offset: int) -> Instruction:
        return Instruction(self, self.offsets[self.ordinal(offset)])

    def between(self, start: int, end: int) -> Iterator[Instruction]:
        while start < end:
            instruction = Instruction(self, start)
            yield instruction
            start = instruction.end

    def before(self, offset: int) -> Iterator[Instruction]:
        """The instructions ahead of an offset, nearest first."""
        for ordinal in reversed(range(bisect_left(self.offsets, offset))):
            yield Instruction(self, self.offsets[ordinal])

    def definition(self, result: int) -> Instruction | None:
        if result not in self._definitions:
            offset = lib.cfg_definition_offset(self.facts, result)
            self._definitions[result] = Instruction(self, offset) if offset else None
        return self._definitions[result]

    def value(self, id: int) -> Instruction | None:
        """Its definition, if that is a value. Operands are not validated, so one may be a type."""
        found = self.definition(id)
        return found if found and found.type_id is not None else None

    def type_of(self, value: int) -> Instruction | None:
        definition = self.definition(value)
        return self.definition(definition.type_id or 0) if definition else None

    def is_obscure(self, value: int) -> bool:
        """Whether a value, or its type, has no definition that could be read."""
        definition = self.definition(value)
        return definition is None or (definition.type_id is not None and not self.type_of(value))

    def import_name(self, set_id: int) -> str:
        if set_id not in self._imports:
            found = self.definition(set_id)
            is_import = found is not None and found.opcode == op.ExtInstImport
            self._imports[set_id] = found.string(2) if found and is_import else ""
        return self._imports[set_id]

    @cached_property
    def maybe_defined(self) -> set[int]:
        """The words that may be result ids of instructions newer than the grammar."""
        unread = (Instruction(self, offset) for offset in items(self.facts.tables.unknown))
        return {word for unknown in unread for word in unknown.words[1:3]}

    @cached_property
    def names(self) -> Mapping[int, str]:
        """OpName's, and for a function without one, its entry point's."""
        names: dict[int, str] = {}
        words = self.words
        for setting in self.settings:
            if setting.opcode == op.EntryPoint:
                names[setting.entry_function] = setting.string(3)
        if self.spelling:
            names |= {id: name for id, name in self.spelling.items() if not name.isdigit()}
        for at in self.index(lib.CFG_NAMES):
            names[words[at + 1]] = decode_string(words[at + 2 : at + (words[at] >> 16)])
        return names if all(names.values()) else {id: name for id, name in names.items() if name}

    @property
    def preamble_end(self) -> int:
        """Just past the last setting or name."""
        settings, names = self.facts.indexes[lib.CFG_SETTINGS], self.facts.indexes[lib.CFG_NAMES]
        last = max(
            settings.items[settings.count - 1] if settings.count else 0,
            names.items[names.count - 1] if names.count else 0,
        )
        return last and last + (self.words[last] >> 16)

    def take_names_of(self, alike: Code) -> None:
        """From a module with the same settings and names. Assembly text has its own."""
        if alike.spelling is None:
            self.names, self._identifiers = alike.names, alike._identifiers

    @cached_property
    def built_ins(self) -> Mapping[int, int]:
        words = self.words
        found = (
            at for at in self.offsets_with([op.Decorate]) if words[at + 2] == Decoration.BuiltIn
        )
        return {words[at + 1]: words[at + 3] for at in found}

    @cached_property
    def _identifiers(self) -> Mapping[int, str]:
        if self.spelling is not None:
            return self.spelling
        plain: dict[int, str] = {}
        counts: dict[str, int] = {}
        suffixed = set()
        for id, name in self.names.items():
            # glslang appends a function's parameter types to its name, after a parenthesis.
            stem = name[:60].partition("(")[0]
            if stem := stem if stem.isalnum() else _ODD_CHARACTER.sub("_", stem):
                plain[id], counts[stem] = stem, counts.get(stem, 0) + 1
            suffixed.add(f"{stem}_{id}")
        for id, name in plain.items():
            if counts[name] > 1 or name.isdigit() or name in suffixed:
                plain[id] = f"{name}_{id}"
        return plain

    def short(self, id: int) -> str:
        """An id as a listing spells it: `%merge`, or `%41`."""
        return f"%{self._identifiers.get(id, id)}"

    def show(self, id: int) -> str:
        """An id as a sentence names it: `%merge (%41)`, or `%41`."""
        name = self._identifiers.get(id, id)
        return f"%{name}" if name is id or self.spelling is not None else f"%{name} (%{id})"
