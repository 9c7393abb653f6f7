"""Instructions that must run once, and in order. A protocol is a small automaton, which is run
along every path of an entry point and its callees.

Most paths of a graph cannot happen, so a wrong one counts only if it needs just one branch outcome,
or if every path to that place is wrong and no two of its outcomes test the same thing.
"""

from collections.abc import Callable, Iterator, Mapping
from functools import cache
from itertools import combinations
from typing import NamedTuple

from spvcfg._analysis.conditions import subjects_tested
from spvcfg._analysis.value_facts import ValueFacts
from spvcfg._binary import op
from spvcfg._module.code import Instruction
from spvcfg._module.gaps import Reason
from spvcfg._module.graph import Block, Function

END = "end"
_DEEPEST_CALL, _MOST_OUTCOMES = 32, 8


class Protocol(NamedTuple):
    event_of: Callable[[Instruction], str | None]
    moves: Mapping[tuple[int, str], int]  # from state 0 on; any other event, or END, is a fault
    is_optional: bool = False  # an entry point with no event at all is right


class Path(NamedTuple):
    """One way of getting to a state."""

    outcomes: tuple[tuple[Block, Block], ...] = ()
    last_event: Instruction | None = None  # that changed the state


class Breach(NamedTuple):
    at: Instruction
    event: str
    state: int
    path: Path
    entry: int  # the offset of the entry point


States = dict[int, Path]


def _add(states: States, state: int, path: Path) -> bool:
    if state in states and len(states[state].outcomes) <= len(path.outcomes):
        return False
    states[state] = path
    return True


class _Walk:
    def __init__(self, facts: ValueFacts, protocol: Protocol) -> None:
        self.facts, self.protocol, self.graph = facts, protocol, facts.module.graph
        self.arrivals: dict[int, States] = {}  # by the offset of an event
        self._exits: dict[tuple[Function, int], States] = {}
        self._events, self._eventful = cache(self._events_in), cache(self._find_eventful)
        self._has_move = cache(self._find_has_move)

    def _events_in(self, block: Block) -> list[tuple[Instruction, str | None]]:
        found = ((each, self.protocol.event_of(each)) for each in block.instructions)
        return [(each, event) for each, event in found if event or each.opcode == op.FunctionCall]

    def _after(self, at: Instruction, event: str | None, states: States, depth: int) -> States:
        after: States = {}
        callee = None if event else self.graph.function_named(at.callee)
        for state, path in states.items():
            if event:
                _add(self.arrivals.setdefault(at.offset, {}), state, path)
                if (new := self.protocol.moves.get((state, event))) is not None:
                    _add(after, new, path if new == state else path._replace(last_event=at))
            elif callee and callee.has_body:
                if depth == _DEEPEST_CALL:
                    self.facts.module.note_gap(Reason.CALL_DEPTH, at.offset)
                for new, inner in self.exits(callee, state, path, depth + 1).items():
                    _add(
                        after,
                        new,
                        inner if len(self._exits[callee, state]) > 1 or new != state else path,
                    )
            else:
                _add(after, state, path)
        return after

    def _along(self, block: Block, target: Block, path: Path) -> Path:
        """An outcome is forgotten where it turns out to have made no difference."""
        outcomes = path.outcomes
        if len(self.facts.taken_successors(block)) > 1 and all(
            fork is not block for fork, _ in outcomes
        ):
            outcomes = (*outcomes, (block, target))[-_MOST_OUTCOMES:]
        header = target.merge_of
        if header and header.heads and not self._has_move(header):
            outcomes = tuple(each for each in outcomes if each[0] not in header.heads)
        return path._replace(outcomes=outcomes)

    def _find_has_move(self, header: Block) -> bool:
        moving = {event for (state, event), new in self.protocol.moves.items() if new != state}
        blocks = (
            b
            for b in map(self.graph.block, self._eventful(header.function))
            if header.heads and b in header.heads
        )
        return any(
            event in moving or not event for block in blocks for _, event in self._events(block)
        )

    def _find_eventful(self, function: Function) -> list[int]:
        return [block.number for block in function.blocks if self._events(block)]

    def exits(self, function: Function, state: int, path: Path, depth: int = 0) -> States:
        if (function, state) in self._exits or depth > _DEEPEST_CALL:
            return self._exits.setdefault((function, state), {})
        exits = self._exits[function, state] = {}
        entering, pending = {function.entry: {state: path}}, [function.entry]
        while pending:
            states = dict(entering[block := pending.pop()])
            for at, event in self._events(block):
                states = self._after(at, event, states, depth)
            if block.last.opcode in (op.Return, op.ReturnValue):
                for each in (
                    self._after(block.last, END, states, depth).items()
                    if not depth
                    else states.items()
                ):
                    _add(exits, *each)
            for target in self.facts.taken_successors(block):
                paths = [(own, self._along(block, target, each)) for own, each in states.items()]
                pending += [target] * bool(
                    sum(_add(entering.setdefault(target, {}), *each) for each in paths)
                )
        return exits


def _are_independent(facts: ValueFacts, path: Path) -> bool:
    tested = [subjects_tested(facts, fork) for fork, _ in path.outcomes]
    return all(a.isdisjoint(b) for a, b in combinations(tested, 2))


def breaches(facts: ValueFacts, protocol: Protocol) -> Iterator[Breach]:
    walk = _Walk(facts, protocol)
    if (
        function := facts.module.graph.function_named(facts.entry.entry_function)
    ) and function.has_body:
        walk.exits(function, 0, Path())
    if protocol.is_optional and not any(
        protocol.event_of(Instruction(facts.code, at)) for at in walk.arrivals
    ):
        return
    for offset, states in sorted(walk.arrivals.items()):
        at = Instruction(facts.code, offset)
        event = protocol.event_of(at) or END
        wrong = {
            state: path for state, path in states.items() if (state, event) not in protocol.moves
        }
        for state, path in wrong.items():
            is_sure = len(path.outcomes) <= 1 or (
                len(wrong) == len(states) and _are_independent(facts, path)
            )
            if is_sure:
                yield Breach(at, event, state, path, facts.entry.offset)
