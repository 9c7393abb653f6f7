"""Which constructs an edge leaves or enters, in a few steps however deep the nest."""

from collections.abc import Iterator

from spvcfg._module.graph import CASE, CONTINUE, Block, Construct, Edge

# A walk only grows this long where headers already break other rules. Giving up there keeps
# the time linear, and loses nothing but further findings in an invalid function.
PATIENCE = 32


def left_by(edge: Edge) -> Iterator[Construct]:
    """The selections, switches and loops that an edge leaves, innermost first.

    After a break or continue it goes straight on to the loop or switch concerned, because the
    constructs in between allow that exit just as the innermost does.
    """
    construct = edge.source.innermost
    for _ in range(PATIENCE):
        if construct is None:
            return
        following = construct.parent
        if edge.source in construct:
            if edge.target in construct:
                return
            if construct.kind not in (CASE, CONTINUE):
                yield construct
                owner = construct.exits.get(edge.target, construct)
                following = following if owner is construct else owner
        construct = following


def continue_constructs(block: Block) -> list[Construct]:
    """The continue constructs that hold a block, innermost first."""
    chain: list[Construct] = []
    construct = block.innermost
    if construct and construct.kind != CONTINUE:
        construct = construct.continuing
    while construct and len(chain) < PATIENCE:
        chain.append(construct)
        construct = construct.continuing
    tail_of = block.graph.maybe_construct(block.node.tail_of)
    if tail_of and tail_of not in chain:
        chain.append(tail_of)
    return [construct for construct in chain if block in construct]


def entered_by(edge: Edge) -> Iterator[Construct]:
    """The constructs that an edge enters past their first block."""
    # A header dominates its construct, so only the target's own dominator can be bypassed.
    dominator = edge.target.structural_dominator
    candidates = [dominator.heads if dominator else None, *continue_constructs(edge.target)]
    for construct in filter(None, candidates):
        is_entered = edge.target in construct and edge.source not in construct
        if is_entered and edge.target is not construct.start:
            yield construct


def holding(header: Block) -> list[Construct]:
    """The nearest constructs that hold a header but do not start at it."""
    construct = header.graph.maybe_construct(header.node.outer)
    for _ in range(PATIENCE):
        if construct and construct.kind in (CASE, CONTINUE):
            construct = construct.parent
    nearest = [construct] if construct and construct.kind not in (CASE, CONTINUE) else []
    return nearest + [c for c in continue_constructs(header) if c.start is not header]
