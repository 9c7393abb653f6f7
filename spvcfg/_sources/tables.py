"""Reads [[shaders]] tables. Every value is held to a form that no compiler takes for an option."""

import os
import re
from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import Any

from spvcfg._base.errors import Error
from spvcfg._base.host_settings import HOST_KEYS, host_settings
from spvcfg._base.options import Options, checked
from spvcfg._base.text import suggestion
from spvcfg._inputs.discover import STAGES, Globs, files_under, is_module_name, spellings_of
from spvcfg._sources.builds import HOST_FIELDS, LANGUAGES, Project, Settings, Table

MOST_VARIANTS = 10_000
_IDENTIFIER = re.compile(r"[A-Za-z_]\w*", re.ASCII)


def _string(value: object) -> str:
    if not isinstance(value, str) or not value or not value.isprintable():
        raise Error("must be a string of one line; in a path, write / for a backslash")
    return value


def _strings(value: object) -> tuple[str, ...]:
    if not isinstance(value, list) or not all(isinstance(each, str) for each in value):
        raise Error("must be a list of strings")
    return tuple(map(_string, value))


def _choice(value: object, choices: Sequence[str]) -> str:
    if value not in choices:
        raise Error(f"must be one of {', '.join(choices)}")
    return str(value)


def _identifier(value: object) -> str:
    if not isinstance(value, str) or not _IDENTIFIER.fullmatch(value):
        raise Error(f"has {value!r}, which is not an identifier")
    return value


def _defines(value: object) -> tuple[tuple[str, str], ...]:
    if not isinstance(value, dict) or not all(
        isinstance(each, int | float) or (isinstance(each, str) and each.isprintable())
        for each in value.values()
    ):
        raise Error('must be a table of numbers and one-line strings, such as {N = 4, T = "float"}')
    return tuple(
        (_identifier(name), str(int(each) if isinstance(each, bool) else each))
        for name, each in value.items()
    )


def _path(base: str, name: str, exists: Callable[[str], bool], kind: str) -> str:
    path = os.path.join(base, name.replace("\\", "/"))
    if not exists(path):
        raise Error(f"names {name}, which is no {kind}")
    return os.path.abspath(path)


def _settings(table: dict[str, Any], base: str, other_keys: Sequence[str] = ()) -> Settings:
    readers: dict[str, Callable[[Any], object]] = {
        "language": lambda value: _choice(value, LANGUAGES),
        "stage": lambda value: _choice(value, STAGES),
        "entry": _identifier,
        "include-dirs": lambda value: tuple(
            _path(base, each, os.path.isdir, "directory") for each in _strings(value)
        ),
        "preamble": lambda value: _path(base, _string(value), os.path.isfile, "file"),
        "target-env": _string,
        "defines": _defines,
    }
    keys, settings = sorted([*readers, *HOST_KEYS, *other_keys]), host_settings(table)
    for key, value in table.items():
        if key not in keys:
            hint = suggestion(key, keys) or f"; the keys are {', '.join(keys)}"
            raise Error(f"unknown key '{key}'{hint}")
        if key in readers:
            try:
                settings[key.replace("-", "_")] = readers[key](value)
            except Error as error:
                raise Error(f"'{key}' {error}") from None
    checked(Options(**{name: settings[name] for name in HOST_FIELDS if name in settings}))
    return settings


def _variant_name(variant: dict[str, Any]) -> str:
    def words(key: str, value: object) -> list[str]:
        if not isinstance(value, dict):
            return [f"{key}={value}".replace(" ", "").replace("'", "")]
        return [f"{'spec:' * (key == 'spec')}{name}={each}" for name, each in value.items()]

    return " ".join(word for item in variant.items() for word in words(*item)) or "default"


def _is_tables(value: object) -> bool:
    return isinstance(value, list) and all(isinstance(each, dict) for each in value)


def _table(table: dict[str, Any], base: str) -> Table:
    settings, variants = _settings(table, base, ("files", "variants")), table.get("variants", [])
    try:
        files = _strings(table.get("files") or None)
    except Error:
        raise Error("'files' must be a list of globs, such as [\"shaders/*.comp\"]") from None
    if not _is_tables(variants) or ("variants" in table and not variants):
        raise Error("'variants' must be a list of tables, such as [{}, {defines = {HALF = 1}}]")
    if len(variants) > MOST_VARIANTS:
        raise Error(f"{len(variants):,} variants are over the limit of {MOST_VARIANTS:,}")
    named = tuple((_variant_name(each), _settings(each, base)) for each in variants)
    return Table(tuple(each.replace("\\", "/") for each in files), settings, named)


def shader_tables(value: Any, base: str) -> list[Table]:
    if not _is_tables(value):
        raise Error("'shaders' must be a list of tables: write [[shaders]], with double brackets")
    tables = []
    for number, table in enumerate(value, 1):
        try:
            tables.append(_table(table, base))
        except Error as error:
            raise Error(f"[[shaders]] table {number}: {error}") from None
    return tables


def require_matches(project: Project, files: list[str], of_sources: bool, config: str) -> None:
    """In a full run, a glob that matches nothing is a typo. Binaries may not be built yet."""
    everything, spelt = None, cache(partial(spellings_of, base=project.base))
    for number, table in enumerate(project.tables, 1):
        for glob in table.files:
            fits = Globs((glob,), project.base).test()
            if (of_sources and is_module_name(glob)) or any(map(fits, map(spelt, files))):
                continue
            everything = everything or files_under([project.base])
            if not any(map(fits, map(spelt, everything))):
                raise Error(f"{config}: [[shaders]] table {number}: '{glob}' matches no file")
