"""Why files fail to compile, and the [[shaders]] table that may fix that."""

import glob
import json
import os
import posixpath
import re
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from typing import NamedTuple

from spvcfg._base.outside_rules import COMPILE
from spvcfg._base.text import counted, listed
from spvcfg._inputs.discover import files_under
from spvcfg._report.findings import Finding
from spvcfg._report.report import Report
from spvcfg._sources import repository
from spvcfg._sources.builds import Project
from spvcfg._sources.diagnostics import MISSING_FILE
from spvcfg._sources.includes import Finder, spellings
from spvcfg._sources.texts import shown_path, text_or_nothing

_HLSL = re.compile(r"\bSV_\w+|\bcbuffer\b|\bregister\s*\(|\[numthreads|\bfloat4\b")
_UNDECLARED = re.compile(
    r"'(\w+)' : (?:undeclared identifier|unknown variable)"
    r"|(?:undefined|undeclared) identifier '(\w+)'"
)
_MACRO = re.compile(r"\b[A-Z][A-Z0-9_]+\b")
_MOST_NAMED, _MOST_FOLDERS = 4, 8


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


def _folder_of(name: str, path: str, files: list[str]) -> str | None:
    """The one, nearest to the source, in which a name is found."""
    ends = [f"/{each.rpartition('../')[2]}" for each in spellings(name)]
    absolute = (os.path.abspath(each).replace(os.sep, "/") for each in files)
    found = (each.removesuffix(end) for each in absolute for end in ends if each.endswith(end))
    if ups := name.count("../"):  # any folder that far below will do
        folders = sorted({os.path.dirname(os.path.abspath(each)) for each in files})
        above = set(map(os.path.normpath, found))
        found = (f for f in folders if os.path.normpath(os.path.join(f, "../" * ups)) in above)

    def distance(folder: str) -> tuple[int, int, str]:
        steps = os.path.relpath(folder, path).split(os.sep)
        return steps.count(".."), len(steps), folder

    return min(found, key=distance, default=None)


def _include_dirs(name: str, path: str, project: Project, files: list[str]) -> list[str]:
    """A compiler stops at the first missing file, but the table should serve all of them."""
    finder, build = Finder(), project.common(path)
    folders = list(filter(None, [_folder_of(name, path, files)]))
    for _ in range(_MOST_FOLDERS if folders else 0):
        trial = build._replace(include_dirs=(*folders, *build.include_dirs))
        read = finder.read_by([path], [trial])
        names = dict.fromkeys(each for file in read for each in finder.named_in(file).names)
        lost = (each for each in names if each not in finder.resolved)
        if not (folder := next(filter(None, (_folder_of(n, path, files) for n in lost)), None)):
            break
        folders.append(folder)
    return [_from_base(each, project) for each in dict.fromkeys(folders)] or ["DIRECTORY"]


def _in_toml(strings: list[str]) -> str:
    return json.dumps(strings, ensure_ascii=False)


def _remedy(
    path: str, errors: list[Finding], project: Project, files: Callable[[], list[str]]
) -> Remedy | None:
    text, build, error = text_or_nothing(path), project.common(path), errors[0]
    lacks_version = build.language == "glsl" and not re.search(r"#\s*version", text)
    if lacks_version and not build.preamble and _HLSL.search(text):
        return Remedy("the source looks like HLSL", "language", '"hlsl"')
    # Any other error may follow from a missing file.
    said = "\n".join(line for each in errors for line in (each.message, *each.notes))
    if missing := MISSING_FILE.search(said):
        folders = _include_dirs("".join(missing.groups("")), path, project, files())
        return Remedy("an included file is not found", "include-dirs", _in_toml(folders))
    if lacks_version and not build.preamble:
        return Remedy("there is no #version", "preamble", '"FILE"  # what the host puts in front')
    if "Entry point not found" in error.message:
        return Remedy("the entry point has another name", "entry", '"NAME"')
    if macro := _missing_macro(error, text):
        return Remedy(f"{macro} is not defined", "defines", f'{{{macro} = "VALUE"}}')
    return None


def _globs(paths: list[str], project: Project) -> list[str]:
    names = [glob.escape(_from_base(path, project)) for path in paths]
    if len(names) <= _MOST_NAMED:
        return names
    folder = posixpath.commonpath(names)
    return sorted({f"{folder}/*.{name.rpartition('.')[2]}".lstrip("/") for name in names})


def common_failures(
    reports: Iterable[Report], project: Project, config_path: str
) -> Iterator[tuple[list[Report], str]]:
    """The files that fail for one reason, with a note that says so."""
    roots = [repository.top() or project.base, "."]
    files = cache(lambda: files_under(roots))
    config = shown_path(config_path or "spvcfg.toml")
    table = "tool.spvcfg.shaders" if config.endswith("pyproject.toml") else "shaders"
    groups = dict[Remedy, list[Report]]()
    for report in reports:
        errors = [each for each in report.findings if each.rule == COMPILE]
        if errors and (remedy := _remedy(report.path or "", errors, project, files)):
            groups.setdefault(remedy, []).append(report)
    for (reason, key, value), failing in groups.items():
        paths = [each.path or "" for each in failing]
        yield (
            failing,
            (
                f"note: {counted(len(paths), 'file')} failed to compile because {reason}: "
                f"{listed(paths, most=_MOST_NAMED)}. This in {config} may mend that:\n"
                f"    [[{table}]]\n    files = {_in_toml(_globs(paths, project))}\n"
                f"    {key} = {value}"
            ),
        )
