"""What JSON and the summary call the outcome of a simulation, and its verdict on races."""

from spvcfg._native import lib

OUTCOMES = {
    lib.CFG_NOTHING_TO_SIMULATE: None,
    lib.CFG_SIMULATED: "done",
    lib.CFG_UNMODELLED_ACCESS: "partial",
    lib.CFG_UNFIT_DEFAULTS: "unfit-defaults",
    lib.CFG_OUT_OF_BOUNDS: "out-of-bounds",
    lib.CFG_OVER_BUDGET: "over-budget",
    lib.CFG_TOO_LARGE: "too-large",
    lib.CFG_NO_WORKGROUP_SIZE: "no-workgroup-size",
}
VERDICTS = {
    lib.CFG_NO_VERDICT: None,
    lib.CFG_PROVED: "proved",
    lib.CFG_ASSUMED: "assumed",
    lib.CFG_UNDECIDED: "undecided",
    lib.CFG_NOT_CHECKED: "not-checked",
    lib.CFG_FOUND: "found",
}
# After a number of modules; and the same where races have just been named.
COUNTED_AS = {
    lib.CFG_PROVED: ("proved free of races", ""),
    lib.CFG_ASSUMED: ("free of races on assumptions", "on assumptions"),
    lib.CFG_UNDECIDED: ("undecided on races", "undecided"),
    lib.CFG_NOT_CHECKED: ("not checked for races", "not checked"),
}
