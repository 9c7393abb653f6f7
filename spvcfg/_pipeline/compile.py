"""Checks a source file: the compiler's errors, or else the findings in its module."""

import os
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial

from spvcfg._base.errors import Error
from spvcfg._base.options import Options
from spvcfg._base.source import Source
from spvcfg._base.text import clipped
from spvcfg._inputs.forms import units_in
from spvcfg._inputs.unit import Unit
from spvcfg._processes.command import OUTPUT, Ran, parse, run_in_scratch
from spvcfg._report.report import Report
from spvcfg._rules.external import COMPILE
from spvcfg._sources import compilers
from spvcfg._sources.builds import Build
from spvcfg._sources.diagnostics import LONGEST_MESSAGE, errors_in, lacks_entry_point
from spvcfg._sources.texts import shown_path

Attempt = Callable[[str], Ran]  # compiles a file for one target
_NEEDS_NEWER = re.compile(r"SPIR-V (version|1\.6)")
_IS_LIBRARY = "contains no exported symbols"  # slangc, of a module with no entry point
_OF_DISCARD = (
    f"compiled for {compilers.DEFAULT_ENVIRONMENTS[0]}, where discard ends the invocation. If you "
    'ship only for Vulkan 1.3 or later, where it demotes, set target-env = "vulkan1.3" in '
    "spvcfg.toml"
)
_MOST_ERRORS, _SECONDS = 20, 300.0


def by_command(text: str, options: Options) -> list[Attempt]:
    """`{env}` is --target-env as glslang spells it. Without one, there is a second try."""
    names = map(compilers.glslang_environment, compilers.environments(options.target_env))
    texts = dict.fromkeys(text.replace("{env}", name) for name in names)
    commands = [parse(each, _SECONDS) for each in texts]
    if not commands[0].writes:
        raise Error(f"the command needs {OUTPUT} where the compiler writes its module")
    return [each.run_on_file for each in commands]


def by_language(build: Build, options: Options) -> list[Attempt]:
    def attempt(environment: str, path: str) -> Ran:
        return run_in_scratch(partial(compilers.command_line, build, environment, path), _SECONDS)

    return [partial(attempt, each) for each in compilers.environments(options.target_env)]


def _as_source(report: Report, given: str, is_target_assumed: bool) -> Report:
    """`fix` cannot repair a module that is gone."""

    def renamed(source: Source | None) -> Source | None:
        if not source:
            return None
        is_given = os.path.abspath(source.file) == os.path.abspath(given)
        return replace(source, file=(report.path or given) if is_given else shown_path(source.file))

    findings = []
    for finding in report.findings:
        source, notes = renamed(finding.source), finding.notes
        chain = tuple(replace(link, source=renamed(link.source)) for link in finding.chain)
        notes += ("for its line, let the compiler write debug information (-g)",) * (
            not source and bool(finding._listing)
        )
        notes += (_OF_DISCARD,) * (is_target_assumed and finding._rests_on_kill)
        findings.append(
            replace(finding, source=source, notes=notes, chain=chain, _fix=None, _edits=())
        )
    return report._with(findings)


def check_source(
    path: str,
    attempts: Sequence[Attempt],
    options: Options,
    tools: str | None,
    check: Callable[[Iterable[Unit]], Iterable[Report]],
) -> list[Report]:
    if path == "-" or not os.path.isfile(path):
        raise Error("cannot be compiled: it is no file")
    given = os.path.join(".", path) if path.startswith(("-", "@")) else path  # or it is an option
    for attempt in attempts:
        status, output, written = attempt(given)
        if not status or not _NEEDS_NEWER.search(output):
            break
    if status is None:
        raise Error(f"the compiler ran for over {_SECONDS:g} s")
    if status < 0 or status in (126, 127):
        raise Error(f"the compiler failed with status {status}: {clipped(output, LONGEST_MESSAGE)}")
    if status and _IS_LIBRARY in output:
        return []
    if status or lacks_entry_point(output):
        if COMPILE in options.skipped:
            return [Report(path, note="it does not compile, so nothing was checked")]
        errors = [*errors_in(output, status, path, given)]
        more = {COMPILE: len(errors) - _MOST_ERRORS} if len(errors) > _MOST_ERRORS else {}
        return [Report(path, None, tuple(errors[:_MOST_ERRORS]), more)]
    if written is None:
        raise Error(f"the compiler did not write {OUTPUT}")
    units = (
        unit._replace(instruction_lines=()) for unit in units_in(written, path, options, tools)
    )
    return [_as_source(report, given, attempt is not attempts[-1]) for report in check(units)]
