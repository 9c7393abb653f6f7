"""What each branch edge does."""

from typing import Literal

from spvcfg._module.facts import NONE
from spvcfg._module.graph import SWITCH, Block, Construct, Edge
from spvcfg._native import lib

EdgeKind = Literal[
    "forward", "back", "merge", "loop-break", "switch-break", "continue", "fall-through", "illegal"
]
JUMPS = ("loop-break", "switch-break", "continue")


_EXITS: dict[int, EdgeKind] = {
    lib.CFG_OWN_MERGE: "merge",
    lib.CFG_SWITCH_BREAK: "switch-break",
    lib.CFG_LOOP_CONTINUE: "continue",
    lib.CFG_LOOP_BREAK: "loop-break",
}


def owner(edge: Edge) -> Construct | None:
    """The construct that an edge ends, by going to its merge block or continue target."""
    graph = edge.source.graph
    number = lib.cfg_ended_construct(graph.facts, edge.source.number, edge.target.number)
    return None if number == NONE else graph.construct(number)


def _switch_of_case(block: Block) -> Block | None:
    """The header of the switch that a block starts a case of."""
    header = block.structural_dominator
    is_switch = header and header.heads and header.heads.kind == SWITCH
    is_case = header and header.id in block.predecessor_ids and block is not header.merge
    return header if is_switch and is_case else None


def legal_kind(edge: Edge) -> EdgeKind:
    source, target = edge
    if edge.is_back:
        return "back"
    if source.merge is target:
        return "merge"
    if kind := _EXITS.get(lib.cfg_exit_kind(source.graph.facts, source.number, target.number)):
        return kind
    is_from_case = (
        _switch_of_case(target) not in (None, source) and source.is_structurally_reachable
    )
    return "fall-through" if is_from_case else "forward"
