"""Recognises the complaints of programs that read SPIR-V, by short fragments."""

import re
from typing import NamedTuple


class Complaint(NamedTuple):
    """`rules` are those that a module may have broken; none, if it is a limit of the consumer."""

    consumer: str
    rules: tuple[str, ...]


_EXITS = "construct-exit continue-exit"
_VALUES = "def-dominates-use def-before-use phi-value-dominates"
_LOST_LOOP = f"{_EXITS} back-edge-target portable-loop-header portable-dead-code"
_ONLY_UNIFORM = "' must only be called from (subgroup )?uniform control flow"
_FRAGMENTS = {
    "Mesa": {
        "Unrecognized branch from block": "construct-exit",
        "OpSelectionMerge instruction is required": "selection-structured",
        "cannot have multiple early merges": "construct-exit",
        "Selector of OpSwitch must have": "switch-selector",
    },
    "naga": {
        "(break|continue)`? is used outside of a": _LOST_LOOP,
        "Local variable .* is invalid|InvalidLocalVariable|LocalVariable {": "portable-pointer",
        "is called within a `?continuing": "back-edge-postdominates",
        "before it was introduced into the scope": _VALUES,
        r"[Uu]nsupported ?[Ii]nstruction( |\(\w+, )(Label|FunctionEnd)\b": "block-terminated",
        "[Ii]nvalid ?[Tt]erminator": "block-terminated selection-merge-position",
        r"cycle detected in the CFG|ControlFlowGraphCycle\(": "back-edge-target",
        "[Ii]nvalid ?[Ee]dge ?[Cc]lassification": f"{_EXITS} construct-entry",
        r"unsupported control flow %|UnsupportedControlFlow\(": "",
        r"recursive function call %|FunctionCallCycle\(": "no-recursion",
        r"\binvalid id %\d|InvalidId\(": f"id-defined {_VALUES}",
        "BreakOutsideOfLoop|ContinueOutsideOfLoop": _LOST_LOOP,
        "InvalidReturnSpot": "back-edge-postdominates",
        "NotInScope": _VALUES,
        r"`return` \w+ .* does not match|InvalidReturnType": "return-value return-void",
        "`if` condition .* is not a boolean|InvalidIfType": "condition-bool",
        "`switch` value .* is not an integer|InvalidSwitchType": "switch-selector",
        "Multiple `switch` cases for|ConflictingSwitchCase": "switch-literal-unique",
        "cases with conflicting types|ConflictingCaseType": "switch-literal-width",
        "last `switch` case contains a|LastCaseFallTrough": "case-order",
        "missing a `default` case|Multiple `default` cases|(Missing|Multiple)DefaultCase": "",
        "instructions after `return`|InstructionsAfterReturn": "inst-in-block",
        r"front/spv/function\.rs.*no entry found for key": "phi-parent phi-pairs",
        r"(of control flow for |NonUniformControlFlow\().{0,36}_BARRIER": "uniform-barrier",
        "Required uniformity for WorkGroupUniformLoad|NonUniformWorkgroupUniformLoad": (
            "uniform-barrier"
        ),
        r"(of control flow for |NonUniformControlFlow\().{0,30}COOP": "uniform-collective",
        r"Required uniformity of control flow|NonUniformControlFlow\(": "uniform-derivative",
    },
    "Tint": {
        "Produced invalid SPIRV": "",
        "is an invalid exit from construct": "construct-exit portable-switch-break",
        r"Invalid exit \(.* from continue construct": "continue-exit",
        r"Invalid backedge \(": "back-edge-target continue-dominates-back-edge",
        "has too many backedges": "one-back-edge",
        "Control flow diverges at block": "selection-structured",
        "declared as merge block for more than one": "merge-unique",
        "declared as continue target for more than one": "header-dominates-continue",
        r"Loop header \d+ does not dominate its continue": "header-dominates-continue",
        "does not strictly dominate its merge block": "header-dominates-merge",
        "cannot be its own merge block": "header-dominates-merge",
        "as both its merge block and continue target": "loop-merge-not-continue",
        "Fallthrough not (permitted|supported) in WGSL": "portable-fall-through",
        "loop does not exit": "portable-loop-exit",
        "switch statement must have a default": "portable-default-case",
        "case selector values must have the same type": "portable-selector",
        "'var' must have a constructible type": "portable-pointer",
        f"(Barrier|UniformLoad){_ONLY_UNIFORM}": "uniform-barrier",
        rf"(texture|dpd|fwidth)\w*{_ONLY_UNIFORM}": "uniform-derivative",
        rf"subgroupMatrix\w*({_ONLY_UNIFORM}|' requires argument \d+ to be)": "uniform-collective",
        rf"(subgroup|quad)\w*{_ONLY_UNIFORM}": "uniform-lanes",
        _ONLY_UNIFORM: "uniform-barrier uniform-derivative",
    },
    "FXC": {
        r"\bX(3663|4026)\b|thread sync operation (found in|must be in non-)": "uniform-barrier",
        r"\bX(3570|4014|4121)\b|gradient(-based)? (operations|instruction) (inside|used|must)": (
            "uniform-derivative"
        ),
    },
    "the Vulkan validation layers": {
        "SharedMemoryDataRace-|data race was detected on the shared memory"
        "|Shared memory race detected": "race-shared race-same-value",
    },
    "spirv-lint": {"derivative with divergent control flow": "uniform-derivative"},
    "SPIRV-Cross": {
        "before ending the current block": "block-terminated",
        "no block to insert opcode|end a non-existing block|No block currently in": "inst-in-block",
        "Switch statement is not structured": "switch-structured",
        "Cannot resolve expression type|threw an exception: nullptr": (
            f"{_VALUES} portable-dead-code"
        ),
        "64-bit switch selectors": "portable-wide-switch",
        "merge == SPIRBlock::MergeLoop": "header-dominates-merge nested-merge",
        "false_block == block.continue_block": "continue-dominates-back-edge",
    },
}


def complaint_in(message: str) -> Complaint | None:
    for consumer, fragments in _FRAGMENTS.items():
        for fragment, rules in fragments.items():
            if re.search(fragment, message):
                return Complaint(consumer, tuple(rules.split()))
    return None
