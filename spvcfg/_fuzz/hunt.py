"""Feeds valid modules to a command, and saves one small reproducer for each cause of failure."""

import time
from collections.abc import Callable
from concurrent.futures import Executor
from functools import partial
from typing import NamedTuple

from spvcfg._fuzz.campaign import Find, Summary
from spvcfg._fuzz.reproducers import keeping_failure
from spvcfg._fuzz.scheduling import Plan, in_order
from spvcfg._fuzz.target import TIMEOUT, Failure, Target
from spvcfg._processes.guard import end_commands

OUTCOMES = PASSED, FAILED, SKIPPED = "passed", "failed", "skipped"
_BATCH_SIZE = 10
# A message that names things in a way of its own would make every failure a new cause.
MOST_FINDS = 50


class _Result(NamedTuple):
    number: int
    outcome: str
    failure: Failure | None = None
    seconds: float = 0


def _run_batch(target: Target, plan: Plan) -> list[_Result]:
    results = []
    for number in plan.numbers:
        if target.fault_in(data := plan.source.module(number)):
            results.append(_Result(number, SKIPPED))
            continue
        start, failure = time.monotonic(), target.failure(data)
        seconds = time.monotonic() - start
        results.append(_Result(number, FAILED if failure else PASSED, failure, seconds))
    return results


class _Collector:
    def __init__(self, plan: Plan, target: Target, jobs: int, summary: Summary) -> None:
        self._plan, self._target, self._jobs, self._summary = plan, target, jobs, summary
        self._finds: dict[object, Find] = {}

    def add(self, number: int, failure: Failure, seconds: float) -> None:
        if failure.cause not in self._finds and len(self._finds) < MOST_FINDS:
            self._reduce(number, failure, seconds)
        elif failure.cause in self._finds:
            self._finds[failure.cause].count += 1

    def _reduce(self, number: int, failure: Failure, seconds: float) -> None:
        target, data = self._target, self._plan.source.module(number)
        hasty = target.hurried(failure, seconds)
        if failure.kind == TIMEOUT:  # each step that keeps it would cost the whole limit
            hasty = target.within(target.command.seconds / 10)
        reducer = keeping_failure(data, hasty, lambda other: other.cause == failure.cause)
        small, shown = reducer.best, failure
        try:
            reducer.run(self._jobs)
            again = target.failure(reducer.best.data)
            if again and again.cause == failure.cause:
                small, shown = reducer.best, again
        except KeyboardInterrupt:
            small = reducer.best
            raise
        finally:
            end_commands(hasty.command)  # a copy, so the campaign's own threads go on
            comments = [f"the command {shown}", f"test: {target.by_hand(small)}"]
            path = self._plan.save(shown.kind, number, small.data, comments)
            find = Find(number, str(shown), shown.output, small.data, path, 1)
            self._finds[failure.cause] = find
            self._summary.finds.append(find)


def run(
    plan: Plan,
    target: Target,
    executor: Executor,
    in_flight: int,
    jobs: int,
    progress: Callable[[Summary], None] | None,
) -> Summary:
    summary = Summary()
    collector, work = _Collector(plan, target, jobs, summary), partial(_run_batch, target)
    try:
        for batch in in_order(work, plan, _BATCH_SIZE, executor, in_flight):
            for number, outcome, failure, seconds in batch:
                summary.total += 1
                summary.valid += outcome != SKIPPED
                summary.outcomes[outcome] += 1
                if failure:
                    collector.add(number, failure, seconds)
            if progress:
                progress(summary)
    except KeyboardInterrupt:
        summary.interrupted = True
    return summary
