"""Shrinks a module for as long as something about it stays true.

A step is first taken for all its candidates at once, then for each half, and so on. All steps go
through one level before any goes finer, so small cuts are tried only once the module is small.
"""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from hashlib import sha256
from itertools import islice
from math import inf

from spvcfg._base.errors import MalformedModuleError
from spvcfg._binary import op
from spvcfg._ir.nodes import RefusedError
from spvcfg._ir.rewriter import Rewriter
from spvcfg._module.module import Module
from spvcfg._reduce.steps import BLUNT_STEPS, DROP_FEATURES, STEPS, UNREACHABLE, Step
from spvcfg._reduce.tidy import tidied

Test = Callable[[bytes], bool]

_HUGE_BYTES, _MOST_CUTS = 200_000, 8


class _DefinedRewriter(Rewriter):
    def undefined(self, type_id: int) -> int:
        return self.declare(op.ConstantNull, type_id)


class Reducer:
    """`best` is the smallest so far. The result is the same for any number of jobs.

    Capabilities go only if the test `sees_everything`, by asking spirv-val. For a module that must
    still run, `is_defined` brings in neither OpUndef nor OpUnreachable.
    """

    def __init__(
        self, module: Module, test: Test, sees_everything: bool, is_defined: bool = False
    ) -> None:
        self.best, self._test = module, test
        self.most_pieces = inf  # into which a step's candidates are split
        self._rewrite = _DefinedRewriter if is_defined else Rewriter
        self._steps = [step for step in STEPS if not (is_defined and step is UNREACHABLE)]
        self._steps += [DROP_FEATURES] * sees_everything
        self._verdicts: dict[bytes, Future[bool]] = {}
        self._visited = {sha256(module.data).digest()}  # keeps steps from undoing each other
        self._jobs, self._threads = 1, Executor()
        self._progress: Callable[[Reducer], None] = lambda _: None

    @property
    def tried(self) -> int:
        return len(self._verdicts)

    def _verdict(self, data: bytes, digest: bytes) -> Future[bool]:
        if digest not in self._verdicts and self._jobs > 1:
            self._verdicts[digest] = self._threads.submit(self._test, data)
        elif digest not in self._verdicts:
            self._verdicts[digest] = Future()
            self._verdicts[digest].set_result(self._test(data))
        self._progress(self)
        return self._verdicts[digest]

    def _attempts(
        self, step: Step, candidates: Sequence[object], starts: range
    ) -> Iterator[tuple[int, Module, Future[bool]]]:
        rewriter = self._rewrite(self.best)
        for start in starts:
            roll_back = rewriter.checkpoint()
            try:
                step.take(rewriter, candidates[start : start + starts.step])
                smaller = tidied(rewriter)
            except (MalformedModuleError, RefusedError):
                smaller = self.best
            if (digest := sha256(smaller.data).digest()) not in self._visited:
                yield start, smaller, self._verdict(smaller.data, digest)
            roll_back()

    def _take_first(self, step: Step, candidates: Sequence[object], starts: range) -> int | None:
        """Later attempts are tested meanwhile, in the expectation that this one fails."""
        attempts = self._attempts(step, candidates, starts)
        waiting = deque(islice(attempts, self._jobs))
        while waiting:
            start, smaller, verdict = waiting.popleft()
            if verdict.result():
                self.best = smaller
                self._visited.add(sha256(smaller.data).digest())
                return start
            waiting += islice(attempts, 1)
        return None

    def _sweep(self, step: Step, pieces: int) -> bool:
        """Returns whether each candidate has been tried by itself."""
        candidates, start = step.find(self.best), 0
        size = max(1, -(-len(candidates) // pieces))
        while size == 1 or not step.is_single:
            taken = self._take_first(step, candidates, range(start, len(candidates), size))
            if taken is None:
                break
            count, candidates = len(candidates), step.find(self.best)
            start = taken + size * (len(candidates) >= count)
        return size == 1

    def _cut_coarsely(self) -> None:
        """Each attempt costs a pass over the module, so a huge one gets the blunt steps first."""
        pieces = 2
        while len(self.best.data) > _HUGE_BYTES and pieces <= min(_MOST_CUTS, self.most_pieces):
            size = len(self.best.data)
            for step in BLUNT_STEPS:
                self._sweep(step, pieces)
            pieces *= 1 if len(self.best.data) < 0.75 * size else 2

    def _shrink(self) -> None:
        pieces, spent = 1, dict[Step, Module]()
        while steps := [step for step in self._steps if spent.get(step) is not self.best]:
            size = len(self.best.data)
            for step in steps:
                before = self.best
                if self._sweep(step, pieces):
                    spent[step] = before
            pieces *= 1 if len(self.best.data) < 0.75 * size else 2
            if pieces > self.most_pieces:
                return

    def run(self, jobs: int = 1, progress: Callable[["Reducer"], None] | None = None) -> Module:
        self._jobs, self._threads = jobs, ThreadPoolExecutor(jobs)
        self._progress = progress or self._progress
        try:
            self._cut_coarsely()
            self._shrink()
        finally:
            self._threads.shutdown(wait=False, cancel_futures=True)
        if not self.best.facts.tables.unknown.count:  # these may hold ids that cannot be found
            renumbered = _renumbered(self.best)
            self.best = renumbered if self._test(renumbered.data) else self.best
        return self.best


def _renumbered(module: Module) -> Module:
    rewriter, numbers = Rewriter(module), dict[int, int]()
    for each in rewriter.module.instructions:
        positions = sorted(filter(None, (*each.ids, each.result_position)))
        changes = {at: numbers.setdefault(each.words[at], len(numbers) + 1) for at in positions}
        rewriter.set_words(each, changes)
    rewriter.module.header[3] = len(numbers) + 1
    return rewriter.reopen()
