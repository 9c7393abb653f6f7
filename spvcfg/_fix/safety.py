"""Finds the instructions for which a repair may change who runs them together.

Every invocation keeps its path, but structure also says where they reconverge. That is harmless
where no branch is divergent, and where they reconverge as early as the graph allows. Four things
are not: a declaration that changes, a new loop with several places at which it could end, a header
with several back edges, and a join that is no merge block.
"""

from collections.abc import Iterator, Mapping
from enum import Enum
from functools import cache, partial
from typing import NamedTuple

from spvcfg._analysis.convergence import Need, Sensitive, sensitive_instructions
from spvcfg._analysis.digraph import Digraph
from spvcfg._analysis.live_blocks import taken_successors
from spvcfg._analysis.uniformity import SUBGROUP, Uniformity
from spvcfg._base.caching import cached_property
from spvcfg._module.facts import NONE
from spvcfg._module.graph import CASE, LOOP, SELECTION, Block, Construct, Function
from spvcfg._module.module import Module
from spvcfg._native import lib

_ANY_SCOPE = -1
_DECLARED = lib.CFG_MERGE_BLOCK | lib.CFG_CONTINUE_TARGET

_MOST_HEADERS = 32


class Why(Enum):
    REDECLARED = "it changes the constructs around {}"
    LOOP_END = "only the source can say whether the loop ends ahead of {}"
    SHARED_HEADER = "only the source can say whether the back edges around {} are of one loop"
    LATE_RECONVERGENCE = "invocations that diverge do not reconverge ahead of {}"


def _is_opaque(module: Module) -> bool:
    """What the analysis cannot see into may vary."""
    has_imports = any(not function.has_body for function in module.graph.functions)
    return has_imports or bool(module.facts.tables.unknown.count)


def _merges(function: Function) -> list[tuple[int, int]]:
    """Each block's label, with that of its merge block or 0."""
    numbers, labels = function.block_numbers, function.graph.labels(function)
    merges = function.graph.column("merge")[numbers.start : numbers.stop]
    named = [0 if merge == NONE else labels[merge - numbers.start] for merge in merges]
    return list(zip(labels, named, strict=True))


class _Divergence:
    """Where invocations of one scope may diverge in the repaired module. In doubt, they do."""

    def __init__(self, after: Module, scope: int) -> None:
        self._facts, self._scope = after.once(Uniformity, after), scope
        self._is_opaque = after.once(_is_opaque, after)

    def _varies(self, scopes: int | None) -> bool:
        return self._is_opaque or scopes is None or bool(scopes & self._scope)

    def before_end_of(self, block: Block) -> bool:
        return self._varies(self._facts.of_end(block))

    def at(self, block: Block) -> bool:
        return self._varies(self._facts.of_branch(block)) and len(taken_successors(block)) > 1

    def by_iterations(self, header: Block) -> bool:
        return self._varies(self._facts.of_iterations(header))


class _Comparison:
    """One function before and after. `split_from` has each new label, with its origin."""

    def __init__(
        self,
        old: Function,
        after: Module,
        split_from: Mapping[int, int | None],
        scope: int,
        barriers: Mapping[int, int],
    ) -> None:
        self.old, self._named, self._split_from = old, after.graph.block_named, split_from
        self.new, self.divergence = (
            after.graph.function_named(old.id) or old,
            _Divergence(after, scope),
        )
        self._barriers = barriers
        self._numbers: dict[tuple[int, str, int], int] = {}
        self._nests: dict[bool, dict[Construct | None, int]] = {False: {None: 0}, True: {None: 0}}

    def now(self, block: Block) -> Block | None:
        found = self._named(block.id)
        return found if found and found.is_reachable else None

    def _block(self, place: int) -> Block:
        return self.old.graph.block(self.old.block_numbers[place])

    def _origin(self, block: Block) -> int:
        return self._split_from.get(block.id) or block.id

    @cached_property
    def _divergent_headers(self) -> set[int]:
        """A selection is divergent by its own branch, and a loop or switch by any in it."""
        found, seen = set[int](), set[Construct]()
        first, block_at = self.new.graph.successors.first, self.new.graph.block
        forks = [block_at(n) for n in self.new.block_numbers if first[n + 1] - first[n] > 1]
        for fork in filter(self.divergence.at, (b for b in forks if b.is_reachable)):
            found.add(self._origin(fork))
            for block in (fork, self.old.graph.block_named(self._origin(fork))):
                construct = block.innermost if block else None
                while construct and construct not in seen:
                    seen.add(construct)
                    if construct.kind != SELECTION:
                        found.add(self._origin(construct.header))
                    construct = construct.parent
        return found

    def _counts(self, construct: Construct, only_divergent: bool) -> bool:
        label = self._origin(construct.header)
        old = self.old.graph.block_named(label)
        is_declared = construct.kind != CASE and bool(old and old.merge)
        return is_declared and (not only_divergent or label in self._divergent_headers)

    def _nest(self, block: Block, only_divergent: bool) -> int:
        """Numbers the input's constructs around a block, alike before and after."""
        inner, nests = block.innermost, self._nests[only_divergent]
        if inner and inner is block.heads and inner.kind != LOOP:
            inner = inner.parent  # a selection's header runs before they diverge
        chain, construct = [], inner
        while construct and construct not in nests:
            chain.append(construct)
            construct = construct.parent
        for each in reversed(chain):
            nests[each] = nests[each.parent]
            if self._counts(each, only_divergent):
                key = nests[each], each.kind, self._origin(each.header)
                nests[each] = self._numbers.setdefault(key, len(self._numbers) + 1)
        return nests[inner]

    def is_redeclared(self, block: Block, now: Block) -> bool:
        """The first comparison is the cheaper, and mostly settles it."""
        return all(self._nest(block, only) != self._nest(now, only) for only in (False, True))

    @cached_property
    def _kept_every_merge(self) -> bool:
        origin = self._split_from.get
        kept = {(origin(label) or label, merge) for label, merge in _merges(self.new)}
        labels = {label for label, _ in kept}
        return all(each in kept for each in _merges(self.old) if each[1] and each[0] in labels)

    def _is_settled(self, old: Block, new: Block) -> bool:
        """Whether the input itself says that this header merges where it now does.

        If two of its declarations conflicted, the one that was kept may be the wrong one.
        """
        is_kept = bool(old.merge and new.merge and old.merge.id == new.merge.id)
        return is_kept and self._kept_every_merge

    def _new_loop(self, header: Block) -> Construct | None:
        """The loop around a cycle of the input, if it has a new merge and a divergent exit."""
        now = self.now(header)
        inner = now.innermost if now else None
        loop = inner if not inner or inner.kind == LOOP else inner.loop
        if not loop or not self.divergence.by_iterations(loop.header):
            return None
        return None if header.is_loop_header and self._is_settled(header, loop.header) else loop

    @cached_property
    def exit_paths(self) -> dict[int, tuple[Construct, int]]:
        """By number: the blocks that only a new loop leads to, and any barrier that settles it.

        `for (;;) { if (c) { work(); break; } }` has the graph of `while (!c); work();`.
        """
        numbers, found = self.old.block_numbers, dict[int, tuple[Construct, int]]()
        latches, leaves_unevenly = self.new.graph.column("latch"), self.divergence.by_iterations
        headers = (self.new.graph.block(n) for n in self.new.block_numbers if latches[n] != NONE)
        if not any(map(leaves_unevenly, headers)):
            return found
        graph = Digraph(self.old.graph.successors.within(numbers))
        loops, dominator = graph.loops, graph.dominators.parent
        new_loop = cache(lambda header: self._new_loop(self._block(header)))
        if not any(map(new_loop, loops.headers)):
            return found
        for node in graph.order[1:]:
            above, inner = dominator[node], loops.innermost[node]
            loop, barrier = found.get(numbers[above], (None, NONE))
            loop, header = loop if barrier == NONE else None, loops.innermost[above]
            while header not in (NONE, inner) and not loops.is_ancestor(header, node):
                loop, header = new_loop(header) or loop, loops.parent[header]
            loop = (
                new_loop(inner) or loop if inner != NONE and loops.is_irreducible(inner) else loop
            )
            if loop:
                barrier = self._barriers.get(numbers[node], NONE)
                now = self.now(self._block(node)) if barrier != NONE else None
                found[numbers[node]] = loop, NONE if now and now in loop else barrier
        return found

    @cached_property
    def under_shared_header(self) -> set[int]:
        """By number: the blocks of cycles in which invocations may take different back edges."""
        numbers, counts = self.old.block_numbers, self.old.graph.column("latch_count")
        if all(counts[number] < 2 for number in numbers):
            return set()
        graph, in_doubt = Digraph(self.old.graph.successors.within(numbers)), set[int]()
        for node in graph.order:
            is_back = partial(graph.dominators.is_ancestor, node)
            latches = [self.now(self._block(p)) for p in graph.predecessors[node] if is_back(p)]
            if graph.loops.parent[node] in in_doubt or (
                len(latches) > 1
                and any(
                    b and (self.divergence.at(b) or self.divergence.before_end_of(b))
                    for b in latches
                )
            ):
                in_doubt.add(node)
        return {numbers[node] for node in in_doubt}

    @cached_property
    def late(self) -> set[Block]:
        """The blocks from a join on at which they do not reconverge, unless the input had it so."""
        graph, found = self.new.graph, set[Block]()
        first, back_edges = graph.predecessors.first, graph.column("latch_count")
        numbers, roles = self.new.block_numbers, graph.column("roles")
        if all(
            first[n + 1] - first[n] < 2 + back_edges[n] or roles[n] & _DECLARED for n in numbers
        ):
            return found
        for block in sorted((b for b in self.new.blocks if b.is_reachable), key=lambda b: b.rank):
            above = block.structural_dominator
            if above in found or (above and self._is_plain_join(block, above)):
                found.add(block)
        return found

    def _is_plain_join(self, block: Block, above: Block) -> bool:
        parents = [p for p in block.predecessors if p.is_reachable and not block.dominates(p)]
        if len(parents) < 2 or block.is_declared or not self.divergence.before_end_of(block):
            return False
        old = self.old.graph.block_named(above.id)
        return not (old and self._is_settled(old, above) and self.old.graph.block_named(block.id))


class InDoubt(NamedTuple):
    """`headers` are those of the constructs that the doubt concerns, if that is known."""

    sensitive: Sensitive
    why: Why
    headers: frozenset[int]


def _headers_around(*blocks: Block) -> frozenset[int]:
    found = set[int]()
    for block in blocks:
        construct = block.innermost
        while construct and len(found) < _MOST_HEADERS:
            found.add(construct.header.id)
            construct = construct.parent
    return frozenset(found)


def doubts(
    function: Function, before: Module, after: Module, split_from: Mapping[int, int | None]
) -> Iterator[InDoubt]:
    found = before.once(sensitive_instructions, before).get(function, ())
    barriers = {each.block.number: each.at.offset for each in reversed(found) if each.is_barrier}
    views: dict[int, _Comparison] = {}
    for each in found if after.settings.is_shader else ():
        scope = _ANY_SCOPE if each.need is Need.ALL else SUBGROUP
        if scope not in views:
            views[scope] = _Comparison(function, after, split_from, scope, barriers)
        comparison = views[scope]
        now = comparison.now(each.block)
        if not now or (each.need is Need.ALL and not comparison.divergence.before_end_of(now)):
            continue
        loop, barrier = comparison.exit_paths.get(each.block.number, (None, NONE))
        is_on_exit_of = loop is not None and each.at.offset <= barrier
        if each.need is Need.PROGRESS:
            if loop and is_on_exit_of and now not in loop:
                yield InDoubt(each, Why.LOOP_END, frozenset([loop.header.id]))
        elif comparison.is_redeclared(each.block, now):
            yield InDoubt(each, Why.REDECLARED, _headers_around(each.block, now))
        elif loop and is_on_exit_of:
            yield InDoubt(each, Why.LOOP_END, frozenset([loop.header.id]))
        elif each.block.number in comparison.under_shared_header:
            yield InDoubt(each, Why.SHARED_HEADER, _headers_around(now))
        elif now in comparison.late:
            yield InDoubt(each, Why.LATE_RECONVERGENCE, frozenset())
