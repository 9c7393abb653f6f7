"""Output files, written whole or not at all."""

import os
import re
from collections.abc import Generator, Iterator, Mapping
from contextlib import ExitStack, closing, suppress
from itertools import count

from spvcfg._base.errors import Error
from spvcfg._base.options import MAX_FILE_BYTES


def _copy_permissions(old: os.stat_result, path: str) -> None:
    if hasattr(os, "chown"):
        with suppress(PermissionError):
            os.chown(path, old.st_uid, old.st_gid)
    os.chmod(path, old.st_mode)


def descriptor_named(path: str) -> int | None:
    """The open stream that a path stands for, as /dev/stdout does."""
    number = re.fullmatch(r"/(?:dev|proc/\w+)/fd/(\d{1,9})", path)
    for descriptor in [int(number[1])] if number else [1, 2]:
        with suppress(OSError):
            status = os.fstat(descriptor)
            if status.st_ino and os.path.samestat(status, os.stat(path)):
                return descriptor
    return None


def _writing(path: str, data: bytes) -> Generator[None, None, None]:
    """Pauses before it waits for the disk, and before it replaces the file."""
    if (descriptor := descriptor_named(path)) is not None:  # perhaps a log, open for appending
        with open(descriptor, "wb", closefd=False) as stream:
            stream.write(data)
        return
    if os.path.exists(path) and not os.path.isfile(path):  # a device or a pipe
        with open(path, "wb") as stream:
            stream.write(data)
        return
    target = os.path.realpath(path)
    partial = os.path.join(os.path.dirname(target), f".spvcfg-{os.urandom(8).hex()}")
    try:
        with open(partial, "xb") as stream:
            stream.write(data)
            stream.flush()
            with suppress(FileNotFoundError):
                _copy_permissions(os.stat(target), partial)
            yield
            if os.path.exists(target):  # else a power cut could lose the old and the new
                os.fsync(stream.fileno())
        yield
        os.replace(partial, target)
    finally:
        with suppress(FileNotFoundError):
            os.unlink(partial)


def write_together(files: Mapping[str, bytes]) -> dict[str, Error]:
    """Returns those that failed. Doing each step for all of them spares most waits for the disk."""
    errors = {}
    with ExitStack() as stack:
        writers = {
            path: stack.enter_context(closing(_writing(path, files[path]))) for path in files
        }
        for path, writer in [*writers.items()] * 3:
            try:
                next(writer, None)
            except OSError as error:
                errors[path] = Error(f"cannot write {path}: {error.strerror}")
    return errors


def write_whole(path: str, data: bytes) -> None:
    if errors := write_together({path: data}):
        raise errors[path]


class NewFiles:
    """Writes without losing a different file of the same name, and tries each name only once."""

    def __init__(self) -> None:
        self._numbers: dict[str, Iterator[int]] = {}
        self._written: dict[tuple[str, bytes], str] = {}  # by the wanted name and a digest

    def write(self, wanted: str, data: bytes) -> str:
        """Returns the name that was used."""
        from hashlib import sha256

        (stem, extension), key = os.path.splitext(wanted), (wanted, sha256(data).digest())
        while key not in self._written:
            number = next(self._numbers.setdefault(wanted, count(1)))
            path = f"{stem}-{number}{extension}" if number > 1 else wanted
            if not os.path.lexists(path):
                write_whole(path, data)
                self._written[key] = path
            elif os.path.isfile(path) and os.path.getsize(path) <= MAX_FILE_BYTES:
                with suppress(OSError), open(path, "rb") as stream:
                    self._written.setdefault((wanted, sha256(stream.read()).digest()), path)
        return self._written[key]


def write_new(path: str, data: bytes) -> str:
    return NewFiles().write(path, data)


def make_folder(path: str) -> None:
    try:
        os.makedirs(path, exist_ok=True)
    except OSError as error:
        raise Error(f"cannot create the directory {path}: {error.strerror}") from None
