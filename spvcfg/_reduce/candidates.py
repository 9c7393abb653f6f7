"""What can go from a module. Each function lists the candidates of one kind."""

from spvcfg._binary import op
from spvcfg._binary.enums import Decoration
from spvcfg._module import indexes
from spvcfg._module.cases import pairs
from spvcfg._module.code import Instruction, Use
from spvcfg._module.graph import Block, Edge, Function
from spvcfg._module.module import Module
from spvcfg._native import lib
from spvcfg._reduce.tidy import SHAPING

_PLAIN_TYPES = (op.TypeBool, op.TypeInt, op.TypeFloat, op.TypeVector)


def functions(module: Module) -> list[Function]:
    entries = module.settings.entry_points
    spared = entries[0].function_id if len(entries) == 1 else None
    return [function for function in module.graph.functions if function.id != spared]


def ordinary(module: Module) -> list[Instruction]:
    inside = (i for block in module.graph.blocks for i in block.instructions)
    return [instruction for instruction in inside if instruction.opcode not in SHAPING]


def strays(module: Module) -> list[Instruction]:
    return list(module.subjects(indexes.MISPLACED))


def whole_constructs(module: Module) -> list[Edge]:
    return [Edge(header, header.merge) for header in module.graph.blocks if header.merge]


def _forks(module: Module) -> list[Block]:
    going = (block for block in module.graph.blocks if block.successors)
    return [block for block in going if block.last.opcode != op.Branch or block.merge_instruction]


def first_arms(module: Module) -> list[Edge]:
    return [block.edges[0] for block in _forks(module)]


def later_arms(module: Module) -> list[Edge]:
    return [edge for block in _forks(module) for edge in block.edges[1:]]


def loops(module: Module) -> list[Block]:
    return [block for block in module.graph.blocks if block.is_loop_header and block.merge]


def loop_tests(module: Module) -> list[Edge]:
    return [edge for header in loops(module) for edge in header.edges if len(header.edges) > 1]


def loop_bodies(module: Module) -> list[Edge]:
    return [Edge(each, each.continue_target) for each in loops(module) if each.continue_target]


def cases(module: Module) -> list[tuple[Instruction, int]]:
    switches = (block.last for block in module.graph.blocks if block.last.opcode == op.Switch)
    return [(switch, place) for switch in switches for place in range(len(pairs(switch) or ()))]


def continuing(module: Module) -> list[Block]:
    return [block for block in module.graph.blocks if block.successors]


def jumps(module: Module) -> list[Block]:
    jumps = (block for block in module.graph.blocks if block.last.opcode == op.Branch)
    return [block for block in jumps if not block.merge_instruction and block.successors]


def links(module: Module) -> list[Block]:
    """The jumps to a block that nothing else names."""

    def is_plain(target: Block) -> bool:
        is_named = target.is_declared or target.is_entry or target.predecessor_count > 1
        return target.is_reachable and not is_named

    return [block for block in jumps(module) if is_plain(block.successors[0])]


def dead(module: Module) -> list[Block]:
    return [block for block in module.graph.blocks if not block.is_structurally_reachable]


def operands(module: Module) -> list[Use]:
    def is_computed(use: Use) -> bool:
        kind = module.code.type_of(use.id)
        is_plain = kind is not None and kind.opcode in _PLAIN_TYPES
        return is_plain and module.graph.function_of(use.definition) is not None

    return [u for u in module.code.uses if module.graph.block_of(u.instruction) and is_computed(u)]


def stand_ins(module: Module) -> list[Use]:
    """The operands that have the type of their instruction's result."""
    return [
        use
        for each in ordinary(module)
        for use in (each.uses[1:3] if each.type_id else ())
        if use.definition and use.definition.type_id == each.type_id and use.id != each.result_id
        if use.definition.opcode != op.Function
    ]


def declarations(module: Module) -> list[Instruction]:
    """The global instructions that nothing needs, even indirectly."""
    code, graph = module.code, module.graph
    outside = [i for i in code.instructions if not graph.function_of(i)]
    needed = {use.id for use in code.uses if graph.function_of(use.instruction)}
    for instruction in outside:
        if instruction.opcode in (op.ExecutionModeId, op.DecorateId):
            needed.update(use.id for use in instruction.uses[1:])
        if instruction.opcode == op.Decorate and instruction.decoration == Decoration.BuiltIn:
            target = code.definition(instruction.target)
            if target and target.opcode != op.Variable:
                needed.add(instruction.target)  # the workgroup size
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


def features(module: Module) -> list[Instruction]:
    settings = module.code.listed_in(lib.CFG_SETTINGS)
    return [setting for setting in settings if setting.opcode in (op.Capability, op.Extension)]
