"""Which shaders may depend on a file, so that a commit compiles no others.

A directive is taken to mean every file of its name, which is safe whatever the search path.
"""

import os
import re
from collections.abc import Iterable

from spvcfg._sources.builds import Project
from spvcfg._sources.includes import Finder, named_by_table


def _name(path: str) -> str:
    return path.replace("\\", "/").rpartition("/")[2].lower().replace("_", "-")


def _tail(path: str) -> tuple[str, ...]:
    """Its parts after the last `..`."""
    parts = re.split(r"[\\/]", path.rpartition("..")[2])
    return tuple(_name(each) for each in parts if each not in ("", "."))


def files_read(shaders: Iterable[str], project: Project, finder: Finder) -> list[str]:
    """The shaders of one folder are followed together, since they share most of their headers."""
    by_folder = dict[str, list[str]]()
    for path in shaders:
        by_folder.setdefault(os.path.dirname(path), []).append(path)
    found = (
        finder.read_by(paths, dict.fromkeys(b for each in paths for b in project.builds(each)))
        for paths in by_folder.values()
    )
    return list(dict.fromkeys(path for paths in found for path in paths))


class Dependencies:
    """`files` are those that are known to belong to the project."""

    def __init__(
        self, shaders: list[str], files: list[str], project: Project, knows_search_path: bool
    ) -> None:
        self._shaders = {os.path.abspath(each): each for each in shaders}
        self._files, self._knows_search_path = set(map(os.path.abspath, files)), knows_search_path
        self._users = dict[str, list[str]]()  # by a file's name
        self._names = set[str]()
        self._computing = list[str]()  # the files with an `#include MACRO`
        self._finder, by_name = Finder(), dict[str, list[str]]()
        for path in self._files:
            by_name.setdefault(_name(path), []).append(path)
        self._read = files_read(shaders, project, self._finder)
        seen = set(self._read)
        for path in self._read:
            named, has_computed = self._finder.named_in(path)
            builds = project.builds(self._shaders[path]) if path in self._shaders else []
            names = {*named, *(each.preamble for each in builds if each.preamble)}
            names.update(name for each in builds for name in named_by_table(each))
            names.update([os.path.realpath(path)] if os.path.islink(path) else [])
            self._computing += [path] if has_computed else []
            self._names |= names
            for name in {*map(_name, names)}:
                self._users.setdefault(name, []).append(path)
                self._read += (new := [each for each in by_name.pop(name, ()) if each not in seen])
                seen.update(new)

    def used(self, paths: Iterable[str]) -> set[str]:
        """A directive that was not found on disk means every file whose path ends as its own."""
        resolved = self._finder.resolved
        real = {os.path.realpath(each) for each in set[str]().union(*resolved.values())}
        ends = set(map(_tail, self._names.difference(resolved if self._knows_search_path else ())))

        def is_used(path: str) -> bool:
            parts = _tail(os.path.abspath(path))
            is_named = any(parts[start:] in ends for start in range(len(parts)))
            return is_named or os.path.realpath(path) in real

        return set(filter(is_used, paths))

    def may_read(self, path: str) -> bool:
        return _name(path) in self._users

    def unpredictable(self, top: str | None) -> list[str]:
        """The files that any commit may change or redirect: those that are generated inside the
        repository `top`, and those with a directive that cannot be followed."""
        inside, names = os.path.join(top or os.getcwd(), ""), set(map(_name, self._read))
        real = ((path, os.path.realpath(path)) for path in self._read if path not in self._files)
        found = [path for path, own in real if own.startswith(inside) and own not in self._files]
        for name in () if self._knows_search_path else self._users.keys() - names:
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
