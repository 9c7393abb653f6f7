"""Repairs that put an instruction, a block or a function where it belongs."""

from collections.abc import Iterator
from itertools import pairwise, takewhile

from spvcfg._base.text import counted
from spvcfg._binary import op
from spvcfg._binary.enums import ShaderDebugInfo as Debug
from spvcfg._binary.named_operands import MERGES, VARIABLES
from spvcfg._check.engine import Fault
from spvcfg._fix.blocks import after_dominators, insert_after, split_off_end
from spvcfg._fix.job import Job
from spvcfg._fix.steps import Change
from spvcfg._ir.nodes import Block, Instruction, RefusedError, Run, make
from spvcfg._module.code import SHADER_DEBUG_INFO

_LINES = (op.Line, op.NoLine)
_DECLARATIONS = op.GLOBAL.difference(VARIABLES, _LINES, (op.Undef, op.PoisonKHR))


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


def _suits(merge: Instruction, block: Block, job: Job) -> bool:
    """A loop's may as well stand ahead of the next label, so it needs a branch back."""
    if merge.opcode == op.SelectionMerge:
        return block.last.opcode in (op.BranchConditional, op.Switch)
    header = job.module.graph.block_named(block.id) if block.last.labels else None
    return header is not None and any(each.number >= header.number for each in header.predecessors)


def raise_merges(job: Job, faults: list[Fault]) -> None:
    """One that follows its branch still says where invocations are to reconverge."""
    for run, strays in _by_run(job, faults):
        late = [each for each in strays if each.opcode in MERGES]
        if not isinstance(run, Block) or any(each.opcode in op.TERMINATOR for each in strays):
            continue
        is_bare = len(late) == sum(each.opcode in MERGES for each in run.instructions)
        for merge in (each for each in late if is_bare and _suits(each, run, job)):
            job.rewriter.detach(merge)
            job.rewriter.insert_before(run.last, merge)
            job.did(Change.RAISE_MERGE, merge.name, run.id)


def end_function(job: Job, faults: list[Fault]) -> None:
    for instruction in job.guilty(faults):
        if instruction.opcode == op.FunctionEnd:
            job.rewriter.detach(instruction)
            job.did(Change.DROP_FUNCTION_END)
        else:
            job.rewriter.splice(job.function.closing, 0, 0, [make(op.FunctionEnd)])
            job.did(Change.END_FUNCTION, instruction.result)


def hoist_parameters(job: Job, faults: list[Fault]) -> None:
    late = job.guilty(faults)
    _move_to_opening(job, job.function.opening, (op.FunctionParameter,), *late)
    job.did(Change.HOIST_PARAMETERS, tuple(each.result for each in late))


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
    job.did(Change.DECLARE_FIRST)


def _make_entry(job: Job, entry: Block) -> None:
    """The newest block goes first. DebugFunctionDefinition may stand only there."""
    rewriter, code, others = job.rewriter, job.module.code, job.function.blocks[:-1]
    definitions = [
        each
        for each in (others[0].instructions if others else ())
        if each.opcode == op.ExtInst and each.extended_opcode == Debug.DebugFunctionDefinition
        if code.import_name(each.set_id).startswith(SHADER_DEBUG_INFO)
    ]
    rewriter.detach(*definitions)
    place = _opening_end(entry, VARIABLES)
    rewriter.splice(entry, place, place, definitions)
    rewriter.lay_out(job.function, [entry, *others])


def open_entry(job: Job, faults: list[Fault]) -> None:
    """What stands ahead of the first label belongs to the entry, or is the entry."""
    rewriter, function, strays = job.rewriter, job.function, job.guilty(faults)
    if declared := next((each for each in strays if each.opcode in _DECLARATIONS), None):
        raise RefusedError(f"its {declared.name} belongs among the module's declarations")
    if not (strays := [each for each in strays if not isinstance(each.run, Block)]):
        return
    if function.blocks and not any(each.opcode in op.TERMINATOR for each in strays):
        rewriter.detach(*strays)
        place = _opening_end(function.blocks[0], VARIABLES)
        rewriter.splice(function.blocks[0], place, place, strays)
        job.did(Change.INTO_ENTRY, counted(len(strays), "instruction"))
        return
    body = function.opening.instructions[function.opening.instructions.index(strays[0]) :]
    rewriter.detach(*body)
    entry = job.new_block(job.old.id, "entry", *body)
    _make_entry(job, entry)
    job.did(Change.LABEL_ENTRY, entry.id)


def _terminated(body: list[Instruction]) -> list[list[Instruction]]:
    """Cut after each terminator. Line marks may follow the last, but other code needs one."""
    ends = [place + 1 for place, each in enumerate(body) if each.opcode in op.TERMINATOR]
    *parts, rest = (body[a:b] for a, b in pairwise([0, *ends, len(body)]))
    if parts and all(each.opcode in _LINES for each in rest):
        return [*parts[:-1], parts[-1] + rest]
    return [*parts, [*rest, make(op.Unreachable)]]


def settle_strays(job: Job, faults: list[Fault]) -> None:
    """Code after a terminator never runs. If something names its results, it gets a block."""
    rewriter, places = job.rewriter, dict[Block, list[Block]]()
    for run, strays in _by_run(job, faults):
        if not isinstance(run, Block):
            continue
        what = f"the {strays[0].name}" if len(strays) == 1 else f"{len(strays)} instructions"
        needed = {user.run for user in rewriter.uses_outside(strays)}
        if not needed and rewriter.pinned.isdisjoint(each.result_id for each in strays):
            rewriter.erase(*strays)
            job.did(Change.DROP_STRAYS, what, run.last.name, run.id)
            continue
        body = run.instructions[run.instructions.index(run.last) + 1 :]
        rewriter.detach(*body)
        places[run] = [job.new_block(run.id, "rest", *each) for each in _terminated(body)]
        job.did(Change.KEEP_STRAYS, what, run.last.name, run.id, tuple(b.id for b in places[run]))
    insert_after(job, places)


def terminate(job: Job, faults: list[Fault]) -> None:
    """It goes where a phi expects it; or else on, as in a listing for a processor."""
    blocks, rewriter = job.function.blocks, job.rewriter
    expected = {parent: b.id for b in blocks for phi in b.phis for _, parent in phi.pairs}
    following = {block: after.id for block, after in pairwise(blocks)}
    kind = rewriter.definition(job.old.return_type)
    for block in (instruction.block for instruction in job.guilty(faults)):
        why = "it invents a terminator"
        if target := expected.get(block.id) or following.get(block):
            ending = make(op.Branch, target)
            job.did(Change.END_WITH_BRANCH, block.id, target, unsafe=why)
        else:
            ending = make(op.Return if kind and kind.opcode == op.TypeVoid else op.Unreachable)
            job.did(Change.END_WITH, block.id, ending.name, unsafe=why)
        rewriter.append(block, ending)


def place_merges(job: Job, faults: list[Fault]) -> None:
    """Of several, the last counts. A loop whose header must head a selection too is split."""
    rewriter, places = job.rewriter, dict[Block, list[Block]]()
    for block in dict.fromkeys(instruction.block for instruction in job.guilty(faults)):
        last = block.last
        merges = [each for each in block.instructions if each.opcode in MERGES]
        by_kind = {each.opcode: each for each in merges if last.labels}
        if last.opcode == op.Branch:
            by_kind.pop(op.SelectionMerge, None)
        rewriter.detach(*merges)
        for merge in (each for each in merges if each not in by_kind.values()):
            if merge.opcode in by_kind:
                job.did(Change.DROP_REPLACED_MERGE, merge.name, merge.merge_block, block.id)
            else:
                job.did(Change.DROP_UNFIT_MERGE, merge.name, merge.merge_block, block.id, last.name)
        loop, selection = by_kind.get(op.LoopMerge), by_kind.get(op.SelectionMerge)
        if loop and (selection or last.opcode == op.Switch):
            places[block] = [tail := split_off_end(job, block, "fork", last)]
            rewriter.insert_before(last, *filter(None, [selection]))
            for target in tail.targets:
                rewriter.rename_parents(rewriter.block(target), {block.id: tail.id})
            job.did(Change.SPLIT_HEADER, last.name, block.id, tail.id)
        elif len(merges) == len(by_kind):
            job.did(Change.LOWER_MERGE, merges[0].name, block.id)
        rewriter.insert_before(block.last, *filter(None, [loop or selection]))
    insert_after(job, places)


def new_entry(job: Job, faults: list[Fault]) -> None:
    """The variables follow in a later stage, when they are found to be out of place."""
    old = job.function.blocks[0]
    entry = job.new_block(old.id, "entry", make(op.Branch, old.id))
    _make_entry(job, entry)
    job.did(Change.NEW_ENTRY, entry.id, old.id)


def hoist_variables(job: Job, faults: list[Fault]) -> None:
    """Outside the entry, an initial value is stored where the variable stood, in each iteration."""
    rewriter, entry, late = job.rewriter, job.function.blocks[0], job.guilty(faults)
    ahead = [i for i in job.function.opening.instructions[1:] if i.opcode == op.ExtInst]
    rewriter.detach(*ahead)  # debug instructions, which make the entry count as a later block
    for variable in late:
        first = 4 + (variable.opcode != op.Variable)  # where an initializer would be
        is_stored = len(variable.words) > first and variable.run is not entry
        if is_stored:
            rewriter.insert_after(variable, make(op.Store, variable.result, variable.words[first]))
            rewriter.replace(variable, make(variable.opcode, *variable.words[1:first]))
        job.did(Change.HOIST_AND_STORE if is_stored else Change.HOIST_VARIABLE, variable.result)
    _move_to_opening(job, entry, VARIABLES, *late)
    place = _opening_end(entry, VARIABLES)
    rewriter.splice(entry, place, place, ahead)


def hoist_phis(job: Job, faults: list[Fault]) -> None:
    rewriter = job.rewriter
    for run, late in _by_run(job, faults):
        if run is not job.function.blocks[0]:
            _move_to_opening(job, run, (op.Phi,), *late)
            job.did(Change.HOIST_PHIS, tuple(phi.result for phi in late), late[0].block.id)
            continue
        for phi in late:
            rewriter.replace(phi, make(op.Undef, phi.result_type, phi.result))
            job.did(Change.UNDEFINE_PHI, phi.result, unsafe="it invents a value")


def order_blocks(job: Job, faults: list[Fault]) -> None:
    moved = after_dominators(job)
    waiting = {block for block, _ in moved}
    early: dict[Block, list[int]] = {}
    for block, dominator in moved:
        early.setdefault(dominator, []).append(block.id)
    for dominator, labels in early.items():
        if dominator not in waiting:
            them = "it" if len(labels) == 1 else "them"
            job.did(Change.AFTER_DOMINATOR, tuple(labels), dominator.id, them)
    if not moved:
        raise RefusedError("spvcfg found no legal order for its blocks")
