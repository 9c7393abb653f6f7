"""A campaign's numbered modules, in batches, on any executor."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Executor, Future, wait
from itertools import islice
from typing import NamedTuple, TypeVar

from spvcfg._base.errors import MalformedModuleError
from spvcfg._base.files import make_folder, write_new
from spvcfg._base.options import Options
from spvcfg._generate.module_sources import ModuleSource
from spvcfg._module.listing import assembly
from spvcfg._module.module import open_module

Batch = TypeVar("Batch")


class Plan(NamedTuple):
    source: ModuleSource
    numbers: range
    options: Options
    oracle: str
    timeout: float
    out: str | None = None
    repeat: str = ""  # the command, without the module's number

    def save(self, name: str, number: int, data: bytes, comments: Sequence[str]) -> str | None:
        """A reproducer's path, if they are saved at all."""
        if self.out is None:
            return None
        comments = [*comments, f"repeat: {self.repeat} --start {number} --count 1"]
        path = os.path.join(self.out, f"{name}-{number}")
        make_folder(self.out)
        try:
            text = assembly(open_module(data, self.options), comments)
        except MalformedModuleError:
            return write_new(f"{path}.spv", data)
        return write_new(f"{path}.spvasm", text.encode("utf-8", "surrogateescape"))


def length(numbers: range) -> int:
    """len() is limited to a machine word, and the number of graphs is not."""
    return max(0, -((numbers.start - numbers.stop) // numbers.step))


def _batches(plan: Plan, most: int) -> Iterator[Plan]:
    total = length(plan.numbers)
    size = min(most, max(10, total // 16))
    for start in range(0, total, size):
        numbers = plan.numbers[start : start + size]
        yield plan._replace(source=plan.source.for_batch(numbers), numbers=numbers)


def in_order(
    work: Callable[[Plan], Batch], plan: Plan, most: int, executor: Executor, in_flight: int
) -> Iterator[Batch]:
    """So a campaign saves the same examples however it is scheduled. `most` limits a batch."""
    batches = _batches(plan, most)
    pending: list[Future[Batch]] = []
    try:
        while True:
            running = [future for future in pending if not future.done()]
            more = islice(batches, in_flight - len(running))
            pending += [executor.submit(work, batch) for batch in more]
            if not pending:
                return
            wait([f for f in pending if not f.done()], return_when=FIRST_COMPLETED)
            while pending and pending[0].done():
                yield pending.pop(0).result()
    finally:
        for future in pending:
            future.cancel()
