"""What a portable program must write. It reads SPIR-V, so that it can judge a reduced one too."""

from functools import cache
from typing import Any

from spvcfg._base.errors import Error
from spvcfg._binary import op
from spvcfg._binary.enums import StorageClass
from spvcfg._generate.operators import OPERATORS, PLAIN_CONSTANTS
from spvcfg._generate.portable import INVOCATIONS, WORDS, Compute
from spvcfg._module.code import Instruction
from spvcfg._module.graph import Function
from spvcfg._module.module import Module, open_module

_MOST_BLOCKS, _MOST_CALLS = 5000, 64
_IDLE = (op.Label, op.SelectionMerge, op.LoopMerge, op.FunctionParameter, op.Name, op.Source)
Place = tuple[str, int]  # a word of memory


class UndefinedError(Error):
    """The module is no portable program, or not one with a single right result."""


def _shape(declaration: Instruction) -> tuple[int, ...]:
    """Without its ids, which a reduction renumbers."""
    ids = {use.position for use in declaration.uses}
    ids.add(1 + (declaration.opcode in op.TYPED) if declaration.result_id else 0)
    words = (word for at, word in enumerate(declaration.words) if at and at not in ids)
    return (
        (declaration.opcode, declaration.words[1])
        if declaration.opcode == op.EntryPoint
        else (declaration.opcode, *words)
    )


@cache
def _shapes() -> list[tuple[int, ...]]:
    return [*map(_shape, open_module(Compute(0).finish(0)).code.instructions)]


def _globals(module: Module) -> dict[int, Any]:
    values: dict[int, Any] = {}
    unused = [*_shapes(), (op.TypeInt, 32, 1)]  # a repair may cast a selector to that
    for each in module.code.instructions:
        if each.opcode == op.Function:
            break
        if each.opcode == op.Constant or each.opcode in PLAIN_CONSTANTS:
            values[each.result] = PLAIN_CONSTANTS.get(each.opcode, each.words[-1])
        elif each.opcode == op.Undef:
            values[each.result] = None  # it may be passed on, but any use of it raises
        elif each.opcode not in _IDLE:
            if _shape(each) not in unused:
                raise UndefinedError(f"no portable program has {each.brief(80)}")
            unused.remove(_shape(each))
            if each.opcode == op.Variable:
                is_input = each.storage_class == StorageClass.Input
                values[each.result] = "index" if is_input else "buffer", 0
    return values


class _Invocation:
    def __init__(self, module: Module, steps: dict[int, list[Any]], index: int) -> None:
        self._module, self._steps, self._blocks_left = module, steps, _MOST_BLOCKS
        self.memory: dict[Place, int] = {("index", 0): index}

    def _block(self, label: int) -> list[Any]:
        if label not in self._steps:
            block = self._module.graph.block_named(label)
            assert block
            kept = (each for each in block.instructions if each.opcode not in _IDLE)
            self._steps[label] = [(each.opcode, tuple(each.words)) for each in kept]
        self._blocks_left -= 1
        if not self._blocks_left:
            raise UndefinedError(f"it does not end within {_MOST_BLOCKS:,} blocks")
        return self._steps[label]

    def call(
        self, function: Function, known: dict[int, Any], arguments: list[Any], depth: int
    ) -> Any:
        memory, label, parent = self.memory, function.entry.id, 0
        opening = self._module.code.between(function.start.end, function.entry.label.offset)
        values = known | dict(zip((each.result for each in opening), arguments, strict=True))
        while depth < _MOST_CALLS:
            steps, here = self._block(label), label
            phis = (words for opcode, words in steps if opcode == op.Phi)
            values.update({w[2]: values[w[3 + 2 * w[4::2].index(parent)]] for w in phis})
            for opcode, words in steps:
                if compute := OPERATORS.get(opcode):
                    values[words[2]] = compute(values[words[3]], values[words[4]]) & 0xFFFFFFFF
                elif opcode == op.Load:
                    values[words[2]] = memory[values[words[3]]]
                elif opcode == op.Store:
                    memory[values[words[1]]] = int(values[words[2]])
                elif opcode in (op.CopyObject, op.Bitcast):
                    values[words[2]] = values[words[3]]
                elif opcode == op.Select:
                    values[words[2]] = values[words[4 if int(values[words[3]]) else 5]]
                elif opcode == op.Branch:
                    label = words[1]
                elif opcode == op.BranchConditional:
                    label = words[2 if int(values[words[1]]) else 3]
                elif opcode == op.Switch:
                    cases = dict(zip(words[3::2], words[4::2], strict=True))
                    label = cases.get(int(values[words[1]]), words[2])
                elif opcode == op.AccessChain and len(words) == 6:
                    values[words[2]] = place = "buffer", range(WORDS)[values[words[5]]]
                    memory.setdefault(place, 0)
                elif opcode == op.Variable and len(words) == 4:
                    values[words[2]] = place = "local", words[2]
                    memory.pop(place, None)
                elif opcode == op.FunctionCall:
                    callee = self._module.graph.function_named(words[3])
                    assert callee
                    given = [values[id] for id in words[4:]]
                    values[words[2]] = self.call(callee, known, given, depth + 1)
                elif opcode in (op.Return, op.ReturnValue):
                    return values[words[1]] if opcode == op.ReturnValue else None
                elif opcode != op.Phi:
                    raise UndefinedError("it runs an instruction that no portable program does")
            parent = here
        raise UndefinedError("it is recursive")


def expected(module: Module) -> list[int]:
    """The buffer after one workgroup has run. The module must be valid."""
    known, steps, cells = _globals(module), dict[int, list[Any]](), dict[int, int]()
    entries = module.settings.entry_points
    main = module.graph.function_named(entries[0].function_id) if entries else None
    if not main:
        raise UndefinedError("it has no entry point")
    for index in range(INVOCATIONS):
        invocation = _Invocation(module, steps, index)
        try:
            invocation.call(main, known, [], 0)
        except (LookupError, ZeroDivisionError, TypeError, ValueError):
            raise UndefinedError("it uses a value that is undefined") from None
        mine = {cell: word for (kind, cell), word in invocation.memory.items() if kind == "buffer"}
        if mine.keys() & cells.keys():
            raise UndefinedError("two invocations share a word of the buffer")
        cells |= mine
    return [cells.get(cell, 0) for cell in range(WORDS)]
