"""A user's command: split like a shell's words, run without one, and ended with its children."""

import os
import shlex
import shutil
import subprocess
import tempfile
import threading
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import NamedTuple

from spvcfg._base.errors import Error
from spvcfg._base.options import MAX_FILE_BYTES
from spvcfg._processes.guard import end_group, guard

INPUT, OUTPUT = "{}", "{out}"
_PIECE, _PIECES = 1 << 16, 64  # the end of the output is kept, up to their product


class Ran(NamedTuple):
    status: int | None  # None after the time limit, and negative after a signal
    output: str  # both streams
    written: bytes | None  # to {out}


def _split(text: str) -> list[str]:
    lexer = shlex.shlex(text, posix=True)
    lexer.whitespace_split, lexer.commenters = True, ""
    lexer.escape = "" if os.name == "nt" else lexer.escape  # there it is the path separator
    try:
        return list(lexer)
    except ValueError as error:
        raise Error(f"cannot split the command into words: {str(error).lower()}") from None


@contextmanager
def _scratch() -> Iterator[str]:
    folder = tempfile.mkdtemp(dir=guard().folder)
    try:
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def _execute(words: list[str], seconds: float, owner: object) -> tuple[int | None, str]:
    streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    try:
        process = subprocess.Popen(words, bufsize=0, start_new_session=True, **streams)  # type: ignore[call-overload]
    except OSError as error:
        is_script = isinstance(error, FileNotFoundError) and shutil.which(words[0])
        why = "its #! line names no program, or ends in CRLF" if is_script else error.strerror
        raise Error(f"cannot run {words[0]}: {why}") from None
    pieces, is_late = deque[bytes](maxlen=_PIECES), threading.Event()

    def read() -> None:
        with process.stdout as stream:
            for piece in iter(partial(stream.read, _PIECE), b""):
                is_short = pieces and len(pieces[-1]) < _PIECE
                pieces.append(pieces.pop() + piece if is_short else piece)

    def stop() -> None:
        is_late.set()
        end_group(process.pid)

    # A wait with a time limit polls, and would double the time of a quick command.
    reader, timer = threading.Thread(target=read, daemon=True), threading.Timer(seconds, stop)
    with guard().watching(process.pid, owner):
        try:
            reader.start()
            timer.start()
            process.wait()
        finally:
            timer.cancel()
            if process.returncode is None or os.name != "nt":
                end_group(process.pid)
            process.wait()
    reader.join(1)  # a daemon that it started may hold the pipe for ever
    output = b"".join(list(pieces)).decode("utf-8", "surrogateescape")
    return None if is_late.is_set() else process.returncode, output


def _run(words_for: Callable[[str], list[str]], folder: str, seconds: float, owner: object) -> Ran:
    out, written = os.path.join(folder, "out.spv"), None
    status, output = _execute(words_for(out), seconds, owner)
    if os.path.isfile(out):
        with open(out, "rb") as file:
            written = file.read(min(os.path.getsize(out), MAX_FILE_BYTES))
    return Ran(status, output.replace(folder + os.sep, ""), written)


def run_in_scratch(words_for: Callable[[str], list[str]], seconds: float) -> Ran:
    """`words_for` is given the path to write, in a folder of its own."""
    with _scratch() as folder:
        return _run(words_for, folder, seconds, words_for)


class Command(NamedTuple):
    words: tuple[str, ...]
    seconds: float

    @property
    def writes(self) -> bool:
        return any(OUTPUT in word for word in self.words)

    def filled(self, source: str, out: str) -> list[str]:
        """In one pass, since a file's name may hold braces too."""
        return [
            out.join(part.replace(INPUT, source) for part in word.split(OUTPUT))
            for word in self.words
        ]

    def run_on_file(self, path: str) -> Ran:
        with _scratch() as folder:
            return _run(partial(self.filled, path), folder, self.seconds, self)

    def run_on(self, module: bytes) -> Ran:
        with _scratch() as folder:
            with open(source := os.path.join(folder, "in.spv"), "wb") as file:
                file.write(module)
            return _run(partial(self.filled, source), folder, self.seconds, self)


def parse(text: str, seconds: float) -> Command:
    words = _split(text)
    if shell := next((word for word in words if word in ("|", "&&", "||", ">", "<", ";")), None):
        raise Error(f"a command runs without a shell, so {shell} means nothing; use sh -c '...'")
    if not any(INPUT in word for word in words):
        raise Error(f"the command needs {INPUT} where its input file goes")
    if not shutil.which(words[0]):
        is_there = os.path.dirname(words[0]) and os.path.isfile(words[0])
        why = "it is not executable" if is_there else "there is no such program"
        raise Error(f"cannot run {words[0]}: {why}")
    return Command(tuple(words), seconds)
