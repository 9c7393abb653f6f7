"""Switch cases"""

from collections import Counter
from collections.abc import Callable, Iterator
from itertools import islice

from spvcfg._module import indexes
from spvcfg._module.boundaries import PATIENCE
from spvcfg._module.cases import FallThrough
from spvcfg._module.graph import SWITCH, Block, Edge
from spvcfg._module.indexes import Symptom
from spvcfg._module.module import Module
from spvcfg._rules.constructs import legal_exits
from spvcfg._rules.registry import (
    Bypass,
    Violation,
    Violations,
    structure_rule,
)
from spvcfg._rules.remedies import Remedy


@structure_rule(
    indexes.ODD_SWITCHES,
    "2.11.3",
    symptom=Symptom.STRAY_CASE,
    rank=180,
    says=["dominate its case construct"],
)
def switch_dominates_case(header: Block, module: Module) -> Violations:
    """A switch header dominates each of its cases.

    So an OpSwitch cannot name an enclosing loop's merge block or continue target directly: a case
    that only breaks or continues still needs a block of its own.

    Example:
          %entry = OpLabel  OpBranch %head
          %head = OpLabel  OpLoopMerge %done %next None  OpBranch %choose
          %choose = OpLabel  OpSelectionMerge %join None
        - OpSwitch %one %join 1 %done
        + OpSwitch %one %join 1 %leave
        + %leave = OpLabel  OpBranch %done
          %join = OpLabel  OpBranch %next
          %next = OpLabel  OpBranch %head
          %done = OpLabel  OpReturn
    """
    for case in module.cases(header).targets if header.is_structurally_reachable else ():
        if not header.structurally_dominates(case):
            yield Violation(
                f"the switch at {header} does not dominate its case {case}",
                header.last,
                f"names {case.short} as a case",
                also=[(case.label, f"can be reached without {header.short}")],
                help=f"name a new block that only branches to {case.short}"
                if case.is_declared
                else f"move {case.short} after the switch, and reach it by a flag",
                edge=Edge(header, case),
                bypass=None if case.is_declared else Bypass(header, case, is_structural=True),
            )


@structure_rule(
    indexes.CROSSING_EDGES,
    "2.11.3",
    symptom=Symptom.WITHIN_SWITCH,
    rank=240,
    says=["has invalid branch to block"],
)
def case_exit(edge: Edge, module: Module) -> Violations:
    """A case is left only for the start of another case, or for a place its switch may go.

    So cases cannot share a tail inside the switch. A branch that leaves the whole switch wrongly is
    reported as construct-exit. spirv-val skips blocks that only a merge edge leads to.

    Example:
          %entry = OpLabel  OpSelectionMerge %join None  OpSwitch %one %a 1 %b
        - %a = OpLabel  OpBranch %tail
        + %a = OpLabel  OpBranch %join
          %b = OpLabel  OpBranch %tail
          %tail = OpLabel  OpBranch %join
          %join = OpLabel  OpReturn
    """
    source, target = edge
    header = target.structural_dominator
    if not header or not header.heads or header.heads.kind != SWITCH or target is header.merge:
        return
    case = module.cases(header).case_of(source)
    if case and header.id not in target.predecessor_ids:
        parents = islice(target.predecessors, PATIENCE)
        other = next(
            (parent for parent in parents if not case.structurally_dominates(parent)), None
        )
        yield Violation(
            f"block {source} leaves its case for {target}, which starts no case of the switch "
            f"at {header}" + f" and is reached from {other} too" * bool(other),
            edge.branch,
            f"leaves the case at {case.short}",
            also=[
                (target.label, "shared between cases"),
                (other.last if other else None, "comes from outside that case"),
                (header.last, "the switch"),
            ],
            help=f"move {target.short} after the switch, and reach it by a flag",
            instead=legal_exits(header.heads),
            tolerated=not case.leads_to(source),
            edge=edge,
            about=target.id,
        )


def _repeats(
    falls: list[FallThrough], key: Callable[[FallThrough], Block]
) -> Iterator[tuple[FallThrough, FallThrough]]:
    """Each fall-through whose key an earlier one has, after that earlier one."""
    first: dict[Block, FallThrough] = {}
    for fall in falls:
        if first.setdefault(key(fall), fall) is not fall:
            yield first[key(fall)], fall


@structure_rule(
    indexes.ODD_SWITCHES,
    "2.11.3",
    symptom=Symptom.SHARED_FALL_THROUGH,
    rank=250,
    says=["multiple other case construct"],
)
def case_one_out(header: Block, module: Module) -> Violations:
    """A case falls through to at most one other case.

    A switch must be expressible in C, where only one case can come next.

    Example:
          %entry = OpLabel  OpSelectionMerge %join None  OpSwitch %one %join 1 %a 2 %b 3 %c
          %a = OpLabel
        - OpBranchConditional %p %b %c
        + OpBranchConditional %p %b %join
          %b = OpLabel  OpBranch %join
          %c = OpLabel  OpBranch %join
          %join = OpLabel  OpReturn
    """
    for first, fall in _repeats(module.cases(header).fall_throughs, lambda fall: fall.case):
        yield Violation(
            f"the case at {fall.case} falls through to both {first.edge.target} "
            f"and {fall.edge.target}",
            fall.edge.branch,
            f"falls through to {fall.edge.target.short}",
            also=[
                (first.edge.branch, f"falls through to {first.edge.target.short}"),
                (header.last, "the switch"),
            ],
            help="keep one fall-through, and copy the other case's code into this one",
            tolerated=not fall.is_branched_to,
            edge=fall.edge,
        )


@structure_rule(
    indexes.ODD_SWITCHES,
    "2.11.3",
    symptom=Symptom.SHARED_FALL_THROUGH,
    rank=260,
    says=["Multiple case constructs"],
)
def case_one_in(header: Block, module: Module) -> Violations:
    """At most one case falls through to any given case.

    A switch must be expressible in C, where only one case can come before.

    Example:
          %entry = OpLabel  OpSelectionMerge %join None  OpSwitch %one %default 1 %a 2 %b
          %default = OpLabel
        - OpBranch %b
        + OpBranch %join
          %a = OpLabel  OpBranch %b
          %b = OpLabel  OpBranch %join
          %join = OpLabel  OpReturn
    """
    for first, fall in _repeats(module.cases(header).fall_throughs, lambda fall: fall.edge.target):
        yield Violation(
            f"blocks {first.edge.source} and {fall.edge.source}, of two cases, "
            f"both fall through to {fall.edge.target}",
            fall.edge.branch,
            f"from the case at {fall.case.short}",
            also=[
                (first.edge.branch, f"from the case at {first.case.short}"),
                (header.last, "the switch"),
            ],
            help=f"keep one fall-through; give the other case a copy of {fall.edge.target.short}",
            tolerated=not fall.is_branched_to,
            edge=fall.edge,
        )


@structure_rule(
    indexes.ODD_SWITCHES,
    "2.11.3",
    symptom=Symptom.ODD_FALL_THROUGH,
    repair=Remedy.CASE_ORDER,
    rank=270,
    says=["does not immediately precede it"],
)
def case_order(header: Block, module: Module) -> Violations:
    """A case that falls through is listed in the OpSwitch just before the case that it falls into.

    The order of the blocks does not matter. A default that no literal names can sit anywhere, and
    falling through it counts as falling into whatever it falls into.

    Example:
          %entry = OpLabel  OpSelectionMerge %join None
        - OpSwitch %one %join 2 %b 1 %a
        + OpSwitch %one %join 1 %a 2 %b
          %a = OpLabel  OpBranch %b
          %b = OpLabel  OpBranch %join
          %join = OpLabel  OpReturn
    """
    cases = module.cases(header)
    onward = next((fall for fall in cases.fall_throughs if fall.case is cases.default), None)
    for fall in cases.fall_throughs:
        last = fall if fall.edge.target in cases.followers else onward
        if last and cases.followers.get(fall.case, {last.edge.target}) != {last.edge.target}:
            case, target = fall.case, last.edge.target
            via = "" if last is fall else f" through the default {cases.default}"
            yield Violation(
                f"block {fall.edge.source} falls through to {target}{via}, but the switch at "
                f"{header} does not list that case right after {case}",
                fall.edge.branch,
                "falls through",
                also=[(target.label, "the case that it reaches"), (header.last, "the order")],
                help=f"reorder the pairs so that {target.short} directly follows {case.short}",
                tolerated=not (fall.is_branched_to and last.is_branched_to),
                edge=fall.edge,
            )


@structure_rule(
    indexes.ODD_SWITCHES, "2.11.3", symptom=Symptom.LISTED_APART, repair=Remedy.CASE_ORDER
)
def case_labels_adjacent(header: Block, module: Module) -> Violations:
    """The pairs of an OpSwitch that name the same case are next to each other.

    They stand for `case 1: case 3:` on one body. Sorting the pairs by literal breaks this.
    spirv-val does not check it.

    Example:
          %entry = OpLabel  OpSelectionMerge %join None
        - OpSwitch %one %join 1 %a 2 %b 3 %a
        + OpSwitch %one %join 1 %a 3 %a 2 %b
          %a = OpLabel  OpBranch %join
          %b = OpLabel  OpBranch %join
          %join = OpLabel  OpReturn
    """
    for case, runs in Counter(module.cases(header).runs).items():
        if runs > 1 and case is not header.merge:
            yield Violation(
                f"the switch at {header} lists the case {case} in {runs} separate places",
                header.last,
                f"other labels come between the pairs for {case.short}",
                help=f"put all the pairs for {case.short} together; literals need not be in order",
                tolerated=True,
            )
