"""A command under test, and the ways in which it can fail on a module."""

import re
import shlex
import signal
from contextlib import suppress
from typing import NamedTuple

from spvcfg._base.errors import Error, MalformedModuleError
from spvcfg._base.options import Options
from spvcfg._binary.words import BIG_MAGIC, swapped
from spvcfg._fuzz.compare import Comparison, compare, judge
from spvcfg._generate.expected_output import expected
from spvcfg._generate.portable import WORDS
from spvcfg._inputs.forms import only_unit, units_in
from spvcfg._module.module import Module, open_module
from spvcfg._processes.command import OUTPUT, Command, Ran, parse
from spvcfg._rules import RULES
from spvcfg._tools.interface import CrashedError, RejectedError, TimedOutError
from spvcfg._tools.locate import DEFAULT_TIMEOUT, connect, device, locate_if_any

TIMEOUT = "timeout"
_TELLING = re.compile(r"error\b|assert|panic|exception|fatal|abort|unreachable|fail", re.I)
# Ids, numbers and addresses differ from module to module; a line of the tool's own source does not.
_VARYING = re.compile(
    r"(\.(?:rs|cpp|cc|c|h|hpp|py):\d+)|(?:\d+\[)?%[\w.]+\]?|0x[\da-fA-F]+|\w*\d\w*"
)
_LONGEST_LINE = 300


class Failure(NamedTuple):
    kind: str  # one word, for a file's name
    symptom: str  # what the command does
    line: str = ""  # that says most about it
    output: str = ""
    rules: frozenset[str] = frozenset()  # that {out} breaks

    def __str__(self) -> str:
        return f"{self.symptom}: {self.line}" if self.line else self.symptom

    @property
    def cause(self) -> tuple[str, str]:
        """Equal for failures that probably come from one bug."""
        is_told = self.rules or self.kind == "miscompile"
        words = "" if is_told else _VARYING.sub(lambda found: found[1] or "", self.line)
        return self.symptom, " ".join(words.split())

    def has_symptom_of(self, other: "Failure") -> bool:
        if self.kind == "invalid" and not self.rules:  # spirv-val's words stand for the rule
            return other.cause == self.cause
        return other.symptom == self.symptom or self.symptom.rpartition(" ")[2] in other.rules


def _telling_line(output: str) -> str:
    lines = [line.strip() for line in output.split("\n") if line.strip()]
    is_traceback = "Traceback (most recent call last):" in lines
    found = None if is_traceback else next(filter(_TELLING.search, lines), None)
    return (found or "".join(lines[-1:]))[:_LONGEST_LINE]


def _ending(ran: Ran) -> Failure:
    if ran.status is None:
        return Failure(TIMEOUT, "runs past its time limit", "", ran.output)
    if 0 < ran.status < 256:
        return Failure("error", f"exits with {ran.status}", _telling_line(ran.output), ran.output)
    name = f"{ran.status:#x}"  # an exception on Windows
    with suppress(ValueError):
        name = signal.Signals(-ran.status).name
    return Failure("crash", f"dies of {name}", _telling_line(ran.output), ran.output)


class Target(NamedTuple):
    command: Command
    match: str | None
    runs: bool
    options: Options
    oracle: str | None

    def _compared(self, data: bytes) -> Comparison:
        if self.oracle:
            return compare(data, self.options, connect(self.oracle))
        return judge(data, self.options, None)

    def fault_in(self, data: bytes) -> str | None:
        found = self._compared(data)
        return (found.message or ", ".join(sorted(found.errors))).partition("\n")[0] or None

    def _invalid(self, data: bytes) -> Failure | None:
        found = self._compared(data)
        line = (found.message or "").partition("\n")[0][:_LONGEST_LINE]
        if found.errors:
            named = found.errors.intersection(found.theirs) or found.errors
            rule = min(named, key=list(RULES).index)
            return Failure("invalid", f"writes a module that breaks {rule}", line, "", found.errors)
        return Failure("invalid", "writes a module that spirv-val rejects", line) if line else None

    def _wrong_run(self, data: bytes, right: list[int]) -> Failure | None:
        entries = open_module(data, self.options).settings.entry_points
        if not entries:
            return Failure("miscompile", "writes a module without an entry point")
        try:
            little = swapped(data) if data.startswith(BIG_MAGIC) else data
            found = device().run(
                little, entries[0].instruction.string(3), WORDS, self.command.seconds
            )
        except TimedOutError:
            return Failure(TIMEOUT, "writes a module that runs past the time limit")
        except (CrashedError, RejectedError) as error:
            return Failure("driver", "writes a module that does not run", str(error))
        for place, (word, wanted) in enumerate(zip(found, right, strict=True)):
            if word != wanted:
                line = f"word {place} of the buffer is {word:#x}, not {wanted:#x}"
                return Failure("miscompile", "writes a module that computes something else", line)
        return None

    def _of_result(self, data: bytes, ran: Ran, right: list[int] | None) -> Failure | None:
        if ran.written is None:
            return Failure("invalid", f"does not write {OUTPUT}", _telling_line(ran.output))
        try:
            result = only_unit(
                units_in(ran.written, None, self.options, self.oracle), None
            ).binary()
        except MalformedModuleError as error:
            return Failure("invalid", f"writes an {OUTPUT} that is no module", str(error))
        if (failure := self._invalid(result)) or right is None:
            return failure
        if (failure := self._wrong_run(result, right)) and self._wrong_run(data, right):
            symptom = "may be right, but the driver gets its input wrong too"
            return Failure("driver", symptom, failure.line or "it does not end")
        return failure

    def failure(self, data: bytes) -> Failure | None:
        """Raises UndefinedError if it is to run, and has no single right result."""
        right = expected(open_module(data, self.options)) if self.runs else None
        ran = self.command.run_on(data)
        if ran.status != 0:
            failure: Failure | None = _ending(ran)
        else:
            failure = self._of_result(data, ran, right) if self.command.writes else None
        if not failure:
            return None
        said = "\n".join([ran.output, failure.line, *sorted(failure.rules)])
        if not re.search(self.match or "", said, re.M):
            return None
        return failure._replace(output=ran.output)

    def hurried(self, failure: Failure, seconds: float) -> "Target":
        """For a reduction, where a candidate that hangs has failed in another way."""
        limit = min(self.command.seconds, max(2, 10 * seconds))
        return self if failure.kind == TIMEOUT else self.within(limit)

    def within(self, seconds: float) -> "Target":
        return self._replace(command=self.command._replace(seconds=seconds))

    def by_hand(self, module: Module) -> str:
        """The commands for someone who has the reproducer's text, and no spvcfg."""
        version = ".".join(map(str, module.settings.version))
        assemble = f"spirv-as --preserve-numeric-ids --target-env spv{version} THIS_FILE -o in.spv"
        return f"{assemble} && {shlex.join(self.command.filled('in.spv', 'out.spv'))}"


def aim(
    text: str,
    match: str | None,
    runs: bool,
    options: Options,
    oracle: str | None,
    seconds: float = DEFAULT_TIMEOUT,
) -> Target:
    """Fails now for whatever is missing."""
    command, tools = parse(text, seconds), locate_if_any(oracle, "--test")
    try:
        re.compile(match or "")
    except re.error as error:
        raise Error(f"--match is no regular expression: {error}") from None
    if runs and not command.writes:
        raise Error(f"--run needs {OUTPUT} in the command, where it writes its module")
    if tools:
        connect(tools).version()
    if runs:
        device().name()
    return Target(command, match, runs, options, tools)
