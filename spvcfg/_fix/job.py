"""The repair of one function: what has been done to it, and the tools to do more."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, NamedTuple

from spvcfg._base.text import printable
from spvcfg._binary import op
from spvcfg._cfg import graph as cfg
from spvcfg._cfg.code import Code
from spvcfg._check.engine import Fault
from spvcfg._check.findings import Ref
from spvcfg._ir.nodes import Block, Function, Instruction, RefusedError
from spvcfg._ir.rewriter import Rewriter
from spvcfg._ir.ssa import fits_phi

_ROLES = {
    op.TypeBool: "bool",
    op.TypeInt: "uint",
    op.Constant: "uint",
    op.ConstantTrue: "true",
    op.ConstantFalse: "false",
    op.Undef: "undefined",
    op.Phi: "value",
}


class Cause(NamedTuple):
    """What a change shows to have been wrong, and at which block. A headline can lead with it."""

    kind: Literal["missing", "declaration", "irreducible", "order", "jump"]
    label: int
    words: str = ""


@dataclass(frozen=True)
class Repair:
    """One change, as an instruction to follow.

    `rule` is the finding that it answers, or None if it only prunes. `unsafe` says why it needs
    `unsafe=True`, or is None.
    """

    rule: str | None
    message: str
    function: Ref | None
    unsafe: str | None = None
    _cause: Cause | None = field(default=None, repr=False, compare=False)


class Names:
    """Ids as sentences name them. In assembly text, new ones get names that say what they are."""

    def __init__(self, code: Code) -> None:
        self._code = code
        self._taken = set((code.spelling or {}).values())
        self.new: dict[int, str] = {}

    def coin(self, id: int, role: str) -> str:
        name = role if role not in self._taken else f"{role}_{id}"
        while name in self._taken:
            name += "_"
        self._taken.add(name)
        self.new[id] = name
        return name

    def name_the_rest(self, code: Code, first: int) -> None:
        for id in range(first, code.words[3]):
            if id not in self.new and (definition := code.definition(id)):
                role = _ROLES.get(definition.opcode, "again")
                self.coin(
                    id,
                    f"{role}_{definition.words[3]}"
                    if role == "uint" and definition.type_id
                    else role,
                )

    def show(self, id: int) -> str:
        is_named = id in self.new and self._code.spelling is not None
        return f"%{self.new[id]}" if is_named else self._code.show(id)

    def stem(self, id: int) -> str:
        """For the name of something new that belongs to this id."""
        name = self.new.get(id) or (self._code.spelling or {}).get(id, str(id))
        return f"_{name}" if name.isdigit() else name[:40]


@dataclass
class Record:
    """Outlives the rounds. `added` has each new label, with the block that it was split from."""

    function: Ref | None
    trusts_declarations: bool = True
    repairs: list[Repair] = field(default_factory=list)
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
        undo, count = self.rewriter.checkpoint(), len(self.record.repairs)

        def roll_back() -> None:
            undo()
            del self.record.repairs[count:]
            for id in [id for id in self.names.new if id >= self.rewriter.module.bound]:
                self.record.added.pop(id, None)
                del self.names.new[id]

        return roll_back

    def did(self, message: str, unsafe: str | None = None, cause: Cause | None = None) -> None:
        repair = Repair(self.rule, printable(message), self.record.function, unsafe, cause)
        self.record.repairs.append(repair)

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
