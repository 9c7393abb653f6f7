"""The public functions."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any, Literal

from spvcfg._base.errors import Error, MalformedModuleError, SeveralModulesError
from spvcfg._base.options import DEFAULTS, MAX_FILE_BYTES, Options, checked
from spvcfg._binary.words import pack
from spvcfg._inputs.forms import only_unit, units_in
from spvcfg._inputs.read import read_file, too_large
from spvcfg._inputs.unit import Unit
from spvcfg._pipeline.verdict import deferred_check
from spvcfg._report.report import Report

if TYPE_CHECKING:
    from spvcfg._api.model import Module
    from spvcfg._pipeline.fix import FixResult

PathOrBytes = str | os.PathLike[str] | bytes | bytearray | memoryview | Iterable[int]


def _bytes_of(source: Any) -> bytes:
    """A buffer of bytes or words as it lies in memory; anything else as a sequence of words."""
    try:
        view: memoryview | None = memoryview(source)
    except TypeError:
        view = None
    if view is not None and view.itemsize != 8:
        if view.nbytes > MAX_FILE_BYTES:
            raise too_large()
        return source if type(source) is bytes else view.tobytes()
    from array import array

    try:
        return pack(array("I", iter(source)))
    except OverflowError:
        raise Error("a module's words are between 0 and 4294967295") from None
    except TypeError:
        kind = type(source).__name__
        raise TypeError(
            f"expected a path, a buffer or a sequence of words, not this {kind}"
        ) from None


def _read(
    source: PathOrBytes, name: str | None, options: Options, tools: str | None
) -> tuple[Unit, bytes]:
    """The module, and the whole of what holds it."""
    if not isinstance(source, str | os.PathLike):
        return _module_in(data := _bytes_of(source), None, name, options, tools), data
    path = os.fspath(source)
    if "\n" in path and not os.path.exists(path):
        raise Error("a str is taken as a path; pass text as bytes")
    try:
        return _module_in(data := read_file(path), path, name, options, tools), data
    except Error as error:
        raise Error(f"{path}: {error}") from None


def _module_in(
    data: bytes, path: str | None, name: str | None, options: Options, tools: str | None
) -> Unit:
    try:
        return only_unit(units_in(data, path, options, tools), name)
    except SeveralModulesError as error:
        from spvcfg._inputs import plain_text

        if plain_text.decode(data) is not None:
            raise
        # A binary is a module or it is malformed, and callers rely on getting a verdict.
        return Unit(path, MalformedModuleError(f"the file {error}"))


def unit_of(
    source: PathOrBytes, name: str | None, options: Options, tools: str | None = None
) -> Unit:
    return _read(source, name, options, tools)[0]


def _numbers(given: int | Iterable[int]) -> tuple[int, ...]:
    return (given,) if isinstance(given, int | float) else tuple(given)


def validate(
    path_or_bytes: PathOrBytes,
    strict: bool = False,
    *,
    portable: bool = False,
    select: Iterable[str] | None = None,
    extend_select: Iterable[str] = (),
    ignore: Iterable[str] = (),
    spec: Mapping[int | str, int | float | bool] | None = None,
    workgroup_size: int | Iterable[int] = (),
    subgroup_sizes: int | Iterable[int] = (),
    target_env: str = DEFAULTS.target_env,
    max_id_bound: int = DEFAULTS.max_id_bound,
    max_control_flow_nesting_depth: int = DEFAULTS.max_control_flow_nesting_depth,
    max_switch_branches: int = DEFAULTS.max_switch_branches,
    relax_logical_pointer: bool = False,
    before_hlsl_legalization: bool = False,
    decoder: Literal["native", "construct"] = "native",
    name: str | None = None,
) -> Report:
    """Check one module's control flow. The options are those of `spvcfg check`.

    Input that is not a module gives a `malformed-module` finding. `Error` is raised only when the
    job cannot be done, as for an unreadable file. `name` picks one from a file that holds
    several modules. Threads may call this at the same time.
    """
    options = Options(
        strict=strict,
        portable=portable,
        decoder=decoder,
        spec=tuple((str(key), str(value).lower()) for key, value in spec.items()) if spec else (),
        workgroup_size=_numbers(workgroup_size),
        subgroup_sizes=_numbers(subgroup_sizes),
        target_env=target_env,
        max_id_bound=max_id_bound,
        max_control_flow_nesting_depth=max_control_flow_nesting_depth,
        max_switch_branches=max_switch_branches,
        relax_logical_pointer=relax_logical_pointer,
        before_hlsl_legalization=before_hlsl_legalization,
    )
    if select or ignore or extend_select:
        from spvcfg._check.selection import selecting

        options = selecting(options, select, ignore, extend_select)
    options = checked(options)
    report = deferred_check(unit_of(path_or_bytes, name, options), options)
    if options.spec and report.coverage.constants is not None:
        from spvcfg._pipeline.constants import require_constants

        require_constants(options.spec, report.coverage.constants)
    return report


def fix(
    path_or_bytes: PathOrBytes,
    unsafe: bool = False,
    *,
    strict: bool = False,
    portable: bool = False,
    prune: bool = False,
    target_env: str = DEFAULTS.target_env,
    max_id_bound: int = DEFAULTS.max_id_bound,
    max_control_flow_nesting_depth: int = DEFAULTS.max_control_flow_nesting_depth,
    relax_logical_pointer: bool = False,
    before_hlsl_legalization: bool = False,
    name: str | None = None,
) -> FixResult:
    """Repair one module's control flow, and write nothing. The options are those of `spvcfg fix`.

    What cannot be repaired stays as it was, and shows in the result's `report` and `refusals`.
    """
    from spvcfg._pipeline.fix import Fixed

    options = Options(
        strict=strict,
        portable=portable,
        target_env=target_env,
        max_id_bound=max_id_bound,
        max_control_flow_nesting_depth=max_control_flow_nesting_depth,
        relax_logical_pointer=relax_logical_pointer,
        before_hlsl_legalization=before_hlsl_legalization,
    )
    options = checked(options)
    fixed = Fixed(*_read(path_or_bytes, name, options, None), options, unsafe, prune)
    return fixed.result(None, fixed.is_text)


def load(path_or_bytes: PathOrBytes, *, name: str | None = None) -> Module:
    """Read a module's structure, valid or not. Raises `MalformedModuleError` if it has none."""
    from spvcfg._api.model import Module
    from spvcfg._views.view import View

    return Module(View(unit_of(path_or_bytes, name, DEFAULTS), DEFAULTS))
