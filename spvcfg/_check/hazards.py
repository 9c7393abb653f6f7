"""The subjects of the rules on uniformity: every cause of divergence that no comment accepts."""

from collections.abc import Iterator
from functools import partial
from itertools import count
from typing import TYPE_CHECKING

from spvcfg._analysis.uniformity import Hazard, hazards
from spvcfg._check.comments import accepted_causes, is_accepted
from spvcfg._module.code import Instruction
from spvcfg._module.gaps import Reason
from spvcfg._module.module import Module

if TYPE_CHECKING:
    from spvcfg._analysis.clearing import Clearing

_MOST_LAYERS = 8
_WITNESSED = ("uniform-barrier", "uniform-collective")
_MOST_WITNESSES = 20


def _clearing(module: Module) -> "Clearing":
    from spvcfg._analysis.clearing import Clearing

    return Clearing(module)


def _layers(
    module: Module, rule: str, demands: tuple[int, ...], clearing: "Clearing | None"
) -> Iterator[Hazard]:
    """The analysis gives only the nearest cause, so it runs again with those found set aside."""

    def is_left_out(at: Instruction) -> bool:
        return is_accepted(module, rule, at) or bool(
            clearing and at.offset in clearing.instructions
        )

    graph, accepted = module.graph, accepted_causes(module, rule)
    accepted |= clearing.uniform_branches if clearing else set()
    found = hazards(demands, graph, accepted)
    for layer in count(1):
        left = list(filter(None, (each.without(is_left_out) for each in found)))
        if left and layer > _MOST_LAYERS:
            module.note_gap(Reason.TOO_MANY_CAUSES, left[0].at.offset, subject=rule)
            return
        for each in left:
            # A baseline must be able to tell a new access from an old one with the same index.
            is_split = module.options.has_baseline and not each.branch
            yield from each.by_instruction() if is_split else [each]
        causes = {block.number for each in left if (block := graph.block_of(each.branch))}
        if not causes:
            return
        accepted |= causes
        found = [each for each in hazards(demands, graph, accepted, layer) if each.branch]


def unaccepted_hazards(module: Module, rule: str, demands: tuple[int, ...]) -> list[Hazard]:
    if not hazards(demands, module.graph):
        return []
    clearing = module.once(_clearing, module) if rule in _WITNESSED else None
    found = list(_layers(module, rule, demands, clearing))
    if clearing and found:
        from spvcfg._analysis.divergence import add_witnesses

        add_witnesses(clearing, found[:_MOST_WITNESSES])
    return found


def cleared_hazards(module: Module, rule: str, demands: tuple[int, ...]) -> Iterator[Hazard]:
    found = hazards(demands, module.graph)
    clearing = module.once(_clearing, module) if found else None
    left = hazards(demands, module.graph, clearing.uniform_branches) if clearing else []
    shown = {
        at for each in left for at in each.offsets if clearing and at not in clearing.instructions
    }
    has_comment = partial(is_accepted, module, rule)
    for hazard in (each for each in found if not has_comment(each.branch)):
        yield from filter(None, [hazard.without(lambda at: at.offset in shown or has_comment(at))])
