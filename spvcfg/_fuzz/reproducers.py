"""What a reduction must preserve."""

from spvcfg._base.errors import MalformedModuleError
from spvcfg._base.options import Options
from spvcfg._cfg.module import Module, open_module
from spvcfg._fuzz.compare import (
    AGREE_INVALID,
    AGREE_VALID,
    Comparison,
    compare,
    filtered_out,
    judge,
)
from spvcfg._reduce.reducer import reduce
from spvcfg._tools.interface import Tools


def _has_no_new_fault(now: Comparison, before: Comparison) -> bool:
    return now.errors <= before.errors and now.warnings <= before.warnings | before.errors


def reduce_for_rule(data: bytes, options: Options, rule: str, oracle: Tools | None) -> Module:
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

    return reduce(open_module(data, options), test, sees_everything=oracle is not None)


def is_confirmed(comparison: Comparison, rule: str) -> bool:
    if rule in comparison.errors:
        return comparison.outcome == AGREE_INVALID and rule in comparison.theirs
    return comparison.outcome == AGREE_VALID


def reduce_disagreement(data: bytes, options: Options, oracle: Tools) -> bytes:
    before = compare(data, options, oracle)

    def test(candidate: bytes) -> bool:
        if not _has_no_new_fault(judge(candidate, options, None), before):
            return False
        return compare(candidate, options, oracle).their_side == before.their_side

    try:
        return reduce(open_module(data, options), test, sees_everything=True).data
    except MalformedModuleError:
        return data


def reduce_filtered_out(data: bytes, options: Options) -> bytes:
    before = filtered_out(data, options)
    return reduce(
        open_module(data, options), lambda c: filtered_out(c, options) == before, False
    ).data
