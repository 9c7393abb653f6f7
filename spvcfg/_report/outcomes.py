"""How the simulation of a module ended."""

from typing import NamedTuple

from spvcfg._native import lib


class Outcome(NamedTuple):
    key: str | None
    verdict: str = ""  # if races may have been missed


_NOT, _PARTLY = "not simulated", "partly simulated"
OUTCOMES = {
    lib.CFG_NOTHING_TO_SIMULATE: Outcome(None),
    lib.CFG_SIMULATED: Outcome("done"),
    lib.CFG_UNREACHED_ACCESS: Outcome("partial", _PARTLY),
    lib.CFG_CUT_LOOP: Outcome("partial", _PARTLY),
    lib.CFG_UNFINISHED_RUN: Outcome("partial", _PARTLY),
    lib.CFG_UNMODELLED_ACCESS: Outcome("partial", _PARTLY),
    lib.CFG_UNFIT_DEFAULTS: Outcome("unfit-defaults", _PARTLY),
    lib.CFG_OUT_OF_BOUNDS: Outcome("out-of-bounds", _PARTLY),
    lib.CFG_OVER_BUDGET: Outcome("over-budget", _PARTLY),
    lib.CFG_TOO_LARGE: Outcome("too-large", _NOT),
    lib.CFG_NO_WORKGROUP_SIZE: Outcome("no-workgroup-size", _NOT),
}
