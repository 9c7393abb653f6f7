"""Repair the control flow of modules, without changing where any invocation goes.

Exit 0 if every module is valid afterwards, 1 if errors remain, 2 if the job could not be done.
"""

import os
import re
from argparse import ArgumentParser, Namespace
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

from spvcfg._base.errors import Error
from spvcfg._base.files import descriptor_named, write_together, write_whole
from spvcfg._base.pool import core_count, spread, tidily, undisturbed
from spvcfg._cli.outputs import claim_for_module, looks_like_a_glob, missing_name
from spvcfg._cli.selecting import Job, add_selecting, problem_with, select, triaged
from spvcfg._cli.terminal import Progress, complain, emit, emit_bytes, remark_lines, wants_color
from spvcfg._formats import repairs
from spvcfg._formats.repairs import Repaired
from spvcfg._formats.results import Style
from spvcfg._inputs.discover import ASSEMBLY_NAME, Problem, is_module_name
from spvcfg._inputs.forms import only_unit, units_in
from spvcfg._inputs.read import read_file
from spvcfg._inputs.unit import Unit
from spvcfg._pipeline.fix import Fixed, FixResult
from spvcfg._report.report import Report

_FILES_PER_JOB = 4
_FILES_PER_BATCH, _MOST_UNWRITTEN = 32, 1 << 23  # bytes


def add_arguments(parser: ArgumentParser) -> None:
    parser.usage = "spvcfg fix [options] PATH... (-o FILE | --in-place | --diff)"
    add, where = parser.add_argument, parser.add_mutually_exclusive_group().add_argument
    add("paths", nargs="+", metavar="PATH", help="files, directories, or - for standard input")
    where("-o", "--output", metavar="FILE", help="write the one module here; - is standard output")
    where("--in-place", action="store_true", help="replace each file that needs a repair")
    where("--diff", action="store_true", help="show the changes as assembly, and write nothing")
    add("--unsafe", action="store_true", help="also invent values, and change reconvergence")
    add("--prune", action="store_true", help="also remove code that can never run")
    add("--module", metavar="NAME", help="which one, if the file holds several")
    add("--format", dest="report_format", choices=("text", "json"), default="text")
    help = "also rewrite the shapes that naga, Tint or SPIRV-Cross get wrong"
    add_selecting(parser, "repair warnings too", help)


class _Task(NamedTuple):
    output: str | None
    is_in_place: bool
    allows_unsafe: bool
    prunes: bool
    module: str | None
    tools: str | None
    places: set[str]  # what the user named, without links
    may_replace: bool  # a different module at `output`
    most_worded: int | None  # of a module's repairs


def _wants_text(fixed: Fixed, output: str) -> bool:
    """A module keeps its form, unless the output's name asks for the other."""
    name = output.lower()
    if name.endswith((".spv", ".spirv")):
        return False
    extension = os.path.splitext(name)[1]
    if fixed.is_embedded and extension not in ("", ".bin") and not is_module_name(name):
        raise Error(
            f"the module is written on its own, so name it .spv or .spvasm, not {extension}"
        )
    return fixed.is_text or bool(re.search(ASSEMBLY_NAME, name))


def _deliver(fixed: Fixed, task: _Task, unwritten: dict[str, bytes]) -> Repaired:
    path, name, output = fixed.unit.path, fixed.unit.name, task.output
    if output and fixed.outcome:
        result = fixed.result(task.tools, _wants_text(fixed, output), output, task.most_worded)
        if not task.may_replace and read_file(output) != result.data:
            raise missing_name(output)
        emit_bytes(result.data) if output == "-" else write_whole(output, result.data)
        return Repaired(path, name, result, output)
    is_editable = fixed.is_text and (task.is_in_place or bool(fixed.unit.instruction_lines))
    result = fixed.result(task.tools, is_editable, None, task.most_worded)
    if not task.is_in_place:
        return Repaired(path, name, result, diff=None if output else fixed.diff())
    if not path or not fixed.is_changed:
        return Repaired(path, name, result)
    if fixed.is_embedded:
        chosen = f"--module {name} " * bool(name)
        raise Error(f"a module inside another file is not repaired in place; use {chosen}-o FILE")
    real = Path(os.path.realpath(path))
    if not any(str(each) in task.places for each in (real, *real.parents)):
        raise Error(f"a link leads from here to {real}, which was not named; name it to repair it")
    if not os.access(path, os.W_OK):
        raise Error("is read-only")
    unwritten[path] = result.data
    return Repaired(path, name, result, path)


def _fix_file(task: _Task, unwritten: dict[str, bytes], job: Job) -> list[Repaired] | Problem:
    path, options, is_wanted = job[:3]

    def fix(unit: Unit) -> Repaired:
        fixed = Fixed(unit, file, options, task.allows_unsafe, task.prunes)
        done = _deliver(fixed, task, unwritten)
        return done._replace(result=replace(done.result, data=b""))

    try:
        file = read_file(path)
        units = (
            u for u in units_in(file, path, options, task.tools) if is_wanted or not u.is_absent
        )
        chosen = [only_unit(units, task.module)] if task.output or task.module else units
        return [*map(fix, chosen)]
    except Exception as error:
        return problem_with(path, error)


def _fix_files(task: _Task, jobs: list[Job]) -> dict[str, list[Repaired] | Problem]:
    outcomes, unwritten = {}, dict[str, bytes]()
    for job in jobs:
        outcomes[job.path] = tidily(partial(_fix_file, task, unwritten), job)
        if job is jobs[-1] or sum(map(len, unwritten.values())) > _MOST_UNWRITTEN:
            with undisturbed():  # else the batch's temporary files would stay
                failed = write_together(unwritten)
            outcomes |= {path: Problem(path, str(error)) for path, error in failed.items()}
            unwritten.clear()
    return outcomes


def _check_usage(arguments: Namespace) -> None:
    paths, output = arguments.paths, arguments.output
    if output is None and not arguments.in_place and not arguments.diff:
        raise Error("say where the result goes: -o FILE, --in-place, or --diff to only show it")
    if output is not None and (len(paths) > 1 or os.path.isdir(paths[0])):
        raise Error("-o takes one file; use --in-place or --diff for several")
    if output not in (None, "-"):
        claim_for_module(output, paths, hint="; --in-place repairs a file that is all module")
    for path in paths if arguments.in_place else ():
        if path == "-" or (
            os.path.exists(path) and not (os.path.isfile(path) or os.path.isdir(path))
        ):
            raise Error(f"{path} is no file to repair in place; use -o")


def run(arguments: Namespace) -> int:
    _check_usage(arguments)
    output = arguments.output
    selection = select(arguments, obeys_exclusions=output is None)
    files, problems, cores = selection.files, selection.problems, arguments.jobs or core_count()
    flags = arguments.in_place, arguments.unsafe, arguments.prune
    places = {os.path.realpath(path) for path in selection.named if "\0" not in path}
    is_slip = bool(output) and looks_like_a_glob(arguments.words, output, arguments.paths[0])
    worded = None if arguments.report_format == "json" else repairs.MOST_REPAIRS
    task = _Task(output, *flags, arguments.module, arguments.oracle, places, not is_slip, worded)
    with Progress(len(files), "files", arguments.quiet) as progress:
        seen = {} if task.prunes else triaged(files, selection.options, cores, progress)
        plain = {path for path, each in seen.items() if not each.suspects}
        rest = [path for path in files if path not in plain]
        jobs = arguments.jobs or min(cores, len(rest) // _FILES_PER_JOB) or 1
        size = min(len(rest) // (8 * jobs) + 1, _FILES_PER_BATCH)
        found = spread(
            partial(_fix_files, task),
            [[*map(selection.job, rest[at : at + size])] for at in range(0, len(rest), size)],
            jobs,
            lambda done: progress(len(files) - max(len(rest) - done * size, 0)),
        )
    outcomes = {path: outcome for batch in found for path, outcome in batch.items()}
    modules = list[Repaired]()
    for path in files:
        valid = Repaired(
            path, None, FixResult(b"", (), Report(path)), diff="" if arguments.diff else None
        )
        outcome = outcomes.get(path, [valid])
        problems += [outcome] if isinstance(outcome, Problem) else []
        modules += [] if isinstance(outcome, Problem) else outcome
    for path, message in sorted(problems):
        complain(f"{path}: {message}")
    is_piped = output == "-" or (output not in (None, os.devnull) and descriptor_named(output) == 1)
    style = Style(not is_piped and wants_color(arguments.color or "auto"), bool(arguments.quiet))
    render = repairs.as_json if arguments.report_format == "json" else repairs.as_text
    (remark_lines if is_piped else emit)(render(modules, sorted(problems), style))
    return 2 if problems else int(not all(each.result.report.valid for each in modules))
