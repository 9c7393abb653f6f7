"""Writes a routed plan into its function, and says what changed."""

from collections.abc import Container, Iterable, Mapping

from spvcfg._binary import op
from spvcfg._fix import steps
from spvcfg._fix.blocks import insert_after
from spvcfg._fix.job import Job
from spvcfg._fix.steps import Change
from spvcfg._fix.structure.branches import Claims, branches_and_claims
from spvcfg._fix.structure.junctions import Way
from spvcfg._fix.structure.keep_claims import find_plan
from spvcfg._fix.structure.plan import Plan
from spvcfg._fix.structure.route import Router
from spvcfg._ir.nodes import Block, Instruction, RefusedError, make, make_switch
from spvcfg._rules.remedies import TWO_LABELS


def _close_loops_that_never_repeat(job: Job) -> None:
    """Even an unreachable continue target holds the back edge."""
    for header in job.old.blocks:
        target = header.continue_target
        if not target or header.latch or not header.is_reachable or header.is_entry:
            continue
        is_idle = not (target.is_reachable or target.successors or target.merge_of)
        if is_idle and target.continue_of is header:
            job.rewriter.replace(job.rewriter.at(target.last), make(op.Branch, header.id))
            job.did(Change.CLOSE_LOOP, target.id, header.id)
    job.rewriter.mend_phis()


def _record_declaration(job: Job, router: Router, block: Block, old: Instruction | None) -> None:
    new = block.merge_instruction
    if new and block in router.wrappers:
        job.took(steps.Wrap(block.id, new.merge_block))
    elif new and old and old.opcode == new.opcode:
        job.took(*steps.redeclared(block, old))
    else:
        if old and (old.opcode == op.LoopMerge or not new):
            job.took(steps.Undeclare(block.id, old.opcode == op.LoopMerge))
        if new:
            job.took(steps.declared(block, router.junctions.parents.get(block.id, 0)))


def _declare(job: Job, router: Router, olds: Mapping[Block, Instruction]) -> None:
    """A construct keeps its controls, even if its declaration moves to another block."""
    rewriter, parents = job.rewriter, router.junctions.parents
    by_header = {(old.opcode, block.id): old for block, old in olds.items()}
    by_merge = {(old.opcode, old.merge_block): old for old in olds.values()}
    for block in router.layout:
        old, declaration = olds.get(block), router.declarations.get(block)
        before = old and Instruction(old.words, old.ids)
        if declaration:
            labels = [port.label for port in declaration if port]
            opcode = op.LoopMerge if declaration.continue_target else op.SelectionMerge
            like = by_header.get((opcode, parents.get(block.id, block.id)))
            like = like or (by_merge.get((opcode, labels[0])) if opcode == op.LoopMerge else None)
            is_kept = like and block not in router.wrappers
            new = make(
                opcode, *labels, *(like.words[len(labels) + 1 :] if like and is_kept else [0])
            )
            if old and old.words == new.words and block not in router.wrappers:
                continue
            rewriter.detach(old)
            new.offset = old.offset if old else 0
            rewriter.insert_before(block.last, new)
        else:
            rewriter.detach(old)
        if old or declaration:
            _record_declaration(job, router, block, before)


def _order_cases(job: Job, router: Router, plan: Plan, is_strict: bool) -> None:
    """List each case right before the one that it falls into, and otherwise as they were."""
    switches = {
        router.junctions.parents.get(b.id, b.id): b
        for b in router.layout
        if b in router.declarations
    }
    for node in plan.switches:
        block = switches[router.blocks[node].id]
        label = {case: router.blocks[plan.block[case]].id for case in plan.inside(node)}
        falls = ((case, plan.falls_into.get(case, case)) for case in label)
        following = {label[a]: label[b] for a, b in falls if a != b and b in label}
        switch, cases = block.last, dict[int, list[tuple[tuple[int, ...], int]]]()
        for case in switch.cases:
            cases.setdefault(case[1], []).append(case)
        if not _is_out_of_order(switch, following, is_strict and len(cases) > 1):
            continue
        ordered, fallen_into = switch.cases[:0], set(following.values())
        for first in dict.fromkeys([*cases, switch.default]):
            current = 0 if first in fallen_into else first
            while current:
                ordered += cases.get(current, ())
                current = following.get(current, 0)
        if dict(ordered) != dict(switch.cases) or dict(ordered[::-1]) != dict(switch.cases[::-1]):
            raise RefusedError(f"its cases must be reordered, but {TWO_LABELS}")
        if ordered != switch.cases:
            job.rewriter.replace(switch, make_switch(switch.selector, switch.default, ordered))
            labels = tuple(dict.fromkeys(label for _, label in ordered))
            job.did(Change.ORDER_CASES if following else Change.GATHER_CASES, block.id, labels)


def _is_out_of_order(switch: Instruction, following: Mapping[int, int], is_strict: bool) -> bool:
    labels = [label for _, label in switch.cases]
    runs = [(a, b) for a, b in zip(labels, [*labels[1:], 0], strict=False) if a != b]
    if is_strict and len(runs) > len(set(labels)):
        return True
    # A default that no literal names is transparent.
    hidden = {} if switch.default in labels else {switch.default: following.get(switch.default)}
    wanted = {case: hidden.get(target, target) for case, target in following.items()}
    return any(wanted.get(label) not in (None, after) for label, after in runs)


def _lay_out(job: Job, router: Router, has_flags: bool) -> None:
    """Blocks stay where they were, unless flags have changed the order in which they run."""
    if has_flags:
        live = set(router.layout)
        dead = [block for block in router.blocks if block not in live]
        job.rewriter.lay_out(job.function, router.layout + dead)
        return
    old, places, anchor = set(router.blocks), dict[Block, list[Block]](), router.layout[0]
    for block in router.layout:
        if block in old:
            anchor = block
        else:
            places.setdefault(anchor, []).append(block)
    insert_after(job, places)


def _sources(ways: Iterable[Way]) -> steps.Ids:
    return tuple(dict.fromkeys(way.source.id for way in ways))


def _record_junctions(job: Job, router: Router) -> None:
    for junction in router.junctions.all:
        label, ins, outs = junction.block.id, junction.ways_in, junction.ways_out
        has_phis = any(job.rewriter.block(way.target).phis for way in outs)
        if len(outs) > 1:
            feeding = ((w for w in ins if w.low <= out.high and out.low <= w.high) for out in outs)
            ways = zip(map(_sources, feeding), (out.target for out in outs), strict=True)
            job.took(steps.Route(tuple(ways), label, has_phis))
        else:
            target = outs[0].target if outs else 0
            job.took(steps.Forward(_sources(ins), target, label, has_phis, label in router.steps))


def structure(job: Job, convergent: Container[int]) -> bool:
    """Declare every construct, once loops have one entry. Returns whether that took a flag."""
    options, function = job.module.options, job.function
    if job.record.trusts_declarations:
        _close_loops_that_never_repeat(job)
    branches, claims = branches_and_claims(function, convergent)
    plan = find_plan(
        branches,
        claims if job.record.trusts_declarations else Claims({}, {}, set()),
        job.old not in job.module.calls.reconverging,  # where every join is a declared one
        options.max_control_flow_nesting_depth,
    )
    olds = {block: merge for block in function.blocks if (merge := block.merge_instruction)}
    router = Router(job, plan)
    router.run()
    _declare(job, router, olds)
    _order_cases(job, router, plan, options.strict)
    _record_junctions(job, router)
    has_flags = any(len(junction.ways_out) > 1 for junction in router.junctions.all)
    _lay_out(job, router, has_flags)
    return has_flags
