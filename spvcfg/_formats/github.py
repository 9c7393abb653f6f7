"""GitHub Actions workflow commands: an annotation for each cause."""

from spvcfg._base.text import printable
from spvcfg._formats.repository import from_root, place_of
from spvcfg._formats.results import Results, Style, title
from spvcfg._report.findings import Finding, Link
from spvcfg._report.printing import byte_place, causes, helps, omissions
from spvcfg._report.report import Report


def _escaped(text: str) -> str:
    return printable(text).replace("%", "%25")


def _command(level: str, path: str, lines: list[str], **properties: object) -> str:
    pairs = {"file": path not in ("", "-") and (from_root(path) or path), **properties}.items()
    values = {k: _escaped(str(v)).replace(":", "%3A").replace(",", "%2C") for k, v in pairs if v}
    listed = ",".join(f"{key}={value}" for key, value in values.items())
    return f"::{level} {listed}::{'%0A'.join(map(_escaped, lines))}\n"


def _place(link: Link) -> str:
    return f"{link.source.file}:{link.source.line}" if link.source else f"byte {link.offset}"


def _annotation(report: Report, finding: Finding, folded: list[Finding]) -> str:
    place = place_of(report, finding)
    lines = [
        finding.message,
        ", ".join(filter(None, [title(report), *byte_place(finding), finding.display.where])),
        *(f"{_place(link)}: {link.message}" for link in finding.chain[1:]),
        *(f"note: {note}" for note in (*finding.notes, place.unfound) if note),
        *(f"help: {help}" for help in helps(finding)),
        *(f"also: {other.message} [{other.rule}]" for other in folded),
    ]
    heading = f"spvcfg ({finding.rule})"
    return _command(
        finding.severity, place.path, lines, line=place.line or 1, col=place.column, title=heading
    )


def render(results: Results, style: Style) -> str:
    commands = []
    for report in results.reports:
        commands += [_annotation(report, *group) for group in causes(report.findings)]
        commands += [
            _command("notice", report.path or "", [note]) for note in omissions(report.omitted)
        ]
    commands += [_command("error", path, [f"{path}: {text}"]) for path, text in results.problems]
    return "".join(commands)
