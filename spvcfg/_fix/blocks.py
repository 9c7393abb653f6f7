"""Splitting blocks, and putting them in order."""

from collections.abc import Mapping, Sequence

from spvcfg._binary import op
from spvcfg._binary.enums import ShaderDebugInfo as Debug
from spvcfg._fix.job import Job
from spvcfg._ir.nodes import Block, Instruction, make, make_phi
from spvcfg._module.code import OLD_DEBUG_INFO, SHADER_DEBUG_INFO
from spvcfg._module.facts import NONE

# Each kind of mark holds until the next of its kind, or the end of the block.
_OPENING = {Debug.DebugScope: "scope", Debug.DebugLine: "debug line"}
_CLOSING = {Debug.DebugNoScope: "scope", Debug.DebugNoLine: "debug line"}


def _marks_at_end(job: Job, block: Block) -> list[Instruction]:
    """The line and the scope that the block's terminator has."""
    marks: dict[str, Instruction | None] = {}
    for each in block.instructions:
        if each.opcode in (op.Line, op.NoLine):
            marks["line"] = each if each.opcode == op.Line else None
        elif each.opcode == op.ExtInst:
            set_name, number = job.module.code.import_name(each.set_id), each.extended_opcode
            is_debug = set_name.startswith(SHADER_DEBUG_INFO) or set_name in OLD_DEBUG_INFO
            if is_debug and (kind := _OPENING.get(number) or _CLOSING.get(number)):
                marks[kind] = each if number in _OPENING else None
    return [mark for mark in marks.values() if mark]


def _again(job: Job, mark: Instruction) -> Instruction:
    words = mark.words
    renewed = (*words[:2], job.rewriter.new_id(), *words[3:]) if mark.result_id else words
    return Instruction(renewed, mark.ids)


def split_off_end(job: Job, block: Block, role: str, *moving: Instruction) -> Block:
    """Move the last instructions to a new block. The phis of its targets are the caller's job."""
    marks = [_again(job, mark) for mark in _marks_at_end(job, block)]
    job.rewriter.detach(*moving)
    tail = job.new_block(block.id, role, *marks, *moving)
    job.record.note_added({tail.id: block.id})
    job.rewriter.append(block, make(op.Branch, tail.id))
    return tail


def insert_after(job: Job, followers: Mapping[Block, Sequence[Block]]) -> None:
    """Move blocks so that they directly follow others, which stay where they are."""
    moving = {block for blocks in followers.values() for block in blocks}
    staying = (block for block in job.function.blocks if block not in moving)
    layout = [each for block in staying for each in (block, *followers.get(block, ()))]
    job.rewriter.lay_out(job.function, layout)


def insert_before(job: Job, leaders: Mapping[Block, Sequence[Block]]) -> None:
    moving = {block for blocks in leaders.values() for block in blocks}
    staying = (block for block in job.function.blocks if block not in moving)
    layout = [each for block in staying for each in (*leaders.get(block, ()), block)]
    job.rewriter.lay_out(job.function, layout)


def new_phi_like(job: Job, block: Block, phi: Instruction, pairs: list[tuple[int, int]]) -> int:
    """An id that has the values of some of a phi's pairs in a new block."""
    if len({value for value, _ in pairs}) == 1:
        return pairs[0][0]
    id = job.rewriter.new_id()
    job.rewriter.append(block, make_phi(phi.result_type, id, pairs))
    job.names.coin(id, "outer", phi.result)
    return id


def after_dominators(job: Job) -> list[tuple[Block, Block]]:
    """Hold each block back until its dominator has come. Returns those, with what they wait for."""
    blocks, first = job.function.blocks, job.old.block_numbers.start
    dominator = [b.dominator.number - first if b.dominator else NONE for b in job.old.blocks]
    waiting: dict[int, list[int]] = {}
    placed: dict[int, None] = {}
    moved = []
    for node in range(len(blocks)):
        if dominator[node] != NONE and dominator[node] not in placed:
            waiting.setdefault(dominator[node], []).append(node)
            moved.append((blocks[node], blocks[dominator[node]]))
            continue
        ready = [node]
        while ready:
            placed[current := ready.pop()] = None
            ready += reversed(waiting.pop(current, ()))
    job.rewriter.lay_out(job.function, [blocks[node] for node in placed])
    return moved
