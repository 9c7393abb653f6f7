"""Instructions that must run once"""

from functools import partial

from spvcfg._execution.once import EMIT_TASKS, INTERLOCK, MESH_OUTPUTS, breaches
from spvcfg._execution.protocols import Breach
from spvcfg._module.module import Module
from spvcfg._rules.places import outcome_label
from spvcfg._rules.registry import Violation, Violations, execution_rule

_MOVES_CODE = "code must move, and only the author knows where it belongs"


def _violation(breach: Breach, message: str, label: str, help: str) -> Violations:
    also = [(fork.last, f"when this {outcome_label(fork, arm)}") for fork, arm in breach.outcomes]
    earlier = breach.last_event
    also += [(earlier, "it has run here")] if earlier and earlier.offset != breach.at.offset else []
    group = breach.entry, breach.state, breach.event
    yield Violation(message, breach.at, label, help, also, tolerated=True, group=group)


@execution_rule(
    partial(breaches, MESH_OUTPUTS), "SPV_EXT_mesh_shader, OpSetMeshOutputsEXT", repair=_MOVES_CODE
)
def once_mesh_outputs(breach: Breach, module: Module) -> Violations:
    """A mesh shader sets its numbers of outputs at most once, and before it writes any output.

    Some GPUs allocate the outputs at that call, so an earlier write is lost, or lands elsewhere.

    Example:
          OpCapability MeshShadingEXT  OpExtension "SPV_EXT_mesh_shader"
          OpEntryPoint MeshEXT %main "main"  OpExecutionMode %main LocalSize 1 1 1
          OpExecutionMode %main OutputVertices 1  OpExecutionMode %main OutputPrimitivesEXT 1
          OpExecutionMode %main OutputPoints
          %entry = OpLabel  OpSetMeshOutputsEXT %zero %zero
        - OpSetMeshOutputsEXT %one %one
          OpReturn
    """
    if breach.state:
        return _violation(
            breach,
            "the numbers of mesh outputs are set twice",
            "sets them again",
            "work out both numbers first, and set them once",
        )
    return _violation(
        breach,
        "an output is written before the numbers of mesh outputs are set",
        "writes an output",
        "call SetMeshOutputsEXT ahead of this, on every path",
    )


@execution_rule(
    partial(breaches, EMIT_TASKS), "SPV_EXT_mesh_shader, OpEmitMeshTasksEXT", repair=_MOVES_CODE
)
def once_emit_tasks(breach: Breach, module: Module) -> Violations:
    """A task shader ends with OpEmitMeshTasksEXT on every path.

    To launch no mesh workgroup, it emits zero of them. If it just returns, the counts are
    undefined.

    Example:
          OpCapability MeshShadingEXT  OpExtension "SPV_EXT_mesh_shader"
          OpEntryPoint TaskEXT %main "main"  OpExecutionMode %main LocalSize 1 1 1
          %entry = OpLabel
        - OpReturn
        + OpEmitMeshTasksEXT %zero %zero %zero
    """
    return _violation(
        breach,
        "the task shader can end without EmitMeshTasksEXT",
        "ends here",
        "call EmitMeshTasksEXT on this path too, with 0 if there is nothing to draw",
    )


@execution_rule(
    partial(breaches, INTERLOCK), "SPV_EXT_fragment_shader_interlock", repair=_MOVES_CODE
)
def once_interlock(breach: Breach, module: Module) -> Violations:
    """The critical section of an interlock begins once and then ends once, on every path.

    A fragment that skips either can keep later ones waiting, or let them in out of order.

    Example:
          OpCapability FragmentShaderPixelInterlockEXT
          OpExtension "SPV_EXT_fragment_shader_interlock"
          OpEntryPoint Fragment %main "main"  OpExecutionMode %main OriginUpperLeft
          OpExecutionMode %main PixelInterlockOrderedEXT
          %entry = OpLabel  OpBeginInvocationInterlockEXT
        + OpEndInvocationInterlockEXT
          OpReturn
    """
    faults = {
        (0, "end"): "is skipped",
        (0, "leave"): "ends before it has begun",
        (1, "end"): "is never ended",
        (2, "leave"): "ends twice",
    }
    fault = faults.get((breach.state, breach.event), "begins twice")
    label = "the shader ends here" if breach.event == "end" else f"it {fault}"
    return _violation(
        breach,
        f"the interlock {fault}",
        label,
        "begin and end it outside every branch and loop, and guard only the work between them",
    )
