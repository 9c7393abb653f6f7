"""Tells which faults a baseline has, so that they neither stand for new ones nor crowd them out.

The baseline itself decides later, when it has all the variants of a file.
"""

from collections import Counter
from collections.abc import Iterable

from spvcfg._module.code import Instruction
from spvcfg._module.marks import identity, joined_mark
from spvcfg._module.module import Module


class Recorded:
    """Each entry serves as many faults as it counts."""

    def __init__(self, module: Module) -> None:
        self._module, entries = module, module.options.recorded
        self._left = None if entries is None else Counter(dict(entries))

    def takes(
        self, rule: str, at: Instruction | None, mark: Iterable[Instruction | str | None]
    ) -> bool:
        if not self._left:
            return self._left is None
        function = self._module.graph.function_of(at)
        key = identity(rule, function.name if function else None, joined_mark(self._module, mark))
        self._left[key] -= 1
        return self._left[key] >= 0
