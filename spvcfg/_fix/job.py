"""The repair of one function: what has been done to it, and the tools to do more."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from spvcfg._base.caching import cached_property
from spvcfg._check.engine import Fault
from spvcfg._fix.rewriting import fits_phi
from spvcfg._fix.sentences import Names
from spvcfg._fix.steps import Applied, Change, Ids, Local, Step
from spvcfg._ir.nodes import Block, Function, Instruction, RefusedError
from spvcfg._ir.rewriter import Rewriter
from spvcfg._module import graph as cfg
from spvcfg._report.findings import Ref

NO_GRAPH = "spvcfg cannot tell where one of its blocks branches to"


@dataclass
class Record:
    """Outlives the stages. `added` has each new label, with the input's block that it continues."""

    function: Ref | None
    steps: list[Applied] = field(default_factory=list)
    added: dict[int, int | None] = field(default_factory=dict)

    def has_had(self, change: Change) -> bool:
        return any(type(each.step) is Local and each.step.change is change for each in self.steps)

    def note_added(self, added: Mapping[int, int | None]) -> None:
        earlier = self.added.get
        self.added |= {new: old and (earlier(old) or old) for new, old in added.items()}


class Job:
    """One stage, applied to one function. `old` is that function as this stage found it."""

    def __init__(
        self, rewriter: Rewriter, function_id: int, record: Record, names: Names, rule: str | None
    ) -> None:
        self.rewriter, self.record, self.names, self.rule = rewriter, record, names, rule
        self.module, self.show, self._id = rewriter.source, names.show, function_id
        self.steps: list[Applied] = []

    @cached_property
    def old(self) -> cfg.Function:
        function = self.module.graph.function_named(self._id)
        assert function
        return function

    @cached_property
    def function(self) -> Function:
        run = self.rewriter.at(self.old.start).run
        assert run and run.function
        return run.function

    def guilty(self, faults: list[Fault]) -> list[Instruction]:
        places = filter(None, (fault.violation.at for fault in faults))
        return [*map(self.rewriter.module.at, sorted({each.offset for each in places}))]

    def took(self, step: Step, unsafe: str | None = None) -> None:
        self.steps.append(Applied(step, self.rule, self.record.function, unsafe))

    def did(self, change: Change, *operands: int | Ids | str, unsafe: str | None = None) -> None:
        self.took(Local(change, operands), unsafe)

    def undefined(self, type_id: int) -> int:
        if not fits_phi(self.module, type_id):
            raise RefusedError(
                f"it needs an undefined value, which the type {self.show(type_id)} cannot have"
            )
        return self.rewriter.undefined(type_id)

    def new_block(self, beside: int, role: str, *body: Instruction) -> Block:
        block = self.rewriter.new_block(self.function, *body)
        self.names.coin(block.id, role, beside)
        self.record.added[block.id] = None
        return block
