"""Races: faults of valid modules, found by running a workgroup"""

from __future__ import annotations

from typing import TYPE_CHECKING

from spvcfg._binary import op
from spvcfg._execution.workgroups import race_mark, races
from spvcfg._module.code import Instruction
from spvcfg._module.module import Module
from spvcfg._native import lib
from spvcfg._rules.places import place_name
from spvcfg._rules.registry import Violation, Violations, execution_rule

if TYPE_CHECKING:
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
    who = found.witness.invocation(access.invocation)
    return f"{'the subgroup of ' * access.is_collective}{who} {_VERBS[access.kind]}"


def _cure(found: MissingBarrier, module: Module) -> str:
    race, cure = found.race, found.cure
    if cure is None:
        if race.first.writes and race.second.writes and len(race.pair) == 1:
            return "let only one invocation store to each word, or use an atomic"
        if not found.was_cure_sought:
            return "put a barrier between the two accesses, where all invocations reach it"
        return (
            "no single barrier that all invocations reach cures it: read into a local variable, "
            "and write after a barrier that stands outside the branch; or use atomics"
        )
    where, checked = (
        place_name(module, cure, found.second),
        "; with that, the race is gone when it is run again",
    )
    if cure.offset == race.weak_barrier:
        if cure.opcode == op.MemoryBarrier:
            return f"put a control barrier, such as barrier(), at {where}{checked}"
        return f"let the barrier at {where} span the workgroup, and order its memory{checked}"
    if cure.offset == found.second.offset and where == place_name(module, found.first):
        return f"split the statement at {where}, with a barrier between its two accesses{checked}"
    return f"put a barrier before {where}{checked}"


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
            (found.cure, "the missing barrier belongs before this"),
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
    yield _violation(found, module, message, _cure(found, module))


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
