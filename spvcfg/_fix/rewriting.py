"""The repairs that the C core makes: structure, and values. native/rewrite/writer.h says how."""

from array import array
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from typing import TYPE_CHECKING, Any, NamedTuple, cast

from spvcfg._binary.names import UNKNOWN, opcode_name
from spvcfg._binary.words import in_order
from spvcfg._fix import steps
from spvcfg._fix.sentences import Names
from spvcfg._module.facts import copied
from spvcfg._module.graph import KINDS, Function
from spvcfg._module.module import Module
from spvcfg._native import ffi, lib

if TYPE_CHECKING:
    from spvcfg._native import cfg_carried, cfg_change, cfg_rewritten, cfg_span

_FEATURES = {
    "Int8": lib.CFG_INT8,
    "Int16": lib.CFG_INT16,
    "Float16": lib.CFG_FLOAT16,
}
_POINTERS = {
    "VariablePointersStorageBuffer": lib.CFG_BUFFER_POINTERS,
    "VariablePointers": lib.CFG_WORKGROUP_POINTERS,
    "Shader": lib.CFG_SHADER,
}
_ROLES = {
    lib.SPVCFG_SPLIT: "fork",
    lib.SPVCFG_DISPATCH: "dispatch",
    lib.SPVCFG_NEW_MERGE: "merge",
    lib.SPVCFG_NEW_CONTINUE: "continue",
    lib.SPVCFG_ON_EDGE: "jump",
}
_NO_PLAIN_STEPS = {lib.CFG_ADDED, lib.CFG_FLAGGED, lib.CFG_CARRIED, lib.CFG_REFUSED}
_CHANGE_WORDS = ffi.sizeof("cfg_change") // 4
_REFUSALS = {
    lib.CFG_NESTS_TOO_DEEP: "the result would nest more than {:,} deep",
    lib.CFG_NO_MORE_IDS: "the result would pass the id bound of {:,}",
    lib.CFG_PHI_TOO_LONG: "an instruction would pass the limit of {:,} words",
    lib.CFG_NOT_REPEATABLE: "%{} is needed past a new join, but it cannot pass through a phi "
    "and its {} cannot be repeated",
    lib.CFG_FROM_ITSELF: "%{} is computed from itself",
    lib.CFG_TOO_MANY_COPIES: "it would have to compute over {:,} pointers again",
    lib.CFG_NEEDS_MORE: "its structure cannot be mended without new constructs",
    lib.CFG_NO_PLAN: "spvcfg found no structure for it",
}


class Request(NamedTuple):
    """A `cfg_task`; the `spvcfg_shape` bits that it must not keep, nor make; `cfg_scoped` bits."""

    task: int
    forbidden: int = 0
    forbidden_new: int = 0
    scoped: int = 0


class Done:
    """What became of one function. `added` has each new label, with the block that it continues."""

    def __init__(self) -> None:
        self.steps: list[steps.Step] = []
        self.added: dict[int, int | None] = {}
        self.refusal = ""
        self.is_read = False  # whether code that can run reads a value that was carried


class Rewritten(NamedTuple):
    data: bytes
    origins: "array[int]"
    done: dict[int, Done]


@lru_cache(maxsize=64)
def _features_of(capabilities: frozenset[str], addressing_model: str | None) -> int:
    is_logical = addressing_model in ("Logical", "PhysicalStorageBuffer64")
    narrow = sum(bit for name, bit in _FEATURES.items() if capabilities & {name, UNKNOWN})
    others = sum(bit for name, bit in _POINTERS.items() if name in capabilities)
    return narrow + others + lib.CFG_ANY_POINTER * (not is_logical)


def _features(module: Module) -> int:
    return _features_of(module.settings.capabilities, module.settings.addressing_model)


def fits_phi(module: Module, type_id: int) -> bool:
    return bool(lib.cfg_fits_phi(module.facts, type_id, _features(module)))


class _Reader:
    """Turns the core's `cfg_change` rows into steps, and names the ids that they add."""

    def __init__(self, module: Module, ids: Sequence[int], names: Names) -> None:
        self._code, self._ids, self._names = module.code, ids, names

    def _span(self, span: "cfg_span") -> steps.Ids:
        return tuple(self._ids[span.first : span.first + span.count])

    def _carry(self, it: "cfg_carried") -> steps.Carry:
        phis, blocks, names = self._span(it.phis), self._span(it.phi_blocks), self._names
        if names.are_spelled:
            for phi, value, block in zip(phis, self._span(it.phi_values), blocks, strict=True):
                names.coin(phi, f"at_{names.stem(block)}", value)
        return steps.Carry(
            self._span(it.values), (*dict.fromkeys(blocks),), phis, self._span(it.copies)
        )

    def _step(self, kind: int, change: "cfg_change") -> steps.Step:
        span = self._span
        if kind == lib.CFG_DECLARED:
            new = change.declared
            return steps.Declare(
                new.split_from, new.header, KINDS[new.kind], new.merge, new.continue_target
            )
        if kind == lib.CFG_FORWARDED:
            jump = change.forwarded
            return steps.Forward(
                span(jump.sources),
                jump.target,
                jump.block,
                bool(jump.has_phis),
                bool(jump.is_on_edge),
            )
        if kind == lib.CFG_ROUTED:
            test = change.routed
            near, far = span(test.near_sources), span(test.far_sources)
            return steps.Route(
                ((near, test.near_target), (far, test.far_target)), test.block, bool(test.has_phis)
            )
        if kind == lib.CFG_REDECLARED:
            old = change.redeclared
            return steps.Redeclare(
                old.header, KINDS[old.kind], bool(old.is_continue_target), old.before, old.after
            )
        if kind == lib.CFG_ORDERED:
            labels = (*dict.fromkeys(span(change.ordered.labels)),)
            return steps.Local(steps.Change.ORDER_CASES, (change.ordered.block, labels))
        if kind == lib.CFG_CAST:
            return steps.Local(
                steps.Change.CAST_SELECTOR, (change.cast.block, change.cast.selector)
            )
        if kind == lib.CFG_UNDECLARED:
            return steps.Undeclare(change.undeclared.header, bool(change.undeclared.was_loop))
        if kind == lib.CFG_WRAPPED:
            return steps.Wrap(change.wrapped.header, change.wrapped.merge)
        return steps.Dispatch(span(change.dispatched.entries), change.dispatched.header)

    def read(self, change: "cfg_change", done: Done) -> None:
        kind = change.kind
        if kind not in _NO_PLAIN_STEPS:
            done.steps.append(self._step(kind, change))
        elif kind == lib.CFG_ADDED:
            added = change.added
            done.added[added.label] = added.beside if added.origin == lib.SPVCFG_SPLIT else None
            if self._names.are_spelled:
                self._names.coin(added.label, _ROLES[added.origin], added.beside)
        elif kind == lib.CFG_FLAGGED:
            for id in self._span(change.flagged.phis) if self._names.are_spelled else ():
                self._names.coin(id, "flag")
        elif kind == lib.CFG_CARRIED:
            done.is_read = bool(change.carried.is_read)
            done.steps.append(self._carry(change.carried))
        else:
            reason, subject = change.refused.reason, change.refused.value_or_limit
            value = self._code.definition(subject)
            done.refusal = _REFUSALS[reason].format(subject, value and opcode_name(value.opcode))


def _read_changes(module: Module, out: "cfg_rewritten", names: Names) -> dict[int, Done]:
    reader = _Reader(module, copied(out.ids.items, out.ids.count), names)
    found: dict[int, Done] = defaultdict(Done)
    rows: Any = ffi.cast("cfg_change *", cast(Any, out.changes.items))
    for change in rows[0 : out.changes.count // _CHANGE_WORDS] if rows else ():
        reader.read(change, found[change.function])
    # The core carries values before it writes the blocks that make that necessary.
    for done in found.values():
        if done.steps and isinstance(done.steps[0], steps.Carry):
            done.steps.append(done.steps.pop(0))
    return found


def _joined(*parts: Any) -> "array[int]":
    found = array("I")
    for part in parts:
        if part.count:
            found.frombytes(ffi.buffer(part.items, 4 * part.count))
    return found


def rewrite(
    module: Module, requests: Mapping[Function, Request], convergent: Iterable[int], names: Names
) -> Rewritten:
    """`convergent` has the numbers of the blocks that should be nested least."""
    rows = sorted([(function.number, *request) for function, request in requests.items()])
    table: Any = ffi.new("cfg_request[]", rows)
    blocks: Any = sorted(convergent)
    features = _features(module)
    out: Any = lib.cfg_rewrite(module.facts, table, len(rows), blocks, len(blocks), features)
    if not out:
        raise MemoryError
    try:
        words, origins = _joined(out.head, out.body), _joined(out.head_origins, out.body_origins)
        done = _read_changes(module, out, names)
    finally:
        lib.cfg_free_rewritten(out)
    return Rewritten(in_order(words, module.is_big_endian), origins, done)
