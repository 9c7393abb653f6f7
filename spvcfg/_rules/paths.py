"""Faults on a path: undefined values and endless loops"""

import re

from spvcfg._base.text import listed
from spvcfg._binary import op
from spvcfg._binary.enums import StorageClass
from spvcfg._binary.names import enumerant
from spvcfg._execution.excesses import OutOfRange
from spvcfg._execution.hangs import EndlessLoop, SpinLock, endless_loops, spin_locks
from spvcfg._execution.undefined import UndefinedUse, undefined_values
from spvcfg._module.code import ACCESS_CHAINS, Instruction
from spvcfg._module.module import Module
from spvcfg._module.types import held_type, member_names
from spvcfg._native import lib
from spvcfg._rules.places import outcome_label, place_name
from spvcfg._rules.ranges import undefined_result
from spvcfg._rules.registry import Violation, Violations, execution_rule

_MOST_EXITS = 8  # that a finding points to
_UNKNOWN_VALUE = "only the author knows the value that was meant"
_UNKNOWN_END = "only the author knows when the loop should end"
_USES = {
    lib.CFG_STEERS: "decides this branch",
    lib.CFG_INDEXES: "is this index",
    lib.CFG_IS_STORED: "is written out here",
    lib.CFG_IS_OPERAND: "is an operand of this",
}
_REASONS = {
    lib.CFG_ZERO_STEP: "its counter moves by 0",
    lib.CFG_UNCHANGED_TEST: "nothing in the loop changes this test",
    lib.CFG_TEST_OF_RANGE: "the values that this test can see never let it exit",
    lib.CFG_CONSTANT_TEST: "this test is constant",
}


def _is_missing_return(source: Instruction) -> bool:
    return source.opcode == op.Undef and bool(source.next and source.next.opcode == op.ReturnValue)


def _name(variable: Instruction, module: Module) -> str:
    """A listing tells namesakes apart by their ids, which a source does not have."""
    short = module.code.short(variable.result)
    is_named = variable.result in module.code.names and module.code.spelling is None
    return short.removesuffix(f"_{variable.result}") if is_named else short


def _member(found: UndefinedUse, module: Module) -> str:
    """Such as `.uv`, if what is used is a member of the variable's own structure."""
    code, part = module.code, module.code.definition(found.operand)
    whole, index = None, 0
    if part and part.opcode == op.CompositeExtract and len(part.words) > 4:
        whole, index = code.type_of(part.words[3]), part.words[4]
    elif part and part.opcode == op.Load:
        chain = code.definition(part.pointer)
        is_chain = chain and chain.opcode in ACCESS_CHAINS and len(chain.words) > 4
        base = code.definition(chain.pointer) if chain and is_chain else None
        constant = code.definition(chain.words[4]) if chain and base else None
        if base and constant and constant.opcode == op.Constant:
            whole, index = held_type(base), constant.literal
    own = held_type(found.source)
    is_own = whole and own and whole.offset == own.offset and whole.opcode == op.TypeStruct
    name = module.once(member_names, code).get((own.words[1], index)) if own and is_own else None
    return f".{name}" if name else ""


def _output_name(at: Instruction, module: Module) -> str:
    """Slang gathers an entry point's outputs in a value with no name, and then copies them out."""
    variable = module.code.definition(at.target) if at.opcode == op.Store else None
    is_variable = variable and variable.opcode == op.Variable
    is_output = variable and is_variable and variable.storage_class == StorageClass.Output
    if not is_output:
        return ""
    built_in = module.code.built_ins.get(at.target)
    name = module.code.names.get(
        at.target, "" if built_in is None else enumerant("BuiltIn", built_in)
    )
    return re.sub(r"^(entryPointParam_\w+|@entryPointOutput)\.", "", name)


def _variable_mark(found: UndefinedUse, module: Module) -> str:
    """For a baseline, so that another variable at the same use is another fault."""
    if found.source.opcode != op.Variable:
        return ""
    name = module.code.names.get(found.source.result)
    return name + _member(found, module) if name else _output_name(found.at, module)


def _subject(found: UndefinedUse, module: Module) -> tuple[str, str, str]:
    """What is undefined, the label of its source, and the help."""
    source, code = found.source, module.code
    if found.witness:
        return (
            f"{found.witness.element}",
            "no invocation writes that word",
            "clear it first, and then wait at a barrier",
        )
    if _is_missing_return(source) or source.opcode == op.Unreachable:
        function = module.graph.function_of(source)
        name = code.short(function.id) if function else "the function"
        return (
            f"the result of {name}",
            "it ends here without a value",
            "return a value on that path too",
        )
    is_unnamed = source.opcode == op.Undef or source.result not in code.names
    if is_unnamed and (output := _output_name(found.at, module)):
        part = f".{found.components}" * bool(found.components)
        return f"the output {output}{part}", "", f"write {output}{part} on every path"
    if source.opcode == op.Undef:
        return (
            "a value",
            "this stands for a variable that was not written",
            "give the variable a value where it is declared",
        )
    if code.names.get(source.result) == "param":  # glslang's copy of an argument
        return "an `out` argument", "", "write the parameter on every path of the callee"
    name, member = _name(source, module), _member(found, module)
    is_own_part = found.components and found.read and found.read.result in found.at.words[1:]
    what = name + member + f".{found.components}" * bool(is_own_part)
    if member:
        return what, "declared here, with no value", f"write {name}{member} on every path"
    return what, "declared here, with no value", f"give {name} a value where it is declared"


def _undefined_use(found: UndefinedUse, module: Module) -> Violation:
    what, source_label, help = _subject(found, module)
    fork, arm, label = found.fork, found.arm, f"the undefined value {_USES[found.use]}"
    when, also = "", [(found.source, source_label)] * bool(source_label)
    if fork and fork is arm:
        when = " in the loop's first iteration"
    elif fork and arm:
        outcome = outcome_label(fork, arm)
        when = f" whenever the test at {place_name(module, fork.last, found.at)} {outcome}"
        also.append((fork.last, f"when this {outcome}"))
    # In the order in which they run: a call comes ahead of all that lies in its callee.
    if call := found.call:
        function_of = module.graph.function_of
        place = sum(function_of(each) in (None, function_of(call)) for each, _ in also)
        also.insert(place, (call, "through this call"))
    also += [(found.read, "read here")] if found.read else []
    message = f"{what} is used, but is undefined{when}"
    if found.source.opcode == op.Unreachable:
        message, label, also = (
            f"OpUnreachable is reached{when}",
            "control must never get here",
            [each for each in also if each[0] is not found.source],
        )
    elif found.witness:
        label = f"{found.witness.invocation(found.witness.invocations[0])} reads {what}"
    return Violation(
        message,
        found.at,
        label,
        help,
        also,
        tolerated=True,
        witness=found.witness,
        group=found.mistake,
        mark=[_variable_mark(found, module), found.at],
        is_further=found.is_further,
        comes_last=True,
    )


@execution_rule(
    undefined_values, "2.2.2, and OpUndef, OpVariable and OpUnreachable", repair=_UNKNOWN_VALUE
)
def undefined_value(found: UndefinedUse | OutOfRange, module: Module) -> Violations:
    """A value is written before it reaches a branch, an index, or memory that others read.

    One driver starts a variable at zero, and the next with whatever the register held. The same
    goes for a component, an `out` parameter, the result of a function that falls off its end, and a
    word of workgroup memory. The operands of mesh and ray instructions count as uses too. A value
    is reported only if it is undefined on every path, or whenever one branch goes one way.

    A shuffle or broadcast from a lane that is inactive or does not exist gives an undefined value
    too, and so does a shift by the whole width. That is reported if the shader's results depend
    on it.

    Example:
          OpEntryPoint Fragment %main "main" %colour  OpExecutionMode %main OriginUpperLeft
          OpDecorate %colour Location 0
          %output = OpTypePointer Output %int  %colour = OpVariable %output Output
          %entry = OpLabel  %sum = OpVariable %int_ptr Function
        + OpStore %sum %zero
          %old = OpLoad %int %sum  %new = OpIAdd %int %old %one  OpStore %colour %new  OpReturn
    """
    if isinstance(found, OutOfRange):
        yield undefined_result(found, module)
    else:
        yield _undefined_use(found, module)


def _closed_exit(module: Module, at: int, why: int, block: int) -> tuple[Instruction, str]:
    branch = Instruction(module.code, at)
    fork, stays = module.graph.block_of(branch), module.graph.maybe_block(block)
    way = f", so it {outcome_label(fork, stays)} each time" if fork and stays else ""
    return branch, _REASONS[why] + way


@execution_rule(
    endless_loops, "Vulkan specification, section Shader Execution", repair=_UNKNOWN_END
)
def hang_loop(loop: EndlessLoop, module: Module) -> Violations:
    """A loop has an exit that can be taken.

    An unsigned counter is always at least 0, a step can round down to 0, and a test may read
    nothing that the loop changes. The GPU then hangs until the device is lost, or the driver drops
    the loop. A loop that waits for memory which others write is not reported.

    Example:
          %entry = OpLabel  OpBranch %loop
          %loop = OpLabel  %i = OpPhi %int %one %entry %next %body
        - %goes_on = OpUGreaterThanEqual %bool %i %zero
        + %goes_on = OpUGreaterThan %bool %i %zero
          OpLoopMerge %done %body None  OpBranchConditional %goes_on %body %done
          %body = OpLabel  %next = OpISub %int %i %one  OpBranch %loop
          %done = OpLabel  OpReturn
    """
    shown = sorted(loop.exits)[:_MOST_EXITS]
    whys = [loop.exits[at][0] for at in shown]
    reasons = [_closed_exit(module, at, *loop.exits[at]) for at in shown]
    cause = _REASONS[whys[0]].replace("this test", "its test") if whys else "it has no exit"
    (at, label), *others = reasons or [(loop.header.declaration, "it has no exit")]
    values = listed(module.host.setting_of(id) for id in sorted(loop.constants))
    rest = f", and none of its {len(loop.exits):,} exits helps" * (len(loop.exits) > len(shown))
    yield Violation(
        f"this loop never ends once it repeats: {cause}{rest}",
        at,
        label,
        "count with a signed integer, or test before the counter wraps; or change the step"
        if lib.CFG_TEST_OF_RANGE in whys
        else "let each iteration change what the loop tests",
        others,
        tolerated=True,
        note=f"that is with {values}; --spec gives the values that the host sets" * bool(values),
        context=[
            (b.last, "and so it repeats")
            for b in loop.header.predecessors
            if loop.header.dominates(b)
        ],
    )


@execution_rule(
    spin_locks,
    "Vulkan specification, section Shader Execution, and SPV_KHR_maximal_reconvergence",
    repair=_UNKNOWN_END,
)
def hang_spin_lock(lock: SpinLock, module: Module) -> Violations:
    """A lock that invocations of one subgroup spin on is released within the loop.

    The one that gets the lock leaves the loop, and waits at its merge block for the others. They
    wait for the lock. Only GPUs that schedule each invocation by itself get past this.

    Example:
          OpEntryPoint GLCompute %main "main" %lock  OpExecutionMode %main LocalSize 64 1 1
          %shared = OpTypePointer Workgroup %int  %lock = OpVariable %shared Workgroup
          %workgroup = OpConstant %int 2
          %entry = OpLabel  OpBranch %loop
          %loop = OpLabel  %old = OpAtomicExchange %int %lock %workgroup %zero %one
          %is_mine = OpIEqual %bool %old %zero
          OpLoopMerge %done %again None  OpBranchConditional %is_mine %mine %again
          %mine = OpLabel
        + OpAtomicStore %lock %workgroup %zero %zero
          OpBranch %done
          %again = OpLabel  OpBranch %loop
          %done = OpLabel
        - OpAtomicStore %lock %workgroup %zero %zero
          OpReturn
    """
    yield Violation(
        "the invocation that gets this lock waits for those that spin on it",
        lock.acquire,
        "all of a subgroup spins here",
        "do the work and release the lock inside the loop, and leave it by a flag; "
        "or use an atomic in place of the lock",
        [(lock.release, "it is released only after the loop")],
        tolerated=True,
    )
