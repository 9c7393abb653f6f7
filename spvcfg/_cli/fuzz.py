"""Search for modules on which spvcfg and spirv-val disagree, or on which a command fails.

By default the modules are random structured programs: valid ones for --test, and else most of them
with a few edits. Exit 1 if one is found.
"""

import os
import textwrap
import time
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from typing import Any

from spvcfg._base.errors import Error
from spvcfg._base.files import make_folder, write_new
from spvcfg._base.pool import core_count, process_pool
from spvcfg._base.text import counted, printable, unicode_only
from spvcfg._cli import arguments as shared
from spvcfg._cli.comparing import count_lines, oracle_json, oracle_lines, verdict_lines
from spvcfg._cli.finds import finds_json, finds_text
from spvcfg._cli.terminal import Progress, emit, remark
from spvcfg._formats.json import dump
from spvcfg._fuzz import planning
from spvcfg._fuzz.campaign import Summary
from spvcfg._fuzz.compare import FILTERED_OUT, OUTCOMES
from spvcfg._fuzz.scheduling import length
from spvcfg._generate.module_sources import Exhaustive, ModuleSource
from spvcfg._rules import VALIDITY_RULES
from spvcfg._tools.interface import Tools
from spvcfg._tools.locate import connect


def _shard(text: str) -> tuple[int, int]:
    index, _, count = text.partition("/")
    if not (index.isdecimal() and count.isdecimal()):
        raise ArgumentTypeError(f"'{text}' is not of the form I/N, such as 1/4")
    return int(index), int(count)


def add_arguments(parser: ArgumentParser) -> None:
    parser.usage = "spvcfg fuzz [options]"
    add, number = parser.add_argument, shared.whole_number
    add("--seed", type=number, default=0, metavar="N", help="default: 0")
    add(
        "--count", type=number, metavar="N", help="modules in the campaign (default: 10000, or all)"
    )
    add("--start", type=number, default=0, metavar="N", help="the first module's number")
    add(
        "--from",
        dest="paths",
        nargs="+",
        action="extend",
        metavar="PATH",
        help="edit these modules",
    )
    add("--valid-only", action="store_true", help="generate programs, and do not edit them")
    help = "valid compute shaders that WebGPU takes too, which end and write their path"
    add("--profile", choices=planning.PROFILES, help=help)
    add("--exhaustive", type=number, metavar="BLOCKS", help="every graph of up to this many blocks")
    add("--headers", type=number, metavar="N", help="with at most N headers (default: any number)")
    add("--switch-pairs", type=number, metavar="N", help="and N pairs in a switch (default: 1)")
    add("--shard", type=_shard, default=(1, 1), metavar="I/N", help="run part I of N")
    add(
        "-o", "--output", default="spvcfg-fuzz", metavar="DIR", help="for reproducers (%(default)s)"
    )
    add("--emit", metavar="DIR", help="only write the modules here; this needs no oracle")
    add("--format", choices=("text", "json"), default="text")
    shared.add_jobs(parser)
    shared.add_testing(parser)
    shared.add_comparing(parser)


def _graphs(arguments: Namespace) -> Exhaustive | None:
    blocks, headers, pairs = arguments.exhaustive, arguments.headers, arguments.switch_pairs
    if blocks is None and (headers, pairs) != (None, None):
        raise Error("--headers and --switch-pairs go with --exhaustive")
    if blocks is None:
        return None
    return Exhaustive(blocks, blocks if headers is None else headers, 1 if pairs is None else pairs)


def _write_modules(source: ModuleSource, numbers: range, folder: str) -> None:
    make_folder(folder)
    with Progress(length(numbers), "modules") as progress:
        for done, number in enumerate(numbers):
            write_new(os.path.join(folder, f"{number:08}.spv"), source.module(number))
            progress(done)
    emit(printable(f"wrote {counted(length(numbers), 'module')} to {folder}") + "\n")


def _text(summary: Summary, oracle: Tools, seconds: float) -> str:
    lines = ["modules in which each rule fired:"]
    lines += [f"{summary.rules[id]:>11,}  {id}" for id in VALIDITY_RULES if summary.rules[id]]
    silent = ", ".join(id for id in VALIDITY_RULES if not summary.rules[id]) or "none"
    lines += [textwrap.fill(f"never fired: {silent}", 100, break_on_hyphens=False), ""]
    for found in summary.disagreements:
        lines.append(printable(f"{found.path}: {found.outcome.replace('-', ' ')}"))
        lines += [*verdict_lines(list(found.rules), found.outcome, found.oracle_message), ""]
    lines += [*oracle_lines(oracle), *count_lines(summary.outcomes)]
    lines.append(f"{summary.outcomes[FILTERED_OUT]:>11,}  with a fault that a C filter hid")
    lines += [f"known difference {cause}: {count:,}" for cause, count in summary.known.items()]
    lines.append(
        f"{'interrupted after ' * summary.interrupted}{counted(summary.total, 'module')} "
        f"({summary.total / seconds:,.0f} a second), {summary.valid / max(summary.total, 1):.1%} "
        f"valid, {counted(summary.unexplained, 'unexplained disagreement')}"
    )
    return "\n".join(lines) + "\n"


def _json(summary: Summary, oracle: Tools, seconds: float) -> dict[str, Any]:
    disagreements = [
        {
            "number": found.number,
            "path": found.path and unicode_only(found.path),
            "outcome": found.outcome,
            "rules": found.rules,
            "oracle_message": found.oracle_message and unicode_only(found.oracle_message),
        }
        for found in summary.disagreements
    ]
    return {
        "version": 1,
        "oracle": oracle_json(oracle),
        "total": summary.total,
        "valid": summary.valid,
        "seconds": round(seconds, 3),
        "interrupted": summary.interrupted,
        "counts": {outcome: summary.outcomes[outcome] for outcome in (*OUTCOMES, FILTERED_OUT)},
        "known": summary.known,
        "rules": {id: summary.rules[id] for id in VALIDITY_RULES},
        "disagreements": disagreements,
    }


def run(arguments: Namespace) -> int:
    if arguments.emit and arguments.test is not None:
        raise Error("--emit only writes the modules, so it does not go with --test")
    settings = planning.Settings(
        arguments.seed,
        arguments.count,
        arguments.start,
        arguments.paths or (),
        _graphs(arguments),
        arguments.valid_only,
        arguments.profile,
        arguments.shard,
        shared.options_from(arguments),
        arguments.oracle,
        arguments.timeout,
        arguments.output,
        arguments.test,
        arguments.match,
        arguments.run,
    )
    plan, target = planning.prepare(settings, only_emits=bool(arguments.emit))
    source, total = plan.source, length(plan.numbers)
    if isinstance(source, Exhaustive):
        remark(
            f"{counted(source.total, 'graph')} of up to {counted(source.blocks, 'block')}, with at "
            f"most {counted(source.headers, 'header')} and {counted(source.switch_pairs, 'pair')} "
            "in a switch" + (f"; running {total:,} of them" if total != source.total else "")
        )
    if arguments.emit:
        _write_modules(source, plan.numbers, arguments.emit)
        return 0
    if os.path.lexists(arguments.output) and not os.path.isdir(arguments.output):
        raise Error(f"{arguments.output} is not a directory")
    jobs, start = arguments.jobs or core_count(), time.monotonic()
    with process_pool(jobs) as pool, Progress(total, "modules") as progress:

        def show(so_far: Summary) -> None:
            count = so_far.outcomes["failed"] if target else so_far.unexplained
            progress(so_far.total, f", {count} {'fail' if target else 'disagree'}")

        summary = planning.carry_out(plan, target, pool, 2 * jobs, jobs, show)
    seconds, is_json = time.monotonic() - start, arguments.format == "json"
    if target:
        emit(
            dump(finds_json(summary, seconds)) if is_json else finds_text(summary, target, seconds)
        )
        if summary.total and not summary.valid:
            raise Error("none of the modules was valid, so the command was never run")
    else:
        outcome = summary, connect(plan.oracle, plan.timeout), seconds
        emit(dump(_json(*outcome)) if is_json else _text(*outcome))
    return 1 if summary.unexplained or summary.finds else 130 if summary.interrupted else 0
