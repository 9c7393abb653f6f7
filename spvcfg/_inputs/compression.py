"""Compressed streams. Python's own file readers pass over damage after the first stream."""

import sys
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from spvcfg._inputs.read import CHUNK

Chunks = Iterator[bytes]
_FEED = 1 << 16  # zlib copies what it has not used yet, on every call


class _Inflater:
    """zlib's decompressor, with the interface of the others."""

    def __init__(self, window: int) -> None:
        import zlib

        self._zlib, self.needs_input = zlib.decompressobj(window), True

    def decompress(self, data: bytes, most: int) -> bytes:
        output = self._zlib.decompress(data or self._zlib.unconsumed_tail, most)
        self.needs_input = not self._zlib.unconsumed_tail and len(output) < most
        return output

    def __getattr__(self, name: str) -> Any:
        return getattr(self._zlib, name)


def _zstd() -> Any:
    if sys.version_info >= (3, 14):
        from compression import zstd
    else:
        from backports import zstd
    # By default the library refuses the large windows of `zstd --long`.
    window = zstd.DecompressionParameter.window_log_max
    return zstd.ZstdDecompressor(options={window: window.bounds()[1]})


class Compression(NamedTuple):
    name: str
    decompressor: Callable[[], Any]
    skipped: int = 0  # bytes ahead of the first stream


def _is_zlib(head: bytes) -> bool:
    """Its header is only two bytes, so the start must inflate too."""
    import zlib

    try:
        return head[:1] == b"\x78" and bool(zlib.decompressobj().decompress(head[:4096], 64))
    except zlib.error:
        return False


def compression_of(head: bytes) -> Compression | None:
    if head.startswith(b"\x1f\x8b\x08"):
        return Compression("gzip", lambda: _Inflater(31))
    if head.startswith(b"BZh") and head[4:7] in (b"1AY", b"\x17rE"):
        return Compression("bzip2", lambda: __import__("bz2").BZ2Decompressor())
    if head.startswith(b"\xfd7zXZ\0"):
        return Compression("xz", lambda: __import__("lzma").LZMADecompressor())
    if head.startswith(b"\x28\xb5\x2f\xfd") or (head[1:4] == b"\x2a\x4d\x18" and head[0] >> 4 == 5):
        return Compression("zstd", _zstd)
    # Qt's .qsb has a length of four bytes ahead of its zlib data.
    skipped = next((count for count in (0, 4) if _is_zlib(head[count : count + 4096])), None)
    return None if skipped is None else Compression("zlib", lambda: _Inflater(15), skipped)


def decompressed(compression: Compression, chunks: Chunks) -> Chunks:
    """Every stream in turn. Only zeros may lie between them, or after the last."""
    pieces = (chunk[at : at + _FEED] for chunk in chunks for at in range(0, len(chunk), _FEED))
    data = next(pieces)[compression.skipped :]
    while data:
        stream = compression.decompressor()
        while not stream.eof:
            if stream.needs_input and not (data := data or next(pieces, b"")):
                raise EOFError("it ends too early")
            if output := stream.decompress(data, CHUNK):
                yield output
            data = b""
        data = stream.unused_data.lstrip(b"\0")
        while not data and (piece := next(pieces, b"")):
            data = piece.lstrip(b"\0")
