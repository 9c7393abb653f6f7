"""Portability: valid shapes that naga, Tint or SPIRV-Cross get wrong"""

from collections.abc import Iterator
from functools import partial

from spvcfg._base.text import listed
from spvcfg._binary import op
from spvcfg._module import indexes
from spvcfg._module.cases import pairs, selector_type
from spvcfg._module.code import ACCESS_CHAINS, Use
from spvcfg._module.facts import escapes, find_shapes, late_reads
from spvcfg._module.graph import CASE, SWITCH, Block, Construct, Function
from spvcfg._module.module import Module
from spvcfg._rules.registry import Applies, Needs, Violation, Violations, rule
from spvcfg._rules.remedies import Remedy

NAGA, TINT, CROSS = "naga (wgpu 0.33)", "Tint (dawn-python 0.3.0)", "SPIRV-Cross 1.3.239"
WRONG, REFUSES = "can miscompile it", "refuses it"
BREAKS = "can write code for it that does not compile"
FAILURES = {
    "portable-switch-break": {NAGA: WRONG, TINT: REFUSES},
    "portable-switch-continue": {CROSS: WRONG},
    "portable-fall-through": {NAGA: WRONG, TINT: REFUSES},
    "portable-shared-tail": {NAGA: WRONG},
    "portable-loop-phi": {TINT: WRONG},
    "portable-constant-phi": {CROSS: BREAKS},
    "portable-one-arm": {CROSS: f"{BREAKS}, or lose a variable's contents"},
    "portable-loop-header": {NAGA: REFUSES, TINT: "can refuse it"},
    "portable-continue-choice": {TINT: "crashes on it"},
    "portable-loop-exit": {TINT: REFUSES},
    "portable-dead-code": {NAGA: WRONG, CROSS: "can refuse it"},
    "portable-one-way": {TINT: WRONG, CROSS: WRONG},
    "portable-default-case": {NAGA: WRONG, TINT: "can refuse it"},
    "portable-pointer": {NAGA: "can refuse it", TINT: REFUSES},
    "portable-selector": {TINT: REFUSES},
    "portable-wide-switch": {CROSS: REFUSES},
}

portable_rule = partial(
    rule, indexes.ODD_SHAPES, "docs/portable.md", Applies.PORTABLE, Needs.GRAPH, repair=Remedy.SHAPE
)


def failures(id: str) -> str:
    return listed(f"{translator} {outcome}" for translator, outcome in FAILURES[id].items())


def _switches_around(block: Block) -> Iterator[Construct]:
    """Out to the nearest loop."""
    construct = block.innermost if block.is_structurally_reachable else None
    while construct:
        if construct.kind == SWITCH:
            yield construct
        construct = construct.parent if construct.kind == CASE else construct.switch


@portable_rule()
def portable_switch_break(block: Block, module: Module) -> Violations:
    """No branch leaves a loop from inside a switch.

    In WGSL, GLSL, HLSL and Metal, a `break` there ends only the switch. SPIRV-Cross adds a flag,
    Tint refuses, and naga writes the plain `break`, so the loop goes on.

    Example:
          %entry = OpLabel  OpBranch %head
          %head = OpLabel  OpLoopMerge %done %next None  OpBranch %body
          %body = OpLabel  OpSelectionMerge %after None  OpSwitch %one %after 1 %case
          %case = OpLabel
        - OpBranch %done
        + OpBranch %after
          %after = OpLabel
        - OpBranch %next
        + %flag = OpPhi %int %zero %body %one %case  %stop = OpIEqual %bool %flag %one
        + OpBranchConditional %stop %done %next
          %next = OpLabel  OpBranch %head
          %done = OpLabel  OpReturn
    """
    switch = next(_switches_around(block), None)
    if switch and switch.loop and switch.loop.header.merge in block.successors:
        yield Violation(
            f"block {block} breaks out of {switch.loop} from inside {switch}",
            block.last,
            "leaves both at once",
            help="leave the switch with a flag, and test that after it",
            also=[(switch.header.last, "the switch"), (switch.loop.header.declaration, "the loop")],
        )


@portable_rule()
def portable_switch_continue(block: Block, module: Module) -> Violations:
    """No branch continues a loop from inside a switch that has only a default.

    SPIRV-Cross writes such a switch as `do { } while (false)`, so the `continue` then applies to
    that loop. The code after the switch runs when it should be skipped.

    Example:
          %entry = OpLabel  OpBranch %head
          %head = OpLabel  OpLoopMerge %done %next None  OpBranchConditional %p %body %done
          %body = OpLabel  OpSelectionMerge %after None
        - OpSwitch %one %case
        + OpSwitch %one %case 1 %after
          %case = OpLabel  OpBranchConditional %p %next %after
          %after = OpLabel  OpBranch %next
          %next = OpLabel  OpBranch %head
          %done = OpLabel  OpReturn
    """
    for switch in _switches_around(block):
        if not switch.loop or switch.loop.header.continue_target not in block.successors:
            return
        if len(switch.header.first_successors(2)) == 1:
            yield Violation(
                f"block {block} continues {switch.loop} from inside {switch}, which has one target",
                block.last,
                "continues the loop",
                help="leave the switch with a flag, and test that after it",
                also=[(switch.header.last, "has only a default")],
            )
            return


@portable_rule()
def portable_fall_through(block: Block, module: Module) -> Violations:
    """No case falls through to another.

    WGSL has no fall-through. Several literals may still share one case.

    Example:
          %entry = OpLabel  OpSelectionMerge %done None  OpSwitch %one %done 1 %a 2 %b
          %a = OpLabel
        - OpBranch %b
        + OpBranch %done
          %b = OpLabel  OpBranch %done
          %done = OpLabel  OpReturn
    """
    is_switch = block.last.opcode == op.Switch and block.merge and block.is_structurally_reachable
    for case, edge, _ in module.cases(block).fall_throughs if is_switch else ():
        yield Violation(
            f"the case at {case} of the switch at {block} falls through to {edge.target}",
            edge.branch,
            "falls through",
            help="move the shared code after the switch, under a flag, or into a function",
            also=[(edge.target.label, "the next case")],
        )


@portable_rule()
def portable_shared_tail(block: Block, module: Module) -> Violations:
    """Branches join only at a merge block, a continue target, a loop's header or a case.

    naga puts any other join into the first arm that leads there, so the rest skip it.

    Example:
          %entry = OpLabel
        - OpSelectionMerge %done None
        + OpSelectionMerge %join None
          OpBranchConditional %p %then %else
          %then = OpLabel  OpBranch %join
          %else = OpLabel  OpBranch %join
          %join = OpLabel  OpBranch %done
          %done = OpLabel  OpReturn
    """
    has_role = block.is_declared or block.is_loop_header or block.is_switch_target
    parents = [] if has_role else [each for each in block.predecessors if each.is_reachable]
    if len(parents) > 1:
        yield Violation(
            f"{parents[0]} and {parents[1]} join at {block}, which no header names",
            block.label,
            "the join",
            help="make it the merge block of the selection where those paths split",
        )


def _late_reads(function: Function) -> dict[int, tuple[int, int]]:
    uses = late_reads(function.graph.facts, function.number)
    return dict(zip(function.block_numbers, uses, strict=True))


@portable_rule()
def portable_loop_phi(block: Block, module: Module) -> Violations:
    """If a back edge has a condition, neither that nor code after the loop reads the header's phi.

    Tint gives the phi its value for the next iteration before it tests whether there is one. A phi
    that the back edge leaves as it is does not count.

    Example:
          %entry = OpLabel  OpBranch %head
          %head = OpLabel
        - %i = OpPhi %int %one %entry %j %head
        + %i = OpPhi %int %one %entry %j %next
          %j = OpIAdd %int %i %one
        - OpLoopMerge %done %head None  OpBranchConditional %p %head %done
        + OpLoopMerge %done %next None  OpBranchConditional %p %next %done
        + %next = OpLabel  OpBranch %head
          %done = OpLabel  %last = OpIAdd %int %i %one  OpReturn
    """
    latch, code = block.latch if block.is_loop_header else None, module.code
    if latch and (at := module.once(_late_reads, block.function)[block.number][0]):
        yield Violation(
            f"the phi {code.show(code.words[at])} of the loop at {block} is read when the "
            f"branch of {latch} may have given it its next value",
            code.around(at),
            "reads the phi",
            help="test the condition ahead of the continue target, and branch back without one",
            also=[(latch.last, "repeats the loop or leaves it")],
        )


@portable_rule()
def portable_constant_phi(block: Block, module: Module) -> Violations:
    """No continue construct reads a phi that an earlier loop of one block never changes.

    SPIRV-Cross takes the phi for the variable of the later loop, and initialises it with itself.

    Example:
          %entry = OpLabel  OpBranch %first
          %first = OpLabel  %same = OpPhi %int %one %entry %same %first
          OpLoopMerge %between %first None  OpBranchConditional %p %first %between
          %between = OpLabel  OpBranch %second
          %second = OpLabel  OpLoopMerge %done %next None  OpBranchConditional %p %next %done
          %next = OpLabel
        - %sum = OpIAdd %int %same %one
        + %sum = OpIAdd %int %one %one
          OpBranch %second
          %done = OpLabel  OpReturn
    """
    is_one_block = block.continue_target is block and block.latch is block
    if is_one_block and (at := module.once(_late_reads, block.function)[block.number][1]):
        yield Violation(
            f"a continue construct reads the phi {module.code.show(module.code.words[at])}, "
            f"which the loop at {block} never changes",
            module.code.around(at),
            "reads the phi",
            help="use the phi's first value in its place",
            also=[(block.declaration, "the loop of one block")],
        )


def only_arm_reaching(merge: Block) -> Block | None:
    """If all the branches to a merge block come from within one arm: the block where they fork."""
    if merge.predecessor_count < 2:
        return None
    header, fork = merge.merge_of, merge.dominator
    if not header or not fork or fork is header or header.is_loop_header:
        return None
    is_join = (
        sum(each.is_reachable and not merge.dominates(each) for each in merge.predecessors) > 1
    )
    is_empty_end = merge.label.end == merge.last.offset and len(merge.last.words) == 1
    return fork if is_join and len(header.first_successors(2)) > 1 and not is_empty_end else None


@portable_rule(repair=Remedy.ONE_ARM)
def portable_one_arm(block: Block, module: Module) -> Violations:
    """If several branches go to the merge block of a selection, they are not all in one arm.

    SPIRV-Cross declares inside that arm what the code after the selection needs. A phi or a value
    is then out of scope, and a variable is declared again without its contents.

    Example:
          %entry = OpLabel  OpSelectionMerge %done None  OpSwitch %one %other 1 %case
          %case = OpLabel  OpBranchConditional %p %done %more
          %more = OpLabel  OpBranch %done
          %other = OpLabel
        - OpReturn
        + OpBranch %done
          %done = OpLabel  %sum = OpIAdd %int %one %one  OpReturn
    """
    if (fork := only_arm_reaching(block)) and block.merge_of:
        yield Violation(
            f"only one arm of {block.merge_of.heads} reaches its merge block {block}, "
            "and by several branches",
            block.label,
            "the merge block",
            help="end the construct where that arm begins",
            also=[(fork.last, "all the paths there start here")],
        )


@portable_rule()
def portable_loop_header(block: Block, module: Module) -> Violations:
    """A loop's header is not the merge block or the continue target of another construct.

    naga takes the back edge for an exit from that construct. It copes if the loop is a single
    block, or if it follows an `if` and its back edge has no condition.

    Example:
          %entry = OpLabel  OpBranch %first
          %first = OpLabel
        - OpLoopMerge %second %first None  OpBranchConditional %p %first %second
        + OpLoopMerge %between %first None  OpBranchConditional %p %first %between
        + %between = OpLabel  OpBranch %second
          %second = OpLabel  OpLoopMerge %done %next None  OpBranch %next
          %next = OpLabel  OpBranchConditional %p %second %done
          %done = OpLabel  OpReturn
    """
    if not block.is_loop_header or not block.is_reachable or not block.latch:
        return
    around = block.heads.loop if block.heads else None
    outer = around.header if around and around.header.continue_target is block else None
    owner = outer or (block.merge_of if block.continue_target is not block else None)
    is_if = owner and not owner.is_loop_header and owner.last.opcode != op.Switch
    if owner and not (is_if and block.latch.last.opcode == op.Branch):
        yield Violation(
            f"the header of the loop at {block} is also the "
            f"{'continue target' if outer else 'merge block'} of {owner}",
            block.declaration,
            "heads a loop",
            help="put an empty block ahead of the header, and let that have the other role",
            also=[(owner.declaration, "names the header")],
        )


@portable_rule()
def portable_continue_choice(block: Block, module: Module) -> Violations:
    """A continue construct whose back edge has a condition holds no selection and no switch.

    Tint crashes on one, unless a loop lies between.

    Example:
          %entry = OpLabel  OpBranch %head
          %head = OpLabel
        - OpLoopMerge %done %step None
        + OpLoopMerge %done %next None
          OpBranch %step
          %step = OpLabel  OpSelectionMerge %test None  OpBranchConditional %p %then %test
          %then = OpLabel  OpBranch %test
          %test = OpLabel
        - OpBranchConditional %p %head %done
        + OpBranchConditional %p %next %done
        + %next = OpLabel  OpBranch %head
          %done = OpLabel  OpReturn
    """
    latch = block.latch if block.is_loop_header and block.is_reachable else None
    part = latch if latch and latch.is_reachable and len(latch.successors) > 1 else None
    while latch and part and part is not block.continue_target:
        part = part.structural_dominator
        if part and part.merge and not part.is_loop_header:
            yield Violation(
                f"the continue construct of the loop at {block} holds {part.heads}, and its back "
                "edge has a condition",
                part.declaration,
                "in the continue construct",
                help="move this code to the end of the loop's body",
                also=[(latch.last, "repeats the loop or leaves it")],
            )
            return


def _returning(function: Function) -> set[Construct]:
    """The constructs that hold a reachable end of the function, other than a discard."""
    found, endings = set[Construct](), (op.Return, op.ReturnValue, op.Unreachable)
    for block in function.blocks:
        construct = block.innermost if block.is_reachable and block.last.opcode in endings else None
        while construct and construct not in found:
            found.add(construct)
            construct = construct.parent
    return found


@portable_rule(repair="only the source can say when the loop should end")
def portable_loop_exit(block: Block, module: Module) -> Violations:
    """A loop has an exit.

    WGSL demands a `break` or a `return` in every loop. One that is never taken will do.

    Example:
          %entry = OpLabel  OpBranch %head
          %head = OpLabel  OpLoopMerge %done %next None
        - OpBranch %next
        + OpBranchConditional %p %next %done
          %next = OpLabel  OpBranch %head
          %done = OpLabel  OpReturn
    """
    is_closed = block.is_loop_header and block.merge and not block.merge.is_reachable
    if (
        is_closed
        and block.is_reachable
        and block.heads not in module.once(_returning, block.function)
    ):
        yield Violation(
            f"nothing leaves the loop at {block}",
            block.declaration,
            "no branch that can run goes to its merge block",
            help="add a break, if only under a condition that is never true",
        )


def _is_stub(block: Block) -> bool:
    """All that an unreachable block needs to be, as a live header's merge or continue target."""
    header = block.continue_of or block.merge_of
    code = [each for each in block.instructions if each.opcode not in (op.Line, op.NoLine)]
    goals = [header] if block.continue_of else []
    if len(code) == 2 and block.last.opcode == op.Unreachable:
        return True
    is_bare = block.successors == goals and (len(code) == 2 or not (goals or block.holds(op.Phi)))
    return bool(header and header.is_reachable) and is_bare


@portable_rule(repair=Remedy.DEAD_CODE)
def portable_dead_code(block: Block, module: Module) -> Violations:
    """A block that nothing leads to is empty, a merge block that ends there, or a bare back edge.

    Translators rebuild the nesting from the branches, and other dead blocks fit into no construct.
    naga puts their code into the function's body, where it does run.

    Example:
          %entry = OpLabel  OpSelectionMerge %done None  OpSwitch %one %case
          %case = OpLabel  OpReturn
        - %dead = OpLabel  OpBranch %done
          %done = OpLabel  OpReturn
    """
    if not block.is_reachable and not _is_stub(block):
        yield Violation(
            f"block {block} can never run, and is more than the structure needs",
            block.last,
            "in dead code",
            help="remove the block; if a header names it, leave only its terminator",
            about=block.function.id,
        )


@portable_rule(repair=Remedy.ONE_WAY)
def portable_one_way(block: Block, module: Module) -> Violations:
    """A header's conditional branch has two different targets.

    If both targets are the same, Tint and SPIRV-Cross skip or repeat code.

    Example:
          %entry = OpLabel
        - OpSelectionMerge %done None  OpBranchConditional %p %done %done
        + OpBranch %done
          %done = OpLabel  OpReturn
    """
    targets = block.first_successors(2) if block.merge and block.is_reachable else []
    if block.last.opcode == op.BranchConditional and len(targets) == 1:
        yield Violation(
            f"the {block.last.name} of block {block} goes only to {targets[0]}",
            block.last,
            "chooses nothing",
            help="use OpBranch",
        )


@portable_rule(repair=Remedy.DEFAULT_CASES)
def portable_default_case(block: Block, module: Module) -> Violations:
    """No literal of a switch goes to the default's target.

    naga then leaves the default empty. Tint loses the default if that is the merge block.

    Example:
          %entry = OpLabel  OpSelectionMerge %done None
        - OpSwitch %one %other 1 %other 2 %a
        + OpSwitch %one %other 2 %a
          %other = OpLabel  OpBranch %done
          %a = OpLabel  OpBranch %done
          %done = OpLabel  OpReturn
    """
    switch = block.last
    cases = pairs(switch) if switch.opcode == op.Switch and block.is_reachable else None
    if literals := [literal for literal, label in cases or () if label == switch.default]:
        yield Violation(
            f"the switch at {block} lists {literals[0]} for its default's target",
            switch,
            "names that block twice",
            help="leave the literal out, which changes nothing",
        )


def _escapes(module: Module) -> dict[Block | None, list[Use]]:
    """The uses that lie outside the construct that defines their value."""
    found = dict[Block | None, list[Use]]()
    module.once(find_shapes, module.facts)
    for use in map(module.code.use_at, escapes(module.facts)):
        found.setdefault(module.graph.block_of(use.instruction), []).append(use)
    return found


def _escaping_ids(module: Module) -> set[int]:
    return {use.id for uses in module.once(_escapes, module).values() for use in uses}


@portable_rule(repair=Remedy.SCOPE)
def portable_pointer(block: Block, module: Module) -> Violations:
    """An access chain is used only inside the construct that computes it.

    Translators keep any other such value in a variable, but a WGSL variable cannot hold a pointer.

    Example:
          %array = OpTypeArray %int %one  %array_ptr = OpTypePointer Function %array
          %entry = OpLabel  %list = OpVariable %array_ptr Function  OpBranch %head
          %head = OpLabel  %item = OpAccessChain %int_ptr %list %zero
          OpLoopMerge %done %next None  OpBranchConditional %p %next %done
          %next = OpLabel  OpBranch %head
          %done = OpLabel
        - OpStore %item %one
        + %again = OpAccessChain %int_ptr %list %zero  OpStore %again %one
          OpReturn
    """
    for use in module.once(_escapes, module).get(block, ()):
        chain = module.code.definition(use.id)
        if chain and chain.opcode in ACCESS_CHAINS and use.instruction.opcode != op.Phi:
            yield Violation(
                f"block {block} uses the pointer {module.code.show(use.id)} outside the construct "
                "that computes it",
                use.instruction,
                "uses the pointer",
                help="compute the pointer again here",
                also=[(chain, "computes it")],
            )


@portable_rule(repair=Remedy.SCOPE)
def portable_selector(block: Block, module: Module) -> Violations:
    """An unsigned selector is no phi, and is not used outside the construct that defines it.

    Tint keeps such a value in a variable, and then writes the cases as signed numbers.

    Example:
          %signed = OpTypeInt 32 1
          %entry = OpLabel  OpBranch %pick
          %pick = OpLabel  %phi = OpPhi %int %one %entry
        + %cast = OpBitcast %signed %phi
          OpSelectionMerge %done None
        - OpSwitch %phi %done 1 %a
        + OpSwitch %cast %done 1 %a
          %a = OpLabel  OpBranch %done
          %done = OpLabel  OpReturn
    """
    switch = block.last
    integer = selector_type(switch) if switch.opcode == op.Switch and block.is_reachable else None
    has_cases = integer and integer.width == 32 and not integer.words[3] and switch.words[3:]
    source = module.code.definition(switch.selector) if has_cases else None
    if source and source.opcode == op.CopyObject:
        source = module.code.definition(source.words[3])
    if source and (
        source.opcode == op.Phi or switch.selector in module.once(_escaping_ids, module)
    ):
        yield Violation(
            f"the switch at {block} selects by {module.code.show(switch.selector)}, which is "
            "unsigned and passes from one construct to another",
            switch,
            "selects by it",
            help="cast the selector to a signed integer",
        )


@portable_rule(repair="narrowing a selector takes arithmetic, and `fix` adds none")
def portable_wide_switch(block: Block, module: Module) -> Violations:
    """A switch is on 32 bits at most.

    GLSL has no wider one, and WGSL no wider integer.

    Example:
          OpCapability Int64  %long = OpTypeInt 64 0  %wide = OpSpecConstant %long 0
          %entry = OpLabel
        + %narrow = OpUConvert %int %wide
          OpSelectionMerge %done None
        - OpSwitch %wide %done 1 %a
        + OpSwitch %narrow %done 1 %a
          %a = OpLabel  OpBranch %done
          %done = OpLabel  OpReturn
    """
    integer = selector_type(block.last) if block.last.opcode == op.Switch else None
    if integer and integer.width > 32 and block.is_structurally_reachable:
        yield Violation(
            f"the switch at {block} is on {integer.width} bits",
            block.last,
            "too wide",
            help="compare the high word in a branch, and switch on the low one",
        )
