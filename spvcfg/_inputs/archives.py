"""Archives, and the limits on unpacking. Nothing is unpacked to disk."""

import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import IO, Any

from spvcfg._base.errors import Error, MalformedModuleError
from spvcfg._inputs.compression import Chunks, compression_of, decompressed
from spvcfg._inputs.read import CHUNK, too_large

MOST_HELD = 256 << 20  # of one text, module or inner zip archive, in memory
MOST_RATIO, MOST_UNPACKED = 500, 8 << 30
MOST_MEMBERS, MOST_NESTING = 500_000, 8
_LONGEST_TAR_HEADER = 1 << 24
ZIP_TAIL = 22 + (1 << 16)  # the record that ends a zip archive, with its longest comment


class Allowance:
    """What one file may unpack to. That grows as it is read, so a bomb is refused at its start."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._read = self._unpacked = self._members = 0

    def metered(self, chunks: Chunks) -> Chunks:
        for chunk in chunks:
            self._unpacked += len(chunk)
            self._read = max(self._read, self._file.tell())
            limit = min(max(MOST_RATIO * self._read, MOST_HELD), MOST_UNPACKED)
            if self._unpacked > limit:
                raise Error(f"unpacks to more than its limit of {limit >> 20:,} MiB")
            yield chunk

    def count(self, members: int) -> None:
        self._members += members
        if self._members > MOST_MEMBERS:
            raise Error(f"has more than the limit of {MOST_MEMBERS:,} members or modules")


def held(chunks: Chunks) -> bytes:
    whole = io.BytesIO()
    for chunk in chunks:
        if whole.write(chunk) and whole.tell() > MOST_HELD:
            raise too_large("has a member", MOST_HELD)
    return whole.getvalue()


class _Reader(io.RawIOBase):
    """Chunks as a file. Past `most` bytes, it refuses."""

    def __init__(self, chunks: Chunks) -> None:
        self._chunks, self._rest, self.most = chunks, memoryview(b""), MOST_UNPACKED

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        self._rest = self._rest or memoryview(next(self._chunks, b""))
        size = min(len(buffer), len(self._rest))
        buffer[:size], self._rest = self._rest[:size], self._rest[size:]
        self.most -= size
        if self.most < 0:
            raise too_large("has a tar header", _LONGEST_TAR_HEADER)
        return size


@contextmanager
def _reading(kind: str) -> Iterator[None]:
    """Each library has errors of its own, and lets others through from damaged data."""
    try:
        yield
    except (Error, MemoryError):
        raise
    except NotImplementedError as error:
        raise Error(f"is a {kind} file that Python cannot unpack: {error}") from None
    except Exception as error:
        message = f"the {kind} data is truncated or damaged: {error or type(error).__name__}"
        raise MalformedModuleError(message, 0, "get the whole file again") from None


def _chunks_of(stream: IO[bytes], kind: str) -> Chunks:
    with _reading(kind):
        yield from iter(partial(stream.read, CHUNK), b"")


def unpacked(head: bytes, chunks: Chunks) -> Chunks | None:
    """`chunks` starts with `head`."""
    if not (compression := compression_of(head)):
        return None

    def read() -> Chunks:
        with _reading(compression.name):
            yield from decompressed(compression, chunks)

    return read()


def is_container(head: bytes) -> bool:
    return head.startswith(b"PK\x03\x04") or head[257:262] == b"ustar" or bool(compression_of(head))


def ends_as_zip(tail: bytes) -> bool:
    """A zip archive is known by its end, so anything may come ahead of it."""
    ends = re.finditer(rb"PK\x05\x06(?=.{16}(..))", tail, re.S)
    sizes = (end.start() + 22 + int.from_bytes(end[1], "little") for end in ends)
    return any(not tail[size:].strip(b"\0") for size in sizes) and b"PK\x01\x02" in tail


def stub_of_zip(file: IO[bytes]) -> int:
    """The size of what comes ahead of the first member."""
    import zipfile

    with _reading("zip"), zipfile.ZipFile(file) as archive:
        return min((member.header_offset for member in archive.infolist()), default=0)


def in_zip(file: IO[bytes], allowance: Allowance) -> Iterator[tuple[str, Chunks]]:
    import zipfile

    with _reading("zip"), zipfile.ZipFile(file) as archive:
        allowance.count(len(archive.infolist()))
        for member in archive.infolist():
            if member.flag_bits & 1:
                raise Error(f"its member {member.filename} is encrypted; unpack it first")
            with archive.open(member) as stream:
                yield member.filename, allowance.metered(_chunks_of(stream, "zip"))


def _in_tar(chunks: Chunks, allowance: Allowance) -> Iterator[tuple[str, Chunks]]:
    import tarfile

    class Header(tarfile.TarInfo):
        """tarfile would take a damaged header, or a cut between members, for the end."""

        empty_blocks = 0

        @classmethod
        def fromtarfile(cls, archive: tarfile.TarFile) -> Any:
            try:
                member, Header.empty_blocks = super().fromtarfile(archive), 0
            except tarfile.EOFHeaderError:  # type: ignore[attr-defined]
                Header.empty_blocks, reader.most = Header.empty_blocks + 1, _LONGEST_TAR_HEADER
                raise
            except tarfile.HeaderError as error:
                if Header.empty_blocks and isinstance(error, tarfile.EmptyHeaderError):  # type: ignore[attr-defined]
                    raise
                raise ValueError(f"at byte {archive.offset:,}: {error}") from None
            return member

    reader = _Reader(chunks)
    reader.most, file = _LONGEST_TAR_HEADER, io.BufferedReader(reader)
    # Ignoring the empty blocks that end an archive finds any that was appended to it.
    opened = partial(tarfile.open, fileobj=file, mode="r|", tarinfo=Header, ignore_zeros=True)
    with _reading("tar"), opened() as archive:
        while member := archive.next():
            allowance.count(1)
            reader.most = member.size + _LONGEST_TAR_HEADER
            if member.isreg() and (stream := archive.extractfile(member)):
                content = _chunks_of(stream, "tar")
                content = allowance.metered(content) if member.issparse() else content
                yield member.name, content


def members(
    head: bytes, chunks: Chunks, file: IO[bytes] | None, allowance: Allowance
) -> Iterator[tuple[str, Chunks]] | None:
    """`file` has the same bytes as `chunks`, if they are at hand in a file that can seek."""
    if head.startswith((b"PK\x03\x04", b"PK\x05\x06")):
        return in_zip(file or io.BytesIO(held(chunks)), allowance)
    return _in_tar(chunks, allowance) if head[257:262] == b"ustar" else None
