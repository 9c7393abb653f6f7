"""Says where an instruction is: by its function's name, its line, and a labelled listing."""

from collections.abc import Callable, Sequence

from spvcfg._base.caching import OnDemand
from spvcfg._base.source import Source
from spvcfg._base.text import printable
from spvcfg._binary import op
from spvcfg._inputs.unit import Unit
from spvcfg._module.code import Instruction
from spvcfg._module.graph import Block, Function
from spvcfg._module.marks import mark_of
from spvcfg._module.module import Module
from spvcfg._module.source_lines import Sources
from spvcfg._report.findings import Display, Finding, Ref, Row
from spvcfg._rules.registry import Rule, Violation

_LISTING_WIDTH = 120
UNSHOWN = (Row(0, "", "", "", True, False, None),)  # stands for a listing that nothing will print
Labels = Sequence[tuple[Instruction | None, str]]


def in_function(function: Function | None) -> str:
    return printable(f"in function {function}") if function else ""


def _ref(thing: Block | Function) -> Ref:
    return Ref(thing.id, thing.name)


class Places:
    def __init__(self, module: Module, unit: Unit) -> None:
        self.module, self.unit = module, unit
        self.has_lines = bool(unit.instruction_lines or module.facts.has_strings)
        self.ref: Callable[[Block | Function], Ref] = OnDemand(_ref).__getitem__
        self._structure_marks: dict[Function, tuple[str, ...]] = {}

    @property
    def sources(self) -> Sources:
        return self.module.once(Sources, self.module.code)

    def line(self, offset: int) -> int | None:
        lines = self.unit.instruction_lines
        return lines[self.module.code.ordinal(offset)] if lines else None

    def listing(
        self, labels: Labels, spell: Callable[[Instruction, int], str] = Instruction.brief
    ) -> tuple[Row, ...]:
        """The labelled instructions in order, each under its block's label. The first is guilty."""
        guilty, is_shown = labels[0][0], self.module.options.shows_listings
        if guilty and not is_shown:
            return UNSHOWN
        shown: dict[int, list[str]] = {}
        for instruction, label in labels:
            if instruction:
                block = self.module.graph.block_of(instruction)
                shown.setdefault(block.row.start if block else instruction.offset, [])
                shown.setdefault(instruction.offset, []).append(label)
        rows, end = [], None
        for offset in sorted(shown):
            instruction = Instruction(self.module.code, offset)
            is_indented = instruction.opcode != op.Label and self.module.graph.function_of(
                instruction
            )
            indent = "  " if is_indented and instruction.opcode != op.Function else ""
            text = indent + spell(instruction, _LISTING_WIDTH) if is_shown else ""
            label = "; ".join(dict.fromkeys(shown[offset]))
            is_guilty = guilty is not None and offset == guilty.offset
            follows_gap = end is not None and end != offset
            line = self.line(offset)
            rows.append(
                Row(4 * offset, instruction.name, text, label, is_guilty, follows_gap, line)
            )
            end = instruction.end
        return tuple(rows)

    def marks(self, *instructions: Instruction | None) -> tuple[str, ...]:
        if not self.module.options.has_baseline:
            return ()
        return tuple(mark_of(self.module, each) for each in instructions)

    def structure_marks(self, function: Function | None) -> tuple[str, ...]:
        """Those of its labels, merge instructions and terminators, which blame moves among."""
        if not function or not self.module.options.has_baseline:
            return ()
        if function not in self._structure_marks:
            parts = (
                i for b in function.blocks for i in (b.label, b.merge_instruction, b.last) if i
            )
            self._structure_marks[function] = tuple(set(self.marks(*parts)))
        return self._structure_marks[function]

    def locate(self, at: Instruction | None, notes: list[str]) -> Source | None:
        """In assembly text the place is the text's own line, and a debug location only a note."""
        if not at or not self.has_lines:
            return None
        source, line = self.sources.of(at), self.unit.line_of(self.module.code.ordinal(at.offset))
        if line and source:
            notes.append(f"compiled from {source.file}:{source.line}")
        return line or source

    def locate_near(self, at: Instruction | None, notes: list[str]) -> Source | None:
        """With a neighbour's line of source, if it has none of its own."""
        is_assembly = self.unit.instruction_lines
        return self.locate(self.sources.with_line(at) if at and not is_assembly else at, notes)

    def bare_finding(self, rule: Rule, violation: Violation, is_error: bool) -> Finding:
        """With its place, and nothing that takes time to work out."""
        at, graph = violation.at, self.module.graph
        function, block = graph.function_of(at), graph.block_of(at)
        return Finding(
            rule.id,
            "error" if is_error else "warning",
            printable(violation.message),
            printable(violation.help),
            4 * (at.offset if at else len(self.module.code.words)),
            self.ref(function) if function else None,
            (self.ref(block),) if block else (),
            self.locate(at, []),
            display=Display(in_function(function), violation.citation or rule.citation),
        )
