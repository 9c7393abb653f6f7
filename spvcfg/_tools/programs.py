"""spirv-val and spirv-as, for installations without the shared library."""

import os
import re
import shutil
import subprocess
from collections.abc import Sequence
from functools import cached_property

from spvcfg._base.errors import Error
from spvcfg._base.options import DEFAULTS, LIMITS, SWITCHES, Options
from spvcfg._binary import op
from spvcfg._binary.enums import Capability
from spvcfg._binary.words import MAGIC, pack
from spvcfg._tools.interface import Answer, CrashedError, RejectedError, TimedOutError, Work

_CAPABILITY, _MEMORY_MODEL = 2 << 16 | op.Capability, 3 << 16 | op.MemoryModel
_SETTINGS = _CAPABILITY, Capability.Shader, _CAPABILITY, Capability.Linkage, _MEMORY_MODEL, 0, 1
_EMPTY_MODULE = pack([MAGIC, 0x10000, 0, 1, 0, *_SETTINGS])


def flags(options: Options) -> list[str]:
    """The options that differ from the defaults, as both spirv-val and spvcfg spell them."""
    arguments = []
    for name in ("target_env", *LIMITS, *SWITCHES):
        if getattr(options, name) != getattr(DEFAULTS, name):
            arguments.append("--" + name.replace("_", "-"))
            arguments += [] if name in SWITCHES else [str(getattr(options, name))]
    for name, value in options.passed_on:  # spirv-val knows one only by a misspelling
        arguments += filter(None, [f"--{name}".replace("struct-depth", "struct_depth"), value])
    return arguments


class Programs:
    def __init__(self, path: str, timeout: float) -> None:
        self.path = path
        self._timeout = timeout

    def _sibling(self, name: str) -> str:
        found = shutil.which(name, path=os.path.dirname(self.path)) or shutil.which(name)
        if not found:
            raise Error(f"{name} is neither beside {self.path} nor on PATH")
        return found

    def _run(self, command: list[str], data: bytes) -> bytes:
        try:
            done = subprocess.run(command, input=data, capture_output=True, timeout=self._timeout)
        except subprocess.TimeoutExpired:
            raise TimedOutError(f"{command[0]} ran for over {self._timeout:g} s") from None
        except OSError as error:
            raise Error(f"cannot run {command[0]}: {error.strerror}") from None
        is_error_code = done.returncode >= (1 << 32) - 64  # a negative one, as Windows gives it
        # A signal, directly or through a shell; or an exception on Windows.
        if not (0 <= done.returncode < 256 or is_error_code) or 128 < done.returncode < 160:
            raise CrashedError(f"{command[0]} crashed with status {done.returncode}")
        if done.returncode:
            output = (done.stderr or done.stdout).decode("utf-8", "surrogateescape")
            found = re.search(r"^error: (?:(?:line )?(\d+): (?:\d+: )?)?(.*)", output, re.S | re.M)
            if found:
                raise RejectedError(found[2].strip(), int(found[1] or 0))
            if done.returncode in (126, 127):  # from the loader, or from a shell
                raise Error(f"cannot run {command[0]}: {output.strip() or 'it does not start'}")
            if command[0] != self.path:  # the assembler says "error:"
                raise Error(f"{command[0]} failed with status {done.returncode}: {output.strip()}")
            raise RejectedError(output.strip())
        return done.stdout

    def version(self) -> str:
        return self._version

    @cached_property
    def _version(self) -> str:
        try:
            output = self._run([self.path, "--version"], b"")
        except RejectedError:
            output = b""
        found = re.search(rb"SPIRV-Tools v?(\d+\.\d+)", output)
        if not found:
            raise Error(f"{self.path} is not spirv-val: --version does not name SPIRV-Tools")
        if self._is_another_tool():
            raise Error(f"{self.path} is one of SPIRV-Tools, but not the validator, spirv-val")
        return found[1].decode()

    def _is_another_tool(self) -> bool:
        """They all give the same version, but a validator accepts a valid module in silence."""
        if re.match("spirv-(?!val)", os.path.basename(self.path)):
            return True
        try:
            return bool(self._run([self.path, "-"], _EMPTY_MODULE))
        except (CrashedError, TimedOutError):  # those are outcomes of a comparison
            return False
        except RejectedError:
            return True

    def rejection(self, data: bytes, options: Options) -> RejectedError | None:
        try:
            self._run([self.path, *flags(options), "-"], data)
        except RejectedError as error:
            if re.match(
                "[Uu]nrecognized (target env|option)|Missing argument|.* - Validate a SPIR-V",
                error.message,
            ):
                raise Error(f"{self.path} does not take {' '.join(flags(options))}") from None
            return error
        return None

    def validate(self, data: bytes, options: Options) -> str | None:
        error = self.rejection(data, options)
        return error.message if error else None

    def validate_all(
        self, modules: Sequence[bytes], options: Options, meanwhile: Work | None = None
    ) -> list[Answer]:
        if meanwhile:
            meanwhile()
        answers: list[Answer] = []
        for data in modules:
            try:
                answers.append(self.validate(data, options))
            except (CrashedError, TimedOutError) as error:
                answers.append(error)
        return answers

    def assemble(self, text: bytes, target_env: str, keep_numbers: bool) -> bytes:
        command = [self._sibling("spirv-as"), "--target-env", target_env, "-o", "-", "-"]
        return self._run(command + ["--preserve-numeric-ids"] * keep_numbers, text)
