"""Instructions that must run once, and in order. A protocol is a small automaton, which is run
along every path of an entry point, with its calls inlined.

Most paths of a graph cannot happen. So a wrong one counts only if it needs just one branch outcome,
or if every path to that place is wrong; and only if the values do not rule it out.
"""

from bisect import bisect_left
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from spvcfg._binary import op
from spvcfg._module.code import Instruction
from spvcfg._module.facts import require_memory
from spvcfg._module.graph import Block
from spvcfg._module.module import Module
from spvcfg._native import lib

END = "end"
Moves = Mapping[tuple[int, str], int]  # from state 0 on; any other event, or END, is a fault
_MOST_OUTCOMES = 8


class Path(NamedTuple):
    """One path that leads to a state."""

    outcomes: tuple[tuple[int, int], ...] = ()  # edges of the inlined graph
    last_event: int = 0  # the offset of the one that changed the state


class Breach(NamedTuple):
    at: Instruction
    event: str
    state: int
    outcomes: list[tuple[Block, Block]]
    last_event: Instruction | None
    entry: int  # the offset of the entry point


States = dict[int, Path]


def _add(states: States, state: int, path: Path) -> None:
    if state not in states or len(path.outcomes) < len(states[state].outcomes):
        states[state] = path


class Walk:
    """`events` has the offsets of the instructions that the protocol is about."""

    def __init__(self, module: Module, entry: int, events: dict[int, str], moves: Moves) -> None:
        self._module, self._entry, self._moves = module, entry, moves
        self._graph = graph = lib.cfg_inline_entry_point(module.facts, entry)
        require_memory(module.facts)
        self._blocks = [graph.blocks[b] for b in range(graph.block_count)]
        self._header_of = {block.merge: b for b, block in enumerate(self._blocks)}
        offsets = sorted(events)
        self._events = [
            [
                (at, events[at])
                for at in offsets[bisect_left(offsets, b.start) : bisect_left(offsets, b.end)]
            ]
            for b in self._blocks
        ]
        moving = {event for (state, event), new in moves.items() if new != state}
        self._moving = [b for b, own in enumerate(self._events) if any(e in moving for _, e in own)]
        self._arrivals: dict[tuple[int, int, str], States] = {}  # by offset, block and event
        entering: list[States] = [{} if b else {0: Path()} for b in range(graph.block_count)]
        count = 0
        while count < (count := sum(map(len, entering))):  # a loop may bring new states
            for b, states in enumerate(entering):
                if states:
                    self._run(b, states, entering)

    @property
    def has_events(self) -> bool:
        return any(event != END for _, _, event in self._arrivals)

    def _run(self, b: int, states: States, entering: list[States]) -> None:
        edges, block = self._graph.successors, self._blocks[b]
        successors = [edges.to[e] for e in range(edges.first[b], edges.first[b + 1])]
        last = self._module.graph.block(block.source).last
        ends = [(last.offset, END)] if not successors and last.opcode == op.Return else []
        for at, event in self._events[b] + ends:
            self._arrivals[at, b, event], before, states = states, states, {}
            for state, path in before.items():
                if (new := self._moves.get((state, event))) is not None:
                    _add(states, new, path if new == state else path._replace(last_event=at))
        taken = [each for each in successors if lib.cfg_can_take(self._graph.values, b, each)]
        for target in taken:
            for state, path in states.items():
                _add(entering[target], state, self._along(path, b, target, len(taken) > 1))

    def _along(self, path: Path, b: int, target: int, is_choice: bool) -> Path:
        """An outcome is forgotten at the end of a construct in which no event changes the state."""
        outcomes, header = path.outcomes, self._header_of.get(target)
        if is_choice and all(fork != b for fork, _ in outcomes):
            outcomes = (*outcomes, (b, target))[-_MOST_OUTCOMES:]
        if header is not None and bisect_left(self._moving, header) == bisect_left(
            self._moving, target
        ):
            outcomes = tuple(each for each in outcomes if each[0] < header)
        return path._replace(outcomes=outcomes)

    def _can_happen(self, b: int, path: Path) -> bool:
        edges: Any = [each for edge in path.outcomes for each in edge]
        return lib.cfg_can_happen(self._graph.values, b, edges, len(path.outcomes))

    def breaches(self) -> Iterator[Breach]:
        code, block = self._module.code, self._module.graph.block
        for (at, b, event), states in sorted(self._arrivals.items()):
            wrong = {s: path for s, path in states.items() if (s, event) not in self._moves}
            for state, path in wrong.items():
                if (len(path.outcomes) <= 1 or wrong == states) and self._can_happen(b, path):
                    outcomes = [
                        (block(self._blocks[fork].source), block(self._blocks[arm].source))
                        for fork, arm in path.outcomes
                    ]
                    earlier = Instruction(code, path.last_event) if path.last_event else None
                    yield Breach(
                        Instruction(code, at), event, state, outcomes, earlier, self._entry
                    )
