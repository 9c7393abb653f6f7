"""What each branch edge does."""

from typing import Literal

from spvcfg._module.graph import CONTINUE, LOOP, SWITCH, Block, Construct, Edge

EdgeKind = Literal[
    "forward", "back", "merge", "loop-break", "switch-break", "continue", "fall-through", "illegal"
]
JUMPS = ("loop-break", "switch-break", "continue")


def _around(source: Block, header: Block | None) -> Construct | None:
    """A header's construct if it holds the source, or else its continue construct if that does."""
    if not header or not header.heads or source in header.heads:
        return header.heads if header else None
    inner = source.innermost
    ending = inner if inner and inner.kind == CONTINUE else inner and inner.continuing
    return ending if ending and ending.header is header else None


def owner(edge: Edge) -> Construct | None:
    """The construct that an edge ends, by going to its merge block or continue target."""
    source, target = edge
    return _around(source, target.merge_of) or _around(source, target.continue_of)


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
    ended = owner(edge)
    if ended and ended.header.merge is not target:
        return "continue"
    if ended:
        is_loop = ended.kind in (LOOP, CONTINUE)
        return "loop-break" if is_loop else "switch-break" if ended.kind == SWITCH else "merge"
    is_from_case = (
        _switch_of_case(target) not in (None, source) and source.is_structurally_reachable
    )
    return "fall-through" if is_from_case else "forward"
