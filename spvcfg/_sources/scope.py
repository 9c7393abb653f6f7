"""Which sources a run compiles."""

import os
import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from spvcfg._inputs.discover import files_under, is_source_name
from spvcfg._sources import repository
from spvcfg._sources.builds import WGSL, Project, suffix_of
from spvcfg._sources.dependencies import Dependencies

_HEADER_NAME = r"\.(glsl|glsli|glslh|glh|hlsli|slangh|h|hh|hpp|inc|inl)$"
# A change to one of these may change how any shader is built or judged.
_SETTINGS = ("spvcfg.toml", "pyproject.toml", ".pre-commit-config.yaml")


class Request(NamedTuple):
    """What the user asks of a run on sources."""

    paths: list[str]
    command: str | None  # of --compile
    languages: Sequence[str]  # empty for all of them
    is_hook: bool  # --includers: the paths are changed files, and not the shaders to compile
    config_path: str
    baseline_path: str | None


class Sources:
    def __init__(self, request: Request, project: Project) -> None:
        self.request, self.project = request, project
        self.has_command = request.command is not None

    @cached_property
    def files(self) -> list[str]:
        """Those of the whole repository, since any of them may be included."""
        tracked = repository.tracked_files()
        return (
            files_under([os.path.relpath(self.project.base), "."]) if tracked is None else tracked
        )

    @cached_property
    def own_files(self) -> list[str]:
        """Those that a full run would see. A configuration elsewhere may be another project's."""
        roots = tuple(os.path.join(os.path.abspath(each), "") for each in (self.project.base, "."))
        is_all = not self.request.config_path
        return [each for each in self.files if is_all or os.path.abspath(each).startswith(roots)]

    def is_wanted(self, path: str) -> bool:
        wanted = self.request.languages
        return not wanted or self.project.common(path).language in wanted

    def can_compile(self, path: str) -> bool:
        if not self.has_command:
            return self.project.is_shader(path)
        # Slang and WGSL name their stages in the text. A command gets them only on request.
        suffix = suffix_of(path)
        is_asked = suffix in ("slang", WGSL) and suffix in self.request.languages
        return is_source_name(path) or is_asked

    def is_shader(self, path: str) -> bool:
        """One that this run would compile."""
        return self.can_compile(path) and self.is_wanted(path)

    def _is_header(self, path: str) -> bool:
        if not self.has_command or not self.is_wanted(path):
            return not self.is_shader(path)
        # A command that names the stage is for sources whose names do not.
        names_stage = re.search(r"\s(-S|-fshader-stage)\b", self.request.command or "")
        is_source = is_source_name(path) or (names_stage and path.lower().endswith(".glsl"))
        return not is_source and bool(re.search(_HEADER_NAME, path, re.I))

    @cached_property
    def shaders(self) -> list[str]:
        return [each for each in self.own_files if self.is_shader(each) and os.path.lexists(each)]

    @cached_property
    def _dependencies(self) -> Dependencies:
        return Dependencies(self.shaders, self.files, self.project, not self.has_command)

    @cached_property
    def _changes(self) -> repository.Changes:
        paths, is_opaque = repository.changes()
        return repository.Changes([*self.request.paths, *paths], is_opaque)

    @cached_property
    def compiles_all(self) -> bool:
        """In a hook: whether there is no telling what the commit changes."""
        settings = filter(None, [self.request.config_path, self.request.baseline_path])
        real = set(map(os.path.realpath, settings))
        paths, is_opaque = self._changes
        return is_opaque or any(
            os.path.basename(each) in _SETTINGS or os.path.realpath(each) in real for each in paths
        )

    def changed(self) -> list[str]:
        """The given shaders, and those that may depend on a given or a staged file."""
        paths = self.request.paths
        given = [each for each in paths if os.path.isdir(each) or not self._is_header(each)]
        if self.compiles_all:
            return [*given, *self.shaders]
        unsure = self._dependencies.unpredictable(repository.top())
        return [*given, *self._dependencies.affected_by(self._changes.paths, unsure)]

    @property
    def changes_a_shader(self) -> bool:
        """In a hook: whether the commit changes or removes one, or a file that one reads."""
        return self.compiles_all or any(
            self.can_compile(each) or self._dependencies.may_read(each)
            for each in self._changes.paths
        )

    def other_configurations(self) -> Iterator[str]:
        own = os.path.abspath(self.request.config_path)
        for path in self.own_files:
            if os.path.basename(path) == "spvcfg.toml" and os.path.abspath(path) != own:
                yield f"note: {path} was not read; only the nearest to the working directory counts"
