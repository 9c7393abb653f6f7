"""Uses of values that were never written. native/paths/undefined.c finds them; this drops those
that cannot happen, and says which belong to one mistake."""

from collections.abc import Iterator
from functools import cache, partial
from typing import Any, NamedTuple, cast

from spvcfg._analysis.conditions import can_happen
from spvcfg._analysis.simulation import Simulation
from spvcfg._analysis.value_facts import ValueFacts
from spvcfg._analysis.witnesses import Witness, bare_witness
from spvcfg._binary import op
from spvcfg._binary.enums import BuiltIn, Decoration, ExecutionModel, StorageClass
from spvcfg._module.code import Instruction
from spvcfg._module.facts import require_memory
from spvcfg._module.gaps import Reason
from spvcfg._module.graph import Block
from spvcfg._module.module import Module
from spvcfg._native import lib

_MOST_PARTS, _MOST_UNREACHABLES, _MOST_SEARCHES, _MOST_PATHS = 64, 256, 8, 64


class UndefinedUse(NamedTuple):
    at: Instruction
    use: int  # a `cfg_use`
    source: Instruction  # a variable, an OpUndef, or for a path with no code, an OpUnreachable
    read: Instruction | None = None
    call: Instruction | None = None
    fork: Block | None = None
    arm: Block | None = None
    components: str = ""  # of a vector that is defined in part
    witness: Witness | None = None  # for workgroup memory
    operand: int = 0
    is_further: bool = False  # another source is undefined at this use too

    @property
    def mistake(self) -> int:
        """The same for all uses of one source. One OpUndef may serve a whole module, so there the
        branch tells mistakes apart."""
        is_global = (
            self.source.opcode == op.Undef
            and self.source.offset < self.source.code.facts.functions[0].start
        )
        return self.fork.last.offset if is_global and self.fork else self.source.offset


def _components(module: Module, operand: int, leaves: int) -> str | None:
    """Empty if all of it is undefined, and None for a part of anything but a vector."""
    kind = module.code.type_of(operand)
    if kind and kind.opcode == op.TypeVector:
        return (
            ""
            if leaves == (1 << kind.words[3]) - 1
            else "".join(c for i, c in enumerate("xyzw") if leaves >> i & 1)
        )
    return None if kind and kind.opcode in (op.TypeStruct, op.TypeArray, op.TypeMatrix) else ""


def _is_position(facts: ValueFacts, pointer: int) -> bool:
    variable, indexes = facts.definitions.pointer(pointer)
    if variable and facts.code.built_ins.get(variable.result) == BuiltIn.Position:
        return True
    member = facts.code.definition(indexes[-1]) if indexes else None
    members = facts.code.with_opcodes([op.MemberDecorate])
    places = {
        each.words[2]
        for each in members
        if tuple(each.words[3:]) == (Decoration.BuiltIn, BuiltIn.Position)
    }
    return bool(member and member.opcode == op.Constant and member.literal in places)


def _is_spare(facts: ValueFacts, at: Instruction) -> bool:
    """A stage often passes on a vector of which the next one reads only a part."""
    kind = facts.code.type_of(at.target) if at.opcode == op.Store else None
    is_output = kind is not None and kind.pointer_storage == StorageClass.Output
    is_last_stage = facts.entry.execution_model == ExecutionModel.Fragment
    return is_output and not is_last_stage and not _is_position(facts, at.target)


def _is_deliberate(facts: ValueFacts, source: Instruction, operand: int) -> bool:
    """An OpUndef that is stored directly says that any value will do."""
    pending = [facts.code.definition(operand)]
    for each in filter(None, pending):
        if each.offset == source.offset:
            return source.opcode == op.Undef
        is_direct = each.opcode in op.PURE and each.opcode != op.Phi and len(pending) < _MOST_PARTS
        pending += (use.definition for use in each.uses[1:] if is_direct)
    return False


def _candidates(module: Module, defined: set[int]) -> Iterator[UndefinedUse]:
    """With the sources at these offsets taken for defined."""
    graph, code, offsets = module.graph, module.code, sorted(defined)
    found = (
        lib.cfg_find_undefined(module.facts, cast(Any, offsets), len(offsets))
        if defined
        else lib.cfg_find_paths(module.facts, lib.CFG_FIND_UNDEFINED).undefined
    )
    require_memory(module.facts)
    for row in (found.rows[i] for i in range(found.count)):
        if (components := _components(module, row.operand, row.leaves)) is not None:
            yield UndefinedUse(
                Instruction(code, row.at),
                row.use,
                Instruction(code, row.source),
                Instruction(code, row.read) if row.read else None,
                Instruction(code, row.call) if row.call else None,
                graph.maybe_block(row.fork),
                graph.maybe_block(row.arm),
                components,
                operand=row.operand,
            )


def _is_intended(facts: ValueFacts, use: UndefinedUse) -> bool:
    if use.components and _is_spare(facts, use.at):
        return True
    return (
        use.use == lib.CFG_IS_STORED
        and _is_deliberate(facts, use.source, use.operand)
        and not (use.components and _is_position(facts, use.at.target))
    )


def _can_be_reached(
    facts: ValueFacts, home: Block | None, call: Block | None, fork: Block | None, arm: Block | None
) -> bool:
    outcomes = [(fork, arm)] if fork and arm and fork is not arm else []
    return (
        home is not None
        and can_happen(facts, home, (), call)
        and (not fork or can_happen(facts, fork, outcomes, call, home))
    )


def _zeroed(module: Module) -> set[int]:
    variables = module.code.with_opcodes([op.Variable]) if module.options.zeroes_privates else ()
    return {each.offset for each in variables if each.storage_class == StorageClass.Private}


def undefined_uses(facts: ValueFacts) -> Iterator[UndefinedUse]:
    """A use shows one source, so the search is repeated with those that were found set aside."""
    module, block_of = facts.module, facts.module.graph.block_of
    defined, can_be_reached = _zeroed(module), cache(partial(_can_be_reached, facts))
    for search in range(_MOST_SEARCHES + 1):
        found = {
            (use.at.offset, use.operand, use.source.offset): use
            for use in reversed(list(_candidates(module, defined)))
            if not _is_intended(facts, use)
            and can_be_reached(block_of(use.at), block_of(use.call), use.fork, use.arm)
        }
        for use in reversed(found.values()):
            if search == _MOST_SEARCHES:
                module.note_gap(Reason.TOO_MANY_CAUSES, use.at.offset, subject="undefined-value")
                return
            yield use._replace(is_further=search > 0)
        if not found:
            return
        defined |= {use.source.offset for use in found.values()}


def _outcome_before(block: Block) -> tuple[Block | None, Block] | None:
    """The branch outcome that surely leads to a block; None if a call may not return first."""
    while not block.holds(op.FunctionCall) and not block.holds(op.DemoteToHelperInvocation):
        parents = [each for each in block.predecessors if each.is_reachable]
        forks = [each for each in parents if each.last.opcode == op.BranchConditional]
        if forks or len(parents) != 1:
            return (forks[0], block) if forks else None if parents else (None, block)
        if parents[0].last.opcode != op.Branch:
            return None
        block = parents[0]
    return None


def reached_unreachables(facts: ValueFacts) -> Iterator[UndefinedUse]:
    """In kernels, which come from LLVM, OpUnreachable behind a branch states an assumption."""
    module = facts.module
    paths = lib.cfg_find_paths(module.facts, lib.CFG_FIND_UNDEFINED)
    for number in range(paths.unreachable_count if module.settings.is_shader else 0):
        block = module.graph.block(paths.unreachables[number])
        if number == _MOST_UNREACHABLES:
            module.note_gap(Reason.UNREACHABLES, block.last.offset)
            break
        outcome = _outcome_before(block) if block.function in module.calls.from_any else None
        if not outcome:
            continue
        fork, arm = outcome
        is_end_of_search = arm.merge_of and arm.merge_of.is_loop_header
        if not fork or (not is_end_of_search and can_happen(facts, fork, [(fork, arm)])):
            yield UndefinedUse(block.last, lib.CFG_STEERS, block.last, fork=fork, arm=arm)


def undefined_values(module: Module) -> Iterator[UndefinedUse]:
    for entry in module.settings.entry_points[:1]:
        facts = ValueFacts(module, entry.instruction, uses_defaults=True)
        yield from undefined_uses(facts)
        yield from reached_unreachables(facts)


def unwritten_reads(simulation: Simulation) -> Iterator[UndefinedUse]:
    """If the variable has a race, a word that is written too late is that race's fault."""
    code, racy = simulation.module.code, {race.variable for race in simulation.races}
    for number, (read, inputs, variable, byte, is_written_later) in enumerate(simulation.unwritten):
        if not (is_written_later and variable in racy) and (source := code.definition(variable)):
            shown = bare_witness(simulation, inputs, (read.invocation,), variable, byte)
            if number < _MOST_PATHS:
                simulation.replay(inputs, [read.invocation])
                shown = shown._replace(paths=simulation.paths[:1])
            yield UndefinedUse(Instruction(code, read.at), lib.CFG_IS_STORED, source, witness=shown)
