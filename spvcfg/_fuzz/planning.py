"""From a campaign's settings to its plan, and the public function that runs one."""

import os
import shlex
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Executor

from spvcfg._base.errors import Error, MalformedModuleError
from spvcfg._base.options import DEFAULTS, TARGET_ENVS, Options, checked
from spvcfg._base.pool import core_count, process_pool
from spvcfg._cfg.facts import open_facts
from spvcfg._check.selection import skipped
from spvcfg._fuzz.campaign import Plan, Summary, run
from spvcfg._fuzz.supplies import Edited, Exhaustive, Generated, Supply
from spvcfg._inputs.discover import discover
from spvcfg._inputs.forms import units_at
from spvcfg._tools.locate import DEFAULT_TIMEOUT, connect, locate
from spvcfg._tools.programs import flags

DEFAULT_COUNT = 10_000
_MOST_BLOCKS, _MOST_SWITCH_PAIRS = 8, 3
_SENT_AHEAD = 64  # batches, for an executor of unknown size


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


def choose_source(
    seed: int,
    paths: Sequence[str],
    graphs: Exhaustive | None,
    valid_only: bool,
    options: Options,
    oracle: str | None,
) -> tuple[Supply, list[str]]:
    """The source, and the arguments that choose it."""
    if bool(paths) + bool(graphs) + valid_only > 1:
        raise Error("choose one source: --from, --exhaustive or --valid-only")
    if graphs:
        blocks, headers, pairs = graphs
        if not (1 <= blocks <= _MOST_BLOCKS and headers >= 0 and 0 <= pairs <= _MOST_SWITCH_PAIRS):
            bounds = f"1 to {_MOST_BLOCKS} blocks, and 0 to {_MOST_SWITCH_PAIRS} switch pairs"
            raise Error(f"an exhaustive campaign takes {bounds}")
        return graphs, f"--exhaustive {blocks} --headers {headers} --switch-pairs {pairs}".split()
    if paths:
        originals = _originals(paths, options, oracle)
        source = Edited(seed, dict(enumerate(originals)), len(originals))
        return source, ["--seed", str(seed), "--from", *paths]
    return Generated(seed, valid_only, TARGET_ENVS[options.target_env]), [
        "--seed",
        str(seed),
        *["--valid-only"] * valid_only,
    ]


def choose_numbers(source: Supply, start: int, count: int | None, shard: tuple[int, int]) -> range:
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


def repeat_command(arguments: list[str], options: Options, oracle: str | None) -> str:
    ignored = ["--ignore", ",".join(sorted(options.skipped))] if options.skipped else []
    chosen = ["--oracle", oracle] if oracle else []
    return shlex.join(["spvcfg", "fuzz", *arguments, *flags(options), *ignored, *chosen])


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
) -> Summary:
    """Run a campaign, as `spvcfg fuzz` does; `paths` is its `--from`.

    Batches run on `executor`, or else on all local cores. Every worker needs spvcfg, and the oracle
    at the same path. Reproducers are saved only if `out` names a directory.
    """
    options = checked(Options(skipped=skipped(None, ignore), target_env=target_env))
    if timeout <= 0:
        raise Error("the timeout must be positive")
    hint = os.fspath(oracle) if oracle else None
    tools = locate(hint, "a campaign")
    connect(tools, timeout).version()
    graphs = None
    if exhaustive is not None:
        graphs = Exhaustive(exhaustive, exhaustive if headers is None else headers, switch_pairs)
    paths = [paths] if isinstance(paths, str | os.PathLike) else paths
    source, arguments = choose_source(
        seed, [os.fspath(path) for path in paths], graphs, False, options, hint
    )
    numbers, folder = choose_numbers(source, start, count, shard), os.fspath(out) if out else None
    plan = Plan(
        source, numbers, options, tools, timeout, folder, repeat_command(arguments, options, hint)
    )
    if executor:
        return run(plan, executor, _SENT_AHEAD, progress)
    with process_pool(core_count()) as pool:
        return run(plan, pool, 2 * core_count(), progress)
