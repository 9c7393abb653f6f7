"""Finds the comment `spvcfg: ignore[RULE]`, by which an author accepts a warning."""

import re

from spvcfg._module.code import Instruction
from spvcfg._module.module import Module
from spvcfg._module.source_lines import Sources

_COMMENT = re.compile(r"spvcfg\s*:\s*ignore\s*\[([^\]]{0,400})\]", re.I)


def rules_ignored_at(module: Module, instruction: Instruction) -> list[str]:
    """On its line of assembly, or on the line of source that it was compiled from."""
    source = module.once(Sources, module.code).of(instruction) if module.has_comments else None
    text = f"{module.assembly_line(instruction.offset)}\n{(source and source.text) or ''}"
    names = " ".join(_COMMENT.findall(text)).lower().replace("_", "-")
    return re.findall(r"[^\s,]+", names)


def is_accepted(module: Module, rule: str, *instructions: Instruction | None) -> bool:
    """As with --ignore, `uniform` stands for every `uniform-` rule."""
    names = (name for each in filter(None, instructions) for name in rules_ignored_at(module, each))
    return any(f"{rule}-".startswith(name.rstrip("-*") + "-") for name in names)
