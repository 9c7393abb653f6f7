"""What a format is given, and the wording that formats share."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING, NamedTuple

from spvcfg._inputs.discover import Problem
from spvcfg._report import Report
from spvcfg._text import counted

if TYPE_CHECKING:
    from spvcfg._findings import Finding, Source


class Results(NamedTuple):
    reports: list[Report]
    problems: list[Problem]


class Style(NamedTuple):
    color: bool = False
    quiet: bool = False


def title(report: Report) -> str:
    path = {None: "<bytes>", "-": "<stdin>"}.get(report.path) or report.path or ""
    return f"{path}[{report.name}]" if report.name else path


def causes(report: Report) -> list[tuple[Finding, list[Finding]]]:
    """Each finding that stands alone, with those folded under it."""
    groups: list[tuple[Finding, list[Finding]]] = []
    for finding in report.findings:
        if finding.caused_by is None:
            groups.append((finding, []))
        else:
            groups[-1][1].append(finding)
    return groups


def omissions(report: Report) -> list[str]:
    return [
        f"{counted(n, f'more {rule} finding')} not listed" for rule, n in report.omitted.items()
    ]


def local_path(path: str) -> str | None:
    """A path relative to the working directory, with forward slashes; None if it is outside."""
    try:
        relative = os.path.relpath(path).replace(os.sep, "/")
    except ValueError:  # empty, or on another drive
        return None
    is_windows = os.sep == "/" and path[1:3] in (":\\", ":/")
    is_foreign = relative.partition("/")[0] == ".." or is_windows
    return None if is_foreign else relative


def local_source(report: Report, finding: Finding) -> Source | None:
    """The source location, if a code host could find its file in the repository."""
    source = finding.source
    return source if source and (source.file == report.path or local_path(source.file)) else None
