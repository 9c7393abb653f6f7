"""Which barriers and collective operations all invocations are proved to reach, though the
uniformity analysis, which knows only where values come from, cannot tell."""

from typing import Any

from spvcfg._execution.hazards import hazards
from spvcfg._module.facts import require_memory
from spvcfg._module.module import Module
from spvcfg._native import ffi, lib

CLEARABLE = (lib.CFG_BARRIER_FLOW, lib.CFG_COLLECTIVE_FLOW, lib.CFG_COLLECTIVE_OPERAND)
_MOST_TARGETS = 16  # each takes a pass over the module; any others keep their warnings


def _uniform_branches(module: Module, target: int = 0) -> set[int]:
    room: Any = ffi.new("uint32_t[]", module.facts.block_count)
    count = lib.cfg_list_uniform_branches(module.facts, target, room)
    require_memory(module.facts)
    return set(room[0:count])


class Clearing:
    def __init__(self, module: Module) -> None:
        graph = module.graph
        self.uniform_branches = _uniform_branches(module)  # by the numbers of their blocks
        self.left = hazards(CLEARABLE, graph, self.uniform_branches)
        # The offsets of instructions that are past before any branch that leads to them diverges.
        self.instructions = set[int]()
        causes = {at: graph.block_of(each.branch) for each in self.left for at in each.offsets}
        for at, cause in sorted(causes.items())[:_MOST_TARGETS]:
            uniform = _uniform_branches(module, at)
            if not cause or cause.number not in uniform:
                continue
            if not any(at in each.offsets for each in hazards(CLEARABLE, graph, uniform)):
                self.instructions.add(at)
