"""The protocols of mesh outputs, task emission and interlocks, from their extensions."""

from collections.abc import Iterator
from typing import NamedTuple

from spvcfg._binary import op
from spvcfg._binary.enums import ExecutionMode, ExecutionModel, StorageClass
from spvcfg._execution.protocols import END, Breach, Moves, Walk
from spvcfg._module.code import Instruction
from spvcfg._module.facts import find_paths
from spvcfg._module.module import Module


class Protocol(NamedTuple):
    model: int
    events: dict[int, str]  # by opcode; a store is an event only if it writes an output
    moves: Moves


MESH_OUTPUTS = Protocol(
    ExecutionModel.MeshEXT,
    {op.SetMeshOutputsEXT: "set", op.Store: "write", op.CopyMemory: "write"},
    {(0, "set"): 1, (1, "write"): 1, (0, END): 0, (1, END): 1},
)
# The instruction ends its invocation, so any path that returns has not run it.
EMIT_TASKS = Protocol(ExecutionModel.TaskEXT, {op.EmitMeshTasksEXT: "emit"}, {(0, "emit"): 1})
INTERLOCK = Protocol(
    ExecutionModel.Fragment,
    {op.BeginInvocationInterlockEXT: "enter", op.EndInvocationInterlockEXT: "leave"},
    {(0, "enter"): 1, (1, "leave"): 2, (2, END): 2},
)
_INTERLOCK_MODES = range(
    ExecutionMode.PixelInterlockOrderedEXT, ExecutionMode.ShadingRateInterlockUnorderedEXT + 1
)


def _writes_output(store: Instruction) -> bool:
    kind = store.code.type_of(store.target)
    return bool(
        kind and kind.opcode == op.TypePointer and kind.pointer_storage == StorageClass.Output
    )


def breaches(protocol: Protocol, module: Module, rule: str) -> Iterator[Breach]:
    if not find_paths(module.facts, 0).has_once:
        return
    events = {
        each.offset: event
        for each in module.code.with_opcodes(protocol.events)
        if (event := protocol.events[each.opcode]) != "write" or _writes_output(each)
    }
    modes = (each for each in module.code.settings if each.opcode == op.ExecutionMode)
    interlocked = {each.words[1] for each in modes if each.mode in _INTERLOCK_MODES}
    for entry in (each.instruction for each in module.settings.entry_points):
        if entry.execution_model == protocol.model:
            walk = Walk(module, entry.offset, events, protocol.moves)
            if protocol is not INTERLOCK or walk.has_events or entry.entry_function in interlocked:
                yield from walk.breaches()
