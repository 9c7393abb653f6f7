"""What makes a branch take each of its edges."""

from spvcfg._binary import op
from spvcfg._module.cases import pairs, selector_type
from spvcfg._module.graph import Block


def edge_labels(block: Block) -> dict[int, str]:
    """By the target's id: true, false, default, or a switch's literals."""
    last, words = block.last, dict[int, list[str]]()
    if last.opcode == op.BranchConditional:
        for word, label in zip(("true", "false"), last.words[2:4], strict=False):
            words.setdefault(label, []).append(word)
    elif last.opcode == op.Switch:
        kind = selector_type(last)
        sign = 1 << kind.width - 1 if kind and kind.signedness and 0 < kind.width <= 64 else 0
        words[last.default] = ["default"]
        for literal, label in pairs(last) or ():
            value = (literal & sign - 1) - (literal & sign) if sign else literal
            words.setdefault(label, []).append(str(value))
    return {label: ", ".join(each[:8] + ["..."] * (len(each) > 8)) for label, each in words.items()}
