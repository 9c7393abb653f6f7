"""Shrinks a module for as long as something about it stays true.

Each step removes something and then tidies up: what used a removed value goes too, and phis follow
their edges. So a step keeps the types right, and the test need only watch control flow.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from spvcfg._binary import op
from spvcfg._cfg.cases import pairs
from spvcfg._cfg.code import Instruction, Use
from spvcfg._cfg.graph import Block, Function
from spvcfg._cfg.module import Module
from spvcfg._differential.patch import Patch, module_bytes, with_phis_mended
from spvcfg._errors import MalformedModuleError
from spvcfg._native import lib

Test = Callable[[bytes], bool]
_SHAPING = {op.Label, op.SelectionMerge, op.LoopMerge, *op.TERMINATOR}
_BUILT_IN = 11
_PLAIN_TYPES = (op.TypeBool, op.TypeInt, op.TypeFloat, op.TypeVector)


def _instructions(module: Module) -> Iterator[Instruction]:
    return (Instruction(module.code, offset) for offset in module.code.offsets)


def _without_dangling(module: Module, before: Module) -> Module:
    patch, gone = Patch(module), set()

    def is_gone(use: Use) -> bool:
        return use.id in gone or (use.definition is None and bool(before.code.definition(use.id)))

    if not any(is_gone(use) for use in _early_uses(module)):
        return module
    # Annotations and phis come last, since they may name what is defined after them.
    for instruction in sorted(_instructions(module), key=_may_look_ahead):
        lost = [use for use in instruction.uses if is_gone(use) and not use.is_label_operand]
        if lost and (instruction.opcode in _SHAPING or instruction.opcode == op.Phi):
            for use in lost:
                kind = before.code.type_of(use.id)
                if kind and kind.result_id:
                    patch.set_word(instruction, use.position, patch.undefined(kind.result_id))
        elif lost and instruction.opcode == op.EntryPoint and lost[0].position > 2:
            dropped = {use.position for use in lost}
            kept = (word for at, word in enumerate(instruction.words) if at and at not in dropped)
            patch.replace(instruction, op.EntryPoint, kept)
        elif lost:
            patch.remove(instruction)
            gone.add(instruction.result_id)
    return patch.apply()


def _early_uses(module: Module) -> Iterator[Use]:
    for offset in module.index(lib.CFG_EARLY_USES):
        instruction = module.code.around(offset)
        yield Use(instruction, offset - instruction.offset)


def _may_look_ahead(instruction: Instruction) -> bool:
    is_annotation = instruction.opcode in op.LOOKS_AHEAD and instruction.opcode not in op.DEFINES
    return is_annotation or instruction.opcode == op.Phi


def _without_newly_dead(module: Module, before: Module) -> Module:
    """A fault must not move into dead code, where the rules are different."""
    patch = Patch(module)
    for block in _dead(module):
        old = before.graph.block_named(block.id)
        if old and not old.is_dead:
            patch.remove_blocks([block])
    return patch.apply() if patch else module


def _tidied(patch: Patch) -> Module:
    before = patch.module
    module = with_phis_mended(_without_newly_dead(patch.apply(), before), before)
    return _without_dangling(module, before)


# What can go: each function lists the candidates of one kind.


def _blocks(module: Module) -> list[Block]:
    return [module.graph.block(number) for number in range(module.facts.block_count)]


def _functions(module: Module) -> list[Function]:
    entries = module.settings.entry_points
    spared = entries[0].function_id if len(entries) == 1 else None
    return [function for function in module.graph.functions if function.id != spared]


def _ordinary(module: Module) -> list[Instruction]:
    inside = (i for block in _blocks(module) for i in block.instructions)
    return [instruction for instruction in inside if instruction.opcode not in _SHAPING]


def _strays(module: Module) -> list[Instruction]:
    return module.code.listed_in(lib.CFG_MISPLACED)


def _headers(module: Module) -> list[Block]:
    return [block for block in _blocks(module) if block.merge_instruction]


def _forks(module: Module) -> list[tuple[Block, Block]]:
    forks = (b for b in _blocks(module) if b.last.opcode != op.Branch or b.merge_instruction)
    return [(block, target) for block in forks for target in block.successors]


def _cases(module: Module) -> list[tuple[Instruction, int]]:
    switches = (block.last for block in _blocks(module) if block.last.opcode == op.Switch)
    return [(switch, place) for switch in switches for place in range(len(pairs(switch) or ()))]


def _continuing(module: Module) -> list[Block]:
    return [block for block in _blocks(module) if block.successors]


def _jumps(module: Module) -> list[Block]:
    jumps = (block for block in _blocks(module) if block.last.opcode == op.Branch)
    return [block for block in jumps if not block.merge_instruction and block.successors]


def _dead(module: Module) -> list[Block]:
    return [block for block in _blocks(module) if block.is_dead]


def _operands(module: Module) -> list[Use]:
    def is_computed(use: Use) -> bool:
        kind = module.code.type_of(use.id)
        is_plain = kind is not None and kind.opcode in _PLAIN_TYPES
        return is_plain and module.graph.function_of(use.definition) is not None

    uses = (use for block in _blocks(module) for i in block.instructions for use in i.uses)
    return list(filter(is_computed, uses))


def _declarations(module: Module) -> list[Instruction]:
    """The global instructions that nothing needs, even indirectly."""
    code, graph = module.code, module.graph
    outside = [i for i in _instructions(module) if not graph.function_of(i)]
    needed = {use.id for i in _instructions(module) if graph.function_of(i) for use in i.uses}
    for instruction in outside:
        if instruction.opcode in (op.ExecutionModeId, op.DecorateId):
            needed.update(use.id for use in instruction.uses[1:])
        target = (
            code.definition(instruction.words[1]) if instruction.opcode == op.Decorate else None
        )
        if target and instruction.words[2] == _BUILT_IN and target.opcode != op.Variable:
            needed.add(instruction.words[1])  # the workgroup size
    for instruction in reversed(outside):
        if instruction.result_id in needed:
            needed.update(use.id for use in instruction.uses)
    remarks = (op.Name, op.MemberName, op.Source, op.SourceContinued, op.SourceExtension, op.Line)
    return [
        i
        for i in outside
        if i.opcode in (*remarks, op.NoLine, op.ModuleProcessed)
        or (i.result_id and i.result_id not in needed)
    ]


def _features(module: Module) -> list[Instruction]:
    settings = module.code.listed_in(lib.CFG_SETTINGS)
    return [setting for setting in settings if setting.opcode in (op.Capability, op.Extension)]


# How each goes.


def _drop_function(patch: Patch, function: Function) -> None:
    patch.remove_span(function.start.offset, function.end)


def _skip_construct(patch: Patch, header: Block) -> None:
    if header.merge:
        _keep_one_target(patch, (header, header.merge))


def _keep_one_target(patch: Patch, edge: tuple[Block, Block]) -> None:
    patch.remove(edge[0].merge_instruction)
    patch.replace(edge[0].last, op.Branch, [edge[1].id])


def _drop_case(patch: Patch, case: tuple[Instruction, int]) -> None:
    switch, place = case
    size = (len(switch.words) - 3) // len(pairs(switch) or ())
    start = 3 + place * size
    patch.replace(switch, op.Switch, [*switch.words[1:start], *switch.words[start + size :]])


def _stop_at(patch: Patch, block: Block) -> None:
    patch.remove(block.merge_instruction)
    patch.replace(block.last, op.Unreachable, [])


def _rename(patch: Patch, block: Block, old: int, new: int, in_phis: bool) -> None:
    for other in block.function.blocks:
        for instruction in other.instructions:
            for use in instruction.uses:
                if use.id == old and (in_phis or use.is_label_operand):
                    patch.set_word(instruction, use.position, new)


def _bypass(patch: Patch, block: Block) -> None:
    """Let everything that names a block name its one successor."""
    _rename(patch, block, block.id, block.successors[0].id, in_phis=False)
    patch.remove_blocks([block])


def _absorb(patch: Patch, block: Block) -> None:
    """Join a block with the next, if that is its one successor."""
    following = block.successors[0]
    if following.number == block.number + 1:
        _rename(patch, block, following.id, block.id, in_phis=True)
        patch.remove(block.last)
        patch.remove(following.label)


def _make_undefined(patch: Patch, use: Use) -> None:
    type_id = use.definition.type_id if use.definition else None
    if type_id:
        patch.set_word(use.instruction, use.position, patch.undefined(type_id))


Step = tuple[Callable[[Module], Sequence[Any]], Callable[[Patch, Any], None]]
_STEPS: list[Step] = [
    (_ordinary, Patch.remove),
    (_strays, Patch.remove),
    (_functions, _drop_function),
    (_declarations, Patch.remove),
    (_headers, _skip_construct),
    (_dead, lambda patch, block: patch.remove_blocks([block])),
    (_continuing, _stop_at),
    (_forks, _keep_one_target),
    (_cases, _drop_case),
    (_jumps, _bypass),
    (_jumps, _absorb),
    (_operands, _make_undefined),
]
# These search the function for each candidate, and two of them may interfere.
_ONE_AT_A_TIME = (_bypass, _absorb, _drop_case)


class _Reducer:
    def __init__(self, module: Module, test: Test) -> None:
        self.module = module
        self._test = test
        self._seen = {module_bytes(module)}  # also keeps steps from undoing each other for ever

    def _accepts(self, patch: Patch) -> bool:
        try:
            smaller = _tidied(patch)
        except MalformedModuleError:
            return False
        data = module_bytes(smaller)
        if data in self._seen:
            return False
        self._seen.add(data)
        if not self._test(data):
            return False
        self.module = smaller
        return True

    def run(self, step: Step) -> bool:
        """Take a step for many candidates at once, then for ever fewer."""
        find, take = step
        candidates, before = find(self.module), self.module
        size = 1 if take in _ONE_AT_A_TIME else len(candidates)
        while size:
            start = 0
            while start < len(candidates):
                patch = Patch(self.module)
                for candidate in candidates[start : start + size]:
                    take(patch, candidate)
                count = len(candidates)
                if patch and self._accepts(patch):
                    candidates = find(self.module)
                if len(candidates) >= count:
                    start += size
            size = min(size // 2, len(candidates))
        return self.module is not before


def _renumbered(module: Module) -> Module:
    patch, numbers = Patch(module), dict[int, int]()
    for instruction in _instructions(module):
        positions = [use.position for use in instruction.uses]
        if instruction.result_id:
            positions.append(2 if instruction.opcode in op.TYPED else 1)
        for position in sorted(positions):
            number = numbers.setdefault(instruction.words[position], len(numbers) + 1)
            patch.set_word(instruction, position, number)
    patch.header[3] = len(numbers) + 1
    return patch.apply()


def reduce(module: Module, test: Test, sees_everything: bool) -> Module:
    """Capabilities go only if the test `sees_everything`, by asking spirv-val."""
    reducer = _Reducer(module, test)
    steps = [*_STEPS, (_features, Patch.remove)] if sees_everything else _STEPS
    while [step for step in steps if reducer.run(step)]:
        pass
    if reducer.module.facts.tables.unknown.count:  # these may hold ids that cannot be found
        return reducer.module
    renumbered = _renumbered(reducer.module)
    return renumbered if test(module_bytes(renumbered)) else reducer.module
