"""A function as plain numbers: its branches, and what its merge instructions claim about them."""

from collections.abc import Container
from dataclasses import dataclass

from spvcfg._binary import op
from spvcfg._ir.nodes import Function


@dataclass
class Branches:
    """By block, in layout order. `convergent` marks the blocks that want to be nested least."""

    targets: list[list[int]]
    switches: set[int]
    convergent: list[bool]


@dataclass
class Claims:
    """By header. `loops` has the headers whose instruction is OpLoopMerge."""

    merges: dict[int, int]
    continue_targets: dict[int, int]
    loops: set[int]


def branches_and_claims(function: Function, convergent: Container[int]) -> tuple[Branches, Claims]:
    nodes = {block.id: number for number, block in enumerate(function.blocks)}
    branches = Branches([], set(), [block.id in convergent for block in function.blocks])
    claims = Claims({}, {}, set())
    for number, block in enumerate(function.blocks):
        terminator = block.last
        branches.targets.append([nodes[label] for label in dict.fromkeys(terminator.labels)])
        if terminator.opcode == op.Switch:
            branches.switches.add(number)
        if merge := block.merge_instruction:
            claims.merges[number] = nodes[merge.merge_block]
            if merge.opcode == op.LoopMerge:
                claims.loops.add(number)
                claims.continue_targets[number] = nodes[merge.continue_target]
    return branches, claims
