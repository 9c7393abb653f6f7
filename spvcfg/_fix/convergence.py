"""Instructions that can tell which invocations run together, and the constructs around them.

Structure says where invocations reconverge. If it changes around such an instruction, the repair
may not be what the author meant, although every invocation takes the same path.
"""

from collections.abc import Iterator, Mapping

from spvcfg._binary import op
from spvcfg._cfg.code import Instruction
from spvcfg._cfg.facts import items
from spvcfg._cfg.graph import CASE, LOOP, Block, Construct, Function
from spvcfg._cfg.module import Module
from spvcfg._native import lib

_MATRICES = (op.TypeCooperativeMatrixKHR, op.TypeCooperativeMatrixNV)
_INERT = (op.Phi, op.Undef, op.Function, op.FunctionParameter)
Convergent = dict[Function, list[tuple[Block, Instruction]]]


def _direct(module: Module) -> Iterator[Instruction]:
    """What the grammar does not know might be convergent too."""
    code, words = module.code, module.code.words
    yield from (Instruction(code, offset) for offset in items(module.facts.tables.unknown))
    matrices = set()
    for offset in code.offsets:
        opcode = words[offset] & 0xFFFF
        if opcode in op.CONVERGENT:
            yield Instruction(code, offset)
        elif opcode in _MATRICES:
            matrices.add(words[offset + 1])
        elif (
            opcode == op.ExtInst and code.import_name(words[offset + 3]) == "SPV_AMD_shader_ballot"
        ):
            yield Instruction(code, offset)
        elif matrices and opcode in op.TYPED and words[offset + 1] in matrices:
            yield from [Instruction(code, offset)] if opcode not in _INERT else ()


def convergent_instructions(module: Module) -> Convergent:
    """By function, with their blocks. A call counts if it may reach one, as an import may."""
    graph, found = module.graph, Convergent()
    callers: dict[Function | None, list[Instruction]] = {}
    for call in module.code.listed_in(lib.CFG_CALLS):
        callers.setdefault(graph.function_named(call.words[3]), []).append(call)
    pending = list(_direct(module))
    pending += (call for f, calls in callers.items() if not f or not f.has_body for call in calls)
    for instruction in pending:
        block = graph.block_of(instruction)
        if block and block.is_reachable:
            found.setdefault(block.function, []).append((block, instruction))
            pending += callers.pop(block.function, ())
    return found


class Nests:
    """Numbers each nest of constructs, alike in a module and in its repair."""

    def __init__(self, split_from: Mapping[int, int | None]) -> None:
        self._split_from = split_from
        self._numbers: dict[tuple[int, str, int], int] = {}
        self._known: dict[Construct | None, int] = {None: 0}

    def around(self, block: Block) -> int:
        """A selection's header runs before its invocations part, so it does not count."""
        inner = block.innermost
        if inner and inner is block.heads and inner.kind != LOOP:
            inner = inner.parent
        chain, construct = [], inner
        while construct and construct not in self._known:
            chain.append(construct)
            construct = construct.parent
        for each in reversed(chain):
            outer, label = self._known[each.parent], each.header.id
            key = outer, each.kind, self._split_from.get(label) or label
            number = self._numbers.setdefault(key, len(self._numbers) + 1)
            self._known[each] = outer if each.kind == CASE else number
        return self._known[inner]


def moved_convergent(
    function: Function, before: Module, after: Module, split_from: Mapping[int, int | None]
) -> list[tuple[Block, Instruction]]:
    """Those of a function's convergent instructions that are in other constructs afterwards."""
    nests, moved = Nests(split_from), []
    for block, instruction in before.once(convergent_instructions, before).get(function, ()):
        now = after.graph.block_named(block.id)
        if now and now.is_reachable and nests.around(block) != nests.around(now):
            moved.append((block, instruction))
    return moved
