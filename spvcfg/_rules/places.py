"""How a message names the place of an instruction, and the outcome of a branch."""

import os

from spvcfg._base.text import listed
from spvcfg._binary import op
from spvcfg._module.cases import pairs
from spvcfg._module.code import Instruction
from spvcfg._module.graph import Block
from spvcfg._module.module import Module
from spvcfg._module.source_lines import Sources


def _without_line(module: Module, at: Instruction) -> str:
    if not module.options.is_for_page:
        return f"at byte {4 * at.offset}"
    block = module.graph.block_of(at)
    where = f"in {module.code.short(block.id)}" if block else ""
    return where or "outside the functions"


def place_name(module: Module, at: Instruction, beside: Instruction | None = None) -> str:
    """Its line, with the file if that is not the file of `beside`; or else its byte or block."""
    sources = module.once(Sources, module.code)
    if line := module.line_of(at.offset):
        return f"line {line}"
    if not (source := sources.of(sources.with_line(at))):
        return f"the {at.name} {_without_line(module, at)}"
    other = sources.of(sources.with_line(beside)) if beside else source
    is_elsewhere = not other or other.file != source.file
    return f"line {source.line}" + f" of {os.path.basename(source.file)}" * is_elsewhere


def outcome_label(fork: Block, arm: Block) -> str:
    """Completes "when this ..."."""
    last = fork.last
    if last.opcode == op.BranchConditional:
        return "is true" if last.true_label == arm.id else "is false"
    literals = [literal for literal, label in pairs(last) or () if label == arm.id]
    return "takes its default" if last.default == arm.id else f"is {listed(literals, 'or')}"
