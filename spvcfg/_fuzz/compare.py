"""Sorts one module by what spvcfg and spirv-val each make of it."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from spvcfg._base.errors import Error, MalformedModuleError
from spvcfg._base.options import Options
from spvcfg._binary.words import BIG_MAGIC, swapped
from spvcfg._check.engine import Fault, faults, shapes
from spvcfg._explain.spirv_val_messages import (
    is_about_encoding,
    may_be_control_flow,
    rules_named_by,
)
from spvcfg._fuzz.known_differences import known_cause
from spvcfg._module.facts import close_facts
from spvcfg._module.module import Module, open_module
from spvcfg._tools.interface import Answer, CrashedError, TimedOutError, Tools

REFERENCE_VERSION = "2026.4"

AGREE_VALID, AGREE_INVALID = "agree-valid", "agree-invalid"
DIFFERENT_RULE, ONLY_OURS, ONLY_THEIRS = DISAGREEMENTS = (
    "different-rule",
    "only-ours",
    "only-theirs",
)
KNOWN, NOT_COMPARABLE = "known-difference", "not-comparable"
CRASHED, TIMED_OUT = ORACLE_FAILURES = "oracle-crashed", "oracle-timed-out"
OUTCOMES = (AGREE_VALID, AGREE_INVALID, *DISAGREEMENTS, KNOWN, NOT_COMPARABLE, *ORACLE_FAILURES)
# spvcfg against itself: a C filter hid a fault. Only campaigns look for it.
FILTERED_OUT = "filtered-out"


class Comparison(NamedTuple):
    outcome: str
    errors: frozenset[str]  # the rules that spvcfg fails the module for
    warnings: frozenset[str]
    theirs: tuple[str, ...]  # the rules that spirv-val's message may stand for
    message: str | None  # spirv-val's
    cause: str | None = None  # of a known difference

    @property
    def their_side(self) -> tuple[object, ...]:
        """The outcome and spirv-val's complaint: its rules, or else its words without the ids."""
        words = re.sub(r"%[\w.]+|\d+", "", (self.message or "").partition("\n")[0])
        return self.outcome, self.cause, self.theirs or words

    @property
    def signature(self) -> tuple[object, ...]:
        """Equal for disagreements of one kind."""
        return self.their_side, self.errors


def verdict_of(outcome: str, message: str | None) -> str:
    """spirv-val's, in one line."""
    return "not asked" if outcome == FILTERED_OUT else (message or "valid").partition("\n")[0]


def _outcome(errors: frozenset[str], message: str | None, theirs: tuple[str, ...]) -> str:
    if message is None:
        return ONLY_OURS if errors else AGREE_VALID
    if errors.intersection(theirs) or ("malformed-module" in errors and is_about_encoding(message)):
        return AGREE_INVALID
    if theirs or may_be_control_flow(message):
        return DIFFERENT_RULE if errors else ONLY_THEIRS
    return NOT_COMPARABLE


def _judge(module: Module | None, found: list[Fault], message: str | None) -> Comparison:
    errors = frozenset(f.rule.id for f in found if f.is_error) if module else {"malformed-module"}
    warnings = frozenset(fault.rule.id for fault in found if not fault.is_error)
    theirs = rules_named_by(message) if message is not None else ()
    outcome, cause = _outcome(frozenset(errors), message, theirs), None
    if module and outcome in (*DISAGREEMENTS, NOT_COMPARABLE):
        cause = known_cause(module, [fault for fault in found if fault.is_error], message, theirs)
    return Comparison(
        KNOWN if cause else outcome, frozenset(errors), warnings, theirs, message, cause
    )


def judge(data: bytes, options: Options, message: str | None) -> Comparison:
    """Compare spvcfg's findings with spirv-val's message, which is None for a valid module."""
    try:
        module = open_module(data, options)
    except MalformedModuleError:
        return _judge(None, [], message)
    comparison = _judge(module, list(faults(module)), message)
    close_facts(module.facts)
    return comparison


def _all(module: Module) -> list[Fault]:
    found = list(faults(module))
    return found if found or not module.options.portable else list(shapes(module, ()))


def filtered_out(data: bytes, options: Options) -> Comparison | None:
    """The rules that fire differently when they are shown every subject, if there are any."""
    try:
        module = open_module(data, options)
    except MalformedModuleError:
        return None
    some, every = (
        Counter((fault.rule.id, fault.is_error, fault.violation.message) for fault in _all(each))
        for each in (module, module.unfiltered())
    )
    rules = frozenset(rule for rule, _, _ in (every - some) + (some - every))
    return Comparison(FILTERED_OUT, rules, frozenset(), (), None) if rules else None


def _with_answer(data: bytes, options: Options, answer: Answer) -> Comparison:
    if isinstance(answer, CrashedError | TimedOutError):
        outcome = CRASHED if isinstance(answer, CrashedError) else TIMED_OUT
        return judge(data, options, None)._replace(outcome=outcome, message=str(answer), cause=None)
    if isinstance(answer, Error):
        raise answer
    return judge(data, options, answer)


def compare_all(modules: Sequence[bytes], options: Options, oracle: Tools) -> list[Comparison]:
    # spirv-val misreads the strings of a big-endian module.
    little = [swapped(data) if data[:4] == BIG_MAGIC else data for data in modules]
    answered = zip(modules, oracle.validate_all(little, options), strict=True)
    return [_with_answer(data, options, answer) for data, answer in answered]


def compare(data: bytes, options: Options, oracle: Tools) -> Comparison:
    return compare_all([data], options, oracle)[0]
