"""What a reduction must preserve."""

from collections.abc import Callable

from spvcfg._base.options import Options
from spvcfg._check.engine import reported_faults
from spvcfg._fuzz.compare import (
    AGREE_INVALID,
    AGREE_VALID,
    Comparison,
    compare,
    filtered_out,
    judge,
)
from spvcfg._fuzz.target import Failure, Target
from spvcfg._generate.expected_output import UndefinedError
from spvcfg._module.module import open_module
from spvcfg._reduce.reducer import Reducer
from spvcfg._tools.interface import Tools


def _has_no_new_fault(now: Comparison, before: Comparison) -> bool:
    return now.errors <= before.errors and now.warnings <= before.warnings | before.errors


def keeping_rule(data: bytes, options: Options, rule: str, oracle: Tools | None) -> Reducer:
    """Keep a rule firing. With an oracle, keep spirv-val naming it, or accepting a mere warning."""
    before = judge(data, options, None)
    is_error = rule in before.errors

    def test(candidate: bytes) -> bool:
        now = judge(candidate, options, None)
        if rule not in (now.errors if is_error else now.warnings):
            return False
        if not _has_no_new_fault(now, before) or not oracle:
            return _has_no_new_fault(now, before)
        return is_confirmed(compare(candidate, options, oracle), rule)

    reducer = Reducer(open_module(data, options), test, sees_everything=oracle is not None)
    reducer.most_pieces = 8 if is_limit(rule) and len(data) > 10_000 else reducer.most_pieces
    return reducer


def keeping_hazard(data: bytes, options: Options, rule: str, oracle: Tools | None) -> Reducer:
    """Keep a rule on uniformity firing. With an oracle, a module that it accepts stays so."""
    judging = oracle if oracle and not oracle.validate(data, options) else None

    def test(candidate: bytes) -> bool:
        fired = (fault.rule.id for fault in reported_faults(open_module(candidate, options)))
        return rule in fired and not (judging and judging.validate(candidate, options))

    return Reducer(open_module(data, options), test, sees_everything=judging is not None)


def is_limit(rule: str) -> bool:
    """Only a large module breaks one, and trying each of its parts would take quadratic time."""
    return rule.startswith("limit-")


def is_confirmed(comparison: Comparison, rule: str) -> bool:
    if rule in comparison.errors:
        return comparison.outcome == AGREE_INVALID and rule in comparison.theirs
    return comparison.outcome == AGREE_VALID


def keeping_disagreement(data: bytes, options: Options, oracle: Tools) -> Reducer:
    before = compare(data, options, oracle)

    def test(candidate: bytes) -> bool:
        if not _has_no_new_fault(judge(candidate, options, None), before):
            return False
        return compare(candidate, options, oracle).their_side == before.their_side

    return Reducer(open_module(data, options), test, sees_everything=True)


def keeping_filtered_out(data: bytes, options: Options) -> Reducer:
    before = filtered_out(data, options)
    return Reducer(open_module(data, options), lambda c: filtered_out(c, options) == before, False)


def keeping_failure(data: bytes, target: Target, is_like: Callable[[Failure], bool]) -> Reducer:
    """A valid module stays valid, by all of spirv-val if that is at hand."""
    options, before = target.options, judge(data, target.options, None)
    was_valid = target.fault_in(data) is None

    def test(candidate: bytes) -> bool:
        if not _has_no_new_fault(judge(candidate, options, None), before):
            return False
        if was_valid and target.fault_in(candidate):
            return False
        try:
            failure = target.failure(candidate)
        except UndefinedError:
            return False
        return failure is not None and is_like(failure)

    sees_everything = was_valid and bool(target.oracle)
    return Reducer(open_module(data, options), test, sees_everything, is_defined=target.runs)
