"""Runs of one workgroup. native/simulate/simulator.h says how they are made."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping, Sequence
from math import prod
from typing import TYPE_CHECKING, Any, NamedTuple, cast

from spvcfg._module.code import Instruction
from spvcfg._module.facts import NONE, items
from spvcfg._module.host import specialisations
from spvcfg._module.module import Module
from spvcfg._native import ffi, lib

if TYPE_CHECKING:
    from spvcfg._native import cfg_access, cfg_inputs

_DEEPEST_ELEMENT = 16
Pair = frozenset[int]  # the offsets of a race's two accesses, which may be the same
_HAS_RUN = (
    lib.CFG_SIMULATED,
    lib.CFG_UNMODELLED_ACCESS,
    lib.CFG_OUT_OF_BOUNDS,
    lib.CFG_OVER_BUDGET,
)


class Inputs(NamedTuple):
    """All the inputs of one run; see `cfg_inputs`."""

    usual: int = 0
    spread: int = 0
    workgroup: int = 0
    seed: int = 0
    data_bound: int = 0
    subgroup_size: int = 32
    lockstep: int = 0
    choices: tuple[tuple[int, int], ...] = ()  # addresses and bits

    def with_choice(self, address: int, bits: int | None) -> Inputs:
        others = tuple(each for each in self.choices if each[0] != address)
        chosen = others if bits is None else (*others, (address, bits))
        return self._replace(choices=chosen[-lib.CFG_MOST_CHOICES :])


def _inputs(row: cfg_inputs) -> Inputs:
    choices = tuple((row.choices[i].address, row.choices[i].bits) for i in range(row.choice_count))
    return Inputs(*(getattr(row, name) for name in Inputs._fields[:-1]), choices)  # type: ignore[call-arg]


class Input(NamedTuple):
    """A word that all invocations read alike; see `cfg_input`."""

    address: int
    bits: int
    variable: int
    byte: int
    width: int
    is_float: bool
    origin: int  # the bit that stands for it


class Access(NamedTuple):
    at: int
    kind: int
    invocation: int
    origin: int
    is_collective: bool

    @property
    def writes(self) -> bool:
        return self.kind in (lib.CFG_WRITES, lib.CFG_WRITES_ATOMICALLY)


def _access(row: cfg_access) -> Access:
    return Access(row.at, row.kind, row.invocation, row.origin, bool(row.is_collective))


class Race(NamedTuple):
    first: Access
    second: Access
    inputs: Inputs
    variable: int
    byte: int
    is_same_value: bool
    weak_barrier: int
    before: int
    after: int

    @property
    def pair(self) -> Pair:
        return frozenset((self.first.at, self.second.at))

    @property
    def origin(self) -> int:
        return self.first.origin | self.second.origin


class UnwrittenRead(NamedTuple):
    read: Access
    inputs: Inputs
    variable: int
    byte: int
    is_written_later: bool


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


def workgroup_entries(module: Module) -> list[Instruction]:
    room: Any = ffi.new("uint32_t[]", len(module.code.settings))
    return [
        Instruction(module.code, at)
        for at in room[0 : lib.cfg_workgroup_entries(module.facts, room)]
    ]


class Simulation:
    """Explores the inputs of one entry point. After a `replay`, it tells of that run alone."""

    def __init__(
        self,
        module: Module,
        entry: Instruction,
        purpose: int = lib.CFG_FIND_RACES,
        watches: Sequence[Watch] = (),
        added_barriers: Iterable[int] = (),
        constants: Mapping[int, int] | None = None,
        unrecorded: Collection[int] = (),
    ) -> None:
        self.module, self.entry, self.unrecorded = module, entry, unrecorded
        self._watches = {watch: number for number, watch in enumerate(watches)}
        values, barriers = {**module.host.values, **(constants or {})}, list(added_barriers)
        arrays: Any = (
            specialisations(values),
            ffi.new("cfg_watch[]", list(watches)),
            ffi.new("uint32_t[]", barriers),
            ffi.new("uint32_t[]", list(unrecorded)),
        )
        request: Any = ffi.new(
            "cfg_simulation_request *", (entry.offset, purpose, module.facts.host)
        )
        request.host.constants, request.watches, request.added_barriers, request.unrecorded = arrays
        request.host.constant_count, request.watch_count = len(values), len(watches)
        request.added_barrier_count, request.unrecorded_count = len(barriers), len(unrecorded)
        made = lib.cfg_simulate(module.facts, request)
        self.raw = cast(Any, ffi).gc(made, lib.cfg_end_simulation) if made else made
        if not made or made.has_failed:
            raise MemoryError
        self.outcome, self.size = made.outcome, tuple(made.size[axis] for axis in range(3))

    def varied(
        self, added_barriers: Iterable[int] = (), constants: Mapping[int, int] | None = None
    ) -> Simulation:
        """A new search for the same races."""
        return Simulation(
            self.module,
            self.entry,
            added_barriers=added_barriers,
            constants=constants,
            unrecorded=self.unrecorded,
        )

    @property
    def has_run(self) -> bool:
        return self.outcome in _HAS_RUN

    @property
    def invocations(self) -> int:
        return prod(self.size)

    def replay(
        self, inputs: Inputs, traced: Sequence[int] = (NONE, NONE), until: Iterable[int] = ()
    ) -> None:
        row: Any = ffi.new("cfg_inputs *", (*inputs[:-1], len(inputs.choices), inputs.choices))
        ends = [*until] or [0]
        pairs: Any = [traced[0], traced[-1]], [ends[0], ends[-1]]
        lib.cfg_replay(self.raw, row, *pairs)
        if self.raw.has_failed:
            raise MemoryError

    def _rows(self, name: str, count: int) -> list[Any]:
        return [getattr(self.raw, name)[i] for i in range(count)]

    @property
    def races(self) -> list[Race]:
        return [
            Race(
                _access(r.first),
                _access(r.second),
                _inputs(r.inputs),
                r.variable,
                r.byte,
                bool(r.is_same_value),
                r.weak_barrier,
                r.before,
                r.after,
            )
            for r in self._rows("races", self.raw.race_count)
        ]

    @property
    def unwritten(self) -> list[UnwrittenRead]:
        rows = (
            row for row in self._rows("unwritten", self.raw.unwritten_count) if not row.is_refuted
        )
        return [
            UnwrittenRead(
                _access(r.read), _inputs(r.inputs), r.variable, r.byte, bool(r.is_written_later)
            )
            for r in rows
        ]

    def has_dropped(self, kind: int) -> bool:
        """Whether it had no room for some findings of a `cfg_finding_kind`."""
        return bool(self.raw.overflows >> kind & 1)

    @property
    def gaps(self) -> list[tuple[int, int]]:
        """What the exploration left out, the worst first: each a `cfg_outcome` and an offset."""
        return [(row.outcome, row.at) for row in self._rows("gaps", self.raw.gap_count)]

    @property
    def sites(self) -> list[Any]:
        return self._rows("sites", self.raw.site_count)

    @property
    def accesses(self) -> Sequence[int]:
        return list(items(self.raw.accesses))

    def reaches(self, offsets: frozenset[int]) -> bool:
        """Whether the latest run made these accesses, within bounds."""
        run = self.raw.latest_run
        return offsets <= {each.at for each in self.sites if each.run == run != each.stray_run}

    @property
    def inputs_read(self) -> list[Input]:
        """By the latest run."""
        return [
            Input(
                row.address, row.bits, row.variable, row.byte, row.width, bool(row.is_float), 1 << i
            )
            for i, row in enumerate(self._rows("inputs", self.raw.input_count))
            if row.run == self.raw.latest_run
        ]

    def divergence(self, watch: Watch) -> Divergence | None:
        row = self.raw.watches[self._watches[watch]] if self.has_run else None
        if not row or not row.has_witness:
            return None
        return Divergence(row.present, row.absent, row.absent_end, _inputs(row.inputs))

    @property
    def paths(self) -> tuple[tuple[int, ...], ...]:
        """The ids of the blocks that each traced invocation ran."""
        visits, block = self._rows("visits", self.raw.visit_count), self.module.graph.block
        return tuple(
            tuple(dict.fromkeys(block(each.block).id for each in visits if each.invocations & bit))
            for bit in (1, 2)
        )

    def indexes_of(self, variable: int, byte: int) -> list[int]:
        room: Any = ffi.new("uint32_t[]", _DEEPEST_ELEMENT)
        return list(room[0 : lib.cfg_indexes_of(self.raw, variable, byte, room, _DEEPEST_ELEMENT)])

    def word(self, variable: int, byte: int, width: int = 32, is_float: bool = False) -> int:
        return lib.cfg_simulated_word(self.raw, variable, byte, width, is_float)

    def address_of(self, variable: int, byte: int) -> int:
        return lib.cfg_address_of(self.module.facts, variable, byte)
