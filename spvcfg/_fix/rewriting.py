"""The repairs that the C core makes: structure, and values. native/rewrite.h says how."""

from array import array
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from spvcfg._binary.names import opcode_name
from spvcfg._binary.words import pack, swapped
from spvcfg._fix import steps
from spvcfg._fix.sentences import Names
from spvcfg._module.facts import items
from spvcfg._module.graph import KINDS, Function
from spvcfg._module.module import Module
from spvcfg._native import ffi, lib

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
        self.steps = list[steps.Step]()
        self.added = dict[int, int | None]()
        self.refusal = ""
        self.is_read = False  # whether code that can run reads a value that was carried


class Rewritten(NamedTuple):
    data: bytes
    origins: Sequence[int]
    done: dict[int, Done]


def _features(module: Module) -> int:
    settings = module.settings
    is_logical = settings.addressing_model in ("Logical", "PhysicalStorageBuffer64")
    narrow = sum(bit for name, bit in _FEATURES.items() if settings.may_have(name))
    others = sum(bit for name, bit in _POINTERS.items() if name in settings.capabilities)
    return narrow + others + lib.CFG_ANY_POINTER * (not is_logical)


def fits_phi(module: Module, type_id: int) -> bool:
    return bool(lib.cfg_fits_phi(module.facts, type_id, module.once(_features, module)))


def _records(log: Sequence[int]) -> Iterator[tuple[int, steps.Ids]]:
    place = 0
    while place < len(log):
        end = place + 2 + log[place + 1]
        yield log[place], tuple(log[place + 2 : end])
        place = end


def _step(kind: int, ids: steps.Ids) -> steps.Step:
    if kind == lib.CFG_DID_DECLARE:
        return steps.Declare(ids[0], ids[1], KINDS[ids[2]], ids[3], ids[4])
    if kind == lib.CFG_DID_FORWARD:
        return steps.Forward(ids[4:], ids[3], ids[0], bool(ids[1]), bool(ids[2]))
    if kind == lib.CFG_DID_ROUTE:
        ways = (ids[5 : 5 + ids[4]], ids[2]), (ids[5 + ids[4] :], ids[3])
        return steps.Route(ways, ids[0], bool(ids[1]))
    if kind == lib.CFG_DID_REDECLARE:
        return steps.Redeclare(ids[0], KINDS[ids[1]], bool(ids[2]), ids[3], ids[4])
    if kind == lib.CFG_DID_ORDER:
        return steps.Local(steps.Change.ORDER_CASES, (ids[0], (*dict.fromkeys(ids[1:]),)))
    if kind == lib.CFG_DID_CAST:
        return steps.Local(steps.Change.CAST_SELECTOR, ids)
    if kind == lib.CFG_DID_UNDECLARE:
        return steps.Undeclare(ids[0], bool(ids[1]))
    return steps.Wrap(*ids) if kind == lib.CFG_DID_WRAP else steps.Dispatch(ids[1:], ids[0])


def _read_log(module: Module, log: Sequence[int], names: Names) -> dict[int, Done]:
    found, done = dict[int, Done](), Done()
    phis: steps.Ids = ()
    copies: steps.Ids = ()
    for kind, ids in _records(log):
        if lib.CFG_DID_DECLARE <= kind <= lib.CFG_DID_DISPATCH:
            done.steps.append(_step(kind, ids))
        elif kind == lib.CFG_DID_ADD:
            label, origin, beside = ids
            done.added[label] = beside if origin == lib.SPVCFG_SPLIT else None
            names.coin(label, _ROLES[origin], beside)
        elif kind == lib.CFG_DID_FUNCTION:
            done = found[ids[0]] = Done()
        elif kind == lib.CFG_DID_FLAG:
            for id in ids if names.are_spelled else ():
                names.coin(id, "flag")
        elif kind == lib.CFG_DID_PHIS:
            phis = ids
            for at in range(0, len(ids) * names.are_spelled, 3):
                names.coin(ids[at], f"at_{names.stem(ids[at + 2])}", ids[at + 1])
        elif kind == lib.CFG_DID_COPY:
            copies = ids
        elif kind == lib.CFG_DID_CARRY:
            done.is_read = bool(ids[0])
            done.steps.append(
                steps.Carry(ids[1:], (*dict.fromkeys(phis[2::3]),), phis[::3], copies)
            )
        else:
            subject = module.code.definition(ids[1])
            done.refusal = _REFUSALS[ids[0]].format(ids[1], subject and opcode_name(subject.opcode))
    # The core carries values before it writes the blocks that make that necessary.
    for done in found.values():
        if done.steps and isinstance(done.steps[0], steps.Carry):
            done.steps.append(done.steps.pop(0))
    return found


def rewrite(
    module: Module, requests: Mapping[Function, Request], convergent: Iterable[int], names: Names
) -> Rewritten:
    """`convergent` has the numbers of the blocks that should be nested least."""
    rows = sorted((function.number, *request) for function, request in requests.items())
    table: Any = ffi.new("cfg_request[]", rows)
    blocks: Any = sorted(convergent)
    features = module.once(_features, module)
    out: Any = lib.cfg_rewrite(module.facts, table, len(rows), blocks, len(blocks), features)
    if not out:
        raise MemoryError
    try:
        data, origins = pack(items(out.head)) + pack(items(out.body)), array("I")
        for part in (out.head_origins, out.body_origins):
            origins.frombytes(ffi.buffer(part.items, 4 * part.count) if part.count else b"")
        done = _read_log(module, items(out.log), names)
    finally:
        lib.cfg_free_rewritten(out)
    return Rewritten(swapped(data) if module.is_big_endian else data, origins, done)
