"""The keys of the configuration that say what the host sets."""

from typing import Any

from spvcfg._base.errors import Error

HOST_KEYS = ("spec", "workgroup-size", "subgroup-sizes")


def _numbers(key: str, value: Any) -> tuple[int, ...]:
    numbers = value if isinstance(value, list) else [value]
    if not numbers or not all(type(each) is int for each in numbers):
        raise Error(f"'{key}' must be a whole number, or a list of them")
    return tuple(numbers)


def _constants(value: object) -> tuple[tuple[str, str], ...]:
    if not isinstance(value, dict) or not all(isinstance(v, int | float) for v in value.values()):
        raise Error("'spec' must be a table of numbers or booleans, such as {0 = 64, HALF = true}")
    return tuple((key, str(each).lower()) for key, each in value.items())


def host_settings(table: dict[str, Any]) -> dict[str, Any]:
    """Under the names that `Options` has."""
    return {
        key.replace("-", "_"): _constants(table[key])
        if key == "spec"
        else _numbers(key, table[key])
        for key in HOST_KEYS
        if key in table
    }
