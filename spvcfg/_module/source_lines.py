"""Source locations, from OpLine and from the shader debug information set."""

import re
from bisect import bisect_left
from collections.abc import Iterator

from spvcfg._base.caching import OnDemand, cached_property
from spvcfg._base.source import Source
from spvcfg._base.text import clipped
from spvcfg._binary import op
from spvcfg._binary.enums import ShaderDebugInfo as Debug
from spvcfg._binary.words import HEADER_WORDS
from spvcfg._module.code import OLD_DEBUG_INFO, SHADER_DEBUG_INFO, Code, Instruction
from spvcfg._module.line_directives import Place, quotable
from spvcfg._native import lib

_LONGEST_PATH, _FARTHEST_DECLARATION, _LONGEST_DECLARATION = 1024, 5000, 200
_DEEPEST_INLINING = 16


def _debug_number(instruction: Instruction) -> int | None:
    return (
        instruction.extended_opcode
        if instruction.extended_set.startswith(SHADER_DEBUG_INFO)
        else None
    )


def is_debug_info(instruction: Instruction) -> bool:
    return instruction.extended_set.startswith((SHADER_DEBUG_INFO, *OLD_DEBUG_INFO))


def is_line_mark(instruction: Instruction) -> bool:
    is_core = instruction.opcode in (op.Line, op.NoLine)
    return is_core or _debug_number(instruction) in (Debug.DebugLine, Debug.DebugNoLine)


class Sources:
    def __init__(self, code: Code) -> None:
        self._code = code
        # Any number of instructions may name one long string.
        self._string = OnDemand(self._decoded).__getitem__

    def _decoded(self, id: int) -> str:
        found = self._code.definition(id)
        return found.string(2) if found and found.opcode == op.String else ""

    def _file(self, id: int) -> str:
        return clipped(self._string(id), _LONGEST_PATH)

    def _constant(self, id: int) -> int:
        found = self._code.definition(id)
        return found.literal if found and found.opcode == op.Constant else 0

    def _texts(self) -> list[tuple[str, list[str]]]:
        texts: list[tuple[str, list[str]]] = []
        for instruction in self._code.between(HEADER_WORDS, len(self._code.words)):
            words, number = instruction.words, _debug_number(instruction)
            if instruction.opcode == op.Function:
                break
            if instruction.opcode == op.Source and len(words) > 4:
                texts.append((self._file(words[3]), [instruction.string(4)]))
            elif number == Debug.DebugSource and len(words) > 6:
                texts.append((self._file(words[5]), [self._string(words[6])]))
            elif texts and instruction.opcode == op.SourceContinued:
                texts[-1][1].append(instruction.string(1))
            elif texts and number == Debug.DebugSourceContinued and len(words) > 5:
                texts[-1][1].append(self._string(words[5]))
        return texts

    @cached_property
    def lines(self) -> dict[Place, str | None]:
        texts, budget = [], 8 * len(self._code.words)  # one long string could be named many times
        for file, parts in self._texts():
            budget -= sum(map(len, parts))
            if budget < 0:
                break
            # A continuation may begin in the middle of a character.
            raw = "".join(parts).encode("utf-8", "surrogateescape")
            texts.append((file, raw.decode("utf-8", "surrogateescape")))
        return quotable(texts)

    def marked_by(self, mark: Instruction) -> Source | None:
        words = mark.words
        if mark.opcode == op.Line:
            file, line, column = self._file(words[1]), words[2], words[3]
        elif _debug_number(mark) == Debug.DebugLine and len(words) > 8:
            source = self._code.definition(words[5])
            if not source or _debug_number(source) != Debug.DebugSource or len(source.words) < 6:
                return None
            file = self._file(source.words[5])
            line, column = self._constant(words[6]), self._constant(words[8])
        else:
            return None
        return Source(file, line, column or None, self.lines.get((file, line))) if line else None

    def _debug_operand(self, id: int, position: int) -> int:
        found = self._code.definition(id)
        is_there = found and _debug_number(found) is not None and len(found.words) > 5 + position
        return found.words[5 + position] if found and is_there else 0

    def call_sites(self, instruction: Instruction) -> Iterator[Source]:
        """The calls that were inlined to bring it here, innermost first."""
        inlined_at = 0
        for earlier in (
            self._code.before(instruction.offset) if self._code.facts.has_strings else ()
        ):
            number = _debug_number(earlier) if earlier.opcode == op.ExtInst else None
            if number == Debug.DebugScope:
                inlined_at = self._debug_operand(earlier.result, 1)
            if earlier.opcode == op.Label or number in (Debug.DebugScope, Debug.DebugNoScope):
                break
        for _ in range(_DEEPEST_INLINING):
            line, scope, inlined_at = (self._debug_operand(inlined_at, n) for n in range(3))
            if not (caller := self._code.definition(scope)):
                return
            position = 2 if _debug_number(caller) == Debug.DebugFunction else 0
            file = self._file(self._debug_operand(self._debug_operand(scope, position), 0))
            if file and (line := self._constant(line)):
                yield Source(file, line, None, self.lines.get((file, line)))

    def declaration(self, name: str, use: Source) -> Source | None:
        """The nearest line above a use that declares a name. Variables have no line marks."""
        pattern = re.compile(
            rf"^[^/]*?\b(?!return|else)\w[\w<>]*\s+(\w[^;()]*,\s*)?{re.escape(name)}\s*[;,\[]"
        )
        for line in range(use.line, max(use.line - _FARTHEST_DECLARATION, 0), -1):
            text = self.lines.get((use.file, line))
            if text and name in text and pattern.search(text[:_LONGEST_DECLARATION]):
                return Source(use.file, line, None, text)
        return None

    @cached_property
    def _mark_offsets(self) -> list[int]:
        marks = self._code.with_opcodes([op.Line, op.ExtInst])
        return [each.offset for each in marks if self.marked_by(each)]

    def with_line(self, instruction: Instruction) -> Instruction:
        """It, or if it has no line, a neighbour in its function that has.

        Compilers mark only a change of line, so a block such as the test of `while (true)` gets
        none. It belongs to the line before it.
        """
        facts, code = self._code.facts, self._code
        function = lib.cfg_function_at(facts, instruction.offset)
        is_code = function != lib.CFG_NONE and instruction.opcode != op.Variable
        if not facts.has_strings or not is_code or self.of(instruction):
            return instruction
        place = bisect_left(self._mark_offsets, instruction.offset)
        near = self._mark_offsets[max(place - 1, 0) : place + 1]
        own = (at for at in near if lib.cfg_function_at(facts, at) == function)
        return next(filter(None, (Instruction(code, at).next for at in own)), instruction)

    def _marks_after(self, label: Instruction) -> Iterator[Instruction]:
        for instruction in self._code.between(label.end, len(self._code.words)):
            if instruction.opcode in op.TERMINATOR or instruction.opcode == op.Label:
                return
            if is_line_mark(instruction):
                yield instruction

    def of(self, instruction: Instruction) -> Source | None:
        """Where an instruction came from. Line information ends with its block."""
        if not self._code.facts.has_strings:  # so no file has a name
            return None
        labels, ended = int(instruction.opcode == op.Label), set[bool]()
        for earlier in self._code.before(instruction.offset):
            # OpNoLine ends only an OpLine, and DebugNoLine only a DebugLine.
            if is_line_mark(earlier) and (kind := earlier.opcode == op.ExtInst) not in ended:
                if source := self.marked_by(earlier):
                    return source
                ended.add(kind)
            labels += earlier.opcode == op.Label
            if labels > 1 or earlier.opcode in op.TERMINATOR or earlier.opcode == op.FunctionEnd:
                break
        # Labels and phis come ahead of the block's first line.
        is_opening = instruction.opcode in (op.Label, op.Phi)
        marks = self._marks_after(instruction) if is_opening and not ended else ()
        return next(filter(None, map(self.marked_by, marks)), None)
