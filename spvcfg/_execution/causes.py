"""The subjects of the rules on uniformity: every cause of divergence that no comment accepts."""

from collections.abc import Iterator
from functools import partial
from itertools import count

from spvcfg._execution.clearing import CLEARABLE, Clearing
from spvcfg._execution.hazards import Hazard, hazard_rows, hazards
from spvcfg._module.code import Instruction
from spvcfg._module.comments import accepted_causes, is_accepted
from spvcfg._module.gaps import Reason
from spvcfg._module.module import Module

_MOST_LAYERS = 8
_MOST_WITNESSES = 20


def _layers(
    module: Module, rule: str, demands: tuple[int, ...], clearing: Clearing | None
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


def unaccepted_hazards(demands: tuple[int, ...], module: Module, rule: str) -> list[Hazard]:
    if not hazard_rows(demands, module.graph):
        return []
    clearing = module.once(Clearing, module) if demands[0] in CLEARABLE else None
    found = list(_layers(module, rule, demands, clearing))
    if clearing and found:
        from spvcfg._execution.divergence import add_witnesses

        add_witnesses(module, found[:_MOST_WITNESSES])
    return found


def cleared_hazards(module: Module, rule: str) -> Iterator[Hazard]:
    if not (found := hazards(CLEARABLE, module.graph)):
        return
    clearing, has_comment = module.once(Clearing, module), partial(is_accepted, module, rule)
    shown = clearing.left - clearing.instructions
    for hazard in (each for each in found if not has_comment(each.branch)):
        yield from filter(None, [hazard.without(lambda at: at.offset in shown or has_comment(at))])
