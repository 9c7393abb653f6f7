"""The instructions that can tell which invocations run together."""

import re
from collections.abc import Iterator
from enum import IntEnum
from functools import lru_cache
from typing import NamedTuple

from spvcfg._binary import op
from spvcfg._binary.enums import Scope
from spvcfg._binary.grammar import INSTRUCTIONS
from spvcfg._binary.names import opcode_name
from spvcfg._module.code import Instruction
from spvcfg._module.facts import items, require_memory
from spvcfg._module.graph import Block, Function
from spvcfg._module.module import Module
from spvcfg._native import lib

_COUNTING = re.compile("NonUniform|Subgroup|ExtInst")
_ACCESSES = (op.Load, op.Store, op.CopyMemory, op.CopyMemorySized)
_DERIVING = (
    *(op.TypeStruct, op.TypeArray, op.TypeRuntimeArray, op.TypePointer, op.Variable),
    *(op.AccessChain, op.InBoundsAccessChain, op.PtrAccessChain, op.UntypedAccessChainKHR),
    *(op.CopyObject, op.FunctionParameter, op.ConvertUToPtr, op.Bitcast, op.Select, op.Phi),
)


class Need(IntEnum):
    PROGRESS = 0  # an atomic or volatile access: it may be what lets the others out of a loop
    ALL = 1  # a barrier, derivative or matrix: its whole scope must be there
    SAME = 2  # a subgroup operation: its result depends on who is there


class Sensitive(NamedTuple):
    block: Block
    at: Instruction
    need: Need

    @property
    def is_barrier(self) -> bool:
        return self.at.opcode == op.ControlBarrier and self.need is Need.ALL


def _volatile_accesses(module: Module) -> Iterator[Instruction]:
    """By their own operand, or by a decoration of the memory that they point into."""
    code, marked = module.code, set()
    for offset in code.offsets_by(lib.cfg_list_volatile):
        if (each := Instruction(code, offset)).opcode in _ACCESSES:
            yield each
        else:
            marked.add(each.target)
    # Types that hold, values that have, and pointers that come from, something marked.
    for each in code.with_opcodes(_DERIVING) if marked else ():
        if each.result_id and not marked.isdisjoint(use.id for use in each.uses):
            marked.add(each.result_id)
    for each in code.with_opcodes(_ACCESSES) if marked else ():
        if not marked.isdisjoint(use.id for use in each.uses):
            yield each


def _direct(module: Module) -> list[Instruction]:
    """What the grammar does not know might be convergent too."""
    found = module.code.offsets_by(lib.cfg_list_convergent)
    require_memory(module.facts)
    return [Instruction(module.code, at) for at in (*items(module.facts.tables.unknown), *found)]


@lru_cache(maxsize=1024)
def _need_by_opcode(opcode: int) -> Need:
    is_counting = opcode not in INSTRUCTIONS or _COUNTING.search(opcode_name(opcode))
    return Need.SAME if is_counting else Need.ALL


def _need(convergent: Instruction) -> Need:
    if convergent.opcode == op.ControlBarrier:
        scope = convergent.code.definition(convergent.execution_scope)
        if scope and scope.opcode == op.Constant and scope.literal == Scope.Subgroup:
            return Need.SAME
    return _need_by_opcode(convergent.opcode)


def sensitive_instructions(module: Module) -> dict[Function, list[Sensitive]]:
    """By function, in order. A call counts if it may reach one, as an import may."""
    code, graph = module.code, module.graph
    direct, calls = _direct(module), code.listed_in(lib.CFG_CALLS)
    ordered = [*code.with_opcodes(op.ATOMIC), *_volatile_accesses(module)]
    if not (direct or ordered or calls):
        return {}
    callers = dict[Function | None, list[Instruction]]()
    for call in calls:
        callers.setdefault(graph.function_named(call.callee), []).append(call)
    pending = [(each, _need(each)) for each in direct]
    pending += ((each, Need.PROGRESS) for each in ordered)
    imported = (calls for f, calls in callers.items() if not f or not f.has_body)
    pending += ((call, Need.SAME) for calls in imported for call in calls)
    found, needs = dict[tuple[int, Need], Sensitive](), set[tuple[Function, Need]]()
    for instruction, need in pending:
        if (block := graph.block_of(instruction)) and block.is_reachable:
            found[instruction.offset, need] = Sensitive(block, instruction, need)
            if (block.function, need) not in needs:
                needs.add((block.function, need))
                pending += ((call, need) for call in callers.get(block.function, ()))
    by_function: dict[Function, list[Sensitive]] = {}
    for key in sorted(found):
        by_function.setdefault(found[key].block.function, []).append(found[key])
    return by_function


def convergent_blocks(module: Module) -> set[int]:
    """Their numbers."""
    found = module.once(sensitive_instructions, module).values()
    return {each.block.number for mine in found for each in mine if each.need is not Need.PROGRESS}
