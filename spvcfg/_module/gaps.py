"""What an analysis had to leave out of a module. The rule `not-checked` words it."""

from enum import Enum, auto
from typing import NamedTuple

from spvcfg._native import lib


class Reason(Enum):
    """Baselines record their keys."""

    NO_WORKGROUP_SIZE = auto()
    TOO_LARGE = auto()
    TOO_MANY_ENTRY_POINTS = auto()
    OVER_BUDGET = auto()
    OUT_OF_BOUNDS = auto()
    UNFIT_DEFAULTS = auto()
    UNMODELLED_ACCESS = auto()
    NEEDS_CONSTANTS = auto()
    NOT_SEARCHED = auto()
    TOO_MANY_FINDINGS = auto()
    TOO_MANY_CAUSES = auto()
    UNNAMED_CONSTANTS = auto()
    POINTER_CHAIN = auto()
    LATE_READS = auto()
    INLINED_SIZE = auto()
    RECURSION = auto()
    BLOCK_ORDER = auto()
    UNDEFINED_STEPS = auto()
    UNDEFINED_USES = auto()
    UNDEFINED_SOURCES = auto()
    LEAVES = auto()
    LOOPS = auto()
    NO_GRAPH = auto()
    SHAPES_OF_INVALID = auto()
    ANALYSIS_FAILED = auto()

    @property
    def key(self) -> str:
        return self.name.lower().replace("_", "-")


class Gap(NamedTuple):
    """`at` is the offset of the instruction concerned, and `entry` that of a simulated entry point.

    Either may be 0. `subject` is a rule, a constant or whatever else the message needs to name.
    """

    reason: Reason
    at: int = 0
    entry: int = 0
    subject: str = ""


def _by_number(prefix: str) -> dict[int, Reason]:
    """A reason that the C core gives has its enumerator's name."""
    names = ((prefix + each.name, each) for each in Reason)
    return {getattr(lib, name): each for name, each in names if hasattr(lib, name)}


OF_OUTCOMES, OF_CAPS = _by_number("CFG_"), _by_number("CFG_CAP_")
SIMULATION_KEYS = {each.key for each in OF_OUTCOMES.values()}
