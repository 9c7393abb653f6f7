"""Phis"""

from collections import Counter
from itertools import islice

from spvcfg._base.text import counted, listed
from spvcfg._binary import op
from spvcfg._binary.enums import StorageClass
from spvcfg._module import indexes
from spvcfg._module.code import ACCESS_CHAINS, Instruction
from spvcfg._module.graph import Edge
from spvcfg._module.module import Module
from spvcfg._module.pointer_phis import sole_pointers
from spvcfg._rules.phrases import described, has_variable_pointers, is_pointer
from spvcfg._rules.registry import Bypass, Needs, Violation, Violations, rule
from spvcfg._rules.remedies import SEVERAL_POINTERS, WRONG_TYPE, Remedy, Repair
from spvcfg._rules.spirv_val_patterns import not_a_value


def _pairs(phi: Instruction) -> list[tuple[int, int]]:
    """(value, parent) ids. With an operand missing there is no telling which is which."""
    operands = phi.words[3:]
    return [] if len(operands) % 2 else list(zip(operands[::2], operands[1::2], strict=True))


def _name(phi: Instruction, module: Module) -> str:
    block, result = module.graph.block_of(phi), module.code.show(phi.result)
    return f"phi {result} of block {block}" if block else f"phi {result}"


@rule(
    indexes.MISMATCHING_PHIS,
    "3.3.17",
    repair="with an operand missing, there is no telling which value is whose",
    says=["equal number of incoming values"],
    may_say=[not_a_value("Phi")],
)
def phi_pairs(phi: Instruction, module: Module) -> Violations:
    """A phi's operands come in pairs: a value, then the parent block that it comes from.

    With an odd number, every later operand would be read as the wrong kind.

    Example:
          %entry = OpLabel  OpBranch %next
          %next = OpLabel
        - %x = OpPhi %int %zero
        + %x = OpPhi %int %zero %entry
          OpReturn
    """
    if len(phi.words[3:]) % 2:
        yield Violation(
            f"{_name(phi, module)} has {counted(len(phi.words) - 3, 'operand')}, an odd number",
            phi,
            "a pair is incomplete",
            help="follow each value with the label of its parent block",
        )


def _without_pointer(phi: Instruction, kind: Instruction, module: Module) -> tuple[str, Repair]:
    if sole := module.once(sole_pointers, module.graph).get(phi.result):
        show = module.code.short
        is_chain = (pointer := module.code.value(sole)) and pointer.opcode in ACCESS_CHAINS
        how = f"repeat the access chain {show(sole)}" if is_chain else f"use {show(sole)}"
        return f"remove it, and {how} at each use of {show(phi.result)}", Remedy.POINTER_PHIS
    help = (
        "let the phi choose an index or a flag instead, and repeat the access chains "
        "where the pointer is used"
    )
    # The capability covers only these two storage classes.
    may_vary = kind.pointer_storage in (StorageClass.StorageBuffer, StorageClass.Workgroup)
    return help + "; or declare VariablePointers" * may_vary, SEVERAL_POINTERS


@rule(
    indexes.OPAQUE_PHIS,
    "2.16.1",
    repair=Remedy.POINTER_PHIS,
    says=["OpPhi must not have void|pointers with OpPhi|Result type cannot be Op"],
    may_say=[not_a_value("Phi")],
)
def phi_result_type(phi: Instruction, module: Module) -> Violations:
    """A phi is not of void, image, sampler or sampled image type, nor a logical pointer.

    A driver must know at compile time which resource or variable is meant. VariablePointers allows
    pointers to buffers and workgroup memory; BindlessTextureNV and `--before-hlsl-legalization`
    allow the others. A pass that merges returns may leave a phi of one pointer and OpUndef, and
    only such a phi can be repaired.

    Example:
          %entry = OpLabel  %v = OpVariable %int_ptr Function
        + %value = OpLoad %int %v
          OpBranch %next
          %next = OpLabel
        - %x = OpPhi %int_ptr %v %entry
        + %x = OpPhi %int %value %entry
          OpReturn
    """
    kind, settings = module.code.definition(phi.result_type), module.settings
    if not kind:
        return
    is_handle = kind.opcode in (op.TypeImage, op.TypeSampler, op.TypeSampledImage)
    repair: Repair = WRONG_TYPE
    if kind.opcode == op.TypeVoid:
        what, help = "void", "remove it: there is no value to choose"
    elif is_pointer(kind) and not has_variable_pointers(module):
        what = "a pointer, under Logical addressing"
        help, repair = _without_pointer(phi, kind, module)
    elif is_handle and not module.options.before_hlsl_legalization:
        what, help = kind.name, "use the resource in each parent, and choose between the results"
    else:
        return
    if not (is_handle and settings.may_have("BindlessTextureNV")):
        yield Violation(
            f"the type of {_name(phi, module)} is {what}",
            phi,
            "a phi cannot have this type",
            also=[(kind, "its type")],
            help=help,
            repair=repair,
            tolerated=kind.opcode in (op.TypeImage, op.TypeSampler) and not settings.is_shader,
        )


def _mismatch(phi: Instruction, module: Module, headline: str) -> Violation:
    """Name the parents that a phi lacks and those that it has too many."""
    graph, block = module.graph, module.graph.block_of(phi)
    assert block
    counts = Counter(parent for _, parent in _pairs(phi))
    strangers = [id for id in counts if id not in block.predecessor_ids]
    surplus = strangers + [id for id in counts if counts[id] > 1 and id in block.predecessor_ids]
    absent = (parent for parent in block.predecessors if parent.id not in counts)
    missing = list(islice(absent, 6))
    others = list(filter(None, map(graph.block_named, strangers[:3])))
    parts = [f"missing {listed(missing)}"] if missing else []
    parts += [f"surplus {listed(map(module.code.show, surplus))}"] if surplus else []
    return Violation(
        f"{_name(phi, module)} {headline} ({'; '.join(parts)})",
        phi,
        "does not match the block's parents",
        also=[(parent.last, "branches here, but has no pair") for parent in missing[:3]]
        + [(other.last, "has a pair, but does not branch here") for other in others],
        help=f"give it one pair for each of {listed(p.short for p in block.predecessors)}"
        if block.predecessor_count
        else f"nothing branches to {block.short}, so remove the phi or all its pairs",
        edge=Edge(missing[0], block) if missing else None,
    )


@rule(
    indexes.MISMATCHING_PHIS,
    "3.3.17",
    needs=Needs.EDGES,
    repair=Remedy.PHI_PAIRS,
    rank=360,
    says=["match block's predecessor count"],
)
def phi_count(phi: Instruction, module: Module) -> Violations:
    """A phi has one pair for each parent of its block.

    Dead parents count too; a parent that names the block twice counts once. A pass that adds or
    removes a branch must update the phis at its target.

    Example:
          %entry = OpLabel  OpSelectionMerge %join None  OpBranchConditional %p %then %join
          %then = OpLabel  OpBranch %join
          %join = OpLabel
        - %x = OpPhi %int %one %then
        + %x = OpPhi %int %one %then %zero %entry
          OpReturn
    """
    block, (count, odd) = module.graph.block_of(phi), divmod(len(phi.words) - 3, 2)
    if block and not odd and count != block.predecessor_count:
        parents = counted(block.predecessor_count, "parent")
        yield _mismatch(phi, module, f"has {counted(count, 'pair')} for {parents}")


@rule(
    indexes.MISMATCHING_PHIS,
    "3.3.17",
    repair=Remedy.PHI_PAIRS,
    rank=370,
    says=["basic block .* is not an OpLabel|is not a predecessor of"],
    may_say=[not_a_value("Phi")],
)
def phi_parent(phi: Instruction, module: Module) -> Violations:
    """Each parent that a phi names is a block that branches to the phi's block.

    It is the immediate parent that counts. When a block is split, or an arm gains a nested
    construct, the phi must name the last block of it.

    Example:
          %entry = OpLabel  OpBranch %middle
          %middle = OpLabel  OpBranch %next
          %next = OpLabel
        - %x = OpPhi %int %zero %entry
        + %x = OpPhi %int %zero %middle
          OpReturn
    """
    block = module.graph.block_of(phi)
    parents = list(filter(None, (module.code.definition(parent) for _, parent in _pairs(phi))))
    other = next((parent for parent in parents if parent.opcode != op.Label), None)
    if other:
        yield Violation(
            f"{_name(phi, module)} names an {other.name} as a parent, not a label",
            phi,
            "each pair is a value, then a label",
            also=[(other, "not a label")],
            help="put the value first in each pair, and the parent block second",
            repair=WRONG_TYPE,
        )
    elif block and block.function not in module.lacking_edges:
        named = {parent.result_id for parent in parents}
        if not named <= block.predecessor_ids:
            yield _mismatch(phi, module, "names a parent that does not branch to it")


@rule(
    indexes.MISMATCHING_PHIS,
    "3.3.17",
    needs=Needs.EDGES,
    repair=Remedy.PHI_PAIRS,
    rank=350,
    says=["OpPhi references incoming basic block"],
)
def phi_parent_unique(phi: Instruction, module: Module) -> Violations:
    """A phi names no parent twice.

    Unlike in LLVM, several switch cases or both labels of a branch that lead to one block make
    one parent.

    Example:
          %entry = OpLabel  OpSelectionMerge %join None  OpSwitch %one %join 1 %join
          %join = OpLabel
        - %x = OpPhi %int %zero %entry %zero %entry
        + %x = OpPhi %int %zero %entry
          OpReturn
    """
    parents = [parent for _, parent in _pairs(phi)]
    if module.graph.block_of(phi) and len(set(parents)) < len(parents):
        yield _mismatch(phi, module, "names a parent twice")


@rule(
    indexes.MISMATCHING_PHIS,
    "3.3.17",
    repair=WRONG_TYPE,
    says=["does not match incoming value", not_a_value("Phi")],
)
def phi_value_type(phi: Instruction, module: Module) -> Violations:
    """Each value of a phi has the phi's own type.

    A phi chooses; it does not convert.

    Example:
          %entry = OpLabel  OpBranch %next
          %next = OpLabel
        - %x = OpPhi %int %p %entry
        + %x = OpPhi %int %one %entry
          OpReturn
    """
    code, wanted = module.code, phi.result_type
    for value in dict.fromkeys(value for value, _ in _pairs(phi)):
        definition = code.definition(value)
        if definition and definition.type_id != wanted:
            yield Violation(
                f"{_name(phi, module)} takes {code.show(value)}, which is not of its type",
                phi,
                f"has type {code.short(wanted)}",
                also=[(definition, described(value, code))],
                help=f"convert {code.short(value)} to {code.short(wanted)} in the parent block",
            )


@rule(
    indexes.MISMATCHING_PHIS,
    "3.3.17",
    needs=Needs.GRAPH,
    repair=Remedy.DOMINANCE,
    rank=400,
    says=["does not dominate its parent"],
)
def phi_value_dominates(phi: Instruction, module: Module) -> Violations:
    """The definition of a phi's value dominates the parent that it is paired with.

    The value is read at the end of that parent. Unreachable parents are exempt.

    Example:
          %entry = OpLabel  OpSelectionMerge %join None  OpBranchConditional %p %then %join
          %then = OpLabel  %sum = OpIAdd %int %one %one  OpBranch %join
          %join = OpLabel
        - %x = OpPhi %int %sum %then %sum %entry
        + %x = OpPhi %int %sum %then %zero %entry
          OpReturn
    """
    code, graph, function = module.code, module.graph, module.graph.function_of(phi)
    for value, label in _pairs(phi):
        definition, parent = code.definition(value), graph.block_named(label)
        home = graph.block_of(definition)
        if not home or not parent or not home.function is parent.function is function:
            continue
        if parent.is_reachable and not home.dominates(parent):
            yield Violation(
                f"{_name(phi, module)} takes {code.show(value)} from {parent}, "
                f"but its definition in {home} does not dominate that parent",
                phi,
                f"reads {code.short(value)} at the end of {parent.short}",
                also=[(parent.last, "the parent"), (definition, "defined here")],
                help=f"pair {parent.short} with a value that is available there, or with OpUndef",
                bypass=Bypass(home, parent, is_structural=False),
            )
