"""Loop and selection controls"""

from spvcfg._base.text import counted, listed
from spvcfg._binary import grammar, op
from spvcfg._module import indexes
from spvcfg._module.code import Instruction
from spvcfg._module.indexes import Symptom
from spvcfg._module.module import Module
from spvcfg._rules.phrases import UNLISTED_CONTROL, in_block, lacking_for_control
from spvcfg._rules.registry import Needs, Violation, Violations, rule
from spvcfg._rules.remedies import Remedy
from spvcfg._rules.spirv_val_patterns import unreadable


class _Controls:
    """A merge instruction's mask, taken apart."""

    def __init__(self, merge: Instruction) -> None:
        is_loop = merge.opcode == op.LoopMerge
        table = grammar.ENUMS["LoopControl" if is_loop else "SelectionControl"]
        mask, *self.given = merge.words[3 if is_loop else 2 :]
        known = [bit for bit in sorted(table) if bit & mask]
        self.unknown_bits = mask - sum(known)
        self.names = [table[bit][0] for bit in known] if is_loop else []
        self.wanted = [table[bit][0] for bit in known if table[bit][1]]


@rule(
    indexes.ODD_MERGES,
    "3.2.22",
    symptom=Symptom.RARE_CONTROL,
    repair=Remedy.CONTROLS,
    says=[unreadable("(Loop|Selection)Merge"), "Invalid (loop|selection) control operand"],
)
def control_mask(merge: Instruction, module: Module) -> Violations:
    """A control mask has only defined bits, and their parameters follow it, lowest bit first.

    A consumer cannot tell where the instruction's operands end if it does not know a bit.

    Example:
          %entry = OpLabel  OpBranch %head
          %head = OpLabel
        - OpLoopMerge %done %head !8
        + OpLoopMerge %done %head DependencyLength 4
          OpBranchConditional %p %head %done
          %done = OpLabel  OpReturn
    """
    controls = _Controls(merge)
    if controls.unknown_bits:
        yield Violation(
            f"{in_block(merge, module)} has the undefined control bits {controls.unknown_bits:#x}",
            merge,
            "unknown control",
            help="clear those bits; controls are only hints",
        )
    elif len(controls.given) != len(controls.wanted):
        yield Violation(
            f"{in_block(merge, module)} has {counted(len(controls.given), 'control parameter')}, "
            f"but its mask calls for {len(controls.wanted)}",
            merge,
            "the parameters do not match the mask",
            help=f"give one word each for {listed(controls.wanted)}, in that order"
            if controls.wanted
            else "remove the words after the mask",
        )


@rule(
    indexes.ODD_MERGES,
    "3.2.22",
    symptom=Symptom.RARE_CONTROL,
    repair=Remedy.CONTROLS,
    says=["operand of (Op)?LoopMerge|Operand . of (Op)?LoopMerge"],
)
def control_enabled(merge: Instruction, module: Module) -> Violations:
    """Each loop control is available in the module's version, or through its capability.

    The dependency controls came with SPIR-V 1.1, and the iteration and peel counts with 1.4.

    Example:
        + OpCapability FPGALoopControlsALTERA  OpExtension "SPV_ALTERA_fpga_loop_controls"
          %entry = OpLabel  OpBranch %head
          %head = OpLabel  OpLoopMerge %done %head NoFusionALTERA
          OpBranchConditional %p %head %done
          %done = OpLabel  OpReturn
    """
    for name in _Controls(merge).names:
        if lacking := lacking_for_control(name, module):
            yield Violation(
                f"the loop control {name} in {in_block(merge, module)} needs {lacking}",
                merge,
                f"{name} is not enabled",
                help=f"drop the control, which is only a hint, or use {lacking}",
                tolerated=name == UNLISTED_CONTROL,  # spirv-val goes by the grammar
            )


@rule(
    indexes.ODD_MERGES,
    "3.2.22",
    symptom=Symptom.RARE_CONTROL,
    repair=Remedy.CONTROLS,
    says=["loop controls must not both be specified|^must not both be"],
)
def loop_control_conflict(merge: Instruction, module: Module) -> Violations:
    """DontUnroll is not combined with Unroll, PeelCount or PartialCount.

    Each of those asks for some unrolling.

    Example:
          %entry = OpLabel  OpBranch %head
          %head = OpLabel
        - OpLoopMerge %done %head Unroll|DontUnroll
        + OpLoopMerge %done %head Unroll
          OpBranchConditional %p %head %done
          %done = OpLabel  OpReturn
    """
    names = _Controls(merge).names
    opposed = [name for name in names if name in ("Unroll", "PeelCount", "PartialCount")]
    if "DontUnroll" in names and opposed:
        yield Violation(
            f"{in_block(merge, module)} has both DontUnroll and {listed(opposed)}",
            merge,
            "these controls contradict each other",
            help=f"keep either DontUnroll or {listed(opposed)}",
        )


@rule(
    indexes.ODD_MERGES,
    "3.2.22",
    symptom=Symptom.RARE_CONTROL,
    repair=Remedy.CONTROLS,
    says=["IterationMultiple loop control"],
)
def loop_control_multiple(merge: Instruction, module: Module) -> Violations:
    """The parameter of IterationMultiple is not zero.

    It promises that the number of iterations is a multiple of it.

    Example:
          %entry = OpLabel  OpBranch %head
          %head = OpLabel
        - OpLoopMerge %done %head IterationMultiple 0
        + OpLoopMerge %done %head IterationMultiple 1
          OpBranchConditional %p %head %done
          %done = OpLabel  OpReturn
    """
    controls = _Controls(merge)
    if ("IterationMultiple", 0) in zip(controls.wanted, controls.given, strict=False):
        yield Violation(
            f"{in_block(merge, module)} has an IterationMultiple of 0",
            merge,
            "must be at least 1",
            help="drop the control if nothing is known about the number of iterations",
        )


@rule(
    indexes.LOOP_HINTS,
    "SPV_INTEL_unstructured_loop_controls",
    needs=Needs.GRAPH,
    repair=Remedy.CONTROLS,
)
def intel_loop_control(hint: Instruction, module: Module) -> Violations:
    """OpLoopControlINTEL directly precedes the branch of a block that heads a loop.

    That block is the target of a back edge, and dominates the edge's source. Anywhere else the
    hint describes no loop. spirv-val does not check this.

    Example:
          OpCapability UnstructuredLoopControlsINTEL
          OpExtension "SPV_INTEL_unstructured_loop_controls"
          ; kernel
          %entry = OpLabel
        - OpLoopControlINTEL 1
          OpBranch %head
          %head = OpLabel
        + OpLoopControlINTEL 1
          OpBranchConditional %p %head %done
          %done = OpLabel  OpReturn
    """
    block, following = module.graph.block_of(hint), hint.next
    if not block:
        return
    if not following or following.opcode not in (op.Branch, op.BranchConditional):
        fault = "is not directly followed by a branch"
    elif block.is_reachable and not any(map(block.dominates, block.predecessors)):
        fault = "is in a block that heads no loop"
    else:
        return
    yield Violation(
        f"{in_block(hint, module)} {fault}",
        hint,
        "describes no loop",
        help="put it just before the branch of the block that the back edge goes to",
        tolerated=True,
    )
