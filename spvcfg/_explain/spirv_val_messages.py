"""Recognises spirv-val's messages, by short fragments, as the rules that they stand for."""

import re
from functools import lru_cache

from spvcfg._rules import RULES
from spvcfg._rules.spirv_val_patterns import EXITS, at, not_a_value

# Where a fragment has several rules, spirv-val's words do not tell them apart.
_FRAGMENTS: dict[str, tuple[str, ...]] = {}
for _fragment, _id in [
    *((fragment, rule.id) for rule in RULES.values() for fragment in rule.says),
    *((fragment, rule.id) for rule in RULES.values() for fragment in rule.may_say),
]:
    _FRAGMENTS[_fragment] = (*_FRAGMENTS.get(_fragment, ()), _id)
_PATTERNS = [(re.compile(fragment), rules) for fragment, rules in _FRAGMENTS.items()]
_ID = re.compile(r"\d+\[%\w+\]|%\w+")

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
    r"|\bOp(LoopMerge|SelectionMerge|Branch|BranchConditional|Switch|Phi|Label|Return|ReturnValue"
    rf"|{EXITS})\b"
)
# Messages with such words that are about images, types, pointers, debug information or sections.
_LOOKS_LIKE_CONTROL_FLOW = re.compile(
    "from OpSampledImage instruction must not appear|OpSampledImage instructions must be in"
    "|DebugFunctionDefinition must|cannot appear before the memory model|is not a type id"
    "|Instruction may (not|only) (have|return) a logical pointer|Instruction on logical pointers"
    "|Variable pointers? must (not )?point|Type of Message operand"
    # The types of the data that two terminators carry.
    f"|{not_a_value('AbortKHR|EmitMeshTasksEXT')}"
    f"|{at('(^Message|^Group Count|^Payload)', 'AbortKHR|EmitMeshTasksEXT')}"
)


@lru_cache(maxsize=1024)
def _rules_for(message: str) -> tuple[str, ...]:
    if _LOOKS_LIKE_CONTROL_FLOW.search(message.partition("\n")[0]):
        return ()
    found = ((pattern.search(message), rules) for pattern, rules in _PATTERNS)
    return min(((m.start(), -m.end(), rules) for m, rules in found if m), default=(0, 0, ()))[2]


def rules_named_by(message: str) -> tuple[str, ...]:
    """The rules that a message may stand for, by its first fragment; empty if it is about none."""
    return _rules_for(_ID.sub("%id", message))


def is_about_encoding(message: str) -> bool:
    return bool(_ENCODING.search(message))


def may_be_control_flow(message: str) -> bool:
    """For a message that names no rule: whether it could still be one that spvcfg should match."""
    without_names = re.sub(r'%[\w.]+|"[^"\n]*"', "", message)
    return bool(_CONTROL_FLOW.search(without_names)) and not _LOOKS_LIKE_CONTROL_FLOW.search(
        message
    )
