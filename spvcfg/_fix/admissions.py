"""What the steps of a repair own up to, and the proof may therefore pass over."""

from collections.abc import Iterable

from spvcfg._fix.proof import Admitted
from spvcfg._fix.steps import Applied, Carry, Change, Local, ids_in
from spvcfg._native import lib

# Each with the place of its subject among its operands.
_INVENTING = {
    Change.END_WITH: (0, lib.CFG_INVENTS_ENDING),
    Change.END_WITH_BRANCH: (0, lib.CFG_INVENTS_ENDING),
    Change.RETURN_UNDEFINED: (1, lib.CFG_INVENTS_ENDING),
    Change.HOIST_DEFINITION: (0, lib.CFG_MOVES_DEFINITION),
    Change.UNDEFINE_PHI: (0, lib.CFG_INVENTS_PAIR),
    Change.ADD_PAIRS: (0, lib.CFG_INVENTS_PAIR),
    Change.FORWARD_PAIRS: (0, lib.CFG_INVENTS_PAIR),
    Change.JOIN_PAIRS: (0, lib.CFG_INVENTS_PAIR),
    Change.DROP_POINTER_PHI: (0, lib.CFG_DROPS_PHI),
    Change.RENAME_PARENT: (1, lib.CFG_INVENTS_PAIR),
}


def admitted_by(applied: Iterable[Applied]) -> Admitted:
    inventions, named = list[tuple[int, int]](), dict[Change, set[int]]()
    for step, _, _, unsafe in applied:
        if type(step) is Carry and unsafe:
            inventions += ((value, lib.CFG_INVENTS_VALUE) for value in step.values)
        elif type(step) is Local:
            named.setdefault(step.change, set()).update(ids_in(step.operands))
            if step.change in _INVENTING:
                place, admission = _INVENTING[step.change]
                inventions += ((id, admission) for id in ids_in(step.operands[place : place + 1]))
    return Admitted(
        inventions,
        named.get(Change.DROP_ANNOTATION, ()),
        named.get(Change.ADD_NON_UNIFORM, ()),
        Change.DECLARE_FEATURE in named,
    )
