"""Validate the control flow of SPIR-V modules, in whatever files hold them."""

import os
import sys
from argparse import ArgumentParser, BooleanOptionalAction, Namespace
from functools import partial
from importlib import import_module
from typing import TYPE_CHECKING

from spvcfg._base.errors import Error
from spvcfg._base.options import DECODERS, Options
from spvcfg._base.pool import core_count, spread
from spvcfg._base.text import printable
from spvcfg._cli.selecting import Job, Selection, add_selecting, plainly_valid, select
from spvcfg._cli.terminal import Progress, complain, emit, wants_color
from spvcfg._formats import FORMATS
from spvcfg._formats.results import Results, Style
from spvcfg._inputs.discover import Problem
from spvcfg._inputs.forms import units_at
from spvcfg._pipeline.check import check_all, require_constants
from spvcfg._report.report import Report

if TYPE_CHECKING:
    from spvcfg._processes.command import Command

# With fewer files than this for each, more processes cost more than they save.
_FILES_PER_JOB, _FILES_PER_SLOW_JOB = 100, 3
_COMPILER_SECONDS = 300.0


def add_arguments(parser: ArgumentParser) -> None:
    parser.usage = "spvcfg [check] [options] PATH..."
    add = parser.add_argument
    add("paths", nargs="*", metavar="PATH", help="files, directories, or - for standard input")
    add("--format", choices=FORMATS, help="default: text")
    add("-o", "--output", metavar="FILE", help="write the findings here")
    add("--decoder", choices=DECODERS, help="construct is the slow reference (default: native)")
    help = "also run all of spirv-val; this needs SPIRV-Tools"
    add("--full", action=BooleanOptionalAction, help=help)
    help = "check sources, by a command such as 'glslangValidator -V -g {} -o {out}'"
    add("--compile", metavar="CMD", help=help)
    help = "with --compile: take a header for the shaders that may include it, as a hook needs"
    add("--includers", action="store_true", help=help)
    baselines = parser.add_mutually_exclusive_group().add_argument
    baselines("--baseline", metavar="FILE", help="fail only on findings that are not in it")
    baselines("--write-baseline", metavar="FILE", help="record today's findings, and exit with 0")
    help = "also fail for shapes that naga, Tint or SPIRV-Cross get wrong"
    add_selecting(parser, "fail for what spirv-val would let pass", help)


def _check_file(
    tools: str | None, validator: str | None, compiler: "list[Command]", job: Job
) -> list[Report] | Problem:
    path, options, is_wanted = job
    check = partial(check_all, options, validator)
    try:
        if compiler:
            from spvcfg._pipeline.compile import check_source

            return check_source(path, compiler, options, tools, check)
        return list(check(units_at(path, options, tools, is_wanted)))
    except Error as error:
        return Problem(path, str(error))
    except MemoryError:
        return Problem(path, "out of memory")


def _validator(arguments: Namespace, options: Options) -> str:
    from spvcfg._tools.locate import connect, locate

    tools = connect(locate(arguments.oracle, "--full"))
    tools.version()
    tools.validate(b"\0" * 4, options)  # so that an option which it lacks is named once
    return tools.path


def _compiler(text: str, options: Options) -> "list[Command]":
    from spvcfg._pipeline.compile import with_environment
    from spvcfg._processes.command import OUTPUT, parse

    commands = [parse(each, _COMPILER_SECONDS) for each in with_environment(text, options)]
    if not commands[0].writes:
        raise Error(f"the command needs {OUTPUT} where the compiler writes its module")
    return commands


def _check_files(selection: Selection, arguments: Namespace) -> Results:
    files, cores = selection.files, arguments.jobs or core_count()
    validator = _validator(arguments, selection.options) if arguments.full else None
    compiler = [] if arguments.compile is None else _compiler(arguments.compile, selection.options)
    is_slow = validator or compiler
    with Progress(len(files), "files", arguments.quiet) as progress:
        plain = {} if is_slow else plainly_valid(files, selection.options, cores, progress)
        rest = [path for path in files if path not in plain]
        # A few files are done sooner than a pool starts, unless the user knows them to be large.
        is_asked = arguments.jobs and (len(rest) == len(files) or len(rest) > _FILES_PER_JOB)
        worthwhile = len(rest) // (_FILES_PER_SLOW_JOB if is_slow else _FILES_PER_JOB)
        found = spread(
            partial(_check_file, arguments.oracle, validator, compiler),
            [*map(selection.job, rest)],
            cores if is_asked else min(cores, worthwhile),
            lambda done: progress(len(files) - len(rest) + done),
        )
    outcomes = dict(zip(rest, found, strict=True))
    results = Results([], [])
    for path in files:
        outcome = outcomes.get(path)
        if outcome is None:
            results.reports.append(Report(path, simulation=plain[path]))
        elif isinstance(outcome, Problem):
            results.problems.append(outcome)
        else:
            results.reports.extend(outcome)
    return results


def _check_usage(arguments: Namespace) -> None:
    if arguments.write_baseline is not None and arguments.output is not None:
        raise Error("--write-baseline gives no report, so -o has nothing to write")
    is_run = {"spirv-val": arguments.full, "compile": arguments.compile}
    if arguments.select and not any(is_run.get(name, True) for name in arguments.select):
        raise Error("no selected rule would run: spirv-val needs --full, and compile --compile")


def run(arguments: Namespace) -> int:
    if arguments.includers and arguments.compile is None:
        raise Error("--includers goes with --compile")
    if (
        not arguments.paths
        and not arguments.includers
        and (sys.stdin is None or sys.stdin.isatty())
    ):
        arguments.parser.print_help(sys.stderr)
        return 2
    selection = select(arguments)
    _check_usage(arguments)
    inputs = [*selection.files, *arguments.paths, selection.config_path or os.devnull]
    if arguments.output not in (None, "-"):
        from spvcfg._cli.outputs import claim_for_report

        kept = filter(None, [arguments.baseline, arguments.write_baseline])
        claim_for_report(arguments.output, [*inputs, *kept])
    baseline = None
    if arguments.baseline or arguments.write_baseline is not None:
        from spvcfg._cli import baselines

        baseline = baselines.Baselines(arguments, selection.options, inputs)
    results = _check_files(selection, arguments)
    if not results.reports and not results.problems and selection.optional:
        results.problems.append(Problem(arguments.paths[0], "no file there holds a module"))
    if selection.flags_spec and results.reports:
        keys = (key for report in results.reports for key in report._constants)
        require_constants(selection.options._replace(spec=selection.flags_spec), keys)
    results.problems[:] = sorted(results.problems + selection.problems)
    for path, message in results.problems:
        complain(f"{path}: {message}")
    if baseline and arguments.write_baseline:
        emit(printable(baseline.write(results)) + "\n")
        return 0
    if baseline:
        baseline.apply(results)
    color = wants_color(arguments.color or "auto", arguments.output)
    is_full = bool(arguments.full) and "spirv-val" not in selection.options.skipped
    style = Style(color, bool(arguments.quiet), is_full)
    formatter = import_module(f"spvcfg._formats.{arguments.format or 'text'}")
    emit(formatter.render(results, style), arguments.output)
    return 2 if results.problems else int(any(report._fails for report in results.reports))
