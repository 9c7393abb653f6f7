"""GitHub Actions workflow commands: an annotation for each cause."""

from spvcfg._base.text import printable
from spvcfg._check.diagnostics import causes, omissions
from spvcfg._check.findings import Finding
from spvcfg._check.report import Report
from spvcfg._formats.results import Results, Style, local_path, local_source, title


def _escaped(text: str) -> str:
    # The runner also takes "##[command]" from anywhere in a line.
    return printable(text).replace("%", "%25").replace("##[", "## [")


def _command(level: str, path: str, lines: list[str], **properties: object) -> str:
    pairs = {"file": local_path(path) or path, **properties}.items()
    values = {k: _escaped(str(v)).replace(":", "%3A").replace(",", "%2C") for k, v in pairs if v}
    listed = ",".join(f"{key}={value}" for key, value in values.items())
    return f"::{level} {listed}::{'%0A'.join(map(_escaped, lines))}\n"


def _annotation(report: Report, finding: Finding, folded: list[Finding]) -> str:
    source = local_source(report, finding)
    lines = [
        finding.message,
        ", ".join(filter(None, [title(report), f"byte {finding.offset}", finding._where])),
        *(f"note: {note}" for note in finding.notes),
        f"help: {finding.help}",
        *(f"also: {other.message} [{other.rule}]" for other in folded),
    ]
    path = source.file if source else report.path or ""
    line, column = (source.line, source.column) if source else (1, None)
    heading = f"spvcfg ({finding.rule})"
    return _command(finding.severity, path, lines, line=line, col=column, title=heading)


def render(results: Results, style: Style) -> str:
    commands = []
    for report in results.reports:
        commands += [_annotation(report, *group) for group in causes(report.findings)]
        commands += [
            _command("notice", report.path or "", [note]) for note in omissions(report.omitted)
        ]
    commands += [_command("error", path, [f"{path}: {text}"]) for path, text in results.problems]
    return "".join(commands)
