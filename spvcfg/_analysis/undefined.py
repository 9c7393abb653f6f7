"""Uses of values that were never written. native/paths/undefined.c finds them; this drops those
that cannot happen, and keeps one for each mistake."""

from collections.abc import Iterator
from typing import NamedTuple

from spvcfg._analysis.conditions import can_happen
from spvcfg._analysis.simulation import Simulation
from spvcfg._analysis.value_facts import ValueFacts
from spvcfg._analysis.witnesses import Witness, element_name
from spvcfg._binary import op
from spvcfg._binary.enums import BuiltIn, Decoration, ExecutionModel, StorageClass
from spvcfg._module.code import Instruction
from spvcfg._module.graph import Block
from spvcfg._module.module import Module
from spvcfg._native import lib

_MOST_PARTS = 64

_MOST_UNREACHABLES = 256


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


def undefined_uses(facts: ValueFacts) -> Iterator[UndefinedUse]:
    module, graph, seen = facts.module, facts.module.graph, set[tuple[int, int]]()
    paths = lib.cfg_find_paths(module.facts, lib.CFG_FIND_UNDEFINED)
    for row in (paths.undefined[i] for i in range(paths.undefined_count)):
        at, source = Instruction(module.code, row.at), Instruction(module.code, row.source)
        read, call = (
            Instruction(module.code, each) if each else None for each in (row.read, row.call)
        )
        fork, arm = graph.maybe_block(row.fork), graph.maybe_block(row.arm)
        components = _components(module, row.operand, row.leaves)
        # One OpUndef serves a whole module, so there the branch tells mistakes apart.
        key = (
            row.source,
            0 if graph.function_of(source) or source.opcode == op.Variable else row.fork,
        )
        if (
            key in seen
            or (
                row.use == lib.CFG_IS_STORED
                and _is_deliberate(facts, source, row.operand)
                and not (components and _is_position(facts, at.target))
            )
            or components is None
            or (components and _is_spare(facts, at))
        ):
            continue
        outcomes = [(fork, arm)] if fork and arm and fork is not arm else []
        home = graph.block_of(at)
        if (
            home
            and can_happen(facts, home, (), graph.block_of(call))
            and (not fork or can_happen(facts, fork, outcomes, graph.block_of(call), home))
        ):
            seen.add(key)
            yield UndefinedUse(at, row.use, source, read, call, fork, arm, components)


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
        if number == _MOST_UNREACHABLES:
            module.unchecked.append("the search for a reached OpUnreachable ran out of its budget")
            break
        block = module.graph.block(paths.unreachables[number])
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
    """One for each variable. If it has a race, the word is written, only too late."""
    code, seen = simulation.module.code, {race.variable for race in simulation.races}
    for read, inputs, variable, byte in simulation.unwritten:
        if variable not in seen and (source := code.definition(variable)):
            seen.add(variable)
            simulation.replay(inputs, [read.invocation])
            element = element_name(simulation, variable, byte)
            shown = Witness(
                inputs, (read.invocation,), simulation.size, None, (), simulation.paths[:1], element
            )
            yield UndefinedUse(Instruction(code, read.at), lib.CFG_IS_STORED, source, witness=shown)
