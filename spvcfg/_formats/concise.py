"""One line a finding, in the form that editors know from compilers."""

from spvcfg._base.text import printable
from spvcfg._formats.results import Results, Style, title
from spvcfg._report.findings import Finding
from spvcfg._report.printing import byte_place, omissions, paint
from spvcfg._report.report import Report


def _line(report: Report, finding: Finding, color: bool) -> str:
    source, module = finding.source, title(report)
    place = f"{source.file}:{source.line}:{source.column or 1}" if source else f"{report.path}:1:1"
    if report.name or (source and source.file != report.path):
        parts = [module, *byte_place(finding)]
    else:
        parts = [] if source else byte_place(finding)
    detail = f" ({', '.join(parts)})" if parts else ""
    severity = paint(finding.severity, finding.severity, color)
    return f"{printable(place)}: {severity}: {finding.message}{printable(detail)} [{finding.rule}]"


def render(results: Results, style: Style) -> str:
    lines = []
    for report in results.reports:
        lines += [_line(report, finding, style.color) for finding in report.findings]
        lines += [
            printable(f"{report.path}:1:1: note: {note}") for note in omissions(report.omitted)
        ]
    return "".join(line + "\n" for line in lines)
