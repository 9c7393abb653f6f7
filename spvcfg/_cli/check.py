"""Validate the control flow of SPIR-V modules: binaries, assembly, or arrays in source code."""

import os
import sys
from argparse import ArgumentParser, BooleanOptionalAction, Namespace
from collections.abc import Callable
from functools import partial
from importlib import import_module
from itertools import compress

from spvcfg._base.errors import Error
from spvcfg._base.options import DECODERS, Options
from spvcfg._base.pool import core_count, in_threads, spread
from spvcfg._cfg.facts import triage
from spvcfg._check.report import Report
from spvcfg._check.run import check
from spvcfg._cli import arguments as shared
from spvcfg._cli.config import COLORS, Config, find_config, load_config
from spvcfg._cli.terminal import Progress, complain, emit, wants_color
from spvcfg._formats import FORMATS
from spvcfg._formats.results import Results, Style
from spvcfg._inputs.discover import Globs, Problem, discover
from spvcfg._inputs.forms import units_at

# With fewer files than this for each, more processes cost more than they save.
_FILES_PER_JOB = 100
_BATCH_SIZE = 64


def add_arguments(parser: ArgumentParser) -> None:
    parser.usage = "spvcfg [check] [options] PATH..."
    add = parser.add_argument
    add("paths", nargs="*", metavar="PATH", help="files, directories, or - for standard input")
    add("--format", choices=FORMATS, help="default: text")
    add("-o", "--output", metavar="FILE", help="write the findings here")
    add("-q", "--quiet", action="store_true", default=None, help="no summary and no progress")
    add("--color", choices=COLORS, help="default: on a terminal, unless NO_COLOR is set")
    add("--strict", action=BooleanOptionalAction, help="fail for what spirv-val would let pass")
    shared.add_rule_list(parser, "--select", "run only these rules; `phi` stands for all phi-*")
    shared.add_rule_list(parser, "--ignore", "leave these rules out")
    add("--exclude", action="append", metavar="GLOB", help="skip these paths; may be repeated")
    shared.add_jobs(parser)
    add("--decoder", choices=DECODERS, help="construct is the slow reference (default: native)")
    add("--config", metavar="FILE", help="default: the nearest spvcfg.toml or pyproject.toml")
    add("--no-config", action="store_true", help="read no configuration file")
    shared.add_oracle(parser, "SPIRV-Tools, needed only for assembly text")
    shared.add_validator_options(parser)


def _configure(arguments: Namespace) -> Config:
    """Fill in what the flags leave open."""
    config = None
    if arguments.config:
        config = load_config(arguments.config)
        if not config:
            raise Error(f"{arguments.config}: has no [tool.spvcfg] table")
    elif not arguments.no_config:
        config = find_config()
    config = config or Config("", {})
    # A rule that the user selects by hand runs, whatever the file ignores.
    overruled = {"exclude", "per_file_ignores", *(["ignore"] if arguments.select else [])}
    for name, value in config.settings.items():
        if name not in overruled and getattr(arguments, name) is None:
            setattr(arguments, name, value)
    return config


def _options_by_path(options: Options, config: Config) -> Callable[[str], Options]:
    ignores = config.settings.get("per_file_ignores")
    if not ignores:
        return lambda path: options
    from spvcfg._check.selection import expand

    tests = [(Globs((glob,), config.base).matcher(), expand(ids)) for glob, ids in ignores.items()]

    def options_for(path: str) -> Options:
        ignored = (ids for matches, ids in tests if path and matches(path))
        return options._replace(skipped=options.skipped.union(*ignored))

    return options_for


def _check_file(tools: str | None, job: tuple[str, Options]) -> list[Report] | Problem:
    path, options = job
    try:
        return [check(unit, options) for unit in units_at(path, options, tools)]
    except Error as error:
        return Problem(path, str(error))
    except MemoryError:
        return Problem(path, "out of memory")


def _doubtful(files: list[str], options: Options, jobs: int, progress: Progress) -> list[str]:
    """The files that are not plainly valid."""
    starts, plain = iter(range(0, len(files), _BATCH_SIZE)), set[str]()

    def sift(_: int) -> None:
        for start in starts:
            batch = files[start : start + _BATCH_SIZE]
            plain.update(compress(batch, triage(batch, options)))
            progress(len(plain))

    if len(files) > 1:
        in_threads(sift, range(min(jobs, len(files) // _BATCH_SIZE + 1)))
    return [path for path in files if path not in plain]


def _check_files(
    files: list[str], options: Options, config: Config, arguments: Namespace
) -> Results:
    options_for, cores = _options_by_path(options, config), arguments.jobs or core_count()
    with Progress(len(files), "files", arguments.quiet) as progress:
        rest = _doubtful(files, options, cores, progress)
        # A few files are done sooner than a pool starts, unless the user knows them to be large.
        is_asked = arguments.jobs and (len(rest) == len(files) or len(rest) > _FILES_PER_JOB)
        found = spread(
            partial(_check_file, arguments.oracle),
            [(path, options_for(path)) for path in rest],
            cores if is_asked else min(cores, len(rest) // _FILES_PER_JOB),
            lambda done: progress(len(files) - len(rest) + done),
        )
    outcomes = dict(zip(rest, found, strict=True))
    results = Results([], [])
    for path in files:
        outcome = outcomes.get(path)
        if outcome is None:
            results.reports.append(Report(path))
        elif isinstance(outcome, Problem):
            results.problems.append(outcome)
        else:
            results.reports.extend(outcome)
    return results


def run(arguments: Namespace) -> int:
    if not arguments.paths and (sys.stdin is None or sys.stdin.isatty()):
        arguments.parser.print_help(sys.stderr)
        return 2
    config = _configure(arguments)
    options = shared.options_from(arguments)
    excluded = (
        Globs(tuple(arguments.exclude))
        if arguments.exclude
        else Globs(tuple(config.settings.get("exclude", ())), config.base)
    )
    files, problems = discover(arguments.paths or ["-"], excluded)
    if arguments.output not in (None, "-"):
        from spvcfg._base.files import refuse_overwriting

        refuse_overwriting(arguments.output, [*files, *arguments.paths, config.path or os.devnull])
    results = _check_files(files, options, config, arguments)
    results.problems[:] = sorted(results.problems + problems)
    for path, message in results.problems:
        complain(f"{path}: {message}")
    style = Style(wants_color(arguments.color or "auto", arguments.output), bool(arguments.quiet))
    formatter = import_module(f"spvcfg._formats.{arguments.format or 'text'}")
    emit(formatter.render(results, style), arguments.output)
    return 2 if results.problems else int(not all(report.valid for report in results.reports))
