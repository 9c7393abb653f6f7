"""Standard output and standard error: results, complaints, colour and progress."""

import errno
import os
import sys
import time
from contextlib import suppress
from io import TextIOWrapper
from typing import IO, AnyStr, TextIO

from spvcfg._base.errors import Error
from spvcfg._base.text import printable

_PIECE = 1 << 16  # encoding a long report at once would copy it three times


def _is_terminal(stream: TextIO | None) -> bool:
    return stream is not None and stream.isatty() and os.environ.get("TERM") != "dumb"


def set_up_streams() -> None:
    """On Windows a pipe has a legacy encoding, and a console prints escapes until told not to."""
    if sys.platform == "win32":
        from colorama import just_fix_windows_console

        for stream in (sys.stdout, sys.stderr):
            if isinstance(stream, TextIOWrapper) and not os.environ.get("PYTHONIOENCODING"):
                stream.reconfigure(encoding="utf-8", errors="backslashreplace", newline="\n")
        just_fix_windows_console()


def wants_color(choice: str, output: str | None = None) -> bool:
    if choice != "auto":
        return choice == "always"
    return output in (None, "-") and _is_terminal(sys.stdout) and not os.environ.get("NO_COLOR")


def remark(message: str) -> None:
    if sys.stderr:
        with suppress(OSError):
            print(printable(message), file=sys.stderr, flush=True)


def remark_lines(text: str) -> None:
    for line in text.splitlines():
        remark(line)


def complain(message: str) -> None:
    remark(f"spvcfg: error: {message}")


def _write(stream: IO[AnyStr], content: AnyStr) -> None:
    try:
        stream.write(content)
        stream.flush()
    except OSError as error:
        # Python would try to flush the rest again on its way out.
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
        if error.errno not in (errno.EPIPE, errno.EINVAL if os.name == "nt" else None):
            raise Error(f"cannot write to standard output: {error.strerror}") from None


def emit(text: str, output: str | None = None) -> None:
    """Write a result to a file or to standard output. A reader that has gone away is no error."""
    if output not in (None, "-"):
        from spvcfg._base.files import write_whole

        write_whole(str(output), text.encode("utf-8", "backslashreplace"))
    elif sys.stdout:
        encoding = sys.stdout.encoding or "utf-8"
        for start in range(0, len(text), _PIECE):
            piece = text[start : start + _PIECE]
            _write(sys.stdout, piece.encode(encoding, "backslashreplace").decode(encoding))


def emit_bytes(data: bytes) -> None:
    if _is_terminal(sys.stdout):
        raise Error("will not write a module to a terminal; use -o FILE or --diff")
    _write(sys.stdout.buffer, data)


class Progress:
    """A line on standard error, if that is a terminal and the job proves long."""

    def __init__(self, total: int | None, noun: str, quiet: bool = False) -> None:
        self._total, self._noun = total, noun
        self._is_wanted = not quiet and _is_terminal(sys.stderr)
        self._start = time.monotonic()
        self._next = self._start + 0.5
        self._is_shown = False

    def __enter__(self) -> "Progress":
        return self

    def __call__(self, done: int, detail: str = "") -> None:
        if self._is_wanted and (now := time.monotonic()) >= self._next:
            self._next, self._is_shown = now + 0.1, True
            total = self._total
            counts = f"{done:,}" if total is None else f"{min(done, total):,} of {total:,}"
            counts += f" {self._noun}"
            sys.stderr.write(f"\r\x1b[K{counts}, {done / (now - self._start):,.0f}/s{detail}")
            sys.stderr.flush()

    def __exit__(self, *_: object) -> None:
        if self._is_shown:
            sys.stderr.write("\r\x1b[K")
            sys.stderr.flush()
