"""Indexes out of bounds"""

from spvcfg._base.text import counted, listed
from spvcfg._binary import op
from spvcfg._execution.excesses import OutOfRange, out_of_range
from spvcfg._module.code import Instruction
from spvcfg._module.module import Module
from spvcfg._native import lib
from spvcfg._rules.places import place_name
from spvcfg._rules.race_phrases import VERBS, with_legend
from spvcfg._rules.registry import Violation, Violations, execution_rule


def _with_subgroups(found: OutOfRange) -> str:
    sizes = found.excess.subgroup_sizes
    return f", with subgroups of {listed(sizes, 'or')}" if found.fitting_sizes else ""


def _declaring(found: OutOfRange) -> str:
    """For a fault that some subgroup sizes do not have."""
    sizes = found.fitting_sizes
    flag = f"--subgroup-size {','.join(map(str, sizes))}"
    return (
        f"; or, if the host requires subgroups of {listed(sizes, 'or')}, say so by {flag}, or by "
        f"subgroup-sizes = {sizes} in the configuration"
    ) * bool(sizes)


def _who(found: OutOfRange) -> str:
    index = found.excess.access.invocation
    if found.has_workgroups:
        return found.witness.invocation(index)
    size = found.witness.subgroup_size
    return f"lane {index % size}" if size else "each invocation that gets here"


def undefined_result(found: OutOfRange, module: Module) -> Violation:
    """For `undefined-value`, of a shuffle, a broadcast or a shift."""
    excess, use = found.excess, Instruction(module.code, found.excess.use)
    if excess.kind == lib.CFG_WIDE_SHIFT:
        deed = f"shifts a value of {excess.limit} bits by {excess.operand}"
        help = f"keep the amount below {excess.limit}, or use a wider type"
        if excess.subgroup_sizes:
            help += "; for a mask of lanes, use the four words of a ballot"
    else:
        why = "is not active" if excess.kind == lib.CFG_INACTIVE_LANE else "does not exist"
        deed = f"reads lane {excess.operand} of its subgroup, which {why}"
        help = (
            "read only lanes that run this too, or use a reduction or scan of the subgroup"
            if excess.kind == lib.CFG_INACTIVE_LANE
            else "keep the lane below the subgroup's size, or use the result only where it is"
        )
    return Violation(
        f"{_who(found)} {deed}{_with_subgroups(found)}, and uses the undefined result",
        found.at,
        "the result is undefined",
        help + _declaring(found),
        [(use, "what is written here depends on it")],
        tolerated=True,
        witness=found.witness,
    )


def _is_only_selected(access: Instruction, module: Module) -> bool:
    block = module.graph.block_of(access)
    if access.opcode != op.Load or not block:
        return False
    later = module.code.between(access.end, block.last.offset)
    users = {each.opcode for each in later if access.result in (use.id for use in each.uses)}
    return users == {op.Select}


@execution_rule(
    out_of_range, "3.3.8, OpAccessChain", repair="only the author knows which element was meant"
)
def index_bounds(found: OutOfRange, module: Module) -> Violations:
    """An index stays within its shared, private or function array.

    No robustness feature covers these arrays. An access past the end may hit another variable, or
    lose the device. An index is reported only if the shader's own ids and constants put it outside.
    One that the host's data could keep inside is not.

    Example:
          OpEntryPoint GLCompute %main "main" %id %tile  OpExecutionMode %main LocalSize 64 1 1
          OpDecorate %id BuiltIn LocalInvocationIndex
          %input = OpTypePointer Input %int  %id = OpVariable %input Input
        - %size = OpConstant %int 32
        + %size = OpConstant %int 64
          %array = OpTypeArray %int %size
          %shared = OpTypePointer Workgroup %array  %tile = OpVariable %shared Workgroup
          %word = OpTypePointer Workgroup %int
          %entry = OpLabel  %lane = OpLoad %int %id
          %own = OpAccessChain %word %tile %lane  OpStore %own %lane  OpReturn
    """
    excess, array = found.excess, found.witness.element
    deed = f"{VERBS[excess.access.kind]} {array}[{excess.operand}]"
    length = counted(excess.limit, "element")
    legend = [f"{VERBS[excess.access.kind]} at {place_name(module, found.at)}"]
    help = "keep the index from going below 0"
    if excess.operand >= 0:
        help = f"test that the index is below {excess.limit}, or make {array} longer"
    if _is_only_selected(found.at, module):
        help = "use `if`: the compiler evaluates both sides of this `?:`"
    yield Violation(
        f"{_who(found)} {deed}{_with_subgroups(found)}, but {array} has {length}",
        found.at,
        f"the index is {excess.operand}",
        help + _declaring(found),
        tolerated=True,
        witness=with_legend(found.witness, legend)._replace(element=f"{array}[{excess.operand}]"),
        context=[(module.code.definition(excess.variable), f"declared here, with {length}")],
        group=(excess.variable, excess.operand < 0),
    )
