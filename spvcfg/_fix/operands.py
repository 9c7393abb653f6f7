"""Repairs of single instructions: hints, labels, cases and returns."""

from collections.abc import Mapping, Sequence

from spvcfg._binary import grammar, op
from spvcfg._binary.enums import LoopControl
from spvcfg._binary.named_operands import MERGES
from spvcfg._check.engine import Fault
from spvcfg._fix.job import Job
from spvcfg._fix.steps import Change
from spvcfg._ir.nodes import Instruction, RefusedError, make, make_switch
from spvcfg._rules.phrases import lacking_for_control
from spvcfg._rules.remedies import TWO_LABELS

_UNROLLING = LoopControl.Unroll | LoopControl.PeelCount | LoopControl.PartialCount


def drop_dangling(job: Job, faults: list[Fault]) -> None:
    """Merge instructions and names can go without loss. A decoration's target may be a typo."""
    for each in job.guilty(faults):
        if each.opcode in MERGES:
            job.did(Change.DROP_DANGLING_MERGE, each.name, each.block.id)
        else:
            is_name = each.opcode in (op.Name, op.MemberName)
            why = None if is_name else "it drops a decoration that may be meant for another id"
            job.did(Change.DROP_ANNOTATION, each.name, each.target, unsafe=why)
        job.rewriter.detach(each)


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
            job.did(Change.CUT_CONTROLS, hint.name, hint.block.id, controls)
        else:
            job.did(Change.DROP_HINT, hint.name, hint.block.id)
            job.rewriter.detach(hint)


def mend_weights(job: Job, faults: list[Fault]) -> None:
    for branch in job.guilty(faults):
        weights = branch.weights
        kept = [weight // 2 for weight in weights] if len(weights) == 2 and any(weights) else []
        job.rewriter.replace(branch, make(branch.opcode, *branch.words[1:4], *kept))
        job.did(Change.HALVE_WEIGHTS if kept else Change.DROP_WEIGHTS, branch.block.id)


def drop_repeated_cases(job: Job, faults: list[Fault]) -> None:
    for switch in job.guilty(faults):
        cases = list(dict.fromkeys(switch.cases))
        job.rewriter.replace(switch, make_switch(switch.selector, switch.default, cases))
        job.did(Change.DROP_REPEATED_CASES, switch.block.id)


def return_something(job: Job, faults: list[Fault]) -> None:
    graph, rewriter = job.module.graph, job.rewriter
    for terminator in job.guilty(faults):
        name, label = terminator.name, terminator.block.id
        if (block := graph.block_named(label)) and not block.is_reachable:
            rewriter.replace(terminator, make(op.Unreachable))
            job.did(Change.DROP_DEAD_RETURN, name, label)
        else:
            rewriter.replace(terminator, make(op.ReturnValue, job.undefined(job.old.return_type)))
            job.did(Change.RETURN_UNDEFINED, name, label, unsafe="it invents a value")


def branch_once(job: Job, faults: list[Fault]) -> None:
    for branch in job.guilty(faults):
        merge, label = branch.block.merge_instruction, branch.block.id
        is_header = merge is not None and merge.opcode == op.SelectionMerge
        name, target = branch.name, branch.true_label
        job.rewriter.replace(branch, make(op.Branch, target))
        job.rewriter.detach(merge if is_header else None)
        change = Change.BRANCH_ONCE_UNMERGED if is_header else Change.BRANCH_ONCE
        job.did(change, name, label, target)


def drop_default_cases(job: Job, faults: list[Fault]) -> None:
    for switch in job.guilty(faults):
        kept = [(literal, label) for literal, label in switch.cases if label != switch.default]
        if len(dict(switch.cases)) < len(set(switch.cases)):
            raise RefusedError(TWO_LABELS)
        job.rewriter.replace(switch, make_switch(switch.selector, switch.default, kept))
        job.did(Change.DROP_DEFAULT_CASES, switch.block.id)
