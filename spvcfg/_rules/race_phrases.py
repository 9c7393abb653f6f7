"""How the rules on races word their two accesses, and what would order them."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

from spvcfg._base.text import listed
from spvcfg._binary import op
from spvcfg._binary.names import enumerant
from spvcfg._execution.workgroups import race_mark
from spvcfg._module.code import Instruction
from spvcfg._module.graph import CONTINUE, LOOP
from spvcfg._module.module import Module
from spvcfg._native import lib
from spvcfg._rules.places import place_name
from spvcfg._rules.registry import Violation

if TYPE_CHECKING:
    from spvcfg._execution.races import MissingBarrier
    from spvcfg._execution.simulation import Access
    from spvcfg._execution.witnesses import Witness

VERBS = {
    lib.CFG_READS: "reads",
    lib.CFG_WRITES: "writes",
    lib.CFG_READS_ATOMICALLY: "atomically reads",
    lib.CFG_WRITES_ATOMICALLY: "atomically updates",
}


_RESETS = lib.CFG_WORKGROUP_RESETS, lib.CFG_BUFFER_RESETS, lib.CFG_IMAGE_RESETS


def _memory(found: MissingBarrier) -> str:
    if found.subject >= lib.CFG_IMAGES:
        return "images"
    return "buffers" if found.subject >= lib.CFG_BUFFERS else "workgroup memory"


def _spellings(found: MissingBarrier, module: Module) -> tuple[str, str]:
    """Of a fence and of a barrier for buffers or images, in the module's source language."""
    is_image = found.subject >= lib.CFG_IMAGES
    sources = module.code.with_opcodes([op.Source])
    if {enumerant("SourceLanguage", each.words[1]) for each in sources} & {"HLSL", "Slang"}:
        return "DeviceMemoryBarrier()", "DeviceMemoryBarrierWithGroupSync()"
    if not module.settings.is_shader:
        flag = "CLK_IMAGE_MEM_FENCE" if is_image else "CLK_GLOBAL_MEM_FENCE"
        return f"mem_fence({flag})", f"barrier({flag})"
    fence = "memoryBarrierImage()" if is_image else "memoryBarrierBuffer()"
    return fence, f"{fence} and then barrier()"


def with_legend(witness: Witness, accesses: Iterable[str]) -> Witness:
    pattern = witness.pattern
    return witness._replace(pattern=pattern._replace(accesses=[*accesses])) if pattern else witness


def _verb(found: MissingBarrier, access: Access) -> str:
    is_reset = found.subject in _RESETS and access.kind == lib.CFG_READS
    return "resets" if is_reset else VERBS[access.kind]


def deed(found: MissingBarrier, access: Access) -> str:
    """Any invocation of its subgroup may touch an element of a cooperative matrix."""
    race, who = found.race, found.witness.invocation(access.invocation)
    if access.is_collective:
        size = race.inputs.subgroup_size
        is_other = (
            access is race.second and race.first.invocation // size == access.invocation // size
        )
        who = (
            f"{'another' if is_other else 'an'} invocation of subgroup {access.invocation // size}"
        )
    return f"{who} {_verb(found, access)}"


def _between_workgroups(found: MissingBarrier, module: Module) -> str:
    race, memory, (fence, _) = found.race, _memory(found), _spellings(found, module)
    if race.lacks_only_fence:
        store = place_name(module, found.first, found.second)
        return (
            f"after the store at {store}, and before its workgroup signals, put a fence that "
            f"releases {memory} to the device, such as {fence}; and put another after the wait"
        )
    if found.subject in _RESETS:
        step = "reset it from the host, or in an earlier dispatch"
    elif race.first.kind == race.second.kind:
        step = "let the index depend on the workgroup, or use an atomic"
    else:
        step = f"read one of two {memory} and write the other, or use two dispatches or an atomic"
    if not race.axis:
        return (
            f"the next workgroup along {found.remedy.axis} races too, so no barrier helps: {step}"
        )
    return f"no barrier orders two workgroups: {step}"


def _without_a_place(found: MissingBarrier) -> str:
    accesses = found.race.first, found.race.second
    if found.subject in _RESETS:
        return (
            "reset it ahead of a barrier that all invocations reach, and update it only after that"
        )
    if all(each.kind >= lib.CFG_READS_ATOMICALLY for each in accesses):
        return "give both atomics the scope of the workgroup, and one width"
    if found.remedy.stores_collide and all(each.is_collective for each in accesses):
        return "let only one subgroup store to each word"
    if found.remedy.stores_collide:
        return "let only one invocation store to each word, or use an atomic"
    shown = "shown" if found.subject >= lib.CFG_BUFFERS else "proved"
    if not found.remedy.tried_all:
        return "put a barrier between the two accesses, where all invocations reach it"
    return (
        f"no single barrier that all invocations reach could be {shown} to remove it: read into a "
        "local variable, and write after a barrier that stands outside the branch; or use atomics"
    )


def _position(place: Instruction, where: str, module: Module, beside: Instruction) -> str:
    """A branch that only ends its block has the line of the statement before it, or of its loop.
    So has the step of a `for` loop, though it runs after the body."""
    block = module.graph.block_of(place)
    if not block or not where.startswith("line"):
        return f"before {where}"
    ends_block = place.opcode in (op.Branch, op.Return)
    own, target = block.innermost, block.successors[0] if block.successors else None
    if own and own.kind in (LOOP, CONTINUE):
        start = place_name(module, own.header.merge_instruction or own.header.last, beside)
        is_step = own.kind == CONTINUE and (ends_block or where == start)
        if is_step or (ends_block and target is own.header.continue_target):
            return f"at the end of each iteration of the loop at {start}"
    is_ahead = not ends_block or (target and target.continue_target)
    return f"before {where}" if is_ahead else f"after {where}"


def _for_device_memory(found: MissingBarrier, place: Instruction, module: Module) -> str:
    memory, (_, barrier) = _memory(found), _spellings(found, module)
    where = place_name(module, place, found.second)
    if place.opcode == op.ControlBarrier:
        step = f"let the barrier at {where} order {memory}: use {barrier}"
    else:
        position = _position(place, where, module, found.second)
        step = f"put a barrier that orders {memory} {position}, such as {barrier}"
    return f"{step}; with that, the search finds this race no more"


def race_help(found: MissingBarrier, module: Module) -> str:
    place, spans_workgroup, sizes, *_ = found.remedy
    if found.race.axis or found.remedy.axis:
        return _between_workgroups(found, module)
    if not place:
        return _without_a_place(found)
    if found.subject >= lib.CFG_BUFFERS:
        return _for_device_memory(found, place, module)
    where, kind = (
        place_name(module, place, found.second),
        "barrier" if spans_workgroup else "subgroup barrier",
    )
    if place.offset == found.race.weak_barrier and place.opcode == op.MemoryBarrier:
        example = "barrier()" if spans_workgroup else "subgroupBarrier()"
        step = f"put a control barrier, such as {example}, at {where}"
    elif place.offset == found.race.weak_barrier and spans_workgroup:
        step = f"let the barrier at {where} span the workgroup, and order its memory"
    elif found.first.offset < place.offset <= found.second.offset and where == place_name(
        module, found.first
    ):
        step = f"split the statement at {where}, with a {kind} between its two accesses"
    else:
        step = f"put a {kind} {_position(place, where, module, found.second)}"
    narrow = f"subgroups of {listed(sizes, 'or', 8)}" if sizes else ""
    if not spans_workgroup:
        return f"{step}; with that and {narrow}, this race is proved gone"
    enough = f". With {narrow}, a subgroup barrier is enough" * bool(sizes)
    return f"{step}; with that, this race is proved gone{enough}"


def _weakness(found: MissingBarrier, barrier: Instruction) -> str:
    if barrier.opcode == op.MemoryBarrier:
        return "this orders memory, but waits for no one"
    return f"this does not order {_memory(found)} between these two"


def race_violation(found: MissingBarrier, module: Module, message: str, help: str) -> Violation:
    race, element, code = found.race, found.witness.element, module.code
    weak = [Instruction(code, race.weak_barrier)] if race.weak_barrier else []
    notes = [
        f"subgroups of {found.hidden_from} or more hide it, if they happen to run in lockstep"
    ] * bool(found.hidden_from)
    if race.axis and not race.lacks_only_fence:
        notes.append(f"that is unless the host dispatches just one workgroup along {race.axis}")
    from spvcfg._execution.barrier_places import next_barrier

    after = race.after or (found.witness.trace.paths and next_barrier(found.second, module)) or 0
    around = [(race.before, "the barrier before them"), (after, "the barrier after them")]
    context = [] if race.axis else around
    pairs = {race.first.at: (race.first, found.first), race.second.at: (race.second, found.second)}
    legend = (
        f"{_verb(found, access)} at {place_name(module, at, found.second)}"
        for access, at in pairs.values()
    )
    return Violation(
        message,
        found.second,
        f"{deed(found, race.second)} {element}",
        help,
        [
            (found.first, f"{deed(found, race.first)} {element}"),
            *((i, _weakness(found, i)) for i in weak),
        ],
        tolerated=True,
        note="\n".join(notes),
        witness=with_legend(found.witness, legend),
        context=[
            (found.remedy.place, "the missing barrier belongs before this"),
            *((Instruction(code, at), label) for at, label in context if at),
        ],
        group=found.group,
        mark=race_mark(race, module),
        is_further=found.is_further,
    )
