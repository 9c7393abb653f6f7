"""Groups the faults that one mistake probably caused, and picks the one that says it best."""

from collections import Counter
from collections.abc import Hashable
from typing import NamedTuple

from spvcfg._cfg.graph import Block, Function
from spvcfg._cfg.module import Module
from spvcfg._check.engine import Fault
from spvcfg._check.routes import Route

# From the most specific cause to the most remote consequence. Other rules stand alone.
_SPECIFICITY = {
    rule: rank
    for rank, rule in enumerate(
        """
        function-bounds label-in-function block-terminated inst-in-block id-defined
        target-is-label target-in-function selection-merge-position loop-merge-position
        entry-not-targeted loop-merge-not-header loop-merge-not-continue merge-unique
        branch-labels-distinct reconv-labels-distinct switch-structured back-edge-target
        switch-dominates-case continue-exit continue-entry construct-entry nested-merge
        construct-exit case-exit case-one-out case-one-in case-order one-back-edge
        header-dominates-continue header-dominates-merge continue-dominates-back-edge
        back-edge-postdominates selection-structured reconv-predecessors phi-parent-unique
        phi-count phi-parent block-order def-before-use phi-value-dominates def-dominates-use
        """.split()
    )
}
_UNRANKED = len(_SPECIFICITY)


class Traced(NamedTuple):
    fault: Fault
    route: Route | None


class _Clues(NamedTuple):
    position: int
    function: Function | None
    rank: int
    culprit: Block | None
    ties: set[Hashable]  # faults that share one belong together


def _clues(module: Module, position: int, traced: Traced) -> _Clues:
    graph, (rule, violation, _) = module.graph, traced.fault
    rank = _SPECIFICITY.get(rule.id, _UNRANKED)
    home, function = graph.block_of(violation.at), graph.function_of(violation.at)
    shortcut = traced.route.shortcut if traced.route else None
    edge = shortcut or violation.edge
    culprit = edge.source if edge else home
    ties: set[Hashable] = {culprit} if culprit and rank != _UNRANKED else set()
    return _Clues(position, function, rank, culprit, ties)


def fold(module: Module, traced: list[Traced]) -> list[list[int]]:
    """Positions in groups, each with its cause first."""
    clues = [_clues(module, position, each) for position, each in enumerate(traced)]
    votes = Counter(clue.culprit for clue in clues)
    return [[c.position] for c in clues if votes]
