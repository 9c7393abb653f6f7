"""The one way to change a module. It keeps uses, phis, names and decorations right."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import takewhile

from spvcfg._base.caching import cached_property
from spvcfg._binary import op
from spvcfg._ir.convert import encode, lift
from spvcfg._ir.journal import Journal
from spvcfg._ir.nodes import Block, Function, Instruction, RefusedError, Run, make, make_phi
from spvcfg._module import code
from spvcfg._module import module as cfg

DECORATIONS = (op.Decorate, op.DecorateId, op.DecorateString)
_ANNOTATIONS = (*DECORATIONS, op.Name, op.MemberName, op.MemberDecorate, op.MemberDecorateString)

_AHEAD_OF_TYPES = {
    *(op.Capability, op.Extension, op.ExtInstImport, op.MemoryModel, op.EntryPoint),
    *(op.ConditionalCapabilityINTEL, op.ConditionalExtensionINTEL, op.ConditionalEntryPointINTEL),
    *(op.SamplerImageAddressingModeNV, op.ExecutionMode, op.ExecutionModeId, op.String, op.Source),
    *(op.SourceContinued, op.SourceExtension, op.ModuleProcessed, *_ANNOTATIONS),
    *(op.DecorationGroup, op.GroupDecorate, op.GroupMemberDecorate, op.MemberDecorateIdEXT),
    *(op.AliasDomainDeclINTEL, op.AliasScopeDeclINTEL, op.AliasScopeListDeclINTEL),
}


class Rewriter(Journal):
    """`source` is the module as it was. To ask `_module` about the result, call `reopen`."""

    def __init__(self, source: cfg.Module) -> None:
        super().__init__(lift(source))
        self.source = source

    def encode(self) -> bytes:
        return encode(self.module)[0]

    def reopen(self) -> cfg.Module:
        return cfg.open_module(self.encode(), self.source.options)

    # Finding things

    def at(self, instruction: code.Instruction) -> Instruction:
        return self.module.at(instruction.offset)

    def block(self, label: int) -> Block:
        definition = self.definition(label)
        assert definition
        return definition.block

    def block_in(self, function: Function, label: int) -> Block | None:
        found = self.definition(label)
        run = found.run if found and found.opcode == op.Label else None
        return run if isinstance(run, Block) and run.function is function else None

    @cached_property
    def pinned(self) -> set[int]:
        """The ids that an opaque instruction may use, which therefore must stay as they are."""
        return {word for unknown in self.module.opaque for word in unknown.words[1:]}

    # Ids and declarations

    def new_id(self) -> int:
        limit = self.source.options.max_id_bound
        if self.module.bound >= limit:
            raise RefusedError(f"the result would pass the id bound of {limit:,}")
        self.module.header[3] += 1
        return self.module.bound - 1

    @cached_property
    def _declared(self) -> dict[tuple[int, ...], Instruction]:
        return {_without_result(i): i for i in reversed(self.module.head.instructions)}

    def declare(self, opcode: int, *operands: int) -> int:
        """The id of a type or constant, given without its result id. It is added if need be."""
        found = self._declared.get((opcode, *operands))
        if not found or not found.run or _without_result(found) != (opcode, *operands):
            place = int(opcode in op.TYPED)
            found = make(opcode, *operands[:place], self.new_id(), *operands[place:])
            self._declared[_without_result(found)] = found
            self.append(self.module.head, found)
        return found.words[found.result_position]

    def undefined(self, type_id: int) -> int:
        """A value of any type, available in every function."""
        return self.declare(op.Undef, type_id)

    @cached_property
    def _decorations(self) -> dict[int, list[Instruction]]:
        found: dict[int, list[Instruction]] = {}
        _index_decorations(self.module.head.instructions, found)
        return found

    def decorations(self, id: int) -> list[Instruction]:
        """Each names it directly, or is an OpGroupDecorate."""
        return [each for each in self._decorations.get(id, ()) if each.run]

    def decorate(self, new: Sequence[Instruction]) -> None:
        """After the module's other annotations, which end where its types begin."""
        if new:
            _index_decorations(new, self._decorations)
            head = self.module.head
            ahead = takewhile(lambda each: each.opcode in _AHEAD_OF_TYPES, head.instructions)
            place = len(list(ahead))
            self.splice(head, place, place, new)

    # Instructions

    def append(self, run: Run, *new: Instruction) -> None:
        self.splice(run, len(run.instructions), len(run.instructions), new)

    def insert_before(self, anchor: Instruction, *new: Instruction) -> None:
        assert anchor.run
        place = anchor.run.instructions.index(anchor)
        self.splice(anchor.run, place, place, new)

    def insert_after(self, anchor: Instruction, *new: Instruction) -> None:
        assert anchor.run
        place = anchor.run.instructions.index(anchor) + 1
        self.splice(anchor.run, place, place, new)

    def set_word(self, instruction: Instruction, position: int, word: int) -> None:
        self.set_words(instruction, {position: word})

    def set_words(self, instruction: Instruction, changes: Mapping[int, int]) -> None:
        words = list(instruction.words)
        for position, word in changes.items():
            words[position] = word
        if tuple(words) != instruction.words:
            self.replace(instruction, Instruction(tuple(words), instruction.ids))

    def set_pairs(self, phi: Instruction, pairs: Sequence[tuple[int, int]]) -> None:
        if pairs != phi.pairs:
            self.replace(phi, make_phi(phi.result_type, phi.result, pairs))

    def detach(self, *instructions: Instruction | None) -> None:
        """Take instructions out, to put them elsewhere. Whatever uses them is left as it is."""
        by_run: dict[Run, set[Instruction]] = {}
        for instruction in instructions:
            if instruction and instruction.run:
                by_run.setdefault(instruction.run, set()).add(instruction)
        for run, going in by_run.items():
            places = [place for place, each in enumerate(run.instructions) if each in going]
            start, end = places[0], places[-1] + 1
            self.splice(run, start, end, [i for i in run.instructions[start:end] if i not in going])

    def uses_outside(self, instructions: Collection[Instruction]) -> list[Instruction]:
        """The other instructions that need their results. Names and decorations do not."""
        inside = set(instructions)
        return [
            user
            for result in filter(None, (each.result_id for each in instructions))
            for user in self.users(result)
            if user not in inside and not _annotates(user, result)
        ]

    def forget(self, going: Collection[Instruction]) -> None:
        """Remove the names and decorations of instructions that go. Refuses if one is in use."""
        results = {each.result_id for each in going if each.result_id}
        self._refuse_pinned(results)
        for user in self.uses_outside(going):
            raise RefusedError(f"an {user.name} still uses what would be removed")
        annotations = {user for id in results for user in self.users(id) if _annotates(user, id)}
        self.detach(*(each for each in annotations if each.opcode != op.GroupDecorate))
        for group in (each for each in annotations if each.run):
            kept = (id for id in group.group_targets if id not in results)
            self.replace(group, make(op.GroupDecorate, group.group, *kept))

    def erase(self, *instructions: Instruction) -> None:
        self.forget(instructions)
        self.detach(*instructions)

    def _refuse_pinned(self, ids: Iterable[int]) -> None:
        for id in self.pinned.intersection(ids):
            raise RefusedError(f"an instruction that spvcfg does not know may use %{id}")

    def replace_uses(self, old: int, new: int) -> None:
        """Names and decorations stay with the old id."""
        self._refuse_pinned([old])
        for user in self.users(old):
            if not _annotates(user, old):
                self.set_words(user, {at: new for at in user.ids if user.words[at] == old})

    # Blocks and edges

    def new_block(self, function: Function, *body: Instruction) -> Block:
        """At the end of the layout."""
        block = Block(function, self.new_id())
        block.is_placed, count = False, len(function.blocks)
        self.append(block, make(op.Label, block.id), *body)
        self.splice_blocks(function, count, count, [block])
        return block

    def lay_out(self, function: Function, blocks: Sequence[Block]) -> None:
        """Blocks that are left out are detached."""
        if list(blocks) != function.blocks:
            self.splice_blocks(function, 0, len(function.blocks), blocks)

    def detach_blocks(self, blocks: Iterable[Block]) -> None:
        going = set(blocks)
        for function in {block.function for block in going}:
            self.lay_out(function, [block for block in function.blocks if block not in going])

    def relabel(self, instruction: Instruction, labels: Mapping[int, int]) -> None:
        words, positions = instruction.words, instruction.label_positions
        self.set_words(instruction, {at: labels.get(words[at], words[at]) for at in positions})

    def rename_parents(self, block: Block, parents: Mapping[int, int]) -> None:
        for phi in block.phis:
            self.set_pairs(phi, [(value, parents.get(old, old)) for value, old in phi.pairs])

    def mend_phis(self) -> None:
        """Make phis follow the edges that came and went since the last call.

        A new parent without a pair gets an undefined value. Faults that phis had before stay.
        """
        changes: dict[Block, tuple[set[int], set[int]]] = {}
        for block, old in list(self._old_targets.items()):
            new = block.targets if block.is_placed else []
            for label in sorted(set(old).symmetric_difference(new)):
                if target := self.block_in(block.function, label):
                    changes.setdefault(target, (set(), set()))[label in new].add(block.id)
        for target, (lost, gained) in changes.items():
            for phi in (phi for phi in target.phis if len(phi.words) % 2):
                kept = [pair for pair in phi.pairs if pair[1] not in lost]
                added = sorted(gained.difference(parent for _, parent in kept))
                self.set_pairs(phi, kept + [(self.undefined(phi.result_type), p) for p in added])
        self._old_targets.clear()


def _index_decorations(found: Iterable[Instruction], table: dict[int, list[Instruction]]) -> None:
    for each in found:
        if each.opcode in DECORATIONS or each.opcode == op.GroupDecorate:
            for id in each.group_targets if each.opcode == op.GroupDecorate else [each.target]:
                table.setdefault(id, []).append(each)


def _without_result(instruction: Instruction) -> tuple[int, ...]:
    words, position = instruction.words, instruction.result_position
    return (instruction.opcode, *words[1:position], *words[position + 1 :])


def _annotates(user: Instruction, id: int) -> bool:
    if user.opcode == op.GroupDecorate:
        return user.group != id
    return user.opcode in _ANNOTATIONS and user.target == id
