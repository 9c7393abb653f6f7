"""Archives and compression, through the standard library. Nothing is unpacked to disk."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import IO, Any

from spvcfg._base.errors import Error, MalformedModuleError
from spvcfg._inputs.read import CHUNK, too_large

MOST_HELD = 256 << 20  # of one text, module or inner zip archive, in memory
MOST_RATIO, MOST_UNPACKED = 500, 8 << 30
MOST_MEMBERS, MOST_NESTING = 500_000, 8
_LONGEST_TAR_HEADER = 1 << 24
_COMPRESSORS = {b"\x1f\x8b\x08": "gzip", b"BZh": "bz2", b"\xfd7zXZ\0": "lzma"}

Chunks = Iterator[bytes]


class Allowance:
    """What one file may unpack to."""

    def __init__(self, packed: int) -> None:
        self._limit = min(max(MOST_RATIO * packed, MOST_HELD), MOST_UNPACKED)
        self._unpacked = self._members = 0

    def metered(self, chunks: Chunks) -> Chunks:
        for chunk in chunks:
            self._unpacked += len(chunk)
            if self._unpacked > self._limit:
                raise Error(f"unpacks to more than its limit of {self._limit >> 20:,} MiB")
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


def _inflated(chunks: Chunks, skipped: int) -> Chunks:
    import zlib

    inflater, data = zlib.decompressobj(), next(chunks)[skipped:]
    with _reading("zlib"):
        while not inflater.eof:
            if output := inflater.decompress(data, CHUNK):
                yield output
            data = inflater.unconsumed_tail or next(chunks, b"")
            if not (data or output or inflater.eof):
                raise EOFError("it ends too early")


def _is_zlib(head: bytes) -> bool:
    """Its header is only two bytes, so the start must inflate too."""
    import zlib

    try:
        return head[:1] == b"\x78" and bool(zlib.decompressobj().decompress(head[:4096], 64))
    except zlib.error:
        return False


def decompressed(head: bytes, chunks: Chunks) -> Chunks | None:
    """`chunks` starts with `head`. Qt's .qsb has a length of four bytes ahead of its zlib data."""
    for signature, name in _COMPRESSORS.items():
        if head.startswith(signature) and (name != "bz2" or head[4:7] in (b"1AY", b"\x17rE")):
            stream = __import__(name).open(io.BufferedReader(_Reader(chunks)))
            return _chunks_of(stream, {"bz2": "bzip2", "lzma": "xz"}.get(name, name))
    skipped = next((count for count in (0, 4) if _is_zlib(head[count : count + 4096])), None)
    return None if skipped is None else _inflated(chunks, skipped)


def _in_zip(file: IO[bytes], allowance: Allowance) -> Iterator[tuple[str, Chunks]]:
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

    reader = _Reader(chunks)
    reader.most = _LONGEST_TAR_HEADER
    with _reading("tar"), tarfile.open(fileobj=io.BufferedReader(reader), mode="r|") as archive:
        while member := archive.next():
            allowance.count(1)
            reader.most = member.size + _LONGEST_TAR_HEADER
            if member.isreg() and (stream := archive.extractfile(member)):
                content = _chunks_of(stream, "tar")
                content = allowance.metered(content) if member.issparse() else content
                yield member.name, content
        # tarfile takes a cut between members for the end, which is two empty blocks.
        if not archive.fileobj.read(tarfile.BLOCKSIZE):
            raise EOFError("it ends too early")
    for _ in chunks:  # so that a compressor checks its sum
        pass


def members(
    head: bytes, chunks: Chunks, file: IO[bytes] | None, allowance: Allowance
) -> Iterator[tuple[str, Chunks]] | None:
    """`file` has the same bytes as `chunks`, if they are at hand in a file that can seek."""
    if head.startswith((b"PK\x03\x04", b"PK\x05\x06")):
        return _in_zip(file or io.BytesIO(held(chunks)), allowance)
    return _in_tar(chunks, allowance) if head[257:262] == b"ustar" else None
