"""The repair of one function: what has been done to it, and the tools to do more."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

from spvcfg._check.engine import Fault
from spvcfg._check.findings import Ref
from spvcfg._fix.sentences import Names
from spvcfg._fix.steps import Applied, Change, Ids, Local, Step
from spvcfg._ir.nodes import Block, Function, Instruction, RefusedError
from spvcfg._ir.rewriter import Rewriter
from spvcfg._ir.ssa import fits_phi
from spvcfg._module import graph as cfg


@dataclass
class Record:
    """Outlives the rounds. `added` has each new label, with the block that it was split from."""

    function: Ref | None
    trusts_declarations: bool = True
    steps: list[Applied] = field(default_factory=list)
    added: dict[int, int | None] = field(default_factory=dict)
    has_guessed: bool = False
    is_restructured: bool = False


class Job:
    """One remedy, applied to one function. `old` is that function as this round found it."""

    def __init__(
        self, rewriter: Rewriter, function_id: int, record: Record, names: Names, rule: str | None
    ) -> None:
        self.rewriter, self.record, self.names, self.rule = rewriter, record, names, rule
        self.module, self.show, self._id = rewriter.source, names.show, function_id
        self._changes = len(rewriter)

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

    @property
    def has_changed(self) -> bool:
        return len(self.rewriter) > self._changes

    def require_graph(self) -> None:
        if self.old in self.module.lacking_graph:
            raise RefusedError("spvcfg cannot tell where one of its blocks branches to")

    def guilty(self, faults: list[Fault]) -> list[Instruction]:
        places = filter(None, (fault.violation.at for fault in faults))
        return [*map(self.rewriter.module.at, sorted({each.offset for each in places}))]

    def checkpoint(self) -> Callable[[], None]:
        undo, count = self.rewriter.checkpoint(), len(self.record.steps)

        def roll_back() -> None:
            undo()
            del self.record.steps[count:]
            for id in [id for id in self.names.new if id >= self.rewriter.module.bound]:
                self.record.added.pop(id, None)
                del self.names.new[id]

        return roll_back

    def took(self, *steps: Step, unsafe: str | None = None) -> None:
        self.record.steps += (Applied(s, self.rule, self.record.function, unsafe) for s in steps)

    def did(self, change: Change, *operands: int | Ids | str, unsafe: str | None = None) -> None:
        self.took(Local(change, operands), unsafe=unsafe)

    def undefined(self, type_id: int) -> int:
        if not fits_phi(self.rewriter, type_id):
            raise RefusedError(
                f"it needs an undefined value, which the type {self.show(type_id)} cannot have"
            )
        return self.rewriter.undefined(type_id)

    def new_block(self, beside: int, role: str, *body: Instruction) -> Block:
        block = self.rewriter.new_block(self.function, *body)
        self.names.coin(block.id, f"{self.names.stem(beside)}_{role}")
        self.record.added[block.id] = None
        return block
