"""Settings from spvcfg.toml, or from [tool.spvcfg] in pyproject.toml."""

import os
import re
import sys
from typing import Any, NamedTuple

from spvcfg._base.errors import Error
from spvcfg._base.host_settings import HOST_KEYS, host_settings
from spvcfg._base.options import (
    LIMITS,
    OTHER_LAYOUTS,
    OTHER_LIMITS,
    OTHER_SWITCHES,
    SWITCHES,
    Options,
    checked,
)
from spvcfg._base.text import suggestion
from spvcfg._formats import FORMATS
from spvcfg._inputs.read import read_file

COLORS = ("auto", "always", "never")
_PER_PATH = "per-file-ignores"
_TYPES: dict[str, type] = {
    **{name.replace("_", "-"): bool for name in ("strict", "portable", "quiet", "full", *SWITCHES)},
    **{name.replace("_", "-"): int for name in ("jobs", *LIMITS)},
    **dict.fromkeys(OTHER_SWITCHES, bool),
    **dict.fromkeys(OTHER_LIMITS, int),
    **dict.fromkeys(("format", "color", "decoder", "target-env", "baseline", *OTHER_LAYOUTS), str),
    **dict.fromkeys(("select", "extend-select", "ignore", "exclude", "include"), list),
    _PER_PATH: dict,
}
_DESCRIPTIONS = {
    bool: "true or false",
    int: "a whole number",
    str: "a string",
    list: "a list of strings",
    dict: "a table of globs, each with a list of rules",
}


class Config(NamedTuple):
    path: str
    settings: dict[str, Any]  # under the names that the command line's arguments have

    @property
    def base(self) -> str:
        return os.path.dirname(self.path) or "."


def _may_configure(data: bytes) -> bool:
    """Spares the import of a TOML reader, and others' mistakes are none of our business."""
    keys = rb"tool\W+spvcfg|(^|\r)\W*spvcfg\W*[.=]|tool\W*="
    return b"spvcfg" in data and bool(re.search(keys, data, re.M))


def _parse(path: str) -> dict[str, Any] | None:
    data, is_shared = read_file(path), os.path.basename(path) == "pyproject.toml"
    if is_shared and not _may_configure(data.replace(b"\0", b"")):
        return None
    from spvcfg._inputs.plain_text import decode

    text = decode(data)
    if text is None:
        raise Error("is not text")
    if sys.version_info >= (3, 11):
        import tomllib
    else:
        import tomli as tomllib
    try:
        table: Any = tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise Error(f"is not valid TOML: {error}") from None
    tools = table.get("tool")
    if is_shared or (len(table) == 1 and isinstance(tools, dict) and "spvcfg" in tools):
        table = tools.get("spvcfg") if isinstance(tools, dict) else None
    if table is not None and not isinstance(table, dict):
        raise Error("tool.spvcfg must be a table")
    return table


def _has_type(value: object, wanted: type) -> bool:
    if isinstance(value, dict):
        return wanted is dict and all(_has_type(rules, list) for rules in value.values())
    if isinstance(value, list):
        return wanted is list and all(isinstance(item, str) for item in value)
    return type(value) is wanted and not (isinstance(value, int) and value < 0)


def _settings(table: dict[str, Any], base: str) -> dict[str, Any]:
    for key, value in table.items():
        if key in ("output", "oracle", "compile", "sources", "write-baseline"):
            # Checking a stranger's repository must not overwrite or run anything.
            raise Error(f"'{key}' can only be given on the command line")
        if key in HOST_KEYS or key == "shaders":
            continue
        if key not in _TYPES:
            keys = sorted([*_TYPES, *HOST_KEYS, "shaders"])
            hint = suggestion(key, keys) or f"; the keys are {', '.join(keys)}"
            raise Error(f"unknown key '{key}'{hint}")
        if not _has_type(value, _TYPES[key]):
            raise Error(f"'{key}' must be {_DESCRIPTIONS[_TYPES[key]]}")
    for key, choices in (("format", FORMATS), ("color", COLORS)):
        if table.get(key, choices[0]) not in choices:
            raise Error(f"'{key}' must be one of {', '.join(choices)}")
    settings = {key.replace("-", "_"): value for key, value in table.items()} | host_settings(table)
    checked(Options(**{name: settings[name] for name in Options._fields if name in settings}))
    if "shaders" in table:
        from spvcfg._sources.tables import shader_tables

        settings["shaders"] = shader_tables(table["shaders"], base)
    rule_lists = [
        *map(table.get, ("select", "extend-select", "ignore")),
        *table.get(_PER_PATH, {}).values(),
    ]
    for rules in filter(None, rule_lists):
        from spvcfg._check.selection import expand

        expand(rules)
    return settings


def load_config(path: str) -> Config | None:
    try:
        table = _parse(path)
        return None if table is None else Config(path, _settings(table, os.path.dirname(path)))
    except Error as error:
        raise Error(f"{path}: {error}") from None


def find_config() -> Config | None:
    """The nearest, from the working directory upwards. Files do not inherit from each other."""
    folder = os.getcwd()
    while True:
        for name in ("spvcfg.toml", "pyproject.toml"):
            path = os.path.join(folder, name)
            config = load_config(path) if os.path.isfile(path) else None
            if config:
                return config
        if folder == os.path.dirname(folder):
            return None
        folder = os.path.dirname(folder)
