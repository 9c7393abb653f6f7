"""Why files fail to compile, and the [[shaders]] table that may mend it."""

import json
import os
import posixpath
import re
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from spvcfg._base.text import counted, listed
from spvcfg._report.findings import Finding
from spvcfg._report.report import Report
from spvcfg._rules.external import COMPILE
from spvcfg._sources.builds import Project
from spvcfg._sources.texts import text_or_nothing

_HLSL = re.compile(r"\bSV_\w+|\bcbuffer\b|\bregister\s*\(|\[numthreads|\bfloat4\b")
_MISSING_FILE = re.compile(
    r"header name: (\S+)|cannot open (?:include )?file '(.+?)'"
    r"|'(.+?)' file not found"
)
_UNDECLARED = re.compile(
    r"'(\w+)' : (?:undeclared identifier|unknown variable)"
    r"|(?:undefined|undeclared) identifier '(\w+)'"
)
_MACRO = re.compile(r"\b[A-Z][A-Z0-9_]+\b")
_MOST_NAMED = 4


class Remedy(NamedTuple):
    reason: str
    key: str
    value: str  # in TOML


def _from_base(path: str, project: Project) -> str:
    return os.path.relpath(path, project.base).replace(os.sep, "/")


def _missing_macro(error: Finding, text: str) -> str | None:
    """A macro that stands for a type shows only as a syntax error."""
    if undeclared := _UNDECLARED.search(error.message):
        names = ["".join(undeclared.groups(""))]
    else:
        line = (error.source and error.source.text) or ""
        names = _MACRO.findall(line) if "unexpected IDENTIFIER" in error.message else []
    undefined = (
        n for n in names if _MACRO.fullmatch(n) and not re.search(rf"define\s+{n}\b", text)
    )
    return next(undefined, None)


def _remedy(
    path: str, error: Finding, project: Project, files: Callable[[], list[str]]
) -> Remedy | None:
    text, build = text_or_nothing(path), project.common(path)
    if build.language == "glsl" and not re.search(r"#\s*version", text) and not build.preamble:
        if _HLSL.search(text):
            return Remedy("the source looks like HLSL", "language", '"hlsl"')
        return Remedy("there is no #version", "preamble", '"FILE"  # what the host puts in front')
    if "Entry point not found" in error.message:
        return Remedy("the entry point has another name", "entry", '"NAME"')
    if missing := _MISSING_FILE.search(error.message):
        name = "".join(missing.groups(""))
        found = next((each for each in files() if f"/{each}".endswith(f"/{name}")), None)
        folder = _from_base(found.removesuffix(name) or ".", project) if found else "DIRECTORY"
        return Remedy("an included file is not found", "include-dirs", json.dumps([folder]))
    if macro := _missing_macro(error, text):
        return Remedy(f"{macro} is not defined", "defines", f'{{{macro} = "VALUE"}}')
    return None


def _globs(paths: list[str], project: Project) -> list[str]:
    names = [_from_base(path, project) for path in paths]
    if len(names) <= _MOST_NAMED:
        return names
    folder = posixpath.commonpath(names)
    return sorted({f"{folder}/*.{name.rpartition('.')[2]}".lstrip("/") for name in names})


def common_failures(
    reports: Iterable[Report], project: Project, files: Callable[[], list[str]]
) -> Iterator[tuple[list[Report], str]]:
    """The files that fail for one reason, with a note that says so."""
    groups = dict[Remedy, list[Report]]()
    for report in reports:
        error = next((each for each in report.findings if each.rule == COMPILE), None)
        if error and (remedy := _remedy(report.path or "", error, project, files)):
            groups.setdefault(remedy, []).append(report)
    for (reason, key, value), failing in groups.items():
        paths = [each.path or "" for each in failing]
        yield (
            failing,
            (
                f"note: {counted(len(paths), 'file')} failed to compile because {reason}: "
                f"{listed(paths, most=_MOST_NAMED)}. This in spvcfg.toml may mend that:\n"
                f"    [[shaders]]\n    files = {json.dumps(_globs(paths, project))}\n"
                f"    {key} = {value}"
            ),
        )
