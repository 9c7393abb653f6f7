"""The passes and runs of one entry point. docs/internals/machine.md says how they are made."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Sequence
from math import prod
from typing import TYPE_CHECKING, Any, NamedTuple, cast

from spvcfg._module.code import Instruction
from spvcfg._module.facts import NONE, powers
from spvcfg._module.module import Module
from spvcfg._native import ffi, lib

if TYPE_CHECKING:
    from spvcfg._native import cfg_access, cfg_excess, cfg_inputs, cfg_race

Pair = frozenset[int]  # the offsets of two accesses, which may be the same
_PATIENCE, _LEAST_STEPS = 2, 4000


class Choice(NamedTuple):
    """See `cfg_choice_of_input`."""

    address: int
    bits: int
    test: int = 0


class Inputs(NamedTuple):
    """All the inputs of one run; see `cfg_inputs`."""

    usual: int = 0
    data: int = lib.CFG_RANDOM_DATA
    seed: int = 0
    subgroup_size: int = 32
    neighbours: int = 0
    choices: tuple[Choice, ...] = ()

    def with_choice(self, address: int, bits: int | None) -> Inputs:
        others = tuple(each for each in self.choices if each.address != address)
        chosen = others if bits is None else (*others, Choice(address, bits))
        return self._replace(choices=chosen[-lib.CFG_MOST_CHOICES :])


Shows = Callable[[Inputs], object]  # it replays them, and says whether a fault is still there


def _inputs(row: cfg_inputs) -> Inputs:
    rows = (row.choices[i] for i in range(row.choice_count))
    choices = tuple(Choice(each.address, each.bits, each.test) for each in rows)
    return Inputs(row.usual, row.data, row.seed, row.subgroup_size, row.neighbours, choices)


class Input(NamedTuple):
    """A word that all invocations read alike; see `cfg_input`."""

    address: int
    bits: int
    variable: int
    byte: int
    width: int
    is_float: bool


class Access(NamedTuple):
    at: int
    kind: int
    invocation: int
    is_collective: bool

    @property
    def writes(self) -> bool:
        return self.kind in (lib.CFG_WRITES, lib.CFG_WRITES_ATOMICALLY)


def _access(row: cfg_access) -> Access:
    return Access(row.at, row.kind, row.invocation, bool(row.is_collective))


class Race(NamedTuple):
    """See `cfg_race`."""

    first: Access
    second: Access
    inputs: Inputs
    variable: int
    byte: int
    is_same_value: bool
    origin: int
    weak_barrier: int
    before: int
    after: int
    guessed_test: int
    lacks_only_fence: bool

    @property
    def pair(self) -> Pair:
        return frozenset((self.first.at, self.second.at))

    @property
    def axis(self) -> str:
        """Along which the second access's workgroup follows the first's; empty if they are one."""
        first, second = (
            each.invocation // lib.CFG_LARGEST_WORKGROUP for each in (self.first, self.second)
        )
        return "xyz"[second - 1] if second != first else ""


def _race(row: cfg_race) -> Race:
    rest = (getattr(row, name) for name in Race._fields[3:])
    return Race._make((_access(row.first), _access(row.second), _inputs(row.inputs), *rest))


class Conflict(NamedTuple):
    """See `cfg_conflict`."""

    doubt: int
    first: int
    second: int
    variable: int

    @property
    def pair(self) -> Pair:
        return frozenset((self.first, self.second))


class UnwrittenRead(NamedTuple):
    read: Access
    inputs: Inputs
    variable: int
    byte: int
    is_written_later: bool


class Excess(NamedTuple):
    """See `cfg_excess`."""

    access: Access
    inputs: Inputs
    subgroup_sizes: Sequence[int]
    indexes: Sequence[int]
    operand: int
    kind: int
    limit: int
    rests_on_defaults: bool
    use: int
    variable: int


def _excess(row: cfg_excess) -> Excess:
    lists = powers(row.subgroup_sizes), [row.indexes[i] for i in range(row.depth)]
    rest = (getattr(row, name) for name in Excess._fields[4:])
    return Excess._make((_access(row.access), _inputs(row.inputs), *lists, *rest))


class Watch(NamedTuple):
    """An instruction that needs all of a scope, or one value of an operand within it."""

    at: int
    scope: int
    operand: int = 0


class Divergence(NamedTuple):
    present: int
    absent: int
    absent_end: int  # where that one has returned, or 0
    inputs: Inputs


class Visit(NamedTuple):
    """See `cfg_visit`."""

    block: int
    start: int
    end: int


class Touch(NamedTuple):
    """See `cfg_touch`."""

    which: int
    invocation: int
    place: int


class AddedBarrier(NamedTuple):
    at: int  # it stands ahead of this
    is_of_subgroup: bool = False


class Request(NamedTuple):
    """See `cfg_simulation_request`."""

    purpose: int = lib.CFG_FIND_RACES
    size: int = 0
    lockstep: int = 0
    pair: Collection[int] = ()
    watches: Sequence[Watch] = ()
    added_barriers: Sequence[AddedBarrier] = ()
    unrecorded: Collection[int] = ()
    subject: int = lib.CFG_WORKGROUP_MEMORY


def workgroup_entries(module: Module, subject: int = lib.CFG_WORKGROUP_MEMORY) -> list[Instruction]:
    """The entry points to which a subject applies; for most, those that have workgroups."""
    room: Any = ffi.new("uint32_t[]", len(module.code.settings))
    return [
        Instruction(module.code, at)
        for at in room[0 : lib.cfg_entries_for(module.facts, subject, room)]
    ]


def _two(offsets: Iterable[int]) -> list[int]:
    found = [*offsets] or [0]
    return [found[0], found[-1]]


class Simulation:
    """Examines one entry point. Its properties tell of the latest run, which `replay` can make."""

    def __init__(self, module: Module, entry: Instruction, request: Request) -> None:
        self.module, self.entry, self.request = module, entry, request
        self._most_steps = NONE
        self._watches = {watch: number for number, watch in enumerate(request.watches)}
        lists = request.watches, request.added_barriers, request.unrecorded
        kinds = "cfg_watch[]", "cfg_added_barrier[]", "uint32_t[]"
        self._arrays = [ffi.new(kind, list(rows)) for kind, rows in zip(kinds, lists, strict=True)]
        head = entry.offset, request.subject, *request[:3], _two(request.pair)
        fields = *head, *self._arrays, *map(len, lists)
        row: Any = ffi.new("cfg_simulation_request *", fields)
        made = lib.cfg_simulate(module.facts, row)
        self.raw = cast(Any, ffi).gc(made, lib.cfg_end_simulation) if made else made
        if not made or made.has_failed:
            raise MemoryError
        self.outcome, self.verdict = made.outcome, made.verdict
        self.size = tuple(made.size[axis] for axis in range(3))
        self.tried_sizes, self.subgroup_sizes = map(powers, (made.tried_sizes, made.subgroup_sizes))
        self.races, self.excesses = self.latest_races, self.latest_excesses
        self.conflicts = [
            Conflict(row.doubt, row.first, row.second, row.variable)
            for row in self._rows("conflicts", made.conflict_count)
        ]
        self.unwritten = [
            UnwrittenRead(
                _access(row.read),
                _inputs(row.inputs),
                row.variable,
                row.byte,
                bool(row.is_written_later),
            )
            for row in self._rows("unwritten", made.unwritten_count)
        ]

    def varied(self, **changes: Any) -> Simulation:
        """Another one, at the same workgroup size."""
        request = self.request._replace(size=self.raw.tried_size, **changes)
        return Simulation(self.module, self.entry, request)

    @property
    def is_search(self) -> bool:
        """Then there is no pass, and so no proof."""
        return self.request.subject >= lib.CFG_BUFFERS

    @property
    def open_pairs(self) -> set[Pair]:
        """Those that the pass has not ordered, or that the search has found to race."""
        return {each.pair for each in (self.races if self.is_search else self.conflicts)}

    @property
    def has_run(self) -> bool:
        return lib.CFG_SIMULATED <= self.outcome <= lib.CFG_OVER_BUDGET

    @property
    def invocations(self) -> int:
        return prod(self.size)

    def replay(
        self, inputs: Inputs, traced: Sequence[int] = (NONE, NONE), until: Iterable[int] = ()
    ) -> None:
        row: Any = ffi.new("cfg_inputs *", (*inputs[:-1], len(inputs.choices), inputs.choices))
        pairs: Any = _two(traced), _two(until)
        lib.cfg_replay(self.raw, row, pairs[0], pairs[1], self._most_steps)
        if self.raw.has_failed:
            raise MemoryError

    def hurried(self, shows: Shows) -> Shows:
        """A `shows` that also says no if its replay gets far longer than the latest one was."""
        most_steps = min(_PATIENCE * self.raw.steps + _LEAST_STEPS, NONE)

        def shows_soon(inputs: Inputs) -> object:
            self._most_steps = most_steps
            try:
                return shows(inputs)
            finally:
                self._most_steps = NONE

        return shows_soon

    def _rows(self, name: str, count: int) -> list[Any]:
        return [getattr(self.raw, name)[i] for i in range(count)]

    @property
    def latest_races(self) -> list[Race]:
        return [_race(row) for row in self._rows("races", self.raw.race_count)]

    @property
    def latest_excesses(self) -> list[Excess]:
        return [_excess(row) for row in self._rows("excesses", self.raw.excess_count)]

    def has_dropped(self, kind: int) -> bool:
        """Whether it had no room for some findings of a `cfg_finding_kind`."""
        return bool(self.raw.overflows >> kind & 1)

    @property
    def sites(self) -> list[Any]:
        return self._rows("sites", self.raw.site_count)

    @property
    def inputs_read(self) -> list[Input]:
        return [
            Input(row.address, row.bits, row.variable, row.byte, row.width, bool(row.is_float))
            for row in self._rows("inputs", self.raw.input_count)
        ]

    def divergence(self, watch: Watch) -> Divergence | None:
        row = self.raw.watches[self._watches[watch]] if self.raw.watch_count else None
        if not row or not row.has_witness:
            return None
        return Divergence(row.present, row.absent, row.absent_end, _inputs(row.inputs))

    def visits(self, traced: int) -> list[Visit]:
        """Of the first or the second traced invocation, in order."""
        rows = self._rows("visits", self.raw.visit_count)
        return [
            Visit(row.block, row.start, row.end) for row in rows if row.invocations >> traced & 1
        ]

    @property
    def touches(self) -> set[Touch]:
        rows = self._rows("touches", self.raw.touch_count)
        return {Touch(row.which, row.invocation, row.place) for row in rows}

    def indexes_of(self, variable: int, byte: int) -> list[int]:
        room: Any = ffi.new("uint32_t[]", lib.CFG_DEEPEST_INDEX)
        return list(
            room[0 : lib.cfg_indexes_of(self.raw, variable, byte, room, lib.CFG_DEEPEST_INDEX)]
        )

    def word(self, variable: int, byte: int, width: int = 32, is_float: bool = False) -> int:
        return lib.cfg_simulated_word(self.raw, variable, byte, width, is_float)

    def address_of(self, variable: int, byte: int) -> int:
        return lib.cfg_address_of(self.module.facts, variable, byte)
