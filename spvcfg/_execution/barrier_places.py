"""Where a missing barrier might go. Each place is the instruction that it would stand ahead of."""

from collections.abc import Iterable, Iterator
from itertools import islice

from spvcfg._binary import op
from spvcfg._module.code import Instruction
from spvcfg._module.graph import CASE, CONTINUE, LOOP, Block
from spvcfg._module.module import Module
from spvcfg._module.source_lines import Sources, is_debug_info, is_line_mark

_OPENING = (op.Label, op.Phi, op.Variable)
_LONGEST_STATEMENT, _MOST_PLACES = 200, 12


def line_of(module: Module, at: Instruction) -> tuple[str, int] | None:
    source = module.once(Sources, module.code).of(at)
    return (source.file, source.line) if source else None


def _on_one_line(module: Module, first: Instruction, second: Instruction) -> bool:
    return (line := line_of(module, first)) is not None and line == line_of(module, second)


def _is_statement(at: Instruction) -> bool:
    return at.opcode not in _OPENING and not is_line_mark(at) and not is_debug_info(at)


def _worth_naming(
    module: Module, places: Iterable[Instruction], access: Instruction
) -> list[Instruction]:
    """Where the access has a line, a reader can use only a place that has one too."""
    needs_line = line_of(module, access)
    return [each for each in places if not needs_line or line_of(module, each)]


def _statement_start(module: Module, at: Instruction, not_before: Instruction) -> Instruction:
    """So that a barrier ahead of it is one ahead of its line."""
    start = at
    for earlier in islice(module.code.before(at.offset), _LONGEST_STATEMENT):
        if earlier.opcode in _OPENING or earlier.offset == not_before.offset:
            break
        if _is_statement(earlier):
            if not _on_one_line(module, earlier, at):
                break
            start = earlier
    return start


def _branching(block: Block) -> Instruction:
    return block.merge_instruction or block.last


def _outwards(module: Module, at: Instruction) -> Iterator[Instruction]:
    """An instruction, the constructs around it, and then the same from its function's only call."""
    while block := module.graph.block_of(at):
        yield at
        construct = block.innermost
        while construct:
            ahead = construct.header.dominator if construct.kind == LOOP else construct.header
            if ahead and construct.kind not in (CASE, CONTINUE) and ahead is not block:
                yield _branching(ahead)
            construct = construct.parent
        if not module.settings.is_shader:  # a kernel need declare no constructs
            above = block.dominator
            while above:
                yield _branching(above)
                above = above.dominator
        calls = module.calls.to(block.function)
        if len(calls) != 1:
            yield from calls
            return
        at = calls[0]


def places_ahead_of(module: Module, second: Instruction, first: Instruction) -> list[Instruction]:
    """From the nearest outwards."""
    found = islice(_outwards(module, second), _MOST_PLACES)
    starts = (_statement_start(module, each, first) for each in found)
    return _worth_naming(module, {each.offset: each for each in starts}.values(), second)


def _first_statement(module: Module, block: Block, access: Instruction) -> list[Instruction]:
    """It may be in a later block, since compilers leave blocks that only branch on."""
    for _ in range(_MOST_PLACES):
        body = (each for each in block.instructions if _is_statement(each))
        if found := _worth_naming(module, islice(body, _MOST_PLACES), access):
            return found[:1]
        if block.last.opcode != op.Branch or not block.successors:
            break
        block = block.successors[0]
    return []


def places_after(module: Module, first: Instruction) -> Iterator[Instruction]:
    """The start of each merge block around it, for when the second access is in divergent flow."""
    block = module.graph.block_of(first)
    construct = block.innermost if block else None
    for _ in range(_MOST_PLACES):
        if not construct:
            return
        if (merge := construct.header.merge) and construct.kind not in (CASE, CONTINUE):
            yield from _first_statement(module, merge, first)
        construct = construct.parent


def _is_in_source(module: Module, place: Instruction) -> bool:
    """Source has no room for a statement between a loop's header and its test."""
    block = module.graph.block_of(place)
    is_test = block and block.last.opcode == op.BranchConditional and not block.merge
    return bool(line_of(module, place) and block and not block.continue_target and not is_test)


def all_places(module: Module, first: Instruction, second: Instruction) -> list[Instruction]:
    """The end of every block, the nearest first. Beside the places just ahead of the two accesses,
    a barrier can stand nowhere else that makes a difference to them."""
    blocks = (block for function in module.graph.functions for block in function.blocks)
    ends = (_branching(block) for block in blocks)
    found = {each.offset: each for each in (*ends, first, second)}

    def remoteness(place: Instruction) -> tuple[bool, bool, int]:
        is_between = first.offset < place.offset and not first.offset < second.offset < place.offset
        return (
            not _is_in_source(module, place),
            not is_between,
            abs(max(first.offset, second.offset) - place.offset),
        )

    return sorted(found.values(), key=remoteness)


def barriers_near(module: Module, access: Instruction) -> list[Instruction]:
    """The nearest ahead of an access first."""
    found = module.code.with_opcodes([op.ControlBarrier])
    ranked = sorted(
        found, key=lambda each: (each.offset > access.offset, abs(each.offset - access.offset))
    )
    return ranked[:_MOST_PLACES]


def next_barrier(access: Instruction, module: Module) -> int:
    """The offset of the next one in its construct or one around that, or 0.

    A run ends after its last access, so it may not get there.
    """
    block = module.graph.block_of(access)
    for offset in sorted(module.code.offsets_with([op.ControlBarrier])) if block else ():
        other = module.graph.block_of(Instruction(module.code, offset))
        is_later = offset > access.offset and block and other and other.function is block.function
        around = other.innermost if other else None
        if around and around.header is other and around.kind != "loop":
            around = around.parent
        if is_later and block and (not around or block in around):
            return offset
    return 0
