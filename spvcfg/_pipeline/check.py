"""Checks one module. If the C core finds nothing odd in it, no rule is even loaded."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import TYPE_CHECKING

from spvcfg._base.errors import MalformedModuleError
from spvcfg._base.options import NOT_CHECKED, Options
from spvcfg._inputs.unit import Unit
from spvcfg._module.facts import Screening, close_facts, find_shapes, open_facts, screen
from spvcfg._native import lib
from spvcfg._report.report import BaselineFacts, Coverage, Report

if TYPE_CHECKING:
    from spvcfg._check.engine import Fault
    from spvcfg._module.module import Module
    from spvcfg._native import cfg_module
    from spvcfg._report.findings import Finding


def malformed(unit: Unit, error: MalformedModuleError, options: Options) -> Report:
    from spvcfg._base.source import Source
    from spvcfg._base.text import printable
    from spvcfg._report.findings import Finding
    from spvcfg._report.unchecked import stopped_by

    source = Source(unit.text_file, error.line, None, error.text) if error.line else None
    help = error.help or "check the tool that wrote this file"
    finding = Finding(
        "malformed-module", "error", printable(str(error)), help, error.offset, source=source
    )
    return stopped_by(Report(unit.path, unit.name, (finding,)), options, "it cannot be decoded")


def module_of(unit: Unit, facts: cfg_module, options: Options) -> Module:
    from spvcfg._module.module import Module

    if unit.excerpt:
        from spvcfg._check.excerpts import undecidable

        options = options._replace(skipped=options.skipped | undecidable(unit.excerpt))
    module = Module(unit.binary(), facts, options)
    module.code.spelling, module.is_excerpt = unit.spelling, bool(unit.excerpt)
    if lines := unit.instruction_lines:
        ordinal = module.code.ordinal
        module.line_of = lambda offset: lines[ordinal(offset)]
        module.assembly_line = lambda offset: unit.text_lines[lines[ordinal(offset)] - 1]
    return module


def _report_of(unit: Unit, module: Module, faults: Iterable[Fault]) -> Report:
    from spvcfg._module.gaps import SIMULATION_KEYS

    findings, omitted, options = list["Finding"](), dict[str, int](), module.options
    for is_of_execution, found in groupby(faults, lambda fault: fault.is_of_execution):
        if is_of_execution:
            from spvcfg._advice.chains import tell

            more, unlisted = tell(module, unit, found, len(findings))
        else:
            from spvcfg._advice.describe import describe

            more, unlisted = describe(module, unit, found)
        findings += more
        omitted.update(unlisted)
    gaps = (each for each in findings if each.rule == NOT_CHECKED)
    notes = [each.message for each in gaps if each.gap_reason not in SIMULATION_KEYS]
    if unit.excerpt:
        from spvcfg._check.excerpts import NOTES, unchecked_in

        notes = [NOTES[unit.excerpt]]
        is_valid = all(each.severity != "error" for each in findings)
        findings += unchecked_in(unit, options) if is_valid or options.has_baseline else ()
    note, facts = "; ".join(dict.fromkeys(notes)), BaselineFacts()
    coverage = Coverage(note, module.simulation, module.races)
    if module.races == lib.CFG_ASSUMED and options.shows_assumptions:
        from spvcfg._advice.assumptions import assumptions_of

        coverage = coverage._replace(assumptions=assumptions_of(module, unit))
    if options.has_baseline and any(each.rule != NOT_CHECKED for each in findings):
        from hashlib import sha256

        facts = BaselineFacts(sha256(module.data).hexdigest(), options.host_settings)
    return Report(unit.path, unit.name, tuple(findings), omitted, coverage, facts)


def report_on(unit: Unit, module: Module) -> Report:
    from spvcfg._check.engine import reported_faults

    return _report_of(unit, module, reported_faults(module))


def _first_error(unit: Unit, module: Module) -> Report:
    from dataclasses import replace

    from spvcfg._check.engine import first_error
    from spvcfg._report.places import Places

    if not (fault := first_error(module)):
        return Report(unit.path, unit.name)
    return Report(
        unit.path, unit.name, (replace(Places(module, unit).bare_finding(*fault), help=""),)
    )


def _screened(
    unit: Unit, facts: cfg_module, options: Options, module: Module | None, screening: Screening
) -> Report:
    """For a valid module. Most need no word, and so no rule and no `Module`."""
    has_faults = screening.suspects or (screening.has_gap and options.runs(NOT_CHECKED))
    if not has_faults and not (screening.has_assumptions and options.shows_assumptions):
        coverage = Coverage(outcome=screening.outcome, races=screening.verdict)
        return Report(unit.path, unit.name, coverage=coverage)
    module = module or module_of(unit, facts, options)
    module.screening = screening
    if has_faults:
        return report_on(unit, module)
    module.simulation, module.races = screening.outcome, screening.verdict
    return _report_of(unit, module, ())


def _checked(unit: Unit, facts: cfg_module, options: Options, known: Screening | None) -> Report:
    module = module_of(unit, facts, options) if options.spec else None  # which sets them
    is_in_doubt = unit.excerpt or (module and module.host.unmatched_names(options.spec))
    is_odd = facts.noted or is_in_doubt or (options.portable and find_shapes(facts))
    if options.quick and facts.noted:
        report = _first_error(unit, module or module_of(unit, facts, options))
    elif is_odd and not options.quick:
        report = report_on(unit, module or module_of(unit, facts, options))
    else:
        report = _screened(unit, facts, options, module, screen(facts, options, known))
    if module:
        return report.replaced(coverage=report.coverage._replace(constants=module.host.keys))
    return report


def check(unit: Unit, options: Options, screening: Screening | None = None) -> Report:
    """`screening` is what the triage has already found in it."""
    try:
        facts = open_facts(unit.binary(), options)
    except MalformedModuleError as error:
        return malformed(unit, error, options)
    try:
        return _checked(unit, facts, options, screening)
    finally:
        close_facts(facts)


def check_all(
    options: Options,
    validator: str | None,
    units: Iterable[Unit],
    screening: Screening | None = None,
) -> Iterator[Report]:
    """The modules of one file. If a `validator` is given, it is asked too."""
    history = None
    for unit in units:
        report = check(unit, options, screening)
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
