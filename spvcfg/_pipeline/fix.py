"""Repairs a module in the form in which it was stored."""

from dataclasses import dataclass, field, replace
from functools import cached_property

from spvcfg._base.errors import Error, MalformedModuleError
from spvcfg._base.options import NOT_CHECKED, Options
from spvcfg._binary.words import MAGICS
from spvcfg._fix.driver import fix_module
from spvcfg._fix.results import Doubt, Outcome, Refusal, Repair, Shape
from spvcfg._inputs.forms import units_in
from spvcfg._inputs.unit import Unit
from spvcfg._module.facts import open_facts
from spvcfg._module.listing import assembly, listing
from spvcfg._pipeline.check import check, module_of, report_on
from spvcfg._report.printing import module_title
from spvcfg._report.report import Report


@dataclass(frozen=True)
class FixResult:
    """`data` is the module after its `repairs`, and `report` is the verdict on that.

    It is assembly text if the input was, and else a binary. `refusals` says why errors remain,
    and `doubts` has every instruction that makes a repair unsafe, whether or not it was made.
    `shapes` is what the input's own branches leave in a repaired function that is not portable.
    """

    data: bytes = field(repr=False)
    repairs: tuple[Repair, ...]
    report: Report
    refusals: tuple[Refusal, ...] = ()
    doubts: tuple[Doubt, ...] = ()
    shapes: tuple[Shape, ...] = ()


class Fixed:
    """`file` is the whole content of the file that holds the unit."""

    def __init__(
        self, unit: Unit, file: bytes, options: Options, allows_unsafe: bool, prunes: bool
    ) -> None:
        # A repair makes no claim about what the warnings could not examine.
        options = options._replace(skipped=options.skipped | {NOT_CHECKED})
        self.unit, self.file, self.options = unit, file, options
        if unit.excerpt:
            raise Error("an excerpt cannot be repaired; give the whole module")
        self.is_text = bool(unit.text_lines) and unit.name is None
        self.is_embedded = not self.is_text and (bool(unit.name) or not file.startswith(MAGICS))
        self.outcome: Outcome | None = None
        try:
            self.before = module_of(unit, open_facts(unit.binary(), options), options)
        except MalformedModuleError:
            return
        self.outcome = fix_module(self.before, allows_unsafe, prunes)

    @property
    def is_changed(self) -> bool:
        return bool(self.outcome and self.outcome.steps)

    @cached_property
    def _texts(self) -> tuple[str, str, list[int]]:
        """Before and after, and the old line that each new one repeats."""
        from spvcfg._inputs.plain_text import as_typed, verbatim
        from spvcfg._pipeline.patch_text import rewritten

        assert self.outcome
        after = self.outcome.module
        if self.is_text and self.unit.instruction_lines:
            old = as_typed(verbatim(self.file))
            return old, *rewritten(old, self.before.code, after.code, self.outcome.origins.offsets)
        origins = (
            self.before.code.ordinal(at) if at else -1 for at in self.outcome.origins.offsets
        )
        old, new = ("\n".join([*listing(each, one_line=True), ""]) for each in (self.before, after))
        return old, new, list(origins)

    def as_binary(self) -> bytes:
        return self.outcome.module.data if self.outcome else self.file

    def as_text(self) -> bytes:
        from spvcfg._inputs.plain_text import encoded_like

        if not self.outcome or (self.is_text and not self.is_changed):
            return self.file
        if not self.is_text:
            return assembly(self.outcome.module).encode("utf-8", "surrogateescape")
        if not self.unit.instruction_lines:
            raise Error(
                "raw words stand for whole instructions, so the text cannot be edited; "
                "write a binary, with -o NAME.spv"
            )
        return encoded_like(self.file, self._texts[1])

    def diff(self) -> str:
        from spvcfg._pipeline.patch_text import unified_diff

        title = module_title(self.unit.path, self.unit.name)
        return unified_diff(title, *self._texts) if self.is_changed else ""

    def result(
        self,
        tools: str | None,
        as_text: bool,
        path: str | None = None,
        most_worded: int | None = None,
    ) -> FixResult:
        """Text is assembled again, so that the verdict is on what will be written, at `path`."""
        data, unit = self.as_text() if as_text else self.as_binary(), self.unit
        if not self.outcome:
            return FixResult(data, (), check(unit, self.options))
        if self.is_changed and as_text and self.is_text:
            (unit,) = units_in(data, path or unit.path, self.options, tools)
            report = check(unit, self.options)
        else:
            if self.is_changed:
                unit = Unit(path or unit.path, self.as_binary(), None if path else unit.name)
            report = report_on(unit, module_of(unit, self.outcome.module.facts, self.options))
        if not report.valid and not self.outcome.refusals:
            raise Error(f"the repaired text has a fault of its own: {report.findings[0].message}")
        repairs, refusals = tuple(self.outcome.repairs(most_worded)), tuple(self.outcome.refusals)
        doubts = tuple(map(self._placed, self.outcome.doubts))
        return FixResult(data, repairs, report, refusals, doubts, tuple(self.outcome.shapes))

    def _placed(self, doubt: Doubt) -> Doubt:
        line = self.unit.line_of(self.before.code.ordinal(doubt.offset // 4))
        return replace(doubt, source=line) if line else doubt
