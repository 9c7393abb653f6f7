"""Finds the comment `spvcfg: ignore[RULE]`, by which an author accepts a warning."""

import re
from collections.abc import Iterator

from spvcfg._binary import op
from spvcfg._module.code import Instruction
from spvcfg._module.graph import Block
from spvcfg._module.module import Module
from spvcfg._module.source_lines import Sources

_COMMENT = re.compile(r"spvcfg\s*:\s*ignore\s*\[([^\]]{0,400})\]", re.I)
_EXIT = re.compile(r"\b(return|break|continue|discard|clip|terminate\w*|EmitMeshTasksEXT)\b")
_LONGEST_CONDITION = 64


def _rules_ignored_in(text: str) -> list[str]:
    return re.findall(r"[^\s,]+", " ".join(_COMMENT.findall(text)).lower().replace("_", "-"))


def ignores(text: str, rule: str) -> bool:
    """As with --ignore, `uniform` stands for every `uniform-` rule."""
    return any(f"{rule}-".startswith(name.rstrip("-*") + "-") for name in _rules_ignored_in(text))


def lines_of(module: Module, instruction: Instruction) -> str:
    """Its line of assembly, and the line of source that it was compiled from."""
    source = module.once(Sources, module.code).of(instruction) if module.has_comments else None
    return f"{module.assembly_line(instruction.offset)}\n{(source and source.text) or ''}"


def rules_ignored_at(module: Module, instruction: Instruction) -> list[str]:
    return _rules_ignored_in(lines_of(module, instruction))


def is_accepted(module: Module, rule: str, *instructions: Instruction | None) -> bool:
    places = filter(None, instructions)
    return module.may_accept and any(ignores(lines_of(module, each), rule) for each in places)


def _condition(block: Block) -> Iterator[Instruction]:
    """The instructions that compute a branch's condition, with the earlier parts of `a && b`."""
    graph, pending, seen = block.graph, [block.last], {block.last.offset}
    for each in pending:
        yield each
        home, inputs = graph.block_of(each), list[Instruction]()
        if each.opcode != op.Phi:
            operands = filter(None, (use.definition for use in each.uses))
            inputs += (
                i
                for i in operands
                if i.type_id and i.opcode != op.Variable and graph.block_of(i) is home
            )
        elif home and home.merge_of and _is_bool(each):
            values = filter(None, (each.code.definition(value) for value, _ in each.pairs))
            inputs += [home.merge_of.last, *filter(graph.block_of, values)]
        for found in inputs:
            if found.offset not in seen and len(seen) < _LONGEST_CONDITION:
                seen.add(found.offset)
                pending.append(found)


def _is_bool(value: Instruction) -> bool:
    kind = value.code.type_of(value.result)
    return kind is not None and kind.opcode == op.TypeBool


def _is_written_exit(module: Module, last: Instruction) -> bool:
    """The branch that closes a block has the line of the statement before it, and is no exit."""
    source = module.once(Sources, module.code).of(last)
    return bool(module.assembly_line(last.offset) or (source and _EXIT.search(source.text or "")))


def _commented(module: Module) -> dict[int, list[Instruction]]:
    found = dict[int, list[Instruction]]()
    for block in module.graph.blocks if module.has_comments or module.code.spelling else ():
        if len(block.first_successors(2)) > 1:
            places = list(_condition(block))
        else:
            places = [block.last] * _is_written_exit(module, block.last)
        if places := [each for each in places if rules_ignored_at(module, each)]:
            found[block.number] = places
    return found


def accepted_causes(module: Module, rule: str) -> set[int]:
    """The numbers of the blocks whose branch or exit a comment accepts as a cause of divergence."""
    commented = module.once(_commented, module).items()
    return {number for number, places in commented if is_accepted(module, rule, *places)}
