"""The files that a source names by `#include` or `import`, and where they are found."""

import os
import re
from collections.abc import Collection, Iterator, Sequence
from functools import cache
from typing import NamedTuple

from spvcfg._module.line_directives import without_comments
from spvcfg._sources.builds import Build
from spvcfg._sources.texts import text_or_nothing

_INCLUDE = re.compile(r'#[ \t]*include[ \t]*(?:["<]([^">\n]+)[">]|\b(?=[A-Za-z_]))')
_IMPORT = re.compile(r'\b(?:import|__import|__include)\s+(?:"([^"\n]+)"|(\w+(?:\s*\.\s*\w+)*))\s*;')


class Named(NamedTuple):
    """Conditions are not evaluated, so this has all that any variant may read."""

    names: tuple[str, ...]
    has_computed: bool  # an `#include MACRO`, which may be any file


def _named_in(path: str) -> Named:
    code = without_comments(text_or_nothing(path).replace("\\\n", ""))
    names = _INCLUDE.findall(code)
    for quoted, dotted in _IMPORT.findall(code):
        name = quoted or re.sub(r"\s*\.\s*", "/", dotted)
        names.append(name.removesuffix(".slang") + ".slang")
    return Named(tuple(dict.fromkeys(filter(None, names))), "" in names)


def spellings(name: str) -> list[str]:
    """Slang's `import a_b` also finds a-b.slang."""
    name = name.replace("\\", "/")
    return list(dict.fromkeys([name, name.replace("_", "-") if name.endswith(".slang") else name]))


def named_by_table(build: Build) -> Iterator[str]:
    """A define may stand in an `#include MACRO`."""
    yield from (value[1:-1] for _, value in build.defines if value.startswith(('"', "<")))


def _file_at(folder: str, name: str) -> str | None:
    if not os.path.isfile(path := os.path.join(folder, name)):
        return None
    # After a link to a folder, `..` does not lead back.
    plain = os.path.normpath(path)
    is_same = ".." not in name or (os.path.isfile(plain) and os.path.samefile(plain, path))
    return plain if is_same else os.path.realpath(path)


class Finder:
    """Reads each file, and looks for each path, once."""

    def __init__(self) -> None:
        self.named_in, self._file_at = cache(_named_in), cache(_file_at)
        self.resolved = dict[str, set[str]]()  # the files that each name was found to mean

    def _found(self, name: str, folders: Sequence[str]) -> set[str]:
        paths = (self._file_at(folder, each) for each in spellings(name) for folder in folders)
        if found := set(filter(None, paths)):
            self.resolved.setdefault(name, set()).update(found)
        return found

    def read_by(self, paths: Sequence[str], builds: Collection[Build]) -> list[str]:
        """The sources themselves, and every file that their compiler may read, by absolute paths.

        Compilers search the folders of all the files on the way to a directive.
        """
        roots = [*paths, *(each.preamble for each in builds if each.preamble)]
        files = list(dict.fromkeys(map(os.path.abspath, roots)))
        given = [folder for each in builds for folder in each.include_dirs]
        folders, seen = dict.fromkeys([*map(os.path.dirname, files), *given]), set(files)
        defined = tuple({name for each in builds for name in named_by_table(each)})
        for file in files:
            folders[os.path.dirname(file)] = None
            names, has_computed = self.named_in(file)
            for name in names + (defined if has_computed else ()):
                files += (new := self._found(name, list(folders)) - seen)
                seen |= new
        return files
