"""Instructions that can tell which invocations run together, and the constructs around them.

Structure says where invocations reconverge. If it changes around such an instruction, the repair
may not be what the author meant, although every invocation takes the same path.
"""

import re
from collections.abc import Iterable, Iterator, Mapping

from spvcfg._analysis.live_blocks import taken_successors
from spvcfg._binary import op
from spvcfg._binary.enums import Decoration, ImageOperands, MemoryAccess
from spvcfg._module.code import Instruction
from spvcfg._module.facts import items
from spvcfg._module.graph import CASE, LOOP, SELECTION, Block, Construct, Function
from spvcfg._module.module import Module
from spvcfg._native import lib

_MATRICES = (op.TypeCooperativeMatrixKHR, op.TypeCooperativeMatrixNV)
_INERT = (op.Phi, op.Undef, op.Function, op.FunctionParameter)
_COUNTING = re.compile("NonUniform|Subgroup|ExtInst")
# Each with the position of its mask of further operands.
_GATHERS = {op.ImageGather: 6, op.ImageDrefGather: 6, op.ImageSparseGather: 6}
_GATHERS |= {op.ImageSparseDrefGather: 6, op.ImageGatherQCOM: 7}
_ACCESSES = {op.Load: 4, op.Store: 3, op.CopyMemory: 3, op.CopyMemorySized: 4}
_DERIVING = (
    *(op.TypeStruct, op.TypeArray, op.TypeRuntimeArray, op.TypePointer, op.Variable),
    *(op.AccessChain, op.InBoundsAccessChain, op.PtrAccessChain, op.UntypedAccessChainKHR),
    *(op.CopyObject, op.FunctionParameter, op.ConvertUToPtr, op.Bitcast, op.Select, op.Phi),
)
Convergent = dict[Function, list[tuple[Block, Instruction]]]


def _implicit_gathers(module: Module) -> Iterator[Instruction]:
    """With AMD's capability, a gather that is given no level of detail takes an implicit one."""
    has_amd = "ImageGatherBiasLodAMD" in module.settings.capabilities
    for gather in module.code.with_opcodes(_GATHERS):
        (mask,) = gather.words[_GATHERS[gather.opcode] :][:1] or [0]
        if mask & ImageOperands.Bias or (has_amd and not mask & ImageOperands.Lod):
            yield gather


def _volatile_accesses(module: Module) -> Iterator[Instruction]:
    """By their own operand, or by a decoration of the memory that they point into."""
    code, decorating = module.code, (op.Decorate, op.MemberDecorate)
    marked = {
        each.target
        for each in code.with_opcodes(decorating)
        if each.words[2 + (each.opcode == op.MemberDecorate)] == Decoration.Volatile
    }
    # Types that hold, values that have, and pointers that come from, something marked.
    for each in code.instructions if marked else ():
        is_derived = each.opcode in _DERIVING and not marked.isdisjoint(u.id for u in each.uses)
        if is_derived and each.result_id:
            marked.add(each.result_id)
    for access in code.with_opcodes(_ACCESSES):
        (mask,) = access.words[_ACCESSES[access.opcode] :][:1] or [0]
        if mask & MemoryAccess.Volatile or (marked and any(u.id in marked for u in access.uses)):
            yield access


def _direct(module: Module) -> Iterator[Instruction]:
    """What the grammar does not know might be convergent too."""
    code = module.code
    yield from (Instruction(code, offset) for offset in items(module.facts.tables.unknown))
    yield from code.with_opcodes(op.CONVERGENT)
    yield from _implicit_gathers(module)
    if "SPV_AMD_shader_ballot" in module.settings.extensions:
        extended = code.with_opcodes([op.ExtInst])
        yield from (each for each in extended if each.extended_set == "SPV_AMD_shader_ballot")
    if matrices := {kind.words[1] for kind in code.with_opcodes(_MATRICES)}:
        words, computing = code.words, op.TYPED.difference(_INERT)
        typed = (at for at in code.offsets if words[at] & 0xFFFF in computing)
        yield from (Instruction(code, at) for at in typed if words[at + 1] in matrices)


def convergent_instructions(module: Module) -> Convergent:
    return _with_calls(module, _direct(module))


def _sensitive_to_rounds(module: Module) -> Convergent:
    """What differs if invocations that left a loop first wait for the rest: a count, or a lock."""
    counting = (i for i in _direct(module) if _COUNTING.search(i.name) or not i.is_known)
    atomics = module.code.with_opcodes(op.ATOMIC)
    return _with_calls(module, [*counting, *atomics, *_volatile_accesses(module)])


def _with_calls(module: Module, direct: Iterable[Instruction]) -> Convergent:
    """By function, with their blocks. A call counts if it may reach one, as an import may."""
    graph, found = module.graph, Convergent()
    callers: dict[Function | None, list[Instruction]] = {}
    for call in module.code.listed_in(lib.CFG_CALLS):
        callers.setdefault(graph.function_named(call.callee), []).append(call)
    pending = list(direct)
    pending += (call for f, calls in callers.items() if not f or not f.has_body for call in calls)
    seen = set[int]()
    for instruction in pending:
        block = None if instruction.offset in seen else graph.block_of(instruction)
        seen.add(instruction.offset)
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
        """A selection's header runs before invocations part, and on a constant they never do."""
        inner = block.innermost
        if inner and inner is block.heads and inner.kind != LOOP:
            inner = inner.parent
        chain, construct = [], inner
        while construct and construct not in self._known:
            chain.append(construct)
            construct = construct.parent
        for each in reversed(chain):
            outer, label = self._known[each.parent], each.header.id
            is_constant = each.kind == SELECTION and len(taken_successors(each.header)) == 1
            key = outer, each.kind, self._split_from.get(label) or label
            number = self._numbers.setdefault(key, len(self._numbers) + 1)
            self._known[each] = outer if each.kind == CASE or is_constant else number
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


def after_new_loops(
    function: Function, before: Module, after: Module
) -> list[tuple[Block, Instruction]]:
    """The subgroup operations, atomics and volatile accesses after a loop's new merge block.

    `for (;;) { if (c) { work(); break; } }` has the graph of `while (!c); work();`.
    """
    repaired = after.graph.function_named(function.id)
    found = before.once(_sensitive_to_rounds, before).get(function)
    if not repaired or not found:
        return []
    declared = {block.merge.id for block in function.blocks if block.is_loop_header and block.merge}
    following: dict[Block | None, bool] = {}
    for block in repaired.blocks:  # valid, so each comes after its dominator
        header = block.merge_of
        is_new = bool(header and header.is_loop_header and block.id not in declared)
        following[block] = is_new or following.get(block.dominator, False)
    return [pair for pair in found if following.get(after.graph.block_named(pair[0].id))]
