"""From changed files to the shaders that may `#include` them, as a commit hook needs."""

import os
import re
import subprocess
from collections.abc import Iterable
from contextlib import suppress

from spvcfg._base.errors import Error
from spvcfg._inputs.discover import discover, is_source_name
from spvcfg._inputs.plain_text import decode
from spvcfg._inputs.read import read_file

HEADER_NAME = r"\.(glsl|glsli|glslh|glh|hlsli|h|hh|hpp|inc|inl)$"
_INCLUDE = re.compile(r'#[ \t]*include[ \t]*["<]([^">\n]+)[">]')


def _from_git(*arguments: str) -> list[str] | None:
    """Paths from the working directory; None outside a repository."""
    try:
        done = subprocess.run(["git", *arguments, "-z"], capture_output=True, check=True)
    except (OSError, subprocess.CalledProcessError):
        return None
    return os.fsdecode(done.stdout).split("\0")[:-1]


def _name(path: str) -> str:
    """Include paths are the compiler's secret, so any file of this name may be meant."""
    return re.split(r"[\\/]", path)[-1].lower()


def _included_by(path: str) -> set[str]:
    with suppress(Error):
        text = decode(read_file(path)) if os.path.isfile(path) else None
        return set(map(_name, _INCLUDE.findall(text or "")))
    return set()


def includers(changed: Iterable[str]) -> list[str]:
    """Under the working directory. What is staged has changed too: a hook hears of no deletion."""
    files = _from_git("ls-files")
    staged = _from_git("diff", "--cached", "--name-only", "--no-renames") if files else None
    files = files or discover(["."], of_any_name=True)[0]
    by_name, users = dict[str, list[str]](), dict[str, list[str]]()
    for path in files:
        by_name.setdefault(_name(path), []).append(path)
    read = list(filter(is_source_name, files))
    for path in read:
        for name in _included_by(path):
            read += [] if name in users else by_name.get(name, [])
            users.setdefault(name, []).append(path)
    affected = [*changed, *(staged or ())]
    first = len(affected)
    for path in affected:
        affected += users.pop(_name(path), [])
    return [path for path in affected[first:] if is_source_name(path)]
