"""What a format is given, and the wording that formats share."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING, NamedTuple

from spvcfg._check.diagnostics import module_title
from spvcfg._check.report import Report
from spvcfg._inputs.discover import Problem

if TYPE_CHECKING:
    from spvcfg._base.source import Source
    from spvcfg._check.findings import Finding


class Results(NamedTuple):
    reports: list[Report]
    problems: list[Problem]


class Style(NamedTuple):
    color: bool = False
    quiet: bool = False


def title(report: Report) -> str:
    return module_title(report.path, report.name)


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
    """The source location, unless its file is outside the working directory."""
    source = finding.source
    if not source or source.file == report.path:
        return source
    # A compiler records the name that it was given, often from the module's own directory.
    beside = os.path.join(os.path.dirname(report.path or ""), source.file)
    if not os.path.isfile(source.file) and os.path.isfile(beside):
        source = type(source)(beside, source.line, source.column, source.text)
    return source if local_path(source.file) else None
