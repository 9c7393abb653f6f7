"""The instructions that need something to be uniform where it may vary, and why it may."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator
from itertools import groupby
from typing import TYPE_CHECKING, Any, NamedTuple

from spvcfg._module.code import Instruction
from spvcfg._module.facts import require_memory
from spvcfg._module.graph import CASE, LOOP, SWITCH, Block, Graph
from spvcfg._native import ffi, lib

if TYPE_CHECKING:
    from spvcfg._execution.witnesses import Witness
    from spvcfg._native import cfg_hazard

_MOST_LINKS = 14


class Link(NamedTuple):
    """A step on the way back from a hazard: a `cfg_step`, and for an exit its `cfg_exit`."""

    step: int
    at: Instruction
    exit: int


def _is_loop_test(block: Block | None) -> bool:
    loop = block.innermost if block else None
    return bool(block and loop and loop.kind == LOOP and loop.header.merge in block.successors)


def _stands_for_return(exit_at: Block | None) -> bool:
    """Inliners turn a return into a break from a switch that has only a default."""
    construct = exit_at.innermost if exit_at else None
    while construct and construct.kind != SWITCH:
        construct = construct.parent if construct.kind == CASE else construct.switch
    return bool(construct and len(construct.header.first_successors(2)) == 1)


class Hazard:
    """An instruction that wants something uniform, with the others that share its cause."""

    def __init__(self, graph: Graph, rows: list[cfg_hazard], layer: int = 0) -> None:
        self._graph, self._rows, first, code = graph, rows, rows[0], graph.code
        self.layer = layer  # how many nearer causes of the same divergence there are
        self.demand, self.scope, self.exit = first.demand, first.scope, first.exit
        self.at, self.operand = Instruction(code, first.at), first.operand
        self.branch, self.exit_at, self.source = (
            Instruction(code, at) if at else None
            for at in (first.branch, first.exit_at, first.source)
        )
        if self.exit == lib.CFG_OWN_MERGE and _is_loop_test(graph.block_of(self.branch)):
            self.exit = lib.CFG_LOOP_BREAK
        if self.exit == lib.CFG_SWITCH_BREAK and _stands_for_return(graph.block_of(self.exit_at)):
            self.exit = lib.CFG_RETURN
        self.model = Instruction(code, first.entry).execution_model
        self.is_coarse = bool(lib.cfg_is_coarse(first.analysis))
        self.operands = sorted({row.operand for row in rows})
        self.others = sorted({row.at for row in rows} - {self.at.offset})  # offsets
        self.witness: Witness | None = None

    @property
    def offsets(self) -> set[int]:
        return {row.at for row in self._rows}

    @property
    def demands(self) -> list[tuple[int, int, int]]:
        """Each instruction's offset, scope and operand."""
        return [(row.at, row.scope, row.operand) for row in self._rows]

    def show(self, at: int, witness: Witness) -> None:
        """Puts first the instruction at which a run diverged."""
        self.at, self.witness = Instruction(self.at.code, at), witness
        self.others = sorted(self.offsets - {at})

    def without(self, is_accepted: Callable[[Instruction], bool]) -> Hazard | None:
        rows = [row for row in self._rows if not is_accepted(Instruction(self.at.code, row.at))]
        if len(rows) == len(self._rows):
            return self
        return Hazard(self._graph, rows, self.layer) if rows else None

    def by_instruction(self) -> Iterator[Hazard]:
        for place, (_, rows) in enumerate(groupby(self._rows, lambda row: row.at)):
            yield Hazard(self._graph, list(rows), self.layer + bool(place))

    def chain(self) -> list[Link]:
        """This takes time in proportion to the way, so ask only for what is shown."""
        links: Any = ffi.new("cfg_link[]", _MOST_LINKS)
        row: Any = ffi.addressof(self._rows[0])  # type: ignore[arg-type]
        found = links[0 : lib.cfg_hazard_chain(row, links, _MOST_LINKS)]
        return [
            Link(step, Instruction(self.at.code, at), self.exit if is_own else exit)
            for step, at, exit in ((each.step, each.at, each.exit) for each in found)
            for is_own in [at == self._rows[0].exit_at and exit == self._rows[0].exit]
        ]


def hazard_rows(
    demands: tuple[int, ...], graph: Graph, accepted: Collection[int] = ()
) -> list[cfg_hazard]:
    """In the module's order.

    `accepted` has the numbers of the blocks whose terminators are taken to cause no divergence.
    """
    facts = graph.facts
    blocks: Any = list(accepted)
    found = (
        lib.cfg_find_other_hazards(facts, blocks, len(blocks))
        if blocks
        else lib.cfg_find_hazards(facts)
    )
    require_memory(facts)
    rows = (found.rows[number] for number in range(found.count))
    return sorted((row for row in rows if row.demand in demands), key=lambda row: row.at)


def hazards(
    demands: tuple[int, ...], graph: Graph, accepted: Collection[int] = (), layer: int = 0
) -> list[Hazard]:
    """One for each nearest branch; for an operand, one for each source."""
    by_cause: dict[tuple[int, int], list[cfg_hazard]] = {}
    for row in hazard_rows(demands, graph, accepted):
        by_cause.setdefault((row.branch or row.source, row.operand and row.demand), []).append(row)
    return [Hazard(graph, each, layer) for each in by_cause.values()]
