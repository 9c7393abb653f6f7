"""The steps of a run on sources, as the commands take them."""

from collections.abc import Iterable
from typing import NamedTuple

from spvcfg._base.errors import Error, MalformedModuleError
from spvcfg._base.options import Options
from spvcfg._inputs.forms import only_unit
from spvcfg._inputs.unit import Unit
from spvcfg._pipeline.check import check_all
from spvcfg._report.report import Report
from spvcfg._sources.builds import Build
from spvcfg._sources.compile import Compiled, by_command, compile_source
from spvcfg._sources.compilers import prepare
from spvcfg._sources.remedies import common_failures
from spvcfg._sources.scope import Sources
from spvcfg._sources.unchecked import UncheckedSources


def require_compilers(sources: Sources, paths: Iterable[str], options: Options) -> None:
    """So that a missing compiler or a bad command is reported once, and not for each file."""
    if sources.request.command is not None:
        by_command(sources.request.command, options)
        return
    for path in filter(sources.project.is_shader, paths):
        for build in sources.project.builds(path):
            prepare(build.language)


def check_source(
    path: str,
    build: Build,
    options: Options,
    command: str | None,
    tools: str | None,
    validator: str | None,
) -> list[Report]:
    """The compiler's errors, or else the findings in its modules, at the source's lines."""
    compiled = compile_source(path, build, command, options, tools)
    if isinstance(compiled, Report):
        return [compiled]
    return list(map(compiled.as_source, check_all(compiled.options, validator, compiled.units)))


def compile_one_module(
    path: str,
    build: Build,
    options: Options,
    command: str | None,
    tools: str | None,
    name: str | None,
) -> tuple[Unit, Compiled]:
    """For a command that shows a module. If the source gives none, that is an error."""
    try:
        compiled = compile_source(path, build, command, options, tools)
        if not isinstance(compiled, Report):
            return only_unit(compiled.units, name), compiled
    except Error as error:
        raise type(error)(f"{path}: {error}") from None
    if compiled.coverage.is_library:
        raise Error(f"{path} has no entry point; name a shader that imports it")
    first = next(iter(compiled.findings), None)
    place = f"{first.source.file}:{first.source.line}: " if first and first.source else ""
    raise MalformedModuleError(f"it does not compile: {place}{first.message if first else ''}")


class ClosingNotes(NamedTuple):
    lines: list[str]
    repeats: frozenset[Report]  # they fail to compile as another does, so a note stands for them


def closing_notes(unchecked: UncheckedSources, reports: list[Report]) -> ClosingNotes:
    """What to change in the configuration. Its tables do not reach a --compile command."""
    sources = unchecked.sources
    if sources.has_command:
        return ClosingNotes([], frozenset())
    failures = list(common_failures(reports, sources.project, sources.request.config_path))
    lines = [note for _, note in failures]
    lines += unchecked.other_languages()
    lines += sources.other_configurations() if failures else ()
    return ClosingNotes(lines, frozenset(each for failing, _ in failures for each in failing[1:]))
