"""The default format: each finding in full, then a one-line summary."""

from collections import Counter

from spvcfg._base.text import counted, printable
from spvcfg._formats.results import Results, Style, not_simulated, simulation_notes, title
from spvcfg._report.printing import findings_text, paint
from spvcfg._report.report import Report


def report_text(report: Report, color: bool) -> str:
    return findings_text(report.path, report.name, report.findings, report.omitted, color)


def summary(results: Results, color: bool, is_full: bool = False) -> str:
    total = counted(len(results.reports), "module")
    invalid = sum(report._fails for report in results.reports)
    shown = [f.severity for r in results.reports for f in r.findings if f.caused_by is None]
    unlisted = sum(sum(report.omitted.values()) for report in results.reports if report.omitted)
    parts = [counted(shown.count(kind), kind) for kind in ("error", "warning") if kind in shown]
    parts += [f"{unlisted:,} more not listed"] * bool(unlisted)
    detail = f" ({', '.join(parts)})" if parts else ""
    known = sum(report._known for report in results.reports)
    unseen = sum(bool(each._partly_seen) and not each._fails for each in results.reports)
    if invalid:
        verdict = paint(
            f"{invalid:,} of {total} {'with new errors' if known else 'invalid'}", "error", color
        )
    elif unseen:
        verdict = paint(f"{unseen:,} of {total} only partly checked", "warning", color)
    else:
        good = "with no new error" if known else "valid" if is_full else "with valid control flow"
        verdict = paint(f"{total} {good}", "good", color and not results.problems)
    detail += f"; {counted(known, 'finding')} in the baseline" * bool(known)
    variants = sum(report._variants for report in results.reports)
    detail += f"; {variants:,} variants checked" * (variants > len(results.reports))
    missed = Counter(o.verdict for o, reports in not_simulated(results).items() for _ in reports)
    detail += "".join(f"; {count:,} {verdict}" for verdict, count in sorted(missed.items()))
    skipped = f"; {counted(len(results.problems), 'path')} not checked" if results.problems else ""
    return verdict + detail + skipped


def render(results: Results, style: Style) -> str:
    parts = [
        report_text(report, style.color)
        for report in results.reports
        if (report.findings or report.omitted) and report not in style.repeats
    ]
    partial = (each for each in results.reports if each._note and not each.findings)
    parts += (printable(f"note: {title(each)}: {each._note}") for each in partial)
    if not style.quiet and results.reports:
        notes = [printable(f"note: {note}") for _, note in simulation_notes(results)]
        parts += ["\n".join(notes)] * bool(notes)
        parts.append(summary(results, style.color, style.is_full))
    return "\n\n".join(parts) + "\n" * bool(parts)
