"""Which sources a run compiles, and what it says of those that it leaves out."""

import os
import re
from argparse import Namespace
from collections.abc import Callable, Iterator
from functools import cached_property

from spvcfg._base.errors import Error
from spvcfg._base.options import Options
from spvcfg._base.text import counted, listed
from spvcfg._inputs.discover import Globs, Matcher, discover, is_module_name, is_source_name
from spvcfg._report.report import Report
from spvcfg._sources import left_out, repository
from spvcfg._sources.builds import WGSL, Project
from spvcfg._sources.dependencies import HEADER_NAME, Dependencies, named_by

# A change to one of these may change how any shader is built or judged.
_SETTINGS = ("spvcfg.toml", "pyproject.toml", ".pre-commit-config.yaml")


def _files_under(paths: list[str]) -> list[str]:
    return discover(paths, is_named=bool)[0]


class Sources:
    def __init__(self, arguments: Namespace, project: Project, config_path: str) -> None:
        self._arguments, self._project, self._config_path = arguments, project, config_path
        self._has_command = arguments.compile is not None

    @cached_property
    def files(self) -> list[str]:
        """Those of the whole repository, since any of them may be included."""
        tracked = repository.tracked_files()
        return (
            _files_under([os.path.relpath(self._project.base), "."]) if tracked is None else tracked
        )

    @cached_property
    def _own_files(self) -> list[str]:
        """Those that a full run would see. A configuration elsewhere may be another project's."""
        roots = tuple(os.path.join(os.path.abspath(each), "") for each in (self._project.base, "."))
        is_all = not self._config_path
        return [each for each in self.files if is_all or os.path.abspath(each).startswith(roots)]

    def _is_wanted(self, path: str) -> bool:
        wanted = self._arguments.language
        return not wanted or self._project.common(path).language in wanted

    def _can_compile(self, path: str) -> bool:
        if not self._has_command:
            return self._project.is_shader(path)
        # Slang and WGSL name their stages in the text. A command gets them only on request.
        suffix = path.rpartition(".")[2].lower()
        is_asked = suffix in ("slang", WGSL) and suffix in (self._arguments.language or ())
        return is_source_name(path) or is_asked

    def is_shader(self, path: str) -> bool:
        """One that this run would compile."""
        return self._can_compile(path) and self._is_wanted(path)

    def _is_header(self, path: str) -> bool:
        if not self._has_command or not self._is_wanted(path):
            return not self.is_shader(path)
        # A command that names the stage is for sources whose names do not.
        names_stage = re.search(r"\s(-S|-fshader-stage)\b", self._arguments.compile)
        is_source = is_source_name(path) or (names_stage and path.lower().endswith(".glsl"))
        return not is_source and bool(re.search(HEADER_NAME, path, re.I))

    @cached_property
    def _shaders(self) -> list[str]:
        return [each for each in self._own_files if self.is_shader(each) and os.path.isfile(each)]

    @cached_property
    def _dependencies(self) -> Dependencies:
        return Dependencies(self._shaders, self.files, self._project)

    @cached_property
    def _changes(self) -> repository.Changes:
        paths, is_opaque = repository.changes()
        return repository.Changes([*self._arguments.paths, *paths], is_opaque)

    @cached_property
    def compiles_all(self) -> bool:
        """In a hook: whether there is no telling what the commit changes."""
        settings = filter(None, [self._config_path, self._arguments.baseline])
        real = set(map(os.path.realpath, settings))
        paths, is_opaque = self._changes
        return is_opaque or any(
            os.path.basename(each) in _SETTINGS or os.path.realpath(each) in real for each in paths
        )

    def changed(self) -> list[str]:
        """The given shaders, and those that may depend on a given or a staged file."""
        given = self._arguments.paths
        given = [each for each in given if os.path.isdir(each) or not self._is_header(each)]
        if self.compiles_all:
            return [*given, *self._shaders]
        unsure = self._dependencies.unpredictable(repository.top(), not self._has_command)
        return [*given, *self._dependencies.affected_by(self._changes.paths, unsure)]

    @cached_property
    def _in_view(self) -> list[str]:
        """The files that this run answers for. In a hook, a header may have lost its last user."""
        files = _files_under(self._arguments.paths)
        if self._arguments.includers and (self.compiles_all or not self._shaders):
            files += self._own_files
        elif self._arguments.includers:
            files += named_by(repository.removed_directives(), self._own_files)
        return list(filter(os.path.isfile, {os.path.abspath(f): f for f in files[::-1]}.values()))

    def _cause(self, path: str) -> left_out.Cause | None:
        cause = left_out.cause_for(path, self._has_command)
        is_skipped_shader = cause and self.is_shader(path)  # as a hook skips what has not changed
        if is_skipped_shader and not left_out.is_library(path, self._project.builds(path)):
            return None
        return cause

    def completed(
        self,
        reports: list[Report],
        failed: set[str],
        is_excluded: Matcher,
        options_for: Callable[[str], Options],
    ) -> Iterator[Report]:
        """With a finding for each file and entry point that was left out."""
        seen = {os.path.abspath(each) for each in (*failed, *(r.path or "" for r in reports))}
        others = (each for each in self._in_view if os.path.abspath(each) not in seen)
        causes = {
            path: cause
            for path in others
            if (cause := self._cause(path)) and self._is_wanted(path) and not is_excluded(path)
        }
        if causes or any(each._is_library for each in reports):
            checked = [*failed, *(each.path or "" for each in reports if not each._is_library)]
            is_used = self._users_among(checked, is_excluded).is_used
            reports = [
                each for each in reports if not each._is_library or not is_used(each.path or "")
            ]
            causes = {path: cause for path, cause in causes.items() if not is_used(path)}
        for report in reports:
            path = report.path or ""
            is_built = (
                not self._has_command and not report._is_unread and self._project.is_shader(path)
            )
            builds = self._project.builds(path) if is_built else []
            more = [*left_out.other_entry_points(path, builds, options_for(path))] if builds else []
            yield report._with([*report.findings, *more]) if more else report
        yield from (cause.report(path, options_for(path)) for path, cause in causes.items())

    def _users_among(self, checked: list[str], is_excluded: Matcher) -> Dependencies:
        """A hook has checked the other shaders in earlier commits."""
        if not self._arguments.includers:
            return Dependencies(list(dict.fromkeys(checked)), self._in_view, self._project)
        shaders = (each for each in self._own_files if self._can_compile(each))
        users = [each for each in shaders if not is_excluded(each)]
        return Dependencies(list(dict.fromkeys([*checked, *users])), self.files, self._project)

    def other_languages(self, is_excluded: Matcher) -> Iterator[str]:
        """A hook that finds no shader in its languages is probably the wrong hook."""
        is_idle = self._arguments.includers and not self._shaders
        files = (each for each in self._own_files if is_idle and not self._is_wanted(each))
        shaders = [
            each
            for each in files
            if (self._project.is_shader(each) or self._cause(each)) and not is_excluded(each)
        ]
        if shaders:
            yield (
                f"note: --language leaves out {counted(len(shaders), 'file')} ({listed(shaders)}); "
                "choose another hook, or give a compiler by --compile"
            )

    def other_configurations(self) -> Iterator[str]:
        own = os.path.abspath(self._config_path)
        for path in self._own_files:
            if os.path.basename(path) == "spvcfg.toml" and os.path.abspath(path) != own:
                yield f"note: {path} was not read; only the nearest to the working directory counts"


def require_matches(project: Project, files: list[str], of_sources: bool, config: str) -> None:
    """In a full run, a glob that matches nothing is a typo. Binaries may not be built yet."""
    everything = None
    for number, (_, table) in enumerate(project.tables, 1):
        for glob in table.files:
            matches = Globs((glob,), project.base).matcher()
            if (of_sources and is_module_name(glob)) or any(map(matches, files)):
                continue
            everything = everything or _files_under([project.base])
            if not any(map(matches, everything)):
                raise Error(f"{config}: [[shaders]] table {number}: '{glob}' matches no file")
