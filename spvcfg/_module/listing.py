"""A whole module as assembly text."""

from collections.abc import Iterable, Iterator

from spvcfg._base.text import printable
from spvcfg._binary import op
from spvcfg._binary.templates import assembly_text
from spvcfg._module.code import Code, Instruction
from spvcfg._module.module import Module


def storable(each: Instruction) -> str:
    return assembly_text(each.words, each.earlier_definition, each.code.short, is_stored=True)


def storable_between(code: Code, first: int, end: int, by_number: bool) -> tuple[str, ...]:
    """The instructions at a range of positions."""
    found, name = [], None if by_number else code.short
    for offset in code.offsets[first:end]:
        each = Instruction(code, offset)
        found.append(assembly_text(each.words, each.earlier_definition, name, True))
    return tuple(found)


def numbered(module: Module) -> Module:
    """The same module with its ids spelled as numbers, so that they survive assembling."""
    plain = Module(module.data, module.facts, module.options)
    plain.code.spelling = {}
    return plain


def listing(module: Module, one_line: bool = False) -> Iterator[str]:
    """An entry for each instruction. `one_line` is for people; its strings do not read back."""
    for instruction in module.code.instructions:
        is_indented = instruction.opcode != op.Label and module.graph.block_of(instruction)
        text = printable(instruction.text()) if one_line else storable(instruction)
        yield ("  " if is_indented else "") + text


def assembly(module: Module, comments: Iterable[str] = ()) -> str:
    """Text that `spirv-as --preserve-numeric-ids`, or spvcfg, turns back into the module."""
    major, minor = module.settings.version
    head = ["SPIR-V", f"Version: {major}.{minor}", f"target-env: spv{major}.{minor}", *comments]
    return "\n".join(
        [*(f"; {printable(comment)}" for comment in head), *listing(numbered(module)), ""]
    )
