"""Checks one module. If the C core finds nothing odd in it, no rule is even loaded."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import TYPE_CHECKING

from spvcfg._base.errors import Error, MalformedModuleError
from spvcfg._base.options import Options
from spvcfg._inputs.unit import Unit
from spvcfg._module.facts import SUSPECT, close_facts, find_shapes, open_facts, screen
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
        module.line_of = lambda offset: lines[ordinal(offset)]
        module.assembly_line = lambda offset: unit.text_lines[lines[ordinal(offset)] - 1]
    return module


def report_on(unit: Unit, module: Module) -> Report:
    from spvcfg._check.engine import reported_faults

    findings, omitted, note = list["Finding"](), dict[str, int](), ""
    if unit.excerpt:
        from spvcfg._check.excerpts import NOTES

        note = NOTES[unit.excerpt]
    for is_of_execution, found in groupby(reported_faults(module), lambda f: f.is_of_execution):
        if is_of_execution:
            from spvcfg._advice.chains import tell as describe
        else:
            from spvcfg._advice.describe import describe
        more, unlisted = describe(module, unit, found)
        findings += more
        omitted.update(unlisted)
    report = Report(
        unit.path,
        unit.name,
        tuple(findings),
        omitted,
        "; ".join(filter(None, [note, *module.unchecked])),
        module.simulation,
    )
    if findings and module.options.has_baseline:
        from hashlib import sha256

        report._digest = sha256(module.data).hexdigest()
    return report


def _first_error(unit: Unit, module: Module) -> Report:
    from spvcfg._base.text import printable
    from spvcfg._check.engine import first_error
    from spvcfg._report.findings import Finding
    from spvcfg._report.places import Places

    if not (fault := first_error(module)):
        return Report(unit.path, unit.name)
    at, places = fault.violation.at, Places(module, unit)
    function, block = module.graph.function_of(at), module.graph.block_of(at)
    finding = Finding(
        fault.rule.id,
        "error",
        printable(fault.violation.message),
        "",
        4 * (at.offset if at else len(module.code.words)),
        places.ref(function) if function else None,
        (places.ref(block),) if block else (),
        places.locate(at, []),
        _where=printable(f"in function {function}") if function else "",
        _citation=fault.rule.citation,
    )
    return Report(unit.path, unit.name, (finding,))


def check(unit: Unit, options: Options) -> Report:
    try:
        facts = open_facts(unit.binary(), options)
    except MalformedModuleError as error:
        return malformed(unit, error, options)
    try:
        module = module_of(unit, facts, options) if options.spec else None  # which sets them
        is_odd = facts.noted or unit.excerpt or (options.portable and find_shapes(facts))
        if options.quick and facts.noted:
            report = _first_error(unit, module or module_of(unit, facts, options))
        elif (is_odd and not options.quick) or (outcome := screen(facts, options)) == SUSPECT:
            report = report_on(unit, module or module_of(unit, facts, options))
        else:
            report = Report(unit.path, unit.name, simulation=outcome)
        report._constants = module.host.keys if module else ()
        return report
    finally:
        close_facts(facts)


def require_constants(options: Options, keys: Iterable[str]) -> None:
    """One set of constants may serve many modules, but one that none of them has is a typo."""
    known = set(keys) if options.spec else set()
    for key, _ in options.spec:
        if (key.lstrip("0") or "0" if key.isdigit() else key) not in known:
            from spvcfg._base.text import listed, suggestion

            has = f"; there are {listed(sorted(known), most=12)}" if known else ""
            raise Error(
                f"no module has the specialisation constant {key}{suggestion(key, known) or has}"
            )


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
