"""Uses of values that were never written. native/checkers finds them; this drops those that
their authors mean, and says which belong to one mistake."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

from spvcfg._binary import op
from spvcfg._binary.enums import BuiltIn, Decoration, ExecutionModel, StorageClass
from spvcfg._execution import workgroups
from spvcfg._execution.excesses import OutOfRange, out_of_range
from spvcfg._module.code import Code, Instruction
from spvcfg._module.facts import find_paths
from spvcfg._module.graph import Block
from spvcfg._module.module import Module
from spvcfg._module.types import access_path
from spvcfg._native import lib

if TYPE_CHECKING:
    from spvcfg._execution.witnesses import Witness

_MOST_PARTS, _MOST_PATHS = 64, 64
_RESULTS = (
    StorageClass.StorageBuffer,
    StorageClass.Uniform,
    StorageClass.PhysicalStorageBuffer,
    StorageClass.CrossWorkgroup,
)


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
    if kind and kind.opcode == op.TypeVector and leaves != (1 << kind.words[3]) - 1:
        return "".join(name for i, name in enumerate("xyzw") if leaves >> i & 1)
    return None if kind and kind.opcode in (op.TypeStruct, op.TypeArray, op.TypeMatrix) else ""


def _position_members(code: Code) -> set[int]:
    members = code.with_opcodes([op.MemberDecorate])
    return {
        i.words[2] for i in members if tuple(i.words[3:]) == (Decoration.BuiltIn, BuiltIn.Position)
    }


def _is_position(module: Module, store: Instruction) -> bool:
    code = module.code
    variable, indexes = access_path(code, store.target)
    if variable and code.built_ins.get(variable.result) == BuiltIn.Position:
        return True
    member = code.definition(indexes[-1]) if indexes else None
    is_constant = member and member.opcode == op.Constant
    return bool(member and is_constant and member.literal in module.once(_position_members, code))


def _is_passed_on(module: Module, at: Instruction) -> bool:
    """Of a vector that goes to another stage or invocation, often only a part is read."""
    kind = module.code.type_of(at.target) if at.opcode == op.Store else None
    function = module.graph.function_of(at)
    if not kind or not function or kind.pointer_storage in _RESULTS:
        return False
    is_last_stage = (
        module.calls.from_any[function].instruction.execution_model == ExecutionModel.Fragment
    )
    return not is_last_stage and not _is_position(module, at)


def _is_deliberate(source: Instruction, operand: int) -> bool:
    """An OpUndef that is stored directly says that any value will do."""
    pending = [source.code.definition(operand)] if source.opcode == op.Undef else []
    for each in filter(None, pending):
        if each.offset == source.offset:
            return True
        if each.opcode in op.PURE and each.opcode != op.Phi and len(pending) < _MOST_PARTS:
            pending += (use.definition for use in each.uses[1:])
    return False


def _is_intended(module: Module, use: UndefinedUse) -> bool:
    if use.components and _is_passed_on(module, use.at):
        return True
    is_deliberate = use.use == lib.CFG_IS_STORED and _is_deliberate(use.source, use.operand)
    return is_deliberate and not (use.components and _is_position(module, use.at))


def _uses(module: Module) -> Iterator[UndefinedUse]:
    """Of the copies of a use that calls and entry points make, the first stands for all."""
    paths, code, graph = find_paths(module.facts, lib.CFG_FIND_UNDEFINED), module.code, module.graph
    sources = dict[tuple[int, int], set[int]]()
    for row in sorted(
        (paths.undefined[i] for i in range(paths.undefined_count)), key=lambda row: row.at
    ):
        seen = sources.setdefault((row.at, row.operand), set())
        if (
            row.source in seen
            or (components := _components(module, row.operand, row.leaves)) is None
        ):
            continue
        at, source = Instruction(code, row.at), Instruction(code, row.source)
        read, call = (Instruction(code, each) if each else None for each in (row.read, row.call))
        outcome = graph.maybe_block(row.fork), graph.maybe_block(row.arm)
        use = UndefinedUse(
            at, row.use, source, read, call, *outcome, components, None, row.operand, bool(seen)
        )
        if not _is_intended(module, use):
            seen.add(row.source)
            yield use


def _unwritten_reads(module: Module) -> Iterator[UndefinedUse]:
    """If the variable has a race, the word may only be written too late, by that race."""
    for simulation in workgroups.with_unwritten_reads(module):
        from spvcfg._execution.traces import trace
        from spvcfg._execution.witnesses import bare_witness

        code, racy = module.code, {race.variable for race in simulation.races}
        for number, (read, inputs, variable, byte, is_written_later) in enumerate(
            simulation.unwritten
        ):
            if not (is_written_later and variable in racy) and (
                source := code.definition(variable)
            ):
                shown = bare_witness(simulation, inputs, (read.invocation,), variable, byte)
                if number < _MOST_PATHS:
                    shown = shown._replace(
                        trace=trace(simulation, inputs, [read.invocation], [read.at])
                    )
                yield UndefinedUse(
                    Instruction(code, read.at), lib.CFG_IS_STORED, source, witness=shown
                )


def undefined_values(module: Module, rule: str) -> Iterator[UndefinedUse | OutOfRange]:
    yield from _uses(module)
    yield from _unwritten_reads(module)
    yield from out_of_range(module, rule)
