"""Tells which faults a baseline has, so that they neither stand for new ones nor crowd them out.

The baseline itself decides later, when it has all the variants of a file.
"""

from collections import Counter

from spvcfg._module.code import Instruction
from spvcfg._module.module import Module
from spvcfg._report.marks import identity, joined_mark
from spvcfg._rules.registry import Violation


def mark_for(module: Module, violation: Violation) -> str:
    """A warning on uniformity is known by its cause."""
    cause = violation.hazard.branch if violation.hazard else None
    return joined_mark(module, violation.mark or [cause or violation.at])


class Recorded:
    """Each entry serves as many faults as it counts."""

    def __init__(self, module: Module) -> None:
        self._module, entries = module, module.options.recorded
        self._left = None if entries is None else Counter(dict(entries))

    def takes_mark(self, rule: str, at: Instruction | None, mark: str) -> bool:
        if self._left is None:
            return True
        function = self._module.graph.function_of(at)
        key = identity(rule, function.name if function else None, mark)
        self._left[key] -= 1
        return self._left[key] >= 0

    def takes(self, rule: str, violation: Violation) -> bool:
        if not self._left:
            return self._left is None
        return self.takes_mark(rule, violation.at, mark_for(self._module, violation))
