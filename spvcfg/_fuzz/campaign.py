"""Runs numbered modules past both validators, in batches, on any executor."""

import os
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_COMPLETED, Executor, Future, wait
from dataclasses import dataclass, field
from itertools import islice
from typing import NamedTuple

from spvcfg._base.files import make_folder, write_new
from spvcfg._base.options import Options
from spvcfg._cfg.listing import assembly
from spvcfg._cfg.module import open_module
from spvcfg._fuzz.compare import (
    CRASHED,
    DISAGREEMENTS,
    FILTERED_OUT,
    TIMED_OUT,
    Comparison,
    compare,
    compare_all,
    filtered_out,
    verdict_of,
)
from spvcfg._fuzz.reproducers import reduce_disagreement, reduce_filtered_out
from spvcfg._fuzz.supplies import Supply
from spvcfg._tools.locate import connect

_BATCH_SIZE, _SENT_TOGETHER = 500, 100
# One module in this many is also checked with the C filters off. A prime, so all shards get some.
_UNFILTERED_SHARE = 47
_UNEXPLAINED = (*DISAGREEMENTS, FILTERED_OUT)
# For one complaint of spirv-val, how many different sets of our rules are worth reducing.
_REDUCTIONS = 3


class Plan(NamedTuple):
    source: Supply
    numbers: range
    options: Options
    oracle: str
    timeout: float
    out: str | None = None
    repeat: str = ""  # the command, without the module's number


@dataclass(frozen=True)
class Disagreement:
    """A distinct disagreement, or a failure of the oracle, with a small module that shows it."""

    number: int
    outcome: str
    rules: tuple[str, ...]
    oracle_message: str | None
    module: bytes
    path: str | None


@dataclass
class Summary:
    """`rules` counts the modules in which each rule fired; `valid`, those with no error."""

    total: int = 0
    valid: int = 0
    outcomes: Counter[str] = field(default_factory=Counter)
    rules: Counter[str] = field(default_factory=Counter)
    known: Counter[str] = field(default_factory=Counter)
    disagreements: list[Disagreement] = field(default_factory=list)
    interrupted: bool = False

    @property
    def unexplained(self) -> int:
        return sum(self.outcomes[outcome] for outcome in _UNEXPLAINED)

    def _count(self, comparison: Comparison, times: int = 1) -> None:
        self.total += times
        self.valid += 0 if comparison.errors else times
        self.outcomes[comparison.outcome] += times
        self.rules.update(dict.fromkeys(comparison.errors | comparison.warnings, times))
        self.known.update({comparison.cause: times} if comparison.cause else {})


class _Batch(NamedTuple):
    counts: Counter[Comparison]
    examples: list[tuple[int, Comparison]]


def _run_batch(plan: Plan) -> _Batch:
    oracle, batch = connect(plan.oracle, plan.timeout), _Batch(Counter(), [])
    for start in range(0, len(plan.numbers), _SENT_TOGETHER):
        numbers = plan.numbers[start : start + _SENT_TOGETHER]
        modules = [plan.source.module(number) for number in numbers]
        compared = compare_all(modules, plan.options, oracle)
        for number, data, against_oracle in zip(numbers, modules, compared, strict=True):
            hidden = None if number % _UNFILTERED_SHARE else filtered_out(data, plan.options)
            comparison = hidden or against_oracle
            batch.counts[comparison._replace(message=None)] += 1
            if comparison.outcome in (*_UNEXPLAINED, CRASHED, TIMED_OUT):
                batch.examples.append((number, comparison))
    return batch


def length(numbers: range) -> int:
    """len() is limited to a machine word, and the number of graphs is not."""
    return max(0, -((numbers.start - numbers.stop) // numbers.step))


def _batches(plan: Plan) -> Iterator[Plan]:
    total = length(plan.numbers)
    size = min(_BATCH_SIZE, max(10, total // 16))
    for start in range(0, total, size):
        numbers = plan.numbers[start : start + size]
        yield plan._replace(source=plan.source.for_batch(numbers), numbers=numbers)


def _results(plan: Plan, executor: Executor, in_flight: int) -> Iterator[_Batch]:
    """In order, so that a campaign saves the same examples however it is scheduled."""
    batches = _batches(plan)
    pending: list[Future[_Batch]] = []
    try:
        while True:
            running = [future for future in pending if not future.done()]
            more = islice(batches, in_flight - len(running))
            pending += [executor.submit(_run_batch, batch) for batch in more]
            if not pending:
                return
            wait([f for f in pending if not f.done()], return_when=FIRST_COMPLETED)
            while pending and pending[0].done():
                yield pending.pop(0).result()
    finally:
        for future in pending:
            future.cancel()


class _Collector:
    """Reduces and saves each distinct disagreement as soon as it turns up."""

    def __init__(self, plan: Plan, summary: Summary) -> None:
        self._plan, self._summary = plan, summary
        self._tried: dict[object, set[frozenset[str]]] = {}
        self._saved: set[object] = set()

    def add(self, number: int, comparison: Comparison) -> None:
        plan, tried = self._plan, self._tried.setdefault(comparison.their_side, set())
        if comparison.errors in tried or (comparison.message and len(tried) == _REDUCTIONS):
            return
        tried.add(comparison.errors)
        data, oracle = plan.source.module(number), connect(plan.oracle, plan.timeout)
        try:
            if comparison.outcome == FILTERED_OUT:
                data = reduce_filtered_out(data, plan.options)
            elif comparison.outcome != TIMED_OUT:
                smaller = reduce_disagreement(data, plan.options, oracle)
                data, comparison = smaller, compare(smaller, plan.options, oracle)
        finally:  # after Ctrl-C, the unreduced module
            if comparison.signature not in self._saved:
                self._saved.add(comparison.signature)
                self._save(number, comparison, data)

    def _save(self, number: int, comparison: Comparison, data: bytes) -> None:
        plan, rules, path = self._plan, tuple(sorted(comparison.errors)), None
        if plan.out is not None:
            version = connect(plan.oracle, plan.timeout).version()
            verdict = verdict_of(comparison.outcome, comparison.message)
            comments = [
                f"outcome: {comparison.outcome}",
                f"spvcfg: {', '.join(rules) or 'valid'}",
                f"spirv-val {version}: {verdict}",
                f"repeat: {plan.repeat} --start {number} --count 1",
            ]
            text = assembly(open_module(data, plan.options), comments)
            make_folder(plan.out)
            name = os.path.join(plan.out, f"{comparison.outcome}-{number}.spvasm")
            path = write_new(name, text.encode("utf-8", "surrogateescape"))
        found = Disagreement(number, comparison.outcome, rules, comparison.message, data, path)
        self._summary.disagreements.append(found)


def run(
    plan: Plan, executor: Executor, in_flight: int, progress: Callable[[Summary], None] | None
) -> Summary:
    summary = Summary()
    collector = _Collector(plan, summary)
    try:
        for batch in _results(plan, executor, in_flight):
            for comparison, times in batch.counts.items():
                summary._count(comparison, times)
            for example in batch.examples:
                collector.add(*example)
            if progress:
                progress(summary)
    except KeyboardInterrupt:
        summary.interrupted = True
    return summary
