"""The ways to make a module smaller. Most take any number of their candidates at once."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from spvcfg._binary import op
from spvcfg._ir import nodes as ir
from spvcfg._ir.nodes import make, make_switch
from spvcfg._ir.rewriter import Rewriter
from spvcfg._module.code import Instruction, Use
from spvcfg._module.graph import Block, Edge, Function
from spvcfg._module.module import Module
from spvcfg._reduce import candidates


class Step(NamedTuple):
    find: Callable[[Module], Sequence[Any]]
    take: Callable[[Rewriter, Sequence[Any]], None]
    is_single: bool = False  # two candidates may interfere


def _drop_instructions(rewriter: Rewriter, instructions: Sequence[Instruction]) -> None:
    rewriter.detach(*map(rewriter.at, instructions))


def _drop_functions(rewriter: Rewriter, functions: Sequence[Function]) -> None:
    going = {function.number for function in functions}
    rewriter.set_functions([f for n, f in enumerate(rewriter.module.functions) if n not in going])


def _drop_blocks(rewriter: Rewriter, blocks: Sequence[Block]) -> None:
    rewriter.detach_blocks(rewriter.block(block.id) for block in blocks)


def _end_with(rewriter: Rewriter, block: Block, opcode: int, *operands: int) -> None:
    rewriter.replace(rewriter.at(block.last), make(opcode, *operands))
    rewriter.detach(rewriter.block(block.id).merge_instruction)


def _keep_one_target(rewriter: Rewriter, edges: Sequence[Edge]) -> None:
    for source, target in edges:
        _end_with(rewriter, source, op.Branch, target.id)


def _keep_header(rewriter: Rewriter, edges: Sequence[Edge]) -> None:
    for source, target in edges:
        rewriter.replace(rewriter.at(source.last), make(op.Branch, target.id))


def _run_once(rewriter: Rewriter, headers: Sequence[Block]) -> None:
    for header in headers:
        assert header.merge
        rewriter.detach(rewriter.block(header.id).merge_instruction)
        for latch in header.latches:
            _end_with(rewriter, latch, op.Branch, header.merge.id)


def _return_at(rewriter: Rewriter, blocks: Sequence[Block]) -> None:
    for block in blocks:
        kind = block.graph.code.definition(block.function.return_type)
        if not kind or kind.opcode == op.TypeVoid:
            _end_with(rewriter, block, op.Return)
        else:
            _end_with(rewriter, block, op.ReturnValue, rewriter.undefined(kind.words[1]))


def _stop_at(rewriter: Rewriter, blocks: Sequence[Block]) -> None:
    for block in blocks:
        _end_with(rewriter, block, op.Unreachable)


def _drop_cases(rewriter: Rewriter, cases: Sequence[tuple[Instruction, int]]) -> None:
    going = {(rewriter.at(switch), place) for switch, place in cases}
    for switch in {switch for switch, _ in going}:
        kept = [case for place, case in enumerate(switch.cases) if (switch, place) not in going]
        rewriter.replace(switch, make_switch(switch.selector, switch.default, kept))


def _bypass(rewriter: Rewriter, blocks: Sequence[Block]) -> None:
    """Let every branch and merge instruction that names a block name its one successor."""
    (block,) = blocks
    for user in rewriter.users(block.id):
        rewriter.relabel(user, {block.id: block.successors[0].id})
    _drop_blocks(rewriter, blocks)


def _join(rewriter: Rewriter, blocks: Sequence[Block]) -> None:
    """Give each block the instructions of its one successor, which goes."""
    homes: dict[Block, ir.Block] = {}
    for block in blocks:
        first = homes.get(block) or rewriter.block(block.id)
        (following,) = block.successors
        second = rewriter.block(following.id)
        if following in homes or first is second or not second.instructions[1:]:
            continue
        homes[following] = first
        for phi in second.phis if following.predecessor_count == 1 else ():
            if phi.pairs:
                rewriter.replace_uses(phi.result, phi.words[3])
                rewriter.detach(phi)
        rewriter.replace_uses(second.id, first.id)
        body, end = second.instructions[1:], len(first.instructions)
        rewriter.detach(*body)
        rewriter.splice(first, end - 1, end, body)
    _drop_blocks(rewriter, list(homes))


def _absorb(rewriter: Rewriter, blocks: Sequence[Block]) -> None:
    """Join a block with the next, whatever else names that."""
    if blocks[0].successors[0].number == blocks[0].number + 1:
        _join(rewriter, blocks)


def _forward(rewriter: Rewriter, uses: Sequence[Use]) -> None:
    for use in uses:
        if (instruction := rewriter.at(use.instruction)).run:
            rewriter.replace_uses(instruction.result, instruction.words[use.position])
            rewriter.detach(instruction)


def _make_undefined(rewriter: Rewriter, uses: Sequence[Use]) -> None:
    for use in uses:
        if use.definition and use.definition.type_id:
            value = rewriter.undefined(use.definition.type_id)
            rewriter.set_word(rewriter.at(use.instruction), use.position, value)


UNREACHABLE = Step(candidates.continuing, _stop_at)
BLUNT_STEPS = [
    Step(candidates.functions, _drop_functions),
    Step(candidates.ordinary, _drop_instructions),
    Step(candidates.strays, _drop_instructions),
    Step(candidates.continuing, _return_at),
    Step(candidates.whole_constructs, _keep_one_target),
]
STEPS = [
    *BLUNT_STEPS,
    Step(candidates.first_arms, _keep_one_target),
    Step(candidates.later_arms, _keep_one_target),
    Step(candidates.dead, _drop_blocks),
    Step(candidates.links, _join),
    Step(candidates.declarations, _drop_instructions),
    UNREACHABLE,
    Step(candidates.loops, _run_once),
    Step(candidates.loop_bodies, _keep_header),
    Step(candidates.loop_tests, _keep_header),
    Step(candidates.cases, _drop_cases),
    Step(candidates.jumps, _bypass, is_single=True),
    Step(candidates.jumps, _absorb, is_single=True),
    Step(candidates.stand_ins, _forward),
    Step(candidates.operands, _make_undefined),
]
# Only spirv-val can tell whether a capability or an extension is needed.
DROP_FEATURES = Step(candidates.features, _drop_instructions)
