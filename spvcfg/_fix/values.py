"""Repairs of phis' pairs, and of values that do not reach their uses."""

from spvcfg._binary import op
from spvcfg._check.engine import Fault
from spvcfg._fix.job import Job
from spvcfg._fix.steps import Change
from spvcfg._ir.nodes import Instruction, RefusedError, make_phi
from spvcfg._module import graph as cfg
from spvcfg._module.pointer_phis import sole_pointers


def _invents(job: Job, value: int) -> str:
    return f"it invents a value of {job.show(value)} for a path that has none"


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
        job.names.coin(value, f"at_{job.names.stem(parent.id)}", phi.result)
        job.rewriter.splice(
            job.rewriter.block(parent.id), 1, 1, [make_phi(phi.result_type, value, pairs)]
        )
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
        why = _invents(job, phi.result) if is_read else None
        job.did(Change.ADD_PAIRS, phi.result, tuple(parent.id for parent in missing), unsafe=why)
    job.rewriter.set_pairs(phi, [(value, parent) for parent, value in values.items()])


def mend_phis(job: Job, faults: list[Fault]) -> None:
    for phi in job.guilty(faults):
        block = job.module.graph.block_named(phi.block.id)
        assert block
        _mend_phi(job, phi, block)


def drop_pointer_phis(job: Job, faults: list[Fault]) -> None:
    """The pointer may no longer dominate its uses, where the next stage then repeats it."""
    sole, rewriter = job.module.once(sole_pointers, job.module.graph), job.rewriter
    for phi in job.guilty(faults):
        pointer = sole[phi.result]
        own, its = (
            {tuple(each.words[2:]) for each in rewriter.decorations(id)}
            for id in (phi.result, pointer)
        )
        if not own <= its:
            raise RefusedError(f"the phi {job.show(phi.result)} has a decoration of its own")
        job.did(Change.DROP_POINTER_PHI, phi.result, pointer)
        rewriter.replace_uses(phi.result, pointer)
        rewriter.erase(phi)


def _home(job: Job, value: int) -> cfg.Block | None:
    return job.module.graph.block_of(job.module.code.definition(value))


def bring_selectors_forward(job: Job, faults: list[Fault]) -> None:
    """A switch's labels cannot be read until its selector's definition has come."""
    switches = [each for each in job.guilty(faults) if each.opcode == op.Switch]
    blocks = list(job.function.blocks) if switches else []
    for switch in switches:
        old = _home(job, switch.selector)
        home = old and job.rewriter.block(old.id)
        if home and switch.block in blocks[1 : blocks.index(home)]:
            blocks.remove(home)
            blocks.insert(blocks.index(switch.block), home)
            job.did(Change.SELECTOR_FIRST, home.id, switch.block.id)
    if job.steps:
        job.rewriter.lay_out(job.function, blocks)


def defer_unreachable(job: Job, faults: list[Fault]) -> None:
    """They may go anywhere, and at the end they come after every reachable definition."""
    graph = job.module.graph
    uses = ((graph.block_of(f.violation.at), _home(job, f.violation.about)) for f in faults)
    if any(user and home and home.is_reachable and not user.is_reachable for user, home in uses):
        last = {block.id for block in job.old.blocks if not block.is_reachable}
        job.rewriter.lay_out(job.function, sorted(job.function.blocks, key=lambda b: b.id in last))
        job.did(Change.DEAD_BLOCKS_LAST)


def hoist_definitions(job: Job, faults: list[Fault]) -> None:
    """A computation that stands a little too late in its own block."""
    rewriter = job.rewriter
    for fault in faults:
        user = rewriter.at(fault.violation.at) if fault.violation.at else None
        definition = rewriter.definition(fault.violation.about)
        if not user or not definition or definition.run is not user.run:
            continue
        body = user.block.instructions
        between = body[body.index(user) : body.index(definition) + 1]
        needs = {definition.words[position] for position in definition.ids}
        is_free = definition.opcode in op.PURE and needs.isdisjoint(i.result_id for i in between)
        if between and is_free:
            rewriter.detach(definition)
            rewriter.insert_before(user, definition)
            value = definition.result
            job.did(Change.HOIST_DEFINITION, value, unsafe=_invents(job, value))
