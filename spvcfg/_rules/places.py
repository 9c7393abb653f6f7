"""How a message names the place of an instruction."""

import os

from spvcfg._module.code import Instruction
from spvcfg._module.module import Module
from spvcfg._module.source_lines import Sources


def place_name(module: Module, at: Instruction, beside: Instruction | None = None) -> str:
    """Its line, with the file if that is not the file of `beside`; or else its byte."""
    sources = module.once(Sources, module.code)
    if line := module.line_of(at.offset):
        return f"line {line}"
    if not (source := sources.of(at)):
        return f"the {at.name} at byte {4 * at.offset}"
    other = sources.of(beside) if beside else source
    is_elsewhere = not other or other.file != source.file
    return f"line {source.line}" + f" of {os.path.basename(source.file)}" * is_elsewhere
