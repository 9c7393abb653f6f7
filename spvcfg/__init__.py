"""A validator of SPIR-V structured control flow. It checks control flow only.

The names here, and those of `spvcfg.differential`, are the whole public API; see docs/api.md.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from spvcfg._version import VERSION

if TYPE_CHECKING:
    from spvcfg._api import load, validate
    from spvcfg._errors import Error, MalformedModuleError
    from spvcfg._findings import Finding, Ref, Source
    from spvcfg._report import Report
    from spvcfg._views.model import Block, Construct, Edge, Function, Instruction, Module

__version__ = VERSION
__all__ = [
    "Block",
    "Construct",
    "Edge",
    "Error",
    "Finding",
    "Function",
    "Instruction",
    "MalformedModuleError",
    "Module",
    "Ref",
    "Report",
    "Source",
    "load",
    "validate",
]

_HOMES = {
    **dict.fromkeys(__all__, "_views.model"),
    **dict.fromkeys(["load", "validate"], "_api"),
    **dict.fromkeys(["Error", "MalformedModuleError"], "_errors"),
    **dict.fromkeys(["Finding", "Ref", "Source"], "_findings"),
    "Report": "_report",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        """Import on demand, since start-up is most of the time for a small file."""
        if name not in _HOMES:
            raise AttributeError(f"module 'spvcfg' has no attribute {name!r}")
        return globals().setdefault(name, getattr(import_module(f"spvcfg.{_HOMES[name]}"), name))

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]
