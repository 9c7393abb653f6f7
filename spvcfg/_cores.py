"""Spreads a list of jobs over the machine's cores, keeping the results in order."""

import os
import sys
from collections.abc import Callable, Sequence
from typing import BinaryIO, NoReturn, TypeVar

from spvcfg._errors import Error

Item = TypeVar("Item")
Result = TypeVar("Result")


def core_count() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _serve(work: Callable[[Item], Result], items: Sequence[Item], pipe: int) -> NoReturn:
    import pickle

    status = 1
    try:
        with open(pipe, "wb") as stream:
            pickle.dump([work(item) for item in items], stream)
        status = 0
    except (KeyboardInterrupt, BrokenPipeError):
        pass
    except BaseException:
        sys.excepthook(*sys.exc_info())
    finally:
        os._exit(status)


def _collect(stream: BinaryIO) -> list[Result]:
    import pickle

    try:
        results: list[Result] = pickle.load(stream)
    except (EOFError, pickle.UnpicklingError):
        raise Error("a worker process died, perhaps for lack of memory; try -j 1") from None
    return results


def spread(
    work: Callable[[Item], Result],
    items: Sequence[Item],
    jobs: int,
    progress: Callable[[int], None],
) -> list[Result]:
    """This process takes a share too. Without fork, it takes them all.

    A bare fork, because a multiprocessing pool takes as long to start as hundreds of shaders
    take to check.
    """
    jobs = max(1, min(jobs, len(items))) if hasattr(os, "fork") else 1
    children: list[tuple[int, BinaryIO]] = []
    try:
        for share in range(1, jobs):
            reading, writing = os.pipe()
            child = os.fork()
            if child == 0:
                os.close(reading)
                _serve(work, items[share::jobs], writing)
            os.close(writing)
            children.append((child, open(reading, "rb")))  # noqa: SIM115 - closed below
        shares: list[list[Result]] = [[]]
        for item in items[::jobs]:
            shares[0].append(work(item))
            progress(len(shares[0]) * jobs)
        shares += (_collect(stream) for _, stream in children)
    except OSError as error:
        raise Error(f"cannot start {jobs} jobs: {error.strerror}") from None
    finally:
        for child, stream in children:
            stream.close()
            os.kill(child, 9)  # it has finished, unless this process is giving up
            os.waitpid(child, 0)
    return [shares[position % jobs][position // jobs] for position in range(len(items))]
