"""What stands between an entry point and a proof: assumptions, and undecided conflicts."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

from spvcfg._base.text import listed
from spvcfg._module.code import Code, Instruction
from spvcfg._module.facts import powers
from spvcfg._module.types import variable_name
from spvcfg._native import lib

if TYPE_CHECKING:
    from spvcfg._execution.simulation import Simulation
    from spvcfg._native import cfg_doubt_row

_MESSAGES = {
    lib.CFG_TRIED_SIZE: "the host makes the workgroup {} invocations long",
    lib.CFG_SUBGROUP_SIZE: "subgroups have {} invocations",
    lib.CFG_DISTINCT_INDEXES: "the indexes at which this stores to {} differ between invocations",
    lib.CFG_DISTINCT_ITERATIONS: "no two iterations store to the same word of {} here",
    lib.CFG_ONE_PASSES: "at most one invocation passes the tests ahead of this store to {}",
    lib.CFG_EQUAL_VALUES: "it does no harm that several invocations store one value to {} here",
    lib.CFG_CONFLICT: "two accesses to {} may race, though no run shows it",
    lib.CFG_NOT_SHARED: "no barrier orders this access to {}, since it is private, or nothing "
    "makes it available or visible",
}
_TO_SETTLE = {
    lib.CFG_TRIED_SIZE: "give the size by --workgroup-size or --spec",
    lib.CFG_SUBGROUP_SIZE: "see that the host requires such a size, and give it by --subgroup-size",
    lib.CFG_DISTINCT_INDEXES: "see that the host's data keeps them apart",
    lib.CFG_DISTINCT_ITERATIONS: "see that the host's inputs keep them apart",
    lib.CFG_ONE_PASSES: "see that the data lets only one pass, or choose one with an atomic",
    lib.CFG_EQUAL_VALUES: "let one invocation store it",
    lib.CFG_CONFLICT: "put a barrier between them, unless you know why they never meet",
    lib.CFG_NOT_SHARED: "give it NonPrivatePointer, and MakePointerAvailable or MakePointerVisible",
}


class Doubt(NamedTuple):
    kind: int
    at: Instruction
    other: Instruction | None  # the earlier access of a conflict
    subject: str  # the variable, or the sizes

    @property
    def is_assumption(self) -> bool:
        return self.kind < lib.CFG_CONFLICT


def message_for(doubt: Doubt) -> str:
    return _MESSAGES[doubt.kind].format(doubt.subject)


def help_for(doubt: Doubt) -> str:
    return _TO_SETTLE[doubt.kind]


def doubt_of(code: Code, row: cfg_doubt_row) -> Doubt:
    other = Instruction(code, row.earlier) if row.earlier != row.at else None
    if row.kind < 0:
        subject = listed(powers(row.subject), "or")
    else:
        subject = variable_name(code, row.subject) if row.subject else "workgroup memory"
    return Doubt(row.kind, Instruction(code, row.at), other, subject)


def doubts_of(simulation: Simulation) -> list[Doubt]:
    """Conflicts that a run has confirmed are races, and are left out."""
    code, raw = simulation.module.code, simulation.raw
    return [doubt_of(code, raw.doubts[i]) for i in range(raw.doubt_count)]
