"""Recognises spirv-val's messages, by short fragments, as the rules that they stand for."""

import re

_MERGES = "LoopMerge|SelectionMerge"
_BRANCHES = "Branch|BranchConditional|Switch"
_TERMINATORS = (
    "Kill|TerminateInvocation|IgnoreIntersectionKHR|TerminateRayKHR|EmitMeshTasksEXT|AbortKHR"
)
_NOT_A_VALUE = (
    "(cannot be a type|requires a type|cannot be a non-semantic instruction|use of function result)"
)


def _at(fragment: str, opcodes: str) -> str:
    """A general message counts only if the instruction quoted under it is one of these."""
    return rf"{fragment}[^\n]*\n\s*(%\S+ = )?Op({opcodes})\b"


# The first fragment that matches decides. Where it has several rules, spirv-val's words do not
# tell them apart.
_FRAGMENTS = {
    "function in a function body|Missing OpFunctionEnd|Function end instr": "function-bounds",
    "Function parameters must only|Function parameter instructions": "function-param-position",
    "Function declarations must appear before": "function-order",
    "must have a LinkageAttributes|may not be decorated with Import": "function-body",
    "Label instructions must be in": "label-in-function",
    "block must end with a branch|Function end cannot be called": "block-terminated",
    "must appear in a block|function must begin with a label": "inst-in-block",
    "OpSelectionMerge must immediately": "selection-merge-position",
    "OpLoopMerge must immediately": "loop-merge-position",
    "OpPhi must appear within": "phi-position",
    "first instructions in the first block": "variable-position",
    "storage class inside of a function": "variable-storage",
    "forward referenced IDs": "id-defined",
    "has not been defined": "def-before-use",
    "(ID|IDs) of an OpLabel|(Default|Merge Block|Continue Target).* an OpLabel": "target-is-label",
    "referenced but not defined in function": "target-in-function target-is-label",
    _at(_NOT_A_VALUE, f"Branch|{_MERGES}"): "target-is-label",
    _at(_NOT_A_VALUE, "BranchConditional"): "target-is-label condition-bool",
    _at(_NOT_A_VALUE, "Switch"): "target-is-label switch-selector",
    _at(_NOT_A_VALUE, "Phi"): "phi-value-type phi-parent phi-pairs phi-result-type",
    _at(_NOT_A_VALUE, "ReturnValue"): "return-value",
    "First block .* is targeted by block|is targeted by block": "entry-not-targeted",
    "OpBranchConditional must be of boolean|^must be of boolean type": "condition-bool",
    r"In SPIR-V 1\.6 or later": "branch-labels-distinct",
    "requires either 3 or 5 parameters": "weights-count",
    "Selector type must be|selector id .* is not a scalar integer": "switch-selector",
    "Invalid OpSwitch: selector id": "switch-selector def-before-use",
    _at("high-order bits of a literal", "Switch"): "switch-literal-width",
    "(while decoding|Invalid instruction) OpSwitch": "switch-literal-width malformed-module",
    f"(while decoding|Invalid instruction) Op({_MERGES})": "control-mask malformed-module",
    "Invalid (loop|selection) control operand": "control-mask",
    "OpReturn can only be called": "return-void",
    "is a pointer, which is invalid in the Logical": "return-pointer",
    "OpReturnValue|match OpFunction's return type": "return-value",
    "loop controls must not both be specified|^must not both be": "loop-control-conflict",
    "IterationMultiple loop control": "loop-control-multiple",
    "operand of (Op)?LoopMerge|Operand . of (Op)?LoopMerge": "control-enabled",
    "equal number of incoming values": "phi-pairs",
    "OpPhi must not have void|pointers with OpPhi|Result type cannot be Op": "phi-result-type",
    "match block's predecessor count": "phi-count",
    "does not match incoming value": "phi-value-type",
    "basic block .* is not an OpLabel|is not a predecessor of": "phi-parent",
    "OpPhi references incoming basic block": "phi-parent-unique",
    "before its dominator": "block-order",
    "does not dominate its use": "def-dominates-use id-in-function",
    "does not dominate its parent": "phi-value-dominates id-in-function",
    "is used outside of it'?s defining function": "id-in-function",
    "already a merge block": "merge-unique",
    "Merge Block may not be the block": "loop-merge-not-header",
    "Merge Block and Continue Target must": "loop-merge-not-continue",
    "between a block and a loop header": "back-edge-target",
    "the standard requires exactly one": "one-back-edge",
    "not (strictly )?(structurally )?dominate the merge block": "header-dominates-merge",
    "does not strictly structurally dominate": "header-dominates-merge",
    "may be a bug in the validator": "header-dominates-continue",
    "dominate the back-edge block": "continue-dominates-back-edge",
    "post dominated by": "back-edge-postdominates",
    "exits the continue": "continue-exit",
    "not via a structured exit": "construct-exit",
    "construct, but not to the": "construct-entry",
    "in the associated loop construct": "continue-entry",
    "but its merge block": "nested-merge",
    "Selection must be structured": "selection-structured",
    "OpSwitch must be preceded by": "switch-structured",
    "dominate its case construct": "switch-dominates-case",
    "has invalid branch to block": "case-exit",
    "multiple other case construct": "case-one-out",
    "Multiple case constructs": "case-one-in",
    "does not immediately precede it": "case-order",
    f"Op({_TERMINATORS}) requires (Fragment|AnyHitKHR|TaskEXT)": "terminator-model",
    f"({_TERMINATORS}) requires (one of|SPIR-V version)": "terminator-enabled",
    r"OpFunctionCall Function .* is not a function": "call-target",
    "may not be targeted by both": "entry-not-called",
    "call graph with cycles|VUID-StandaloneSpirv-None-04634": "no-recursion",
    "execution mode, True Label and False Label": "reconv-labels-distinct",
    "multiple unique predecessors": "reconv-predecessors",
    "Control Flow nesting depth": "limit-nesting",
    "pairs in OpSwitch": "limit-switch",
    # Short literals shift a switch's words, so that a literal 0 is read as a label.
    "Id is 0": "malformed-module id-defined def-before-use switch-literal-width",
    f"(while decoding|Invalid instruction) Op({_BRANCHES}|Phi|Label|Return)": "malformed-module",
}
_PATTERNS = [(re.compile(pattern), tuple(rules.split())) for pattern, rules in _FRAGMENTS.items()]

# Faults of the encoding. spvcfg reports those that stop it from decoding, and not the rest.
_ENCODING = re.compile(
    "End of input reached|Invalid instruction|Invalid SPIR-V (magic|header)|incomplete header"
    "|defined more than once|less than the ID bound|id bound is larger|multiple of 4"
    "|Missing required OpMemoryModel|Missing module|No OpEntryPoint instruction"
)
_CONTROL_FLOW = re.compile(
    r"dominat|[Bb]ack-edge|[Mm]erge [Bb]lock|construct\b|\b[Bb]ranch|predecessor"
    r"|[Cc]ontinue [Tt]arget"
    r"|[Cc]ontrol [Ff]low|[Ll]oop header|basic block|in a block|(first|entry) block|[Uu]nreachable"
    rf"|\bOp({_MERGES}|{_BRANCHES}|{_TERMINATORS}|Phi|Label|Return|ReturnValue)\b"
)
# Messages that have such words, but are about images, types, debug information or sections.
_LOOKS_LIKE_CONTROL_FLOW = re.compile(
    "from OpSampledImage instruction must not appear|OpSampledImage instructions must be in"
    "|DebugFunctionDefinition must|cannot appear before the memory model"
    # The types of the data that two terminators carry.
    f"|{_at(f'({_NOT_A_VALUE}|^Message|^Group Count|^Payload)', 'AbortKHR|EmitMeshTasksEXT')}"
)


def rules_named_by(message: str) -> tuple[str, ...]:
    """The rules that a message may stand for; empty if it is about none."""
    return next((rules for pattern, rules in _PATTERNS if pattern.search(message)), ())


def is_about_encoding(message: str) -> bool:
    return bool(_ENCODING.search(message))


def may_be_control_flow(message: str) -> bool:
    """For a message that names no rule: whether it could still be one that spvcfg should match."""
    without_names = re.sub(r'%[\w.]+|"[^"\n]*"', "", message)
    return bool(_CONTROL_FLOW.search(without_names)) and not _LOOKS_LIKE_CONTROL_FLOW.search(
        message
    )
