"""The default format: each finding in full, then a one-line summary."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from typing import TYPE_CHECKING

from spvcfg._base.text import counted, listed, printable
from spvcfg._formats.results import Results, Style, title
from spvcfg._report.outcomes import COUNTED_AS
from spvcfg._report.printing import findings_text, paint
from spvcfg._report.report import Report

if TYPE_CHECKING:
    from spvcfg._report.findings import Finding

_MOST_NAMED = 3


def report_text(report: Report, color: bool) -> str:
    return findings_text(report.path, report.name, report.findings, report.omitted, color)


def _verdict(results: Results, color: bool, is_full: bool) -> str:
    modules = [each for each in results.reports if not each.coverage.is_unread]
    total, known = counted(len(modules), "module"), any(each.in_baseline for each in modules)
    if invalid := sum(report.fails for report in modules):
        fault = "with new errors" if known else "invalid"
        return paint(f"{invalid:,} of {total} {fault}", "error", color)
    if unseen := sum(bool(each.baseline.partly_seen) for each in modules):
        return paint(f"{unseen:,} of {total} only partly checked", "warning", color)
    good = "with no new error" if known else "valid" if is_full else "with valid control flow"
    is_whole = not results.problems and len(modules) == len(results.reports)
    return paint(f"{total} {good}" if modules else "no module checked", "good", color and is_whole)


def _races(modules: list[Report]) -> str:
    """Those with a race are among the warnings."""
    counts, parts = Counter(report.coverage.races for report in modules), list[str]()
    for verdict, wordings in COUNTED_AS.items():
        parts += [f"{counts[verdict]:,} {wordings[bool(parts)]}"] * bool(counts[verdict])
    return f"; workgroup memory: {', '.join(parts)}" if parts else ""


def summary(results: Results, color: bool, is_full: bool = False) -> str:
    shown = [f.severity for r in results.reports for f in r.findings if f.caused_by is None]
    unlisted = sum(sum(report.omitted.values()) for report in results.reports if report.omitted)
    parts = [counted(shown.count(kind), kind) for kind in ("error", "warning") if kind in shown]
    parts += [f"{unlisted:,} more not listed"] * bool(unlisted)
    detail = f" ({', '.join(parts)})" if parts else ""
    known = sum(report.in_baseline for report in results.reports)
    detail += f"; {counted(known, 'finding')} in the baseline" * bool(known)
    modules = [each for each in results.reports if not each.coverage.is_unread]
    variants = sum(report.coverage.variants for report in modules)
    detail += f"; {variants:,} variants checked" * (variants > len(modules))
    detail += _races(modules)
    skipped = len(results.problems) + len(results.reports) - len(modules)
    detail += f"; {counted(skipped, 'path')} not checked" * bool(skipped)
    return _verdict(results, color, is_full) + detail


def _gaps(reports: list[Report], color: bool) -> Iterator[str]:
    """The first `not-checked` finding for each reason, with a count of the others."""
    by_reason = dict[str, list[tuple[Report, "Finding"]]]()
    for report in reports:
        for finding in (each for each in report.findings if each.gap_reason):
            by_reason.setdefault(finding.gap_reason, []).append((report, finding))
    for (report, finding), *others in by_reason.values():
        from dataclasses import replace

        names = listed(dict.fromkeys(title(each) for each, _ in others), most=_MOST_NAMED)
        more = f"the same reason holds for {len(others):,} more, in {names}; "
        notes = [printable(more + "--format concise lists them all")] if others else []
        shown = replace(finding, notes=(*finding.notes, *notes), caused_by=None)
        yield findings_text(report.path, report.name, [shown], {}, color)


def render(results: Results, style: Style) -> str:
    parts, noted = [], [each for each in results.reports if each.findings or each.omitted]
    for report in (each for each in noted if each not in style.repeats):
        if (faults := [each for each in report.findings if not each.gap_reason]) or report.omitted:
            omitted = report.omitted
            parts.append(findings_text(report.path, report.name, faults, omitted, style.color))
    parts += _gaps(noted, style.color)
    partial = (
        r for r in results.reports if r.baseline.partly_seen and r.coverage.note and not r.findings
    )
    parts += (printable(f"note: {title(each)}: {each.coverage.note}") for each in partial)
    if not style.quiet and results.reports:
        parts.append(summary(results, style.color, style.is_full))
    return "\n\n".join(parts) + "\n" * bool(parts)
