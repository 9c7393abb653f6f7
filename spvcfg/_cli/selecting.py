"""What `check` and `fix` share: from flags and the configuration to files and their options."""

import os
from argparse import ArgumentParser, BooleanOptionalAction, Namespace
from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

from spvcfg._base.errors import Error
from spvcfg._base.options import Options
from spvcfg._base.pool import in_threads
from spvcfg._base.text import clipped
from spvcfg._cli import arguments as shared
from spvcfg._cli.config import COLORS, Config, find_config, load_config
from spvcfg._cli.terminal import remark
from spvcfg._inputs.discover import (
    Globs,
    Problem,
    discover,
    expanded,
    is_module_name,
)
from spvcfg._module.facts import Screening, triage
from spvcfg._sources.builds import HOST_FIELDS, Build, Project, Settings

if TYPE_CHECKING:
    from spvcfg._sources.scope import Sources
else:
    Sources = object  # for annotations, which in a NamedTuple are slow if they are strings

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
    shared.add_config(parser)
    shared.add_oracle(parser, "SPIRV-Tools, needed only for assembly text")
    shared.add_host_options(parser)
    shared.add_validator_options(parser)


class Job(NamedTuple):
    path: str
    options: Options
    is_wanted: bool
    build: Build
    screening: Screening | None = None  # if the triage has seen it


class Selection(NamedTuple):
    named: list[str]
    files: list[str]
    optional: set[str]  # those that may hold no module
    problems: list[Problem]
    options: Options
    options_for: Callable[[str], Options]
    config_path: str
    flags: Settings  # what the command line says that a table may say too
    project: Project
    sources: Sources | None
    is_excluded: Callable[[str], bool]
    configured_spec: tuple[tuple[str, str], ...]  # at the top of the configuration
    is_whole: bool  # it has every file of the project that this kind of run checks

    def job(self, path: str, build: Build | None = None) -> Job:
        build = build or self.project.common(path)
        options = build.applied_to(self.options_for(path), self.flags)
        return Job(path, options, path not in self.optional, build)

    def jobs(self, path: str) -> list[Job]:
        """One for each variant."""
        return [self.job(path, build) for build in self.project.builds(path)]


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
        "shaders",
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


def _sources(arguments: Namespace, project: Project, config: Config) -> Sources | None:
    if getattr(arguments, "compile", None) is None and not getattr(arguments, "sources", False):
        return None
    from spvcfg._sources.scope import Request, Sources

    request = Request(
        arguments.paths,
        arguments.compile,
        arguments.language or (),
        bool(arguments.includers),
        config.path,
        arguments.baseline,
    )
    return Sources(request, project)


def _is_full_run(arguments: Namespace, base: str) -> bool:
    inside = os.path.join(os.path.realpath(base), "")
    roots = (
        os.path.join(os.path.realpath(each), "") for each in arguments.paths if os.path.isdir(each)
    )
    return any(map(inside.startswith, roots))


def select(arguments: Namespace, obeys_exclusions: bool = True) -> Selection:
    flags = {name: value for name in HOST_FIELDS if (value := getattr(arguments, name))}
    config = _configure(arguments)
    is_json = getattr(arguments, "format", None) == "json"
    options = shared.options_from(arguments)
    if hasattr(arguments, "compile"):  # it is `check`
        has_baseline = bool(arguments.baseline or arguments.write_baseline)
        options = options._replace(
            shows_listings=not is_json,
            shows_consequences=False,
            shows_offers=not is_json,
            shows_edits=is_json,
            shows_assumptions=is_json,
            has_baseline=has_baseline,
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
    project = Project(config.settings.get("shaders", ()), config.base)
    sources = _sources(arguments, project, config)
    paths = sources.changed() if sources and arguments.includers else paths
    is_named = sources.is_shader if sources else is_module_name
    files, problems = discover(paths, excluded if is_obeyed else None, included, is_named)
    hook = sources if sources and arguments.includers else None
    is_full = bool(config.path) and _is_full_run(arguments, config.base)
    if project.tables and (hook or is_full):
        from spvcfg._sources.tables import require_matches

        known = hook.files if hook else files
        require_matches(project, known, sources is not None, config.path)
    if not files and not problems and (arguments.paths or sources):
        why = "every path is excluded" if paths else "no shader depends on these files"
        remark(f"note: nothing was checked, since {why}")
    others = set(files).difference(paths) if included.patterns else set()
    optional = {path for path in others if not is_module_name(path)}
    options_for = _options_by_path(options, config)
    is_excluded = excluded.matcher() if sources and is_obeyed else lambda path: False
    return Selection(
        paths,
        files,
        optional,
        problems,
        options,
        options_for,
        config.path,
        flags,
        project,
        sources,
        is_excluded,
        config.settings.get("spec", ()),
        (is_full or bool(hook and hook.compiles_all)) and not getattr(arguments, "language", None),
    )


def triaged(
    files: list[str], options: Options, jobs: int, progress: Callable[[int], None]
) -> dict[str, Screening]:
    """What the C core has seen in each file. `progress` counts those that need no more."""
    starts, seen, done = iter(range(0, len(files), _BATCH_SIZE)), dict[str, Screening](), [0]

    def sift(_: int) -> None:
        for start in starts:
            batch = files[start : start + _BATCH_SIZE]
            found = triage(batch, options)
            seen.update(zip(batch, found, strict=True))
            done.append(len([each for each in found if not each.suspects]))
            progress(sum(done))

    if len(files) > 1:
        in_threads(sift, range(min(jobs, len(files) // _BATCH_SIZE + 1)))
    return seen


def problem_with(path: str, error: Exception) -> Problem:
    """Whatever goes wrong with one file, the reports on the others must not be lost."""
    if isinstance(error, Error | MemoryError):
        return Problem(path, str(error) if isinstance(error, Error) else "out of memory")
    cause = f"{type(error).__name__}: {clipped(str(error), 200)}"
    return Problem(path, f"spvcfg failed on it ({cause}), which is a bug; please report it")
