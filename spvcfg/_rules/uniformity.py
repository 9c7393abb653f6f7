"""Uniformity: faults of valid modules"""

import re
from functools import partial

from spvcfg._analysis.uniformity import GROUP, PRIMITIVE, SCOPES
from spvcfg._binary import op
from spvcfg._binary.enums import ExecutionModel
from spvcfg._binary.names import enumerant
from spvcfg._execution.causes import cleared_hazards, unaccepted_hazards
from spvcfg._execution.hazards import Hazard
from spvcfg._module.code import ACCESS_CHAINS, Instruction
from spvcfg._module.module import Module
from spvcfg._native import lib
from spvcfg._rules.registry import Finder, Violation, Violations, execution_rule
from spvcfg._rules.remedies import Remedy

_MOVES_CODE = "code must move, and only the author knows where it belongs"
_EXITS = {
    lib.CFG_SWITCH_BREAK: "a break",
    lib.CFG_LOOP_CONTINUE: "a continue",
    lib.CFG_LOOP_BREAK: "the loop's exit",
    lib.CFG_RETURN: "an earlier return",
}
_ENDINGS = {
    op.Kill: "discard",
    op.TerminateInvocation: "discard",
    op.EmitMeshTasksEXT: "OpEmitMeshTasksEXT",
    op.IgnoreIntersectionKHR: "OpIgnoreIntersectionKHR",
    op.TerminateRayKHR: "OpTerminateRayKHR",
    op.AbortKHR: "abort",
}
_RAY_STAGES = range(ExecutionModel.RayGenerationKHR, ExecutionModel.CallableKHR + 1)
_SAMPLER_TRAP = (
    "glslang leaves it out where only a sampler varies; in GLSL, GL_EXT_spirv_intrinsics can add it"
)
_COLLECTIVE_SPECS = {
    "Mesh": "SPV_EXT_mesh_shader",
    "Rotate": "SPV_KHR_subgroup_rotate",
    "^OpSubgroupRead": "SPV_KHR_shader_ballot",
    "INTEL": "SPV_INTEL_subgroups, and its related extensions",
    "Group": "SPIR-V specification, the entry of this instruction",
}


def _unmet(*demands: int) -> Finder[Hazard]:
    return partial(unaccepted_hazards, demands)


def ending(terminator: Instruction | None) -> str:
    """What ends an invocation for good: a terminator, or a call that leads to one."""
    opcode = terminator.opcode if terminator else op.Kill
    if opcode == op.FunctionCall and terminator:
        opcodes = {each.opcode for each in terminator.code.with_opcodes(_ENDINGS)}
        opcode = min(opcodes, default=op.Kill)
    return _ENDINGS.get(opcode, "discard")


def scope_name(hazard: Hazard) -> str:
    if hazard.scope == PRIMITIVE and hazard.model == ExecutionModel.TessellationControl:
        return "patch"
    return "workgroup" if hazard.scope == GROUP else SCOPES[hazard.scope]


def source_name(hazard: Hazard, module: Module) -> str:
    source, code = hazard.source, module.code
    if not source:
        return "the result of an instruction that spvcfg does not know"
    if source.opcode in (op.Load, op.CopyMemory):
        return "a word that others may write meanwhile"
    while source.opcode in ACCESS_CHAINS:
        base = code.definition(source.pointer)
        if not base or base.offset >= source.offset:
            break
        source = base
    if source.opcode not in (op.Variable, op.FunctionParameter):
        return f"the result of {source.name}"
    number = code.built_ins.get(source.result)
    built_in = "" if number is None else enumerant("BuiltIn", number)
    if built_in and not code.names.get(source.result, "").startswith("gl_"):
        return f"the built-in {built_in}"
    return code.short(source.result)[1:] if built_in else f"the input {code.short(source.result)}"


def _cause(hazard: Hazard, module: Module) -> str:
    is_ending = hazard.exit == lib.CFG_KILL
    what = f"an earlier {ending(hazard.exit_at)}" if is_ending else _EXITS.get(hazard.exit)
    return f"{what or 'a branch'} depends on {source_name(hazard, module)}"


def _violation(hazard: Hazard, message: str, label: str, help: str) -> Violation:
    return Violation(
        message, hazard.at, label, help, tolerated=True, hazard=hazard, witness=hazard.witness
    )


@execution_rule(_unmet(lib.CFG_BARRIER_FLOW), "2.2.5, and OpControlBarrier", repair=_MOVES_CODE)
def uniform_barrier(hazard: Hazard, module: Module) -> Violations:
    """All invocations of a workgroup reach a control barrier together, or none does.

    Otherwise the behaviour is undefined, and returning ahead of the barrier counts. One GPU lets it
    pass, and on the next the shader hangs or reads shared memory too early.

    Example:
          OpEntryPoint GLCompute %main "main" %id  OpExecutionMode %main LocalSize 64 1 1
          OpDecorate %id BuiltIn LocalInvocationIndex
          %input = OpTypePointer Input %int  %id = OpVariable %input Input
          %workgroup = OpConstant %int 2
          %entry = OpLabel  %lane = OpLoad %int %id  %is_spare = OpUGreaterThan %bool %lane %one
          OpSelectionMerge %join None  OpBranchConditional %is_spare %spare %join
          %spare = OpLabel
        - OpReturn
        + OpBranch %join
          %join = OpLabel  OpControlBarrier %workgroup %workgroup %zero  OpReturn
    """
    scope = scope_name(hazard)
    fixes = {
        lib.CFG_RETURN: "guard the work with the condition rather than return",
        lib.CFG_LOOP_BREAK: "let all run the same number of iterations, and guard the work inside",
        lib.CFG_LOOP_CONTINUE: "guard the work with the condition rather than continue",
    }
    yield _violation(
        hazard,
        f"only part of a {scope} may reach this barrier: {_cause(hazard, module)}",
        f"waits for the whole {scope}",
        fixes.get(hazard.exit, "move the barrier out of the branch, and guard only the work")
        + ", so that every invocation gets here",
    )


@execution_rule(_unmet(lib.CFG_DERIVATIVE_FLOW), "2.19", repair=_MOVES_CODE)
def uniform_derivative(hazard: Hazard, module: Module) -> Violations:
    """A derivative, or a sample with an implicit level of detail, runs for a whole primitive.

    It compares neighbouring invocations. If some took another branch or were discarded, the result
    is undefined, and shows as seams or sparkles along edges. In compute shaders, and with
    QuadDerivativesKHR, a whole quad is enough.

    Example:
          OpEntryPoint Fragment %main "main" %in  OpExecutionMode %main OriginUpperLeft
          OpDecorate %in Location 0
          %float = OpTypeFloat 32  %half = OpConstant %float 0.5
          %input = OpTypePointer Input %float  %in = OpVariable %input Input
          %entry = OpLabel  %alpha = OpLoad %float %in
          %is_clear = OpFOrdLessThan %bool %alpha %half
        + %slope = OpDPdx %float %alpha
          OpSelectionMerge %join None  OpBranchConditional %is_clear %discard %join
          %discard = OpLabel  OpKill
          %join = OpLabel
        - %slope = OpDPdx %float %alpha
          OpReturn
    """
    is_sample, scope = hazard.at.name.startswith("OpImage"), scope_name(hazard)
    what = "sample" if is_sample else "derivative"
    ahead = {lib.CFG_KILL: "discard", lib.CFG_RETURN: "return", lib.CFG_LOOP_BREAK: "loop"}
    fixes = [f"hoist the {what} above the {ahead.get(hazard.exit, 'branch')}"]
    fixes += ["give it explicit gradients or a level (textureGrad, textureLod)"] * is_sample
    fixes += ["demote in place of discard"] * (hazard.exit == lib.CFG_KILL)
    yield _violation(
        hazard,
        f"only part of a {scope} may reach this {what}: {_cause(hazard, module)}",
        "takes its level of detail from its neighbours" if is_sample else "needs its neighbours",
        "; or ".join(fixes),
    )


@execution_rule(
    _unmet(lib.CFG_COLLECTIVE_FLOW, lib.CFG_COLLECTIVE_OPERAND),
    "SPV_KHR_cooperative_matrix, SPV_EXT_mesh_shader, and the group instructions",
    repair=_MOVES_CODE,
)
def uniform_collective(hazard: Hazard, module: Module) -> Violations:
    """An operation of a whole subgroup or workgroup is reached by all of it, with equal operands.

    Cooperative matrix operations are such, and so are the outputs of task and mesh shaders and the
    group instructions of kernels. The lane that a broadcast reads, and the delta of a rotation,
    must be the same for all, too.

    Example:
          OpCapability GroupNonUniformBallot
          OpEntryPoint GLCompute %main "main" %id  OpExecutionMode %main LocalSize 64 1 1
          OpDecorate %id BuiltIn LocalInvocationIndex
          %input = OpTypePointer Input %int  %id = OpVariable %input Input
          %subgroup = OpConstant %int 3
          %entry = OpLabel  %lane = OpLoad %int %id
        - %first = OpGroupNonUniformBroadcast %int %subgroup %lane %lane
        + %first = OpGroupNonUniformBroadcast %int %subgroup %lane %zero
          OpReturn
    """
    scope, name = scope_name(hazard), hazard.at.name
    name += "" if re.search("[Gg]roup|Matrix|Mesh", name) else " on a cooperative matrix"
    fitting = (spec for pattern, spec in _COLLECTIVE_SPECS.items() if re.search(pattern, name))
    spec = next(fitting, "SPV_KHR_cooperative_matrix")
    if hazard.operand:
        operand, source = module.code.short(hazard.operand), source_name(hazard, module)
        is_broadcast = hazard.at.opcode in op.SUBGROUP
        yield _violation(
            hazard,
            f"an operand of this {name} may differ within a {scope}: it depends on {source}",
            f"needs one {operand} for the whole {scope}",
            "use a shuffle, which lets each invocation name its own lane"
            if is_broadcast
            else f"compute it from what the {scope} shares, such as its own number",
        )._replace(citation=spec)
    else:
        yield _violation(
            hazard,
            f"only part of a {scope} may reach this {name}: {_cause(hazard, module)}",
            f"needs the whole {scope}",
            f"branch on what the {scope} shares, or move the operation out of the branch",
        )._replace(citation=spec)


@execution_rule(
    _unmet(lib.CFG_DESCRIPTOR, lib.CFG_DESCRIPTOR_CAPABILITY, lib.CFG_FIXED_DESCRIPTOR),
    "2.23",
    repair=Remedy.NON_UNIFORM,
)
def uniform_index(hazard: Hazard, module: Module) -> Violations:
    """A descriptor that is chosen by a varying index is decorated NonUniform where it is accessed.

    Without that, a driver may take one invocation's descriptor for the whole subgroup. The
    decoration does not pass from the index or the access chain to the operand that is accessed.
    Each kind of descriptor needs a capability too. The images of block matching, and the weights of
    a weighted sample, must not vary at all.

    Example:
          OpCapability ShaderNonUniform  OpCapability StorageBufferArrayNonUniformIndexing
          OpEntryPoint GLCompute %main "main" %id %buffers  OpExecutionMode %main LocalSize 64 1 1
          OpDecorate %id BuiltIn LocalInvocationIndex
          OpDecorate %Buffer Block  OpMemberDecorate %Buffer 0 Offset 0
        + OpDecorate %place NonUniform
          %input = OpTypePointer Input %int  %id = OpVariable %input Input
          %many = OpConstant %int 64  %Buffer = OpTypeStruct %int
          %Array = OpTypeArray %Buffer %many
          %to_array = OpTypePointer StorageBuffer %Array  %to_int = OpTypePointer StorageBuffer %int
          %buffers = OpVariable %to_array StorageBuffer
          %entry = OpLabel  %lane = OpLoad %int %id
          %place = OpAccessChain %to_int %buffers %lane %zero  OpStore %place %one  OpReturn
    """
    operand, source = module.code.short(hazard.operand), source_name(hazard, module)
    if hazard.source and hazard.source.opcode in op.SUBGROUP and hazard.model in _RAY_STAGES:
        source += ", and subgroups may be formed anew where a ray is traced or a shader is called"
    if hazard.demand == lib.CFG_FIXED_DESCRIPTOR:
        yield _violation(
            hazard,
            f"an image of this {hazard.at.name} may vary, which Vulkan never allows: "
            f"its index depends on {source}",
            f"{operand} must be dynamically uniform",
            "choose the image by a uniform value, such as a push constant",
        )._replace(repair="no decoration lets this kind of image vary")
    elif hazard.demand == lib.CFG_DESCRIPTOR_CAPABILITY:
        needed = enumerant("Capability", lib.cfg_indexing_capability(module.facts, hazard.operand))
        yield _violation(
            hazard,
            f"this descriptor may differ within a subgroup, but the module lacks the capability "
            f"{needed}: its index depends on {source}",
            f"{operand} is NonUniform, which is not enough",
            f"declare {needed}. {_SAMPLER_TRAP}",
        )
    else:
        yield _violation(
            hazard,
            f"this descriptor may differ within a subgroup, but is not NonUniform: "
            f"its index depends on {source}",
            f"{operand} is not decorated NonUniform",
            "wrap the index in nonuniformEXT() or NonUniformResourceIndex(), and in GLSL also any "
            f"constructor such as sampler2D(); in SPIR-V, decorate {operand} itself. If the source "
            "has that already, the compiler has lost it",
        )


@execution_rule(
    _unmet(lib.CFG_LANES_LEAVING, lib.CFG_LANES_FALLING),
    "2.2.5, and SPV_KHR_maximal_reconvergence",
    repair=_MOVES_CODE,
)
def uniform_lanes(hazard: Hazard, module: Module) -> Violations:
    """A subgroup operation runs only where it is settled which invocations take part.

    It is not on an exit path of a loop, where one driver runs it in each iteration and another
    once, for all who ever broke; nor in a case that some fall into, where they may or may not join
    the rest. Maximal reconvergence settles the first, and not the second.

    Example:
          OpCapability GroupNonUniform
        + OpExtension "SPV_KHR_maximal_reconvergence"
          OpEntryPoint GLCompute %main "main" %id  OpExecutionMode %main LocalSize 64 1 1
        + OpExecutionMode %main MaximallyReconvergesKHR
          OpDecorate %id BuiltIn LocalInvocationIndex
          %input = OpTypePointer Input %int  %id = OpVariable %input Input
          %subgroup = OpConstant %int 3
          %entry = OpLabel  %lane = OpLoad %int %id  OpBranch %loop
          %loop = OpLabel  %i = OpPhi %int %zero %entry %next %again
          %is_mine = OpIEqual %bool %i %lane
          OpLoopMerge %done %again None  OpBranchConditional %is_mine %leave %again
          %leave = OpLabel  %is_first = OpGroupNonUniformElect %bool %subgroup  OpBranch %done
          %again = OpLabel  %next = OpIAdd %int %i %one  OpBranch %loop
          %done = OpLabel  OpReturn
    """
    start = f"it is left open which invocations run this {hazard.at.name} together"
    source = source_name(hazard, module)
    if hazard.demand == lib.CFG_LANES_FALLING:
        yield _violation(
            hazard,
            f"{start}: some fall into its case, and the selector depends on {source}",
            "those that fall through may or may not join the others",
            "write the cases as a chain of ifs, which says where they reconverge",
        )
    else:
        yield _violation(
            hazard,
            f"{start}: it is on an exit path of a loop that depends on {source}",
            "may run in each iteration, or once for all that left",
            "move it after the loop; or set a flag here and break at the end of the iteration; "
            "or ask for MaximallyReconvergesKHR ([[maximally_reconverges]] in GLSL)",
        )


@execution_rule(cleared_hazards, "2.2.5, and OpControlBarrier", repair=_MOVES_CODE)
def uniform_possible(hazard: Hazard, module: Module) -> Violations:
    """No branch ahead of a barrier or collective operation so much as looks divergent.

    These are the hazards that spvcfg has proved harmless: by ranges, by terms that cancel, or by
    constant arguments. A compiler that goes by where values come from, as those for WGSL and HLSL
    do, may still refuse them. This rule is off unless it is selected.

    Example:
          OpEntryPoint GLCompute %main "main" %id  OpExecutionMode %main LocalSize 64 1 1
          OpDecorate %id BuiltIn LocalInvocationIndex
          %input = OpTypePointer Input %int  %id = OpVariable %input Input
          %workgroup = OpConstant %int 2  %size = OpConstant %int 64
          %entry = OpLabel  %lane = OpLoad %int %id  %is_spare = OpUGreaterThan %bool %lane %size
          OpSelectionMerge %join None  OpBranchConditional %is_spare %spare %join
          %spare = OpLabel
        - OpReturn
        + OpBranch %join
          %join = OpLabel  OpControlBarrier %workgroup %workgroup %zero  OpReturn
    """
    what = "barrier" if hazard.at.opcode == op.ControlBarrier else hazard.at.name
    cause = (
        f"an operand depends on {source_name(hazard, module)}"
        if hazard.operand
        else _cause(hazard, module)
    )
    yield _violation(
        hazard,
        f"this {what} looks divergent, though its values show that it is not: {cause}",
        f"needs the whole {scope_name(hazard)}",
        "to make that plain to every compiler, test only values that all invocations share",
    )
