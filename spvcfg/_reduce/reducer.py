"""Shrinks a module for as long as something about it stays true."""

from collections.abc import Callable, Sequence
from hashlib import sha256

from spvcfg._base.errors import MalformedModuleError
from spvcfg._cfg.module import Module
from spvcfg._ir.nodes import RefusedError
from spvcfg._ir.rewriter import Rewriter
from spvcfg._reduce.steps import DROP_FEATURES, STEPS, Step
from spvcfg._reduce.tidy import tidied

Test = Callable[[bytes], bool]


class _Reducer:
    def __init__(self, module: Module, test: Test) -> None:
        self.rewriter = Rewriter(module)
        self._test = test
        self._seen = {sha256(module.data).digest()}  # also keeps steps from undoing each other

    def _smaller(self, step: Step, candidates: Sequence[object]) -> Module | None:
        try:
            step.take(self.rewriter, candidates)
            smaller = tidied(self.rewriter)
        except (MalformedModuleError, RefusedError):
            return None
        digest = sha256(smaller.data).digest()
        is_new = digest not in self._seen
        self._seen.add(digest)
        return smaller if is_new and self._test(smaller.data) else None

    def run(self, step: Step) -> bool:
        """Take a step for many candidates at once, then for ever fewer."""
        before = self.rewriter
        candidates = step.find(before.source)
        size = 1 if step.is_single else len(candidates)
        while size:
            start = 0
            while start < len(candidates):
                count, roll_back = len(candidates), self.rewriter.checkpoint()
                if smaller := self._smaller(step, candidates[start : start + size]):
                    self.rewriter, candidates = Rewriter(smaller), step.find(smaller)
                else:
                    roll_back()
                if len(candidates) >= count:
                    start += size
            size = min(size // 2, len(candidates))
        return self.rewriter is not before


def _renumbered(module: Module) -> Module:
    rewriter, numbers = Rewriter(module), dict[int, int]()
    for each in rewriter.module.instructions:
        positions = sorted(filter(None, (*each.ids, each.result_position)))
        changes = {at: numbers.setdefault(each.words[at], len(numbers) + 1) for at in positions}
        rewriter.set_words(each, changes)
    rewriter.module.header[3] = len(numbers) + 1
    return rewriter.reopen()


def reduce(module: Module, test: Test, sees_everything: bool) -> Module:
    """Capabilities go only if the test `sees_everything`, by asking spirv-val."""
    reducer = _Reducer(module, test)
    steps = [*STEPS, DROP_FEATURES] if sees_everything else STEPS
    while [step for step in steps if reducer.run(step)]:
        pass
    small = reducer.rewriter.source
    if small.facts.tables.unknown.count:  # these may hold ids that cannot be found
        return small
    renumbered = _renumbered(small)
    return renumbered if test(renumbered.data) else small
