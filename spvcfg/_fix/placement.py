"""Repairs that put an instruction, a block or a function where it belongs."""

from collections.abc import Iterator
from itertools import pairwise, takewhile

from spvcfg._base.text import counted, listed
from spvcfg._binary import op
from spvcfg._binary.names import opcode_name
from spvcfg._check.engine import Fault
from spvcfg._fix.blocks import after_dominators, insert_after, split_off_end
from spvcfg._fix.job import Job
from spvcfg._ir.nodes import MERGES, Block, Instruction, RefusedError, Run, make

_VARIABLES = (op.Variable, op.UntypedVariableKHR)
_LINES = (op.Line, op.NoLine)
_DECLARATIONS = op.GLOBAL.difference(_VARIABLES, _LINES, (op.Undef, op.PoisonKHR))
_FITTING = {
    op.SelectionMerge: (op.BranchConditional, op.Switch),
    op.LoopMerge: (op.Branch, op.BranchConditional),
}


def _by_run(job: Job, faults: list[Fault]) -> Iterator[tuple[Run, list[Instruction]]]:
    groups: dict[Run, list[Instruction]] = {}
    for instruction in job.guilty(faults):
        assert instruction.run
        groups.setdefault(instruction.run, []).append(instruction)
    return iter(groups.items())


def _opening_end(run: Run, opcodes: tuple[int, ...]) -> int:
    """Just past the last of the instructions that rightly open a run."""
    opening = takewhile(lambda each: each.opcode in (*opcodes, *_LINES), run.instructions[1:])
    return max((at for at, i in enumerate(opening, 2) if i.opcode in opcodes), default=1)


def _move_to_opening(job: Job, run: Run, opcodes: tuple[int, ...], *late: Instruction) -> None:
    job.rewriter.detach(*late)
    place = _opening_end(run, opcodes)
    job.rewriter.splice(run, place, place, late)


def end_function(job: Job, faults: list[Fault]) -> None:
    for instruction in job.guilty(faults):
        if instruction.opcode == op.FunctionEnd:
            job.rewriter.detach(instruction)
            job.did("remove an OpFunctionEnd that ends no function")
        else:
            job.rewriter.splice(job.function.closing, 0, 0, [make(op.FunctionEnd)])
            job.did(f"end {job.show(instruction.words[2])} with OpFunctionEnd")


def hoist_parameters(job: Job, faults: list[Fault]) -> None:
    late = job.guilty(faults)
    _move_to_opening(job, job.function.opening, (op.FunctionParameter,), *late)
    job.did(
        f"move the parameter {listed(job.show(i.words[2]) for i in late)} ahead of the first label"
    )


def declare_first(job: Job, faults: list[Fault]) -> None:
    """A declaration goes after the others that open the section, and no line comes among them."""
    function, rewriter = job.function, job.rewriter
    others = [each for each in rewriter.module.functions if each is not function]
    place = len(list(takewhile(lambda each: not each.blocks, others)))
    rewriter.set_functions([*others[:place], function, *others[place:]])
    for each in rewriter.module.functions[: place + 1]:
        ahead = each.closing.instructions if each is not function else []
        strays = [i for i in each.opening.instructions + ahead if i.opcode in _LINES]
        rewriter.detach(*strays)
    job.did("move the function's declaration ahead of those with a body")


def _open_entry(job: Job, strays: list[Instruction]) -> None:
    rewriter, function = job.rewriter, job.function
    if function.blocks and not any(each.opcode in op.TERMINATOR for each in strays):
        rewriter.detach(*strays)
        place = _opening_end(function.blocks[0], _VARIABLES)
        rewriter.splice(function.blocks[0], place, place, strays)
        job.did(f"move {counted(len(strays), 'instruction')} from before the entry block into it")
        return
    body = function.opening.instructions[function.opening.instructions.index(strays[0]) :]
    rewriter.detach(*body)
    entry = job.new_block(function.opening.instructions[0].words[2], "entry", *body)
    rewriter.lay_out(function, [entry, *function.blocks[:-1]])
    job.did(f"open the function's first block with a label, {job.show(entry.id)}")


def settle_strays(job: Job, faults: list[Fault]) -> None:
    """Code after a terminator never runs. If something names its results, it gets a block."""
    rewriter, places = job.rewriter, dict[Block, list[Block]]()
    for run, strays in _by_run(job, faults):
        if declared := next((each for each in strays if each.opcode in _DECLARATIONS), None):
            name = opcode_name(declared.opcode)
            raise RefusedError(f"its {name} belongs among the module's declarations")
        if not isinstance(run, Block):
            _open_entry(job, strays)
            continue
        what = (
            f"the {opcode_name(strays[0].opcode)}"
            if len(strays) == 1
            else f"{len(strays)} instructions"
        )
        where = f"after the {opcode_name(run.last.opcode)} that ends {job.show(run.id)}"
        needed = {user.run for user in rewriter.uses_outside(strays)}
        if not needed and rewriter.pinned.isdisjoint(each.result_id for each in strays):
            rewriter.erase(*strays)
            job.did(f"remove {what} {where}, which can never run")
            continue
        body = run.instructions[run.instructions.index(run.last) + 1 :]
        rewriter.detach(*body)
        ending = [] if any(i.opcode in op.TERMINATOR for i in body) else [make(op.Unreachable)]
        places[run] = [job.new_block(run.id, "rest", *body, *ending)]
        job.did(f"put {what} {where} in an unreachable block, {job.show(places[run][0].id)}")
    insert_after(job, places)


def terminate(job: Job, faults: list[Fault]) -> None:
    """It goes where a phi expects it; or else on, as in a listing for a processor."""
    blocks, rewriter = job.function.blocks, job.rewriter
    expected = {parent: b.id for b in blocks for phi in b.phis for _, parent in phi.pairs}
    following = {block: after.id for block, after in pairwise(blocks)}
    kind = rewriter.definition(job.function.opening.instructions[0].words[1])
    for block in (instruction.block for instruction in job.guilty(faults)):
        if target := expected.get(block.id) or following.get(block):
            ending, words = make(op.Branch, target), f"a branch to {job.show(target)}"
        else:
            ending = make(op.Return if kind and kind.opcode == op.TypeVoid else op.Unreachable)
            words = opcode_name(ending.opcode)
        rewriter.append(block, ending)
        job.did(f"end {job.show(block.id)} with {words}", "it invents a terminator")


def place_merges(job: Job, faults: list[Fault]) -> None:
    """Of several, the last counts. A loop whose header must head a selection too is split."""
    rewriter, places = job.rewriter, dict[Block, list[Block]]()
    for block in dict.fromkeys(instruction.block for instruction in job.guilty(faults)):
        last, name = block.last, job.show(block.id)
        merges = [each for each in block.instructions if each.opcode in MERGES]
        by_kind = {each.opcode: each for each in merges if last.labels}
        if last.opcode == op.Branch:
            by_kind.pop(op.SelectionMerge, None)
        rewriter.detach(*merges)
        for merge in (each for each in merges if each not in by_kind.values()):
            why = (
                "a later one replaces"
                if merge.opcode in by_kind
                else f"cannot precede {opcode_name(last.opcode)}"
            )
            what = f"the {opcode_name(merge.opcode)} to {job.show(merge.words[1])}"
            job.did(f"remove {what} in {name}, which {why}")
        loop, selection = by_kind.get(op.LoopMerge), by_kind.get(op.SelectionMerge)
        if loop and (selection or last.opcode == op.Switch):
            places[block] = [tail := split_off_end(job, block, "fork", last)]
            rewriter.insert_before(last, *filter(None, [selection]))
            for target in tail.targets:
                rewriter.rename_parents(rewriter.block(target), {block.id: tail.id})
            job.did(
                f"move the {opcode_name(last.opcode)} of the loop header {name} "
                f"to a new block, {job.show(tail.id)}"
            )
        elif len(merges) == len(by_kind):
            what = opcode_name(merges[0].opcode)
            job.did(f"move the {what} of {name} down, to just before its branch")
        rewriter.insert_before(block.last, *filter(None, [loop or selection]))
    insert_after(job, places)


def new_entry(job: Job, faults: list[Fault]) -> None:
    """The variables follow in a later round, when they are found to be out of place."""
    function, old = job.function, job.function.blocks[0]
    entry = job.new_block(old.id, "entry", make(op.Branch, old.id))
    job.rewriter.lay_out(function, [entry, *function.blocks[:-1]])
    job.did(
        f"start the function with a new block, {job.show(entry.id)}, "
        f"since a branch goes to {job.show(old.id)}"
    )


def hoist_variables(job: Job, faults: list[Fault]) -> None:
    """Outside the entry, an initial value is stored where the variable stood, each time round."""
    rewriter, entry, late = job.rewriter, job.function.blocks[0], job.guilty(faults)
    ahead = [i for i in job.function.opening.instructions[1:] if i.opcode == op.ExtInst]
    rewriter.detach(*ahead)  # debug instructions, which make the entry count as a later block
    for variable in late:
        name, first = job.show(variable.words[2]), 4 + (variable.opcode != op.Variable)
        is_stored = len(variable.words) > first and variable.run is not entry
        if is_stored:
            rewriter.insert_after(
                variable, make(op.Store, variable.words[2], variable.words[first])
            )
            rewriter.replace(variable, make(variable.opcode, *variable.words[1:first]))
        stored = ", and store its initial value where it stood" * is_stored
        job.did(f"move the variable {name} to the start of the entry block{stored}")
    _move_to_opening(job, entry, _VARIABLES, *late)
    place = _opening_end(entry, _VARIABLES)
    rewriter.splice(entry, place, place, ahead)


def hoist_phis(job: Job, faults: list[Fault]) -> None:
    rewriter = job.rewriter
    for run, late in _by_run(job, faults):
        if run is not job.function.blocks[0]:
            _move_to_opening(job, run, (op.Phi,), *late)
            names = listed(job.show(phi.words[2]) for phi in late)
            job.did(f"move the phi {names} to the start of {job.show(late[0].block.id)}")
            continue
        for phi in late:
            rewriter.replace(phi, make(op.Undef, *phi.words[1:3]))
            job.did(
                f"make the phi {job.show(phi.words[2])} of the entry block undefined",
                "it invents a value",
            )


def order_blocks(job: Job, faults: list[Fault]) -> None:
    moved = after_dominators(job)
    waiting = {block for block, _ in moved}
    early: dict[Block, list[int]] = {}
    for block, dominator in moved:
        early.setdefault(dominator, []).append(block.id)
    for dominator, labels in early.items():
        if dominator not in waiting:
            names, them = listed(map(job.show, labels)), "it" if len(labels) == 1 else "them"
            job.did(f"move {names} after {job.show(dominator.id)}, which dominates {them}")
    if not moved:
        raise RefusedError("spvcfg found no legal order for its blocks")
