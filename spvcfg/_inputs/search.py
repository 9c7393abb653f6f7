"""Looks for modules in whatever a file holds, by its content, and names each by where it is."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain
from typing import IO

from spvcfg._base.errors import Error, MalformedModuleError
from spvcfg._base.options import Options
from spvcfg._binary.words import MAGICS
from spvcfg._inputs import archives, other_formats, plain_text
from spvcfg._inputs.archives import Allowance
from spvcfg._inputs.carving import carved, has_second_module
from spvcfg._inputs.compression import Chunks
from spvcfg._inputs.discover import is_module_name
from spvcfg._inputs.unit import Unit

_HEAD, _PIECE = 4096, 1 << 18
_APPLE_DOUBLE = b"\0\5\x16\7"  # macOS packs the attributes of `a.spv` as `._a.spv`


def _within(outer: str, inner: str | None) -> str | None:
    separator = "/" * bool(outer and inner and not inner.startswith("@"))
    return f"{outer}{separator}{inner or ''}" or None


def _with_head(chunks: Chunks) -> tuple[bytes, Chunks]:
    head = b""
    while len(head) < _HEAD and (chunk := next(chunks, b"")):
        head += chunk
    return head, chain([head] if head else [], chunks)


def _tail_of(file: IO[bytes]) -> bytes:
    here = file.tell()
    file.seek(max(file.seek(0, os.SEEK_END) - archives.ZIP_TAIL, 0))
    tail = file.read()
    file.seek(here)
    return tail


class _Search:
    def __init__(self, path: str | None, file: IO[bytes], options: Options, tools: str | None):
        self.path, self.options, self.tools = path, options, tools
        self.allowance = Allowance(file)

    def _units(self, modules: Iterable[tuple[int, bytes]]) -> Iterator[Unit]:
        for offset, data in modules:
            self.allowance.count(1)
            yield Unit(self.path, data, f"@{offset}")

    def _among_bytes(self, chunks: Chunks) -> Iterator[Unit]:
        """The modules, and then what was seen that may hold more."""
        tail, size, encoded = b"", 0, list[int]()

        def watched() -> Chunks:
            nonlocal tail, size
            for chunk in chunks:
                seam = tail[-7:]
                found = other_formats.SMOL_V.finditer(seam + chunk)
                encoded.extend(size - len(seam) + each.start() for each in found)
                tail, size = (
                    (tail + chunk[-archives.ZIP_TAIL :])[-archives.ZIP_TAIL :],
                    size + len(chunk),
                )
                yield chunk

        yield from self._units(carved(watched()))
        self.allowance.count(len(encoded))
        for offset in encoded:
            yield Unit(self.path, other_formats.closed(b"LOMS\0") or b"", f"@{offset}")
        if archives.ends_as_zip(tail):
            message = "a zip archive follows other data here, which spvcfg reads only in a file"
            yield Unit(
                self.path, MalformedModuleError(message, 0, "unpack the outer archive"), "zip"
            )

    def _from_start(self, data: bytes) -> Iterator[Unit]:
        """One module, with any junk after it; or several back to back, of which the last has it."""
        if not has_second_module(data):
            yield Unit(self.path, data)
            return
        *others, (last, _) = carved(iter([data]))
        yield from self._units([*others, (last, data[last:])])

    def units(
        self, chunks: Chunks, member: str, depth: int, file: IO[bytes] | None = None
    ) -> Iterator[Unit]:
        """`member` is the path to these bytes inside the file."""
        if depth > archives.MOST_NESTING:
            raise Error(
                f"has archives inside one another, past the limit of {archives.MOST_NESTING}"
            )
        head, chunks = _with_head(chunks)
        if depth and head.startswith(_APPLE_DOUBLE):
            return
        is_empty = True
        try:
            for unit in self._dispatch(head, chunks, member, depth, file):
                is_empty = False
                yield unit
        except MalformedModuleError as error:
            if depth:  # all the rest of the archive is lost with it
                raise
            yield Unit(self.path, error, None if is_empty else "rest")
            return
        if is_empty and (not depth or is_module_name(member)):
            yield Unit(self.path, other_formats.diagnose(head), member or None, is_absent=not depth)

    def _dispatch(
        self, head: bytes, chunks: Chunks, member: str, depth: int, file: IO[bytes] | None
    ) -> Iterator[Unit]:
        if error := other_formats.closed(head):
            yield Unit(self.path, error, member or None)
            return
        if not head.startswith(MAGICS):
            inside = archives.members(head, chunks, file, self.allowance)
            if not inside and (unpacked := archives.unpacked(head, chunks)):
                inner = self.units(self.allowance.metered(unpacked), member, depth + 1)
                yield from (u._replace(name=u.name or "unpacked", is_member=True) for u in inner)
                return
            if not inside and file and archives.ends_as_zip(_tail_of(file)):
                stub = archives.stub_of_zip(file)
                file.seek(0)
                pieces = (file.read(min(_PIECE, stub - at)) for at in range(0, stub, _PIECE))
                yield from self._among_bytes(pieces)
                inside = archives.in_zip(file, self.allowance)
            if inside:
                for name, content in inside:
                    yield from self.units(content, _within(member, name) or "?", depth + 1)
                return
        for unit in self._in_plain(head, chunks, member, depth):
            yield unit._replace(name=_within(member, unit.name), is_member=True) if member else unit

    def _in_plain(self, head: bytes, chunks: Chunks, member: str, depth: int) -> Iterator[Unit]:
        is_module = head.startswith(MAGICS)
        if not is_module and plain_text.decode(head[:_HEAD]) is None:
            return self._among_bytes(chunks)
        data = archives.held(chunks) if depth else b"".join(chunks)
        if is_module:
            return self._from_start(data)
        text = plain_text.decode(data)
        if text is None:
            return self._among_bytes(iter([data]))
        from spvcfg._inputs.texts import modules_in_text

        found = modules_in_text(text, self.path, member, self.options, self.tools)
        return (each for unit in found for each in self._opened(unit, depth))

    def _opened(self, unit: Unit, depth: int) -> Iterator[Unit]:
        """An array or a string may be a container in its turn."""
        data = unit.content
        is_one = isinstance(data, bytes) and data.startswith(MAGICS) and not has_second_module(data)
        if is_one or not isinstance(data, bytes):
            yield unit
            return
        inner = list(self.units(iter([data]), "", depth + 1))
        for each in inner:
            place = (each.name or "").replace("@", "+", 1) if len(inner) > 1 else ""
            joint = "/" * (place[:1] not in "+" and bool(unit.name))
            yield each._replace(name=f"{unit.name or ''}{joint}{place}" or None)


def search(
    file: IO[bytes], path: str | None, options: Options, tools: str | None
) -> Iterator[Unit]:
    """At least one unit, each with a name of its own. `file` must be able to seek."""
    chunks, taken = iter(partial(file.read, _PIECE), b""), Counter[str | None]()
    for unit in _Search(path, file, options, tools).units(chunks, "", 0, file):
        taken[unit.name] += 1
        count = taken[unit.name]
        yield unit if count == 1 else unit._replace(name=f"{unit.name}#{count}")
