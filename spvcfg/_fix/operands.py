"""Repairs of single instructions: hints, labels, cases and returns."""

from collections.abc import Mapping, Sequence

from spvcfg._binary import grammar, op
from spvcfg._binary.enums import LoopControl
from spvcfg._binary.names import opcode_name
from spvcfg._check.engine import Fault
from spvcfg._fix.job import Job
from spvcfg._ir.nodes import MERGES, Block, Instruction, make, make_switch
from spvcfg._rules.phrases import lacking_for_control

_UNROLLING = LoopControl.Unroll | LoopControl.PeelCount | LoopControl.PartialCount


def _where(job: Job, instruction: Instruction) -> str:
    return f"the {opcode_name(instruction.opcode)} of {job.show(instruction.block.id)}"


def drop_dangling(job: Job, faults: list[Fault]) -> None:
    """A merge instruction is only a claim, and a name or decoration of nothing says nothing."""
    for instruction in job.guilty(faults):
        name = opcode_name(instruction.opcode)
        where = _where(job, instruction) if isinstance(instruction.run, Block) else f"an {name}"
        job.rewriter.detach(instruction)
        if instruction.opcode in MERGES:
            job.did(f"remove {where}, which names no block of the function")
        else:
            job.did(
                f"remove the {name} of {job.show(instruction.words[1])}, which is never defined"
            )


def _controls(merge: Instruction) -> Mapping[int, tuple[str, Sequence[str]]]:
    return grammar.ENUMS["LoopControl" if merge.opcode == op.LoopMerge else "SelectionControl"]


def _sound_controls(job: Job, merge: Instruction) -> list[int]:
    """The mask and its parameters, without the controls that are at fault."""
    is_loop, table = merge.opcode == op.LoopMerge, _controls(merge)
    mask, *given = merge.words[3 if is_loop else 2 :]
    controls: dict[int, list[int]] = {bit: [] for bit in sorted(table) if bit & mask}
    wanting = [bit for bit in controls if table[bit][1]]
    if len(wanting) == len(given) and sum(controls) == mask:
        controls |= {bit: [word] for bit, word in zip(wanting, given, strict=True)}
    else:  # there is no telling which word is whose
        controls = {bit: [] for bit in controls if bit not in wanting}
    if is_loop:
        controls = {
            b: p for b, p in controls.items() if not lacking_for_control(table[b][0], job.module)
        }
        if controls.get(LoopControl.IterationMultiple) == [0]:
            del controls[LoopControl.IterationMultiple]
        if LoopControl.DontUnroll in controls and sum(controls) & _UNROLLING:
            opposed = _UNROLLING | LoopControl.DontUnroll
            controls = {bit: words for bit, words in controls.items() if not bit & opposed}
    return [sum(controls), *(word for words in controls.values() for word in words)]


def drop_controls(job: Job, faults: list[Fault]) -> None:
    for hint in job.guilty(faults):
        if hint.opcode in MERGES:
            sound = _sound_controls(job, hint)
            job.rewriter.replace(hint, make(hint.opcode, *hint.labels, *sound))
            left = "|".join(name for bit, (name, _) in _controls(hint).items() if bit & sound[0])
            controls = " ".join([left or "None", *map(str, sound[1:])])
            job.did(
                f"cut the controls of {_where(job, hint)}, which are only hints, down to {controls}"
            )
        else:
            job.did(f"remove {_where(job, hint)}, a hint that describes no loop")
            job.rewriter.detach(hint)


def mend_weights(job: Job, faults: list[Fault]) -> None:
    for branch in job.guilty(faults):
        weights = branch.words[4:]
        kept = [weight // 2 for weight in weights] if len(weights) == 2 and any(weights) else []
        job.rewriter.replace(branch, make(branch.opcode, *branch.words[1:4], *kept))
        job.did(f"{'halve' if kept else 'remove'} the weights of {_where(job, branch)}")


def drop_repeated_cases(job: Job, faults: list[Fault]) -> None:
    for switch in job.guilty(faults):
        cases = list(dict.fromkeys(switch.cases))
        job.rewriter.replace(switch, make_switch(switch.words[1], switch.words[2], cases))
        job.did(f"remove the repeated pairs from {_where(job, switch)}")


def return_something(job: Job, faults: list[Fault]) -> None:
    graph, rewriter = job.module.graph, job.rewriter
    for terminator in job.guilty(faults):
        where, block = _where(job, terminator), graph.block_named(terminator.block.id)
        if block and not block.is_reachable:
            rewriter.replace(terminator, make(op.Unreachable))
            job.did(f"replace {where}, which never runs, with OpUnreachable")
        else:
            value = job.undefined(job.function.opening.instructions[0].words[1])
            rewriter.replace(terminator, make(op.ReturnValue, value))
            job.did(f"make {where} return an undefined value", "it invents a value")


def branch_once(job: Job, faults: list[Fault]) -> None:
    for branch in job.guilty(faults):
        merge, where = branch.block.merge_instruction, _where(job, branch)
        is_header = merge is not None and merge.opcode == op.SelectionMerge
        job.rewriter.replace(branch, make(op.Branch, branch.words[2]))
        job.rewriter.detach(merge if is_header else None)
        dropped = ", and remove its OpSelectionMerge" * is_header
        label = job.show(branch.words[1])
        job.did(f"replace {where}, which names {label} twice, with OpBranch{dropped}")
