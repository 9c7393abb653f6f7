"""Which barriers and collective operations are reached by all invocations after all, though the
uniformity analysis, which knows only where values come from, cannot tell.

A comparison that merely never came out true clears nothing. Nor does anything that rests on timing.
"""

from collections.abc import Collection, Iterator
from functools import cache, cached_property

from spvcfg._analysis.definitions import Calls
from spvcfg._analysis.reductions import folds_tested, is_over_all
from spvcfg._analysis.simulation import Divergence, Simulation, Watch, workgroup_entries
from spvcfg._analysis.uniformity import GROUP, Hazard, hazards
from spvcfg._analysis.value_facts import Truth, ValueFacts
from spvcfg._module.code import Instruction
from spvcfg._module.graph import Block, Function
from spvcfg._module.module import Module
from spvcfg._native import lib

CLEARABLE = (lib.CFG_BARRIER_FLOW, lib.CFG_COLLECTIVE_FLOW, lib.CFG_COLLECTIVE_OPERAND)
_MOST_CONTEXTS, _MOST_PASSES, _MOST_BRANCHES, _MOST_INSTRUCTIONS, _MOST_ENTRIES = 64, 8, 256, 16, 16
_FEWEST_VALUES = 4
_NOT_REPEATABLE = lib.CFG_FROM_UNKNOWN | lib.CFG_FROM_TIMING | lib.CFG_FROM_COINCIDENCE
_MOST_WATCHED = 512


class Contexts:
    """The chains of calls by which one entry point gets to each function."""

    def __init__(self, facts: ValueFacts) -> None:
        self.facts, self.graph = facts, facts.module.graph
        self.of, self._after = cache(self._of), cache(self._find_after)
        self._active: set[Function] = set()

    def _of(self, function: Function) -> list[Calls] | None:
        """None if there are too many."""
        if function.id == self.facts.entry.entry_function:
            return [()]
        if function in self._active or len(self._active) > _MOST_CONTEXTS:
            return None
        self._active.add(function)
        calls = self.facts.module.calls.to(function)
        callers = [
            (c.offset, self.of(caller)) for c in calls if (caller := self.graph.function_of(c))
        ]
        self._active.remove(function)
        found = [(*outer, at) for at, contexts in callers for outer in contexts or ()]
        return None if len(found) > _MOST_CONTEXTS or any(c is None for _, c in callers) else found

    def can_run(self, block: Block, calls: Calls) -> bool:
        """Given the arguments, which may be constants."""
        return not calls or block in self.facts.runnable(block.function, calls)

    def _find_after(self, block: Block) -> set[Block]:
        found, pending = set[Block](), [block]
        for each in pending:
            pending += (new := [b for b in each.successors if b not in found])
            found.update(new)
        return found

    def may_precede(self, first: tuple[int, ...], second: tuple[int, ...]) -> bool:
        """Each is a chain of calls, and then an instruction."""
        for a, b in zip(first, second, strict=False):
            own, other = (self.graph.block_of(Instruction(self.facts.code, at)) for at in (a, b))
            if not own or other in self._after(own) or (own is other and a < b):
                return True
            if a != b:
                return False
        return True


def _causes(found: list[Hazard]) -> Iterator[Instruction]:
    """A branch may be divergent only because another one is, so those on its chain count too."""
    for hazard in found[:_MOST_BRANCHES]:
        yield from [hazard.branch] if hazard.branch else ()
        yield from (link.at for link in hazard.chain() if link.step == lib.CFG_STEP_BRANCH)


class Clearing:
    def __init__(self, module: Module) -> None:
        self.module, self.graph = module, module.graph
        entries = workgroup_entries(module)
        is_whole = len(entries) == len(module.settings.entry_points) <= _MOST_ENTRIES
        self.entries = entries if is_whole else []
        self._contexts = [Contexts(ValueFacts(module, entry)) for entry in self.entries]
        self._is_uniform_in = cache(self._find_is_uniform)

    def _is_always_equal(self, entry: Instruction, block: Block, id: int) -> bool:
        """In runs on varied data: it takes many values, each the same in all invocations."""
        watch = Watch(block.last.offset, GROUP, id)
        runs = Simulation(self.module, entry, lib.CFG_VARY_DATA, [watch])
        if runs.outcome != lib.CFG_SIMULATED or (seen := runs.observed(watch)).has_witness:
            return False
        return bool(
            seen.changes >= _FEWEST_VALUES
            and seen.origin & lib.CFG_FROM_DATA
            and not seen.origin & _NOT_REPEATABLE
        )

    def _find_is_uniform(self, contexts: Contexts, block: Block, calls: Calls) -> bool:
        facts = contexts.facts
        if facts.of_branch(block, calls) is not Truth.UNKNOWN or not contexts.can_run(block, calls):
            return True
        return any(
            is_over_all(facts, test, fold) or self._is_always_equal(facts.entry, block, id)
            for test, id, fold in folds_tested(facts, block, calls)
        )

    def _is_harmless(self, block: Block, target: Instruction | None) -> bool:
        """Wherever it runs, it is uniform; or else `target` cannot run after it."""
        home = self.graph.block_of(target)
        for contexts in self._contexts:
            own, theirs = contexts.of(block.function), contexts.of(home.function) if home else []
            if own is None or theirs is None:
                return False
            for calls in (c for c in own if not self._is_uniform_in(contexts, block, c)):
                places = (
                    (*c, target.offset)
                    for c in theirs
                    if home and target and contexts.can_run(home, c)
                )
                if not target or any(
                    contexts.may_precede((*calls, block.last.offset), place) for place in places
                ):
                    return False
        return True

    def _accept(self, accepted: set[int], target: Instruction | None = None) -> list[Hazard]:
        """Adds the harmless causes, and returns the hazards that are left."""
        tried = set(accepted)
        for _ in range(_MOST_PASSES):
            found = hazards(CLEARABLE, self.graph, accepted)
            found = [each for each in found if not target or target.offset in each.offsets]
            blocks = {
                b for b in map(self.graph.block_of, _causes(found)) if b and b.number not in tried
            }
            tried.update(block.number for block in blocks)
            new = {
                b.number
                for b in blocks
                if len(tried) < _MOST_BRANCHES and self._is_harmless(b, target)
            }
            if not new:
                break
            accepted |= new
        return found

    @cached_property
    def uniform_branches(self) -> set[int]:
        """The numbers of the blocks whose branch is uniform, by value facts."""
        accepted = set[int]()
        if self.entries:
            self._accept(accepted)
        return accepted

    @cached_property
    def _left(self) -> list[Hazard]:
        return hazards(CLEARABLE, self.graph, self.uniform_branches) if self.entries else []

    @cached_property
    def watches(self) -> list[Watch]:
        """All of an instruction's, or none: the rest keep their warnings, without a witness."""
        by_offset = dict[int, dict[Watch, None]]()
        for watch in (Watch(*each) for hazard in self._left for each in hazard.demands):
            if watch.at in by_offset or len(by_offset) < _MOST_WATCHED:
                by_offset.setdefault(watch.at, {})[watch] = None
        return [watch for each in by_offset.values() for watch in each]

    @cached_property
    def simulations(self) -> list[Simulation]:
        return [
            Simulation(self.module, entry, 0, self.watches)
            for entry in self.entries * bool(self.watches)
        ]

    @cached_property
    def divergences(self) -> list[dict[Watch, Divergence]]:
        """For each simulation. They are kept, since a replay forgets them."""
        return [
            {w: found for w in self.watches if (found := each.divergence(w))}
            for each in self.simulations
        ]

    @cached_property
    def _has_undeclared_join(self) -> bool:
        """Invocations reconverge there in the simulator, but need not, as after a fall-through."""
        blocks = self.graph.blocks if self.module.settings.is_shader else ()
        return any(
            not block.is_declared and sum(not block.dominates(p) for p in block.predecessors) > 1
            for block in blocks
        )

    def _is_proved_by_runs(self, watch: Watch) -> bool:
        """If no input decides any branch, the runs that were made are all the runs there are."""
        return not self._has_undeclared_join and all(
            each.outcome == lib.CFG_SIMULATED
            and each.raw.is_exhaustive
            and not each.raw.is_size_default
            and not (each.raw.steering | each.observed(watch).origin) & ~lib.CFG_FROM_SUBGROUP
            and not each.divergence(watch)
            for each in self.simulations
        )

    @cached_property
    def instructions(self) -> Collection[int]:
        """The offsets of those that are cleared, though some branch before them is divergent."""
        doubtful = {watch.at for watch in self.watches if not self._is_proved_by_runs(watch)}
        cleared = {watch.at for watch in self.watches} - doubtful
        witnessed = {watch.at for each in self.divergences for watch in each}
        has_calls = self.module.facts.indexes[lib.CFG_CALLS].count
        for at in sorted(doubtful - witnessed)[:_MOST_INSTRUCTIONS] if has_calls else ():
            if not self._accept(set(self.uniform_branches), Instruction(self.module.code, at)):
                cleared.add(at)
        return cleared
