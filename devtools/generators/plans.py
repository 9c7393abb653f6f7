"""Calls the structurizer's public C interface on plain graphs."""

from collections.abc import Sequence
from itertools import accumulate
from typing import Any

from spvcfg._native import ffi, lib


class Request:
    """`fields` are those of `spvcfg_function`; a list stands for an array."""

    def __init__(self, successors: Sequence[Sequence[int]], **fields: int | list[int]) -> None:
        fields = {
            "block_count": len(successors),
            "first": [0, *accumulate(map(len, successors))],
            "targets": [target for targets in successors for target in targets],
            **fields,
        }
        self._fields = {
            name: ffi.new("uint8_t[]" if name == "traits" else "uint32_t[]", value)
            if isinstance(value, list)
            else value
            for name, value in fields.items()
        }
        self._function: Any = ffi.new("spvcfg_function *", self._fields)

    def plan(self) -> tuple[int, Any]:
        """The status, and the plan or None."""
        place: Any = ffi.new("spvcfg_plan **")
        status = lib.spvcfg_structurize(self._function, place)
        free: Any = lib.spvcfg_free_plan
        return status, ffi.gc(place[0], free) if place[0] else None
