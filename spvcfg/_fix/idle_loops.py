"""Loops that never repeat, as `do { } while (false)`. No cycle shows them to the structurizer."""

from collections.abc import Iterator

from spvcfg._binary import op
from spvcfg._check.engine import Fault
from spvcfg._fix.job import Job
from spvcfg._fix.steps import Change, Declare, Redeclare
from spvcfg._ir.nodes import make
from spvcfg._module import indexes
from spvcfg._module.facts import NONE
from spvcfg._module.graph import LOOP, Block, Function
from spvcfg._module.indexes import Symptom
from spvcfg._module.module import Module


def _never_repeating(module: Module) -> dict[Function, list[tuple[Block, Block]]]:
    found: dict[Function, list[tuple[Block, Block]]] = {}
    for header, _ in module.suspects(indexes.ODD_HEADERS, Symptom.LATCH_COUNT):
        target = header.continue_target
        if not target or header.latch or not header.is_reachable or header.is_entry:
            continue
        is_idle = not (target.is_reachable or target.successors or target.merge_of)
        if is_idle and target.continue_of is header:
            found.setdefault(header.function, []).append((header, target))
    return found


def may_close(module: Module) -> bool:
    return bool(module.symptoms & Symptom.LATCH_COUNT and module.once(_never_repeating, module))


def close(job: Job, faults: list[Fault]) -> None:
    """Even an unreachable continue target holds the back edge."""
    loops = job.module.once(_never_repeating, job.module).get(job.old, ())
    for header, target in loops:
        job.rewriter.replace(job.rewriter.at(target.last), make(op.Branch, header.id))
        job.did(Change.CLOSE_LOOP, target.id, header.id)
    if loops:
        job.rewriter.mend_phis()


def _dead_back_edges(function: Function) -> Iterator[tuple[Block, Block, Block]]:
    """Each one's header and latch, and the next block, which is where a compiler ends the loop."""
    graph, preorder = function.graph, function.graph.preorder(is_structural=False)
    for number in (each for each in function.block_numbers[:-1] if preorder[each] == NONE):
        latch, end = graph.block(number), graph.block(number + 1)
        targets = [each for each in latch.first_successors(3) if each is not end]
        for header in targets if len(targets) == 1 and latch.last.opcode != op.Switch else ():
            if header.number < number and header.last.opcode != op.Switch and header.dominates(end):
                yield header, latch, end


def _is_bare_fork(block: Block) -> bool:
    targets = [] if block.merge else block.first_successors(2)
    return len(targets) == 2 and not any(target.is_declared for target in targets)


def _lacks_its_header(end: Block) -> bool:
    """Whether a bare fork goes there, or branches from different constructs join there."""
    earlier = (each for each in end.predecessors if each.number < end.number)
    sources = [each for each in earlier if each.is_structurally_reachable]
    is_left_for = any(map(_is_bare_fork, sources)) or len({each.innermost for each in sources}) > 1
    return is_left_for and not end.is_declared and not end.is_switch_target


def may_declare(module: Module) -> bool:
    """Whether a dead block that is not the last branches back."""
    graph, preorder = module.graph, module.graph.preorder(is_structural=False)[:-1]
    dead = [number for number, place in enumerate(preorder) if place == NONE]
    return any(min(graph.successors.of(number), default=number) < number for number in dead)


def declare(job: Job, faults: list[Fault]) -> None:
    """The dead back edge still shows a loop that has lost its OpLoopMerge, or its merge block."""
    found = _dead_back_edges(job.old) if job.module.settings.is_shader else ()
    loops = {header: (latch, end) for header, latch, end in found if _lacks_its_header(end)}
    for header, (latch, end) in loops.items():
        merge = header.merge
        if not merge and not latch.is_structurally_reachable:
            declaration = make(op.LoopMerge, end.id, latch.id, 0)
            job.rewriter.insert_before(job.rewriter.at(header.last), declaration)
            job.took(Declare(0, header.id, LOOP, end.id, latch.id))
        elif merge and merge.number < latch.number and header.continue_target is latch:
            job.rewriter.set_word(job.rewriter.at(header.declaration), 1, end.id)
            job.took(Redeclare(header.id, LOOP, False, merge.id, end.id))
