"""Output files, written whole or not at all."""

import os
from contextlib import suppress
from itertools import count

from spvcfg._base.errors import Error


def _copy_permissions(old: os.stat_result, path: str) -> None:
    if hasattr(os, "chown"):
        with suppress(PermissionError):
            os.chown(path, old.st_uid, old.st_gid)
    os.chmod(path, old.st_mode)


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
                if os.path.exists(target):  # else a power cut could lose the old and the new
                    stream.flush()
                    os.fsync(stream.fileno())
            with suppress(FileNotFoundError):
                _copy_permissions(os.stat(target), partial)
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
