"""Decoding"""

from spvcfg._binary import grammar
from spvcfg._module import indexes
from spvcfg._module.code import Instruction
from spvcfg._module.module import Module
from spvcfg._rules.registry import Violation, Violations, rule
from spvcfg._rules.spirv_val_patterns import ZERO_ID, unreadable


@rule(
    indexes.ODD_MODULES,
    "2.3",
    repair="what is missing or cannot be decoded is lost",
    rank=0,
    says=[ZERO_ID, unreadable("(Branch|Phi|Label|Return)")],
    may_say=[unreadable("Switch"), unreadable("(Loop|Selection)Merge")],
)
def malformed_module(_: None, module: Module) -> Violations:
    """The input is a whole SPIR-V module, and each instruction has the operands of its opcode.

    Nothing else can be checked in a module that cannot be decoded, so this finding comes alone,
    with the byte offset at which decoding stopped. It also covers an empty or truncated file, one
    that is not SPIR-V at all, an id defined twice, and an id bound past `--max-id-bound`.

    Example:
          %entry = OpLabel
        - !0x000100F9
        + OpBranch %next
          %next = OpLabel  OpReturn
    """
    # The decoder raises the other faults of this kind. A cut between instructions gets past it.
    settings = module.settings
    may_be_empty = not settings.entry_points and settings.may_have("Linkage", "GraphARM")
    if settings.addressing_model is None:
        lacking = "OpMemoryModel"
    elif not module.facts.function_count and not may_be_empty:
        lacking = "function"
    else:
        return
    yield Violation(
        f"the module ends at byte {4 * len(module.code.words)} with no {lacking}; is it truncated?",
        None,
        "",
        help="check that the file was written, and copied, whole",
    )


@rule(indexes.UNKNOWN, "3", repair="spvcfg does not know what the instruction means")
def unknown_instruction(instruction: Instruction, module: Module) -> Violations:
    """Each opcode, enumerant and extended instruction is one that spvcfg's grammar knows.

    SPIR-V gains instructions all the time, so this stays a warning even under `--strict`. To avoid
    false errors, spvcfg assumes that an unknown instruction may define an id, end a block or grant
    a capability. If it may be a branch, the function's graph is not checked.

    Example:
          %entry = OpLabel
        - !0x0001FFF0
        + OpNop
          OpReturn
    """
    name = instruction.name
    what = f"an operand of {name}" if instruction.is_known else name
    yield Violation(
        f"{what} is not in spvcfg's grammar (SPIR-V {grammar.VERSION[0]}.{grammar.VERSION[1]})",
        instruction,
        "only partly checked",
        help="update spvcfg if the instruction is new; otherwise the module is corrupt",
        tolerated=True,
    )
