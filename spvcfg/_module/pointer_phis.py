"""Phis that choose between one pointer and nothing, as merging a function's returns leaves them."""

from spvcfg._binary import op
from spvcfg._module.code import ACCESS_CHAINS, Instruction
from spvcfg._module.graph import Graph


def _is_repeatable(pointer: Instruction) -> bool:
    return pointer.opcode in (*ACCESS_CHAINS, op.Variable, op.FunctionParameter)


def sole_pointers(graph: Graph) -> dict[int, int]:
    """By a phi's id: the only pointer that it can be, if that can take its place.

    The phi must not dominate the pointer. In a loop it would then hold that of the last iteration.
    """
    code, found = graph.code, dict[int, int]()
    for phi in code.with_opcodes([op.Phi]):
        given = [code.value(found.get(id, id)) for id, _ in phi.pairs if id != phi.result]
        pointers = {each.offset: each for each in given if each and each.opcode != op.Undef}
        if len(pointers) != 1 or not all(given):
            continue
        (pointer,), block = pointers.values(), graph.block_of(phi)
        home = graph.block_of(pointer)
        is_fresh = block and block.is_reachable and not (home and block.dominates(home))
        if is_fresh and _is_repeatable(pointer) and pointer.result_type == phi.result_type:
            found[phi.result] = pointer.result
    return found
