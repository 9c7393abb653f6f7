"""Entry points and calls"""

from itertools import islice

from spvcfg._base.text import listed
from spvcfg._binary import op
from spvcfg._module import indexes
from spvcfg._module.code import Instruction
from spvcfg._module.graph import Block
from spvcfg._module.indexes import Symptom
from spvcfg._module.module import Module
from spvcfg._rules.branches import same_labels
from spvcfg._rules.phrases import in_block, unmet_requirement
from spvcfg._rules.registry import Needs, Violation, Violations, rule
from spvcfg._rules.remedies import WRONG_TYPE, Remedy
from spvcfg._rules.spirv_val_patterns import EXITS

_RECONVERGENCE = "SPV_KHR_maximal_reconvergence"
_MODEL_OF = {
    op.Kill: "Fragment",
    op.TerminateInvocation: "Fragment",
    op.IgnoreIntersectionKHR: "AnyHitKHR",
    op.TerminateRayKHR: "AnyHitKHR",
    op.EmitMeshTasksEXT: "TaskEXT",
}


@rule(
    indexes.SPECIAL_EXITS,
    "3.3.17",
    repair="no terminator of the other stage does the same",
    says=[f"Op({EXITS}) requires (Fragment|AnyHitKHR|TaskEXT)"],
)
def terminator_model(terminator: Instruction, module: Module) -> Violations:
    """A terminator of one shader stage is reached only from entry points of that stage.

    OpKill and OpTerminateInvocation need Fragment; OpIgnoreIntersectionKHR and OpTerminateRayKHR
    need AnyHitKHR; OpEmitMeshTasksEXT needs TaskEXT. Calls in dead code count.

    Example:
        - OpEntryPoint GLCompute %main "main"  OpExecutionMode %main LocalSize 1 1 1
        + OpEntryPoint Fragment %main "main"  OpExecutionMode %main OriginUpperLeft
          %entry = OpLabel  OpKill
    """
    model, function = _MODEL_OF.get(terminator.opcode), module.graph.function_of(terminator)
    entry = (
        module.once(module.calls.from_other_than, model).get(function)
        if model and function
        else None
    )
    if entry:
        name = module.code.show(entry.function_id)
        yield Violation(
            f"{in_block(terminator, module)} is for {model} shaders only, "
            f"but the {entry.model} entry point {name} reaches it",
            terminator,
            f"needs {model}",
            also=[(entry.instruction, f"its call tree includes {function}")],
            help="return instead, or keep this code out of the other stage's call tree",
        )


@rule(
    indexes.SPECIAL_EXITS,
    "3.3.17",
    repair="enabling it would ask more of the device, and no other terminator does the same",
    says=[f"({EXITS}) requires (one of|SPIR-V version)"],
)
def terminator_enabled(terminator: Instruction, module: Module) -> Violations:
    """The module has the capability, and the version or extension, that a terminator needs.

    OpKill needs Shader. OpTerminateInvocation also needs SPIR-V 1.6 or its extension.

    Example:
          ; flags: --target-env spv1.5
        + OpExtension "SPV_KHR_terminate_invocation"
          OpEntryPoint Fragment %main "main"  OpExecutionMode %main OriginUpperLeft
          %entry = OpLabel  OpTerminateInvocation
    """
    lacking = unmet_requirement(terminator.name, module)
    if lacking:
        yield Violation(
            f"{in_block(terminator, module)} needs {lacking}",
            terminator,
            "is not enabled",
            help=f"use {lacking}, or end the block in another way",
        )


@rule(
    indexes.ODD_CALLS,
    "2.16.1",
    repair=WRONG_TYPE,
    says=["OpFunctionCall Function .* is not a function"],
)
def call_target(call: Instruction, module: Module) -> Violations:
    """OpFunctionCall names an OpFunction.

    Core SPIR-V has no indirect calls.

    Example:
          %main = OpFunction %void None %fn  %entry = OpLabel
        - %call = OpFunctionCall %void %one
        + %call = OpFunctionCall %void %f
          OpReturn  OpFunctionEnd
          %f = OpFunction %void None %fn  %start = OpLabel  OpReturn  OpFunctionEnd
    """
    callee = module.code.definition(call.callee)
    if callee and callee.opcode != op.Function:
        yield Violation(
            f"{in_block(call, module)} calls {module.code.show(call.callee)}, "
            "which is not a function",
            call,
            "needs a function here",
            also=[(callee, f"this is an {callee.name}")],
            help="name the result id of an OpFunction",
        )


@rule(
    indexes.ODD_CALLS,
    "2.16.1",
    repair="it takes a new function, and fix changes no calls",
    says=["may not be targeted by both"],
)
def entry_not_called(call: Instruction, module: Module) -> Violations:
    """Nothing calls the function of an entry point.

    Only the client API starts it.

    Example:
          %main = OpFunction %void None %fn  %entry = OpLabel  OpReturn  OpFunctionEnd
          %f = OpFunction %void None %fn  %start = OpLabel
        - %call = OpFunctionCall %void %main
          OpReturn  OpFunctionEnd
    """
    entry = module.settings.entry_point_of.get(call.callee)
    if entry:
        yield Violation(
            f"{in_block(call, module)} calls the entry point {module.code.show(call.callee)}",
            call,
            "calls an entry point",
            also=[(entry.instruction, "declared here")],
            help="move the body to a new function, and call that from both places",
        )


@rule(
    indexes.CYCLE_CALLS,
    "VUID-StandaloneSpirv-None-04634",
    repair="only a new algorithm can do without recursion",
    says=["call graph with cycles|VUID-StandaloneSpirv-None-04634"],
)
def no_recursion(call: Instruction, module: Module) -> Violations:
    """For Vulkan, no entry point's call tree has a cycle.

    Core SPIR-V allows recursion, so this is checked only with a Vulkan `--target-env`.

    Example:
          ; flags: --target-env vulkan1.3
          %main = OpFunction %void None %fn  %entry = OpLabel
          %call = OpFunctionCall %void %f  OpReturn  OpFunctionEnd
          %f = OpFunction %void None %fn  %start = OpLabel
        - %again = OpFunctionCall %void %f
          OpReturn  OpFunctionEnd
    """
    caller, callee = module.graph.function_of(call), module.graph.function_named(call.callee)
    is_vulkan = module.options.target_env.startswith("vulkan")
    if is_vulkan and caller and caller in module.calls.from_any:
        whom = "itself" if callee is caller else f"{callee}, which leads back to it"
        yield Violation(
            f"function {caller} calls {whom}, and Vulkan does not allow recursion",
            call,
            "closes a cycle of calls",
            also=[(module.calls.from_any[caller].instruction, "this entry point reaches it")],
            help="rewrite the recursion as a loop, with an explicit stack if need be",
        )


@rule(
    indexes.ODD_CONDITIONALS,
    _RECONVERGENCE,
    symptom=Symptom.EQUAL_LABELS,
    repair=Remedy.SAME_LABELS,
    rank=150,
    says=["execution mode, True Label and False Label"],
)
def reconv_labels_distinct(branch: Instruction, module: Module) -> Violations:
    """Under maximal reconvergence, the two labels of OpBranchConditional differ in any version.

    The rule covers the call tree of each entry point with the mode MaximallyReconvergesKHR.

    Example:
          ; flags: --target-env spv1.5
          OpExtension "SPV_KHR_maximal_reconvergence"
          OpExecutionMode %main MaximallyReconvergesKHR
          %entry = OpLabel
        - OpBranchConditional %p %next %next
        + OpBranch %next
          %next = OpLabel  OpReturn
    """
    if module.graph.function_of(branch) in module.calls.reconverging:
        yield from same_labels(branch, module, "under maximal reconvergence")


@rule(
    indexes.PLAIN_JOINS,
    _RECONVERGENCE,
    needs=Needs.GRAPH,
    repair=Remedy.STRUCTURE,
    rank=340,
    says=["multiple unique predecessors"],
)
def reconv_predecessors(block: Block, module: Module) -> Violations:
    """Under maximal reconvergence, paths join only at declared places.

    Those are loop headers, merge blocks, continue targets and the labels of an OpSwitch. Anywhere
    else it would be unclear whether invocations reconverge. Dead parents count.

    Example:
          OpExtension "SPV_KHR_maximal_reconvergence"
          OpExecutionMode %main MaximallyReconvergesKHR
          %entry = OpLabel  OpSelectionMerge %join None  OpBranchConditional %p %a %b
        - %a = OpLabel  OpBranch %tail
        + %a = OpLabel  OpBranch %join
          %b = OpLabel  OpBranch %tail
          %tail = OpLabel  OpBranch %join
          %join = OpLabel  OpReturn
    """
    may_join = block.is_loop_header or block.is_declared or block.is_switch_target
    if block.predecessor_count > 1 and not may_join and block.function in module.calls.reconverging:
        yield Violation(
            f"{listed(block.predecessors)} join at block {block}, "
            "which is no place to join under maximal reconvergence",
            block.label,
            "not a loop header, merge block, continue target or case",
            also=[(parent.last, "a parent") for parent in islice(block.predecessors, 3)],
            help=f"give each parent its own copy of {block.short}, or make it a merge block",
        )
