"""Everything that a rule may ask about one module."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from operator import itemgetter
from typing import TYPE_CHECKING, Any, TypeVar

from spvcfg._base.caching import cached_property
from spvcfg._base.options import DEFAULTS, Options
from spvcfg._binary import op
from spvcfg._binary.words import BIG_MAGIC, HEADER_WORDS
from spvcfg._module import indexes
from spvcfg._module.calls import Calls
from spvcfg._module.cases import Cases, pairs
from spvcfg._module.code import Code, Instruction
from spvcfg._module.facts import Screening, find_shapes, open_facts, screen
from spvcfg._module.gaps import Gap, Reason
from spvcfg._module.graph import Block, Function, Graph
from spvcfg._module.host import Host
from spvcfg._module.indexes import Index, Subject
from spvcfg._module.settings import Settings
from spvcfg._native import lib

if TYPE_CHECKING:
    from spvcfg._native import cfg_module

Key = TypeVar("Key", bound=Hashable)
Value = TypeVar("Value")


# The bits of `Module.noted` without which no function lacks its edges, or its graph.
_MAY_LACK_EDGES = 1 << lib.CFG_OPEN_BLOCKS | 1 << lib.CFG_UNKNOWN | 1 << lib.CFG_ODD_SELECTORS
MAY_LACK_GRAPH = _MAY_LACK_EDGES | 1 << lib.CFG_STRAY_TARGETS
_SUBJECT = itemgetter(0)


def _no_line(offset: int) -> None:
    return None


def _no_text(offset: int) -> str:
    return ""


class Module:
    def __init__(
        self, data: bytes, facts: cfg_module, options: Options, is_filtered: bool = True
    ) -> None:
        self.data = data
        self.is_big_endian = data.startswith(BIG_MAGIC)
        self._is_filtered = is_filtered
        self.noted = facts.noted if is_filtered else -1  # bit i: index i has subjects
        self.symptoms = lib.cfg_all_symptoms(facts) if is_filtered else -1  # of those subjects
        self.facts = facts
        self.options = options
        self.code = Code(facts)
        self.graph = Graph(self.code)
        self.settings = Settings(self.code)
        self.line_of: Callable[[int], int | None] = _no_line  # in assembly text
        self.assembly_line: Callable[[int], str] = _no_text  # if it came from text
        self.is_excerpt = False  # then all but some blocks or functions is made up
        self._remembered: dict[tuple[object, object], Any] = {}
        self._sorted_parents: dict[Block, list[Block]] = {}
        self.simulation = lib.CFG_NOTHING_TO_SIMULATE  # the worst `cfg_outcome` so far
        self.races = lib.CFG_NO_VERDICT  # a `cfg_verdict`
        self.gaps: dict[Gap, None] = {}  # in the order in which they were noted
        # By rule, once a check has found them all, so that a repair need not look again.
        self.known_errors: Mapping[str, Sequence[Any]] | None = None
        if options.spec:
            self.host.set(options.spec)

    @cached_property
    def calls(self) -> Calls:
        return Calls(self.graph, self.settings)

    @cached_property
    def host(self) -> Host:
        return Host(self.code)

    @cached_property
    def screening(self) -> Screening:
        """Of a module that is valid, or whose errors a baseline may accept."""
        return screen(self.facts, self.options)

    def note_gap(self, reason: Reason, at: int = 0, entry: int = 0, subject: str = "") -> None:
        self.gaps[Gap(reason, at, entry, subject)] = None

    def unfiltered(self) -> Module:
        """The same module, with every subject shown to every rule. See indexes.py."""
        module = Module(self.data, self.facts, self.options, is_filtered=False)
        module.code.copy_tables()
        return module

    def subjects(self, index: Index[Subject]) -> Iterable[Subject]:
        if not self._is_filtered:
            return index.whole(self.graph)
        if self.noted >> index.number & 1 or (
            index is indexes.ODD_SHAPES and self.once(find_shapes, self.facts)  # made on demand
        ):
            return map(_SUBJECT, index.listed(self.graph, indexes.Symptom.ANY))
        return ()

    def suspects(self, index: Index[Subject], wanted: int) -> Iterable[tuple[Subject, int]]:
        """The subjects that have one of the wanted symptoms, each with all of its own."""
        if self._is_filtered:
            return index.listed(self.graph, wanted) if wanted & self.symptoms else ()
        return ((subject, -1) for subject in index.whole(self.graph))

    def changed_to(self, data: bytes, options: Options | None = None) -> Module:
        """A later form of this module. What both declare alike is not worked out again."""
        later = open_module(data, options or self.options)
        end = self.code.preamble_end
        span = slice(4 * HEADER_WORDS, 4 * end)
        if end == later.code.preamble_end and data[span] == self.data[span]:
            later.settings.take_over(self.settings)
            later.code.take_names_of(self.code)
        return later

    def once(self, compute: Callable[[Key], Value], key: Key) -> Value:
        """Compute something once per module, so that many subjects can share it in linear time."""
        both = compute, key
        if both not in self._remembered:
            self._remembered[both] = compute(key)
        result: Value = self._remembered[both]
        return result

    def cases(self, header: Block) -> Cases:
        return self.once(self._cases, header)

    def _cases(self, header: Block) -> Cases:
        return Cases(header, self._sorted_parents)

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
        if not self.noted & _MAY_LACK_EDGES:
            return set()
        open_blocks = (b for b in self.subjects(indexes.OPEN_BLOCKS) if not b.is_terminated)
        unreadable = [block.last for block in open_blocks if block.last.is_known]
        unknown = [i for i in self.subjects(indexes.UNKNOWN) if not i.is_known]
        unreadable += filter(self._may_steer, unknown)
        unreadable += (s for s in self.subjects(indexes.ODD_SELECTORS) if pairs(s) is None)
        return {self.graph.function_of(instruction) for instruction in unreadable}

    @cached_property
    def lacking_graph(self) -> set[Function | None]:
        """Those, and the functions with a label operand that names none of their blocks."""
        if not self.noted & MAY_LACK_GRAPH:
            return set()
        found = set(self.lacking_edges)
        for use in self.subjects(indexes.STRAY_TARGETS):
            function, target = (
                self.graph.function_of(use.instruction),
                self.graph.block_named(use.id),
            )
            if not target or target.function is not function:
                found.add(function)
        return found

    @cached_property
    def has_comments(self) -> bool:
        """Whether its embedded source may have a `spvcfg: ignore` comment."""
        return self.is_big_endian or b"spvcfg" in self.data.lower()

    @property
    def may_accept(self) -> bool:
        """Whether a comment or a baseline may accept some of its warnings."""
        return self.options.has_baseline or self.has_comments or self.code.spelling is not None

    @cached_property
    def has_graph_definitions(self) -> bool:
        """SPV_ARM_graph puts instructions outside functions."""
        return self.settings.may_have("GraphARM") and any(
            self.code.words[offset] & 0xFFFF == op.GraphARM for offset in self.code.offsets
        )


def open_module(data: bytes, options: Options = DEFAULTS) -> Module:
    return Module(data, open_facts(data, options), options)
