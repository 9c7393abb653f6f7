"""Runs Graphviz's `dot`."""

import shutil
import subprocess

from spvcfg._base.errors import Error

_TIMEOUT = 10


def render(source: str, format: str) -> bytes:
    program = shutil.which("dot")
    if not program:
        raise Error(
            "this picture needs Graphviz's `dot`, which is not on PATH; "
            "install graphviz, or write a .html or .dot file, which need nothing"
        )
    try:
        command = [program, f"-T{format}"]
        done = subprocess.run(command, input=source.encode(), capture_output=True, timeout=_TIMEOUT)
    except subprocess.TimeoutExpired:
        raise Error(
            f"Graphviz took over {_TIMEOUT} s; a page (-o NAME.html) needs none, at any size"
        ) from None
    except OSError as error:
        raise Error(f"cannot run {program}: {error.strerror}") from None
    if done.returncode or not done.stdout:
        raise Error(f"Graphviz failed: {done.stderr.decode(errors='replace').strip()[:300]}")
    return done.stdout
