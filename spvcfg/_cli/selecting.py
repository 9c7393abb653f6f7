"""What `check` and `fix` share: from flags and the configuration to files and their options."""

import os
import re
from argparse import ArgumentParser, BooleanOptionalAction, Namespace
from collections.abc import Callable
from itertools import filterfalse
from typing import NamedTuple

from spvcfg._base.errors import Error
from spvcfg._base.options import Options
from spvcfg._base.pool import in_threads
from spvcfg._cli import arguments as shared
from spvcfg._cli.config import COLORS, Config, find_config, load_config
from spvcfg._cli.terminal import remark
from spvcfg._inputs.discover import (
    Globs,
    Problem,
    discover,
    expanded,
    is_module_name,
    is_source_name,
)
from spvcfg._module.facts import SUSPECT, triage

_BATCH_SIZE = 64


def add_selecting(parser: ArgumentParser, strict_help: str, portable_help: str) -> None:
    add = parser.add_argument
    add("-q", "--quiet", action="store_true", default=None, help="no summary and no progress")
    add("--color", choices=COLORS, help="default: on a terminal, unless NO_COLOR is set")
    add("--strict", action=BooleanOptionalAction, help=strict_help)
    add("--portable", action=BooleanOptionalAction, help=portable_help)
    shared.add_rule_list(parser, "--select", "run only these rules; `phi` stands for all phi-*")
    help = "also run these rules, such as race-same-value"
    shared.add_rule_list(parser, "--extend-select", help)
    shared.add_rule_list(parser, "--ignore", "leave these rules out")
    add("--exclude", action="append", metavar="GLOB", help="skip these paths; may be repeated")
    add("--no-exclude", action="store_true", help="skip no path, whatever the configuration says")
    shared.add_include(parser)
    shared.add_jobs(parser)
    add("--config", metavar="FILE", help="default: the nearest spvcfg.toml or pyproject.toml")
    add("--no-config", action="store_true", help="read no configuration file")
    shared.add_oracle(parser, "SPIRV-Tools, needed only for assembly text")
    shared.add_host_options(parser)
    shared.add_validator_options(parser)


class Selection(NamedTuple):
    named: list[str]
    files: list[str]
    optional: set[str]  # those that may hold no module
    problems: list[Problem]
    options: Options
    options_for: Callable[[str], Options]
    config_path: str
    flags_spec: tuple[
        tuple[str, str], ...
    ]  # a configuration's may be for files that this run lacks

    def job(self, path: str) -> "Job":
        return Job(path, self.options_for(path), path not in self.optional)


class Job(NamedTuple):
    path: str
    options: Options
    is_wanted: bool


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
    overruled = {
        "exclude",
        "include",
        "per_file_ignores",
        *(["ignore"] if arguments.select else []),
    }
    for name, value in config.settings.items():
        if name == "spec":
            arguments.spec = [*value, *(arguments.spec or ())]
        elif name not in overruled and getattr(arguments, name, None) is None:
            is_path = name == "baseline" and value
            setattr(arguments, name, os.path.join(config.base, value) if is_path else value)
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


def _with_includers(arguments: Namespace) -> list[str]:
    from spvcfg._inputs.includes import HEADER_NAME, includers

    # A command that names the stage is for sources whose names do not.
    names_stage = re.search(r"\s(-S|-fshader-stage)\b", arguments.compile or "")

    def is_header(path: str) -> bool:
        is_source = is_source_name(path) or (names_stage and path.lower().endswith(".glsl"))
        return not is_source and bool(re.search(HEADER_NAME, path, re.I))

    return [*filterfalse(is_header, arguments.paths), *includers(arguments.paths)]


def select(arguments: Namespace, obeys_exclusions: bool = True) -> Selection:
    flags_spec = tuple(arguments.spec or ())
    config = _configure(arguments)
    is_json = getattr(arguments, "format", None) == "json"
    options = shared.options_from(arguments)
    if hasattr(arguments, "compile"):  # it is `check`
        has_baseline = bool(arguments.baseline or arguments.write_baseline)
        options = options._replace(
            shows_listings=not is_json, shows_edits=is_json, has_baseline=has_baseline
        )
    excluded, included = (
        Globs(tuple(given))
        if (given := getattr(arguments, name))
        else Globs(tuple(config.settings.get(name, ())), config.base)
        for name in ("exclude", "include")
    )
    # Who works inside an excluded directory, as a build does, means the files there.
    is_inside = excluded.base not in (".", os.getcwd()) and excluded.matcher()(os.getcwd())
    is_obeyed = obeys_exclusions and not arguments.no_exclude and not is_inside
    paths = [each for given in arguments.paths or ["-"] for each in expanded(given)]
    if getattr(arguments, "includers", False):
        paths = _with_includers(arguments)
    of_sources = getattr(arguments, "compile", None) is not None
    files, problems = discover(paths, excluded if is_obeyed else None, included, of_sources)
    if arguments.paths and not files and not problems:
        why = "every path is excluded" if paths else "no shader includes these files"
        remark(f"note: nothing was checked, since {why}")
    others = set(files).difference(paths) if included.patterns else set()
    optional = {path for path in others if not is_module_name(path)}
    options_for = _options_by_path(options, config)
    return Selection(
        paths, files, optional, problems, options, options_for, config.path, flags_spec
    )


def plainly_valid(
    files: list[str], options: Options, jobs: int, progress: Callable[[int], None]
) -> dict[str, int]:
    """The files on which no rule could fire, each with the outcome of its simulation."""
    starts, plain = iter(range(0, len(files), _BATCH_SIZE)), dict[str, int]()

    def sift(_: int) -> None:
        for start in starts:
            batch = files[start : start + _BATCH_SIZE]
            verdicts = zip(batch, triage(batch, options), strict=True)
            plain.update([each for each in verdicts if each[1] != SUSPECT])
            progress(len(plain))

    if len(files) > 1:
        in_threads(sift, range(min(jobs, len(files) // _BATCH_SIZE + 1)))
    return plain
