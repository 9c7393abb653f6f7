"""Tells the forms of a module apart by their content."""

from typing import Literal

from spvcfg._base.errors import Error
from spvcfg._base.options import Options
from spvcfg._binary.words import MAGICS
from spvcfg._inputs.read import read_file
from spvcfg._inputs.unit import Unit


def units_in(data: bytes, path: str | None, options: Options, tools: str | None) -> list[Unit]:
    """At least one unit. `tools` is the user's word on where SPIRV-Tools is."""
    if data.startswith(MAGICS):
        return [Unit(path, data)]
    from spvcfg._inputs import arrays, assembly, foreign, plain_text

    if data and any(magic.startswith(data) for magic in MAGICS):
        return [Unit(path, data)]
    text = plain_text.decode(data)
    if text is not None and assembly.is_assembly(text):
        return [assembly.assemble(text, path, options, tools)]
    found = arrays.modules_in(text, path) if text else []
    if text and not found and assembly.is_spoiled_assembly(text):
        return [assembly.assemble(text, path, options, tools)]
    return found or [Unit(path, foreign.diagnose(data, text))]


def form_of(data: bytes, path: str) -> Literal["binary", "assembly", "arrays"] | None:
    """Told without SPIRV-Tools."""
    from spvcfg._inputs import arrays, assembly, plain_text

    if data.startswith(MAGICS):
        return "binary"
    text = plain_text.decode(data) or ""
    if assembly.is_assembly(text):
        return "assembly"
    return "arrays" if text and arrays.modules_in(text, path) else None


def units_at(path: str, options: Options, tools: str | None) -> list[Unit]:
    return units_in(read_file(path), path, options, tools)


def only_unit(units: list[Unit], name: str | None) -> Unit:
    """For the jobs that take one module."""
    chosen = [unit for unit in units if name is None or unit.name == name]
    if len(chosen) == 1:
        return chosen[0]
    names = ", ".join(unit.name or "one without a name" for unit in units)
    if chosen:
        raise Error(f"holds several modules; choose one by name: {names}")
    raise Error(f"holds no module named {name}, only {names}")
