"""Runs a compute shader through naga, Tint and SPIRV-Cross, or on the driver alone."""

import atexit
import os
import subprocess
import sys
import tempfile
from functools import cache
from pathlib import Path

from devtools.oracles import driver
from devtools.paths import ROOT
from spvcfg._base.errors import Error

NAMES = ("naga", "Tint", "SPIRV-Cross")
_MOST_RUNS = 200  # of one worker, since both front ends keep what they compile


class FailureError(Exception):
    """The translator refused the module, crashed or hung."""


@cache
def _folder(process):
    folder = tempfile.TemporaryDirectory(prefix="spvcfg-translators-")
    atexit.register(folder.cleanup)
    return Path(folder.name)


def _stored(data):
    path = _folder(os.getpid()) / "in.spv"
    path.write_bytes(data)
    return path


class _Worker:
    def __init__(self, name, words, manifest):
        self.environment = os.environ | driver.environment(manifest)
        self.command = sys.executable, ROOT / "devtools/bench/webgpu.py", name, f"--words={words}"
        self.process, self.runs = None, 0

    def stop(self):
        self.process.kill()  # it may hang on its own way out
        status, self.process, self.runs = self.process.wait(), None, 0
        return status

    def run(self, data):
        if self.runs == _MOST_RUNS:
            self.stop()
        self.process = self.process or subprocess.Popen(
            self.command,
            env=self.environment,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            text=True,
        )
        path, self.runs = _stored(data), self.runs + 1
        print(path, file=self.process.stdin, flush=True)
        line = next((each for each in self.process.stdout if each.startswith(str(path))), None)
        if line is None:
            raise FailureError(f"it dies of signal {-self.stop()}")
        answer = line.removeprefix(f"{path}: ").strip()
        if answer.startswith("error: "):
            raise FailureError(answer)
        return [int(word) for word in answer.split() if word.isdigit()]


@cache
def _worker(process, name, words, manifest):
    return _Worker(name, words, manifest)


def _output(*command, input=None):
    try:
        done = subprocess.run(command, input=input, capture_output=True, timeout=20)
    except subprocess.TimeoutExpired:
        raise FailureError(f"{command[0]} hangs") from None
    if done.returncode:
        message = " ".join((done.stderr or done.stdout).decode().split())
        raise FailureError(f"{command[0]} exits with {done.returncode}: {message}")
    return done.stdout


def _through_glsl(data):
    glsl = _output("spirv-cross", "--vulkan-semantics", "--version", "450", _stored(data))
    flags = "-fshader-stage=comp", "--target-env=vulkan1.1"
    return _output("glslc", *flags, "-", "-o", "-", input=glsl)


def buffer(name, data, words, manifest=None):
    """`name` is one of NAMES, or None for no translator. Raises FailureError."""
    if name in ("naga", "Tint"):
        return _worker(os.getpid(), name.lower(), words, manifest).run(data)
    try:
        return driver.buffers([_through_glsl(data) if name else data], words, manifest)[0]
    except Error as error:
        raise FailureError(str(error)) from None


def failure(name, data, expected, manifest=None):
    """What goes wrong, or None."""
    try:
        return None if buffer(name, data, len(expected), manifest) == expected else "wrong buffer"
    except FailureError as error:
        return str(error)
