"""Races: faults of valid modules, in the memory of a workgroup"""

from __future__ import annotations

from typing import TYPE_CHECKING

from spvcfg._base.text import listed
from spvcfg._binary import op
from spvcfg._execution.workgroups import doubts, race_mark, races
from spvcfg._module.code import Instruction
from spvcfg._module.graph import CONTINUE, LOOP
from spvcfg._module.module import Module
from spvcfg._native import lib
from spvcfg._rules.places import place_name
from spvcfg._rules.registry import Violation, Violations, execution_rule

if TYPE_CHECKING:
    from spvcfg._execution.doubts import Doubt
    from spvcfg._execution.races import MissingBarrier
    from spvcfg._execution.simulation import Access

_MEMORY_MODEL = "Vulkan specification, appendix Memory Model, section Data Race"
_AUTHORS_CHOICE = "a barrier costs time, and the author may prefer to change who accesses what"
_VERBS = {
    lib.CFG_READS: "reads",
    lib.CFG_WRITES: "writes",
    lib.CFG_READS_ATOMICALLY: "atomically reads",
    lib.CFG_WRITES_ATOMICALLY: "atomically updates",
}


def _deed(found: MissingBarrier, access: Access) -> str:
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
    return f"{who} {_VERBS[access.kind]}"


def _without_a_place(found: MissingBarrier) -> str:
    accesses = found.race.first, found.race.second
    if all(each.kind >= lib.CFG_READS_ATOMICALLY for each in accesses):
        return "give both atomics the scope of the workgroup, and one width"
    if found.remedy.stores_collide and all(each.is_collective for each in accesses):
        return "let only one subgroup store to each word"
    if found.remedy.stores_collide:
        return "let only one invocation store to each word, or use an atomic"
    if not found.remedy.tried_all:
        return "put a barrier between the two accesses, where all invocations reach it"
    return (
        "no single barrier that all invocations reach could be proved to remove it: read into a "
        "local variable, and write after a barrier that stands outside the branch; or use atomics"
    )


def _position(place: Instruction, where: str, module: Module, beside: Instruction) -> str:
    """A branch that only ends its block has the line of the statement before it, or of its loop."""
    block = module.graph.block_of(place)
    if not block or place.opcode not in (op.Branch, op.Return) or not where.startswith("line"):
        return f"before {where}"
    own, target = block.innermost, block.successors[0] if block.successors else None
    loop = own.header if own and own.kind in (LOOP, CONTINUE) else None
    if loop and own and (own.kind == CONTINUE or target is loop.continue_target):
        start = place_name(module, loop.merge_instruction or loop.last, beside)
        return f"at the end of each iteration of the loop at {start}"
    return f"before {where}" if target and target.continue_target else f"after {where}"


def _help(found: MissingBarrier, module: Module) -> str:
    place, spans_workgroup, sizes, *_ = found.remedy
    if not place:
        return _without_a_place(found)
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
    narrow = f"subgroups of {listed(sizes, 'or')}" if sizes else ""
    if not spans_workgroup:
        return f"{step}; with that and {narrow}, this race is proved gone"
    enough = f". With {narrow}, a subgroup barrier is enough" * bool(sizes)
    return f"{step}; with that, this race is proved gone{enough}"


def _weakness(barrier: Instruction) -> str:
    if barrier.opcode == op.MemoryBarrier:
        return "this orders memory, but waits for no one"
    return "this does not order workgroup memory between these two"


def _violation(found: MissingBarrier, module: Module, message: str, help: str) -> Violation:
    race, element, code = found.race, found.witness.element, module.code
    weak = [Instruction(code, race.weak_barrier)] if race.weak_barrier else []
    notes = [
        f"subgroups of {found.hidden_from} or more hide it, if they happen to run in lockstep"
    ] * bool(found.hidden_from)
    from spvcfg._execution.barrier_places import next_barrier

    after = race.after or (found.witness.paths and next_barrier(found.second, module)) or 0
    context = [(race.before, "the barrier before them"), (after, "the barrier after them")]
    return Violation(
        message,
        found.second,
        f"{_deed(found, race.second)} {element}",
        help,
        [
            (found.first, f"{_deed(found, race.first)} {element}"),
            *((i, _weakness(i)) for i in weak),
        ],
        tolerated=True,
        note="\n".join(notes),
        witness=found.witness,
        context=[
            (found.remedy.place, "the missing barrier belongs before this"),
            *((Instruction(code, at), label) for at, label in context if at),
        ],
        group=found.group,
        mark=race_mark(race, module),
        is_further=found.is_further,
    )


@execution_rule(races, _MEMORY_MODEL, repair=_AUTHORS_CHOICE)
def race_shared(found: MissingBarrier, module: Module) -> Violations:
    """A barrier orders any two accesses to a word of workgroup memory, if one of them writes.

    Otherwise the reader may see the old value or the new, depending on how the GPU schedules its
    subgroups. It tends to work on the author's GPU. A memory barrier alone waits for no one, and
    invocations of one subgroup need not run in lockstep. Task payloads count too.

    Example:
          OpEntryPoint GLCompute %main "main" %id %tile  OpExecutionMode %main LocalSize 64 1 1
          OpDecorate %id BuiltIn LocalInvocationIndex
          %input = OpTypePointer Input %int  %id = OpVariable %input Input
          %size = OpConstant %int 64  %array = OpTypeArray %int %size
          %shared = OpTypePointer Workgroup %array  %tile = OpVariable %shared Workgroup
          %word = OpTypePointer Workgroup %int
          %workgroup = OpConstant %int 2  %orders_it = OpConstant %int 264
          %entry = OpLabel  %lane = OpLoad %int %id
          %own = OpAccessChain %word %tile %lane  OpStore %own %lane
        + OpControlBarrier %workgroup %workgroup %orders_it
          %first = OpAccessChain %word %tile %zero  %value = OpLoad %int %first  OpReturn
    """
    first, second = _deed(found, found.race.first), _deed(found, found.race.second)
    message = f"{first} {found.witness.element} and {second} it, with no barrier between them"
    yield _violation(found, module, message, _help(found, module))


@execution_rule(races, _MEMORY_MODEL, repair=_AUTHORS_CHOICE)
def race_same_value(found: MissingBarrier, module: Module) -> Violations:
    """Only one invocation stores to a word of workgroup memory, even if all would store the same.

    By the letter that is a race too, and the validation layers report it. It is common, and no GPU
    is known to get it wrong, so this rule is off unless it is selected.

    Example:
          OpEntryPoint GLCompute %main "main" %id %flag  OpExecutionMode %main LocalSize 64 1 1
          OpDecorate %id BuiltIn LocalInvocationIndex
          %input = OpTypePointer Input %int  %id = OpVariable %input Input
          %shared = OpTypePointer Workgroup %int  %flag = OpVariable %shared Workgroup
          %entry = OpLabel  %lane = OpLoad %int %id
        - %stores = OpUGreaterThanEqual %bool %lane %zero
        + %stores = OpIEqual %bool %lane %zero
          OpSelectionMerge %join None  OpBranchConditional %stores %store %join
          %store = OpLabel  OpStore %flag %one  OpBranch %join
          %join = OpLabel  OpReturn
    """
    first, second = _deed(found, found.race.first), _deed(found, found.race.second)
    message = f"{first} {found.witness.element} and {second} it, unordered but with the same value"
    yield _violation(
        found, module, message, "let one invocation store it, as under subgroupElect()"
    )


_TO_SETTLE = {
    lib.CFG_DISTINCT_INDEXES: "see that the host's data keeps them apart",
    lib.CFG_DISTINCT_ITERATIONS: "see that the host's inputs keep them apart",
    lib.CFG_ONE_PASSES: "see that the data lets only one pass, or choose one with an atomic",
    lib.CFG_EQUAL_VALUES: "let one invocation store it",
    lib.CFG_CONFLICT: "put a barrier between them, unless you know why they never meet",
    lib.CFG_NOT_SHARED: "give it NonPrivatePointer, and MakePointerAvailable or MakePointerVisible",
}


@execution_rule(doubts, _MEMORY_MODEL, repair="there may be nothing wrong")
def race_possible(doubt: Doubt, module: Module) -> Violations:
    """A workgroup is proved free of races, with no assumption.

    This lists each assumption, and each conflict that was neither ruled out nor shown in a run.
    Most are harmless, so the rule is off unless it is selected. With it and `--strict`, only a full
    proof passes.

    Example:
          OpEntryPoint GLCompute %main "main" %id %tile %slot
          OpExecutionMode %main LocalSize 64 1 1
          OpDecorate %id BuiltIn LocalInvocationIndex
          %input = OpTypePointer Input %int  %id = OpVariable %input Input
          %size = OpConstant %int 64  %array = OpTypeArray %int %size
          %shared = OpTypePointer Workgroup %array  %tile = OpVariable %shared Workgroup
          %word = OpTypePointer Workgroup %int  %slot = OpVariable %word Workgroup
          %workgroup = OpConstant %int 2
          %entry = OpLabel  %lane = OpLoad %int %id
          %ticket = OpAtomicIIncrement %int %slot %workgroup %zero
        - %own = OpAccessChain %word %tile %ticket
        + %own = OpAccessChain %word %tile %lane
          OpStore %own %lane  OpReturn
    """
    from spvcfg._execution.doubts import message_for

    yield Violation(
        "the proof of no race assumes that " * doubt.is_assumption + message_for(doubt),
        doubt.at,
        "assumed" if doubt.is_assumption else "undecided",
        _TO_SETTLE.get(doubt.kind, "give the size by --workgroup-size or --spec"),
        [(doubt.other, "the other access")] * bool(doubt.other),
        tolerated=True,
        mark=[str(doubt.kind), doubt.at, *filter(None, [doubt.other])],
    )
