"""Expands the user's paths to a sorted list of files."""

import os
import re
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

STAGES = "vert frag comp geom tesc tese mesh task rgen rint rahit rchit rmiss rcall".split()
_STAGES = "|".join(STAGES)
ASSEMBLY_NAME = rf"\.spvasm(32|64)?$|\.asm\.([^/]*\.)?({_STAGES}|lib|multi)$"
SOURCE_NAME = rf"\.({_STAGES})(\.glsl|\.hlsl)?$"
Matcher = Callable[[str], bool]


class Problem(NamedTuple):
    """A path that could not be checked."""

    path: str
    message: str


def _doubled(path: str) -> str:
    return f"/{path}".replace("/", "//")


class Spellings(NamedTuple):
    """All that a glob may match of one path."""

    path: str
    names: list[str]


def spellings_of(path: str, base: str) -> Spellings:
    try:
        parts = os.path.relpath(path, base).split(os.sep)
    except ValueError:  # on another drive
        parts = ["..", os.path.basename(path)]
    # Outside the base, directories' names are not the user's to exclude.
    names = parts[-1:] if parts[0] == ".." else parts
    leads = ["/".join(parts[:count]) for count in range(2, len(parts) + 1)]
    return Spellings(path, [*names, *leads, path.replace(os.sep, "/")])


def _any_of(plain: list[str], deep: list[str]) -> Callable[[list[str]], bool]:
    from fnmatch import translate

    one, other = (re.compile("|".join(map(translate, p)) or "(?!)").match for p in (plain, deep))
    return lambda names: (
        any(map(one, names)) or bool(deep and any(map(other, map(_doubled, names))))
    )


class Globs(NamedTuple):
    """Patterns for paths relative to `base`. One that matches a directory covers all in it."""

    patterns: tuple[str, ...]
    base: str = "."

    def test(self) -> Callable[[Spellings], bool]:
        """For a caller that asks many sets of globs about one path."""
        patterns = [p.replace(os.sep, "/").removeprefix("./").rstrip("/") for p in self.patterns]
        patterns += [p + "/*" for p in patterns if os.path.isabs(p)]
        # With every slash doubled, a `*` between two stands for any directories, or for none.
        deep = {
            re.sub(r"(//\*\*)+//", "/*/", _doubled(p)): os.path.isabs(p)
            for p in patterns
            if p.count("**/") > 1
        }
        patterns += [pattern.replace("**/", "") for pattern in patterns]
        absolute, fits = list(filter(os.path.isabs, patterns)), _any_of(patterns, list(deep))
        if not absolute:
            return lambda it: fits(it.names)
        fits_whole = _any_of(absolute, [p for p in deep if deep[p]])
        return lambda it: (
            fits(it.names) or fits_whole([os.path.abspath(it.path).replace(os.sep, "/")])
        )

    def matcher(self) -> Matcher:
        fits = self.test()
        return lambda path: fits(spellings_of(path, self.base))


def is_module_name(name: str) -> bool:
    name = name.lower()
    return name.endswith((".spv", ".spirv")) or (
        "asm" in name and bool(re.search(ASSEMBLY_NAME, name))
    )


def is_source_name(name: str) -> bool:
    return bool(re.search(SOURCE_NAME, name, re.I)) and not is_module_name(name)


def expanded(path: str) -> list[str]:
    """The shells of Windows leave wildcards to the program."""
    if os.name != "nt" or not re.search(r"[*?]", path.removeprefix("\\\\?\\")):
        return [path]
    import glob

    return glob.glob(path.replace("[", "[[]"), recursive=True) or [path]


def _walk(
    root: str, is_named: Matcher, is_excluded: Matcher, is_included: Matcher | None
) -> Iterator[str | Problem]:
    seen, pending, links = set(), [root], list[str]()
    of_path = is_named is not is_module_name  # a table may make a file a source by its folder
    # Links go last, so that a directory is listed under its own name if it has one here.
    while pending or links:
        folder = (pending or links).pop()
        try:
            status = os.stat(folder)
            if (status.st_dev, status.st_ino) in seen:
                continue
            seen.add((status.st_dev, status.st_ino))
            with os.scandir(folder) as scan:
                entries = list(scan)
        except OSError as error:
            yield Problem(folder, f"cannot be listed: {error.strerror}")
            continue
        for entry in entries:
            try:
                is_file = entry.is_file()
                is_folder = not is_file and entry.is_dir()
            except OSError:  # a link to itself
                is_file = is_folder = False
            if is_folder:
                if entry.name != ".git" and not is_excluded(entry.path):
                    (links if entry.is_symlink() else pending).append(entry.path)
                continue
            # A broken link is worth reporting; a pipe or a device is no stored module.
            is_stored = is_file or not os.path.exists(entry.path)
            is_sought = is_named(entry.path if of_path else entry.name) or (
                is_included and is_included(entry.path)
            )
            if is_stored and is_sought and not is_excluded(entry.path):
                yield entry.path
        links.sort(reverse=True)


def _once_each(paths: Iterable[str]) -> list[str]:
    """Sorted, with the first spelling of each file."""
    folders, files = dict[str, str](), dict[tuple[str, str], str]()
    for path in paths:
        folder, name = os.path.split(path)
        if folder not in folders:
            folders[folder] = folder if "\0" in folder else os.path.realpath(folder)
        files.setdefault(("" if path == "-" else folders[folder], name), path)
    return sorted(files.values())


def discover(
    paths: Iterable[str],
    excluded: Globs | None = None,
    included: Globs | None = None,
    is_named: Matcher = is_module_name,
) -> tuple[list[str], list[Problem]]:
    is_excluded = excluded.matcher() if excluded and excluded.patterns else lambda path: False
    is_included = included.matcher() if included and included.patterns else None
    files, problems = list[str](), []
    of_sources = is_named is not is_module_name
    places = dict.fromkeys(each for given in paths for each in expanded(given))
    for path in places:
        if path != "-" and os.path.isdir(path):
            found = list(_walk(path, is_named, is_excluded, is_included))
            files += [each for each in found if isinstance(each, str)]
            problems += [each for each in found if isinstance(each, Problem)]
            if not found:
                but = " that is not excluded" if excluded and excluded.patterns else ""
                what = "source found (*.vert, *.frag and the like)"
                what = what if of_sources else "module found (*.spv, *.spirv or assembly text)"
                problems.append(Problem(path, f"no {what}{but}; see --include"))
        elif path in ("-", "") or not is_excluded(path):
            files.append(path)
    return _once_each(files) if len(places) > 1 else sorted(files), sorted(problems)


def files_under(paths: Iterable[str]) -> list[str]:
    """All of them, whatever their names."""
    return discover(paths, is_named=bool)[0]
