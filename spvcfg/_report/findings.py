"""A finding and its parts: plain, immutable data that outlives the module."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from spvcfg._base.source import Source

Severity = Literal["error", "warning"]
MOST_PER_RULE = 20


@dataclass(frozen=True)
class Ref:
    """A function or block: its id, and its name if the module gives it one."""

    id: int
    name: str | None


class Row(NamedTuple):
    """An instruction in a finding's listing."""

    offset: int
    opname: str
    text: str
    label: str
    is_guilty: bool
    follows_gap: bool
    line: int | None  # in assembly text


@dataclass(frozen=True)
class Link:
    """A step from a warning back to its cause. `offset` is in bytes."""

    message: str
    offset: int
    source: Source | None


@dataclass(frozen=True)
class Witness:
    """A run of one workgroup that shows a fault.

    `invocations` are local indexes, and `paths` the ids of the blocks that each of them ran.
    `inputs` are those that the fault needs. `subgroup_size` is None if it plays no part.
    """

    invocations: tuple[int, ...]
    workgroup_size: tuple[int, ...]
    subgroup_size: int | None
    inputs: tuple[tuple[str, str], ...]
    element: str | None = None
    paths: tuple[tuple[int, ...], ...] = ()


class Edit(NamedTuple):
    """At a byte offset of the module, so many instructions go, and these come."""

    offset: int
    remove: int
    insert: tuple[str, ...]


class FixOffer(NamedTuple):
    """The flags with which `fix` repairs a finding, and why it would be unsafe."""

    needs_strict: bool
    needs_unsafe: Literal["no", "maybe", "yes"]
    reason: str = ""
    needs_portable: bool = False

    @property
    def command(self) -> str:
        flags = " --strict" * self.needs_strict + " --portable" * self.needs_portable
        return f"spvcfg fix{flags}" + " --unsafe" * (self.needs_unsafe == "yes")


@dataclass(frozen=True)
class Finding:
    """One violation of one rule.

    `offset` is the guilty instruction's, in bytes. `caused_by` is the position, in the report's
    findings, of the one that this probably follows from.
    """

    rule: str
    severity: Severity
    message: str
    help: str
    offset: int
    function: Ref | None = None
    blocks: tuple[Ref, ...] = ()
    source: Source | None = None
    notes: tuple[str, ...] = ()
    caused_by: int | None = None
    chain: tuple[Link, ...] = ()
    witness: Witness | None = None
    variants: tuple[str, ...] = ()  # of a [[shaders]] table: those that have it
    _context: tuple[Link, ...] = field(default=(), repr=False, compare=False)  # for the page
    _where: str = field(default="", repr=False, compare=False)
    _citation: str = field(default="", repr=False, compare=False)
    _listing: tuple[Row, ...] = field(default=(), repr=False, compare=False)
    _edges: tuple[tuple[int, int], ...] = field(default=(), repr=False, compare=False)
    _targets: tuple[int, ...] = field(default=(), repr=False, compare=False)
    _fix: FixOffer | None = field(default=None, repr=False, compare=False)
    _steps: tuple[str, ...] = field(default=(), repr=False, compare=False)  # the parts of `help`
    _other_help: str = field(default="", repr=False, compare=False)
    _edits: tuple[Edit, ...] = field(default=(), repr=False, compare=False)
    # What a baseline records it by, and then what else it may have been recorded by.
    _marks: tuple[str, ...] = field(default=(), repr=False, compare=False)
    # Under a baseline: it lies behind another fault, in another's group, or past the first 20.
    _is_further: bool = field(default=False, repr=False, compare=False)
    _is_recorded: bool = field(default=False, repr=False, compare=False)  # so it has no details
    _reason: str = field(default="", repr=False, compare=False)  # why something was not checked
    _is_compiled: bool = field(default=False, repr=False, compare=False)  # its module is gone
    _rests_on_kill: bool = field(default=False, repr=False, compare=False)

    @property
    def _helps(self) -> list[str]:
        return [*filter(None, [self.help, self._other_help])]

    @property
    def _help_parts(self) -> list[tuple[str, ...]]:
        return [self._steps or (self.help,), (self._other_help,)][: len(self._helps)]

    @property
    def _byte(self) -> list[str]:
        """A finding about a source, or a whole file, has no place in a module that users have."""
        has_place = self.offset or (self.help and not self._reason)
        return [f"byte {self.offset}"] if has_place and not self._is_compiled else []

    @property
    def fixable(self) -> bool:
        """Whether `fix` has a repair for it, and for every error of its function."""
        return self._fix is not None

    def __str__(self) -> str:
        return f"{self.severity}[{self.rule}]: {self.message}"
