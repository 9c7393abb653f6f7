"""Blocks and what stands where in them"""

from spvcfg._binary import op
from spvcfg._binary.enums import ShaderDebugInfo as Debug
from spvcfg._binary.named_operands import VARIABLES
from spvcfg._binary.names import UNKNOWN, enumerant
from spvcfg._module import indexes
from spvcfg._module.code import OLD_DEBUG_INFO, SHADER_DEBUG_INFO, Instruction
from spvcfg._module.graph import Block, Function
from spvcfg._module.indexes import Symptom
from spvcfg._module.module import Module
from spvcfg._rules.registry import Needs, Violation, Violations, rule
from spvcfg._rules.remedies import NO_FUNCTION, WRONG_TYPE, Remedy

_FRAMING = (op.Function, op.FunctionParameter, op.FunctionEnd, op.Label)
# The older sets have the first four, under the same numbers.
_LOCAL_DEBUG_INFO = (
    *(Debug.DebugScope, Debug.DebugNoScope, Debug.DebugDeclare, Debug.DebugValue),
    *(Debug.DebugFunctionDefinition, Debug.DebugLine, Debug.DebugNoLine),
)


def _ends_scope(instruction: Instruction) -> bool:
    is_debug_info = instruction.extended_set.startswith(SHADER_DEBUG_INFO)
    return is_debug_info and instruction.extended_opcode == Debug.DebugNoScope


def _is_transparent(instruction: Instruction) -> bool:
    """Whether it may stand between blocks, and among phis and variables."""
    if instruction.extended_set in OLD_DEBUG_INFO:
        return instruction.extended_opcode in _LOCAL_DEBUG_INFO
    return instruction.opcode in (op.Line, op.NoLine) or not instruction.is_known


def _first_ordinary(block: Block) -> Instruction | None:
    """The instruction that ends a block's opening run of phis or variables."""
    opening = (op.Label, op.Phi, *VARIABLES)
    ordinary = (i for i in block.instructions if i.opcode not in opening and not _is_transparent(i))
    return next(ordinary, None)


def _ahead_of_entry(function: Function) -> Instruction | None:
    """An instruction before the first label, which makes spirv-val take it for a later block."""
    head = function.graph.code.between(function.start.end, function.entry.label.offset)
    strays = (i for i in head if i.opcode != op.FunctionParameter and not _is_transparent(i))
    return next(strays, None)


def _may_stand_outside(instruction: Instruction, module: Module) -> bool:
    """Outside any function. The order of the module's sections is not control flow."""
    set_name, facts = instruction.extended_set, module.facts
    if instruction.opcode in (*VARIABLES, op.Undef, op.PoisonKHR):
        return (
            not facts.function_count or instruction.offset < module.graph.function(0).start.offset
        )
    is_metadata = set_name.startswith("NonSemantic.") or set_name in OLD_DEBUG_INFO
    return instruction.opcode in op.GLOBAL or is_metadata or module.has_graph_definitions


@rule(
    indexes.OPEN_BLOCKS,
    "2.16.1",
    repair=Remedy.TERMINATOR,
    rank=30,
    says=["block must end with a branch|Function end cannot be called"],
)
def block_terminated(block: Block, module: Module) -> Violations:
    """Each block ends in a terminator.

    Control never falls from one block into the next. OpDemoteToHelperInvocation,
    OpIgnoreIntersectionNV and OpTerminateRayNV look like terminators, but are not.

    Example:
          %entry = OpLabel
        + OpBranch %next
          %next = OpLabel  OpReturn
    """
    if not block.is_terminated and block.last.is_known:
        yield Violation(
            f"block {block} has no terminator",
            block.last,
            "the block stops after this",
            also=[(block.last.next, "and this follows")],
            help="end it with a branch, OpReturn, OpReturnValue or OpUnreachable",
        )


@rule(
    indexes.MISPLACED,
    "2.4",
    repair=Remedy.STRAYS,
    rank=40,
    says=["must appear in a block|function must begin with a label"],
)
def inst_in_block(instruction: Instruction, module: Module) -> Violations:
    """Apart from parameters and line information, a function's instructions are in its blocks.

    A terminator ends its block at once, so whatever follows it needs a new label. This is easy to
    miss after OpKill, OpTerminateInvocation and OpEmitMeshTasksEXT.

    Example:
          %entry = OpLabel  OpReturn
        + %rest = OpLabel
          OpUnreachable
    """
    graph, opcode, set_name = module.graph, instruction.opcode, instruction.extended_set
    if opcode in _FRAMING or graph.block_of(instruction) or _is_transparent(instruction):
        return
    function = graph.function_of(instruction)
    if not function and _may_stand_outside(instruction, module):
        return
    previous = next(module.code.before(instruction.offset), None)
    ended = graph.block_of(previous)
    if ended and _ends_scope(instruction):  # spirv-opt leaves it there, and it says nothing
        return
    where = f"after the end of block {ended}" if ended else "outside any block"
    yield Violation(
        f"{instruction.name} stands {where}",
        instruction,
        "in no block",
        also=[(previous, "this terminator ends the block")] if ended else [],
        help="move it into a block, open a new one with OpLabel, or remove it",
        repair=None if function else NO_FUNCTION,
        tolerated=set_name.startswith(SHADER_DEBUG_INFO)
        and instruction.extended_opcode in _LOCAL_DEBUG_INFO,
    )


def _merge_position(merge: Instruction, module: Module, branches: dict[int, str]) -> Violations:
    following, block = merge.next, module.graph.block_of(merge)
    if not block or not following or following.opcode in branches:
        return
    if not following.is_known and following.end == block.row.end:
        return
    allowed = " or ".join(branches.values())
    is_separated = block.last.opcode in branches
    if merge.offset != block.row.merge and (last := block.merge_instruction):
        yield Violation(
            f"block {block} has more than one merge instruction",
            merge,
            "the first",
            also=[(last, "the last")],
            help="keep one; to head two constructs, split the block",
        )
        return
    yield Violation(
        f"the {merge.name} of block {block} is followed by {following.name}, not by {allowed}",
        merge,
        "must be second to last in its block",
        also=[(following, "this follows it")],
        help=f"move the {merge.name} down, to just before the {block.last.name}"
        if is_separated
        else f"end the block with {allowed}, or remove the {merge.name}",
    )


@rule(
    indexes.ODD_MERGES,
    "3.3.17",
    symptom=Symptom.DETACHED,
    repair=Remedy.MERGE_POSITION,
    rank=80,
    says=["OpSelectionMerge must immediately"],
)
def selection_merge_position(merge: Instruction, module: Module) -> Violations:
    """OpSelectionMerge is directly followed by OpBranchConditional or OpSwitch.

    The pair is read as one unit. Nothing may come between them, not even OpLine.

    Example:
          %entry = OpLabel
        + OpNop
          OpSelectionMerge %join None
        - OpNop
          OpBranchConditional %p %then %join
          %then = OpLabel  OpBranch %join
          %join = OpLabel  OpReturn
    """
    if merge.opcode == op.SelectionMerge:
        branches = {op.BranchConditional: "OpBranchConditional", op.Switch: "OpSwitch"}
        yield from _merge_position(merge, module, branches)


@rule(
    indexes.ODD_MERGES,
    "3.3.17",
    symptom=Symptom.DETACHED,
    repair=Remedy.MERGE_POSITION,
    rank=90,
    says=["OpLoopMerge must immediately"],
)
def loop_merge_position(merge: Instruction, module: Module) -> Violations:
    """OpLoopMerge is directly followed by OpBranch or OpBranchConditional.

    The pair is read as one unit. Compute the loop's condition, and emit line information, first.

    Example:
          %entry = OpLabel  OpBranch %head
          %head = OpLabel
        + %go = OpLogicalNot %bool %p
          OpLoopMerge %done %head None
        - %go = OpLogicalNot %bool %p
          OpBranchConditional %go %head %done
          %done = OpLabel  OpReturn
    """
    if merge.opcode == op.LoopMerge:
        branches = {op.Branch: "OpBranch", op.BranchConditional: "OpBranchConditional"}
        yield from _merge_position(merge, module, branches)


@rule(indexes.LATE_PHIS, "2.16.1", repair=Remedy.PHI_POSITION, says=["OpPhi must appear within"])
def phi_position(phi: Instruction, module: Module) -> Violations:
    """Phis open their block, and the entry block has none.

    All the phis of a block take their values at once, as control arrives. OpLine may be mixed in;
    non-semantic instructions, DebugLine among them, may not.

    Example:
          %entry = OpLabel  OpBranch %next
          %next = OpLabel
        - %sum = OpIAdd %int %one %one
          %x = OpPhi %int %zero %entry
        + %sum = OpIAdd %int %one %one
          OpReturn
    """
    block, name = module.graph.block_of(phi), module.code.show(phi.result)
    ordinary = block and module.once(_first_ordinary, block)
    if ordinary and ordinary.offset < phi.offset:
        yield Violation(
            f"phi {name} of block {block} comes after {ordinary.name}",
            phi,
            "too late",
            also=[(ordinary, "phis must come before this")],
            help="move the phi up, to follow the label and any other phis",
        )
    elif block and block.is_entry:
        yield Violation(
            f"phi {name} is in the entry block {block}",
            phi,
            "the entry has no parents to choose between",
            help="use the value itself, or start the function with a block that branches here",
            tolerated=module.once(_ahead_of_entry, block.function) is not None,
        )


@rule(
    indexes.ODD_VARIABLES,
    "2.4",
    repair=Remedy.VARIABLES,
    says=["first instructions in the first block"],
)
def variable_position(variable: Instruction, module: Module) -> Violations:
    """A function's variables are the first instructions of its first block.

    They are allocated once for each call, wherever the source declared them. An inliner must hoist
    them.

    Example:
          %entry = OpLabel
        + %v = OpVariable %int_ptr Function
          OpBranch %next
          %next = OpLabel
        - %v = OpVariable %int_ptr Function
          OpReturn
    """
    block = module.graph.block_of(variable)
    if not block:
        return
    entry = block.function.entry
    ordinary = module.once(_ahead_of_entry, block.function) or module.once(_first_ordinary, entry)
    if block is not entry or (ordinary and ordinary.offset < variable.offset):
        where = f"after {ordinary.name}" if ordinary and block is entry else f"in block {block}"
        yield Violation(
            f"variable {module.code.show(variable.result)} is declared {where}, "
            f"not at the start of the entry block {entry}",
            variable,
            "too late",
            also=[(ordinary, "variables must come before this")],
            help=f"move it to the top of {entry.short}, and store any initial value here",
        )


@rule(indexes.ODD_VARIABLES, "2.4", repair=WRONG_TYPE, says=["storage class inside of a function"])
def variable_storage(variable: Instruction, module: Module) -> Violations:
    """A variable inside a function has the storage class Function.

    Variables of all other classes outlive a call, and are declared at module level.

    Example:
          %private_ptr = OpTypePointer Private %int
          %entry = OpLabel
        - %v = OpVariable %private_ptr Private
        + %v = OpVariable %int_ptr Function
          OpReturn
    """
    storage = enumerant("StorageClass", variable.storage_class)
    if storage not in ("Function", UNKNOWN) and module.graph.function_of(variable):
        yield Violation(
            f"variable {module.code.show(variable.result)} is inside a function, "
            f"but has the storage class {storage}",
            variable,
            "not Function",
            help="move it to module level, or give it and its pointer type the class Function",
        )


@rule(
    indexes.EARLY_BLOCKS,
    "2.16.1",
    needs=Needs.GRAPH,
    repair=Remedy.BLOCK_ORDER,
    rank=380,
    says=["before its dominator"],
)
def block_order(block: Block, module: Module) -> Violations:
    """A reachable block is laid out after the blocks that dominate it.

    That lets a consumer see definitions before their uses in one pass. Reverse post-order always
    satisfies it. Unreachable blocks may go anywhere after the entry.

    Example:
          %entry = OpLabel  OpBranch %first
        - %second = OpLabel  OpReturn
          %first = OpLabel  OpBranch %second
        + %second = OpLabel  OpReturn
    """
    dominator = block.dominator
    if dominator and dominator.number > block.number:
        yield Violation(
            f"block {block} is laid out before {dominator}, which dominates it",
            block.label,
            "comes too early",
            also=[(dominator.label, f"every path to {block.short} passes through here")],
            help=f"move {block.short} after {dominator.short}; reverse post-order always works",
        )
