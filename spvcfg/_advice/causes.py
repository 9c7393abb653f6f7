"""What a step of the trial repair shows to have been wrong with the input."""

from typing import Literal, NamedTuple

from spvcfg._base.text import listed
from spvcfg._binary import op
from spvcfg._binary.names import opcode_name
from spvcfg._fix import steps
from spvcfg._module.graph import LOOP, Block
from spvcfg._module.module import Module
from spvcfg._rules.registry import Violation


class Cause(NamedTuple):
    kind: Literal["no loop", "no selection", "declaration", "irreducible", "order"]
    block: Block
    summary: str
    label: int = 0  # the operand of the declaration that is unfit, if just one is


def cause_shown_by(step: steps.Step, module: Module) -> Cause | None:
    """A step may follow others, so each summary is checked against the input."""
    block = module.graph.block_named(next(steps.ids_in(step), 0))
    if not block:
        return None
    merge, show = block.merge_instruction, module.code.show
    match step:
        case steps.Declare(split_from=0) | steps.Wrap():
            is_loop = isinstance(step, steps.Declare) and step.construct == LOOP
            opcode = op.LoopMerge if is_loop else op.SelectionMerge
            if not merge or (is_loop and not block.holds(op.LoopMerge)):
                summary = f"block {block} lacks an {opcode_name(opcode)}"
                return Cause("no loop" if is_loop else "no selection", block, summary)
        case steps.Redeclare(_, _, is_target, old) if merge and old in merge.words[1:3]:
            role = "continue target" if is_target else "merge block"
            summary = f"the {merge.name} of {block} names an unfit {role}, {show(old)}"
            return Cause("declaration", block, summary, old)
        case steps.Undeclare(_, is_loop) if merge and is_loop == block.is_loop_header:
            fault = "heads no loop" if is_loop else "is one too many"
            return Cause("declaration", block, f"the {merge.name} of {block} {fault}")
        case steps.Dispatch(entries) if max(entries) < module.code.bound:
            summary = f"the loop with the entries {listed(map(show, entries))} is irreducible"
            return Cause("irreducible", block, summary)
        case steps.Local(steps.Change.HEADER_FIRST) if first := block.continue_target:
            return Cause("order", first, f"{first} is laid out before its loop's header {block}")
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
