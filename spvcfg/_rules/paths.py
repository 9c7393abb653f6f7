"""Faults on a path: undefined values and endless loops"""

from __future__ import annotations

from typing import TYPE_CHECKING

from spvcfg._base.text import listed
from spvcfg._binary import op
from spvcfg._module.code import Instruction
from spvcfg._module.module import Module
from spvcfg._native import lib
from spvcfg._rules.places import outcome_label, place_name
from spvcfg._rules.registry import Violation, Violations, execution_rule

if TYPE_CHECKING:
    from spvcfg._analysis.hangs import EndlessLoop, SpinLock
    from spvcfg._analysis.undefined import UndefinedUse

_UNKNOWN_VALUE = "only the author knows the value that was meant"
_UNKNOWN_END = "only the author knows when the loop should end"
_USES = {
    lib.CFG_STEERS: "decides this branch",
    lib.CFG_INDEXES: "is this index",
    lib.CFG_IS_STORED: "is written out here",
}
_REASONS = {
    "ZERO_STEP": "its counter moves by 0",
    "UNCHANGED": "nothing in the loop changes this test",
    "RANGE": "the values that this test can see never let it exit",
    "CONSTANT": "this test is constant",
}


def _is_missing_return(source: Instruction) -> bool:
    return source.opcode == op.Undef and bool(source.next and source.next.opcode == op.ReturnValue)


def _subject(found: UndefinedUse, module: Module) -> tuple[str, str, str]:
    """What is undefined, the label of its source, and the cure."""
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
    if source.opcode == op.Undef:
        return (
            "a value",
            "this stands for a variable that was not written",
            "give the variable a value where it is declared",
        )
    if code.names.get(source.result) == "param":  # glslang's copy of an argument
        return "an `out` argument", "", "write the parameter on every path of the callee"
    name = code.short(source.result)
    is_own_part = found.components and found.read and found.read.result in found.at.words[1:]
    label, cure = "declared here, with no value", f"give {name} a value where it is declared"
    return name + f".{found.components}" * bool(is_own_part), label, cure


@execution_rule("2.2.2, and OpUndef, OpVariable and OpUnreachable", repair=_UNKNOWN_VALUE)
def undefined_value(found: UndefinedUse, module: Module) -> Violations:
    """A value is written before it reaches an output, a buffer, an index or a branch.

    One driver starts a variable at zero, and the next with whatever the register held. The same
    goes for a component, an `out` parameter, the result of a function that falls off its end, and a
    word of workgroup memory. It is reported only if it is undefined on every path, or whenever one
    branch goes one way.

    Example:
          OpEntryPoint Fragment %main "main" %colour  OpExecutionMode %main OriginUpperLeft
          OpDecorate %colour Location 0
          %output = OpTypePointer Output %int  %colour = OpVariable %output Output
          %entry = OpLabel  %sum = OpVariable %int_ptr Function
        + OpStore %sum %zero
          %old = OpLoad %int %sum  %new = OpIAdd %int %old %one  OpStore %colour %new  OpReturn
    """
    what, source_label, help = _subject(found, module)
    fork, arm, label = found.fork, found.arm, f"the undefined value {_USES[found.use]}"
    when, also = "", [(found.source, source_label)] * bool(source_label)
    if fork and fork is arm:
        when = " in the loop's first iteration"
    elif fork and arm:
        outcome = outcome_label(fork, arm)
        when = f" whenever the test at {place_name(module, fork.last, found.at)} {outcome}"
        also.append((fork.last, f"when this {outcome}"))
    also += [
        (each, text)
        for each, text in ((found.call, "through this call"), (found.read, "read here"))
        if each
    ]
    message = f"{what} is used, but is undefined{when}"
    if found.source.opcode == op.Unreachable:
        message, label, also = (
            f"OpUnreachable is reached{when}",
            "control must never get here",
            also[1:],
        )
    elif found.witness:
        label = f"{found.witness.invocation(found.witness.invocations[0])} reads {what}"
    yield Violation(message, found.at, label, help, also, tolerated=True, witness=found.witness)


@execution_rule("Vulkan specification, section Shader Execution", repair=_UNKNOWN_END)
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
    reasons = [(fork.last, _REASONS[why.name]) for fork, why in loop.exits]
    (at, label), *others = reasons or [(loop.header.declaration, "it has no exit")]
    values = listed(module.host.setting_of(id) for id in loop.constants)
    yield Violation(
        f"this loop never ends once it repeats: {label.replace('this test', 'its test')}",
        at,
        label,
        "count with a signed integer, or test before the counter wraps; or change the step"
        if any(why.name == "RANGE" for _, why in loop.exits)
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
