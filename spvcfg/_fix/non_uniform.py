"""Adds a missing NonUniform, with the capabilities and the extension that it needs."""

from collections.abc import Iterator

from spvcfg._binary import op
from spvcfg._binary.enums import Capability, Decoration
from spvcfg._binary.names import enumerant
from spvcfg._binary.words import encode_string
from spvcfg._check.engine import Fault
from spvcfg._fix.job import Job
from spvcfg._fix.steps import Change
from spvcfg._ir.nodes import make
from spvcfg._ir.rewriter import Rewriter
from spvcfg._module.code import ACCESS_CHAINS, Code
from spvcfg._native import lib

_EXTENSION = "SPV_EXT_descriptor_indexing"
_PASSING_ON = (
    *ACCESS_CHAINS,
    op.Load,
    op.CopyObject,
    op.Image,
    op.SampledImage,
    op.ImageTexelPointer,
)


def _is_decorated(rewriter: Rewriter, id: int, decoration: int) -> bool:
    found = (each for each in rewriter.decorations(id) if each.opcode == op.Decorate)
    return any(each.decoration == decoration for each in found)


def _trail(code: Code, operand: int) -> list[int]:
    """The ids from an operand back to its index, which some drivers look at."""
    trail, pending = {operand: None}, [operand]
    for id in pending:
        each = code.definition(id)
        if not each or each.opcode not in _PASSING_ON:
            continue
        for base in filter(
            None, map(code.definition, each.words[3 : 4 + (each.opcode == op.SampledImage)])
        ):
            if base.opcode == op.Variable:
                trail.update(dict.fromkeys(each.words[4:5] if each.opcode in ACCESS_CHAINS else ()))
            elif base.result_id and base.offset < each.offset and base.result_id not in trail:
                trail[base.result_id] = None
                pending.append(base.result_id)
    first = code.facts.functions[0].start
    return [id for id in trail if (d := code.definition(id)) and d.offset > first]


def _declare(job: Job, capabilities: set[int]) -> Iterator[str]:
    """Those that the module lacks, after its last capability."""
    rewriter, head = job.rewriter, job.rewriter.module.head.instructions
    wanted = [make(op.Capability, each) for each in sorted(capabilities)]
    if job.module.settings.version < (1, 5):
        wanted.append(make(op.Extension, *encode_string(_EXTENSION)))
    present = {each.words for each in head if each.opcode in (op.Capability, op.Extension)}
    new = [each for each in wanted if each.words not in present]
    last = max(place for place, each in enumerate(head) if each.opcode == op.Capability)
    rewriter.insert_after(head[last], *new)
    for each in new:
        yield enumerant("Capability", each.words[1]) if each.opcode == op.Capability else _EXTENSION


def add_non_uniform(job: Job, faults: list[Fault]) -> None:
    hazards = filter(None, (fault.violation.hazard for fault in faults))
    ids, capabilities = dict[int, None](), {Capability.ShaderNonUniform}
    for operand in (operand for hazard in hazards for operand in hazard.operands):
        ids.update(dict.fromkeys(_trail(job.module.code, operand)))
        capabilities.update(filter(None, [lib.cfg_indexing_capability(job.module.facts, operand)]))
    new = tuple(id for id in ids if not _is_decorated(job.rewriter, id, Decoration.NonUniform))
    if new:
        job.rewriter.decorate([make(op.Decorate, id, Decoration.NonUniform) for id in new])
        job.did(Change.ADD_NON_UNIFORM, new)
    for name in _declare(job, capabilities):
        job.did(Change.DECLARE_FEATURE, name)
