"""Compare each module's verdict with spirv-val's. Exit 1 on an unexplained disagreement."""

from argparse import ArgumentParser, Namespace
from collections import Counter
from functools import partial
from typing import Any

from spvcfg._base.errors import Error, MalformedModuleError
from spvcfg._base.options import Options
from spvcfg._base.pool import core_count, spread
from spvcfg._base.text import counted, printable, unicode_only
from spvcfg._check.report import Report
from spvcfg._cli import arguments as shared
from spvcfg._cli.comparing import count_lines, oracle_json, oracle_lines, verdict_lines
from spvcfg._cli.terminal import Progress, complain, emit
from spvcfg._formats.json import dump, problems_json
from spvcfg._formats.results import title
from spvcfg._fuzz import compare as outcomes
from spvcfg._fuzz.compare import Comparison, compare
from spvcfg._inputs.discover import Globs, Problem, discover
from spvcfg._inputs.forms import units_at
from spvcfg._inputs.unit import Unit
from spvcfg._tools.interface import Tools
from spvcfg._tools.locate import connect, locate

Compared = tuple[Report, Comparison]  # the report only names the module
_FILES_PER_JOB = 20
_QUIET = (outcomes.AGREE_VALID, outcomes.AGREE_INVALID, outcomes.NOT_COMPARABLE)


def add_arguments(parser: ArgumentParser) -> None:
    parser.usage = "spvcfg diff [options] PATH..."
    parser.add_argument("paths", nargs="+", metavar="PATH", help="files or directories")
    parser.add_argument("--format", choices=("text", "json"), default="text")
    parser.add_argument("--exclude", action="append", metavar="GLOB", help="skip these paths")
    shared.add_jobs(parser)
    shared.add_comparing(parser)


def _compare(unit: Unit, options: Options, oracle: Tools) -> Compared:
    try:
        comparison = compare(unit.binary(), options, oracle)
    except MalformedModuleError as error:  # there is no binary to show the oracle
        errors, none = frozenset({"malformed-module"}), frozenset[str]()
        comparison = Comparison(outcomes.NOT_COMPARABLE, errors, none, (), f"not run: {error}")
    return Report(unit.path, unit.name), comparison


def _compare_file(
    options: Options, tools: str, timeout: float, path: str
) -> list[Compared] | Problem:
    try:
        units = units_at(path, options, tools)
        return [
            _compare(unit, options, connect(tools, timeout)) for unit in units if not unit.excerpt
        ]
    except (Error, MemoryError) as error:
        return Problem(path, str(error) or "out of memory")


def _text(compared: list[Compared], counts: Counter[str], oracle: Tools) -> str:
    lines = []
    for report, result in compared:
        if result.outcome not in _QUIET:
            cause = f" ({result.cause})" if result.cause else ""
            lines.append(f"{printable(title(report))}: {result.outcome.replace('-', ' ')}{cause}")
            lines += [*verdict_lines(sorted(result.errors), result.outcome, result.message), ""]
    unexplained = sum(counts[outcome] for outcome in outcomes.DISAGREEMENTS)
    total = (
        f"{counted(len(compared), 'module')}, {counted(unexplained, 'unexplained disagreement')}"
    )
    hint = ["`spvcfg reduce FILE -o small.spvasm` shrinks one."] if unexplained else []
    return "\n".join([*lines, *oracle_lines(oracle), *count_lines(counts), total, *hint, ""])


def _module_json(report: Report, result: Comparison) -> dict[str, Any]:
    return {
        "path": unicode_only(report.path or ""),
        "name": report.name,
        "outcome": result.outcome,
        "cause": result.cause,
        "rules": sorted(result.errors),
        "oracle_rules": result.theirs,
        "oracle_message": result.message and unicode_only(result.message),
    }


def run(arguments: Namespace) -> int:
    options, tools = shared.options_from(arguments), locate(arguments.oracle, "diff")
    oracle = connect(tools, arguments.timeout)
    oracle.version()
    files, problems = discover(arguments.paths, Globs(tuple(arguments.exclude or ())))

    jobs = arguments.jobs or min(core_count(), len(files) // _FILES_PER_JOB)
    with Progress(len(files), "files") as progress:
        results = spread(
            partial(_compare_file, options, tools, arguments.timeout), files, jobs, progress
        )
    problems += [result for result in results if isinstance(result, Problem)]
    compared = [each for result in results if isinstance(result, list) for each in result]
    counts = Counter(result.outcome for _, result in compared)
    for path, message in problems:
        complain(f"{path}: {message}")
    if arguments.format == "json":
        document = {
            "version": 1,
            "oracle": oracle_json(oracle),
            "counts": {outcome: counts[outcome] for outcome in outcomes.OUTCOMES},
            "modules": [_module_json(*each) for each in compared],
            "unchecked": problems_json(problems),
        }
        emit(dump(document))
    elif compared:
        emit(_text(compared, counts, oracle))
    return 2 if problems else int(any(counts[outcome] for outcome in outcomes.DISAGREEMENTS))
