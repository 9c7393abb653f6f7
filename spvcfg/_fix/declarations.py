"""Words each change to a merge instruction, and what it shows to have been wrong."""

from spvcfg._binary import op
from spvcfg._binary.names import opcode_name
from spvcfg._fix.job import Cause, Job
from spvcfg._ir.nodes import Block, Instruction

_ROLES = {1: "merge block", 2: "continue target"}


def _kind(block: Block, merge: Instruction) -> str:
    is_switch = block.last.opcode == op.Switch
    return "loop" if merge.opcode == op.LoopMerge else "switch" if is_switch else "selection"


def place(job: Job, label: int) -> str:
    return "the new block " * (label in job.record.added) + job.show(label)


def missing(job: Job, label: int, merge: Instruction) -> Cause:
    return Cause("missing", label, f"block {job.show(label)} lacks an {opcode_name(merge.opcode)}")


def say_removed(job: Job, block: Block, old: Instruction) -> None:
    what, is_loop = (
        f"the {opcode_name(old.opcode)} of {job.show(block.id)}",
        old.opcode == op.LoopMerge,
    )
    why = "since no back edge goes there" if is_loop else "whose branch needs none"
    fault = "heads no loop" if is_loop else "is one too many"
    job.did(f"remove {what}, {why}", cause=Cause("declaration", block.id, f"{what} {fault}"))


def say_changed(job: Job, block: Block, old: Instruction) -> None:
    new, name = block.merge_instruction, job.show(block.id)
    assert new
    for position in new.label_positions:
        if old.words[position] != new.words[position]:
            role, was = _ROLES[position], job.show(old.words[position])
            fault = f"the {opcode_name(new.opcode)} of {name} names an unfit {role}, {was}"
            job.did(
                f"change the {role} of the {_kind(block, new)} at {name} "
                f"from {was} to {place(job, new.words[position])}",
                cause=Cause("declaration", block.id, fault),
            )


def say_declared(job: Job, block: Block, origin: int | None = None, is_cause: bool = True) -> None:
    """`origin` is the block that this one was split from."""
    new, name = block.merge_instruction, job.show(block.id)
    assert new
    ends = f"that merges at {place(job, new.words[1])}"
    ends += f" and continues at {place(job, new.words[2])}" if new.opcode == op.LoopMerge else ""
    if origin:
        split = f"move the branch of {job.show(origin)} to the new block {name}"
        job.did(f"{split}, and declare a {_kind(block, new)} there {ends}")
    else:
        cause = missing(job, block.id, new) if is_cause else None
        job.did(f"declare a {_kind(block, new)} at {name} {ends}", cause=cause)
