"""The repair for the rules on headers, constructs and cases."""

from spvcfg._binary.names import opcode_name
from spvcfg._check.engine import Fault
from spvcfg._fix.convergence import convergent_instructions
from spvcfg._fix.dead import cut, mend_dead_code
from spvcfg._fix.job import Job
from spvcfg._fix.structure.apply import structure
from spvcfg._fix.structure.irreducible import give_loops_one_entry
from spvcfg._ir.nodes import MERGES, RefusedError


def _convergent_labels(job: Job) -> set[int]:
    found = job.module.once(convergent_instructions, job.module).get(job.old, ())
    return {block.id for block, _ in found}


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
    for fault in faults:
        shown = filter(None, [fault.violation.at, *(each for each, _ in fault.violation.also)])
        headers_shown = (job.rewriter.at(each).block.merge_instruction for each in shown)
        if merge := next((m for m in headers_shown if m and m.opcode in MERGES), None):
            job.did(
                f"removed the {opcode_name(merge.opcode)} of {job.show(merge.block.id)}, which a kernel does not need"
            )
            job.rewriter.detach(merge)


def restructure(job: Job, faults: list[Fault]) -> None:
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
