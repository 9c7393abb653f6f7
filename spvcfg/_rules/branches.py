"""Operands of branches and returns"""

from collections import Counter

from spvcfg._base.text import counted, listed
from spvcfg._binary import op
from spvcfg._binary.words import words_for_bits
from spvcfg._module import indexes
from spvcfg._module.cases import pairs, selector_type
from spvcfg._module.code import Instruction, Use
from spvcfg._module.graph import Edge
from spvcfg._module.indexes import Symptom
from spvcfg._module.module import Module
from spvcfg._rules.phrases import described, has_variable_pointers, in_block, is_merge, is_pointer
from spvcfg._rules.registry import Violation, Violations, rule
from spvcfg._rules.remedies import OTHER_FUNCTION, TWO_LABELS, WRONG_TYPE, Remedy
from spvcfg._rules.spirv_val_patterns import (
    UNREADABLE_SELECTOR,
    ZERO_ID,
    at,
    not_a_value,
    unreadable,
)


@rule(
    indexes.STRAY_TARGETS,
    "3.3.17",
    repair=WRONG_TYPE,
    rank=60,
    says=[
        "(ID|IDs) of an OpLabel|(Default|Merge Block|Continue Target).* an OpLabel",
        not_a_value("Branch|LoopMerge|SelectionMerge"),
        not_a_value("BranchConditional"),
        not_a_value("Switch"),
    ],
    may_say=["referenced but not defined in function"],
)
def target_is_label(use: Use, module: Module) -> Violations:
    """Branch targets, merge blocks and continue targets are labels.

    SPIR-V has no indirect branch. This usually means swapped operands, or an id used twice.

    Example:
          %entry = OpLabel
        - OpBranch %zero
        + OpBranch %next
          %next = OpLabel  OpReturn
    """
    definition = use.definition
    if definition and definition.opcode != op.Label:
        yield Violation(
            f"{in_block(use.instruction, module)} names {use}, which is not a label",
            use.instruction,
            "needs a label here",
            also=[(definition, f"this is an {definition.name}")],
            help="name the OpLabel of a block of this function",
            repair=Remedy.DANGLING if is_merge(use.instruction) else None,
        )


@rule(
    indexes.STRAY_TARGETS,
    "2.16.1",
    repair=OTHER_FUNCTION,
    rank=70,
    says=["referenced but not defined in function"],
)
def target_in_function(use: Use, module: Module) -> Violations:
    """Branch targets, merge blocks and continue targets are blocks of the same function.

    Only a call leaves a function. An inliner or cloner must give the copied labels new ids.

    Example:
          %main = OpFunction %void None %fn  %entry = OpLabel
        - OpBranch %start
        + %call = OpFunctionCall %void %f  OpReturn
          OpFunctionEnd
          %f = OpFunction %void None %fn  %start = OpLabel  OpReturn  OpFunctionEnd
    """
    target, function = module.graph.block_named(use.id), module.graph.function_of(use.instruction)
    if target and function and target.function is not function:
        yield Violation(
            f"{in_block(use.instruction, module)} names {target}, a block of {target.function}",
            use.instruction,
            f"in {function}",
            also=[(target.label, f"in {target.function}")],
            help=f"name a block of {function}, or call the other function",
            repair=Remedy.DANGLING if is_merge(use.instruction) else None,
        )


@rule(
    indexes.ENTRY_EDGES,
    "2.16.1",
    repair=Remedy.ENTRY,
    rank=100,
    says=["First block .* is targeted by block|is targeted by block"],
)
def entry_not_targeted(edge: Edge, module: Module) -> Violations:
    """No branch, even from dead code, goes to a function's first block.

    The entry runs once for each call and holds the variables, so it cannot be a loop header.

    Example:
        + %entry = OpLabel  OpBranch %head
          %head = OpLabel  OpLoopMerge %done %head None  OpBranchConditional %p %head %done
          %done = OpLabel  OpReturn
    """
    if edge.target.is_entry:
        yield Violation(
            f"block {edge.source} branches to the entry block {edge.target}",
            edge.branch,
            "branches to the entry",
            also=[(edge.target.label, "the function's first block")],
            help=f"start the function with a new block that only branches to {edge.target.short}",
            edge=edge,
        )


@rule(
    indexes.ODD_CONDITIONALS,
    "3.3.17",
    symptom=Symptom.ODD_CONDITION,
    repair=WRONG_TYPE,
    says=["OpBranchConditional must be of boolean|^must be of boolean type"],
    may_say=[not_a_value("BranchConditional")],
)
def condition_bool(branch: Instruction, module: Module) -> Violations:
    """The condition of OpBranchConditional is a scalar bool.

    Nothing converts to bool by itself.

    Example:
          %entry = OpLabel  OpSelectionMerge %join None
        - OpBranchConditional %one %then %join
        + OpBranchConditional %p %then %join
          %then = OpLabel  OpBranch %join
          %join = OpLabel  OpReturn
    """
    code, condition = module.code, branch.condition
    kind = code.type_of(condition)
    if not code.is_obscure(condition) and not (kind and kind.opcode == op.TypeBool):
        yield Violation(
            f"the condition {code.show(condition)} of {in_block(branch, module)} is not a bool",
            branch,
            "needs a scalar bool",
            also=[(code.definition(condition), described(condition, code))],
            help="compare a number with zero (OpINotEqual), or reduce a vector (OpAny, OpAll)",
        )


def same_labels(branch: Instruction, module: Module, when: str) -> Violations:
    if branch.true_label == branch.false_label:
        target = branch.true_label
        yield Violation(
            f"{in_block(branch, module)} names {module.code.show(target)} twice, "
            f"which is not allowed {when}",
            branch,
            "both labels are the same",
            help=f"use OpBranch {module.code.short(target)}, and drop any OpSelectionMerge",
        )


@rule(
    indexes.ODD_CONDITIONALS,
    "3.3.17",
    symptom=Symptom.EQUAL_LABELS,
    repair=Remedy.SAME_LABELS,
    rank=140,
    says=[r"In SPIR-V 1\.6 or later"],
)
def branch_labels_distinct(branch: Instruction, module: Module) -> Violations:
    """From SPIR-V 1.6 on, the two labels of OpBranchConditional differ.

    With equal labels it is unclear whether invocations diverge. They tend to be left behind when
    an optimiser removes two empty arms.

    Example:
          %entry = OpLabel
        - OpBranchConditional %p %next %next
        + OpBranch %next
          %next = OpLabel  OpReturn
    """
    if module.settings.version >= (1, 6):
        yield from same_labels(branch, module, "from SPIR-V 1.6 on")


@rule(
    indexes.ODD_CONDITIONALS,
    "3.3.17",
    symptom=Symptom.WEIGHTS,
    repair=Remedy.WEIGHTS,
    says=["requires either 3 or 5 parameters"],
)
def weights_count(branch: Instruction, module: Module) -> Violations:
    """OpBranchConditional has two branch weights, or none.

    One weight has a meaning only in relation to the other.

    Example:
          %entry = OpLabel  OpSelectionMerge %join None
        - OpBranchConditional %p %then %join 3
        + OpBranchConditional %p %then %join 3 1
          %then = OpLabel  OpBranch %join
          %join = OpLabel  OpReturn
    """
    weights = branch.weights
    if len(weights) not in (0, 2):
        yield Violation(
            f"{in_block(branch, module)} has {counted(len(weights), 'branch weight')}",
            branch,
            "needs two weights or none",
            help="give one weight for each label, or remove them",
        )


@rule(indexes.ODD_CONDITIONALS, "3.3.17", symptom=Symptom.WEIGHTS, repair=Remedy.WEIGHTS)
def weights_nonzero(branch: Instruction, module: Module) -> Violations:
    """At least one branch weight is not zero.

    A branch's probability is its weight divided by the sum. spirv-val does not check this.

    Example:
          %entry = OpLabel  OpSelectionMerge %join None
        - OpBranchConditional %p %then %join 0 0
        + OpBranchConditional %p %then %join 0 1
          %then = OpLabel  OpBranch %join
          %join = OpLabel  OpReturn
    """
    if tuple(branch.weights) == (0, 0):
        yield Violation(
            f"both branch weights of {in_block(branch, module)} are zero",
            branch,
            "the weights add up to 0",
            help="remove the weights if nothing is known",
            tolerated=True,
        )


@rule(indexes.ODD_CONDITIONALS, "3.3.17", symptom=Symptom.WEIGHTS, repair=Remedy.WEIGHTS)
def weights_sum(branch: Instruction, module: Module) -> Violations:
    """The sum of the branch weights fits in 32 bits.

    A consumer may add them as unsigned words. spirv-val does not check this.

    Example:
          %entry = OpLabel  OpSelectionMerge %join None
        - OpBranchConditional %p %then %join 4294967295 1
        + OpBranchConditional %p %then %join 4294967294 1
          %then = OpLabel  OpBranch %join
          %join = OpLabel  OpReturn
    """
    weights = branch.weights
    if len(weights) == 2 and sum(weights) >> 32:
        yield Violation(
            f"the branch weights of {in_block(branch, module)} add up to more than 32 bits hold",
            branch,
            f"the sum is {sum(weights):,}",
            help="halve both; only their ratio matters",
            tolerated=True,
        )


@rule(
    indexes.ODD_SELECTORS,
    "3.3.17",
    repair=WRONG_TYPE,
    says=[
        "Selector type must be|selector id .* is not a scalar integer",
        UNREADABLE_SELECTOR,
    ],
    may_say=[not_a_value("Switch")],
)
def switch_selector(switch: Instruction, module: Module) -> Violations:
    """The selector of OpSwitch is a scalar integer.

    Its type also says how wide the case literals are, so without it they cannot be read.

    Example:
          %entry = OpLabel  OpSelectionMerge %join None
        - OpSwitch %p %join
        + OpSwitch %one %join
          %join = OpLabel  OpReturn
    """
    code, selector = module.code, switch.selector
    kind = code.type_of(selector)
    if not code.is_obscure(selector) and not (kind and kind.opcode == op.TypeInt):
        yield Violation(
            f"the selector {code.show(selector)} of {in_block(switch, module)} is not an integer",
            switch,
            "needs a scalar integer",
            also=[(code.definition(selector), described(selector, code))],
            help="convert it to an integer first, or use OpBranchConditional for a bool",
        )


def _fits(literal: int, integer: Instruction) -> bool:
    width, is_signed = integer.width or 32, bool(integer.signedness)
    padding = literal >> (width - is_signed)
    ones = (1 << (-width % 32 + is_signed)) - 1
    return padding == 0 or (is_signed and padding == ones)


@rule(
    indexes.ODD_SELECTORS,
    "2.2.1",
    repair=WRONG_TYPE,
    says=[at("high-order bits of a literal", "Switch"), unreadable("Switch")],
    may_say=[ZERO_ID],
)
def switch_literal_width(switch: Instruction, module: Module) -> Violations:
    """Case literals have the width of the selector.

    A 64-bit selector takes two words for each literal, low word first. A literal of under 32 bits
    is zero-extended for an unsigned selector, and sign-extended for a signed one.

    Example:
          OpCapability Int64
          %long = OpTypeInt 64 0  %wide = OpConstant %long 1
          %entry = OpLabel  OpSelectionMerge %join None
        - OpSwitch %wide %join !7 %join
        + OpSwitch %wide %join 7 %join
          %join = OpLabel  OpReturn
    """
    integer, cases = selector_type(switch), pairs(switch)
    if not integer or (cases is not None and integer.width % 32 == 0):
        return
    misfits = [hex(literal) for literal, _ in cases or () if not _fits(literal, integer)]
    if cases is None or misfits:
        width, sign = integer.width, "the sign" if integer.signedness else "zeros"
        yield Violation(
            f"the literals of {in_block(switch, module)} do not fit its {width}-bit selector",
            switch,
            f"wrong high bits in {listed(misfits)}" if misfits else "the last pair is incomplete",
            also=[(integer, "the selector's type")],
            help=f"fill the bits above the lowest {width} with {sign}"
            if misfits
            else f"write each literal as {counted(words_for_bits(width), 'word')}",
        )


@rule(indexes.ODD_SELECTORS, "3.3.17", repair=Remedy.REPEATED_CASES)
def switch_literal_unique(switch: Instruction, module: Module) -> Violations:
    """No two cases of an OpSwitch have the same literal.

    Consumers would disagree on which one is taken. spirv-val does not check this.

    Example:
          %entry = OpLabel  OpSelectionMerge %join None
        - OpSwitch %one %join 1 %a 1 %b
        + OpSwitch %one %join 1 %a 2 %b
          %a = OpLabel  OpBranch %join
          %b = OpLabel  OpBranch %join
          %join = OpLabel  OpReturn
    """
    found = pairs(switch) or ()
    counts = Counter(literal for literal, _ in found)
    repeated = [
        hex(literal) if literal >> 64 else literal for literal, n in counts.items() if n > 1
    ]
    if repeated:
        yield Violation(
            f"{in_block(switch, module)} has more than one case for {listed(repeated)}",
            switch,
            "a literal repeats",
            help="keep one pair for each value",
            repair=None if len({*found}) == len(counts) else TWO_LABELS,
            tolerated=True,
        )


@rule(indexes.ODD_RETURNS, "3.3.17", repair=Remedy.RETURN, says=["OpReturn can only be called"])
def return_void(terminator: Instruction, module: Module) -> Violations:
    """OpReturn is used only in functions that return void.

    A compiler that closes every function with OpReturn breaks this where the source's last
    statement never completes.

    Example:
          %int_fn = OpTypeFunction %int
          %f = OpFunction %int None %int_fn  %start = OpLabel
        - OpReturn
        + OpReturnValue %zero
          OpFunctionEnd
    """
    function = module.graph.function_of(terminator)
    kind = function and module.code.definition(function.return_type)
    if terminator.opcode == op.Return and function and kind and kind.opcode != op.TypeVoid:
        yield Violation(
            f"{in_block(terminator, module)} gives no value, but {function} returns one",
            terminator,
            "returns nothing",
            also=[(function.start, f"returns {module.code.short(function.return_type)}")],
            help="use OpReturnValue, or OpUnreachable if control cannot get here",
        )


@rule(
    indexes.ODD_RETURNS,
    "3.3.17",
    repair=WRONG_TYPE,
    says=[
        "OpReturnValue(?!.* is a pointer, )|match OpFunction's return type",
        not_a_value("ReturnValue"),
    ],
)
def return_value(terminator: Instruction, module: Module) -> Violations:
    """OpReturnValue gives a value of exactly the function's return type, which is not void.

    Types are compared by id: two structures with the same members are different types.

    Example:
          %int_fn = OpTypeFunction %int
          %f = OpFunction %int None %int_fn  %start = OpLabel
        - OpReturnValue %p
        + OpReturnValue %one
          OpFunctionEnd
    """
    code, function = module.code, module.graph.function_of(terminator)
    if terminator.opcode != op.ReturnValue or not function or code.is_obscure(terminator.returned):
        return
    value, wanted = terminator.returned, code.short(function.return_type)
    kind, declared = code.type_of(value), code.definition(function.return_type)
    is_void = declared is not None and declared.opcode == op.TypeVoid
    if is_void or not kind or kind.result_id != function.return_type:
        yield Violation(
            f"{in_block(terminator, module)} gives {code.show(value)}, but {function} returns "
            + ("nothing" if is_void else wanted),
            terminator,
            f"{code.short(value)} {described(value, code)}",
            also=[(function.start, f"returns {wanted}")],
            help="use OpReturn" if is_void else f"return a value of type {wanted}",
        )


@rule(
    indexes.ODD_RETURNS,
    "2.16.1",
    repair=WRONG_TYPE,
    says=["is a pointer, which is invalid in the Logical"],
)
def return_pointer(terminator: Instruction, module: Module) -> Violations:
    """Under Logical addressing, returning a pointer needs a VariablePointers capability.

    Otherwise each pointer must be traceable to one variable at compile time.
    `--relax-logical-pointer` and `--before-hlsl-legalization` lift the rule.

    Example:
        + OpCapability VariablePointers
          %shared_ptr = OpTypePointer Workgroup %int  %ptr_fn = OpTypeFunction %shared_ptr
          %v = OpVariable %shared_ptr Workgroup
          %f = OpFunction %shared_ptr None %ptr_fn  %start = OpLabel
          OpReturnValue %v
          OpFunctionEnd
    """
    if module.options.relax_logical_pointer or module.options.before_hlsl_legalization:
        return
    value = terminator.returned if terminator.opcode == op.ReturnValue else 0
    if is_pointer(module.code.type_of(value)) and not has_variable_pointers(module):
        yield Violation(
            f"{in_block(terminator, module)} returns the pointer {module.code.show(value)} "
            "under Logical addressing",
            terminator,
            "returns a pointer",
            help="return the value or an index, inline the function, or declare VariablePointers",
        )
