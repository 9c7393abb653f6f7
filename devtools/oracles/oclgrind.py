"""Oclgrind's checkers of races and bounds, by its library, so one build serves many kernels."""

import ctypes
import os
import re
import tempfile
from array import array
from ctypes import byref, c_char_p, c_size_t, c_uint, c_uint64, c_void_p
from functools import cache
from pathlib import Path

LIBRARY = (
    next(Path("/usr/lib").glob("**/oclgrind/liboclgrind-rt.so"), None)
    if os.name == "posix"
    else None
)
ALL_DEVICES, COPY_HOST_POINTER = 0xFFFFFFFF, 1 << 5


_QUIET = b'#pragma clang diagnostic ignored "-Weverything"\n'


class Oclgrind:
    def __init__(self):
        self.log = tempfile.NamedTemporaryFile("r")  # noqa: SIM115
        settings = {
            "DATA_RACES": "1",
            "LOG": self.log.name,
            "MAX_ERRORS": "2000000000",
            "NUM_THREADS": "1",
        }
        os.environ.update({f"OCLGRIND_{name}": value for name, value in settings.items()})
        self.cl, platform, self.device = ctypes.CDLL(str(LIBRARY)), c_void_p(), c_void_p()
        self.call("clGetPlatformIDs", 1, byref(platform), None)
        self.call("clGetDeviceIDs", platform, c_uint64(ALL_DEVICES), 1, byref(self.device), None)
        self.context = self.create("clCreateContext", None, 1, byref(self.device), None, None)
        self.queue = self.create("clCreateCommandQueue", self.context, self.device, c_uint64(0))
        self.program = None

    def call(self, name, *arguments):
        if status := getattr(self.cl, name)(*arguments):
            raise RuntimeError(f"{name} gave {status}")

    def create(self, name, *arguments):
        getattr(self.cl, name).restype = c_void_p
        if not (made := getattr(self.cl, name)(*arguments, None)):
            raise RuntimeError(f"{name} failed")
        return c_void_p(made)

    def build(self, source):
        if self.program:
            self.call("clReleaseProgram", self.program)
        self.program = self.create(
            "clCreateProgramWithSource",
            self.context,
            1,
            byref(c_char_p(_QUIET + source.encode())),
            None,
        )
        self.call("clBuildProgram", self.program, 0, None, b"-cl-opt-disable", None, None)

    def run(self, name, size, buffers, inputs, workgroups=1):
        """Returns its log. The workgroups lie along y, since Oclgrind misses some races between
        two-dimensional ones along x."""
        kernel = self.create("clCreateKernel", self.program, name.encode())
        flags = c_uint64(COPY_HOST_POINTER)
        made = [
            self.create("clCreateBuffer", self.context, flags, c_size_t(len(raw)), raw)
            for raw in buffers
        ]
        for number, value in enumerate([*made, *map(c_uint, inputs)]):
            self.call(
                "clSetKernelArg", kernel, number, c_size_t(ctypes.sizeof(value)), byref(value)
            )
        whole, each = (c_size_t * 2)(size[0], size[1] * workgroups), (c_size_t * 2)(*size)
        self.call("clEnqueueNDRangeKernel", self.queue, kernel, 2, None, whole, each, 0, None, None)
        self.call("clFinish", self.queue)
        for buffer in made:
            self.call("clReleaseMemObject", buffer)
        self.call("clReleaseKernel", kernel)
        return self.log.read()

    def races(self, name, size, inputs, data):
        """The pairs of lines that race in one workgroup."""
        text = self.run(name, size, [array("I", data).tobytes()], inputs)
        if "Invalid" in text or "divergence" in text:
            raise RuntimeError(text[:400])
        return {_lines(each) for each in text.split("data race")[1:]}

    def faults(self, name, size, inputs, data, words, workgroups):
        """The lines that overrun a local or private array, and the pairs of lines that race on a
        second buffer, of so many words."""
        text = self.run(
            name, size, [array("I", data).tobytes(), bytes(4 * words)], inputs, workgroups
        )
        if "divergence" in text or re.search(r"Invalid \w+ of size \d+ at global", text):
            raise RuntimeError(text[:400])
        overruns = re.findall(
            r"(?:Invalid \w+ of size|exceeds static array size).*?At line (\d+)", text, re.S
        )
        races = text.split("data race at ")[1:]
        return set(map(int, overruns)), {
            _lines(each) for each in races if each.startswith("global")
        }


def _lines(race):
    return frozenset(map(int, re.findall(r"At line (\d+)", race)[:2]))


@cache
def _of_process(process):
    return Oclgrind()


def oclgrind():
    return _of_process(os.getpid())
