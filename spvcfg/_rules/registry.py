"""What a rule is, what it yields, and the one table that holds them all."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

from spvcfg._execution.hazards import Hazard
from spvcfg._module.code import Instruction
from spvcfg._module.facts import NONE
from spvcfg._module.graph import Block, Edge
from spvcfg._module.indexes import Index, Subject, Symptom
from spvcfg._module.module import Module
from spvcfg._rules.remedies import Remedy, Repair

if TYPE_CHECKING:
    from spvcfg._execution.witnesses import Witness


class Applies(Enum):
    ALL = "every module"
    SHADER = "modules with the Shader capability"
    DECLARED = "every module with merge instructions; a warning without the Shader capability"
    PORTABLE = "shaders under `--portable`, in functions with no other error"
    VALID = "modules with no error, as a warning, since spirv-val does not check it"


class Needs(Enum):
    """A function that lacks this has a fault already, and the rule passes over it."""

    NOTHING = auto()
    EDGES = auto()  # every block's successors can be read
    GRAPH = auto()  # and every label operand names a block of the function


class Bypass(NamedTuple):
    """Control can reach `goal` without passing `avoided`. The way is found only if it is shown."""

    avoided: Block
    goal: Block
    is_structural: bool


class Violation(NamedTuple):
    message: str
    at: Instruction | None  # the guilty instruction
    label: str
    help: str  # keeps every path; the steps of a repair take its place, if there is one
    also: Sequence[tuple[Instruction | None, str]] = ()
    tolerated: bool = False  # by spirv-val, which makes it a warning
    note: str = ""
    edge: Edge | None = None
    bypass: Bypass | None = None
    about: int = 0  # an id; violations about the same one are shown as one
    repair: Repair | None = None  # if not the rule's usual one
    instead: Mapping[Block, str] = {}  # where `edge` might go instead, with what that would mean
    labels: Sequence[int] = ()  # those operands of a merge instruction that it finds fault with
    citation: str = ""  # if not the rule's usual one
    hazard: Hazard | None = None  # whose chain is followed only if it is shown
    witness: "Witness | None" = None
    context: Sequence[tuple[Instruction | None, str]] = ()  # what only the page shows
    mark: Sequence[Instruction | str] = ()  # what a baseline knows it by, if not `at`
    group: Hashable = None  # of execution: those of one rule and group are one mistake
    is_further: bool = False  # another fault of its rule lies in front of it
    comes_last: bool = False  # `also` is in the order of execution, and leads up to `at`

    @property
    def known_by(self) -> Sequence[Instruction | str | None]:
        """What a baseline records. A warning on uniformity is known by its cause."""
        return self.mark or [(self.hazard.branch if self.hazard else None) or self.at]


Violations = Iterator[Violation]
Check = Callable[[Subject, Module], Violations]
Finder = Callable[[Module, str], Iterable[Subject]]  # it is given the rule's id


@dataclass(frozen=True, slots=True)
class Rule:
    id: str
    check: Check[Any]
    subjects: Index[Any]
    spec: str
    applies: Applies
    needs: Needs
    repair: Repair
    rank: int | None
    blames_header: bool
    says: Sequence[str]
    may_say: Sequence[str]
    find: Finder[Any]
    symptom: int
    citation: str


RULES: dict[str, Rule] = {}


def rule(
    subjects: Index[Subject],
    spec: str,
    applies: Applies = Applies.ALL,
    needs: Needs = Needs.NOTHING,
    *,
    repair: Repair,
    symptom: int = Symptom.ANY,
    rank: int | None = None,
    blames_header: bool = False,
    says: Sequence[str] = (),
    may_say: Sequence[str] = (),
    find: Finder[Subject] = lambda module, id: (),
) -> Callable[[Check[Subject]], Check[Subject]]:
    """Register a function as the rule of its name, to be called with each subject of an index.

    Its docstring is the rule's manual; docs/internals/architecture.md gives the form.

    `symptom` spares it the subjects that are in its index for the sake of other rules.
    `repair` is the remedy that `fix` applies, or the reason why there is none.
    `rank` orders folded findings, from the most specific cause to the most remote consequence; a
    rule without one stands alone. `blames_header` means that it finds fault with a declaration,
    which every rule about that construct relies on. `says` has patterns for fragments of
    spirv-val's message, and `may_say` those of other rules that can stand for this one too.
    """

    def register(check: Check[Subject]) -> Check[Subject]:
        id = check.__name__.replace("_", "-")
        RULES[id] = Rule(
            id,
            check,
            subjects,
            spec,
            applies,
            needs,
            repair,
            rank,
            blames_header,
            says,
            may_say,
            find,
            symptom,
            f"SPIR-V specification, section {spec}" if spec[0].isdigit() else spec,
        )
        return check

    return register


# For the rules on headers, constructs and cases, which share their conditions and their repair.
structure_rule = partial(rule, applies=Applies.DECLARED, needs=Needs.GRAPH, repair=Remedy.STRUCTURE)


def execution_rule(
    find: Finder[Subject], spec: str, *, repair: Repair
) -> Callable[[Check[Subject]], Check[Subject]]:
    """For a rule on what a valid module does when it runs. An analysis finds its subjects."""
    no_index = Index[Subject](NONE, NotImplemented, NotImplemented, NotImplemented)
    return rule(no_index, spec, Applies.VALID, repair=repair, find=find)
