"""Validate the control flow of SPIR-V modules, in whatever files hold them."""

import os
import sys
from argparse import ArgumentParser, BooleanOptionalAction, Namespace
from functools import cache, partial
from importlib import import_module
from typing import NamedTuple

from spvcfg._base.errors import Error
from spvcfg._base.options import DECODERS, NOT_CHECKED, Options
from spvcfg._base.pool import core_count, spread
from spvcfg._base.text import printable
from spvcfg._cli.arguments import add_compiling
from spvcfg._cli.selecting import Job, Selection, add_selecting, problem_with, select, triaged
from spvcfg._cli.terminal import Progress, complain, emit, remark_lines, wants_color
from spvcfg._formats import FORMATS
from spvcfg._formats.results import Results, Style
from spvcfg._inputs.discover import Problem, is_module_name
from spvcfg._inputs.forms import units_at
from spvcfg._module.facts import Screening, analyses
from spvcfg._pipeline.check import check_all
from spvcfg._report.report import Coverage, Report
from spvcfg._sources.builds import LANGUAGES, WGSL

# With fewer files than this for each, more processes cost more than they save.
_FILES_PER_JOB, _FILES_PER_SLOW_JOB = 100, 3


def add_arguments(parser: ArgumentParser) -> None:
    parser.usage = "spvcfg [check] [options] PATH..."
    add = parser.add_argument
    add("paths", nargs="*", metavar="PATH", help="files, directories, or - for standard input")
    add("--format", choices=FORMATS, help="default: text")
    add("-o", "--output", metavar="FILE", help="write the findings here")
    add("--decoder", choices=DECODERS, help="construct is the slow reference (default: native)")
    help = "also run all of spirv-val; this needs SPIRV-Tools"
    add("--full", action=BooleanOptionalAction, help=help)
    add_compiling(parser)
    help = "for sources: only this language; may be repeated. wgsl needs --compile"
    add("--language", action="append", choices=(*LANGUAGES, WGSL), help=help)
    help = "for sources: take a file for the shaders that may depend on it, as a hook needs"
    add("--includers", action="store_true", help=help)
    help = "spirv-val's job alone: each module's verdict and first error, with no warning or advice"
    add("--quick", action="store_true", help=help)
    baselines = parser.add_mutually_exclusive_group().add_argument
    baselines("--baseline", metavar="FILE", help="fail only on findings that are not in it")
    baselines("--write-baseline", metavar="FILE", help="record today's findings, and exit with 0")
    help = "also fail for shapes that naga, Tint or SPIRV-Cross get wrong"
    add_selecting(parser, "fail for what spirv-val would let pass", help)


class _Task(NamedTuple):
    tools: str | None
    validator: str | None
    command: str | None
    of_sources: bool


def _check_file(task: _Task, job: Job) -> list[Report] | Problem:
    try:
        if task.command is not None or (task.of_sources and not is_module_name(job.path)):
            from spvcfg._sources.driver import check_source

            return check_source(
                job.path, job.build, job.options, task.command, task.tools, task.validator
            )
        units = units_at(job.path, job.options, task.tools, job.is_wanted)
        return list(check_all(job.options, task.validator, units, job.screening))
    except Exception as error:
        return problem_with(job.path, error)


def _validator(arguments: Namespace, options: Options) -> str:
    from spvcfg._pipeline.full_validation import find_validator

    return find_validator(arguments.oracle, options)


def _add(results: Results, outcomes: list[tuple[Job, list[Report] | Problem]]) -> None:
    """Those of one file's variants."""
    named = [(job.build.variant, each) for job, each in outcomes]
    results.problems.extend({each for _, each in named if isinstance(each, Problem)})
    checked = [(name, each) for name, each in named if not isinstance(each, Problem)]
    if checked and checked[0][0]:
        from spvcfg._sources.variants import merge_variants

        results.reports.extend(merge_variants(checked))
    elif checked:
        results.reports.extend(checked[0][1])


def _tellers(
    plain: dict[str, Screening], selection: Selection, arguments: Namespace
) -> dict[str, str]:
    """For each file with only a `not-checked` finding or assumptions: the file to word those from.

    The text format shows the first for each reason and counts the rest, so those are not opened.
    """
    is_counted = arguments.format in (None, "text") and not selection.options.has_baseline
    firsts, found = dict[int, str](), dict[str, str]()
    for path in selection.files:
        if not (screening := plain.get(path)) or not (screening.outcome or screening.verdict):
            continue  # nothing was simulated, as in most files
        if screening.has_gap and (own := selection.options_for(path)).runs(NOT_CHECKED):
            has_same_rules = analyses(own) == analyses(selection.options)
            is_alike = is_counted and has_same_rules and not screening.has_strings
            found[path] = firsts.setdefault(screening.outcome, path) if is_alike else path
        elif screening.has_assumptions and selection.options.shows_assumptions:
            found[path] = path
    return found


def _check_files(selection: Selection, arguments: Namespace) -> Results:
    files, cores = selection.files, arguments.jobs or core_count()
    validator = _validator(arguments, selection.options) if arguments.full else None
    task = _Task(arguments.oracle, validator, arguments.compile, arguments.sources)
    is_slow = validator or selection.sources
    # The C core sifts files by the options of the whole run, which a table may change.
    special = set(files if is_slow else filter(selection.project.tables_for, files))
    ordinary = [path for path in files if path not in special]
    total = len(ordinary) + sum(len(selection.project.builds(path)) for path in special)
    with Progress(total, "files", arguments.quiet) as progress:
        seen = triaged(ordinary, selection.options, cores, progress)
        plain = {path: each for path, each in seen.items() if not each.suspects}
        others = (path for path in files if path not in plain)
        jobs = [
            job._replace(screening=seen.get(path))
            for path in others
            for job in selection.jobs(path)
        ]
        slow, told_by = len(jobs), _tellers(plain, selection, arguments)
        for path in dict.fromkeys(told_by.values()):
            jobs.append(selection.job(path)._replace(screening=plain.pop(path)))
        if selection.sources:
            from spvcfg._sources.driver import require_compilers

            require_compilers(selection.sources, files, selection.options)
        # A few files are done sooner than a pool starts, unless the user knows them to be large.
        is_asked = arguments.jobs and (not plain or slow > _FILES_PER_JOB)
        worthwhile = slow // (_FILES_PER_SLOW_JOB if is_slow else _FILES_PER_JOB)
        found = spread(
            partial(_check_file, task),
            jobs,
            cores if is_asked else min(cores, worthwhile),
            lambda done: progress(len(plain) + done),
        )
    outcomes = dict[str, list[tuple[Job, list[Report] | Problem]]]()
    for job, outcome in zip(jobs, found, strict=True):
        outcomes.setdefault(job.path, []).append((job, outcome))
    results, coverage_of = Results([], []), cache(Coverage)  # most files have the same
    for path in files:
        if path in plain:
            told = outcomes[told_by[path]][0][1] if path in told_by else []
            if isinstance(told, Problem):  # the file has gone since the triage
                results.problems.append(told._replace(path=path))
                continue
            gap = told[0].findings if told else ()
            coverage = coverage_of("", plain[path].outcome, plain[path].verdict)
            results.reports.append(Report(path, None, gap, None, coverage))
        else:
            _add(results, outcomes[path])
    return results


def _judge_constants(selection: Selection, results: Results) -> None:
    from spvcfg._sources.unused_constants import Run, judge

    run = Run(
        selection.project,
        selection.sources,
        selection.files,
        selection.is_whole,
        results.reports,
        results.problems,
    )
    flagged = selection.flags.get("spec", ())
    notes, problems = judge(run, flagged, selection.configured_spec, selection.config_path)
    results.problems.extend(problems)
    remark_lines("\n".join(notes))


def _check_usage(arguments: Namespace) -> None:
    if arguments.write_baseline is not None and arguments.output is not None:
        raise Error("--write-baseline gives no report, so -o has nothing to write")
    others = "portable", "strict", "baseline", "write_baseline"
    if other := next(
        (each for each in others if arguments.quick and getattr(arguments, each)), None
    ):
        undo = "--no-config" if "baseline" in other else f"--no-{other}"
        raise Error(
            f"--quick stops at the first error, so it cannot go with {other.replace('_', '-')}; "
            f"if the configuration sets that, add {undo}"
        )
    is_run = {"spirv-val": arguments.full, "compile": arguments.compile or arguments.sources}
    if arguments.select and not any(is_run.get(name, True) for name in arguments.select):
        raise Error("no selected rule would run: spirv-val needs --full, and compile --sources")


def run(arguments: Namespace) -> int:
    if arguments.includers and arguments.compile is None and not arguments.sources:
        raise Error("--includers goes with --sources or --compile")
    if arguments.language and arguments.compile is None and not arguments.sources:
        raise Error("--language goes with --sources or --compile")
    if WGSL in (arguments.language or ()) and arguments.compile is None:
        raise Error("--language wgsl needs a compiler, as in --compile 'naga -g {} {out}'")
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
        selection = selection._replace(options_for=baseline.added_to(selection.options_for))
    results = _check_files(selection, arguments)
    unchecked = None
    if selection.sources:
        from spvcfg._sources.unchecked import UncheckedSources

        unchecked = UncheckedSources(
            selection.sources, selection.is_excluded, selection.options_for
        )
        results.reports[:] = unchecked.completed(results.reports, results.problems)
    if not results.reports and not results.problems and selection.optional:
        results.problems.append(Problem(arguments.paths[0], "no file there holds a module"))
    if selection.options.spec or selection.project.tables:
        _judge_constants(selection, results)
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
    notes, repeats = list[str](), frozenset[Report]()
    if unchecked:
        from spvcfg._sources.driver import closing_notes

        notes, repeats = closing_notes(unchecked, results.reports)
    style = Style(color, bool(arguments.quiet), is_full, repeats)
    formatter = import_module(f"spvcfg._formats.{arguments.format or 'text'}")
    emit(formatter.render(results, style), arguments.output)
    remark_lines("\n".join(notes))
    return 2 if results.problems else int(any(report.fails for report in results.reports))
