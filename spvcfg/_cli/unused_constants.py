"""Constants that the command line or the configuration gives, and that no module has."""

import os
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cached_property

from spvcfg._base.errors import Error
from spvcfg._cli.selecting import Selection
from spvcfg._formats.results import Results
from spvcfg._inputs.discover import Problem, discover, is_module_name
from spvcfg._inputs.read import read_file
from spvcfg._pipeline.constants import no_such_constant, require_constants, unused
from spvcfg._sources.dependencies import HEADER_NAME

Spec = tuple[tuple[str, str], ...]


def _configured(selection: Selection) -> Iterator[tuple[str, Spec, Callable[[str], bool]]]:
    """Each set of constants: where it stands, and which files it is for."""
    yield "", selection.configured_spec, bool
    for number, (matches, table) in enumerate(selection.project.tables, 1):
        settings = table.settings, *(each for _, each in table.variants)
        spec = tuple(pair for each in settings for pair in each.get("spec", ()))
        yield f"[[shaders]] table {number}: ", spec, matches


class _Others:
    """The shaders of the project that this run has not checked."""

    def __init__(self, selection: Selection) -> None:
        self._selection = selection

    def _may_declare(self, path: str) -> bool:
        is_text = self._selection.project.is_shader(path) or re.search(HEADER_NAME, path, re.I)
        return bool(is_text) or is_module_name(path)

    @cached_property
    def _paths(self) -> list[str]:
        checked = set(map(os.path.abspath, self._selection.files))
        found = discover([self._selection.project.base], is_named=self._may_declare)[0]
        return [each for each in found if os.path.abspath(each) not in checked]

    def mention(self, name: str) -> bool:
        for path in self._paths:
            with suppress(Error):
                if re.search(rb"(?<!\w)" + re.escape(name.encode()) + rb"(?!\w)", read_file(path)):
                    return True
        return False


def _keys(results: Results, matches: Callable[[str], bool]) -> set[str] | None:
    """None if there is no telling, since one of the files gave no module."""
    reports = [
        each for each in results.reports if matches(each.path or "-") and not each._is_library
    ]
    is_whole = all(each._constants is not None for each in reports)
    if not is_whole or any(matches(each.path) for each in results.problems):
        return None
    modules = [each for each in reports if not each._is_unread]
    return {key for each in modules for key in each._constants or ()} if modules else None


def judge(selection: Selection, results: Results) -> Iterator[str]:
    """Yields notes on ids. A misspelt name is a problem, since the default is checked instead."""
    flagged = selection.flags.get("spec", ())
    if flagged and (known := _keys(results, bool)) is not None:
        yield from require_constants(flagged, known)
    others, problems = _Others(selection), list[Problem]()
    for place, spec, matches in _configured(selection):
        if not spec or (known := _keys(results, matches)) is None:
            continue
        for key in unused(spec, known):
            message = place + no_such_constant(key, known)
            if not key.isdigit() and (selection.is_whole or not others.mention(key)):
                problems.append(Problem(selection.config_path, message))
            elif selection.is_whole:
                yield f"note: {selection.config_path}: {message}"
    results.problems.extend(problems)
