"""Validate the control flow of SPIR-V modules, in whatever files hold them."""

import os
import sys
from argparse import ArgumentParser, Namespace
from functools import partial
from importlib import import_module

from spvcfg._base.errors import Error
from spvcfg._base.options import DECODERS
from spvcfg._base.pool import core_count, spread
from spvcfg._check.report import Report
from spvcfg._cli.selecting import Job, Selection, add_selecting, doubtful, select
from spvcfg._cli.terminal import Progress, complain, emit, wants_color
from spvcfg._formats import FORMATS
from spvcfg._formats.results import Results, Style
from spvcfg._inputs.discover import Problem
from spvcfg._inputs.forms import units_at
from spvcfg._report.run import check_all

# With fewer files than this for each, more processes cost more than they save.
_FILES_PER_JOB = 100


def add_arguments(parser: ArgumentParser) -> None:
    parser.usage = "spvcfg [check] [options] PATH..."
    add = parser.add_argument
    add("paths", nargs="*", metavar="PATH", help="files, directories, or - for standard input")
    add("--format", choices=FORMATS, help="default: text")
    add("-o", "--output", metavar="FILE", help="write the findings here")
    add("--decoder", choices=DECODERS, help="construct is the slow reference (default: native)")
    add_selecting(parser, "fail for what spirv-val would let pass")


def _check_file(tools: str | None, job: Job) -> list[Report] | Problem:
    path, options, is_wanted = job
    try:
        return list(check_all(units_at(path, options, tools, is_wanted), options))
    except Error as error:
        return Problem(path, str(error))
    except MemoryError:
        return Problem(path, "out of memory")


def _check_files(selection: Selection, arguments: Namespace) -> Results:
    files, cores = selection.files, arguments.jobs or core_count()
    with Progress(len(files), "files", arguments.quiet) as progress:
        rest = doubtful(files, selection.options, cores, progress)
        # A few files are done sooner than a pool starts, unless the user knows them to be large.
        is_asked = arguments.jobs and (len(rest) == len(files) or len(rest) > _FILES_PER_JOB)
        found = spread(
            partial(_check_file, arguments.oracle),
            [*map(selection.job, rest)],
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
    selection = select(arguments)
    if arguments.output not in (None, "-"):
        from spvcfg._cli.outputs import claim_for_report

        inputs = [*selection.files, *arguments.paths, selection.config_path or os.devnull]
        claim_for_report(arguments.output, inputs)
    results = _check_files(selection, arguments)
    if not results.reports and not results.problems and selection.optional:
        results.problems.append(Problem(arguments.paths[0], "no file there holds a module"))
    results.problems[:] = sorted(results.problems + selection.problems)
    for path, message in results.problems:
        complain(f"{path}: {message}")
    style = Style(wants_color(arguments.color or "auto", arguments.output), bool(arguments.quiet))
    formatter = import_module(f"spvcfg._formats.{arguments.format or 'text'}")
    emit(formatter.render(results, style), arguments.output)
    return 2 if results.problems else int(not all(report.valid for report in results.reports))
