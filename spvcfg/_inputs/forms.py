"""From a file to its modules. A plain binary needs nothing else to be imported."""

import io
import os
import stat
from collections.abc import Iterable, Iterator
from typing import Literal

from spvcfg._base.errors import Error, SeveralModulesError
from spvcfg._base.options import MAX_FILE_BYTES, Options
from spvcfg._binary.words import MAGICS
from spvcfg._inputs.carving import has_second_module
from spvcfg._inputs.read import read_file
from spvcfg._inputs.unit import Unit

_WORTH_STREAMING = 1 << 23


def units_in(data: bytes, path: str | None, options: Options, tools: str | None) -> Iterable[Unit]:
    """At least one unit. `tools` is the user's word on where SPIRV-Tools is."""
    is_cut = data and len(data) < 4 and any(magic.startswith(data) for magic in MAGICS)
    if is_cut or (data.startswith(MAGICS) and not has_second_module(data)):
        return [Unit(path, data)]
    from spvcfg._inputs.search import search

    return search(io.BytesIO(data), path, options, tools)


def _streamed(path: str, options: Options, tools: str | None) -> Iterator[Unit]:
    try:
        with open(path, "rb") as file:
            if file.peek(4).startswith(MAGICS):
                yield from units_in(read_file(path), path, options, tools)
                return
            from spvcfg._inputs.search import search

            yield from search(file, path, options, tools)
    except OSError as error:
        raise Error(f"cannot be read: {error.strerror}") from None


def _size(path: str) -> int:
    """Of a regular file; else 0, and reading it will say what is wrong."""
    try:
        status = os.stat(path)
    except (OSError, ValueError):
        return 0
    return status.st_size if stat.S_ISREG(status.st_mode) else 0


def units_at(
    path: str, options: Options, tools: str | None, is_wanted: bool = True
) -> Iterable[Unit]:
    """Read as they are asked for. A file that is not wanted by name may hold no module."""
    if path != "-" and _WORTH_STREAMING < _size(path) <= MAX_FILE_BYTES:
        units: Iterable[Unit] = _streamed(path, options, tools)
    else:
        units = units_in(read_file(path), path, options, tools)
    return units if is_wanted else (unit for unit in units if not unit.is_absent)


def form_of(data: bytes) -> Literal["module", "container"] | None:
    """Whether a file is a module, or holds some; told without SPIRV-Tools."""
    from spvcfg._base.options import DEFAULTS
    from spvcfg._inputs import assembly, embedded_assembly, plain_text, texts

    text = plain_text.decode(data)
    if data.startswith(MAGICS):
        return "container" if has_second_module(data) else "module"
    if text is not None:
        whole = sum(not each.is_excerpt for each in embedded_assembly.listings_in(text))
        if assembly.is_assembly(text) and whole < 2:
            return "module"
        return "container" if whole or texts.in_code(text, None, "") else None
    try:
        return None if next(iter(units_in(data, None, DEFAULTS, None))).is_absent else "container"
    except Error:
        return "container"


def only_unit(units: Iterable[Unit], name: str | None) -> Unit:
    """For the jobs that take one module."""
    names, chosen = [], None
    for unit in units:
        names.append(unit.name or "one without a name")
        if name is not None and unit.name == name:
            return unit
        chosen = unit
    if name is None and chosen and len(names) == 1:
        return chosen
    shown = ", ".join([*names[:20], *["others"] * (len(names) > 20)])
    if name is None:
        raise SeveralModulesError(f"holds several modules; choose one by name: {shown}")
    raise Error(f"holds no module named {name}, only {shown}")
