"""Definitions and uses"""

from spvcfg._binary import op
from spvcfg._binary.enums import ShaderDebugInfo as Debug
from spvcfg._module import indexes
from spvcfg._module.code import OLD_DEBUG_INFO, Use
from spvcfg._module.module import Module
from spvcfg._rules.phrases import ALLOWED, in_block, is_merge
from spvcfg._rules.registry import Bypass, Needs, Violation, Violations, rule
from spvcfg._rules.remedies import OTHER_FUNCTION, UNDEFINED, WRONG_TYPE, Remedy, Repair
from spvcfg._rules.spirv_val_patterns import UNREADABLE_SELECTOR, ZERO_ID

_ANNOTATIONS = (op.Name, op.MemberName, op.Decorate, op.DecorateString, op.MemberDecorate)
_END = 1 << 16
# Where spirv-val lets an operand name a later id, by word. Those of op.LOOKS_AHEAD all may.
_EARLY_OPERANDS = {
    op.Phi: range(3, _END),
    op.FunctionCall: (3,),
    op.ExtInstWithForwardRefsKHR: range(5, _END),
    op.GroupDecorate: range(2, _END),
    op.GroupMemberDecorate: range(2, _END),
    op.GraphEntryPointARM: (1,),
}
# These are meant for functions, but it lets any id pass.
_EARLY_FUNCTIONS = {
    op.EnqueueKernel: (9,),
    op.GetKernelNDrangeSubGroupCount: (4,),
    op.GetKernelNDrangeMaxSubGroupSize: (4,),
    op.GetKernelWorkGroupSize: (3,),
    op.GetKernelPreferredWorkGroupSizeMultiple: (3,),
    op.CooperativeMatrixReduceEXT: (5,),
    op.CooperativeMatrixLoadTensorNV: range(8, _END),
    op.CooperativeMatrixPerElementOpEXT: (4,),
    op.ConstantFunctionPointerINTEL: (3,),
}
# A composite's members and a function's body. The older sets have the newer one's numbers.
_EARLY_DEBUG_INFO = {
    ("DebugInfo", Debug.DebugTypeComposite): range(13, _END),
    ("DebugInfo", Debug.DebugFunction): (14,),
    ("OpenCL.DebugInfo.100", Debug.DebugTypeComposite): range(14, _END),
    ("OpenCL.DebugInfo.100", Debug.DebugFunction): (14,),
}


def _may_come_early(use: Use) -> bool:
    instruction = use.instruction
    if instruction.opcode in op.LOOKS_AHEAD or use.is_label_operand:
        return True
    if instruction.opcode == op.ExtInst and instruction.extended_set in OLD_DEBUG_INFO:
        key = instruction.extended_set, instruction.extended_opcode
        return use.position in _EARLY_DEBUG_INFO.get(key, ())
    return use.position in _EARLY_OPERANDS.get(instruction.opcode, ())


def _may_be_early_function(use: Use) -> bool:
    return use.position in _EARLY_FUNCTIONS.get(use.instruction.opcode, ())


def _repair_of_undefined(use: Use) -> Repair | None:
    """A merge instruction, a name, a decoration or a parent that is not there can simply go."""
    opcode = use.instruction.opcode
    if opcode == op.Phi and use.position > 3 and use.position % 2 == 0:
        return Remedy.PHI_PAIRS
    is_annotation = opcode in _ANNOTATIONS and use.position == 1
    return Remedy.DANGLING if is_annotation or is_merge(use.instruction) else None


def _repair_of_late(use: Use, module: Module) -> Repair | None:
    block, home = map(module.graph.block_of, (use.instruction, use.definition))
    if use.definition and use.definition.opcode == op.Label:
        return WRONG_TYPE
    if use.definition and use.definition.opcode == op.Function:
        return "fix does not reorder a module's functions"
    if home and block and home.function is not block.function:
        return OTHER_FUNCTION
    is_local = module.graph.function_of(use.instruction) and module.graph.function_of(
        use.definition
    )
    return None if is_local else "fix does not reorder a module's declarations"


def _is_undefined(use: Use, module: Module) -> bool:
    return use.definition is None and use.id not in module.code.maybe_defined


@rule(
    indexes.EARLY_USES,
    "2.4",
    repair=UNDEFINED,
    rank=50,
    says=["forward referenced IDs"],
    may_say=[ZERO_ID],
)
def id_defined(use: Use, module: Module) -> Violations:
    """An id that may be named ahead of its definition is defined somewhere.

    This is what remains when a pass deletes a block, function or value but not the branches, phis,
    names or decorations that refer to it.

    Example:
          %entry = OpLabel  OpBranch %next
        + %next = OpLabel  OpReturn
    """
    if _is_undefined(use, module) and (_may_come_early(use) or _may_be_early_function(use)):
        yield Violation(
            f"{in_block(use.instruction, module)} names {use}, which is never defined",
            use.instruction,
            f"nothing defines {use}",
            help="emit the missing definition, or remove this reference to it",
            about=use.id,
            repair=_repair_of_undefined(use),
        )


@rule(
    indexes.EARLY_USES,
    "2.4",
    repair=Remedy.VALUES,
    rank=390,
    says=["has not been defined"],
    may_say=[UNREADABLE_SELECTOR, ZERO_ID],
)
def def_before_use(use: Use, module: Module) -> Violations:
    """A definition comes before its uses in the module, even in dead code.

    Inside functions, only labels, the operands of phis, and the functions of calls and a few other
    instructions may be named early.

    Example:
          %entry = OpLabel
        + %x = OpIAdd %int %one %one
          %y = OpIAdd %int %x %one
        - %x = OpIAdd %int %one %one
          OpReturn
    """
    definition = use.definition
    is_late = definition is not None and definition.offset >= use.instruction.offset
    if not (is_late or _is_undefined(use, module)) or _may_come_early(use):
        return
    is_function = definition is not None and definition.opcode == op.Function
    passes = _may_be_early_function(use)
    if passes and (is_function or definition is None):  # the latter is for id-defined
        return
    fault = " before its definition" if definition else ", which is never defined"
    yield Violation(
        f"{in_block(use.instruction, module)} uses {use}{fault}",
        use.instruction,
        "used here",
        also=[(definition, "defined here")],
        help="emit the definition first; a value from an earlier iteration needs a phi",
        tolerated=passes,
        note=ALLOWED if is_function and use.instruction.opcode != op.ExtInst else "",
        about=use.id,
        repair=_repair_of_late(use, module) if definition else UNDEFINED,
    )


@rule(
    indexes.UNDOMINATED_USES,
    "2.16.1",
    needs=Needs.GRAPH,
    repair=Remedy.DOMINANCE,
    rank=410,
    says=["does not dominate its use"],
)
def def_dominates_use(use: Use, module: Module) -> Violations:
    """A value's definition dominates each reachable block that uses it.

    Otherwise there is a path on which the value was never computed. Non-semantic instructions count
    as uses; the operands of phis have a rule of their own.

    Example:
          %entry = OpLabel  OpSelectionMerge %join None  OpBranchConditional %p %then %join
          %then = OpLabel  %sum = OpIAdd %int %one %one  OpBranch %join
          %join = OpLabel
        - %y = OpIAdd %int %sum %one
        + %x = OpPhi %int %sum %then %zero %entry  %y = OpIAdd %int %x %one
          OpReturn
    """
    definition = use.definition
    if not definition or definition.opcode == op.Label:
        return
    home, block = module.graph.block_of(definition), module.graph.block_of(use.instruction)
    if not home or not block or home.function is not block.function:
        return
    if use.instruction.opcode != op.Phi and block.is_reachable and not home.dominates(block):
        yield Violation(
            f"{use} is used in block {block}, which its definition in {home} does not dominate",
            use.instruction,
            "used here",
            also=[(definition, "defined here")],
            help=f"carry it to {block.short} with a phi, or define it in a dominator of both",
            bypass=Bypass(home, block, is_structural=False),
            about=use.id,
        )


def _is_reached(use: Use, module: Module) -> bool:
    """Whether spirv-val looks at a use: only if control can get there."""
    instruction, graph = use.instruction, module.graph
    blocks = [graph.block_of(instruction)]
    if instruction.opcode == op.Phi and use.position + 1 < len(instruction.words):
        blocks.append(graph.block_named(instruction.words[use.position + 1]))
    return all(block and block.is_reachable for block in blocks)


@rule(
    indexes.FOREIGN_USES,
    "2.16.1",
    repair=OTHER_FUNCTION,
    says=["is used outside of it'?s defining function"],
    may_say=["does not dominate its use", "does not dominate its parent"],
)
def id_in_function(use: Use, module: Module) -> Violations:
    """An id that is defined in a function is used in no other.

    Values pass between functions only as arguments and results. A cache of values that outlives
    the function being compiled is the usual cause.

    Example:
          %main = OpFunction %void None %fn  %entry = OpLabel
          %x = OpIAdd %int %one %one  OpReturn  OpFunctionEnd
          %f = OpFunction %void None %fn  %start = OpLabel
        - %y = OpIAdd %int %x %one
        + %y = OpIAdd %int %one %one
          OpReturn  OpFunctionEnd
    """
    definition, graph = use.definition, module.graph
    home, function = graph.function_of(definition), graph.function_of(use.instruction)
    if not definition or not home or not function or home is function:
        return
    if definition.opcode != op.Function and not use.is_label_operand:
        is_value = definition.opcode != op.Label and graph.block_of(definition) is not None
        yield Violation(
            f"{in_block(use.instruction, module)} uses {use}, which belongs to function {home}",
            use.instruction,
            f"used in {function}",
            also=[(definition, f"defined in {home}")],
            help="pass it as an argument, or compute it again in this function",
            tolerated=is_value and not _is_reached(use, module),
            about=use.id,
        )
