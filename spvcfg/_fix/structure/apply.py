"""Writes a routed plan into its function, and says what changed."""

from collections.abc import Container, Mapping

from spvcfg._base.text import listed
from spvcfg._binary import op
from spvcfg._fix.blocks import insert_after
from spvcfg._fix.declarations import missing, place, say_changed, say_declared, say_removed
from spvcfg._fix.job import Cause, Job
from spvcfg._fix.structure.junctions import Junction
from spvcfg._fix.structure.plan import Plan
from spvcfg._fix.structure.route import Router
from spvcfg._fix.structure.sketch import Claims, sketch
from spvcfg._fix.structure.trust import find_plan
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
            job.did(f"make the unreachable {target} branch back to its loop's header, {header}")
    job.rewriter.mend_phis()


def _describe(job: Job, router: Router, block: Block, old: Instruction | None) -> None:
    new, origin = block.merge_instruction, router.junctions.parents.get(block.id)
    if not new:
        assert old
        say_removed(job, block, old)
    elif block in router.wrappers:
        merge = place(job, new.words[1])
        job.did(
            f"wrap what follows {job.show(block.id)} in a switch, so that it can break to {merge}",
            cause=None if old else missing(job, block.id, new),
        )
    elif old and old.opcode == new.opcode:
        say_changed(job, block, old)
    elif old and old.opcode == op.LoopMerge:
        say_removed(job, block, old)
        say_declared(job, block, is_cause=False)
    else:
        say_declared(job, block, origin, is_cause=block.id not in job.record.added)


def _declare(job: Job, router: Router, olds: Mapping[Block, Instruction]) -> None:
    """A construct keeps its controls, even if its declaration moves to another block."""
    rewriter, parents = job.rewriter, router.junctions.parents
    by_header = {(old.opcode, block.id): old for block, old in olds.items()}
    by_merge = {(old.opcode, old.words[1]): old for old in olds.values()}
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
            _describe(job, router, block, before)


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
        for first in dict.fromkeys([*cases, switch.words[2]]):
            current = 0 if first in fallen_into else first
            while current:
                ordered += cases.get(current, ())
                current = following.get(current, 0)
        if dict(ordered) != dict(switch.cases) or dict(ordered[::-1]) != dict(switch.cases[::-1]):
            raise RefusedError(f"its cases must be reordered, but {TWO_LABELS}")
        if ordered != switch.cases:
            job.rewriter.replace(switch, make_switch(switch.words[1], switch.words[2], ordered))
            why = (
                "each comes right before the one it falls into"
                if following
                else "equal labels are together"
            )
            labels = listed(map(job.show, dict.fromkeys(label for _, label in ordered)), most=8)
            job.did(
                f"list the cases of the switch at {job.show(block.id)} as {labels}, so that {why}"
            )


def _is_out_of_order(switch: Instruction, following: Mapping[int, int], is_strict: bool) -> bool:
    labels = [label for _, label in switch.cases]
    runs = [(a, b) for a, b in zip(labels, [*labels[1:], 0], strict=False) if a != b]
    if is_strict and len(runs) > len(set(labels)):
        return True
    # A default that no literal names is transparent.
    hidden = {} if switch.words[2] in labels else {switch.words[2]: following.get(switch.words[2])}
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


def _choice(job: Job, junction: Junction) -> str:
    """Which way each source's invocations go on."""
    parts = []
    for out in junction.ways_out:
        mine = (way for way in junction.ways_in if way.low <= out.high and out.low <= way.high)
        sources = listed(dict.fromkeys(job.show(way.source.id) for way in mine))
        parts.append(f"from {sources} to {job.show(out.target)}")
    return listed(parts, most=4)


def _describe_junctions(job: Job, router: Router) -> bool:
    """Returns whether there is a flag."""
    for junction in router.junctions.all:
        name, ways = job.show(junction.block.id), junction.ways_out
        sources = listed(dict.fromkeys(job.show(way.source.id) for way in junction.ways_in))
        target = job.show(ways[0].target) if ways else ""
        has_phis = any(job.rewriter.block(way.target).phis for way in ways)
        phis = ", and pass the values for phis through it" * has_phis
        if len(ways) > 1:
            words = f"lead the branches {_choice(job, junction)} through {name}"
            job.did(
                f"{words}, where a flag parts them{phis}", cause=Cause("jump", junction.block.id)
            )
        elif junction.block.id in router.steps:
            job.did(f"give the branch from {sources} to {target} a block of its own, {name}{phis}")
        elif ways and sources:
            job.did(f"send {sources} to {target} by way of {name}{phis}")
        else:
            job.did(f"add {name}, with only {f'a branch to {target}' if ways else 'OpUnreachable'}")
    return any(len(junction.ways_out) > 1 for junction in router.junctions.all)


def structure(job: Job, convergent: Container[int]) -> bool:
    """Declare every construct, once loops have one entry. Returns whether that took a flag."""
    options, function = job.module.options, job.function
    if job.record.trusts_declarations:
        _close_loops_that_never_repeat(job)
    branches, claims = sketch(function, convergent)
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
    has_flags = _describe_junctions(job, router)
    _lay_out(job, router, has_flags)
    return has_flags
