"""From a campaign's settings to its plan, and the public function that runs one."""

import os
import shlex
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Executor
from typing import NamedTuple

from spvcfg._base.errors import Error, MalformedModuleError
from spvcfg._base.options import DEFAULTS, TARGET_ENVS, Options, checked
from spvcfg._base.pool import core_count, process_pool
from spvcfg._check.selection import selecting
from spvcfg._fuzz import campaign, hunt
from spvcfg._fuzz.campaign import Summary
from spvcfg._fuzz.scheduling import Plan
from spvcfg._fuzz.target import Target, aim
from spvcfg._generate.module_sources import Edited, Exhaustive, Generated, ModuleSource
from spvcfg._inputs.discover import discover
from spvcfg._inputs.forms import units_at
from spvcfg._module.facts import open_facts
from spvcfg._tools.locate import DEFAULT_TIMEOUT, connect, locate
from spvcfg._tools.programs import flags

DEFAULT_COUNT, PROFILES = 10_000, ("portable",)
_MOST_BLOCKS, _MOST_SWITCH_PAIRS = 8, 3
_SENT_AHEAD = 64  # batches, for an executor of unknown size


class Settings(NamedTuple):
    seed: int
    size: int | None
    start: int
    paths: Sequence[str]
    graphs: Exhaustive | None
    valid_only: bool
    profile: str | None
    shard: tuple[int, int]
    options: Options
    oracle: str | None
    timeout: float
    out: str | None
    test: str | None
    match: str | None
    runs: bool


def _originals(paths: Sequence[str], options: Options, oracle: str | None) -> list[bytes]:
    """The modules that have a block to edit."""
    files, problems = discover(paths)
    if problems:
        raise Error(": ".join(problems[0]))
    originals = []
    for path in files:
        try:
            units = [each for each in units_at(path, options, oracle) if not each.excerpt]
        except Error as error:
            raise Error(f"{path}: {error}") from None
        for unit in units:
            try:
                if open_facts(unit.binary(), options).block_count:
                    originals.append(unit.binary())
            except MalformedModuleError:
                continue
    if not originals:
        raise Error(f"no module with a function to edit in {', '.join(paths)}")
    return originals


def _for_profile(options: Options, profile: str | None) -> Options:
    """Portable programs are for Vulkan 1.1, unless another version of it is asked for."""
    if profile not in (None, *PROFILES):
        raise Error(f"unknown profile '{profile}'; choose from {', '.join(PROFILES)}")
    if profile and options.target_env == DEFAULTS.target_env:
        return options._replace(target_env="vulkan1.1")
    if profile and not options.target_env.startswith(("vulkan", "spv")):
        raise Error(f"portable programs are for Vulkan, not for {options.target_env}")
    return options


def _choose_source(settings: Settings) -> tuple[ModuleSource, list[str]]:
    """The source, and the arguments that choose it."""
    seed, paths, graphs, options = settings.seed, settings.paths, settings.graphs, settings.options
    valid_only, profile = settings.valid_only, settings.profile
    if bool(paths) + bool(graphs) + bool(valid_only or profile) > 1:
        raise Error("choose one source: --from, --exhaustive, or --valid-only or --profile")
    if graphs:
        blocks, headers, pairs, _ = graphs
        if not (1 <= blocks <= _MOST_BLOCKS and headers >= 0 and 0 <= pairs <= _MOST_SWITCH_PAIRS):
            bounds = f"1 to {_MOST_BLOCKS} blocks, and 0 to {_MOST_SWITCH_PAIRS} switch pairs"
            raise Error(f"an exhaustive campaign takes {bounds}")
        graphs = graphs._replace(newest_minor=TARGET_ENVS[options.target_env])
        return graphs, f"--exhaustive {blocks} --headers {headers} --switch-pairs {pairs}".split()
    if paths:
        originals = _originals(paths, options, settings.oracle)
        edited = Edited(seed, dict(enumerate(originals)), len(originals))
        return edited, ["--seed", str(seed), "--from", *paths]
    chosen = ["--profile", profile] if profile else ["--valid-only"] * valid_only
    source = Generated(seed, bool(chosen or settings.test), options.target_env, bool(profile))
    return source, ["--seed", str(seed), *chosen]


def _choose_numbers(
    source: ModuleSource, start: int, count: int | None, shard: tuple[int, int]
) -> range:
    """Shard I of N takes every Nth module, so all shards get a like mix."""
    index, shards = shard
    if start < 0 or (count or 0) < 0:
        raise Error("a campaign's start and count cannot be negative")
    if shards < 1 or not 0 <= index <= shards:
        raise Error(f"there is no shard {index} of {shards}")
    end = start + (DEFAULT_COUNT if count is None else count)
    if isinstance(source, Exhaustive):
        if start >= source.total:
            raise Error(f"there are only {source.total:,} such graphs")
        end = source.total if count is None else min(end, source.total)
    return range(start + (index - 1) % shards, end, shards)


def _repeat_command(chosen: list[str], settings: Settings, options: Options) -> str:
    ignored = ",".join(sorted(options.skipped))
    timeout = settings.test and settings.timeout != DEFAULT_TIMEOUT and f"{settings.timeout:g}"
    named = {"ignore": ignored, "oracle": settings.oracle, "test": settings.test}
    named |= {"match": settings.match, "timeout": timeout or None}
    words = [*chosen, *flags(options), *["--run"] * settings.runs]
    for name, value in named.items():
        words += (
            [f"--{name}={value}"]
            if value and value[0] == "-"
            else [f"--{name}", value]
            if value
            else []
        )
    return shlex.join(["spvcfg", "fuzz", *words])


def prepare(settings: Settings, only_emits: bool = False) -> tuple[Plan, Target | None]:
    """Fails now for whatever is missing. There is a target if a command is tested."""
    if settings.timeout <= 0:
        raise Error("the timeout must be positive")
    if settings.test is None and (settings.match or settings.runs):
        raise Error("--match and --run go with --test")
    profile = settings.profile or ("portable" if settings.runs else None)
    options, tools, target = _for_profile(settings.options, profile), "", None
    if settings.test is not None:
        target = aim(
            settings.test, settings.match, settings.runs, options, settings.oracle, settings.timeout
        )
        tools = target.oracle or ""
    elif not only_emits:
        tools = locate(settings.oracle, "fuzz")
        connect(tools, settings.timeout).version()
    source, chosen = _choose_source(settings._replace(profile=profile, options=options))
    numbers = _choose_numbers(source, settings.start, settings.size, settings.shard)
    repeat = _repeat_command(chosen, settings, options)
    return Plan(source, numbers, options, tools, settings.timeout, settings.out, repeat), target


def carry_out(
    plan: Plan,
    target: Target | None,
    executor: Executor,
    in_flight: int,
    jobs: int,
    progress: Callable[[Summary], None] | None,
) -> Summary:
    if target:
        return hunt.run(plan, target, executor, in_flight, jobs, progress)
    return campaign.run(plan, executor, in_flight, progress)


def fuzz(
    *,
    seed: int = 0,
    count: int | None = None,
    start: int = 0,
    paths: Iterable[str | os.PathLike[str]] = (),
    exhaustive: int | None = None,
    headers: int | None = None,
    switch_pairs: int = 1,
    shard: tuple[int, int] = (1, 1),
    ignore: Iterable[str] = (),
    target_env: str = DEFAULTS.target_env,
    oracle: str | os.PathLike[str] | None = None,
    timeout: float = DEFAULT_TIMEOUT,
    out: str | os.PathLike[str] | None = None,
    executor: Executor | None = None,
    progress: Callable[[Summary], None] | None = None,
    test: str | None = None,
    match: str | None = None,
    profile: str | None = None,
    run: bool = False,
) -> Summary:
    """Run a campaign, as `spvcfg fuzz` does; `paths` is its `--from`.

    Batches run on `executor`, or else on all local cores. Every worker needs spvcfg, and the oracle
    at the same path. Reproducers are saved only if `out` names a directory.
    """
    paths = [paths] if isinstance(paths, str | os.PathLike) else paths
    settings = Settings(
        seed,
        count,
        start,
        [os.fspath(path) for path in paths],
        None
        if exhaustive is None
        else Exhaustive(exhaustive, exhaustive if headers is None else headers, switch_pairs),
        False,
        profile,
        shard,
        checked(selecting(Options(target_env=target_env), None, ignore)),
        os.fspath(oracle) if oracle else None,
        timeout,
        os.fspath(out) if out else None,
        test,
        match,
        run,
    )
    plan, target = prepare(settings)
    if executor:
        return carry_out(plan, target, executor, _SENT_AHEAD, core_count(), progress)
    with process_pool(core_count()) as pool:
        return carry_out(plan, target, pool, 2 * core_count(), core_count(), progress)
