"""Repairs of phis' pairs, and of values that do not reach their uses."""

from collections.abc import Iterable

from spvcfg._base.text import listed
from spvcfg._binary import op
from spvcfg._check.engine import Fault
from spvcfg._fix.job import Job
from spvcfg._fix.steps import Carry, Change
from spvcfg._ir.decorations import decorate_phis
from spvcfg._ir.nodes import Block, Instruction, make_phi
from spvcfg._ir.ssa import Operand, mend_values
from spvcfg._module import graph as cfg


def _invents(job: Job, values: Iterable[int]) -> str:
    return f"it invents a value of {listed(map(job.show, values))} for a path that has none"


def _heir(job: Job, stale: int, missing: list[cfg.Block], block: cfg.Block) -> cfg.Block | None:
    """When a parent is split, or gains a construct, the last block of it takes its place."""
    old = job.module.graph.block_named(stale)
    is_only = block.predecessor_count == 1
    if not old or old.function is not block.function or old.dominates(block) != is_only:
        return None
    heirs = [parent for parent in missing[:2] if old.dominates(parent)]
    return heirs[0] if len(heirs) == 1 else None


def _forwards(parent: cfg.Block, stale: dict[int, int]) -> bool:
    """Whether it has been put between a phi and some of the parents that the phi still names."""
    is_plain = parent.last.opcode == op.Branch and parent.predecessor_count > 0
    return is_plain and parent.predecessor_ids <= stale.keys()


def _joined(job: Job, phi: Instruction, parent: cfg.Block, values: dict[int, int]) -> int:
    value, *others = set(values.values())
    if others:
        value, pairs = job.rewriter.new_id(), [(each, label) for label, each in values.items()]
        job.names.coin(value, f"{job.names.stem(phi.result)}_at_{job.names.stem(parent.id)}")
        job.rewriter.splice(
            job.rewriter.block(parent.id), 1, 1, [make_phi(phi.result_type, value, pairs)]
        )
        decorate_phis(job.rewriter, {value: phi.result})
    change = Change.JOIN_PAIRS if others else Change.FORWARD_PAIRS
    job.did(change, phi.result, tuple(values), parent.id)
    return value


def _mend_phi(job: Job, phi: Instruction, block: cfg.Block) -> None:
    values, stale = dict[int, int](), dict[int, int]()
    for value, parent in phi.pairs:
        known = values if parent in block.predecessor_ids else stale
        if known is values and values.get(parent, value) != value:
            job.did(Change.PICK_PAIR, phi.result, parent, unsafe="it picks one of two values")
        elif parent in values:
            job.did(Change.DROP_SECOND_PAIR, parent, phi.result)
        known.setdefault(parent, value)
    missing = [parent for parent in block.predecessors if parent.id not in values]
    for between in (each for each in list(missing) if _forwards(each, stale)):
        missing.remove(between)
        passing = {id: stale.pop(id) for id in sorted(between.predecessor_ids)}
        values[between.id] = _joined(job, phi, between, passing)
    for parent, value in stale.items():
        if heir := _heir(job, parent, missing, block):
            missing.remove(heir)
            values[heir.id] = value
            job.did(Change.RENAME_PARENT, parent, phi.result, heir.id)
        else:
            job.did(Change.DROP_STALE_PAIR, parent, phi.result)
    if missing:
        values |= dict.fromkeys((parent.id for parent in missing), job.undefined(phi.result_type))
        is_read = any(parent.is_reachable for parent in missing)
        why = _invents(job, [phi.result]) if is_read else None
        job.did(Change.ADD_PAIRS, phi.result, tuple(parent.id for parent in missing), unsafe=why)
    job.rewriter.set_pairs(phi, [(value, parent) for parent, value in values.items()])


def mend_phis(job: Job, faults: list[Fault]) -> None:
    for phi in job.guilty(faults):
        block = job.module.graph.block_named(phi.block.id)
        assert block
        _mend_phi(job, phi, block)


def _home(job: Job, value: int) -> cfg.Block | None:
    return job.module.graph.block_of(job.module.code.definition(value))


def _out_of_reach(job: Job, user: Instruction, block: cfg.Block) -> list[Operand]:
    graph, code, found = job.module.graph, job.module.code, []
    for position in user.ids if user.opcode != op.Phi else range(3, len(user.words) - 1, 2):
        definition = code.definition(user.words[position])
        home = graph.block_of(definition)
        is_local = home is not None and home.function is block.function
        if not definition or not home or not is_local or definition.opcode == op.Label:
            continue
        if user.opcode == op.Phi:
            parent = graph.block_named(user.words[position + 1])
            is_lost = parent and parent.is_reachable and not home.dominates(parent)
        else:
            is_lost = definition.offset >= user.offset or (
                block.is_reachable and not home.dominates(block)
            )
        found += [Operand(user, position)] if is_lost else []
    return found


def _defer_unreachable(job: Job, operands: list[Operand]) -> bool:
    """They may go anywhere, and at the end they come after every reachable definition."""
    graph = job.module.graph

    def is_reachable(block: Block) -> bool:
        old = graph.block_named(block.id)
        return bool(old and old.is_reachable)

    early = (each for each in operands if not is_reachable(each.user.block))
    homes = (
        _home(job, each.user.words[each.position]) for each in early if each.user.opcode != op.Phi
    )
    if not any(home and home.is_reachable for home in homes):
        return False
    job.rewriter.lay_out(job.function, sorted(job.function.blocks, key=is_reachable, reverse=True))
    job.did(Change.DEAD_BLOCKS_LAST)
    return True


def _hoist(job: Job, operand: Operand) -> bool:
    """A computation that stands a little too late in its own block."""
    rewriter, user = job.rewriter, operand.user
    definition = rewriter.definition(user.words[operand.position])
    if not definition or definition.run is not user.run or user.opcode == op.Phi:
        return False
    body = user.block.instructions
    between = body[body.index(user) : body.index(definition) + 1]
    if not between:
        return True  # already moved, for another user
    needs = {definition.words[position] for position in definition.ids}
    if definition.opcode not in op.PURE or not needs.isdisjoint(each.result_id for each in between):
        return False
    rewriter.detach(definition)
    rewriter.insert_before(user, definition)
    job.did(Change.HOIST_DEFINITION, definition.result, unsafe=_invents(job, [definition.result]))
    return True


def _bring_selectors_forward(job: Job, faults: list[Fault]) -> bool:
    """A switch's labels cannot be read until its selector's definition has come."""
    blocks = list(job.function.blocks)
    for switch in (each for each in job.guilty(faults) if each.opcode == op.Switch):
        old = _home(job, switch.selector)
        home = old and job.rewriter.block(old.id)
        if home and switch.block in blocks[1 : blocks.index(home)]:
            blocks.remove(home)
            blocks.insert(blocks.index(switch.block), home)
            job.did(Change.SELECTOR_FIRST, home.id, switch.block.id)
    job.rewriter.lay_out(job.function, blocks)
    return job.has_changed


def reach_uses(job: Job, faults: list[Fault]) -> None:
    """A value that is out of reach before the structure changes was so in the input."""
    if _bring_selectors_forward(job, faults):
        return
    job.require_graph()
    graph, is_sound = job.module.graph, job.record.is_restructured
    blocks = {user: graph.block_named(user.block.id) for user in job.guilty(faults)}
    operands = [
        o for user, block in blocks.items() if block for o in _out_of_reach(job, user, block)
    ]
    if _defer_unreachable(job, operands):
        return
    operands = [operand for operand in operands if not _hoist(job, operand)]
    values = dict.fromkeys(operand.user.words[operand.position] for operand in operands)
    is_read = any(block and block.is_reachable for block in (blocks[o.user] for o in operands))
    mended = mend_values(
        job.rewriter, job.function, operands, job.record.added if is_sound else None
    )
    for phi, (value, label) in mended.phis.items():
        job.names.coin(phi, f"{job.names.stem(value)}_at_{job.names.stem(label)}")
    if values:
        homes = tuple(dict.fromkeys(label for _, label in mended.phis.values()))
        step = Carry(tuple(values), homes, tuple(mended.phis), tuple(mended.copies))
        job.took(step, unsafe=_invents(job, values) if is_read and not is_sound else None)
