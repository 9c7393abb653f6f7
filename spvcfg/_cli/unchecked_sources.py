"""What a run on sources says of the files and entry points that it leaves out."""

import os
from collections.abc import Iterator

from spvcfg._base.text import counted, listed
from spvcfg._cli.selecting import Selection
from spvcfg._cli.sources import Sources
from spvcfg._formats.results import Results
from spvcfg._inputs.discover import files_under
from spvcfg._report.report import Report
from spvcfg._sources import left_out
from spvcfg._sources.dependencies import Dependencies


class UncheckedSources:
    def __init__(self, selection: Selection, sources: Sources) -> None:
        self._selection, self._sources, self._project = selection, sources, sources.project

    def _in_view(self) -> list[str]:
        """The files that this run answers for."""
        sources = self._sources
        is_all = sources.is_hook and (not sources.shaders or sources.changes_a_shader)
        files = files_under(sources.given) + (sources.own_files if is_all else [])
        return list({os.path.abspath(each): each for each in reversed(files)}.values())

    def _cause(self, path: str) -> left_out.Cause | None:
        cause = left_out.cause_for(path, self._sources.has_command)
        is_skipped_shader = cause and self._sources.is_shader(path)  # unchanged, in a hook
        if is_skipped_shader and not left_out.is_library(path, self._project.builds(path)):
            return None
        is_there = cause and os.path.isfile(path) and not self._selection.is_excluded(path)
        return cause if is_there else None

    def _used(self, paths: list[str], checked: list[str], files: list[str]) -> set[str]:
        sources = self._sources
        if sources.is_hook:  # which has checked the other shaders in earlier commits
            shaders = filter(sources.can_compile, sources.own_files)
            checked = checked + [each for each in shaders if not self._selection.is_excluded(each)]
            files = sources.files
        users = list(dict.fromkeys(checked))
        return Dependencies(users, files, self._project, not sources.has_command).used(paths)

    def _with_entry_points(self, report: Report) -> Report:
        path = report.path or ""
        if (
            self._sources.has_command
            or report.coverage.is_unread
            or not self._project.is_shader(path)
        ):
            return report
        builds, options = self._project.builds(path), self._selection.options_for(path)
        more = list(left_out.other_entry_points(path, builds, options))
        return report.replaced([*report.findings, *more]) if more else report

    def completed(self, results: Results) -> Iterator[Report]:
        """With a finding for each file and entry point that was left out."""
        libraries = [each.path or "" for each in results.reports if each.coverage.is_library]
        checked = [each.path or "" for each in results.reports if not each.coverage.is_library]
        checked += (each.path for each in results.problems)
        files, seen = self._in_view(), set(map(os.path.abspath, checked + libraries))
        causes = {
            path: cause
            for path in files
            if os.path.abspath(path) not in seen
            and (cause := self._cause(path))
            and self._sources.is_wanted(path)
        }
        doubtful = [*libraries, *causes]
        used = self._used(doubtful, checked, files) if doubtful else set()
        yield from (self._with_entry_points(r) for r in results.reports if r.path not in used)
        for path in causes.keys() - used:
            yield causes[path].report(path, self._selection.options_for(path))

    def other_languages(self) -> Iterator[str]:
        """A hook that finds no shader in its languages is probably the wrong hook."""
        sources, is_excluded = self._sources, self._selection.is_excluded
        files = sources.own_files if sources.is_hook and not sources.shaders else []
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
