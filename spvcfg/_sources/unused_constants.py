"""Constants that the command line or the configuration gives, and that no module has."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from spvcfg._base.errors import Error
from spvcfg._inputs.discover import Problem, discover, is_module_name
from spvcfg._inputs.read import read_file
from spvcfg._pipeline.constants import no_such_constant, require_constants, unused
from spvcfg._report.report import Report
from spvcfg._sources.builds import Project, Table
from spvcfg._sources.dependencies import files_read
from spvcfg._sources.includes import Finder
from spvcfg._sources.texts import code_or_nothing

if TYPE_CHECKING:  # a run on binaries gets here too
    from spvcfg._sources.scope import Sources

Spec = tuple[tuple[str, str], ...]


class Run(NamedTuple):
    """The files that were checked, and what came of them."""

    project: Project
    sources: Sources | None  # None in a run on binaries
    files: list[str]
    is_whole: bool  # it has every file of the project that this kind of run checks
    reports: list[Report]
    problems: list[Problem]


def _configured(for_all: Spec, project: Project) -> Iterator[tuple[str, Spec, Table | None]]:
    """Each set of constants: where it stands, and its table, unless it is for all files."""
    yield "", for_all, None
    for number, table in enumerate(project.tables, 1):
        settings = table.settings, *(each for _, each in table.variants)
        spec = tuple(pair for each in settings for pair in each.get("spec", ()))
        yield f"[[shaders]] table {number}: ", spec, table


class _Shaders:
    """Those of the project, whether this run has checked them or not."""

    def __init__(self, run: Run) -> None:
        self._run, self._project = run, run.project

    def _is_under(self, table: Table | None, path: str | None) -> bool:
        return not table or table in self._project.tables_for(path or "-")

    def keys(self, table: Table | None) -> set[str] | None:
        """Of the modules that were checked. None if one of the files gave no module."""
        reports = [each for each in self._run.reports if self._is_under(table, each.path)]
        is_whole = all(
            each.coverage.constants is not None or each.coverage.is_library for each in reports
        )
        if not is_whole or any(self._is_under(table, each.path) for each in self._run.problems):
            return None
        return {key for each in reports for key in each.coverage.constants or ()}

    def has_checked(self, table: Table | None) -> bool:
        return any(self._is_under(table, each) for each in self._run.files)

    @cached_property
    def _unchecked(self) -> list[str]:
        project, checked = self._project, set(map(os.path.abspath, self._run.files))

        def is_shader(path: str) -> bool:
            return is_module_name(path) or project.is_shader(path)

        found = discover([project.base], is_named=is_shader)[0]
        return [each for each in found if os.path.abspath(each) not in checked]

    def _in_sources(self, pattern: str, paths: list[str]) -> bool:
        sources = list(filter(self._project.is_shader, paths))
        files = files_read(sources, self._project, Finder())
        return any(re.search(pattern, code_or_nothing(each)) for each in files)

    def may_have(self, name: str, table: Table | None) -> bool:
        """In a file that was not checked. Or in one that was: Slang drops an unused constant."""
        word = rf"(?<!\w){re.escape(name)}(?!\w)"
        declared = rf"(constant_id|SpecializationConstant)[^;]{{0,200}}\]\s*[\w\s]{{1,80}}{word}"
        checked, others = (
            [each for each in paths if self._is_under(table, each)]
            for paths in (self._run.files, self._unchecked)
        )
        if table and not checked and not others and all(map(is_module_name, table.files)):
            return True  # the binaries are not built yet
        for path in filter(is_module_name, others):
            with suppress(Error):
                if re.search(word.encode(), read_file(path)):
                    return True
        slang = [each for each in checked if self._project.common(each).language == "slang"]
        return self._in_sources(word, others) or self._in_sources(declared, slang)


def judge(
    run: Run, flagged: Spec, configured: Spec, config_path: str
) -> tuple[list[str], list[Problem]]:
    """Notes on unused ids, and a problem for each misspelt name, whose default was checked instead.

    `flagged` is from the command line, and `configured` from the top of the configuration.
    """
    shaders, sources = _Shaders(run), run.sources
    notes, problems = list[str](), list[Problem]()
    has_modules = any(not each.coverage.is_unread for each in run.reports)
    if flagged and has_modules and (known := shaders.keys(None)) is not None:
        notes += require_constants(flagged, known)
    # A commit that removes a shader may take a constant's last declaration with it.
    is_affected = has_modules or bool(
        sources and sources.request.is_hook and sources.changes_a_shader
    )
    for place, spec, table in _configured(configured, run.project) if is_affected else ():
        if not spec or (known := shaders.keys(table)) is None:
            continue
        for key in unused(spec, known):
            message = place + no_such_constant(key, known)
            if not key.isdigit() and not shaders.may_have(key, table):
                problems.append(Problem(config_path, message))
            elif key.isdigit() and run.is_whole and shaders.has_checked(table):
                notes.append(f"note: {config_path}: {message}")
    return notes, problems
