"""A finding and its parts: plain, immutable data that outlives the module."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal, NamedTuple, ParamSpec, TypeVar

from spvcfg._base.source import Source

if TYPE_CHECKING:
    from spvcfg._execution import witnesses

Severity = Literal["error", "warning"]
MOST_PER_RULE = 20
Fields = ParamSpec("Fields")
Made = TypeVar("Made")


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


class Assumption(NamedTuple):
    """What the host must see to, for a module to be free of races. `offset` is in bytes."""

    message: str
    offset: int
    source: Source | None


@dataclass(frozen=True)
class Link:
    """A step from a warning back to its cause. `offset` is in bytes."""

    message: str
    offset: int
    source: Source | None


@dataclass(frozen=True)
class Witness:
    """A run that shows a fault.

    `invocations` are local indexes, and `paths` the ids of the blocks that each of them ran.
    `inputs` are those that the fault needs. `subgroup_size` is None if it plays no part.
    `workgroups` has for each invocation how far its workgroup lies from the first that was run.
    """

    invocations: tuple[int, ...]
    workgroup_size: tuple[int, ...]
    subgroup_size: int | None
    inputs: tuple[tuple[str, str], ...]
    element: str | None = None
    paths: tuple[tuple[int, ...], ...] = ()
    workgroups: tuple[tuple[int, ...], ...] = ()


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
        flags = {
            "--strict": self.needs_strict,
            "--portable": self.needs_portable,
            "--unsafe": self.needs_unsafe == "yes",
        }
        return " ".join(["spvcfg fix", *(flag for flag, is_needed in flags.items() if is_needed)])


class Display(NamedTuple):
    """What the formats and the page show of a finding, besides its documented fields."""

    where: str = ""  # such as "in function %4"
    citation: str = ""
    listing: tuple[Row, ...] = ()
    edges: tuple[tuple[int, int], ...] = ()  # the guilty ones, as pairs of block ids
    context: tuple[Link, ...] = ()  # steps that only the page adds to the chain
    hides_offset: bool = False  # the module was compiled from a source, and not kept
    comes_last: bool = False  # the rest of the chain leads up to its first link
    run: "witnesses.Witness | None" = None  # the witness, with all that the page draws of it


class Advice(NamedTuple):
    """What can be done about a finding."""

    fix: FixOffer | None = None
    steps: tuple[str, ...] = ()  # `help`, split into the steps of a repair
    edits: tuple[Edit, ...] = ()  # the same repair, for a program to apply
    other_help: str = ""
    legal_targets: tuple[int, ...] = ()  # the blocks that the guilty branch could go to instead
    rests_on_kill: bool = False  # it would go if `discard` were compiled to a demote


class BaselineKey(NamedTuple):
    """How a baseline recognises a finding."""

    # The mark that a baseline stores, and then those that earlier releases may have stored.
    marks: tuple[str, ...] = ()
    # It lies behind another fault, in another finding's group, or past the first 20 of its rule.
    is_further: bool = False
    # The check already found it in the baseline, and so did not work out its details.
    is_recorded: bool = False


@dataclass(frozen=True)
class Finding:
    """One violation of one rule.

    `offset` is the guilty instruction's, in bytes. `caused_by` is the position, in the report's
    findings, of the one that this probably follows from.

    The fields after `variants` are not public API, and take no part in comparisons.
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
    display: Display = field(default=Display(), repr=False, compare=False)
    advice: Advice = field(default=Advice(), repr=False, compare=False)
    baseline: BaselineKey = field(default=BaselineKey(), repr=False, compare=False)
    # For `not-checked`: a key for the reason, by which the text format groups such findings.
    gap_reason: str = field(default="", repr=False, compare=False)

    @property
    def fixable(self) -> bool:
        """Whether `fix` has a repair for it, and for every error of its function."""
        return self.advice.fix is not None

    def __str__(self) -> str:
        return f"{self.severity}[{self.rule}]: {self.message}"


def _by_keywords(kind: Callable[Fields, Made]) -> Callable[Fields, Made]:
    def make(*_: Fields.args, **fields: Fields.kwargs) -> Made:
        made: Made = object.__new__(kind)  # type: ignore[arg-type]
        object.__setattr__(made, "__dict__", fields)
        return made

    return make


# A frozen class sets each field by a call, which takes three times as long as this. It takes only
# keywords, and a field that is left out has its default from the class.
new_finding = _by_keywords(Finding)
