"""The protocols of mesh outputs, task emission and interlocks, from their extensions."""

from collections.abc import Iterator

from spvcfg._analysis.protocols import END, Breach, Protocol, breaches
from spvcfg._analysis.value_facts import ValueFacts
from spvcfg._binary import op
from spvcfg._binary.enums import ExecutionModel, StorageClass
from spvcfg._module.code import Instruction
from spvcfg._module.module import Module


def _mesh_event(at: Instruction) -> str | None:
    kind = at.code.type_of(at.target) if at.opcode in (op.Store, op.CopyMemory) else None
    writes = kind and kind.opcode == op.TypePointer and kind.pointer_storage == StorageClass.Output
    return "write" if writes else "set" if at.opcode == op.SetMeshOutputsEXT else None


_INTERLOCK_EVENTS = {op.BeginInvocationInterlockEXT: "enter", op.EndInvocationInterlockEXT: "leave"}
_PROTOCOLS = {
    "once-mesh-outputs": (
        ExecutionModel.MeshEXT,
        Protocol(_mesh_event, {(0, "set"): 1, (1, "write"): 1, (0, END): 0, (1, END): 1}),
    ),
    # The instruction ends its invocation, so any path that returns has not run it.
    "once-emit-tasks": (
        ExecutionModel.TaskEXT,
        Protocol(lambda at: "emit" if at.opcode == op.EmitMeshTasksEXT else None, {(0, "emit"): 1}),
    ),
    "once-interlock": (
        ExecutionModel.Fragment,
        Protocol(
            lambda at: _INTERLOCK_EVENTS.get(at.opcode),
            {(0, "enter"): 1, (1, "leave"): 2, (2, END): 2},
            is_optional=True,
        ),
    ),
}


def breaches_of(rule: str, module: Module) -> Iterator[Breach]:
    model, protocol = _PROTOCOLS[rule]
    for entry in (each.instruction for each in module.settings.entry_points):
        if entry.execution_model == model:
            yield from breaches(ValueFacts(module, entry), protocol)
