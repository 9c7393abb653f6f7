"""A report whose verdict is worked out at once, and whose findings wait until they are read."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

from spvcfg._base.errors import MalformedModuleError
from spvcfg._base.options import Options
from spvcfg._inputs.unit import Unit
from spvcfg._module.facts import close_facts, open_facts
from spvcfg._pipeline.check import check, module_of
from spvcfg._report.report import Report

if TYPE_CHECKING:
    from spvcfg._native import cfg_module


def _has_error(unit: Unit, facts: cfg_module, options: Options) -> bool:
    if not facts.noted:
        return False
    from spvcfg._check.engine import has_error

    return has_error(module_of(unit, facts, options))


def deferred_check(unit: Unit, options: Options) -> Report:
    """A report that knows `valid`, and keeps only the module's bytes until more is read."""
    if options.spec:  # a wrong constant must be an error now
        return check(unit, options)
    try:
        facts = open_facts(unit.binary(), options, explains=False)
    except MalformedModuleError:
        is_valid = "malformed-module" in options.skipped
    else:
        try:
            is_valid = not _has_error(unit, facts, options)
        finally:
            close_facts(facts)
    if is_valid and (options.strict or options.portable):  # then any finding may be an error
        return check(unit, options)
    return Report.deferred(unit.path, unit.name, is_valid, partial(check, unit, options))
