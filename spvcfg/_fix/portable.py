"""Rewrites of single instructions, which change nothing but what translators make of them."""

from spvcfg._binary import op
from spvcfg._check.engine import Fault
from spvcfg._fix.job import Job
from spvcfg._fix.steps import Change
from spvcfg._ir.nodes import Instruction, RefusedError, make, make_switch
from spvcfg._module.code import ACCESS_CHAINS
from spvcfg._rules.remedies import TWO_LABELS

_LONGEST_CHAIN = 16


def drop_default_cases(job: Job, faults: list[Fault]) -> None:
    for switch in job.guilty(faults):
        kept = [(literal, label) for literal, label in switch.cases if label != switch.default]
        if len(dict(switch.cases)) < len(set(switch.cases)):
            raise RefusedError(TWO_LABELS)
        job.rewriter.replace(switch, make_switch(switch.selector, switch.default, kept))
        job.did(Change.DROP_DEFAULT_CASES, switch.block.id)


def _copy(job: Job, original: Instruction, base: int, user: Instruction) -> int:
    rewriter, id = job.rewriter, job.rewriter.new_id()
    copy = make(original.opcode, original.result_type, id, base, *original.words[4:])
    rewriter.insert_before(user, copy)
    rewriter.decorate(
        [
            make(each.opcode, each.words[1], id)
            if each.opcode == op.GroupDecorate
            else make(each.opcode, id, *each.words[2:])
            for each in rewriter.decorations(original.result)
        ]
    )
    return id


def _repeated(job: Job, pointer: int, user: Instruction) -> int:
    """With the access chains that it starts from, since those lie no nearer."""
    code, chains = job.module.code, list[Instruction]()
    while (found := code.definition(pointer)) and found.opcode in ACCESS_CHAINS:
        if len(chains) == _LONGEST_CHAIN:
            raise RefusedError(f"a pointer takes over {_LONGEST_CHAIN} access chains to compute")
        chains.append(job.rewriter.at(found))
        pointer = found.words[3]
    for chain in reversed(chains):
        pointer = _copy(job, chain, pointer, user)
    return pointer


def repeat_pointers(job: Job, faults: list[Fault]) -> None:
    copies = dict[tuple[int, int], int]()
    for violation in (fault.violation for fault in faults):
        ((chain, _),) = violation.also
        assert violation.at
        assert chain
        user, pointer = job.rewriter.at(violation.at), chain.result
        key = pointer, user.block.id
        if key not in copies:
            copies[key] = _repeated(job, pointer, user)
            job.did(Change.REPEAT_POINTER, *key)
        job.rewriter.set_words(user, {i: copies[key] for i in user.ids if user.words[i] == pointer})


def cast_selectors(job: Job, faults: list[Fault]) -> None:
    rewriter = job.rewriter
    for switch in job.guilty(faults):
        block, selector = switch.block, switch.selector
        signed, cast = rewriter.declare(op.TypeInt, 32, 1), rewriter.new_id()
        bitcast = make(op.Bitcast, signed, cast, selector)
        rewriter.insert_before(block.merge_instruction or switch, bitcast)
        rewriter.set_word(switch, 1, cast)
        job.did(Change.CAST_SELECTOR, block.id, selector)
