"""Work on several cores. Importing this costs nothing until a pool is wanted."""

from __future__ import annotations

import gc
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import TYPE_CHECKING, TypeVar

from spvcfg._base.errors import Error

if TYPE_CHECKING:
    from concurrent.futures import Executor

Item = TypeVar("Item")
Result = TypeVar("Result")


def core_count() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@contextmanager
def undisturbed() -> Iterator[None]:
    """A request to end the process waits, as far as this thread and its new ones are concerned."""
    import signal

    with ExitStack() as stack:
        if sys.platform != "win32":
            before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM, signal.SIGHUP])
            stack.callback(signal.pthread_sigmask, signal.SIG_SETMASK, before)
        yield


def _start_worker() -> None:
    """A worker leaves Ctrl-C to its parent, and ends with it, however that dies."""
    import multiprocessing
    import signal
    import threading

    def end_with_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os.kill(os.getpid(), signal.SIGTERM)

    gc.set_threshold(2_000, 50, 100)  # as `tidily` does, for those whose items are many modules
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    with undisturbed():
        threading.Thread(target=end_with_parent, daemon=True).start()


@contextmanager
def process_pool(jobs: int) -> Iterator[Executor]:
    import multiprocessing
    from concurrent.futures import BrokenExecutor, ProcessPoolExecutor

    # Forking spares each worker the imports, and is safe on Linux alone.
    context = multiprocessing.get_context("fork" if sys.platform == "linux" else None)
    jobs = min(jobs, 61) if sys.platform == "win32" else jobs  # all that it can wait for
    others = set(multiprocessing.active_children())
    try:
        pool = ProcessPoolExecutor(jobs, context, _start_worker)
        try:
            pool.submit(int).result()
        except OSError as error:
            raise Error(f"cannot start {jobs} jobs: {error.strerror}") from None
        yield pool
        pool.shutdown(cancel_futures=True)
    except BrokenExecutor:
        raise Error("a worker process died, perhaps for lack of memory; try -j 1") from None
    finally:
        for worker in set(multiprocessing.active_children()) - others:
            worker.terminate()  # still there only if this process is giving up


def tidily(work: Callable[[Item], Result], item: Item) -> Result:
    """A module's objects form cycles. They are cheapest to free while still in the cache."""
    result = work(item)
    gc.collect(0)
    return result


def spread(
    work: Callable[[Item], Result],
    items: Sequence[Item],
    jobs: int,
    progress: Callable[[int], None],
) -> list[Result]:
    """The results in order. For more than one job, the work and its items must pickle."""

    def counted(results: Iterator[Result]) -> Iterator[Result]:
        for done, result in enumerate(results, 1):
            progress(done)
            yield result

    work, jobs = partial(tidily, work), min(jobs, len(items))
    if jobs <= 1:
        return list(counted(map(work, items)))
    with process_pool(jobs) as pool:
        size = min(len(items) // (8 * jobs) + 1, 64)
        return list(counted(pool.map(work, items, chunksize=size)))


def in_threads(work: Callable[[Item], None], shares: Sequence[Item]) -> None:
    """For work in C. A pool takes as long to start as hundreds of shaders take to check."""
    threads = []
    for share in shares[1:]:
        import threading

        threads.append(threading.Thread(target=work, args=[share], daemon=True))
        threads[-1].start()
    work(shares[0])
    for thread in threads:
        thread.join()
