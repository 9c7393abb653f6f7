"""A module as people see it: with its report, its flow facts, its names and its source lines."""

from collections.abc import Callable
from functools import cache, cached_property, partial

from spvcfg._analysis.flow import Flow
from spvcfg._analysis.uniformity import Uniformity
from spvcfg._base.options import Options
from spvcfg._base.source import Source
from spvcfg._check.engine import illegal_edges
from spvcfg._inputs.unit import Unit
from spvcfg._module.facts import open_facts
from spvcfg._module.graph import Block, Edge, Function
from spvcfg._module.source_lines import Sources
from spvcfg._native import lib
from spvcfg._pipeline.check import module_of, report_on
from spvcfg._report.report import Report


class View:
    def __init__(
        self, unit: Unit, options: Options, reworded: Callable[[Report], Report] | None = None
    ) -> None:
        """`reworded` makes the report on a compiled module one on its source."""
        self.unit, self._reworded = unit, reworded
        self.module = module_of(unit, open_facts(unit.binary(), options), options)
        self.functions = self.module.graph.functions
        self.sources = Sources(self.module.code)
        self.flow = cache(partial(Flow, is_illegal=lambda edge: edge in self._illegal))
        self.source = cache(self._source)
        self.uniformity = cache(self._uniformity)

    @cached_property
    def report(self) -> Report:
        report = report_on(self.unit, self.module)
        return self._reworded(report) if self._reworded else report

    @cached_property
    def _illegal(self) -> set[Edge]:
        return illegal_edges(self.module)

    @property
    def entry_points(self) -> list[Function]:
        return [f for f in self.functions if f.id in self.module.settings.entry_point_of]

    def is_called(self, id: int, key: int | str) -> bool:
        short = self.module.code.short(id)
        return key in (id, self.module.code.names.get(id), short, short[1:], str(id), f"%{id}")

    def function(self, key: int | str) -> Function:
        """By id or by name; `"f"` also finds glslang's `"f(vf2;"`. Raises KeyError."""
        entries = self.module.settings.entry_points
        aliases = [entry.function_id for entry in entries if entry.instruction.string(3) == key]
        for function in self.functions:
            if function.id in aliases or self.is_called(function.id, key):
                return function
        for function in self.functions:
            if (function.name or "").partition("(")[0] == key:
                return function
        raise KeyError(key)

    def _uniformity(self, entry_point: int | str | None) -> Uniformity:
        """By the entry point's own name, or by its function's. Raises KeyError."""
        if entry_point is None:
            return Uniformity(self.module, None, lib.CFG_ALL_VALUES)
        entries = self.module.settings.entry_points
        named = (each for each in entries if each.instruction.string(3) == entry_point)
        entry = next(named, None) or self.module.settings.entry_point_of.get(
            self.function(entry_point).id
        )
        if not entry:
            raise KeyError(entry_point)
        return Uniformity(self.module, entry.instruction, lib.CFG_ALL_VALUES)

    def _source(self, block: Block) -> Source | None:
        """Where its terminator came from."""
        ordinal = self.module.code.ordinal(block.last.offset)
        return self.sources.of(block.last) or self.unit.line_of(ordinal)
