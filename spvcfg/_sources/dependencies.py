"""Which shaders may depend on a file, so that a commit compiles no others."""

import os
import re
import subprocess
from collections.abc import Callable, Iterable, Iterator

from spvcfg._inputs.discover import discover
from spvcfg._sources.builds import Project
from spvcfg._sources.texts import text_or_nothing

HEADER_NAME = r"\.(glsl|glsli|glslh|glh|hlsli|slangh|h|hh|hpp|inc|inl)$"
_INCLUDE = re.compile(r'#[ \t]*include[ \t]*["<]([^">\n]+)[">]')
_IMPORT = re.compile(r'\b(?:import|__import|__include)\s+(?:"([^"\n]+)"|(?:\w+\.)*(\w+))\s*;')


def _from_git(*arguments: str) -> list[str] | None:
    """Paths from the working directory; None outside a repository."""
    try:
        done = subprocess.run(["git", *arguments, "-z"], capture_output=True, check=True)
    except (OSError, subprocess.CalledProcessError):
        return None
    return os.fsdecode(done.stdout).split("\0")[:-1]


def project_files(root: str) -> list[str]:
    """`root` is a folder, or git's `:/` for the whole repository."""
    return _from_git("ls-files", root) or discover(["."], is_named=bool)[0]


def staged_files() -> list[str]:
    """A hook hears of no deletion."""
    return _from_git("diff", "--cached", "--name-only", "--no-renames", "--relative") or []


def _name(path: str) -> str:
    """Any file of this name may be meant. Slang's `import a_b` also finds a-b.slang."""
    return re.split(r"[\\/]", path)[-1].lower().removesuffix(".slang").replace("_", "-")


def _tail(path: str) -> tuple[str, ...]:
    """Its parts after the last `..`."""
    parts = re.split(r"[\\/]", path.rpartition("..")[2])
    return tuple(_name(each) for each in parts if each not in ("", "."))


def _named_in(path: str) -> Iterator[str]:
    text = text_or_nothing(path)
    yield from _INCLUDE.findall(text)
    yield from map("".join, _IMPORT.findall(text))


def _named_by_tables(path: str, project: Project) -> Iterator[str]:
    for build in project.builds(path):
        yield build.preamble
        yield from (value.strip('"<>') for _, value in build.defines)  # for `#include MACRO`


class Dependencies:
    def __init__(
        self, files: list[str], is_shader: Callable[[str], bool], project: Project
    ) -> None:
        self.shaders = list(filter(is_shader, files))
        self._users = dict[str, list[str]]()
        self._spellings = set[tuple[str, ...]]()
        by_name, read, seen = dict[str, list[str]](), list(self.shaders), set(self.shaders)
        for path in files:
            by_name.setdefault(_name(path), []).append(path)
        for path in read:
            named = {*_named_in(path), *_named_by_tables(path, project)}
            self._spellings.update(map(_tail, named))
            for name in {*map(_name, named)}:
                self._users.setdefault(name, []).append(path)
                read += (new := [each for each in by_name.pop(name, ()) if each not in seen])
                seen.update(new)

    def is_used(self, path: str) -> bool:
        """By the whole of a directive's path, so that a namesake elsewhere does not count."""
        parts = _tail(os.path.abspath(path))
        return any(parts[start:] in self._spellings for start in range(len(parts)))

    def affected_by(self, changed: Iterable[str]) -> list[str]:
        users, affected = dict(self._users), list(changed)
        first, shaders = len(affected), set(self.shaders)
        for path in affected:
            affected += users.pop(_name(path), [])
        return [path for path in affected[first:] if path in shaders]
