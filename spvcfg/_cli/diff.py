"""Compare each module's verdict with spirv-val's. Exit 1 on an unexplained disagreement.

With two oracles, compare those with each other instead, and exit 1 if they differ.
"""

from argparse import ArgumentParser, Namespace
from collections import Counter
from functools import partial
from typing import Any, NamedTuple

from spvcfg._base.errors import Error, MalformedModuleError
from spvcfg._base.options import Options
from spvcfg._base.pool import core_count, spread
from spvcfg._base.text import counted, printable, unicode_only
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
from spvcfg._report.report import Report
from spvcfg._tools.interface import Tools
from spvcfg._tools.locate import connect, locate

_FILES_PER_JOB = 20
_QUIET = (outcomes.AGREE_VALID, outcomes.AGREE_INVALID, outcomes.NOT_COMPARABLE)


def add_arguments(parser: ArgumentParser) -> None:
    parser.usage = "spvcfg diff [options] PATH..."
    parser.add_argument("paths", nargs="+", metavar="PATH", help="files or directories")
    parser.add_argument("--format", choices=("text", "json"), default="text")
    parser.add_argument("--exclude", action="append", metavar="GLOB", help="skip these paths")
    shared.add_jobs(parser)
    shared.add_comparing(parser, takes_two=True)


class Compared(NamedTuple):
    report: Report  # which only names the module
    result: Comparison  # with the last oracle
    other: Comparison  # with the first

    @property
    def oracles_differ(self) -> bool:
        """In their verdicts, or in the rule that they name. Their words may change freely."""
        first, second = self.other, self.result
        if first.theirs and second.theirs:
            return set(first.theirs).isdisjoint(second.theirs)
        failures = (
            [each.outcome in outcomes.ORACLE_FAILURES, bool(each.message), bool(each.theirs)]
            for each in self[1:]
        )
        return next(failures) != next(failures)


def _compare(unit: Unit, options: Options, oracles: list[Tools]) -> Compared:
    try:
        results = [compare(unit.binary(), options, oracle) for oracle in oracles]
    except MalformedModuleError as error:  # there is no binary to show the oracle
        errors, none = frozenset({"malformed-module"}), frozenset[str]()
        results = [Comparison(outcomes.NOT_COMPARABLE, errors, none, (), f"not run: {error}")]
    return Compared(Report(unit.path, unit.name), results[-1], results[0])


def _compare_file(
    options: Options, tools: list[str], timeout: float, path: str
) -> list[Compared] | Problem:
    try:
        oracles, units = (
            [connect(each, timeout) for each in tools],
            units_at(path, options, tools[-1]),
        )
        return [_compare(unit, options, oracles) for unit in units if not unit.excerpt]
    except (Error, MemoryError) as error:
        return Problem(path, str(error) or "out of memory")


def _two_text(compared: list[Compared], oracles: list[Tools]) -> str:
    lines, differing = [], [each for each in compared if each.oracles_differ]
    for report, result, other in differing:
        lines += [
            printable(title(report)),
            f"  spvcfg: {', '.join(sorted(result.errors)) or 'valid'}",
        ]
        for oracle, each in zip(oracles, (other, result), strict=True):
            lines.append(
                printable(
                    f"  {oracle.version()}: {outcomes.verdict_of(each.outcome, each.message)}"
                )
            )
        lines.append("")
    lines += (oracle_lines(oracle)[0] for oracle in oracles)
    lines.append(f"{counted(len(compared), 'module')}; the oracles differ on {len(differing):,}")
    return "\n".join(lines) + "\n"


def _text(compared: list[Compared], counts: Counter[str], oracle: Tools) -> str:
    lines = []
    for report, result, _ in compared:
        if result.outcome not in _QUIET:
            cause = f" ({result.cause})" if result.cause else ""
            lines.append(f"{printable(title(report))}: {result.outcome.replace('-', ' ')}{cause}")
            lines += [*verdict_lines(sorted(result.errors), result.outcome, result.message), ""]
    unexplained = sum(counts[outcome] for outcome in outcomes.DISAGREEMENTS)
    total = f"compared spvcfg's verdict with spirv-val's on {counted(len(compared), 'module')}: "
    total += counted(unexplained, "unexplained disagreement")
    hint = ["`spvcfg reduce FILE -o small.spvasm` shrinks one."] if unexplained else []
    return "\n".join([*lines, *oracle_lines(oracle), *count_lines(counts), total, *hint, ""])


def _result_json(result: Comparison) -> dict[str, Any]:
    return {
        "outcome": result.outcome,
        "cause": result.cause,
        "rules": sorted(result.errors),
        "oracle_rules": result.theirs,
        "oracle_message": result.message and unicode_only(result.message),
    }


def _module_json(each: Compared, has_two: bool) -> dict[str, Any]:
    other = {"other": _result_json(each.other), "oracles_differ": each.oracles_differ}
    place = {"path": unicode_only(each.report.path or ""), "name": each.report.name}
    return place | _result_json(each.result) | (other if has_two else {})


def run(arguments: Namespace) -> int:
    options, hints = shared.options_from(arguments), arguments.oracle or [None]
    if len(hints) > 2:
        raise Error("give --oracle once, or twice to compare two versions")
    tools = [locate(hint, "diff") for hint in hints]
    oracles, has_two = [connect(each, arguments.timeout) for each in tools], len(tools) == 2
    for oracle in oracles:
        oracle.version()
    files, problems = discover(arguments.paths, Globs(tuple(arguments.exclude or ())))

    jobs = arguments.jobs or min(core_count(), len(files) // _FILES_PER_JOB)
    with Progress(len(files), "files") as progress:
        results = spread(
            partial(_compare_file, options, tools, arguments.timeout), files, jobs, progress
        )
    problems += [result for result in results if isinstance(result, Problem)]
    compared = [each for result in results if isinstance(result, list) for each in result]
    counts = Counter(each.result.outcome for each in compared)
    for path, message in problems:
        complain(f"{path}: {message}")
    if arguments.format == "json":
        document = {
            "version": 1,
            "oracle": oracle_json(oracle),
            **({"other_oracle": oracle_json(oracles[0])} if has_two else {}),
            "counts": {outcome: counts[outcome] for outcome in outcomes.OUTCOMES},
            "modules": [_module_json(each, has_two) for each in compared],
            "unchecked": problems_json(problems),
        }
        emit(dump(document))
    elif compared:
        emit(_two_text(compared, oracles) if has_two else _text(compared, counts, oracle))
    if has_two and not problems:
        return int(any(each.oracles_differ for each in compared))
    return 2 if problems else int(any(counts[outcome] for outcome in outcomes.DISAGREEMENTS))
