"""What `diff` and `fuzz` both print."""

from collections.abc import Mapping
from typing import Any

from spvcfg._base.text import printable, unicode_only
from spvcfg._fuzz.compare import NOT_COMPARABLE, OUTCOMES, REFERENCE_VERSION, verdict_of
from spvcfg._tools.interface import Tools


def oracle_json(oracle: Tools) -> dict[str, Any]:
    version = oracle.version()
    return {"path": unicode_only(oracle.path), "version": version, "reference": REFERENCE_VERSION}


def oracle_lines(oracle: Tools) -> list[str]:
    lines = [printable(f"oracle: SPIRV-Tools {oracle.version()} ({oracle.path})")]
    if oracle.version() != REFERENCE_VERSION:
        lines.append(
            f"note: the versions differ: spvcfg follows spirv-val {REFERENCE_VERSION}, "
            "so a disagreement may be a change in spirv-val"
        )
    return lines


def count_lines(counts: Mapping[str, int]) -> list[str]:
    lines = [f"{counts.get(outcome, 0):>11,}  {outcome.replace('-', ' ')}" for outcome in OUTCOMES]
    if 2 * counts.get(NOT_COMPARABLE, 0) > sum(counts.values()):
        lines.append("note: most modules fail spirv-val for other reasons; is --target-env right?")
    return lines


def verdict_lines(rules: list[str], outcome: str, message: str | None) -> list[str]:
    theirs = printable(verdict_of(outcome, message))
    return [f"  spvcfg:    {', '.join(rules) or 'valid'}", f"  spirv-val: {theirs}"]
