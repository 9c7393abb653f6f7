"""Reads a file or standard input, up to the size limit."""

import os
import stat

from spvcfg._base.errors import Error
from spvcfg._base.options import MAX_FILE_BYTES

# Without O_NONBLOCK, opening a named pipe that nobody writes to would wait for ever.
_FLAGS = os.O_RDONLY | getattr(os, "O_NONBLOCK", 0) | getattr(os, "O_BINARY", 0)
_WAIT_FOR_WRITER_SECONDS = 2
CHUNK = 1 << 20


def too_large(what: str = "is", limit: int = MAX_FILE_BYTES) -> Error:
    size = f"{limit >> 30} GiB" if limit >> 30 else f"{limit >> 20} MiB"
    return Error(f"{what} larger than the limit of {size}")


def _read_stream(descriptor: int, start: bytes = b"") -> bytes:
    chunks, size = [start], len(start)
    while chunk := os.read(descriptor, CHUNK):
        chunks.append(chunk)
        size += len(chunk)
        if size > MAX_FILE_BYTES:
            raise too_large()
    return b"".join(chunks)


def _read_open(descriptor: int) -> bytes:
    status = os.fstat(descriptor)
    if stat.S_ISREG(status.st_mode):
        if status.st_size > MAX_FILE_BYTES:
            raise too_large()
        data = os.read(descriptor, status.st_size + 1)
        return data if len(data) == status.st_size else _read_stream(descriptor, data)
    if os.name == "posix":
        import select

        select.select([descriptor], [], [], _WAIT_FOR_WRITER_SECONDS)
        os.set_blocking(descriptor, True)
    return _read_stream(descriptor)


def read_file(path: str) -> bytes:
    """The error's message does not repeat the path."""
    try:
        if path == "-":
            return _read_stream(0)
        descriptor = os.open(path, _FLAGS)
        try:
            return _read_open(descriptor)
        finally:
            os.close(descriptor)
    except OSError as error:
        raise Error(f"cannot be read: {error.strerror}") from None
    except ValueError as error:  # a null byte in the path
        raise Error(f"cannot be read: {error}") from None
