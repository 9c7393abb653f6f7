"""Loops that are certain not to end once they repeat, and locks that cannot be released."""

from collections.abc import Iterator
from enum import Enum, auto
from typing import NamedTuple

from spvcfg._analysis.conditions import can_happen
from spvcfg._analysis.definitions import Computed, Joined, Value
from spvcfg._analysis.linear import Linear
from spvcfg._analysis.uniformity import SUBGROUP, Uniformity
from spvcfg._analysis.value_facts import ValueFacts, is_in_loop
from spvcfg._binary import op
from spvcfg._binary.enums import StorageClass
from spvcfg._module.code import Instruction
from spvcfg._module.gaps import Reason
from spvcfg._module.graph import Block
from spvcfg._module.module import Module
from spvcfg._native import lib

_ENDINGS = (
    op.Kill,
    op.TerminateInvocation,
    op.EmitMeshTasksEXT,
    op.IgnoreIntersectionKHR,
    op.TerminateRayKHR,
    op.AbortKHR,
)
_EXCHANGES = {
    op.AtomicExchange: 6,
    op.AtomicCompareExchange: 7,
}  # with the position of the new value
_MOST_INPUTS = 64

_MOST_LOOPS, _MOST_BLOCKS, _MOST_EXITS = 64, 20_000, 16


class Why(Enum):
    ZERO_STEP = auto()
    UNCHANGED = auto()
    RANGE = auto()
    CONSTANT = auto()


class EndlessLoop(NamedTuple):
    header: Block
    exits: list[tuple[Block, Why]]  # the branches that might have left it
    constants: list[int]  # the specialisation constants that this rests on


class SpinLock(NamedTuple):
    header: Block
    acquire: Instruction
    release: Instruction


def _inputs(facts: ValueFacts, value: Value, header: Block) -> list[Value] | None:
    """What a value is computed from within one iteration; None if that is too much to say."""
    found, seen = list[Value](), [value]
    for each in seen:
        it, block = facts.definitions.instruction(each), facts.definitions.block_of(each)
        is_pure = (
            it
            and (it.opcode in op.PURE or it.extended_set == "GLSL.std.450")
            and it.opcode != op.Phi
        )
        if it and is_pure and block and is_in_loop(block, header) and isinstance(each, Computed):
            operands = (use.id for use in it.uses[1:] if facts.code.type_of(use.id))
            seen += {
                facts.definitions.origin(Computed(id, (), each.calls))
                if not each.path
                else facts.definitions.operand(each, id)
                for id in operands
            }.difference(seen)
        else:
            found.append(each)
        if len(seen) > _MOST_INPUTS:
            facts.has_given_up |= all(_is_fixed(facts, each, header) for each in found)
            return None
    return found


def _has_zero_step(facts: ValueFacts, value: Value, header: Block) -> bool:
    counted = facts.step_of(value) if facts.definitions.block_of(value) is header else None
    return counted is not None and counted[1] == Linear()


def _is_fixed(facts: ValueFacts, value: Value, header: Block) -> bool:
    """Of what `_inputs` gives."""
    it, block = facts.definitions.instruction(value), facts.definitions.block_of(value)
    if not block or not is_in_loop(block, header) or _has_zero_step(facts, value, header):
        return True
    variable, indexes = (
        facts.definitions.pointer(it.pointer) if it and it.opcode == op.Load else (None, [])
    )
    is_read_only = (
        variable
        and variable.opcode == op.Variable
        and (variable.storage_class == StorageClass.Input or facts.holds_settings(variable))
    )
    return bool(is_read_only) and not any(facts.linear(Computed(id)).terms for id in indexes)


def _condition_inputs(facts: ValueFacts, fork: Block, header: Block) -> list[Value] | None:
    return _inputs(facts, facts.definitions.origin(Computed(fork.last.condition)), header)


def _has_endings(module: Module) -> bool:
    return bool(module.code.offsets_with(_ENDINGS))


def _may_end_invocation(module: Module, block: Block) -> bool:
    return block.holds(op.FunctionCall) and module.once(_has_endings, module)


def _cycle(header: Block) -> set[Block]:
    """The blocks from which the next iteration can be reached; cut off past the budget."""
    found, pending = {header}, [header.latch] if header.latch else []
    for block in pending:
        if len(found) > _MOST_BLOCKS:
            break
        if block not in found:
            found.add(block)
            pending += (parent for parent in block.predecessors if parent.is_reachable)
    return found


def _why(facts: ValueFacts, fork: Block, header: Block, is_decided: bool) -> Why | None:
    inputs = _condition_inputs(facts, fork, header)
    is_fixed = inputs is not None and all(_is_fixed(facts, each, header) for each in inputs)
    if is_fixed and any(_has_zero_step(facts, each, header) for each in inputs or ()):
        return Why.ZERO_STEP
    if is_decided:
        return Why.CONSTANT if is_fixed else Why.RANGE
    return Why.UNCHANGED if is_fixed else None


def _endless(facts: ValueFacts, header: Block) -> EndlessLoop | None:
    cycle, exits, latch = facts.module.once(_cycle, header), list[tuple[Block, Why]](), header.latch
    taken, pending = {header}, [header]
    for block in pending:
        successors = facts.taken_successors(block)
        if _may_end_invocation(facts.module, block):
            return None
        if not cycle.issuperset(block.successors):
            is_decided = cycle.issuperset(successors)
            why = _why(facts, block, header, is_decided)
            # A test that nothing changes gives what it gave before, if every iteration makes it.
            if not why or not (is_decided or (latch and block.dominates(latch))):
                return None
            exits.append((block, why))
        pending += (new := [each for each in successors if each in cycle and each not in taken])
        taken.update(new)
    if not latch or latch not in taken or header not in facts.taken_successors(latch):
        return None
    return EndlessLoop(header, exits, sorted(facts.constants_used))


def _suspect_loops(module: Module) -> list[Block]:
    """Those that the C core cannot see to end. Real shaders have a few, so a budget is no loss."""
    paths = lib.cfg_find_paths(module.facts, lib.CFG_FIND_LOOPS)
    found, blocks = list[Block](), 0
    for header in (module.graph.block(paths.loops[i]) for i in range(paths.loop_count)):
        if header.function not in module.calls.from_any:
            continue
        blocks += len(module.once(_cycle, header))
        if len(found) == _MOST_LOOPS or blocks > _MOST_BLOCKS:
            module.note_gap(Reason.LOOPS, header.last.offset)
            break
        found.append(header)
    return found


def _facts_for(module: Module, header: Block) -> ValueFacts:
    entry = module.calls.from_any[header.function].instruction
    return ValueFacts(module, entry, uses_defaults=True, may_wrap=True)


def endless_loops(module: Module) -> Iterator[EndlessLoop]:
    reach = dict[object, ValueFacts]()
    for header in module.once(_suspect_loops, module):
        found = _endless(own := _facts_for(module, header), header)
        if not found and own.has_given_up:
            module.note_gap(Reason.LOOP_TEST, header.last.offset)
        if found:
            facts = reach.setdefault(header.function, _facts_for(module, header))
            staying = [
                (fork, arm)
                for fork, why in found.exits
                for arm in fork.successors
                if why is not Why.RANGE
                and arm in module.once(_cycle, header)
                and header.latch
                and fork.dominates(header.latch)
            ]
            yield from [found] * can_happen(facts, header.latch or header, staying[:_MOST_EXITS])


def _variable_of(facts: ValueFacts, access: Instruction) -> tuple[int, ...]:
    """With the members on the way, which tell one lock of a buffer from its other words."""
    pointer = access.pointer if access.opcode in op.TYPED else access.target
    variable, indexes = facts.definitions.pointer(pointer)
    found = map(facts.code.definition, indexes)
    return variable.result if variable else 0, *(
        i.literal if i and i.opcode == op.Constant else -1 for i in found
    )


def _acquire(facts: ValueFacts, header: Block) -> Instruction | None:
    """The exchange of a constant that alone decides whether the loop is left."""
    cycle = facts.module.once(_cycle, header)
    forks = [block for block in cycle if not cycle.issuperset(block.successors)]
    forks = [each for each in forks if not cycle.issuperset(facts.taken_successors(each))]
    inputs = _condition_inputs(facts, forks[0], header) if len(forks) == 1 else None
    changing = [each for each in inputs or () if not _is_fixed(facts, each, header)]
    it = facts.definitions.instruction(changing[0]) if len(changing) == 1 else None
    if not it or it.opcode not in _EXCHANGES or isinstance(changing[0], Joined):
        return None
    operands = map(facts.code.definition, it.words[_EXCHANGES[it.opcode] :])
    return it if all(each and each.opcode == op.Constant for each in operands) else None


def _is_contended(module: Module, acquire: Instruction, header: Block) -> bool:
    """Whether all of a subgroup comes to the loop, for one lock."""
    entry = module.calls.from_any[header.function].instruction
    sizes = [lib.cfg_size_under(module.facts, entry.offset, axis) for axis in range(3)]
    if all(
        each.bits == 1 and not each.is_default for each in sizes
    ) or module.options.subgroup_sizes == (1,):
        return False
    uniformity = Uniformity(module, entry, lib.CFG_ALL_VALUES)
    varying = (uniformity.of_value(acquire.pointer) or 0) | (
        uniformity.of_end(header.dominator or header) or 0
    )
    return not varying & SUBGROUP


def spin_locks(module: Module) -> Iterator[SpinLock]:
    has_exchange = module.code.offsets_with(_EXCHANGES)
    for header in module.once(_suspect_loops, module) if has_exchange else ():
        facts = _facts_for(module, header)
        if not (acquire := _acquire(facts, header)):
            continue
        writes = module.code.with_opcodes([op.Store, op.AtomicStore, op.AtomicAnd, *_EXCHANGES])
        others = [
            each
            for each in writes
            if each.offset != acquire.offset
            and _variable_of(facts, each) == _variable_of(facts, acquire)
        ]
        blocks = [module.graph.block_of(each) for each in others]
        if any(block and is_in_loop(block, header) for block in blocks):
            continue
        later = [
            each
            for each, block in zip(others, blocks, strict=True)
            if block and (block.function is not header.function or header.dominates(block))
        ]
        if later and _is_contended(module, acquire, header):
            yield SpinLock(
                header, acquire, later[-1] if later[0].offset < acquire.offset else later[0]
            )
