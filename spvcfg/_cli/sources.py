"""Which sources a run compiles, and what it says of those that it leaves out."""

import os
import re
from argparse import Namespace
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property

from spvcfg._base.errors import Error
from spvcfg._base.text import counted, listed
from spvcfg._inputs.discover import Globs, discover, is_module_name, is_source_name
from spvcfg._sources.builds import Project
from spvcfg._sources.dependencies import HEADER_NAME, Dependencies, project_files, staged_files
from spvcfg._sources.entry_points import unchecked_entry_points
from spvcfg._sources.texts import text_or_nothing

_NO_STAGE = "have no known stage; give it by `stage` in a [[shaders]] table"
_BY_COMMAND = "spvcfg has no compiler for {}; give one with --compile"
_LOOKS = {
    r"glsl|hlsl|fx|compute|[vfpg]s|[vfpcg]sh": _NO_STAGE,
    r"slang": 'have no entry point; mark it with [shader("...")], or name it by `entry`',
    r"wgsl": "are WGSL. " + _BY_COMMAND.format("it") + " 'naga -g {} {out}'",
    r"metal|shader|gdshader|us[fh]": "are in a language that " + _BY_COMMAND.replace(" {}", ""),
}
_MOST_NAMED = 5


class Sources:
    def __init__(self, arguments: Namespace, project: Project, config_path: str) -> None:
        self._arguments, self._project, self._config_path = arguments, project, config_path

    @cached_property
    def files(self) -> list[str]:
        return project_files(self._project.base if self._config_path else ":/")

    def is_shader(self, path: str) -> bool:
        """One that this run would compile."""
        if self._arguments.compile is not None:
            return is_source_name(path)
        wanted = self._arguments.language
        is_wanted = not wanted or self._project.common(path).language in wanted
        return is_wanted and self._project.is_shader(path)

    def _is_header(self, path: str) -> bool:
        command = self._arguments.compile
        if command is None:
            return not self.is_shader(path)
        # A command that names the stage is for sources whose names do not.
        names_stage = re.search(r"\s(-S|-fshader-stage)\b", command)
        is_source = is_source_name(path) or (names_stage and path.lower().endswith(".glsl"))
        return not is_source and bool(re.search(HEADER_NAME, path, re.I))

    def changed(self) -> list[str]:
        """The given shaders, and those that depend on a given or a staged file."""
        given = self._arguments.paths
        changed = [*given, *staged_files()]
        dependencies = Dependencies(self.files, self.is_shader, self._project)
        is_reconfigured = self._config_path and os.path.abspath(self._config_path) in map(
            os.path.abspath, changed
        )
        others = dependencies.shaders if is_reconfigured else dependencies.affected_by(changed)
        return [
            *(each for each in given if os.path.isdir(each) or not self._is_header(each)),
            *others,
        ]

    def left_out(self, checked: set[str], is_excluded: Callable[[str], bool]) -> Iterator[str]:
        """Notes on files that look like shaders, and that no shader includes."""
        named = self._arguments.paths
        is_idle = self._arguments.includers and not any(map(self.is_shader, self.files))
        files = self.files if is_idle else discover(named, is_named=bool)[0]
        files = [each for each in files if each not in checked and not is_excluded(each)]
        kinds = dict[str, list[str]]()
        for path in files:
            looks = (why for end, why in _LOOKS.items() if re.search(rf"\.({end})$", path, re.I))
            if self._project.is_shader(path) and not self.is_shader(path):
                why = "are in a language that this run leaves to another" if is_idle else None
            else:
                why = next(looks, None)
            if why:
                kinds.setdefault(why, []).append(path)
        uses = Dependencies(self.files if kinds else [], self._project.is_shader, self._project)
        for why, paths in kinds.items():
            if unused := [each for each in paths if not uses.is_used(each)]:
                names = listed(unused, most=_MOST_NAMED)
                count = counted(len(unused), "file")
                yield f"note: {count} not checked ({names}). Such files {why}"

    def other_entry_points(self, checked: Iterable[str]) -> Iterator[str]:
        for path in dict.fromkeys(filter(self._project.is_shader, checked)):
            builds = self._project.builds(path)
            if names := list(unchecked_entry_points(text_or_nothing(path), builds)):
                yield (
                    f"note: {path}: {listed(names, most=_MOST_NAMED)} not checked. "
                    "Give each entry point a variant, with its `entry` and `stage`"
                )

    def other_configurations(self) -> Iterator[str]:
        own = os.path.abspath(self._config_path)
        for path in self.files:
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
            everything = everything or discover([project.base], is_named=bool)[0]
            if not any(map(matches, everything)):
                raise Error(f"{config}: [[shaders]] table {number}: '{glob}' matches no file")
