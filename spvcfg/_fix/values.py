"""Repairs of phis' pairs, and of values that do not reach their uses."""

from collections.abc import Collection, Iterable

from spvcfg._base.text import counted, listed
from spvcfg._binary import op
from spvcfg._cfg import graph as cfg
from spvcfg._check.engine import Fault
from spvcfg._fix.job import Job
from spvcfg._ir.nodes import Block, Instruction, make_phi
from spvcfg._ir.ssa import Mended, Operand, mend_values


def _invents(job: Job, values: Iterable[int]) -> str:
    return f"it invents a value of {listed(map(job.show, values))} for a path that has none"


def _heir(job: Job, stale: int, missing: list[cfg.Block], block: cfg.Block) -> cfg.Block | None:
    """When a parent is split, or gains a construct, the last block of it takes its place."""
    old = job.module.graph.block_named(stale)
    if (
        not old
        or old.function is not block.function
        or old.dominates(block) != (block.predecessor_count == 1)
    ):
        return None
    heirs = [parent for parent in missing[:2] if old.dominates(parent)]
    return heirs[0] if len(heirs) == 1 else None


def _forwards(parent: cfg.Block, stale: dict[int, int]) -> bool:
    """Whether it has been put between a phi and some of the parents that the phi still names."""
    is_plain = parent.last.opcode == op.Branch and parent.predecessor_count > 0
    return is_plain and parent.predecessor_ids <= stale.keys()


def _joined(job: Job, phi: Instruction, parent: cfg.Block, values: dict[int, int]) -> int:
    name, (value, *others) = job.show(phi.words[2]), set(values.values())
    if others:
        value, pairs = job.rewriter.new_id(), [(each, label) for label, each in values.items()]
        job.names.coin(value, f"{job.names.stem(phi.words[2])}_at_{job.names.stem(parent.id)}")
        job.rewriter.splice(
            job.rewriter.block(parent.id), 1, 1, [make_phi(phi.words[1], value, pairs)]
        )
        job.rewriter.decorate_like(value, phi.words[2])
    how = "by a new phi there" if others else "which branches there now"
    job.did(
        f"give the phi {name} its value for {listed(map(job.show, values))} from {parent}, {how}"
    )
    return value


def _mend_phi(job: Job, phi: Instruction, block: cfg.Block) -> None:
    name, values, stale = f"the phi {job.show(phi.words[2])}", dict[int, int](), dict[int, int]()
    for value, parent in phi.pairs:
        known = values if parent in block.predecessor_ids else stale
        if known is values and values.get(parent, value) != value:
            job.did(
                f"keep the first of the values that {name} has for {job.show(parent)}",
                "it picks one of two values",
            )
        elif parent in values:
            job.did(f"remove the second pair for {job.show(parent)} from {name}")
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
            job.did(
                f"change the parent {job.show(parent)} of {name} to {heir}, "
                "which branches there now"
            )
        else:
            job.did(
                f"remove the pair for {job.show(parent)}, which does not branch there, from {name}"
            )
    if missing:
        values |= dict.fromkeys((parent.id for parent in missing), job.undefined(phi.words[1]))
        is_read = any(parent.is_reachable for parent in missing)
        job.did(
            f"give {name} an undefined value for {listed(missing)}",
            _invents(job, phi.words[2:3]) if is_read else None,
        )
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
        if (
            not definition
            or not home
            or definition.opcode == op.Label
            or home.function is not block.function
        ):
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
    job.did("move the unreachable blocks to the end, after the values that they use")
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
    value = definition.words[2]
    job.did(f"move the definition of {job.show(value)} ahead of its use", _invents(job, [value]))
    return True


def _bring_selectors_forward(job: Job, faults: list[Fault]) -> bool:
    """A switch's labels cannot be read until its selector's definition has come."""
    blocks = list(job.function.blocks)
    for switch in (each for each in job.guilty(faults) if each.opcode == op.Switch):
        old = _home(job, switch.words[1])
        home = old and job.rewriter.block(old.id)
        if home and switch.block in blocks[1 : blocks.index(home)]:
            blocks.remove(home)
            blocks.insert(blocks.index(switch.block), home)
            job.did(f"move {old} ahead of {job.show(switch.block.id)}, which switches on its value")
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
        is_invented = is_read and not is_sound
        job.did(_describe(job, values, mended), _invents(job, values) if is_invented else None)


def _describe(job: Job, values: Collection[int], mended: Mended) -> str:
    names, again = listed(map(job.show, values)), mended.recomputed
    pointers = counted(again, "pointer or handle", "pointers or handles")
    homes = listed(map(job.show, dict.fromkeys(label for _, label in mended.phis.values())))
    ways = [f"with {counted(len(mended.phis), 'new phi')} in {homes}"] * bool(mended.phis)
    ways += [f"by computing {pointers} again"] * bool(again)
    if not ways:
        return f"put an undefined value where {names} is used but never computed"
    subject = "it is" if len(values) == 1 else "they are"
    return f"bring {names} to where {subject} used, {listed(ways)}"
