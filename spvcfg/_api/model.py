"""The read-only objects that `spvcfg.load` returns. docs/api.md is their manual."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, cast

from spvcfg._analysis.edge_kinds import EdgeKind
from spvcfg._analysis.exits import Certainty
from spvcfg._api.uniformity import Uniformity
from spvcfg._base.source import Source
from spvcfg._module import code, graph
from spvcfg._report.report import Report
from spvcfg._views.view import View

ConstructKind = Literal["selection", "switch", "case", "loop", "continue"]


@dataclass(frozen=True)
class Instruction:
    """`operands` has an int for each id, number or enumerant, and a str for each string.

    It leaves out the result type and the result id. `offset` is in bytes.
    """

    opname: str
    opcode: int
    type_id: int | None
    result_id: int | None
    operands: tuple[int | str, ...]
    offset: int
    text: str

    def __str__(self) -> str:
        return self.text


def _decoded(instruction: code.Instruction) -> Instruction:
    def plain(kind: str, value: int | bytes) -> int | str:
        if isinstance(value, int):
            return value
        if kind == "LiteralString":
            return value.partition(b"\0")[0].decode("utf-8", "replace")
        return int.from_bytes(value, "little")

    decoded = instruction.decode()
    type_id = next((value for kind, value in decoded.operands[:1] if kind == "IdResultType"), None)
    rest = decoded.operands[(type_id is not None) + (decoded.result_id is not None) :]
    operands, offset = tuple(plain(*operand) for operand in rest), 4 * instruction.offset
    head = instruction.name, decoded.opcode, type_id, decoded.result_id
    return Instruction(*head, operands, offset, instruction.text())


class Module:
    """A module's functions. It may be invalid; a label that names no block then makes no edge."""

    def __init__(self, view: View) -> None:
        self._view = view

    def __repr__(self) -> str:
        return f"<Module with {len(self._view.functions)} functions>"

    @property
    def version(self) -> tuple[int, int]:
        return self._view.module.settings.version

    @cached_property
    def functions(self) -> tuple[Function, ...]:
        return tuple(Function(self._view, function) for function in self._view.functions)

    @property
    def entry_points(self) -> tuple[Function, ...]:
        return tuple(self.functions[function.number] for function in self._view.entry_points)

    def function(self, key: int | str) -> Function:
        """By id or by name; `"f"` also finds glslang's `"f(vf2;"`. Raises KeyError."""
        return self.functions[self._view.function(key).number]

    def uniformity(self, entry_point: Function | int | str | None = None) -> Uniformity:
        """For one entry point; by default, what holds for all. Raises KeyError."""
        key = entry_point.id if isinstance(entry_point, Function) else entry_point
        return Uniformity(self._view.uniformity(key), self._view.module.graph)

    @property
    def report(self) -> Report:
        """What `validate` says of it, with the default options."""
        return self._view.report


class Function:
    def __init__(self, view: View, inner: graph.Function) -> None:
        self._view, self._inner, self._flow = view, inner, view.flow(inner)

    def __repr__(self) -> str:
        return f"<Function {self._inner}>"

    @property
    def id(self) -> int:
        return self._inner.id

    @property
    def name(self) -> str | None:
        return self._inner.name

    @cached_property
    def blocks(self) -> tuple[Block, ...]:
        """In layout order. A declaration has none."""
        return tuple(Block(self, block) for block in self._inner.blocks)

    @property
    def entry(self) -> Block | None:
        return self.blocks[0] if self.blocks else None

    def block(self, key: int | str) -> Block:
        """By id or by name. Raises KeyError."""
        found = (
            self._inner.graph.block_named(key)
            if isinstance(key, int) and 0 < key < 1 << 32
            else None
        )
        if found and found.function is self._inner:
            return self._wrap(found)
        for block in self.blocks:
            if self._view.is_called(block.id, key):
                return block
        raise KeyError(key)

    @property
    def edges(self) -> tuple[Edge, ...]:
        return tuple(edge for block in self.blocks for edge in block.edges)

    @property
    def constructs(self) -> tuple[Construct, ...]:
        """All of them, each before its children, and siblings in layout order."""
        return tuple(self._constructs.values())

    @property
    def unreachable_regions(self) -> tuple[tuple[Block, ...], ...]:
        """The blocks that no branches lead to from the entry, in connected groups."""
        return tuple(map(self._wrap_all, self._flow.unreachable_regions))

    @property
    def dead_regions(self) -> tuple[tuple[Block, ...], ...]:
        """The reachable blocks that a constant condition or selector cuts off, likewise."""
        return tuple(map(self._wrap_all, self._flow.cut_off_regions))

    def _wrap(self, block: graph.Block) -> Block:
        return self.blocks[block.number - self._inner.block_numbers.start]

    def _wrap_all(self, blocks: Iterable[graph.Block]) -> tuple[Block, ...]:
        return tuple(map(self._wrap, blocks))

    def _maybe(self, block: graph.Block | None) -> Block | None:
        return self._wrap(block) if block else None

    @cached_property
    def _constructs(self) -> dict[graph.Construct, Construct]:
        return {construct: Construct(self, construct) for construct in self._flow.constructs}


class Block:
    """A block that the entry does not lead to dominates, and is dominated by, only itself."""

    def __init__(self, function: Function, inner: graph.Block) -> None:
        self._function, self._inner = function, inner

    def __repr__(self) -> str:
        return f"<Block {self._inner}>"

    @property
    def id(self) -> int:
        return self._inner.id

    @property
    def name(self) -> str | None:
        return self._inner.name

    @property
    def function(self) -> Function:
        return self._function

    @cached_property
    def instructions(self) -> tuple[Instruction, ...]:
        """From the OpLabel to the terminator."""
        return tuple(map(_decoded, self._inner.instructions))

    @property
    def source(self) -> Source | None:
        """Where its terminator came from."""
        return self._function._view.source(self._inner)

    @property
    def successors(self) -> tuple[Block, ...]:
        return self._function._wrap_all(self._inner.successors)

    @property
    def predecessors(self) -> tuple[Block, ...]:
        return self._function._wrap_all(self._inner.predecessors)

    @property
    def edges(self) -> tuple[Edge, ...]:
        """One to each successor."""
        return tuple(Edge(self, target) for target in self.successors)

    @property
    def merge(self) -> Block | None:
        return self._function._maybe(self._inner.merge)

    @property
    def continue_target(self) -> Block | None:
        return self._function._maybe(self._inner.continue_target)

    @property
    def construct(self) -> Construct | None:
        """The innermost construct that holds it."""
        inner = self._inner.innermost
        return self._function._constructs[inner] if inner else None

    @property
    def is_reachable(self) -> bool:
        return self._inner.is_reachable

    @property
    def is_structurally_reachable(self) -> bool:
        return self._inner.is_structurally_reachable

    @property
    def can_run(self) -> bool:
        """Whether it is reachable even when constant conditions and selectors are followed."""
        return self._function._flow.can_run(self._inner)

    @property
    def immediate_dominator(self) -> Block | None:
        return self._function._maybe(self._inner.dominator)

    @property
    def immediate_structural_dominator(self) -> Block | None:
        return self._function._maybe(self._inner.structural_dominator)

    @property
    def immediate_post_dominator(self) -> Block | None:
        return self._function._maybe(self._inner.structural_post_dominator)

    def dominates(self, other: Block) -> bool:
        return other._function is self._function and self._inner.dominates(other._inner)

    def structurally_dominates(self, other: Block) -> bool:
        return other._function is self._function and self._inner.structurally_dominates(
            other._inner
        )

    def post_dominates(self, other: Block) -> bool:
        """In the structural graph, as the specification has it."""
        return other._function is self._function and self._inner.structurally_post_dominates(
            other._inner
        )


@dataclass(frozen=True)
class Edge:
    """A branch edge."""

    source: Block
    target: Block

    @property
    def kind(self) -> EdgeKind:
        return self.source._function._flow.kind(graph.Edge(self.source._inner, self.target._inner))


class Construct:
    """A loop's continue construct is not part of the loop construct, but its sibling."""

    def __init__(self, function: Function, inner: graph.Construct) -> None:
        self._function, self._inner, self._flow = function, inner, function._flow

    def __repr__(self) -> str:
        return f"<Construct {self.kind} at {self._inner.start}>"

    def __contains__(self, block: Block) -> bool:
        return block._function is self._function and block._inner in self._inner

    @property
    def kind(self) -> ConstructKind:
        return cast(ConstructKind, self._inner.kind)

    @property
    def start(self) -> Block:
        return self._function._wrap(self._inner.start)

    @property
    def header(self) -> Block:
        """The block that declares it: a case's switch header, a continue's loop header."""
        return self._function._wrap(self._inner.header)

    @property
    def merge(self) -> Block | None:
        return self.header.merge

    @property
    def parent(self) -> Construct | None:
        inner = self._inner.parent
        return self._function._constructs[inner] if inner else None

    @property
    def children(self) -> tuple[Construct, ...]:
        return tuple(
            self._function._constructs[child] for child in self._flow.children[self._inner]
        )

    @property
    def blocks(self) -> tuple[Block, ...]:
        """In layout order, those of nested constructs included."""
        return self._function._wrap_all(self._flow.blocks_in(self._inner))

    @property
    def exits(self) -> tuple[Edge, ...]:
        """The edges that leave it. Returns and kills are not edges."""
        return tuple(
            Edge(*self._function._wrap_all(e)) for e in self._flow.exits.edges(self._inner)
        )

    @property
    def returns(self) -> Certainty:
        return self._flow.exits.certainty(self._inner, "return")

    @property
    def kills(self) -> Certainty:
        return self._flow.exits.certainty(self._inner, "kill")

    @property
    def breaks_or_continues(self) -> Certainty:
        """To a loop or switch around it; its own breaks and continues are how it ends."""
        return self._flow.exits.certainty(self._inner, "jump")

    @property
    def merge_never_runs(self) -> bool:
        return self._flow.merge_never_runs(self._inner)

    @property
    def never_repeats(self) -> bool:
        """Whether it is a loop that can start, but whose back edge cannot be taken."""
        return self._flow.never_repeats(self._inner)

    @property
    def never_ends(self) -> bool:
        """Whether it is a loop that can start, but in which no break, return or kill can run."""
        return self._flow.never_ends(self._inner)
