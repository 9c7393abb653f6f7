"""Races: faults of valid modules, in memory that invocations share"""

from __future__ import annotations

from typing import TYPE_CHECKING

from spvcfg._execution.workgroups import doubts, races
from spvcfg._module.module import Module
from spvcfg._rules.race_phrases import deed, race_help, race_violation
from spvcfg._rules.registry import Violation, Violations, execution_rule

if TYPE_CHECKING:
    from spvcfg._execution.doubts import Doubt
    from spvcfg._execution.races import MissingBarrier

_MEMORY_MODEL = "Vulkan specification, appendix Memory Model, section Data Race"
_AUTHORS_CHOICE = "a barrier costs time, and the author may prefer to change who accesses what"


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
    first, second = deed(found, found.race.first), deed(found, found.race.second)
    message = f"{first} {found.witness.element} and {second} it, with no barrier between them"
    yield race_violation(found, module, message, race_help(found, module))


@execution_rule(races, _MEMORY_MODEL, repair=_AUTHORS_CHOICE)
def race_buffer(found: MissingBarrier, module: Module) -> Violations:
    """Something orders any two accesses to a word of a buffer or to a texel, if one of them writes.

    Within a workgroup that takes a barrier which names buffers or images. GLSL's `barrier()` does
    not, nor does HLSL's `GroupMemoryBarrierWithGroupSync()`. Between workgroups it takes a fence
    and a signal. This is a search of one workgroup and its neighbours, so silence is no proof.

    Example:
          OpEntryPoint GLCompute %main "main" %id %buffer  OpExecutionMode %main LocalSize 64 1 1
          OpDecorate %id BuiltIn LocalInvocationIndex
          OpDecorate %block Block  OpMemberDecorate %block 0 Offset 0
          OpDecorate %buffer DescriptorSet 0  OpDecorate %buffer Binding 0
          %input = OpTypePointer Input %int  %id = OpVariable %input Input
          %block = OpTypeStruct %int  %storage = OpTypePointer StorageBuffer %block
          %buffer = OpVariable %storage StorageBuffer  %word = OpTypePointer StorageBuffer %int
          %entry = OpLabel  %lane = OpLoad %int %id  %total = OpAccessChain %word %buffer %zero
        - %old = OpLoad %int %total  %new = OpIAdd %int %old %lane  OpStore %total %new
        + %old = OpAtomicIAdd %int %total %one %zero %lane
          OpReturn
    """
    first, second = deed(found, found.race.first), deed(found, found.race.second)
    message = f"{first} {found.witness.element} and {second} it, and nothing orders them"
    yield race_violation(found, module, message, race_help(found, module))


@execution_rule(races, _MEMORY_MODEL, repair=_AUTHORS_CHOICE)
def race_reset(found: MissingBarrier, module: Module) -> Violations:
    """An atomic store that clears a word is ordered with the atomic arithmetic on that word.

    Two atomics are no data race, so neither the memory model nor the validation layers object. But
    a clear that comes late wipes out what was added. WGSL makes every access to an atomic an
    atomic, so a missing barrier takes this form there.

    Example:
          OpEntryPoint GLCompute %main "main" %count  OpExecutionMode %main LocalSize 64 1 1
          %shared = OpTypePointer Workgroup %int  %count = OpVariable %shared Workgroup
          %workgroup = OpConstant %int 2  %orders_it = OpConstant %int 264
          %entry = OpLabel  OpAtomicStore %count %workgroup %zero %zero
        + OpControlBarrier %workgroup %workgroup %orders_it
          %ticket = OpAtomicIIncrement %int %count %workgroup %zero  OpReturn
    """
    first, second = deed(found, found.race.first), deed(found, found.race.second)
    message = (
        f"{first} {found.witness.element} and {second} it in either order, so an update can be lost"
    )
    yield race_violation(found, module, message, race_help(found, module))


@execution_rule(races, _MEMORY_MODEL, repair=_AUTHORS_CHOICE)
def race_same_value(found: MissingBarrier, module: Module) -> Violations:
    """Only one invocation stores to a word or a texel, even if all would store the same.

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
    first, second = deed(found, found.race.first), deed(found, found.race.second)
    message = f"{first} {found.witness.element} and {second} it, unordered but with the same value"
    yield race_violation(
        found, module, message, "let one invocation store it, as under subgroupElect()"
    )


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
        - %ticket = OpAtomicIAdd %int %slot %workgroup %zero %lane
        + %ticket = OpAtomicIIncrement %int %slot %workgroup %zero
          %own = OpAccessChain %word %tile %ticket
          OpStore %own %lane  OpReturn
    """
    from spvcfg._execution.doubts import help_for, message_for

    yield Violation(
        "the proof of no race assumes that " * doubt.is_assumption + message_for(doubt),
        doubt.at,
        "assumed" if doubt.is_assumption else "undecided",
        help_for(doubt),
        [(doubt.other, "the other access")] * bool(doubt.other),
        tolerated=True,
        mark=[str(doubt.kind), doubt.at, *filter(None, [doubt.other])],
    )
