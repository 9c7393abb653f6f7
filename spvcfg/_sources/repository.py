"""What git knows: the files of the project, and what a commit changes."""

import os
import subprocess
from pathlib import Path
from typing import NamedTuple

_OPAQUE_MODES = ("120000", "160000")  # a symbolic link, and a submodule


def _from_git(*arguments: str) -> str | None:
    try:
        done = subprocess.run(["git", *arguments], capture_output=True, check=True)
    except (OSError, subprocess.CalledProcessError):
        return None
    return os.fsdecode(done.stdout)


def top() -> str | None:
    """The repository's folder, even if git cannot read it."""
    here = Path.cwd()
    return next((str(each) for each in (here, *here.parents) if (each / ".git").exists()), None)


def tracked_files() -> list[str] | None:
    """Those of the whole repository and its submodules, from the working directory."""
    found = _from_git("ls-files", "-z", "--recurse-submodules", ":/")
    return None if found is None else found.split("\0")[:-1]


def _raw_diff() -> str | None:
    """Of the staged changes; or of the commits that pre-commit names, as before a push."""
    old, new = (os.environ.get(f"PRE_COMMIT_{end}_REF") for end in ("FROM", "TO"))
    compared = ["--end-of-options", f"{old}...{new}"] if old and new else ["--cached"]
    plain = "--no-renames", "--no-relative", "--ignore-submodules=none"
    return _from_git("diff", *plain, "--raw", "-z", *compared)


class Changes(NamedTuple):
    paths: list[str]
    is_opaque: bool  # other files than those may have changed with them


def changes() -> Changes:
    """pre-commit names no deleted file, no link and no submodule, so git is asked."""
    if not (folder := top()):
        return Changes([], False)
    if (rows := _raw_diff()) is None:
        return Changes([], True)
    fields = rows.split("\0")[:-1]
    modes = (mode for row in fields[::2] for mode in row[1:].split()[:2])
    paths = [os.path.relpath(os.path.join(folder, each)) for each in fields[1::2]]
    return Changes(paths, any(mode in _OPAQUE_MODES for mode in modes))
