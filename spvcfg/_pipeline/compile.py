"""Checks a source file: the compiler's errors, or else the findings in its module."""

import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

from spvcfg._base.errors import Error
from spvcfg._base.options import DEFAULTS, Options
from spvcfg._base.source import Source
from spvcfg._base.text import clipped, printable
from spvcfg._inputs.forms import units_in
from spvcfg._inputs.plain_text import decode
from spvcfg._inputs.read import read_file
from spvcfg._inputs.unit import Unit
from spvcfg._processes.command import OUTPUT, Command
from spvcfg._report.findings import Finding
from spvcfg._report.report import Report
from spvcfg._rules.external import COMPILE

_PLACE = r"(?P<file>\S.*?)(?::|\()(?P<line>\d+)(?:[:,] ?(?P<column>\d+))?\)? ?: "
# As glslang words them, and as glslc, DXC, Slang and most others do.
_ERRORS = (
    re.compile(rf"ERROR: {_PLACE}(?:'' : +)?(?P<text>.*)"),
    re.compile(rf"{_PLACE}(?:fatal )?error(?: \w+)?: +(?:'' : +)?(?P<text>.*)"),
)
_DEFAULT_ENVIRONMENTS = "vulkan1.2", "vulkan1.3"
_NEEDS_NEWER = re.compile(r"SPIR-V (version|1\.6)")
_OF_DISCARD = (
    f"compiled for {_DEFAULT_ENVIRONMENTS[0]}, where discard ends the invocation. If you ship only "
    'for Vulkan 1.3 or later, where it demotes, set target-env = "vulkan1.3" in spvcfg.toml'
)
_MOST_ERRORS, _LONGEST = 20, 400


def with_environment(command: str, options: Options) -> list[str]:
    """`{env}` is --target-env as glslang spells it. Without one, there is a second try.

    For Vulkan 1.3 glslang turns `discard` into a demote, which hides a fault of every older target.
    """
    name = re.sub(r"^opengl.*", "opengl", re.sub(r"^.*spv", "spirv", options.target_env))
    is_default = options.target_env == DEFAULTS.target_env
    names = _DEFAULT_ENVIRONMENTS if is_default else [name]
    return [*dict.fromkeys(command.replace("{env}", each) for each in names)]


def _quoted(file: str, line: int, column: int | None) -> Source:
    lines = []
    with suppress(Error):
        lines = (decode(read_file(file)) or "").split("\n") if os.path.isfile(file) else []
    return Source(file, line, column, lines[line - 1] if 0 < line <= len(lines) else None)


def _error(message: str, source: Source | None, notes: Iterable[str] = ()) -> Finding:
    text, *rest = (printable(clipped(each.strip(), _LONGEST)) for each in (message, *notes))
    return Finding(COMPILE, "error", text, "", 0, source=source, notes=tuple(rest))


def _errors(path: str, given: str, output: str, status: int) -> Iterator[Finding]:
    lines, has_any = [line for line in output.splitlines() if line.strip()], False
    for line in lines:
        found = next(filter(None, (pattern.match(line) for pattern in _ERRORS)), None)
        if found and found["text"].strip() != "compilation terminated":
            file, has_any = path if found["file"] in (given, "0") else found["file"], True
            column = int(found["column"][:9]) if found["column"] else None
            yield _error(found["text"], _quoted(file, int(found["line"][:9]) or 1, column))
    if not has_any:
        said = [line for line in lines if line.strip() != given]
        yield _error(f"the compiler exits with {status}", None, said[:8])


def _as_source(report: Report, given: str, is_target_assumed: bool) -> Report:
    """`fix` cannot repair a module that is gone."""

    def renamed(source: Source | None) -> Source | None:
        is_given = source is not None and source.file == given
        return replace(source, file=report.path or given) if source and is_given else source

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
    commands: Sequence[Command],
    options: Options,
    tools: str | None,
    check: Callable[[Iterable[Unit]], Iterable[Report]],
) -> list[Report]:
    if path == "-" or not os.path.isfile(path):
        raise Error("cannot be compiled: it is no file")
    given = os.path.join(".", path) if path.startswith(("-", "@")) else path  # or it is an option
    for command in commands:
        status, output, written = command.run_on_file(given)
        if not status or not _NEEDS_NEWER.search(output):
            break
    if status is None:
        raise Error(f"the compiler ran for over {command.seconds:g} s")
    if status:
        if status < 0 or status in (126, 127):
            raise Error(f"the compiler failed with status {status}: {clipped(output, _LONGEST)}")
        if COMPILE in options.skipped:
            return [Report(path, note="it does not compile, so nothing was checked")]
        errors = [*_errors(path, given, output, status)]
        more = {COMPILE: len(errors) - _MOST_ERRORS} if len(errors) > _MOST_ERRORS else {}
        return [Report(path, None, tuple(errors[:_MOST_ERRORS]), more)]
    if written is None:
        raise Error(f"the compiler did not write {OUTPUT}")
    units = (
        unit._replace(instruction_lines=()) for unit in units_in(written, path, options, tools)
    )
    is_target_assumed = command is not commands[-1]
    return [_as_source(report, given, is_target_assumed) for report in check(units)]
