"""Checks one module. One with empty indexes and no hazard is done without loading a single rule."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import TYPE_CHECKING

from spvcfg._base.errors import MalformedModuleError
from spvcfg._base.options import Options
from spvcfg._inputs.unit import Unit
from spvcfg._module.facts import close_facts, find_hazards, find_shapes, open_facts
from spvcfg._report.report import Report

if TYPE_CHECKING:
    from spvcfg._module.module import Module
    from spvcfg._native import cfg_module
    from spvcfg._report.findings import Finding


def malformed(unit: Unit, error: MalformedModuleError, options: Options) -> Report:
    from spvcfg._base.source import Source
    from spvcfg._base.text import printable
    from spvcfg._report.findings import Finding

    if "malformed-module" in options.skipped:
        return Report(unit.path, unit.name)
    source = Source(unit.text_file, error.line, None, error.text) if error.line else None
    help = error.help or "check the tool that wrote this file"
    finding = Finding(
        "malformed-module", "error", printable(str(error)), help, error.offset, source=source
    )
    return Report(unit.path, unit.name, (finding,))


def module_of(unit: Unit, facts: cfg_module, options: Options) -> Module:
    from spvcfg._module.module import Module

    if unit.excerpt:
        from spvcfg._check.excerpts import undecidable

        options = options._replace(skipped=options.skipped | undecidable(unit.excerpt))
    module = Module(unit.binary(), facts, options)
    module.code.spelling = unit.spelling
    if lines := unit.instruction_lines:
        ordinal = module.code.ordinal
        module.assembly_line = lambda offset: unit.text_lines[lines[ordinal(offset)] - 1]
    return module


def report_on(unit: Unit, module: Module) -> Report:
    from spvcfg._check.engine import reported_faults

    findings, omitted, note = list["Finding"](), dict[str, int](), ""
    if unit.excerpt:
        from spvcfg._check.excerpts import NOTES

        note = NOTES[unit.excerpt]
    for are_hazards, found in groupby(reported_faults(module), lambda f: bool(f.violation.hazard)):
        if are_hazards:
            from spvcfg._advice.chains import tell as describe
        else:
            from spvcfg._advice.describe import describe
        more, unlisted = describe(module, unit, found)
        findings += more
        omitted.update(unlisted)
    report = Report(unit.path, unit.name, tuple(findings), omitted, note)
    if findings and module.options.has_baseline:
        from hashlib import sha256

        report._digest = sha256(module.data).hexdigest()
    return report


def check(unit: Unit, options: Options) -> Report:
    try:
        facts = open_facts(unit.binary(), options)
    except MalformedModuleError as error:
        return malformed(unit, error, options)
    try:
        is_odd = facts.noted or unit.excerpt or (options.portable and find_shapes(facts))
        if not is_odd and not find_hazards(facts):
            return Report(unit.path, unit.name)
        return report_on(unit, module_of(unit, facts, options))
    finally:
        close_facts(facts)


def check_all(options: Options, validator: str | None, units: Iterable[Unit]) -> Iterator[Report]:
    """The modules of one file. If a `validator` is given, it is asked too."""
    history = None
    for unit in units:
        report = check(unit, options)
        if validator:
            from spvcfg._pipeline.full_validation import with_spirv_val

            report = with_spirv_val(report, unit, options, validator)
        if unit.made_by is None:
            yield report
        else:
            from spvcfg._pipeline.optimiser_passes import History

            history = history or History()
            if (news := history.next_stage(report, unit.made_by)) is not None:
                yield news
