"""What a run on sources says of the files and entry points that it leaves out."""

import os
from collections.abc import Callable, Iterator

from spvcfg._base.options import Options
from spvcfg._base.text import counted, listed
from spvcfg._inputs.discover import Problem, files_under
from spvcfg._report.report import Report
from spvcfg._sources import left_out
from spvcfg._sources.dependencies import Dependencies
from spvcfg._sources.scope import Sources


class UncheckedSources:
    def __init__(
        self,
        sources: Sources,
        is_excluded: Callable[[str], bool],
        options_for: Callable[[str], Options],
    ) -> None:
        self.sources, self._project = sources, sources.project
        self._is_excluded, self._options_for = is_excluded, options_for

    def _in_view(self) -> list[str]:
        """The files that this run answers for."""
        sources = self.sources
        is_all = sources.request.is_hook and (not sources.shaders or sources.changes_a_shader)
        files = files_under(sources.request.paths) + (sources.own_files if is_all else [])
        return list({os.path.abspath(each): each for each in reversed(files)}.values())

    def _cause(self, path: str) -> left_out.Cause | None:
        cause = left_out.cause_for(path, self.sources.has_command)
        is_skipped_shader = cause and self.sources.is_shader(path)  # unchanged, in a hook
        if is_skipped_shader and not left_out.is_library(path, self._project.builds(path)):
            return None
        is_there = cause and os.path.isfile(path) and not self._is_excluded(path)
        return cause if is_there else None

    def _used(self, paths: list[str], checked: list[str], files: list[str]) -> set[str]:
        sources = self.sources
        if sources.request.is_hook:  # which has checked the other shaders in earlier commits
            shaders = filter(sources.can_compile, sources.own_files)
            checked = checked + [each for each in shaders if not self._is_excluded(each)]
            files = sources.files
        users = list(dict.fromkeys(checked))
        return Dependencies(users, files, self._project, not sources.has_command).used(paths)

    def _with_entry_points(self, report: Report) -> Report:
        path = report.path or ""
        if (
            self.sources.has_command
            or report.coverage.is_unread
            or not self._project.is_shader(path)
        ):
            return report
        builds, options = self._project.builds(path), self._options_for(path)
        more = list(left_out.other_entry_points(path, builds, options))
        return report.replaced([*report.findings, *more]) if more else report

    def completed(self, reports: list[Report], problems: list[Problem]) -> list[Report]:
        """The reports by path, with a finding for each file and entry point that was left out."""
        libraries = [each.path or "" for each in reports if each.coverage.is_library]
        checked = [each.path or "" for each in reports if not each.coverage.is_library]
        checked += (each.path for each in problems)
        files, seen = self._in_view(), set(map(os.path.abspath, checked + libraries))
        causes = {
            path: cause
            for path in files
            if os.path.abspath(path) not in seen
            and (cause := self._cause(path))
            and self.sources.is_wanted(path)
        }
        doubtful = [*libraries, *causes]
        used = self._used(doubtful, checked, files) if doubtful else set()
        every = [self._with_entry_points(each) for each in reports if each.path not in used]
        every += (
            causes[path].report(path, self._options_for(path)) for path in causes.keys() - used
        )
        return sorted(every, key=lambda report: report.path or "")

    def other_languages(self) -> Iterator[str]:
        """A hook that finds no shader in its languages is probably the wrong hook."""
        sources, is_excluded = self.sources, self._is_excluded
        files = sources.own_files if sources.request.is_hook and not sources.shaders else []
        shaders = [
            each
            for each in files
            if not sources.is_wanted(each)
            and ((self._project.is_shader(each) and not is_excluded(each)) or self._cause(each))
        ]
        if shaders:
            yield (
                f"note: --language leaves out {counted(len(shaders), 'file')} ({listed(shaders)}); "
                "choose another hook, or give a compiler by --compile"
            )
