"""Recognises the complaints of programs that read SPIR-V, by short fragments."""

import re
from typing import NamedTuple


class Complaint(NamedTuple):
    """`rules` are those that a module may have broken; none, if it is a limit of the consumer."""

    consumer: str
    rules: tuple[str, ...]


_EXITS = "construct-exit continue-exit"
_VALUES = "def-dominates-use def-before-use phi-value-dominates"
_FRAGMENTS = {
    "Mesa": {
        "Unrecognized branch from block": "construct-exit",
        "OpSelectionMerge instruction is required": "selection-structured",
        "cannot have multiple early merges": "construct-exit",
        "Selector of OpSwitch must have": "switch-selector",
    },
    "naga": {
        "(break|continue)`? is used outside of a": f"{_EXITS} back-edge-target",
        "is called within a `?continuing": "back-edge-postdominates",
        "before it was introduced into the scope": _VALUES,
        "unsupported instruction (Label|FunctionEnd) at": "block-terminated",
        r"front/spv/function\.rs.*no entry found for key": "phi-parent phi-pairs",
    },
    "Tint": {
        "Produced invalid SPIRV": "",
        "is an invalid exit from construct": "construct-exit",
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
        "Fallthrough not (permitted|supported) in WGSL|loop does not exit": "",
    },
    "SPIRV-Cross": {
        "before ending the current block": "block-terminated",
        "no block to insert opcode|end a non-existing block|No block currently in": "inst-in-block",
        "Switch statement is not structured": "switch-structured",
        "Cannot resolve expression type|threw an exception: nullptr": _VALUES,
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
