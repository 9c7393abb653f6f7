"""Functions, blocks, edges and constructs. Each exists once, so compare them with `is`."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import pairwise
from typing import TYPE_CHECKING, Any, NamedTuple

from spvcfg._base.caching import OnDemand, cached_property
from spvcfg._binary import op
from spvcfg._module.code import Code, Instruction
from spvcfg._module.facts import NONE, integers
from spvcfg._native import ffi, lib

if TYPE_CHECKING:
    from spvcfg._native import cfg_graph

SELECTION, SWITCH, CASE, LOOP, CONTINUE = KINDS = "selection", "switch", "case", "loop", "continue"
_NODE_WORDS = ffi.sizeof("cfg_node") // 4


class _Adjacency:
    def __init__(self, graph: cfg_graph, size: int) -> None:
        self.first = integers(graph.first, size + 1)
        self.to = integers(graph.to, self.first[size])

    def of(self, block: int) -> Sequence[int]:
        return self.to[self.first[block] : self.first[block + 1]]

    def within(self, blocks: range) -> list[list[int]]:
        """A function's own graph, with its entry as 0."""
        starts, entry = self.first[blocks.start : blocks.stop + 1], blocks.start
        base = starts[0]
        targets = [each - entry for each in self.to[base : starts[-1]]]
        return [targets[start - base : end - base] for start, end in pairwise(starts)]


class Graph:
    """Hands out the objects, by the numbers that the C core gave them."""

    def __init__(self, code: Code) -> None:
        self.code = code
        self.facts = code.facts
        functions: dict[int, Any] = OnDemand(partial(Function, self))
        blocks: dict[int, Any] = OnDemand(partial(Block, self))
        constructs: dict[int, Any] = OnDemand(partial(Construct, self))
        functions[NONE] = blocks[NONE] = constructs[NONE] = None
        self.function: Callable[[int], Function] = functions.__getitem__
        self.block: Callable[[int], Block] = blocks.__getitem__
        self.construct: Callable[[int], Construct] = constructs.__getitem__
        self.maybe_block: Callable[[int], Block | None] = self.block
        self.maybe_construct: Callable[[int], Construct | None] = self.construct

    @cached_property
    def successors(self) -> _Adjacency:
        return _Adjacency(self.facts.successors, self.facts.block_count)

    @cached_property
    def predecessors(self) -> _Adjacency:
        return _Adjacency(self.facts.predecessors, self.facts.block_count)

    @cached_property
    def parameters(self) -> list[int]:
        return self.code.offsets_with([op.FunctionParameter])

    @property
    def functions(self) -> list[Function]:
        return [self.function(number) for number in range(self.facts.function_count)]

    @property
    def blocks(self) -> Iterator[Block]:
        return map(self.block, range(self.facts.block_count))

    def column(self, field: str) -> Sequence[int]:
        """One field of every block's node, for searches that pass thousands of blocks."""
        words = integers(self.facts.nodes, _NODE_WORDS * self.facts.block_count)
        return words[ffi.offsetof("cfg_node", field) // 4 :: _NODE_WORDS]

    def labels(self, function: Function) -> list[int]:
        """The ids of its blocks, without making the blocks."""
        words = self.code.words
        return [words[at + 1] for at in self.code.block_bounds(function.number)[:-1]]

    def preorder(self, is_structural: bool) -> Sequence[int]:
        """Each block's number in a dominator tree, or NONE; see `Block.subtree`."""
        tree = self.facts.structural_dominators if is_structural else self.facts.dominators
        return integers(tree, 3 * self.facts.block_count)[1::3]

    def edge(self, number: int) -> Edge:
        edges = self.successors
        return Edge(self.block(bisect_right(edges.first, number) - 1), self.block(edges.to[number]))

    def block_of(self, instruction: Instruction | None) -> Block | None:
        if instruction is None:
            return None
        return self.block(lib.cfg_block_at(self.facts, instruction.offset))

    def function_of(self, instruction: Instruction | None) -> Function | None:
        if instruction is None:
            return None
        return self.function(lib.cfg_function_at(self.facts, instruction.offset))

    def block_named(self, id: int) -> Block | None:
        return self.maybe_block(lib.cfg_block_named(self.facts, id))

    def function_named(self, id: int) -> Function | None:
        start = self.code.definition(id)
        return self.function_of(start) if start and start.opcode == op.Function else None


class Function:
    def __init__(self, graph: Graph, number: int) -> None:
        row = graph.facts.functions[number]
        self.graph = graph
        self.number = number
        self.start = Instruction(graph.code, row.start)
        self.id = self.start.result
        self.end = row.end
        self.has_end = bool(row.has_end)
        self.block_numbers = range(row.first_block, row.first_block + row.block_count)

    def __str__(self) -> str:
        return self.graph.code.show(self.id)

    @property
    def blocks(self) -> Iterator[Block]:
        return map(self.graph.block, self.block_numbers)

    @property
    def has_body(self) -> bool:
        return bool(self.block_numbers)

    @property
    def entry(self) -> Block:
        return self.graph.block(self.block_numbers[0])

    @property
    def name(self) -> str | None:
        return self.graph.code.names.get(self.id)

    @cached_property
    def has_its_parameters(self) -> bool:
        """Whether they are those of its type, wherever they stand."""
        code = self.graph.code
        signature = code.definition(self.start.function_type)
        found = self.graph.parameters
        mine = found[bisect_right(found, self.start.offset) : bisect_right(found, self.end - 1)]
        types = [code.words[at + 1] for at in mine]
        return types == list(signature.parameter_types if signature else ())

    @property
    def return_type(self) -> int:
        return self.start.result_type


class Block:
    def __init__(self, graph: Graph, number: int) -> None:
        self.graph = graph
        self.number = number
        self.row = row = graph.facts.blocks[number]
        self.node = graph.facts.nodes[number]
        self.id = graph.code.words[row.start + 1]
        self.function = graph.function(row.function)
        self._shown = ""

    def __format__(self, spec: str = "") -> str:
        if not self._shown:
            self._shown = self.graph.code.show(self.id)
        return self._shown

    __str__ = __format__

    @cached_property
    def short(self) -> str:
        return self.graph.code.short(self.id)

    @property
    def name(self) -> str | None:
        return self.graph.code.names.get(self.id)

    @property
    def is_entry(self) -> bool:
        return self.number == self.function.block_numbers[0]

    # Instructions

    @property
    def instructions(self) -> Iterator[Instruction]:
        return self.graph.code.between(self.row.start, self.row.end)

    @cached_property
    def label(self) -> Instruction:
        return Instruction(self.graph.code, self.row.start)

    @cached_property
    def last(self) -> Instruction:
        """The terminator, if the block has one."""
        if self.row.terminator:
            return Instruction(self.graph.code, self.row.terminator)
        return self.graph.code.around(self.row.end - 1)

    @property
    def is_terminated(self) -> bool:
        return bool(self.row.terminator)

    @cached_property
    def merge_instruction(self) -> Instruction | None:
        return Instruction(self.graph.code, self.row.merge) if self.row.merge else None

    def holds(self, opcode: int) -> bool:
        words, at, end = self.graph.code.words, self.row.start, self.row.end
        while at < end and words[at] & 0xFFFF != opcode:
            at += words[at] >> 16
        return at < end

    @property
    def declaration(self) -> Instruction:
        """The instruction to show for the block's role as a header."""
        return self.merge_instruction or self.label

    # The plain graph

    @cached_property
    def successors(self) -> list[Block]:
        return [*map(self.graph.block, self.graph.successors.of(self.number))]

    @property
    def edges(self) -> list[Edge]:
        return [Edge(self, target) for target in self.successors]

    def first_successors(self, most: int) -> list[Block]:
        """Without paying each time for all of a large switch's."""
        return self.successors[:most]

    @property
    def predecessors(self) -> Iterator[Block]:
        return map(self.graph.block, self.graph.predecessors.of(self.number))

    @property
    def predecessor_count(self) -> int:
        return len(self.graph.predecessors.of(self.number))

    @cached_property
    def predecessor_ids(self) -> frozenset[int]:
        return frozenset(parent.id for parent in self.predecessors)

    @cached_property
    def back_edge_targets(self) -> frozenset[int]:
        edges, is_back = self.graph.successors, self.graph.facts.is_back_edge
        numbers = range(edges.first[self.number], edges.first[self.number + 1])
        return frozenset([edges.to[edge] for edge in numbers if is_back[edge]])

    @property
    def latches(self) -> Iterator[Block]:
        """The sources of the back edges that end here."""
        return (parent for parent in self.predecessors if self.number in parent.back_edge_targets)

    # Dominance

    @property
    def is_reachable(self) -> bool:
        return self.graph.facts.dominators[self.number].enter != NONE

    @property
    def is_structurally_reachable(self) -> bool:
        """Whether the entry leads here, if only by merge and continue edges."""
        return self.node.rank != NONE

    @property
    def rank(self) -> int:
        return self.node.rank

    @property
    def dominator(self) -> Block | None:
        return self.graph.maybe_block(self.graph.facts.dominators[self.number].parent)

    @property
    def structural_dominator(self) -> Block | None:
        return self.graph.maybe_block(self.graph.facts.structural_dominators[self.number].parent)

    @property
    def structural_post_dominator(self) -> Block | None:
        return self.graph.maybe_block(self.graph.facts.post_dominators[self.number].parent)

    @property
    def subtree(self) -> range:
        """The numbers, in the structural dominator tree's pre-order, of the blocks it dominates."""
        node = self.graph.facts.structural_dominators[self.number]
        return range(node.enter, node.leave)

    def dominates(self, other: Block) -> bool:
        tree = self.graph.facts.dominators
        return self is other or bool(lib.cfg_is_ancestor(tree, self.number, other.number))

    def structurally_dominates(self, other: Block) -> bool:
        tree = self.graph.facts.structural_dominators
        return lib.cfg_is_ancestor(tree, self.number, other.number) != 0

    def structurally_post_dominates(self, other: Block) -> bool:
        tree = self.graph.facts.post_dominators
        return bool(lib.cfg_is_ancestor(tree, self.number, other.number))

    def leads_to(self, dominated: Block) -> bool:
        """Whether branches alone lead from here to a block that this one structurally dominates."""
        return self.node.region == dominated.node.region

    # Structure

    @property
    def merge(self) -> Block | None:
        return self.graph.maybe_block(self.node.merge)

    @property
    def continue_target(self) -> Block | None:
        return self.graph.maybe_block(self.node.continue_target)

    @property
    def latch(self) -> Block | None:
        """Of several, the one that fits the continue target best."""
        return self.graph.maybe_block(self.node.latch)

    @property
    def merge_of(self) -> Block | None:
        return self.graph.maybe_block(self.node.merge_of)

    @property
    def continue_of(self) -> Block | None:
        return self.graph.maybe_block(self.node.continue_of)

    @property
    def is_loop_header(self) -> bool:
        return self.graph.code.words[self.row.merge] & 0xFFFF == op.LoopMerge

    @property
    def is_declared(self) -> bool:
        """Whether some header names it as merge block or continue target."""
        return bool(self.node.roles & (lib.CFG_MERGE_BLOCK | lib.CFG_CONTINUE_TARGET))

    @property
    def is_switch_target(self) -> bool:
        return bool(self.node.roles & lib.CFG_SWITCH_TARGET)

    @property
    def heads(self) -> Construct | None:
        return self.graph.maybe_construct(self.node.heads)

    @property
    def innermost(self) -> Construct | None:
        return self.graph.maybe_construct(self.node.innermost)


class Edge(NamedTuple):
    """A branch edge."""

    source: Block
    target: Block

    @property
    def branch(self) -> Instruction:
        return self.source.last

    @property
    def is_back(self) -> bool:
        return self.target.number in self.source.back_edge_targets


class Construct:
    """`header` declares it; `start` is its first block, which differs for cases and continues."""

    def __init__(self, graph: Graph, number: int) -> None:
        self.graph = graph
        self.number = number
        self.row = graph.facts.constructs[number]
        self.kind = KINDS[self.row.kind]
        self.start = graph.block(self.row.start)
        self.header = graph.block(self.row.header)

    def __str__(self) -> str:
        noun = "continue construct" if self.kind == CONTINUE else self.kind
        return f"the {noun} at {self.start}"

    def __contains__(self, block: Block) -> bool:
        return bool(lib.cfg_contains(self.graph.facts, self.number, block.number))

    @property
    def parent(self) -> Construct | None:
        return self.graph.maybe_construct(self.graph.facts.construct_tree[self.number].parent)

    @property
    def loop(self) -> Construct | None:
        """The nearest loop around it, counting that loop's continue construct."""
        return self.graph.maybe_construct(self.row.loop)

    @property
    def switch(self) -> Construct | None:
        """The nearest switch around it, unless a loop lies between."""
        return self.graph.maybe_construct(self.row.breakable)

    @property
    def continuing(self) -> Construct | None:
        """The nearest continue construct around it."""
        return self.graph.maybe_construct(self.row.continuing)

    @cached_property
    def exits(self) -> dict[Block, Construct]:
        """Where a leaving branch may go, each with the construct that it ends or continues."""
        header, loop, switch = self.header, self.loop, self.switch
        if self.kind == CASE:
            return header.heads.exits if header.heads else {}
        loop = self if self.kind in (LOOP, CONTINUE) else loop
        switch = self if self.kind == SWITCH else switch
        may = lib.cfg_exits(self.row.kind, lib.CFG_MAY_ANYTHING, 0)
        exits: dict[Block | None, Construct] = {}
        for exit_kind, owner, goal in (
            (lib.CFG_MAY_MERGE, self, header.merge),
            (lib.CFG_MAY_LEAVE_SWITCH, switch, switch.header.merge if switch else None),
            (lib.CFG_MAY_BREAK, loop, loop.header.merge if loop else None),
            (lib.CFG_MAY_CONTINUE, loop, loop.header.continue_target if loop else None),
            (lib.CFG_MAY_REPEAT, self, header),
        ):
            if owner and may & exit_kind:
                exits.setdefault(goal, owner)
        return {block: owner for block, owner in exits.items() if block}
