"""What a step of the trial repair shows to have been wrong with the input."""

from typing import Literal, NamedTuple

from spvcfg._base.text import listed
from spvcfg._binary import op
from spvcfg._fix import steps
from spvcfg._module.graph import LOOP, Block
from spvcfg._module.module import Module
from spvcfg._rules.registry import Violation


class Cause(NamedTuple):
    kind: Literal["no loop", "no selection", "declaration", "irreducible", "order"]
    block: Block
    summary: str
    label: int = 0  # the operand of the declaration that is unfit, if just one is


def _lacking(block: Block | None, is_loop: bool) -> Cause | None:
    if not block or (block.holds(op.LoopMerge) if is_loop else block.merge_instruction):
        return None
    summary = f"block {block} lacks an {'OpLoopMerge' if is_loop else 'OpSelectionMerge'}"
    return Cause("no loop" if is_loop else "no selection", block, summary)


def _unfit(block: Block | None, step: steps.Redeclare) -> Cause | None:
    if not block or not (merge := block.merge_instruction) or step.old not in merge.words[1:3]:
        return None
    role = "continue target" if step.is_continue_target else "merge block"
    summary = f"the {merge.name} of {block} names an unfit {role}, {merge.code.show(step.old)}"
    return Cause("declaration", block, summary, step.old)


def cause_shown_by(step: steps.Step, module: Module) -> Cause | None:
    """A step may follow others, so each summary is checked against the input."""
    match step:
        case steps.Declare() if not step.split_from:
            return _lacking(module.graph.block_named(step.header), step.construct == LOOP)
        case steps.Redeclare():
            return _unfit(module.graph.block_named(step.header), step)
        case steps.Undeclare():
            block = module.graph.block_named(step.header)
            if block and block.merge_instruction and step.is_loop == block.is_loop_header:
                fault = "heads no loop" if step.is_loop else "is one too many"
                return Cause(
                    "declaration", block, f"the {block.declaration.name} of {block} {fault}"
                )
        case steps.Wrap():
            return _lacking(module.graph.block_named(step.header), is_loop=False)
        case steps.Dispatch(entries) if max(entries) < module.code.bound:
            named = listed(map(module.code.show, entries))
            if block := module.graph.block_named(entries[0]):
                return Cause(
                    "irreducible", block, f"the loop with the entries {named} is irreducible"
                )
        case steps.Local() if step.change is steps.Change.HEADER_FIRST:
            block = module.graph.block_named(steps.ids_in(step)[0])
            if block and (first := block.continue_target):
                return Cause(
                    "order", first, f"{first} is laid out before its loop's header {block}"
                )
    return None


def led_by(cause: Cause, violation: Violation) -> Violation:
    """The headline starts with the cause, and the mark moves to it."""
    violation, block = (
        violation._replace(message=f"{cause.summary}: {violation.message}"),
        cause.block,
    )
    if cause.kind == "irreducible":  # what the rule takes for the loop is not all of it
        return violation._replace(instead={})
    at, label = {
        "declaration": (block.declaration, "does not fit the branches"),
        "order": (block.label, "comes too early"),
    }.get(cause.kind, (block.last, "none comes before this"))
    shown = (violation.at, violation.label), *violation.also
    others = [(each, words) for each, words in shown if each and each.offset != at.offset]
    return violation._replace(at=at, label=label, also=others)
