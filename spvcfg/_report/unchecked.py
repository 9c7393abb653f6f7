"""`not-checked` for what no rule gets to see: a file, an entry point, an excerpt's context."""

from spvcfg._base.options import NOT_CHECKED, Options
from spvcfg._base.source import Source
from spvcfg._base.text import printable
from spvcfg._report.findings import Finding
from spvcfg._report.marks import JOINT
from spvcfg._report.report import Report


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
        _marks=(JOINT.join(filter(None, [reason, subject])),),
        _reason=reason,
    )
    return (finding,) if options.runs(NOT_CHECKED) else ()


def unread(
    path: str | None, name: str | None, options: Options, reason: str, why: str, help: str
) -> Report:
    """The report on a file of which nothing was checked."""
    message = f"nothing was checked in this file, since {why}"
    report = Report(path, name, not_checked(options, reason, message, help), note=message)
    report._is_unread = True
    return report


def stopped_by(report: Report, options: Options, why: str) -> Report:
    """For errors that keep every rule from a file. Once accepted, they still do."""
    rule = report.findings[0].rule
    help = f"mend the {rule} error, or exclude the file"
    instead = unread(report.path, report.name, options, rule, why, help)
    report._constants = instead._constants = None
    report._if_accepted = instead
    return instead if rule in options.skipped else report
