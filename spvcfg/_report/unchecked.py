"""`not-checked` for what no rule gets to see: a file, an entry point, an excerpt's context."""

from spvcfg._base.options import NOT_CHECKED, Options
from spvcfg._base.source import Source
from spvcfg._base.text import printable
from spvcfg._module.marks import JOINT
from spvcfg._report.findings import BaselineKey, Finding
from spvcfg._report.report import Coverage, Report


def not_checked(
    options: Options,
    reason: str,
    message: str,
    help: str,
    subject: str = "",
    source: Source | None = None,
) -> tuple[Finding, ...]:
    """The finding, unless the rule is ignored. A baseline knows it by `reason` and `subject`."""
    finding = Finding(
        NOT_CHECKED,
        "error" if options.strict else "warning",
        printable(message),
        printable(help),
        0,
        source=source,
        baseline=BaselineKey((JOINT.join(filter(None, [reason, subject])),)),
        gap_reason=reason,
    )
    return (finding,) if options.runs(NOT_CHECKED) else ()


def unread(
    path: str | None, name: str | None, options: Options, reason: str, why: str, help: str
) -> Report:
    """The report on a file of which nothing was checked."""
    message = f"nothing was checked in this file, since {why}"
    findings = not_checked(options, reason, message, help)
    return Report(path, name, findings, coverage=Coverage(message, is_unread=True))


def stopped_by(report: Report, options: Options, why: str) -> Report:
    """For errors that keep every rule from a file. Once accepted, they still do."""
    rule = report.findings[0].rule
    help = f"mend the {rule} error, or exclude the file"
    instead = unread(report.path, report.name, options, rule, why, help)
    instead = instead.replaced(coverage=instead.coverage._replace(constants=None))
    if rule in options.skipped:
        return instead
    return report.replaced(
        coverage=report.coverage._replace(constants=None),
        baseline=report.baseline._replace(if_accepted=instead),
    )
