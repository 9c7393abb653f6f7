"""Which shaders may depend on a file, so that a commit compiles no others.

A directive is taken to mean every file of its name, which is safe whatever the search path.
"""

import os
import re
from collections.abc import Iterable

from spvcfg._sources.builds import Project
from spvcfg._sources.includes import Finder, directives_in, named_by_table

HEADER_NAME = r"\.(glsl|glsli|glslh|glh|hlsli|slangh|h|hh|hpp|inc|inl)$"


def _name(path: str) -> str:
    return re.split(r"[\\/]", path)[-1].lower().replace("_", "-")


def _tail(path: str) -> tuple[str, ...]:
    """Its parts after the last `..`."""
    parts = re.split(r"[\\/]", path.rpartition("..")[2])
    return tuple(_name(each) for each in parts if each not in ("", "."))


def named_by(code: str, files: list[str]) -> list[str]:
    """Those that its directives may mean."""
    names = set(map(_name, directives_in(code).names))
    return [each for each in files if _name(each) in names] if names else []


class Dependencies:
    """`files` are those that are known to belong to the project."""

    def __init__(self, shaders: list[str], files: list[str], project: Project) -> None:
        self._shaders = {os.path.abspath(each): each for each in shaders}
        self._files = set(map(os.path.abspath, files))
        self._users = dict[str, list[str]]()  # by a file's name
        self._spellings = set[tuple[str, ...]]()
        self._computing = list[str]()  # the files with an `#include MACRO`
        finder, by_name = Finder(), dict[str, list[str]]()
        for path in self._files:
            by_name.setdefault(_name(path), []).append(path)
        on_disk = (finder.read_by(each, project.builds(each)) for each in shaders)
        self._read = list(dict.fromkeys(path for paths in on_disk for path in paths))
        seen = set(self._read)
        for path in self._read:
            named, has_computed = finder.named_in(path)
            builds = project.builds(self._shaders[path]) if path in self._shaders else []
            names = {*named, *(each.preamble for each in builds if each.preamble)}
            names.update(name for each in builds for name in named_by_table(each))
            names.update([os.path.realpath(path)] if os.path.islink(path) else [])
            self._computing += [path] if has_computed else []
            self._spellings.update(map(_tail, names))
            for name in {*map(_name, names)}:
                self._users.setdefault(name, []).append(path)
                self._read += (new := [each for each in by_name.pop(name, ()) if each not in seen])
                seen.update(new)

    def is_used(self, path: str) -> bool:
        """By the whole of a directive's path, so that a namesake elsewhere does not count."""
        parts = _tail(os.path.abspath(path))
        return any(parts[start:] in self._spellings for start in range(len(parts)))

    def unpredictable(self, top: str | None, knows_search_path: bool) -> list[str]:
        """The files that any commit may change or redirect: those that are generated inside the
        repository `top`, and those with a directive that cannot be followed."""
        inside, names = os.path.join(top or os.getcwd(), ""), set(map(_name, self._read))
        real = ((path, os.path.realpath(path)) for path in self._read if path not in self._files)
        found = [path for path, own in real if own.startswith(inside) and own not in self._files]
        for name in () if knows_search_path else self._users.keys() - names:
            found += self._users[name]
        return found + self._computing

    def affected_by(self, changed: Iterable[str], unpredictable: Iterable[str]) -> list[str]:
        """The shaders that read one of these files. A changed one is for the caller to name."""
        users, affected = dict(self._users), list(map(os.path.abspath, changed))
        first = len(affected)
        affected += unpredictable
        for path in affected:
            affected += users.pop(_name(path), [])
        found = dict.fromkeys(affected[first:])
        return [self._shaders[path] for path in found if path in self._shaders]
