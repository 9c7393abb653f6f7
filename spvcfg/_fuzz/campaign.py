"""Runs numbered modules past both validators."""

from collections import Counter
from collections.abc import Callable
from concurrent.futures import Executor
from dataclasses import dataclass, field
from typing import NamedTuple

from spvcfg._base.errors import MalformedModuleError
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
from spvcfg._fuzz.reproducers import keeping_disagreement, keeping_filtered_out
from spvcfg._fuzz.scheduling import Plan, in_order
from spvcfg._tools.locate import connect

_BATCH_SIZE, _SENT_TOGETHER = 500, 100
# One module in this many is also checked with the C filters off. A prime, so all shards get some.
_UNFILTERED_SHARE = 47
_UNEXPLAINED = (*DISAGREEMENTS, FILTERED_OUT)
# For one complaint of spirv-val, how many different sets of our rules are worth reducing.
_REDUCTIONS = 3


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
class Find:
    """A distinct failure of a tested command, with a small valid module that shows it.

    `count` is the number of the campaign's modules that fail so.
    """

    number: int
    cause: str
    output: str
    module: bytes
    path: str | None
    count: int = 0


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
    finds: list[Find] = field(default_factory=list)

    @property
    def unexplained(self) -> int:
        return sum(self.outcomes[outcome] for outcome in _UNEXPLAINED)

    def count(self, comparison: Comparison, times: int = 1) -> None:
        self.total += times
        self.valid += 0 if comparison.errors else times
        self.outcomes[comparison.outcome] += times
        for rule in comparison.errors | comparison.warnings:
            self.rules[rule] += times
        if comparison.cause:
            self.known[comparison.cause] += times


class _Batch(NamedTuple):
    counts: Counter[Comparison]
    examples: list[tuple[int, Comparison]]


def _run_batch(plan: Plan) -> _Batch:
    oracle, batch = connect(plan.oracle, plan.timeout), _Batch(Counter(), [])
    options = plan.options._replace(oracle_names_ids=False)
    for start in range(0, len(plan.numbers), _SENT_TOGETHER):
        numbers = plan.numbers[start : start + _SENT_TOGETHER]
        modules = [plan.source.module(number) for number in numbers]
        compared = compare_all(modules, options, oracle)
        for number, data, against_oracle in zip(numbers, modules, compared, strict=True):
            hidden = None if number % _UNFILTERED_SHARE else filtered_out(data, plan.options)
            comparison = hidden or against_oracle
            batch.counts[Comparison(*comparison[:3], (), None, comparison.cause)] += 1
            if comparison.outcome in (*_UNEXPLAINED, CRASHED, TIMED_OUT):
                batch.examples.append((number, comparison))
    return batch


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
                data = keeping_filtered_out(data, plan.options).run().data
            elif comparison.outcome != TIMED_OUT:
                smaller = keeping_disagreement(data, plan.options, oracle).run().data
                data, comparison = smaller, compare(smaller, plan.options, oracle)
        except MalformedModuleError:  # then there is nothing to take apart
            pass
        finally:  # after Ctrl-C, the unreduced module
            if comparison.signature not in self._saved:
                self._saved.add(comparison.signature)
                self._save(number, comparison, data)

    def _save(self, number: int, comparison: Comparison, data: bytes) -> None:
        plan, rules = self._plan, tuple(sorted(comparison.errors))
        version = connect(plan.oracle, plan.timeout).version()
        comments = [
            f"outcome: {comparison.outcome}",
            f"spvcfg: {', '.join(rules) or 'valid'}",
            f"spirv-val {version}: {verdict_of(comparison.outcome, comparison.message)}",
        ]
        path = plan.save(comparison.outcome, number, data, comments)
        found = Disagreement(number, comparison.outcome, rules, comparison.message, data, path)
        self._summary.disagreements.append(found)


def run(
    plan: Plan, executor: Executor, in_flight: int, progress: Callable[[Summary], None] | None
) -> Summary:
    summary = Summary()
    collector = _Collector(plan, summary)
    try:
        for batch in in_order(_run_batch, plan, _BATCH_SIZE, executor, in_flight):
            for comparison, times in batch.counts.items():
                summary.count(comparison, times)
            for example in batch.examples:
                collector.add(*example)
            if progress:
                progress(summary)
    except KeyboardInterrupt:
        summary.interrupted = True
    return summary
