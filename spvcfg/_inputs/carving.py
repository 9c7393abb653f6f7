"""Modules that lie among other bytes, read from a stream in little memory."""

from collections.abc import Iterator

from spvcfg._base.options import MAX_FILE_BYTES
from spvcfg._binary.words import MAGICS
from spvcfg._inputs.read import too_large
from spvcfg._native import lib

_HEADER_BYTES, _LONGEST_INSTRUCTION = 24, 4 << 16


def has_second_module(data: bytes) -> bool:
    """Whether another starts just where the first ends, or after a few bytes of padding."""
    second = lib.cfg_find_header(data, len(data), _HEADER_BYTES)
    return second < len(data) and not any(data[lib.cfg_measure_module(data, second).size : second])


def is_worth_searching(data: bytes) -> bool:
    """Whether the bytes of an array or a string hold a module, or something that may."""
    from spvcfg._inputs import archives, other_formats

    if len(data) < _HEADER_BYTES - 4:  # a loader's check of a magic number
        return False
    is_plain = data.startswith(MAGICS) or lib.cfg_find_header(data, len(data), 0) < len(data)
    return is_plain or archives.is_container(data) or bool(other_formats.SMOL_V.search(data))


def carved(chunks: Iterator[bytes]) -> Iterator[tuple[int, bytes]]:
    """Each with its offset."""
    data, base, done, has_more = b"", 0, 0, True
    while True:
        size = len(data)
        start = lib.cfg_find_header(data, size, done)
        if start < size:
            limit = lib.cfg_find_header(data, size, start + _HEADER_BYTES)
            module = data[start:limit]
            extent = lib.cfg_measure_module(module, len(module))
            if limit < size or not has_more or extent.reach + _LONGEST_INSTRUCTION < len(module):
                yield base + start, module[: extent.size]
                done = start + extent.size
                continue
        elif not has_more:
            return
        kept = start if start < size else max(done, size - _HEADER_BYTES, 0)
        if size - kept > MAX_FILE_BYTES // 4:
            raise too_large("holds a module", MAX_FILE_BYTES // 4)
        parts, wanted = [data[kept:]], size - kept  # doubling, so that no walk is repeated often
        while has_more and wanted >= 0:
            parts.append(chunk := next(chunks, b""))
            has_more, wanted = bool(chunk), wanted - len(chunk)
        data, base, done = b"".join(parts), base + kept, 0
