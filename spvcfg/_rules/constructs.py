"""Entering and leaving constructs"""

from itertools import islice

from spvcfg._binary import op
from spvcfg._module import indexes
from spvcfg._module.boundaries import PATIENCE, continue_constructs, entered_by, holding, left_by
from spvcfg._module.graph import CASE, LOOP, Block, Construct, Edge
from spvcfg._module.indexes import Symptom
from spvcfg._module.module import Module
from spvcfg._rules.registry import (
    Bypass,
    Violation,
    Violations,
    structure_rule,
)


def _role(block: Block) -> str:
    if block.merge_of:
        return f"the merge block of {block.merge_of.short}"
    if block.continue_of:
        return f"the continue target of {block.continue_of.short}"
    return "the target"


def legal_exits(construct: Construct) -> dict[Block, str]:
    """Where a branch from a construct may go, each place with what going there means."""

    def meaning(target: Block, owner: Construct) -> str:
        if target is owner.header.merge:
            return f"to leave the {owner.kind.replace('continue', 'loop')}"
        return "to repeat the loop" if target is owner.header else "to continue"

    return {target: meaning(target, owner) for target, owner in construct.exits.items()}


def _intrusion(construct: Construct, target: Block) -> Bypass | None:
    """A target laid out in the midst of a construct was meant to be in it: who else goes there?"""
    header, merge = construct.header, construct.header.merge
    if merge and header.number < target.number < merge.number:
        return None if header.structurally_dominates(target) else Bypass(header, target, True)
    return None


@structure_rule(
    indexes.CROSSING_EDGES,
    "2.11.3",
    symptom=Symptom.LEAVES,
    rank=230,
    says=["not via a structured exit"],
)
def construct_exit(edge: Edge, module: Module) -> Violations:
    """A branch leaves a selection, switch or loop only by a structured exit.

    Those are the construct's own merge block; the merge block or continue target of the nearest
    loop; and, from a selection, the merge block of the nearest switch if no loop lies between.
    So there is no break or continue over two levels, no jump to an outer selection's merge block,
    and no fall-through from inside a nested construct. To get further, set a flag, take one exit,
    and test the flag there.

    Example:
          %entry = OpLabel  OpBranch %outer
          %outer = OpLabel  OpLoopMerge %outer_done %outer_next None  OpBranch %inner
          %inner = OpLabel  OpLoopMerge %inner_done %inner_next None  OpBranch %body
          %body = OpLabel
        - OpBranchConditional %p %outer_done %inner_next
        + OpBranchConditional %p %inner_done %inner_next
          %inner_next = OpLabel  OpBranch %inner
          %inner_done = OpLabel  OpBranchConditional %p %outer_done %outer_next
          %outer_next = OpLabel  OpBranch %outer
          %outer_done = OpLabel  OpReturn
    """
    source, target = edge
    refusing = next((c for c in left_by(edge) if target not in c.exits), None)
    if not refusing:
        return
    # A bad break sits in an `if`, but it is the loop or switch that people think of.
    wider = (c for c in (refusing.loop, refusing.switch) if c and source in c and target not in c)
    broken = next((c for c in wider if target not in c.exits), refusing)
    innermost = source.innermost if source.innermost and source.innermost.kind != CASE else None
    is_case = edge.branch.opcode == op.Switch
    yield Violation(
        f"block {source} leaves {broken} for {target}, but not via a structured exit",
        edge.branch,
        f"leaves the {broken.kind}",
        also=[
            (target.label, _role(target)),
            (broken.header.declaration, f"the {broken.kind} that it leaves"),
        ],
        help="leave by the merge block, and carry the jump on in a flag that is tested there",
        instead={} if is_case else legal_exits(innermost or refusing),
        edge=edge,
        bypass=_intrusion(refusing, target),
    )


@structure_rule(
    indexes.CROSSING_EDGES,
    "2.11.3",
    symptom=Symptom.LEAVES_CONTINUE,
    rank=190,
    says=["exits the continue"],
)
def continue_exit(edge: Edge, module: Module) -> Violations:
    """A continue construct is left only for its loop's header or merge block.

    Its last block either repeats the loop or ends it, like the test of a do-while, and so is
    not the header of a selection or switch.

    Example:
          %entry = OpLabel  OpSelectionMerge %join None  OpBranchConditional %p %head %join
          %head = OpLabel  OpLoopMerge %done %next None  OpBranch %next
          %next = OpLabel
        - OpBranchConditional %p %head %join
        + OpBranchConditional %p %head %done
          %done = OpLabel  OpBranch %join
          %join = OpLabel  OpReturn
    """
    source, target = edge
    left = [c for c in continue_constructs(source) if target not in c]
    broken = next((c for c in left if target not in c.exits), None)
    own = source.heads if source.heads is source.innermost else None
    if left and not broken and own and own.kind != LOOP and target not in own.exits:
        yield Violation(
            f"block {source} ends {left[0]}, so it cannot also head a {own.kind}",
            edge.branch,
            f"leaves the continue construct from inside the {own.kind}",
            also=[(source.declaration, f"opens a {own.kind}")],
            help="remove the OpSelectionMerge: a branch that repeats or ends a loop needs none",
            edge=edge,
        )
    if broken:
        yield Violation(
            f"block {source} leaves {broken} for {target}, but not via a structured exit",
            edge.branch,
            "leaves the continue construct",
            also=[(target.label, _role(target)), (broken.header.declaration, "its loop")],
            help="continue at a new block just before the back edge, so that this is in the body",
            instead=legal_exits(broken) if source is broken.header.latch else {},
            edge=edge,
        )


@structure_rule(
    indexes.CROSSING_EDGES,
    "2.11.3",
    symptom=Symptom.ENTERS,
    rank=210,
    says=["construct, but not to the"],
)
def construct_entry(edge: Edge, module: Module) -> Violations:
    """A branch enters a construct only at its first block.

    Code cannot be shared between the inside of a construct and what comes after it. Branches from
    dead blocks are exempt.

    Example:
          %entry = OpLabel  OpSelectionMerge %join None  OpBranchConditional %p %early %join
          %early = OpLabel  OpReturn
          %join = OpLabel
        - OpBranch %early
        + OpReturn
    """
    source, target = edge
    construct = next(entered_by(edge), None) if source.is_structurally_reachable else None
    if construct:
        yield Violation(
            f"block {source} branches to {target}, in the middle of {construct}",
            edge.branch,
            f"comes from outside the {construct.kind}",
            also=[
                (target.label, f"inside the {construct.kind}"),
                (construct.header.declaration, f"the {construct.kind} is declared here"),
            ],
            help=f"give {source.short} its own copy of {target.short}, or move that block "
            "out of the construct",
            edge=edge,
        )


def _follows_merge(header: Block) -> bool:
    return header.merge is not None and header.merge.structurally_dominates(header)


def _continuing_loops(module: Module) -> dict[Block | None, list[Block]]:
    """The odd loop headers, by continue target. Any other is, or immediately dominates, its own."""
    loops: dict[Block | None, list[Block]] = {}
    for header in module.subjects(indexes.ODD_HEADERS):
        loops.setdefault(header.continue_target, []).append(header)
    return loops


@structure_rule(
    indexes.CROSSING_EDGES,
    "2.11.3",
    symptom=Symptom.TO_CONTINUE,
    rank=200,
    says=["in the associated loop construct"],
)
def continue_entry(edge: Edge, module: Module) -> Violations:
    """Only the body of a loop branches to its continue target.

    Back edges, branches from dead blocks and loops of one block are exempt. spirv-val skips every
    loop whose header is its continue target.

    Example:
          %entry = OpLabel  OpBranch %head
          %head = OpLabel  OpLoopMerge %done %next None  OpBranchConditional %p %next %done
          %next = OpLabel  OpBranch %head
          %done = OpLabel
        - OpBranch %next
        + OpReturn
    """
    source, target = edge
    if not source.is_structurally_reachable or not target.continue_of or edge.is_back:
        return
    odd = islice(module.once(_continuing_loops, module).get(target, ()), PATIENCE)
    for header in dict.fromkeys([*odd, target.structural_dominator or target, target]):
        # A loop that comes after its own merge block has no body, and a finding that says so.
        if header.continue_target is not target or _follows_merge(header):
            continue
        is_single_block = header is target and header.latch in (header, None)
        if header.heads and source not in header.heads and not is_single_block:
            yield Violation(
                f"block {source} branches to the continue target {target} "
                f"from outside the loop at {header}",
                edge.branch,
                "is not in the loop's body",
                also=[(target.label, _role(target)), (header.declaration, "the loop")],
                help="a loop of several blocks needs a continue target other than its header"
                if header is target
                else "give the loop a continue target that only its body branches to",
                instead={} if header is target else {header: "to enter the loop"},
                tolerated=header is target,
                edge=edge,
            )


@structure_rule(
    indexes.ODD_HEADERS,
    "2.11.3",
    symptom=Symptom.MERGES_OUTSIDE,
    rank=220,
    blames_header=True,
    says=["but it'?s merge block"],
)
def nested_merge(header: Block, module: Module) -> Violations:
    """A construct that holds a header holds that header's merge block too.

    Constructs nest; they never overlap. The classic case is an `if` that ends a loop's body and
    merges at the continue target.

    Example:
          %entry = OpLabel  OpBranch %head
          %head = OpLabel  OpLoopMerge %done %next None  OpBranch %test
          %test = OpLabel
        - OpSelectionMerge %next None  OpBranchConditional %p %done %next
        + OpSelectionMerge %join None  OpBranchConditional %p %done %join
        + %join = OpLabel  OpBranch %next
          %next = OpLabel  OpBranch %head
          %done = OpLabel  OpReturn
    """
    merge = header.merge
    outer = merge and next((c for c in holding(header) if merge not in c), None)
    if merge and outer:
        yield Violation(
            f"header {header} is inside {outer}, but its merge block {merge} is not",
            header.declaration,
            f"merges outside the {outer.kind}",
            also=[
                (merge.label, f"outside the {outer.kind}"),
                (outer.header.declaration, f"the enclosing {outer.kind}"),
            ],
            help=f"give {header.short} a merge block inside the {outer.kind}",
            bypass=_intrusion(outer, merge),
            labels=[merge.id],
        )
