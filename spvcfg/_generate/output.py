"""A module that the C core writes, as bytes."""

from typing import Any

from spvcfg._binary.words import pack
from spvcfg._module.facts import items
from spvcfg._native import ffi, lib


def new_output() -> Any:
    return ffi.new("cfg_output *")


def taken(output: Any) -> bytes:
    """In little-endian order. It frees the C memory."""
    try:
        if output.arena.has_failed:
            raise MemoryError
        return pack(items(output.words))
    finally:
        lib.cfg_clear_output(output)
