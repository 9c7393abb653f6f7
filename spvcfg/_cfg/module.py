"""Everything that a rule may ask about one module."""

from collections.abc import Callable, Hashable, Sequence
from functools import cached_property
from typing import Any, TypeVar

from spvcfg._binary import op
from spvcfg._cfg.calls import Calls
from spvcfg._cfg.cases import Cases, pairs
from spvcfg._cfg.code import Code, Instruction
from spvcfg._cfg.facts import Facts, items, open_facts
from spvcfg._cfg.graph import Block, Function, Graph
from spvcfg._cfg.settings import Settings
from spvcfg._native import lib
from spvcfg._options import DEFAULTS, Options

Key = TypeVar("Key", bound=Hashable)
Value = TypeVar("Value")


class Module:
    def __init__(self, facts: Facts, options: Options) -> None:
        self.facts = facts
        self.options = options
        self.code = Code(facts)
        self.graph = Graph(self.code)
        self.settings = Settings(self.code)
        self.calls = Calls(self.graph, self.settings)
        self._remembered: dict[tuple[object, object], Any] = {}
        self._cases: dict[Block, Cases] = {}
        self._sorted_parents: dict[Block, list[Block]] = {}

    @property
    def noted(self) -> int:
        """Bit i says that index i is not empty."""
        return int(self.facts.noted)

    def index(self, number: int) -> Sequence[int]:
        return items(self.facts.indexes[number])

    def once(self, compute: Callable[[Key], Value], key: Key) -> Value:
        """Compute something once per module, so that many subjects can share it in linear time."""
        if (compute, key) not in self._remembered:
            self._remembered[compute, key] = compute(key)
        result: Value = self._remembered[compute, key]
        return result

    def cases(self, header: Block) -> Cases:
        if header not in self._cases:
            self._cases[header] = Cases(header, self._sorted_parents)
        return self._cases[header]

    def _may_steer(self, unknown: Instruction) -> bool:
        """Whether an unknown instruction might be a new kind of branch or merge instruction."""
        block = self.graph.block_of(unknown)
        if block is None or unknown.end < (block.row.terminator or block.row.end):
            return False
        targets = filter(None, map(self.graph.block_named, unknown.words[1:]))
        return any(target.function is block.function for target in targets)

    @cached_property
    def lacking_edges(self) -> set[Function | None]:
        """The functions in which some block's successors cannot be read."""
        graph, code = self.graph, self.code
        open_blocks = map(graph.block, items(self.facts.indexes[lib.CFG_OPEN_BLOCKS]))
        unreadable = [block.last for block in open_blocks if block.last.is_known]
        unknown = [i for i in code.listed_in(lib.CFG_UNKNOWN) if not i.is_known]
        unreadable += filter(self._may_steer, unknown)
        unreadable += (s for s in code.listed_in(lib.CFG_ODD_SELECTORS) if pairs(s) is None)
        return {graph.function_of(instruction) for instruction in unreadable}

    @cached_property
    def lacking_graph(self) -> set[Function | None]:
        """Those, and the functions with a label operand that names none of their blocks."""
        strays = map(self.code.around, items(self.facts.indexes[lib.CFG_STRAY_TARGETS]))
        return self.lacking_edges | {self.graph.function_of(stray) for stray in strays}

    @cached_property
    def has_graph_definitions(self) -> bool:
        """SPV_ARM_graph puts instructions outside functions."""
        return self.settings.may_have("GraphARM") and any(
            self.code.words[offset] & 0xFFFF == op.GraphARM for offset in self.code.offsets
        )


def open_module(data: bytes, options: Options = DEFAULTS) -> Module:
    return Module(open_facts(data, options), options)
