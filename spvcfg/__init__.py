"""A validator of SPIR-V structured control flow. It checks control flow and synchronisation only.

The names here, and those of `spvcfg.differential`, are the whole public API; see docs/api.md.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from spvcfg._base.version import VERSION

if TYPE_CHECKING:
    from spvcfg._api.functions import fix, load, validate
    from spvcfg._api.model import Block, Construct, Edge, Function, Instruction, Module
    from spvcfg._api.uniformity import Uniformity
    from spvcfg._base.errors import Error, MalformedModuleError
    from spvcfg._base.source import Source
    from spvcfg._fix.results import Doubt, Refusal, Repair, Shape
    from spvcfg._pipeline.fix import FixResult
    from spvcfg._report.findings import Assumption, Finding, Link, Ref, Witness
    from spvcfg._report.report import Report

__version__ = VERSION
__all__ = [
    "Assumption",
    "Block",
    "Construct",
    "Doubt",
    "Edge",
    "Error",
    "Finding",
    "FixResult",
    "Function",
    "Instruction",
    "Link",
    "MalformedModuleError",
    "Module",
    "Ref",
    "Refusal",
    "Repair",
    "Report",
    "Shape",
    "Source",
    "Uniformity",
    "Witness",
    "fix",
    "load",
    "validate",
]

_HOMES = {
    **dict.fromkeys(__all__, "_api.model"),
    **dict.fromkeys(["fix", "load", "validate"], "_api.functions"),
    **dict.fromkeys(["Error", "MalformedModuleError"], "_base.errors"),
    **dict.fromkeys(["Assumption", "Finding", "Link", "Ref", "Witness"], "_report.findings"),
    "FixResult": "_pipeline.fix",
    **dict.fromkeys(["Doubt", "Refusal", "Repair", "Shape"], "_fix.results"),
    "Uniformity": "_api.uniformity",
    "Source": "_base.source",
    "Report": "_report.report",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        """Import on demand, since start-up is most of the time for a small file."""
        if name not in _HOMES:
            raise AttributeError(f"module 'spvcfg' has no attribute {name!r}")
        return globals().setdefault(name, getattr(import_module(f"spvcfg.{_HOMES[name]}"), name))

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]
