"""Times commands, and prints the rows of a table."""

import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

Command = tuple[str | Path, ...]


class Cost(NamedTuple):
    cpu: float
    wall: float
    megabytes: float


def run_once(command: Command, status: int) -> Cost:
    measure = [sys.executable, "-S", str(Path(__file__).with_name("measure.py"))]
    *figures, exit_status = subprocess.check_output([*measure, *map(str, command)]).split()
    if int(exit_status) != status:
        raise SystemExit(f"{' '.join(map(str, command))} exited with {int(exit_status)}")
    return Cost(*map(float, figures))


def costs(*commands: Command, status: int = 0, runs: int = 9, seconds: float = 10) -> list[Cost]:
    """The best of several runs, taken in turns so that a machine's drift hits all alike."""
    taken: list[list[Cost]] = [[] for _ in commands]
    for _ in range(runs):
        for command, so_far in zip(commands, taken, strict=True):
            if sum(each.wall for each in so_far) < seconds:
                so_far.append(run_once(command, status))
    return [Cost(*map(min, zip(*each, strict=True))) for each in taken]


def best(work: Callable[[], object], runs: int) -> float:
    """Milliseconds of CPU time, within this process."""
    times = []
    for _ in range(runs):
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    return 1000 * min(times)


def row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def heading(*cells: str) -> None:
    print()
    row(*cells)
    row(*["---"] * len(cells))


def ratio(ours: float, theirs: float) -> str:
    return (
        f"{theirs / ours:,.1f} times less" if ours < theirs else f"{ours / theirs:.1f} times more"
    )
