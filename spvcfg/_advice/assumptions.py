"""The assumptions of a module's proof, with their places."""

from spvcfg._base.text import printable
from spvcfg._execution.doubts import doubts_of, message_for
from spvcfg._execution.workgroups import simulations
from spvcfg._inputs.unit import Unit
from spvcfg._module.module import Module
from spvcfg._report.places import Places
from spvcfg._report.report import Assumption


def assumptions_of(module: Module, unit: Unit) -> tuple[Assumption, ...]:
    places = Places(module, unit)
    found = (
        Assumption(
            printable(message_for(each)), 4 * each.at.offset, places.locate_near(each.at, [])
        )
        for simulation in simulations(module)
        for each in doubts_of(simulation)
        if each.is_assumption
    )
    return tuple(dict.fromkeys(found))
