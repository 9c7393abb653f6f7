"""The subjects of the rules on uniformity: every cause of divergence that no comment accepts."""

from collections.abc import Iterator
from functools import partial

from spvcfg._analysis.uniformity import Hazard, hazards
from spvcfg._check.comments import accepted_causes, is_accepted
from spvcfg._module.module import Module

MOST_LAYERS = 8


def unaccepted_hazards(module: Module, rule: str, demands: tuple[int, ...]) -> Iterator[Hazard]:
    """The analysis gives only the nearest cause, so it runs again with those found set aside."""
    graph, has_comment = module.graph, partial(is_accepted, module, rule)
    found = hazards(demands, graph)
    if accepted := accepted_causes(module, rule) if found else set():
        found = hazards(demands, graph, accepted)
    for layer in range(1, MOST_LAYERS + 1):
        left = list(filter(None, (each.without(has_comment) for each in found)))
        for each in left:
            # A baseline must be able to tell a new access from an old one with the same index.
            is_split = module.options.has_baseline and not each.branch
            yield from each.by_instruction() if is_split else [each]
        causes = {block.number for each in left if (block := graph.block_of(each.branch))}
        if not causes or layer == MOST_LAYERS:
            return
        accepted |= causes
        found = [each for each in hazards(demands, graph, accepted, layer) if each.branch]
