"""Compiles one variant of a source, to its modules or to a report of why there are none."""

import os
import re
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from spvcfg._base.errors import Error
from spvcfg._base.options import Options
from spvcfg._base.outside_rules import COMPILE
from spvcfg._base.source import Source
from spvcfg._base.text import clipped
from spvcfg._inputs.forms import units_in
from spvcfg._inputs.unit import Unit
from spvcfg._processes.command import OUTPUT, Ran, parse, run_in_scratch
from spvcfg._report.findings import MOST_PER_RULE, Finding
from spvcfg._report.report import Report
from spvcfg._report.unchecked import stopped_by
from spvcfg._sources import compilers, diagnostics
from spvcfg._sources.builds import Build
from spvcfg._sources.compilers import SECONDS
from spvcfg._sources.entry_points import is_part_of_a_module
from spvcfg._sources.left_out import NO_ENTRY_POINT
from spvcfg._sources.texts import CR_LINE_ENDS, code_or_nothing, odd_form, shown_path

Attempt = Callable[[str], Ran]  # compiles a file for one target
_NEEDS_NEWER = re.compile(r"SPIR-V (version|1\.6)")
_IS_LIBRARY = "contains no exported symbols"  # slangc, of a module with no entry point
_OF_DISCARD = (
    f"compiled for {compilers.DEFAULT_ENVIRONMENTS[0]}, where discard ends the invocation. If you "
    'ship only for Vulkan 1.3 or later, where it demotes, set target-env = "vulkan1.3" in '
    "spvcfg.toml"
)
_OF_CR = "the file's lines end in CR alone, which the compiler may not count; save it with LF"


def by_command(text: str, options: Options) -> list[Attempt]:
    """`{env}` is --target-env as glslang spells it. Without one, there is a second try."""
    names = map(compilers.glslang_environment, compilers.environments(options.target_env))
    texts = dict.fromkeys(text.replace("{env}", name) for name in names)
    commands = [parse(each, SECONDS) for each in texts]
    if not commands[0].writes:
        raise Error(f"the command needs {OUTPUT} where the compiler writes its module")
    return [each.run_on_file for each in commands]


def _by_language(build: Build, environment: str, path: str) -> Ran:
    folders = list[bytes]()

    def words_for(out: str) -> list[str]:
        folders.append(os.fsencode(os.path.dirname(out)))
        return compilers.command_line(build, environment, path, out)

    ran = run_in_scratch(words_for, SECONDS)
    if complaint := diagnostics.bad_usage(ran.output) if ran.status else None:
        raise Error(f"the compiler refuses its options: {clipped(complaint, 200)}")
    # A module names the copy that it was compiled from, and a baseline keeps its digest.
    written = ran.written and ran.written.replace(folders[0], b"_" * len(folders[0]))
    return ran._replace(written=written)


class Compiled(NamedTuple):
    units: Iterable[Unit]
    options: Options  # for its modules
    given: str  # how the compiler was told of the file
    is_target_assumed: bool
    by_command: bool

    def _notes(self, finding: Finding, source: Source | None) -> Iterable[str]:
        if self.by_command and not source and finding.display.listing:
            yield "for its line, let the compiler write debug information (-g)"
        if self.by_command and source and odd_form(source.file) == CR_LINE_ENDS:
            yield _OF_CR
        if self.is_target_assumed and finding.advice.rests_on_kill:
            yield _OF_DISCARD

    def as_source(self, report: Report) -> Report:
        """The module is gone, so `fix` cannot repair it, and its offsets mean nothing."""
        flag = "--compile CMD" if self.by_command else "--sources"

        def renamed(source: Source | None) -> Source | None:
            if not source:
                return None
            file = shown_path(source.file)
            is_given = os.path.abspath(file) == os.path.abspath(self.given)
            return replace(source, file=(report.path or self.given) if is_given else file)

        def converted(finding: Finding) -> Finding:
            source = renamed(finding.source)
            links = (each for each in finding.chain if each.source or not source)
            return replace(
                finding,
                source=source,
                help=finding.help.replace("`spvcfg inspect`", f"`spvcfg inspect {flag}`"),
                notes=(*finding.notes, *self._notes(finding, source)),
                chain=tuple(replace(link, source=renamed(link.source)) for link in links),
                display=finding.display._replace(hides_offset=bool(source) or not self.by_command),
                advice=finding.advice._replace(fix=None, edits=()),
            )

        return report.replaced(map(converted, report.findings))


def _failure(path: str, errors: list[Finding], options: Options) -> Report:
    most = len(errors) if options.has_baseline else MOST_PER_RULE
    more = {COMPILE: len(errors) - most} if len(errors) > most else {}
    report = Report(path, None, tuple(errors[:most]), more)
    return stopped_by(report, options, "it does not compile")


def _library(path: str, options: Options) -> Report:
    report = NO_ENTRY_POINT.report(path, options)
    return report.replaced(coverage=report.coverage._replace(is_library=True))


def _as_language_says(build: Build, options: Options) -> Options:
    """glslang is not told to legalise HLSL, and it forgets that a `static` starts at zero."""
    is_hlsl = build.language == "hlsl"
    return (
        options._replace(before_hlsl_legalization=True, zeroes_privates=True)
        if is_hlsl
        else options
    )


def compile_source(
    path: str, build: Build, command: str | None, options: Options, tools: str | None
) -> Compiled | Report:
    """The report says why there is no module."""
    if path == "-" or not os.path.isfile(path):
        raise Error("cannot be compiled: it is no file")
    if command is not None:
        attempts = by_command(command, options)
    elif build.language == "slang" and is_part_of_a_module(code_or_nothing(path)):
        return _library(path, options)
    elif build.stage or build.language in ("slang", "wgsl"):
        environments = compilers.environments(options.target_env)
        attempts = [partial(_by_language, build, each) for each in environments]
        options = _as_language_says(build, options)
    else:
        raise Error("has no known stage; give it by `stage` in a [[shaders]] table")
    given = os.path.join(".", path) if path.startswith(("-", "@")) else path  # or it is an option
    for attempt in attempts:
        status, output, written = attempt(given)
        if not status or not _NEEDS_NEWER.search(output):
            break
    if status is None:
        raise Error(f"the compiler ran for over {SECONDS:g} s")
    if status < 0 or status in (126, 127):
        said = clipped(output, diagnostics.LONGEST_MESSAGE)
        raise Error(f"the compiler failed with status {status}: {said}")
    if status and _IS_LIBRARY in output:
        return _library(path, options)
    if status or diagnostics.lacks_entry_point(output):
        misread = diagnostics.misread_by_command(path) if command is not None else ()
        return _failure(
            path, [*misread, *diagnostics.errors_in(output, status, path, given)], options
        )
    if written is None:
        raise Error(f"the compiler did not write {OUTPUT}")
    units = (
        unit._replace(instruction_lines=()) for unit in units_in(written, path, options, tools)
    )
    return Compiled(units, options, given, attempt is not attempts[-1], command is not None)
