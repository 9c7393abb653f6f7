"""The ways to make a module smaller. Each lists its candidates, and takes any number at once."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from spvcfg._binary import op
from spvcfg._binary.enums import Decoration
from spvcfg._cfg import indexes
from spvcfg._cfg.cases import pairs
from spvcfg._cfg.code import Instruction, Use
from spvcfg._cfg.graph import Block, Edge, Function
from spvcfg._cfg.module import Module
from spvcfg._ir.nodes import make, make_switch
from spvcfg._ir.rewriter import Rewriter
from spvcfg._native import lib
from spvcfg._reduce.tidy import SHAPING

_PLAIN_TYPES = (op.TypeBool, op.TypeInt, op.TypeFloat, op.TypeVector)


class Step(NamedTuple):
    find: Callable[[Module], Sequence[Any]]
    take: Callable[[Rewriter, Sequence[Any]], None]
    is_single: bool = False  # two candidates may interfere


# What can go: each function lists the candidates of one kind.


def _functions(module: Module) -> list[Function]:
    entries = module.settings.entry_points
    spared = entries[0].function_id if len(entries) == 1 else None
    return [function for function in module.graph.functions if function.id != spared]


def _ordinary(module: Module) -> list[Instruction]:
    inside = (i for block in module.graph.blocks for i in block.instructions)
    return [instruction for instruction in inside if instruction.opcode not in SHAPING]


def _strays(module: Module) -> list[Instruction]:
    return list(module.subjects(indexes.MISPLACED))


def _whole_constructs(module: Module) -> list[Edge]:
    return [Edge(header, header.merge) for header in module.graph.blocks if header.merge]


def _forks(module: Module) -> list[Edge]:
    forks = (b for b in module.graph.blocks if b.last.opcode != op.Branch or b.merge_instruction)
    return [edge for block in forks for edge in block.edges]


def _cases(module: Module) -> list[tuple[Instruction, int]]:
    switches = (block.last for block in module.graph.blocks if block.last.opcode == op.Switch)
    return [(switch, place) for switch in switches for place in range(len(pairs(switch) or ()))]


def _continuing(module: Module) -> list[Block]:
    return [block for block in module.graph.blocks if block.successors]


def _jumps(module: Module) -> list[Block]:
    jumps = (block for block in module.graph.blocks if block.last.opcode == op.Branch)
    return [block for block in jumps if not block.merge_instruction and block.successors]


def _dead(module: Module) -> list[Block]:
    return [block for block in module.graph.blocks if not block.is_structurally_reachable]


def _operands(module: Module) -> list[Use]:
    def is_computed(use: Use) -> bool:
        kind = module.code.type_of(use.id)
        is_plain = kind is not None and kind.opcode in _PLAIN_TYPES
        return is_plain and module.graph.function_of(use.definition) is not None

    return [u for u in module.code.uses if module.graph.block_of(u.instruction) and is_computed(u)]


def _declarations(module: Module) -> list[Instruction]:
    """The global instructions that nothing needs, even indirectly."""
    code, graph = module.code, module.graph
    outside = [i for i in code.instructions if not graph.function_of(i)]
    needed = {use.id for use in code.uses if graph.function_of(use.instruction)}
    for instruction in outside:
        if instruction.opcode in (op.ExecutionModeId, op.DecorateId):
            needed.update(use.id for use in instruction.uses[1:])
        if instruction.opcode == op.Decorate and instruction.words[2] == Decoration.BuiltIn:
            target = code.definition(instruction.words[1])
            if target and target.opcode != op.Variable:
                needed.add(instruction.words[1])  # the workgroup size
    for instruction in reversed(outside):
        if instruction.result_id in needed:
            needed.update(use.id for use in instruction.uses)
    remarks = (op.Name, op.MemberName, op.Source, op.SourceContinued, op.SourceExtension, op.Line)
    return [
        i
        for i in outside
        if i.opcode in (*remarks, op.NoLine, op.ModuleProcessed)
        or (i.result_id and i.result_id not in needed)
    ]


def _features(module: Module) -> list[Instruction]:
    settings = module.code.listed_in(lib.CFG_SETTINGS)
    return [setting for setting in settings if setting.opcode in (op.Capability, op.Extension)]


# How they go.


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


def _stop_at(rewriter: Rewriter, blocks: Sequence[Block]) -> None:
    for block in blocks:
        _end_with(rewriter, block, op.Unreachable)


def _drop_cases(rewriter: Rewriter, cases: Sequence[tuple[Instruction, int]]) -> None:
    going = {(rewriter.at(switch), place) for switch, place in cases}
    for switch in {switch for switch, _ in going}:
        kept = [case for place, case in enumerate(switch.cases) if (switch, place) not in going]
        rewriter.replace(switch, make_switch(switch.words[1], switch.words[2], kept))


def _bypass(rewriter: Rewriter, blocks: Sequence[Block]) -> None:
    """Let every branch and merge instruction that names a block name its one successor."""
    (block,) = blocks
    for user in rewriter.users(block.id):
        rewriter.relabel(user, {block.id: block.successors[0].id})
    _drop_blocks(rewriter, blocks)


def _absorb(rewriter: Rewriter, blocks: Sequence[Block]) -> None:
    """Join a block with the next, if that is its one successor."""
    (block,) = blocks
    following = block.successors[0]
    if following.number == block.number + 1:
        first, second = rewriter.block(block.id), rewriter.block(following.id)
        rewriter.replace_uses(second.id, first.id)
        body = second.instructions[1:]
        rewriter.detach(first.last, *body)
        rewriter.append(first, *body)
        rewriter.detach_blocks([second])


def _make_undefined(rewriter: Rewriter, uses: Sequence[Use]) -> None:
    for use in uses:
        if use.definition and use.definition.type_id:
            value = rewriter.undefined(use.definition.type_id)
            rewriter.set_word(rewriter.at(use.instruction), use.position, value)


STEPS = [
    Step(_ordinary, _drop_instructions),
    Step(_strays, _drop_instructions),
    Step(_functions, _drop_functions),
    Step(_declarations, _drop_instructions),
    Step(_whole_constructs, _keep_one_target),
    Step(_dead, _drop_blocks),
    Step(_continuing, _stop_at),
    Step(_forks, _keep_one_target),
    Step(_cases, _drop_cases),
    Step(_jumps, _bypass, is_single=True),
    Step(_jumps, _absorb, is_single=True),
    Step(_operands, _make_undefined),
]
# Only spirv-val can tell whether a capability or an extension is needed.
DROP_FEATURES = Step(_features, _drop_instructions)
