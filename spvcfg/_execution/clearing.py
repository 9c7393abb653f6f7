"""Which barriers and collective operations all invocations are proved to reach, though the
uniformity analysis, which knows only where values come from, cannot tell."""

from itertools import islice
from typing import Any

from spvcfg._execution.hazards import hazard_rows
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
        left = hazard_rows(CLEARABLE, graph, self.uniform_branches)
        branches = {row.at: row.branch for row in left}
        self.left = branches.keys()  # the offsets of the instructions that those do not clear
        # The offsets of instructions that are past before any branch that leads to them diverges.
        self.instructions = set[int]()
        for at, branch in islice(branches.items(), _MOST_TARGETS):
            uniform = _uniform_branches(module, at) if branch else set()
            if lib.cfg_block_at(module.facts, branch) not in uniform:
                continue
            if all(row.at != at for row in hazard_rows(CLEARABLE, graph, uniform)):
                self.instructions.add(at)
