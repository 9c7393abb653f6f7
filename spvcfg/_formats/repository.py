"""Paths as a code host reads them: from the root of the repository, and only of real files."""

import os
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from spvcfg._report.findings import Finding
from spvcfg._report.report import Report


@lru_cache(maxsize=1)
def _root(here: Path, workspace: str | None) -> Path:
    """A submodule has a `.git` file, and is part of the repository around it."""
    marks = [folder / ".git" for folder in (here, *here.parents)]
    found = next(filter(os.path.isdir, marks), None) or next(filter(os.path.isfile, marks), None)
    checkout = Path(os.path.realpath(workspace or here))
    return found.parent if found else checkout if here.is_relative_to(checkout) else here


def root() -> Path:
    return _root(Path.cwd(), os.environ.get("GITHUB_WORKSPACE"))


def from_root(path: str) -> str | None:
    """With forward slashes; None if it is outside the repository."""
    folder, name = os.path.split(path)
    real = Path(os.path.normpath(os.path.join(os.path.realpath(folder), name)))
    return real.relative_to(root()).as_posix() if real.is_relative_to(root()) else None


class Place(NamedTuple):
    """`unfound` is the source line that the module records, if its file is not here."""

    path: str
    line: int | None = None
    column: int | None = None
    unfound: str = ""


def place_of(report: Report, finding: Finding) -> Place:
    source, module = finding.source, report.path or ""
    if not source:
        return Place(module)
    if source.file == module:
        return Place(module, source.line, source.column)
    # A compiler records the name that it was given, on any system and from any directory.
    name = source.file.replace("\\", "/")
    is_remote = name.startswith("//")  # which Windows would go and ask for
    for folder in () if is_remote else ("", os.path.dirname(module), root()):
        if os.path.isfile(path := os.path.join(folder, name)) and from_root(path):
            return Place(path, source.line, source.column)
    return Place(module, unfound=f"compiled from {source.file}:{source.line}")
