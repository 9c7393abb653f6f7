"""What stands between an entry point and a proof: assumptions, and undecided conflicts."""

from collections.abc import Iterator
from typing import NamedTuple

from spvcfg._base.text import listed
from spvcfg._execution.simulation import Simulation
from spvcfg._execution.witnesses import variable_name
from spvcfg._module.code import Instruction
from spvcfg._native import lib

TRIED_SIZE, SUBGROUP_SIZE = -1, -2  # beside the values of `cfg_doubt`
_MESSAGES = {
    TRIED_SIZE: "the host makes the workgroup {} invocations long",
    SUBGROUP_SIZE: "subgroups have {} invocations",
    lib.CFG_DISTINCT_INDEXES: "the indexes at which this stores to {} differ between invocations",
    lib.CFG_DISTINCT_ITERATIONS: "no two iterations store to the same word of {} here",
    lib.CFG_ONE_PASSES: "at most one invocation passes the tests ahead of this store to {}",
    lib.CFG_EQUAL_VALUES: "it does no harm that several invocations store one value to {} here",
    lib.CFG_CONFLICT: "two accesses to {} may race, though no run shows it",
    lib.CFG_NOT_SHARED: "no barrier orders this access to {}, since it is private, or nothing "
    "makes it available or visible",
}
_TO_SETTLE = {
    TRIED_SIZE: "give the size by --workgroup-size or --spec",
    SUBGROUP_SIZE: "see that the host requires such a size, and give it by --subgroup-size",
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


def doubts_of(simulation: Simulation) -> Iterator[Doubt]:
    """Conflicts that a run has confirmed are races, and are left out."""
    code, raced = simulation.module.code, {r.pair for r in simulation.races if not r.is_same_value}
    function = code.definition(simulation.entry.entry_function) or simulation.entry
    if sizes := simulation.tried_sizes:
        yield Doubt(TRIED_SIZE, function, None, listed(sizes, "or"))
    if simulation.raw.assumes_subgroup_size:
        yield Doubt(SUBGROUP_SIZE, function, None, listed(simulation.subgroup_sizes, "or"))
    for each in (each for each in simulation.conflicts if each.pair not in raced):
        other = Instruction(code, each.first) if each.first != each.second else None
        name = variable_name(code, each.variable) if each.variable else "workgroup memory"
        yield Doubt(each.doubt, Instruction(code, each.second), other, name)
