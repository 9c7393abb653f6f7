"""Looks for modules in whatever a file holds, by its content, and names each by where it is."""

from collections import Counter
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain
from typing import IO

from spvcfg._base.errors import Error, MalformedModuleError
from spvcfg._base.options import Options
from spvcfg._binary.words import MAGICS
from spvcfg._inputs import archives, other_formats, plain_text
from spvcfg._inputs.archives import Allowance, Chunks
from spvcfg._inputs.carving import carved, has_second_module
from spvcfg._inputs.discover import is_module_name
from spvcfg._inputs.read import CHUNK
from spvcfg._inputs.unit import Unit

_HEAD = 4096
_APPLE_DOUBLE = b"\0\5\x16\7"  # macOS packs the attributes of `a.spv` as `._a.spv`


def _within(outer: str, inner: str | None) -> str | None:
    separator = "/" * bool(outer and inner and not inner.startswith("@"))
    return f"{outer}{separator}{inner or ''}" or None


def _with_head(chunks: Chunks) -> tuple[bytes, Chunks]:
    head = b""
    while len(head) < _HEAD and (chunk := next(chunks, b"")):
        head += chunk
    return head, chain([head] if head else [], chunks)


class _Search:
    def __init__(self, path: str | None, size: int, options: Options, tools: str | None) -> None:
        self.path, self.options, self.tools = path, options, tools
        self.allowance = Allowance(size)

    def _units(self, modules: Iterable[tuple[int, bytes]]) -> Iterator[Unit]:
        for offset, data in modules:
            self.allowance.count(1)
            yield Unit(self.path, data, f"@{offset}")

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
        if not head.startswith(MAGICS):
            if inside := archives.members(head, chunks, file, self.allowance):
                for name, content in inside:
                    yield from self.units(content, _within(member, name) or "?", depth + 1)
                return
            if unpacked := archives.decompressed(head, chunks):
                inner = self.units(self.allowance.metered(unpacked), member, depth + 1)
                yield from (
                    unit._replace(name=unit.name or "unpacked", is_member=True) for unit in inner
                )
                return
        for unit in self._in_plain(head, chunks, member, depth):
            yield unit._replace(name=_within(member, unit.name), is_member=True) if member else unit

    def _in_plain(self, head: bytes, chunks: Chunks, member: str, depth: int) -> Iterator[Unit]:
        is_module = head.startswith(MAGICS)
        if not is_module and plain_text.decode(head[:_HEAD]) is None:
            return self._units(carved(chunks))
        data = archives.held(chunks) if depth else b"".join(chunks)
        if is_module:
            return self._from_start(data)
        text = plain_text.decode(data)
        if text is None:
            return self._units(carved(iter([data])))
        from spvcfg._inputs.texts import modules_in_text

        return modules_in_text(text, self.path, member, self.options, self.tools)


def search(
    file: IO[bytes], size: int, path: str | None, options: Options, tools: str | None
) -> Iterator[Unit]:
    """At least one unit, each with a name of its own. `file` must be able to seek."""
    chunks, taken = iter(partial(file.read, CHUNK), b""), Counter[str | None]()
    for unit in _Search(path, size, options, tools).units(chunks, "", 0, file):
        taken[unit.name] += 1
        count = taken[unit.name]
        yield unit if count == 1 else unit._replace(name=f"{unit.name}#{count}")
