"""Headers, merge blocks and back edges"""

from itertools import islice

from spvcfg._base.text import listed
from spvcfg._binary import op
from spvcfg._module import indexes
from spvcfg._module.boundaries import PATIENCE
from spvcfg._module.code import Instruction
from spvcfg._module.graph import CONTINUE, Block, Edge
from spvcfg._module.indexes import Symptom
from spvcfg._module.module import Module
from spvcfg._native import lib
from spvcfg._rules.phrases import ALLOWED, in_block
from spvcfg._rules.registry import (
    Applies,
    Bypass,
    Violation,
    Violations,
    rule,
    structure_rule,
)
from spvcfg._rules.remedies import Remedy


def _holds_loop_merge(block: Block) -> bool:
    return block.holds(op.LoopMerge)


def _ending(block: Block) -> str:
    """For a sentence about a block that leads nowhere."""
    return "" if block.first_successors(1) else f", which ends in {block.last.name}"


def _first_declarations(module: Module) -> dict[tuple[object, int], Instruction]:
    merges = sorted(module.subjects(indexes.SHARED_MERGES), key=lambda merge: merge.offset)
    return {(module.graph.function_of(m), m.merge_block): m for m in reversed(merges)}


@rule(
    indexes.SHARED_MERGES,
    "2.11.1",
    repair=Remedy.STRUCTURE,
    rank=130,
    blames_header=True,
    says=["already a merge block"],
)
def merge_unique(merge: Instruction, module: Module) -> Violations:
    """No two headers have the same merge block.

    Each construct needs a place of its own where its invocations reconverge. When constructs end
    together, give the inner one a block that only branches on.

    Example:
          %entry = OpLabel  OpSelectionMerge %join None  OpBranchConditional %p %inner %join
          %inner = OpLabel
        - OpSelectionMerge %join None  OpBranchConditional %p %then %join
        - %then = OpLabel  OpBranch %join
        + OpSelectionMerge %inner_join None  OpBranchConditional %p %then %inner_join
        + %then = OpLabel  OpBranch %inner_join
        + %inner_join = OpLabel  OpBranch %join
          %join = OpLabel  OpReturn
    """
    graph, target = module.graph, merge.merge_block
    first = module.once(_first_declarations, module)[graph.function_of(merge), target]
    header, rival = graph.block_of(merge), graph.block_of(first)
    if header and rival and first.offset != merge.offset:
        yield Violation(
            f"headers {rival} and {header} both have {module.code.show(target)} as merge block",
            merge,
            "declares it again",
            also=[(first, "declares it first")],
            help="give the inner one a merge block of its own",
            labels=[target],
        )


@rule(
    indexes.ODD_MERGES,
    "2.11.1",
    symptom=Symptom.MERGES_AT_HEADER,
    repair=Remedy.STRUCTURE,
    rank=110,
    blames_header=True,
    says=["Merge Block may not be the block"],
)
def loop_merge_not_header(merge: Instruction, module: Module) -> Violations:
    """A loop's merge block is not its header.

    The merge block is where control goes after the loop. Even an endless loop has one.

    Example:
          %entry = OpLabel  OpBranch %head
          %head = OpLabel
        - OpLoopMerge %head %next None
        + OpLoopMerge %done %next None
          OpBranch %next
          %next = OpLabel  OpBranch %head
        + %done = OpLabel  OpUnreachable
    """
    header = module.graph.block_of(merge)
    if merge.opcode == op.LoopMerge and header and merge.merge_block == header.id:
        yield Violation(
            f"loop header {header} is its own merge block",
            merge,
            "the first operand is the merge block",
            help="name the block after the loop; if the loop never ends, one with OpUnreachable",
            labels=[header.id],
        )


@rule(
    indexes.ODD_MERGES,
    "2.11.1",
    symptom=Symptom.MERGES_AT_CONTINUE,
    repair=Remedy.STRUCTURE,
    rank=120,
    blames_header=True,
    says=["Merge Block and Continue Target must"],
)
def loop_merge_not_continue(merge: Instruction, module: Module) -> Violations:
    """A loop's merge block is not its continue target.

    One leaves the loop and the other repeats it, so no block can be both.

    Example:
          %entry = OpLabel  OpBranch %head
          %head = OpLabel
        - OpLoopMerge %next %next None
        + OpLoopMerge %done %next None
          OpBranch %next
          %next = OpLabel  OpBranch %head
        + %done = OpLabel  OpUnreachable
    """
    if merge.opcode == op.LoopMerge and merge.merge_block == merge.continue_target:
        yield Violation(
            f"{in_block(merge, module)} names {module.code.show(merge.merge_block)} as both merge "
            "block and continue target",
            merge,
            "these must differ",
            help="use one block that leads back to the header, and another for after the loop",
            labels=[merge.merge_block],
        )


@structure_rule(
    indexes.ODD_BACK_EDGES,
    "2.11.1",
    applies=Applies.SHADER,
    rank=170,
    blames_header=True,
    says=["between a block and a loop header"],
)
def back_edge_target(edge: Edge, module: Module) -> Violations:
    """A back edge goes to a loop header.

    Every cycle is a declared loop, and the OpLoopMerge is in the very block that the back edge
    returns to. spirv-val asks this of dead code too, where the specification does not.

    Example:
          %entry = OpLabel  OpBranch %top
          %top = OpLabel
        + OpLoopMerge %done %next None
          OpBranch %next
          %next = OpLabel  OpBranch %top
          %done = OpLabel  OpUnreachable
    """
    source, target = edge
    if edge.is_back and not target.is_loop_header:
        continuing = (
            source.innermost if source.innermost and source.innermost.kind == CONTINUE else None
        )
        loop = continuing.header if continuing and not continuing.header.latch else None
        is_overruled = module.once(_holds_loop_merge, target)
        fault = "whose OpLoopMerge is not last" if is_overruled else "which has no OpLoopMerge"
        fault = f"but its loop's OpLoopMerge is in {loop}" if loop else fault
        fault = "a continue target" if target.continue_of and not source.is_reachable else fault
        yield Violation(
            f"block {source} branches back to {target}, {fault}",
            edge.branch,
            "this closes a cycle",
            also=[
                (target.label, "is no loop header"),
                (loop.declaration if loop else None, "the loop"),
            ],
            help="give the cycle one entry, and put its OpLoopMerge there",
            instead={loop: "to repeat the loop"} if loop else {},
            note="" if source.is_structurally_reachable else f"these blocks are dead: {ALLOWED}",
            edge=edge,
        )


@structure_rule(
    indexes.ODD_HEADERS,
    "2.11.1",
    symptom=Symptom.LATCH_COUNT,
    rank=280,
    blames_header=True,
    says=["the standard requires exactly one"],
)
def one_back_edge(header: Block, module: Module) -> Violations:
    """Exactly one block branches back to a loop's header.

    A `continue` goes to the continue target, not to the header. A loop that never repeats still
    has its back edge, in a continue target that nothing branches to.

    Example:
          %entry = OpLabel  OpBranch %head
          %head = OpLabel  OpLoopMerge %done %next None  OpBranch %done
          %next = OpLabel
        - OpUnreachable
        + OpBranch %head
          %done = OpLabel  OpReturn
    """
    target = header.continue_target
    if not target or not header.is_structurally_reachable or header.node.latch_count == 1:
        return
    if header.latch:
        extra = list(islice((latch for latch in header.latches if latch is not header.latch), 5))
        yield Violation(
            f"the loop at {header} has {header.node.latch_count} back edges, "
            f"from {listed([*extra, header.latch])}",
            extra[0].last,
            "a surplus back edge",
            also=[(header.declaration, "the loop"), (header.latch.last, "another back edge")],
            help="send them all to one new block that branches back, and continue there",
            instead={target: "to continue"},
            edge=Edge(extra[0], header),
        )
    elif not header.structurally_dominates(target) or any(
        map(target.structurally_dominates, islice(header.predecessors, PATIENCE))
    ):
        yield Violation(
            f"no branch closes the loop at {header}, since its continue target {target} "
            "can be reached from outside",
            header.declaration,
            "declares a loop",
            also=[(target.label, f"can be reached without {header.short}")],
            help="give the loop a continue target of its own, which only its body branches to",
            labels=[target.id],
        )
    else:
        yield Violation(
            f"the loop at {header} has no back edge from its continue target {target}"
            + _ending(target),
            header.declaration,
            "declares a loop",
            also=[(target.last, f"never leads back to {header.short}")],
            help="put the OpLoopMerge in the block that the back edge goes to, if there is one"
            if target.first_successors(1)
            else f"move the {target.last.name} into the loop's body, and continue at a new block",
            labels=[target.id],
        )


@structure_rule(
    indexes.ODD_HEADERS,
    "2.11.1",
    symptom=Symptom.STRAY_MERGE,
    rank=300,
    blames_header=True,
    says=[
        "not (strictly )?(structurally )?dominate the merge block",
        "does not strictly structurally dominate",
    ],
)
def header_dominates_merge(header: Block, module: Module) -> Violations:
    """A header strictly dominates its merge block, counting merge and continue edges as paths.

    The merge block is where the invocations that passed the header reconverge, so nothing else may
    arrive there. That also rules out merging at an enclosing loop's continue target.

    Example:
          %entry = OpLabel  OpSelectionMerge %join None
        - OpBranchConditional %p %inner %inner_join
        + OpBranchConditional %p %inner %join
          %inner = OpLabel  OpSelectionMerge %inner_join None  OpSwitch %one %inner_join
          %inner_join = OpLabel  OpBranch %join
          %join = OpLabel  OpReturn
    """
    merge = header.merge
    if merge is header:
        message = f"header {header} is its own merge block"
    elif merge and merge.is_structurally_reachable and not header.structurally_dominates(merge):
        message = f"header {header} does not dominate its merge block {merge}"
    else:
        return
    yield Violation(
        message,
        header.declaration,
        f"declares {merge.short} as its merge block",
        also=[(merge.label, f"can be reached without {header.short}")] * (merge is not header),
        help=f"give {header.short} a merge block of its own, which only its construct branches to",
        tolerated=not header.is_structurally_reachable,
        labels=[merge.id],
        bypass=None if merge is header else Bypass(header, merge, is_structural=True),
    )


@structure_rule(
    indexes.ODD_HEADERS,
    "2.11.1",
    symptom=Symptom.STRAY_CONTINUE,
    rank=290,
    blames_header=True,
    says=["may be a bug in the validator"],
)
def header_dominates_continue(header: Block, module: Module) -> Violations:
    """A loop's header dominates its continue target, counting merge and continue edges as paths.

    So two loops never share a continue target. spirv-val has no such check. It accepts the loop if
    there is exactly one back edge and the continue target dominates it, and then this is a warning.
    Otherwise it rejects the loop for its back edge, and this is an error.

    Example:
          %entry = OpLabel  OpBranch %head
          %head = OpLabel  OpLoopMerge %done %next None  OpBranch %next
          %next = OpLabel  OpBranchConditional %p %head %done
          %done = OpLabel  OpReturn
        - %dead = OpLabel  OpLoopMerge %after %next None  OpBranch %after
        - %after = OpLabel  OpReturn
    """
    target, latch = header.continue_target, header.latch
    if target and target.is_structurally_reachable and not header.structurally_dominates(target):
        is_closed = latch and header.node.latch_count == 1 and target.structurally_dominates(latch)
        yield Violation(
            f"loop header {header} does not dominate its continue target {target}",
            header.declaration,
            f"declares {target.short} as its continue target",
            also=[(target.label, f"can be reached without {header.short}")],
            help="give the loop a continue target of its own, which only its body branches to",
            tolerated=bool(is_closed),
            labels=[target.id],
            bypass=Bypass(header, target, is_structural=True),
        )


@structure_rule(
    indexes.ODD_HEADERS,
    "2.11.1",
    symptom=Symptom.STRAY_LATCH,
    rank=310,
    blames_header=True,
    says=["dominate the back-edge block"],
)
def continue_dominates_back_edge(header: Block, module: Module) -> Violations:
    """A loop's continue target dominates the block that holds the back edge.

    Every iteration ends through the continue target.

    Example:
          %entry = OpLabel  OpBranch %head
          %head = OpLabel  OpLoopMerge %done %next None  OpBranchConditional %p %body %done
          %body = OpLabel
        - OpBranch %head
        - %next = OpLabel  OpUnreachable
        + OpBranch %next
        + %next = OpLabel  OpBranch %head
          %done = OpLabel  OpReturn
    """
    target, latch = header.continue_target, header.latch
    if (
        target
        and latch
        and target.is_structurally_reachable
        and not target.structurally_dominates(latch)
    ):
        yield Violation(
            f"the back edge from {latch} to {header} can be reached without passing "
            f"the continue target {target}",
            latch.last,
            "the back edge",
            also=[(target.label, "the continue target"), (header.declaration, "the loop")],
            help=f"continue at a new block between {latch.short} and {header.short}",
            bypass=Bypass(target, latch, is_structural=True),
        )


def _escape(target: Block, latch: Block) -> Block:
    """Follow the blocks that the latch does not post-dominate, to where they leave."""
    block, passed = target, set[Block]()
    while block not in passed and len(passed) < PATIENCE:
        passed.add(block)
        parents = [
            b
            for b in [*block.first_successors(PATIENCE), block.merge]
            if b and not latch.structurally_post_dominates(b)
        ]
        if not parents or (block.is_loop_header and block.continue_target is target):
            break
        if not all(map(target.structurally_dominates, parents)):
            break
        block = next((each for each in parents if each not in passed), block)
    return block


@structure_rule(
    indexes.ODD_HEADERS,
    "2.11.1",
    symptom=Symptom.AVOIDED_LATCH,
    rank=320,
    blames_header=True,
    says=["post dominated by"],
)
def back_edge_postdominates(header: Block, module: Module) -> Violations:
    """Every path from a loop's continue target leads to the block that holds the back edge.

    So no return, kill, OpUnreachable or early break lies between them. It also means that only a
    loop of one block can be its own continue target.

    Example:
          %entry = OpLabel  OpBranch %head
          %head = OpLabel
        - OpLoopMerge %done %head None
        + OpLoopMerge %done %latch None
          OpBranchConditional %p %latch %done
          %latch = OpLabel  OpBranch %head
          %done = OpLabel  OpReturn
    """
    target, latch = header.continue_target, header.latch
    if (
        not target
        or not latch
        or not target.is_structurally_reachable
        or not target.structurally_dominates(latch)
    ):
        return
    if latch.structurally_post_dominates(target):
        return
    if target is header:
        yield Violation(
            f"the loop at {header} has its header as continue target, "
            f"but its back edge is in another block, {latch}",
            header.declaration,
            "only a loop of one block continues at its header",
            also=[(latch.last, "the back edge")],
            labels=[target.id],
            help=f"continue at a new block between {latch.short} and {header.short}",
        )
        return
    escape = _escape(target, latch)
    inner = escape.merge_of if not escape.is_reachable else None
    if inner and inner.is_loop_header:  # which is all that leads to its merge block
        escape, fault = inner, "holds an endless loop"
    else:
        fault = (
            "holds an endless loop" if escape.node.roles & lib.CFG_INVENTED_EXIT else "can be left"
        )
    yield Violation(
        f"the loop at {header} {fault} at {escape}{_ending(escape)}, "
        f"between its continue target {target} "
        f"and its back edge in {latch}",
        escape.last,
        f"from here control may never reach {latch.short}",
        also=[(latch.last, "the back edge"), (header.declaration, "the loop")],
        help=f"continue at a new block between {latch.short} and {header.short}",
    )


def _first_named(block: Block) -> int:
    """The rank of the first fork, in spirv-val's order, that names a block."""
    forks = (parent for parent in block.predecessors if parent.last.opcode != op.Branch)
    return min(fork.rank for fork in forks)


def _is_known(target: Block, fork: Block, module: Module) -> bool:
    is_declared_by_now = target.node.declared_rank <= fork.rank
    return is_declared_by_now or module.once(_first_named, target) < fork.rank


@structure_rule(
    indexes.UNMERGED_FORKS,
    "2.16.2",
    applies=Applies.SHADER,
    rank=330,
    says=["Selection must be structured"],
)
def selection_structured(fork: Block, module: Module) -> Violations:
    """A conditional branch has an OpSelectionMerge, unless it is a break or a continue.

    Without one, one of its targets must be a merge block or continue target. A loop header's
    OpLoopMerge does not count. spirv-val also lets it pass in dead code, and when an earlier
    conditional branch or switch named one of its targets.

    Example:
          %entry = OpLabel
        + OpSelectionMerge %join None
          OpBranchConditional %p %then %join
          %then = OpLabel  OpBranch %join
          %join = OpLabel  OpReturn
    """
    targets, merge = fork.successors, fork.merge_instruction
    if fork.last.opcode != op.BranchConditional or len(targets) < 2:
        return
    if merge and merge.opcode == op.SelectionMerge:
        return
    is_exit = any(target.is_declared for target in targets)
    passes = not fork.is_structurally_reachable or any(
        _is_known(target, fork, module) for target in targets
    )
    if not (is_exit and passes):
        forks = f"{fork} forks to {listed(targets)}"
        yield Violation(
            f"loop header {forks}, both inside its loop"
            if merge
            else f"block {forks} without an OpSelectionMerge",
            fork.last,
            "neither target is known here as a merge block or continue target",
            also=[(merge, "a block can head only one construct")] if merge else [],
            help="move the branch to a new block, and declare a selection there"
            if merge
            else "declare a selection here, with a merge block that only it leads to",
            tolerated=passes,
            note=f"a target is declared only further on: {ALLOWED}" if is_exit else "",
        )


@structure_rule(
    indexes.UNMERGED_FORKS,
    "2.16.2",
    applies=Applies.SHADER,
    rank=160,
    says=["OpSwitch must be preceded by"],
)
def switch_structured(fork: Block, module: Module) -> Violations:
    """An OpSwitch always has an OpSelectionMerge.

    That holds even if it has only a default. spirv-val does not look at dead code.

    Example:
          %entry = OpLabel
        + OpSelectionMerge %join None
          OpSwitch %one %join
          %join = OpLabel  OpReturn
    """
    if fork.last.opcode == op.Switch and not fork.merge_instruction:
        yield Violation(
            f"the OpSwitch of block {fork} has no OpSelectionMerge",
            fork.last,
            "has no merge block",
            help="declare its merge block, which only the switch may lead to",
            tolerated=not fork.is_structurally_reachable,
        )
