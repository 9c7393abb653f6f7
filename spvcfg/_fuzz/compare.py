"""Sorts one module by what spvcfg and spirv-val each make of it."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

from spvcfg._base.errors import Error, MalformedModuleError
from spvcfg._base.options import Options
from spvcfg._base.pool import tidily
from spvcfg._binary.words import BIG_MAGIC, swapped
from spvcfg._check.engine import Fault, faults, shapes
from spvcfg._explain.spirv_val_messages import (
    is_about_encoding,
    may_be_control_flow,
    rules_named_by,
)
from spvcfg._fuzz.known_differences import known_cause
from spvcfg._module.facts import close_facts, open_facts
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


class _Verdict(NamedTuple):
    """spvcfg's, which holds nothing of the module's memory."""

    errors: frozenset[str]
    warnings: frozenset[str]


_MALFORMED = _Verdict(frozenset({"malformed-module"}), frozenset())


def _verdict(options: Options, data: bytes) -> _Verdict:
    try:
        facts = open_facts(data, options)
    except MalformedModuleError:
        return _MALFORMED
    errors, warnings = set[str](), set[str]()
    if facts.noted:
        module = Module(data, facts, options)
        module.code.spelling = {}  # no message is read, so its ids need no names
        for fault in faults(module):
            (errors if fault.is_error else warnings).add(fault.rule.id)
    close_facts(facts)
    return _Verdict(frozenset(errors), frozenset(warnings))


def _judge(data: bytes, options: Options, ours: _Verdict, message: str | None) -> Comparison:
    theirs = rules_named_by(message) if message is not None else ()
    outcome, cause = _outcome(ours.errors, message, theirs), None
    if ours is not _MALFORMED and outcome in (*DISAGREEMENTS, NOT_COMPARABLE):
        module = open_module(data, options)  # again, since this is rare
        cause = known_cause(module, message, theirs)
        close_facts(module.facts)
    return Comparison(KNOWN if cause else outcome, *ours, theirs, message, cause)


def judge(data: bytes, options: Options, message: str | None) -> Comparison:
    """Compare spvcfg's findings with spirv-val's message, which is None for a valid module."""
    return _judge(data, options, _verdict(options, data), message)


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


def _with_answer(data: bytes, options: Options, ours: _Verdict, answer: Answer) -> Comparison:
    if isinstance(answer, Error):
        if not isinstance(answer, CrashedError | TimedOutError):
            raise answer
        outcome = CRASHED if isinstance(answer, CrashedError) else TIMED_OUT
        return Comparison(outcome, *ours, (), str(answer))
    return _judge(data, options, ours, answer)


def compare_all(modules: Sequence[bytes], options: Options, oracle: Tools) -> list[Comparison]:
    """spvcfg works while the oracle does, so that it is not woken for each answer."""
    # spirv-val misreads the strings of a big-endian module.
    little = [swapped(data) if data[:4] == BIG_MAGIC else data for data in modules]
    verdicts, verdict = list[_Verdict](), partial(tidily, partial(_verdict, options))
    answers = oracle.validate_all(little, options, lambda: verdicts.extend(map(verdict, modules)))
    sides = zip(modules, verdicts, answers, strict=True)
    return [_with_answer(data, options, ours, answer) for data, ours, answer in sides]


def compare(data: bytes, options: Options, oracle: Tools) -> Comparison:
    return compare_all([data], options, oracle)[0]
