"""The repair for the rules on headers, constructs and cases."""

from itertools import islice

from spvcfg._analysis.convergence import Need, sensitive_instructions
from spvcfg._check.engine import Fault
from spvcfg._fix.dead_code import cut, mend_dead_code
from spvcfg._fix.job import Job
from spvcfg._fix.redeclare import redeclare
from spvcfg._fix.steps import Change
from spvcfg._fix.structure.apply import structure
from spvcfg._fix.structure.irreducible import give_loops_one_entry
from spvcfg._ir.nodes import RefusedError


def _convergent_labels(job: Job) -> set[int]:
    found = job.module.once(sensitive_instructions, job.module).get(job.old, ())
    return {each.block.id for each in found if each.need is not Need.PROGRESS}


def _mend_kernel(job: Job, faults: list[Fault]) -> None:
    """It needs no structure. Mend what it declares if that is all of it; else declare less."""

    def headers() -> int:
        return sum(block.merge_instruction is not None for block in job.function.blocks)

    before, roll_back = headers(), job.checkpoint()
    try:
        if not structure(job, _convergent_labels(job)) and headers() <= before and job.has_changed:
            return
    except RefusedError:
        pass
    roll_back()
    graph, blamed = job.module.graph, {}
    for fault in faults:
        shown = [fault.violation.at, *(each for each, _ in fault.violation.also)]
        blocks = filter(None, map(graph.block_of, shown))
        blamed.update(dict.fromkeys(islice((b for b in blocks if b.merge_instruction), 1)))
    for header in blamed:
        job.rewriter.detach(job.rewriter.at(header.declaration))
        job.did(Change.DROP_KERNEL_MERGE, header.declaration.name, header.id)


def restructure(job: Job, faults: list[Fault]) -> None:
    job.require_graph()
    may_guess = job.record.trusts_declarations and not job.record.has_guessed
    job.record.has_guessed = True
    if may_guess and job.module.settings.is_shader and redeclare(job, faults):
        return
    if mend_dead_code(job, faults):
        return
    job.record.is_restructured = True
    if not job.module.settings.is_shader:
        _mend_kernel(job, faults)
        return
    give_loops_one_entry(job)
    structure(job, _convergent_labels(job))
    if not job.has_changed:  # a dead header can change where spirv-val looks for back edges
        cut(job, [block for block in job.old.blocks if not block.is_structurally_reachable])
