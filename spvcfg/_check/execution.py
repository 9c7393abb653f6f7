"""The subjects of the rules on what a valid module does when it runs. No analysis is made, or even
imported, unless the C core has seen something for it."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import TYPE_CHECKING, Any

from spvcfg._base.options import NOT_CHECKED
from spvcfg._check import workgroups
from spvcfg._check.hazards import cleared_hazards, unaccepted_hazards
from spvcfg._module.facts import analyses, find_hazards
from spvcfg._module.gaps import OF_CAPS, Gap, Reason
from spvcfg._module.module import Module
from spvcfg._native import lib
from spvcfg._rules.uniformity import DEMANDS

if TYPE_CHECKING:
    from spvcfg._analysis.undefined import UndefinedUse


def _hazards(rule: str, module: Module) -> Iterable[Any]:
    find = cleared_hazards if rule == "uniform-possible" else unaccepted_hazards
    return find(module, rule, DEMANDS[rule]) if find_hazards(module.facts) else ()


def _undefined(module: Module) -> Iterator["UndefinedUse"]:
    paths = lib.cfg_find_paths(module.facts, lib.CFG_FIND_UNDEFINED)
    if paths.undefined.count or paths.unreachable_count:
        from spvcfg._analysis.undefined import undefined_values

        yield from undefined_values(module)
    yield from workgroups.unwritten(module)


def _hangs(rule: str, module: Module) -> Iterable[Any]:
    if not lib.cfg_find_paths(module.facts, lib.CFG_FIND_LOOPS).loop_count:
        return ()
    from spvcfg._analysis.hangs import endless_loops, spin_locks

    return endless_loops(module) if rule == "hang-loop" else spin_locks(module)


def _breaches(rule: str, module: Module) -> Iterable[Any]:
    if not lib.cfg_find_paths(module.facts, 0).has_once:
        return ()
    from spvcfg._analysis.once import breaches_of

    return breaches_of(rule, module)


def _gaps(module: Module) -> list[Gap]:
    """The other rules note them as they run, so this comes last."""
    if analyses(module.options) & lib.CFG_RACES:
        workgroups.note_gaps(module)
    for cap, reason in OF_CAPS.items():
        if at := lib.cfg_cap_reached_at(module.facts, cap):
            module.note_gap(reason, at)
    for name in module.host.unmatched_names(module.options.spec):
        module.note_gap(Reason.UNNAMED_CONSTANTS, subject=name)
    return list(module.gaps)


_SUBJECTS: dict[str, Callable[[Module], Iterable[Any]]] = {
    **{rule: partial(_hazards, rule) for rule in DEMANDS},
    **{rule: partial(workgroups.races, rule) for rule in ("race-shared", "race-same-value")},
    "undefined-value": _undefined,
    **{rule: partial(_hangs, rule) for rule in ("hang-loop", "hang-spin-lock")},
    **{
        f"once-{name}": partial(_breaches, f"once-{name}")
        for name in ("mesh-outputs", "emit-tasks", "interlock")
    },
    NOT_CHECKED: _gaps,
}


def subjects_of(rule: str, module: Module) -> Iterable[Any]:
    return _SUBJECTS[rule](module)
