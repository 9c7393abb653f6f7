"""New blocks through which edges are led, and the values that travel along with them.

A *way* is an edge of the new graph. It knows which destinations the invocations on it may have,
as numbers. A *junction* is a new block that gathers ways, and may part them again by destination.

The values that phis take from a rerouted edge travel in *slots*: phis of the junctions. Since an
invocation has one destination at a time, all destinations share the slots of a type.
"""

from collections import Counter
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property

from spvcfg._binary import op
from spvcfg._fix.job import Job
from spvcfg._ir.nodes import Block, Instruction, make, make_phi, make_switch

Slot = tuple[int, int]  # a type, and a number among the phis of that type
_DESTINATION = "destination"


@dataclass(eq=False)
class Way:
    """From a junction, or from an old block. Then it stands for its branch to the block `goal`."""

    source: Block
    low: int
    high: int
    goal: int = 0
    junction: "Junction | None" = None
    target: int = 0  # the label that it goes to


@dataclass(eq=False)
class Junction:
    """Its ways out are in the order of their destinations. With none, it is unreachable."""

    block: Block
    ways_in: list[Way]
    is_binary: bool  # whether it has just two destinations
    ways_out: list[Way] = field(default_factory=list)
    values: dict[Hashable, int] = field(default_factory=dict)

    def lead_on(self, low: int, high: int) -> Way:
        self.ways_out.append(Way(self.block, low, high, junction=self))
        return self.ways_out[-1]

    @property
    def flag(self) -> Hashable:
        """What it tests: a bool that says whether the destination is some number or more, if each
        way in can give that as a constant; else the destination itself."""
        split = self.ways_out[-1].low
        is_plain = self.is_binary or all(
            (way.low < split) == (way.high < split) for way in self.ways_in
        )
        return split if is_plain and len(self.ways_out) == 2 else _DESTINATION


class Junctions:
    """`parents` gives the label by which phis know a block, for those that were split off."""

    def __init__(self, job: Job) -> None:
        self.job, self.rewriter = job, job.rewriter
        self.all: list[Junction] = []  # each after those that lead to it
        self.branches: list[Way] = []  # from old blocks
        self.parents: dict[int, int] = {}
        self._arrivals: dict[Block, list[Way]] = {}
        self._slots: dict[int, dict[Slot, dict[int, int]]] = {}

    def branch(self, source: Block, goal: int, destination: int) -> Way:
        self.branches.append(Way(source, destination, destination, goal))
        return self.branches[-1]

    def gather(self, ways: list[Way], beside: int, role: str, is_binary: bool = False) -> Junction:
        junction = Junction(self.job.new_block(beside, role), ways, is_binary)
        for way in ways:
            way.target = junction.block.id
        self.all.append(junction)
        return junction

    def forward(self, way: Way, role: str) -> Way:
        """Give an edge a block of its own."""
        return self.gather([way], way.source.id, role).lead_on(way.low, way.high)

    def land(self, ways: Iterable[Way], block: Block) -> None:
        for way in ways:
            way.target = block.id
            if way.junction:
                self._arrivals.setdefault(block, []).append(way)

    def _slots_of(self, label: int) -> dict[Slot, dict[int, int]]:
        """For each phi of a block, in order, its value by parent."""
        if label not in self._slots:
            self._slots[label], counts = {}, Counter[int]()
            for phi in self.rewriter.block(label).phis:
                counts[phi.result_type] += 1
                values = {parent: value for value, parent in phi.pairs}
                self._slots[label][phi.result_type, counts[phi.result_type]] = values
        return self._slots[label]

    @cached_property
    def _bool(self) -> int:
        return self.rewriter.declare(op.TypeBool)

    @cached_property
    def _int(self) -> int:
        return self.rewriter.declare(op.TypeInt, 32, 0)

    @staticmethod
    def _is_constant(way: Way, key: Hashable) -> bool:
        if isinstance(key, int):
            return (way.low < key) == (way.high < key)
        return key == _DESTINATION and way.low == way.high

    def _ask(self, way: Way, keys: Iterable[Hashable]) -> None:
        if way.junction:
            way.junction.values.update((key, 0) for key in keys if not self._is_constant(way, key))

    def _value(self, way: Way, key: Hashable, numbers: Mapping[int, int]) -> int:
        """0 if no destination of the way needs one."""
        if not self._is_constant(way, key):
            if way.junction:
                return way.junction.values[key]
            assert isinstance(key, tuple)
            parent = self.parents.get(way.source.id, way.source.id)
            return self._slots_of(way.goal).get(key, {}).get(parent, 0)
        if isinstance(key, int):
            truth = op.ConstantFalse if way.low < key else op.ConstantTrue
            return self.rewriter.declare(truth, self._bool)
        return self.rewriter.declare(op.Constant, self._int, numbers[way.low])

    def _join(self, junction: Junction, key: Hashable, numbers: Mapping[int, int]) -> int:
        values = [self._value(way, key, numbers) for way in junction.ways_in]
        first, *others = set(values) - {0} or {0}
        definition = self.rewriter.definition(first) if first else None
        is_everywhere = not definition or not isinstance(definition.run, Block)
        if not others and (is_everywhere or 0 not in values):
            return first
        is_flag = not isinstance(key, tuple)
        type_id = (
            key[0] if isinstance(key, tuple) else self._int if key == _DESTINATION else self._bool
        )
        ways = zip(values, junction.ways_in, strict=True)
        pairs = [(value or self.rewriter.undefined(type_id), way.source.id) for value, way in ways]
        result = self.rewriter.new_id()
        self.job.names.coin(result, "flag" if is_flag else "value")
        self.rewriter.append(junction.block, make_phi(type_id, result, pairs))
        return result

    def _ending(self, junction: Junction, numbers: Mapping[int, int]) -> list[Instruction]:
        ways = junction.ways_out
        if len(ways) < 2:
            return [make(op.Branch, ways[0].target) if ways else make(op.Unreachable)]
        key = junction.flag
        if len(ways) > 2:
            cases = [((numbers[way.low],), way.target) for way in ways[1:]]
            return [make_switch(junction.values[key], ways[0].target, cases)]
        test, before = junction.values[key], []
        if key == _DESTINATION:
            split = self.rewriter.declare(op.Constant, self._int, numbers[ways[1].low])
            before = [make(op.UGreaterThanEqual, self._bool, self.rewriter.new_id(), test, split)]
            test = before[0].result
            self.job.names.coin(test, "skip")
        return [*before, make(op.BranchConditional, test, ways[1].target, ways[0].target)]

    def _write_arrivals(self, numbers: Mapping[int, int]) -> None:
        changes: dict[int, dict[int, int]] = {}  # by goal, each old parent's new label, or 0
        for way in self.branches:
            parent = self.parents.get(way.source.id, way.source.id)
            if way.target != way.goal or parent != way.source.id:
                changes.setdefault(way.goal, {})[parent] = way.source.id * (way.target == way.goal)
        for goal, parents in changes.items():
            block = self.rewriter.block(goal)
            for phi, slot in zip(block.phis, self._slots_of(goal), strict=True):
                renamed = ((value, parents.get(parent, parent)) for value, parent in phi.pairs)
                pairs = [(value, parent) for value, parent in renamed if parent]
                for way in self._arrivals.get(block, ()):
                    value = self._value(way, slot, numbers) or self.rewriter.undefined(slot[0])
                    pairs.append((value, way.source.id))
                self.rewriter.set_pairs(phi, pairs)

    def write(self) -> None:
        """Values are asked for backwards, and then made forwards."""
        for block, ways in self._arrivals.items():
            for way in ways:
                self._ask(way, self._slots_of(block.id))
        numbered: set[int] = set()
        for junction in reversed(self.all):
            if len(junction.ways_out) > 1:
                junction.values[junction.flag] = 0
            if _DESTINATION in junction.values:
                numbered.update(way.low for way in (*junction.ways_in, *junction.ways_out))
            for way in junction.ways_in:
                self._ask(way, junction.values)
        numbers = {destination: number for number, destination in enumerate(sorted(numbered))}
        for junction in self.all:
            junction.values = {key: self._join(junction, key, numbers) for key in junction.values}
            self.rewriter.append(junction.block, *self._ending(junction, numbers))
        self._write_arrivals(numbers)
        labels: dict[Block, dict[int, int]] = {}
        for way in self.branches:
            if way.target != way.goal:
                labels.setdefault(way.source, {})[way.goal] = way.target
        for source, targets in labels.items():
            self.rewriter.relabel(source.last, targets)
