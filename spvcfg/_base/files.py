"""Output files, written whole or not at all."""

import os
from collections.abc import Iterable
from contextlib import suppress
from itertools import count

from spvcfg._base.errors import Error


def refuse_overwriting(path: str, inputs: Iterable[str]) -> None:
    """Fail early if `path` is one of the inputs under any name, or cannot be a file."""
    folder = os.path.dirname(path) or "."
    if os.path.isdir(path) or not os.path.isdir(folder):
        why = "it is a directory" if os.path.isdir(path) else f"there is no directory {folder}"
        raise Error(f"cannot write {path}: {why}")
    for source in inputs if os.path.isfile(path) else ():
        with suppress(OSError):
            if os.path.samestat(os.stat(path), os.fstat(0) if source == "-" else os.stat(source)):
                raise Error(f"will not write over the input {source}")


def write_whole(path: str, data: bytes) -> None:
    try:
        if os.path.exists(path) and not os.path.isfile(path):  # a device or a pipe
            with open(path, "wb") as stream:
                stream.write(data)
            return
        target = os.path.realpath(path)
        partial = os.path.join(os.path.dirname(target), f".spvcfg-{os.urandom(8).hex()}")
        try:
            with open(partial, "xb") as stream:
                stream.write(data)
            with suppress(FileNotFoundError):
                os.chmod(partial, os.stat(target).st_mode)
            os.replace(partial, target)
        finally:
            with suppress(FileNotFoundError):
                os.unlink(partial)
    except OSError as error:
        raise Error(f"cannot write {path}: {error.strerror}") from None


def write_new(path: str, data: bytes) -> str:
    """Write without losing a different file of that name, and return the name that was used."""
    stem, extension = os.path.splitext(path)
    for attempt in count(2):
        if not os.path.lexists(path):
            write_whole(path, data)
            break
        with suppress(OSError), open(path, "rb") as stream:
            if stream.read(len(data) + 1) == data:
                break
        path = f"{stem}-{attempt}{extension}"
    return path


def make_folder(path: str) -> None:
    try:
        os.makedirs(path, exist_ok=True)
    except OSError as error:
        raise Error(f"cannot create the directory {path}: {error.strerror}") from None
