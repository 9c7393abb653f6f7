"""For people: a headline, the place, a labelled listing, and help."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from spvcfg._formats.results import Results, Style, causes, omissions, title
from spvcfg._report import Report
from spvcfg._text import clipped, counted, printable

if TYPE_CHECKING:
    from spvcfg._findings import Finding

_COLORS = {"error": "1;31", "warning": "1;33", "frame": "1;34", "strong": "1", "good": "1;32"}
_MOST_FOLDED = 4
_SOURCE_WIDTH = 160


def paint(text: str, role: str, color: bool) -> str:
    return f"\x1b[{_COLORS[role]}m{text}\x1b[0m" if color else text


class _Printer:
    def __init__(self, report: Report, finding: Finding, color: bool) -> None:
        self.report, self.finding, self.color = report, finding, color
        self.width = len(str(max([0, *(row.line or 0 for row in finding._listing), self.line])))

    @property
    def line(self) -> int:
        return self.finding.source.line if self.finding.source else 0

    def frame(self, mark: str, text: str = "", number: int | None = None) -> str:
        margin = paint(f"{number or '':>{self.width}} {mark}", "frame", self.color)
        return f"{margin} {text}" if text else margin

    def arrow(self, mark: str, text: str) -> str:
        return " " * self.width + paint(mark, "frame", self.color) + " " + printable(text)

    def places(self) -> Iterator[str]:
        finding, source = self.finding, self.finding.source
        where = [*filter(None, [finding._where])]
        if source and source.file == self.report.path:
            yield self.arrow("-->", ", ".join([f"{title(self.report)}:{source.line}", *where]))
        else:
            yield self.arrow(
                "-->", ", ".join([title(self.report), f"byte {finding.offset}", *where])
            )

    def quotation(self) -> Iterator[str]:
        source = self.finding.source
        if not source or any(row.line for row in self.finding._listing):
            return
        if source.file != self.report.path:
            column = f":{source.column}" if source.column else ""
            yield self.arrow(":::", f"{source.file}:{source.line}{column}")
        if source.text is not None:
            text = printable(clipped(source.text.expandtabs(4).rstrip(), _SOURCE_WIDTH))
            yield self.frame("|")
            yield self.frame("|", text, source.line)

    def listing(self) -> Iterator[str]:
        if self.finding._listing:
            yield self.frame("|")
        for row in self.finding._listing:
            if row.follows_gap:
                yield self.frame(":")
            yield self.frame("|", row.text, row.line)
            if row.label:
                code = row.text.lstrip()
                mark, role = ("^", self.finding.severity) if row.is_guilty else ("-", "frame")
                underline = f"{mark * min(len(code), 64)} {printable(row.label)}"
                yield self.frame("|", row.text[: -len(code)] + paint(underline, role, self.color))

    def remark(self, kind: str, text: str) -> str:
        return self.frame("=", f"{paint(kind, 'strong', self.color)}: {text}")

    def lines(self, folded: list[Finding]) -> Iterator[str]:
        from spvcfg._rules import RULES
        from spvcfg._rules.manual import citation

        finding = self.finding
        name = paint(f"{finding.severity}[{finding.rule}]", finding.severity, self.color)
        yield name + paint(f": {finding.message}", "strong", self.color)
        yield from self.places()
        yield from self.quotation()
        yield from self.listing()
        yield self.frame("|")
        yield from (self.remark("note", note) for note in finding.notes)
        yield self.remark("help", finding.help)
        for other in folded[:_MOST_FOLDED]:
            yield self.remark("also", f"{other.message} [{other.rule}]")
        if folded[_MOST_FOLDED:]:
            rules = ", ".join(dict.fromkeys(other.rule for other in folded[_MOST_FOLDED:]))
            yield self.remark(
                "also", f"{len(folded) - _MOST_FOLDED} more, in --format json [{rules}]"
            )
        if finding._listing:
            manual = f"`spvcfg explain {finding.rule}`"
            yield self.remark("see", f"{citation(RULES[finding.rule])}; {manual}")


def report_text(report: Report, color: bool) -> str:
    parts = [
        "\n".join(_Printer(report, finding, color).lines(folded))
        for finding, folded in causes(report)
    ]
    notes = [f"note: {printable(title(report))}: {omission}" for omission in omissions(report)]
    return "\n\n".join(parts + ["\n".join(notes)] * bool(notes))


def summary(results: Results, color: bool) -> str:
    total = counted(len(results.reports), "module")
    invalid = sum(not report.valid for report in results.reports)
    shown = [f.severity for r in results.reports for f in r.findings if f.caused_by is None]
    unlisted = sum(sum(report.omitted.values()) for report in results.reports if report.omitted)
    parts = [counted(shown.count(kind), kind) for kind in ("error", "warning") if kind in shown]
    parts += [f"{unlisted:,} more not listed"] * bool(unlisted)
    detail = f" ({', '.join(parts)})" if parts else ""
    if invalid:
        verdict = paint(f"{invalid:,} of {total} invalid", "error", color)
    else:
        verdict = paint(f"{total} with valid control flow", "good", color and not results.problems)
    skipped = f"; {counted(len(results.problems), 'path')} not checked" if results.problems else ""
    return verdict + detail + skipped


def render(results: Results, style: Style) -> str:
    parts = [report_text(report, style.color) for report in results.reports if report.findings]
    if not style.quiet and results.reports:
        parts.append(summary(results, style.color))
    return "\n\n".join(parts) + "\n" * bool(parts)
