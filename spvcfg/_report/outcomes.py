"""How the simulation of a module ended, and what a user can do about it."""

from typing import NamedTuple

from spvcfg._base.options import LARGEST_WORKGROUP
from spvcfg._native import lib


class Outcome(NamedTuple):
    key: str | None
    verdict: str = ""  # if races may have been missed
    reason: str = ""


_NOT, _PARTLY = "not simulated", "partly simulated"
OUTCOMES = {
    lib.CFG_NOTHING_TO_SIMULATE: Outcome(None),
    lib.CFG_SIMULATED: Outcome("done"),
    lib.CFG_UNMODELLED_ACCESS: Outcome(
        "partial",
        _PARTLY,
        "some shared addresses could not be worked out; `spvcfg inspect` shows which",
    ),
    lib.CFG_UNFIT_DEFAULTS: Outcome(
        "unfit-defaults",
        _PARTLY,
        "stores collide with the default constants, and not with others; give --spec",
    ),
    lib.CFG_OUT_OF_BOUNDS: Outcome(
        "out-of-bounds",
        _PARTLY,
        "an access lands outside its shared array; if the host sets other sizes, give --spec",
    ),
    lib.CFG_OVER_BUDGET: Outcome(
        "over-budget",
        _PARTLY,
        "no run ended within the budget; smaller constants by --spec may let one",
    ),
    lib.CFG_TOO_LARGE: Outcome(
        "too-large",
        _NOT,
        f"the workgroup is over {LARGEST_WORKGROUP:,}, or its code or memory is past the limits",
    ),
    lib.CFG_NO_WORKGROUP_SIZE: Outcome(
        "no-workgroup-size",
        _NOT,
        "the host sets the workgroup size; give --workgroup-size or --spec",
    ),
}
