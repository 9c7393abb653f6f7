"""Adds a missing NonUniform, with the capabilities and the extension that it needs."""

from collections.abc import Iterator

from spvcfg._binary import op
from spvcfg._binary.enums import Capability, Decoration, Dim, StorageClass
from spvcfg._binary.names import enumerant
from spvcfg._binary.words import encode_string
from spvcfg._check.engine import Fault
from spvcfg._fix.job import Job
from spvcfg._fix.steps import Change
from spvcfg._ir.nodes import make
from spvcfg._ir.rewriter import Rewriter
from spvcfg._module.code import ACCESS_CHAINS, Code

_EXTENSION = "SPV_EXT_descriptor_indexing"
_PASSING_ON = (
    *ACCESS_CHAINS,
    op.Load,
    op.CopyObject,
    op.Image,
    op.SampledImage,
    op.ImageTexelPointer,
)
_HOLDERS = {op.TypePointer: 3, op.TypeArray: 2, op.TypeRuntimeArray: 2, op.TypeSampledImage: 2}
_STORAGE_IMAGE = 2  # OpTypeImage's Sampled operand


def _is_decorated(rewriter: Rewriter, id: int, decoration: int) -> bool:
    found = (each for each in rewriter.decorations(id) if each.opcode == op.Decorate)
    return any(each.decoration == decoration for each in found)


def _trail(code: Code, operand: int) -> tuple[list[int], list[int]]:
    """The ids from an operand back to its index, which some drivers look at; and the variables."""
    trail, variables = {operand: None}, list[int]()
    pending = [operand]
    for id in pending:
        each = code.definition(id)
        if not each or each.opcode not in _PASSING_ON:
            continue
        for base in filter(
            None, map(code.definition, each.words[3 : 4 + (each.opcode == op.SampledImage)])
        ):
            if base.opcode == op.Variable:
                variables.append(base.result)
                trail.update(dict.fromkeys(each.words[4:5] if each.opcode in ACCESS_CHAINS else ()))
            elif base.result_id and base.offset < each.offset and base.result_id not in trail:
                trail[base.result_id] = None
                pending.append(base.result_id)
    first = code.facts.functions[0].start
    return [id for id in trail if (d := code.definition(id)) and d.offset > first], variables


def _capability(job: Job, value: int) -> int | None:
    """For the kind of descriptor that a value is, holds or points into."""
    code = job.module.code
    pointer = kind = code.type_of(value)
    while kind and kind.opcode in _HOLDERS:
        inner = code.definition(kind.words[_HOLDERS[kind.opcode]])
        kind = inner if inner and inner.offset < kind.offset else None
    if kind and kind.opcode == op.TypeImage:
        is_storage = kind.image_sampled == _STORAGE_IMAGE
        if kind.image_dim == Dim.SubpassData:
            return Capability.InputAttachmentArrayNonUniformIndexing
        if kind.image_dim == Dim.Buffer and is_storage:
            return Capability.StorageTexelBufferArrayNonUniformIndexing
        if kind.image_dim == Dim.Buffer:
            return Capability.UniformTexelBufferArrayNonUniformIndexing
        if is_storage:
            return Capability.StorageImageArrayNonUniformIndexing
    if kind and kind.opcode in (op.TypeImage, op.TypeSampler):
        return Capability.SampledImageArrayNonUniformIndexing
    if not pointer or pointer.opcode not in (op.TypePointer, op.TypeUntypedPointerKHR):
        return None
    is_old_storage = kind and _is_decorated(
        job.rewriter, kind.result_id or 0, Decoration.BufferBlock
    )
    if pointer.pointer_storage == StorageClass.StorageBuffer or is_old_storage:
        return Capability.StorageBufferArrayNonUniformIndexing
    is_uniform = pointer.pointer_storage == StorageClass.Uniform
    return Capability.UniformBufferArrayNonUniformIndexing if is_uniform else None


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
        trail, variables = _trail(job.module.code, operand)
        ids.update(dict.fromkeys(trail))
        capabilities.update(filter(None, (_capability(job, id) for id in variables or [operand])))
    new = tuple(id for id in ids if not _is_decorated(job.rewriter, id, Decoration.NonUniform))
    if new:
        job.rewriter.decorate([make(op.Decorate, id, Decoration.NonUniform) for id in new])
        job.did(Change.ADD_NON_UNIFORM, new)
    for name in _declare(job, capabilities):
        job.did(Change.DECLARE_FEATURE, name)
