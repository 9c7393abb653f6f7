"""Where a value comes from, seen through copies, variables, vectors and calls."""

from __future__ import annotations

from typing import NamedTuple

from spvcfg._binary import op
from spvcfg._module.code import ACCESS_CHAINS, Instruction
from spvcfg._module.graph import Block
from spvcfg._module.module import Module
from spvcfg._native import lib

Calls = tuple[int, ...]  # the offsets of the calls that led to a function, outermost first
_MOST_STEPS = 200


class Computed(NamedTuple):
    """A part of an instruction's result, by its indexes."""

    id: int
    path: tuple[int, ...] = ()
    calls: Calls = ()


class Joined(NamedTuple):
    """A part of a variable, at the start of a block whose parents leave different values in it."""

    root: int
    path: tuple[int, ...]
    calls: Calls
    block: Block


Value = Computed | Joined


class Definitions:
    def __init__(self, module: Module) -> None:
        self.module, self.code, self.graph = module, module.code, module.graph

    def instruction(self, value: Value) -> Instruction | None:
        return self.code.value(value.id) if isinstance(value, Computed) else None

    def block_of(self, value: Value) -> Block | None:
        return (
            value.block
            if isinstance(value, Joined)
            else self.graph.block_of(self.instruction(value))
        )

    def pointer(self, id: int) -> tuple[Instruction | None, list[int]]:
        """What it starts from, and the ids of all its indexes."""
        found, indexes = self.code.value(id), list[int]()
        while found and found.opcode in ACCESS_CHAINS and len(indexes) < _MOST_STEPS:
            indexes, found = [*found.words[4:], 0, *indexes], self.code.value(found.pointer)
        return found, [*filter(None, indexes)]

    def _path(self, pointer: int) -> tuple[int | None, ...]:
        """None stands for an index that is no constant."""
        found = map(self.code.definition, self.pointer(pointer)[1])
        return tuple(
            each.literal if each and each.opcode == op.Constant else None for each in found
        )

    def _fixed_path(self, pointer: int) -> tuple[int, ...] | None:
        path = self._path(pointer)
        return None if None in path else tuple(each or 0 for each in path)

    def _argument(self, parameter: Instruction, calls: Calls) -> tuple[int, Instruction] | None:
        function = self.graph.function_of(parameter)
        if not calls or not function:
            return None
        call = Instruction(self.code, calls[-1])
        number = sum(function.start.offset < at < parameter.offset for at in self.graph.parameters)
        return (call.arguments[number], call) if number < len(call.arguments) else None

    def contents(self, root: int, path: tuple[int, ...], calls: Calls, at: int) -> Value | None:
        """What a part of a variable holds just ahead of an offset; None if that is not known."""
        for _ in range(_MOST_STEPS):
            write = lib.cfg_reaching_write(self.module.facts, root, at)
            if write.kind == lib.CFG_JOIN:
                return Joined(root, path, calls, self.graph.block(write.block))
            if write.kind == lib.CFG_ON_ENTRY:
                parameter = self.code.definition(root)
                is_parameter = parameter and parameter.opcode == op.FunctionParameter
                passed = self._argument(parameter, calls) if parameter and is_parameter else None
                start = self._fixed_path(passed[0]) if passed else None
                if not passed or start is None:
                    return None
                root, path = lib.cfg_root_of(self.module.facts, passed[0]), (*start, *path)
                calls, at = calls[:-1], passed[1].offset
                continue
            store = Instruction(self.code, write.at) if write.kind == lib.CFG_INSTRUCTION else None
            if store and store.opcode == op.Variable:
                return Computed(store.words[4], path, calls)
            if not store or store.opcode != op.Store:
                return None
            written = self._path(store.target)
            if written == path[: len(written)]:
                return Computed(store.words[2], path[len(written) :], calls)
            if all(a is None or a == b for a, b in zip(written, path, strict=False)):
                return None
            at = store.offset
        return None

    def _constituent(self, it: Instruction, value: Computed) -> Computed | None:
        first, *rest = value.path
        kind = self.code.type_of(it.result)
        if kind and kind.opcode == op.TypeVector and len(it.words) - 3 != kind.words[3]:
            return None
        return (
            Computed(it.words[3 + first], (*rest,), value.calls)
            if 3 + first < len(it.words)
            else None
        )

    def _is_word(self, id: int) -> bool:
        kind = self.code.type_of(id)
        return bool(kind and kind.opcode in (op.TypeInt, op.TypeFloat) and kind.width == 32)

    def _step_back(self, value: Computed) -> Value | None:
        it, (_, path, calls) = self.code.definition(value.id), value
        match it and it.opcode:
            case op.CopyObject if it:
                return Computed(it.words[3], path, calls)
            case op.Bitcast if (
                it and not path and self._is_word(it.words[3]) and self._is_word(it.result)
            ):
                return Computed(it.words[3], path, calls)
            case op.CompositeExtract if it:
                return Computed(it.words[3], (*it.words[4:], *path), calls)
            case op.CompositeConstruct | op.ConstantComposite | op.SpecConstantComposite if (
                it and path
            ):
                return self._constituent(it, value)
            case op.CompositeInsert if it and len(path) >= len(place := tuple(it.words[5:])):
                is_inserted = path[: len(place)] == place
                return (
                    Computed(it.words[3], path[len(place) :], calls)
                    if is_inserted
                    else Computed(it.words[4], path, calls)
                )
            case op.VectorShuffle if it and path and 5 + path[0] < len(it.words):
                kind, component = self.code.type_of(it.words[3]), it.words[5 + path[0]]
                size = kind.words[3] if kind and kind.opcode == op.TypeVector else 0
                return Computed(
                    it.words[3 + (component >= size)],
                    (component - size * (component >= size),),
                    calls,
                )
            case op.FunctionParameter if it and (passed := self._argument(it, calls)):
                return Computed(passed[0], path, calls[:-1])
            case op.Load if it and (root := lib.cfg_root_of(self.module.facts, it.pointer)):
                start = self._fixed_path(it.pointer)
                return (
                    None
                    if start is None
                    else self.contents(root, (*start, *path), calls, it.offset)
                )
        return None

    def origin(self, value: Value) -> Value:
        for _ in range(_MOST_STEPS):
            if isinstance(value, Joined) or not (earlier := self._step_back(value)):
                break
            value = earlier
        return value

    def operand(self, value: Computed, id: int) -> Value:
        """The matching component of an operand, or all of a scalar one."""
        kind = self.code.type_of(id)
        path = value.path if kind and kind.opcode == op.TypeVector else ()
        return self.origin(Computed(id, path, value.calls))

    def incoming(self, value: Value) -> list[tuple[Value | None, Block]] | None:
        """For a phi or a joined variable: each value, with the parent that gives it."""
        if isinstance(value, Joined):
            parents = [each for each in value.block.predecessors if each.is_reachable]
            found = (self.contents(*value[:3], each.row.terminator) for each in parents)
            return [(each and self.origin(each), b) for each, b in zip(found, parents, strict=True)]
        it = self.instruction(value)
        if not it or it.opcode != op.Phi:
            return None
        pairs = ((id, self.graph.block_named(label)) for id, label in it.pairs)
        return [(self.origin(value._replace(id=id)), b) for id, b in pairs if b and b.is_reachable]
