"""Over which scopes values and blocks may vary. See native/uniformity/analysis.h for how."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator
from itertools import groupby
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from spvcfg._module.code import Instruction
from spvcfg._module.facts import NONE, require_memory
from spvcfg._module.graph import CASE, LOOP, SWITCH, Block, Graph
from spvcfg._module.module import Module
from spvcfg._native import ffi, lib

if TYPE_CHECKING:
    from spvcfg._analysis.witnesses import Witness
    from spvcfg._native import cfg_hazard

Scope = Literal["group", "primitive", "subgroup", "quad"]
GROUP, PRIMITIVE, SUBGROUP, QUAD = lib.CFG_GROUP, lib.CFG_PRIMITIVE, lib.CFG_SUBGROUP, lib.CFG_QUAD
SCOPES: dict[int, Scope] = {
    GROUP: "group",
    PRIMITIVE: "primitive",
    SUBGROUP: "subgroup",
    QUAD: "quad",
}
_MOST_LINKS = 14


class Uniformity:
    """For one entry point, or else for all at once.

    Each answer is the bits of the scopes that vary, or None if no entry point gets there.
    """

    def __init__(self, module: Module, entry: Instruction | None = None, options: int = 0) -> None:
        self._facts = facts = module.facts  # which owns the analyses
        entries: Any = ffi.new("uint32_t[]", len(module.code.settings))
        offsets = [entry.offset] if entry else entries[0 : lib.cfg_entry_kinds(facts, entries)]
        options |= lib.CFG_ALL_BLOCKS | (0 if entry else lib.CFG_ALIKE)
        self._analyses = [lib.cfg_analyse_uniformity(facts, each, options) for each in offsets]
        require_memory(facts)
        self.scopes = 0  # those that the execution models have
        for each in self._analyses:
            self.scopes |= lib.cfg_model_scopes(each)

    def _ask(self, question: int, subject: int) -> int | None:
        found = None
        for each in self._analyses:
            if (scopes := lib.cfg_varying_scopes(each, question, subject)) != NONE:
                found = (found or 0) | scopes & lib.cfg_model_scopes(each)
        return found

    def of_value(self, id: int) -> int | None:
        """Needs the option CFG_ALL_VALUES."""
        return self._ask(lib.CFG_OF_VALUE, id)

    def of_block(self, block: Block) -> int | None:
        return self._ask(lib.CFG_OF_BLOCK, block.number)

    def of_end(self, block: Block) -> int | None:
        """After its calls, which may kill."""
        return self._ask(lib.CFG_OF_END, block.number)

    def of_branch(self, block: Block) -> int | None:
        return self._ask(lib.CFG_OF_BRANCH, block.number)

    def of_iterations(self, header: Block) -> int | None:
        """Whether invocations leave its loop in different iterations."""
        return self._ask(lib.CFG_OF_ITERATIONS, header.number)

    def uniform_over(self, varying: int | None) -> tuple[Scope, ...] | None:
        return None if varying is None else scope_names(self.scopes & ~varying)


def scope_names(bits: int) -> tuple[Scope, ...]:
    return tuple(name for bit, name in SCOPES.items() if bit & bits)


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


def _rows(graph: Graph, accepted: Collection[int]) -> list[cfg_hazard]:
    facts = graph.facts
    blocks: Any = list(accepted)
    found = (
        lib.cfg_find_other_hazards(facts, blocks, len(blocks))
        if blocks
        else lib.cfg_find_hazards(facts)
    )
    require_memory(facts)
    return [found.rows[number] for number in range(found.count)]


def hazards(
    demands: tuple[int, ...], graph: Graph, accepted: Collection[int] = (), layer: int = 0
) -> list[Hazard]:
    """One for each nearest branch; for an operand, one for each source.

    `accepted` has the numbers of the blocks whose terminators are taken to cause no divergence.
    """
    rows = (row for row in _rows(graph, accepted) if row.demand in demands)
    by_cause: dict[tuple[int, int], list[cfg_hazard]] = {}
    for row in sorted(rows, key=lambda row: row.at):
        by_cause.setdefault((row.branch or row.source, row.operand and row.demand), []).append(row)
    return [Hazard(graph, each, layer) for each in by_cause.values()]
