"""Ends commands and removes their files once this process is gone, however it died.

A command has a session of its own, so that its children can be ended with it. No signal for spvcfg
reaches it there, and so a small process waits for spvcfg's end of a pipe to close. That process
runs this file, which therefore imports nothing of spvcfg.
"""

import atexit
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

_lock = threading.Lock()
_guards: dict[int, "Guard"] = {}  # by process, since a fork must not share its parent's


def end_group(leader: int) -> None:
    with suppress(OSError):
        if sys.platform == "win32":
            subprocess.run(["taskkill", "/F", "/T", "/PID", str(leader)], capture_output=True)
            os.kill(leader, signal.SIGTERM)  # for a system whose taskkill has no /T
        else:
            os.killpg(leader, signal.SIGKILL)


class Guard:
    def __init__(self) -> None:
        self.folder = tempfile.mkdtemp(prefix="spvcfg-")
        self.owners: dict[int, object] = {}  # of the commands that are running, by leader
        self._process = subprocess.Popen(
            [sys.executable, "-I", "-S", __file__, self.folder],
            bufsize=0,
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        atexit.register(self._process.communicate)  # closes the pipe, and waits for the clean-up

    def _toggle(self, leader: int) -> None:
        assert self._process.stdin
        with suppress(OSError):
            self._process.stdin.write(b"%d\n" % leader)

    @contextmanager
    def watching(self, leader: int, owner: object) -> Iterator[None]:
        self.owners[leader] = owner
        self._toggle(leader)
        try:
            yield
        finally:
            del self.owners[leader]
            self._toggle(leader)


def guard() -> Guard:
    with _lock:
        if os.getpid() not in _guards:
            _guards[os.getpid()] = Guard()
        return _guards[os.getpid()]


def end_commands(owner: object = None) -> None:
    """Those that other threads still wait for: all of them, or one owner's."""
    owners = _guards[os.getpid()].owners.copy() if os.getpid() in _guards else {}
    for leader, each in owners.items():
        if owner is None or each is owner:
            end_group(leader)


def _watch(folder: str) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    running: set[int] = set()
    for line in sys.stdin:
        running ^= {int(line)}
    for leader in running:
        end_group(leader)
    shutil.rmtree(folder, ignore_errors=True)


if __name__ == "__main__":
    _watch(sys.argv[1])
