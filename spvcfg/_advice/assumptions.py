"""The assumptions of a module's proof, with their places."""

from spvcfg._base.text import printable
from spvcfg._execution.doubts import message_for
from spvcfg._execution.workgroups import assumptions
from spvcfg._inputs.unit import Unit
from spvcfg._module.module import Module
from spvcfg._report.findings import Assumption
from spvcfg._report.places import Places


def assumptions_of(module: Module, unit: Unit) -> tuple[Assumption, ...]:
    places = Places(module, unit)
    found = (
        Assumption(
            printable(message_for(each)), 4 * each.at.offset, places.locate_near(each.at, [])
        )
        for each in assumptions(module)
    )
    return tuple(dict.fromkeys(found))
