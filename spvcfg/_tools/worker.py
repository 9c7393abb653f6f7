"""A library or driver in a process of its own, which is reused until it dies or runs out of time.

A plain subprocess, because the daemonic workers of Dask may not have multiprocessing children.
"""

import faulthandler
import os
import pickle
import signal
import subprocess
import sys
import time
import weakref
from collections.abc import Sequence
from contextlib import suppress
from pkgutil import resolve_name
from typing import Any

from spvcfg._base.errors import Error
from spvcfg._base.options import Options
from spvcfg._tools.interface import Answer, CrashedError, RejectedError, TimedOutError, Work

_START = "import sys; sys.path.append(sys.argv[1]); from spvcfg._tools.worker import serve; serve()"
_PACKAGE_PARENT = os.path.dirname(os.path.dirname(os.path.dirname(os.path.abspath(__file__))))
_STATUS_AT_DEADLINE = -signal.SIGALRM if hasattr(signal, "setitimer") else 1
# SPIRV-Tools allocates thousands of small blocks for each module, and glibc keeps only seven of a
# size at hand. Other C libraries ignore this.
_ALLOCATOR = {"GLIBC_TUNABLES": "glibc.malloc.tcache_count=1000"}


def _set_deadline(seconds: float) -> None:
    """End this process after a time, even inside C code and without a parent. 0 cancels."""
    if hasattr(signal, "setitimer"):
        signal.setitimer(signal.ITIMER_REAL, seconds)
    elif seconds:
        faulthandler.dump_traceback_later(seconds, exit=True)
    else:
        faulthandler.cancel_dump_traceback_later()


def serve() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent decides what Ctrl-C means
    replies, library = os.fdopen(os.dup(1), "wb"), None
    os.dup2(2, 1)  # whatever the library prints must not corrupt the replies
    with suppress(EOFError, BrokenPipeError):
        while True:
            served, path, seconds, method, calls = pickle.load(sys.stdin.buffer)
            for arguments in calls:
                try:
                    library = library or resolve_name(served)(path)
                    _set_deadline(seconds)
                    reply = getattr(library, method)(*arguments)
                except Error as error:
                    reply = error
                _set_deadline(0)  # a full pipe may keep it waiting
                replies.write(pickle.dumps(reply))
                replies.flush()


def _stop(process: "subprocess.Popen[bytes]") -> None:
    process.kill()
    with suppress(OSError), process:
        pass


class _Isolated:
    _served: str  # the class that answers, in the other process
    _title: str

    def __init__(self, path: str, timeout: float) -> None:
        self.path = path
        self._timeout = timeout
        self._process: subprocess.Popen[bytes] | None = None

    def _start(self) -> "subprocess.Popen[bytes]":
        # Python puts the working directory on the path, so leave the user's.
        process = subprocess.Popen(
            [sys.executable, "-c", _START, _PACKAGE_PARENT],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            cwd=os.path.dirname(__file__),
            env={**_ALLOCATOR, **os.environ},
        )
        self._stop = weakref.finalize(self, _stop, process)
        return process

    def _failure(self, status: int, start: float) -> Error:
        if status == _STATUS_AT_DEADLINE and time.monotonic() - start >= self._timeout:
            return TimedOutError(f"{self._title} ran for over {self._timeout:g} s")
        return CrashedError(f"{self._title} crashed with status {status}")

    def _replies(
        self, method: str, calls: Sequence[tuple[object, ...]], meanwhile: Work | None = None
    ) -> list[Any]:
        """One for each call, or up to a call that ends the process: the last reply says how."""
        process, self._process = self._process or self._start(), None
        assert process.stdin and process.stdout
        start, replies = time.monotonic(), list[Any]()
        try:
            with suppress(OSError):  # if the process has died, reading will tell
                request = self._served, self.path, self._timeout, method, calls
                process.stdin.write(pickle.dumps(request))
                process.stdin.flush()
            if meanwhile:
                meanwhile()
            try:
                for _ in calls:
                    replies.append(pickle.load(process.stdout))
                self._process = process
            except (EOFError, OSError, pickle.UnpicklingError):
                replies.append(self._failure(process.wait(), start))
        finally:
            if self._process is None:
                self._stop()
        return replies

    def _call(self, method: str, *arguments: object) -> Any:
        (reply,) = self._replies(method, [arguments])
        if isinstance(reply, Error):
            raise reply
        return reply


class Device(_Isolated):
    _served, _title = "spvcfg._tools.driver:Driver", "the Vulkan driver"

    def name(self) -> str:
        return str(self._call("name"))

    def run(self, data: bytes, entry: str, words: int, seconds: float) -> list[int]:
        """The start of the buffer afterwards."""
        self._timeout = seconds
        try:
            return list(self._call("run", data, entry, words))
        except RejectedError:  # the device may be lost, and would then fail every later module
            self._process = None
            self._stop()
            raise


class Worker(_Isolated):
    _served, _title = "spvcfg._tools.library:Library", "SPIRV-Tools"

    def version(self) -> str:
        return str(self._call("version"))

    def validate(self, data: bytes, options: Options) -> str | None:
        message: str | None = self._call("validate", data, options)
        return message

    def rejection(self, data: bytes, options: Options) -> RejectedError | None:
        try:
            self._call("require_valid", data, options)
        except RejectedError as error:
            return error
        return None

    def validate_all(
        self, modules: Sequence[bytes], options: Options, meanwhile: Work | None = None
    ) -> list[Answer]:
        """Sent together, since waking either process costs as much as a small module does."""
        calls = [(data, options) for data in modules]
        answers: list[Answer] = self._replies("validate", calls, meanwhile)
        while len(answers) < len(calls):
            answers += self._replies("validate", calls[len(answers) :])
        return answers

    def assemble(self, text: bytes, target_env: str, keep_numbers: bool) -> bytes:
        return bytes(self._call("assemble", text, target_env, keep_numbers))
