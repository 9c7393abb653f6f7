"""Looks for one declaration whose correction clears every fault of structure in a function.

The structurizer would believe a wrong operand that happens to fit, and change its neighbours. So
this comes first: it offers each header the undeclared blocks that lie where a compiler would have
put its merge block or continue target, and has the rules judge each guess.
"""

from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from spvcfg._analysis.digraph import Digraph
from spvcfg._base.options import Options
from spvcfg._binary import op
from spvcfg._binary.enums import AddressingModel, Capability, MemoryModel
from spvcfg._binary.words import pack
from spvcfg._check.engine import Fault, faults
from spvcfg._fix.job import Job
from spvcfg._fix.steps import declared, redeclared
from spvcfg._ir.builder import Builder
from spvcfg._ir.nodes import Instruction, make
from spvcfg._module.graph import Block, Function
from spvcfg._module.module import open_module
from spvcfg._rules.remedies import Remedy

_MOST_FAULTS, _MOST_GUESSES, _MOST_STEPS = 200, 16, 8
# The first is cured by a new order. The second needs an entry point, which a skeleton lacks.
_NOT_GUESSED = ("case-order", "reconv-predecessors")


class _Guess(NamedTuple):
    header: Block
    labels: tuple[Block, ...]  # the merge block, and a loop's continue target


def _declared(header: Block) -> tuple[Block, ...]:
    return tuple(filter(None, (header.merge, header.continue_target))) if header.row.merge else ()


def _declaration(labels: list[int]) -> Instruction:
    return make(op.LoopMerge if len(labels) == 2 else op.SelectionMerge, *labels, 0)


class _Skeleton:
    """A module of the function's branches alone, so that a guess costs nothing of the rest."""

    def __init__(self, function: Function, options: Options) -> None:
        builder = Builder()
        void, signature, integer, selector, boolean, condition, main = builder.new_ids(7)
        old = (block.id for block in function.blocks)
        self.ids = ids = dict(zip(old, builder.new_ids(len(function.block_numbers)), strict=True))
        builder.emit(op.Capability, Capability.Shader)
        builder.emit(op.MemoryModel, AddressingModel.Logical, MemoryModel.GLSL450)
        builder.emit(op.TypeVoid, void)
        builder.emit(op.TypeFunction, signature, void)
        builder.emit(op.TypeInt, integer, 32, 0)
        builder.emit(op.TypeBool, boolean)
        builder.emit(op.Undef, integer, selector)
        builder.emit(op.Undef, boolean, condition)
        builder.open_function(main, void, signature)
        for block in function.blocks:
            builder.open_block(ids[block.id])
            if block.row.merge:
                builder.add(_declaration([ids[each.id] for each in _declared(block)]))
            last = block.last
            if last.opcode == op.Switch:
                default, *targets = (ids[use.id] for use in last.uses[1:])
                cases = (word for case in enumerate(targets) for word in case)
                builder.emit(op.Switch, selector, default, *cases)
            elif last.opcode == op.BranchConditional:
                builder.emit(last.opcode, condition, ids[last.true_label], ids[last.false_label])
            elif last.opcode == op.Branch:
                builder.emit(last.opcode, ids[last.target])
            else:
                builder.emit(op.Return)
        self.module = open_module(builder.finish(0), options._replace(max_id_bound=0xFFFFFFFF))

    def is_structured_by(self, guess: _Guess) -> bool:
        header, data = self.module.graph.block_named(self.ids[guess.header.id]), self.module.data
        assert header
        start, end = 4 * (header.row.merge or header.row.terminator), 4 * header.row.terminator
        new = pack(_declaration([self.ids[each.id] for each in guess.labels]).words)
        remaining = faults(open_module(data[:start] + new + data[end:], self.module.options))
        return not any(each.is_error and each.repair is Remedy.STRUCTURE for each in remaining)


class _Guesser:
    def __init__(self, function: Function) -> None:
        self.blocks, self.first = list(function.blocks), function.block_numbers.start
        targets = map(function.graph.successors.of, function.block_numbers)
        self.graph = Digraph([[number - self.first for number in each] for each in targets])
        self.claims = Counter(label for block in self.blocks for label in _declared(block))
        self.last_child = {block.dominator: block for block in self.blocks}
        self.orphans = [b for b in self.blocks[1:] if not self.claims[b] and self.wants_role(b)]

    def wants_role(self, block: Block) -> bool:
        """Whether it is a join or unreachable, as few blocks are that no header names."""
        parents = block.graph.predecessors.of(block.number)  # in order
        return bisect_left(parents, block.number) != 1

    def _orphans_near(self, block: Block) -> list[Block]:
        place = bisect_right(self.orphans, block.number, key=lambda each: each.number)
        return self.orphans[max(place - 2, 0) : place + 4]

    def _selection_merges(self, header: Block) -> Iterator[Block]:
        node = self.graph.post_dominators.parent[header.number - self.first]
        is_fork = len(header.first_successors(2)) > 1
        join = self.blocks[node] if is_fork and node < len(self.blocks) else None
        if join and join is header.merge:
            return  # it is right, and lacks only a block of its own
        if join and not self.claims[join] and header.dominates(join) and self.wants_role(join):
            yield join  # any later block would put off reconvergence
            return
        yield from filter(None, [self.last_child.get(header)])
        yield from self._orphans_near(header)

    def _loop_merges(self, header: Block, latch: Block) -> Iterator[Block]:
        yield from self.blocks[latch.number - self.first + 1 :][:1]
        for test in (header, *header.successors, latch):
            yield from (each for each in test.first_successors(2) if each.number > latch.number)
        yield from self._orphans_near(latch)

    def _continue_targets(self, header: Block, latch: Block) -> Iterator[Block]:
        block: Block | None = latch
        for _ in range(_MOST_STEPS):
            if block and (block is not header or latch is header):
                yield block
                block = block.dominator or next(block.predecessors, None)

    def guesses(self, header: Block, is_blamed: bool) -> Iterator[_Guess]:
        latch = max(header.predecessors, key=lambda parent: parent.number, default=None)
        merge, target = header.merge, header.continue_target
        is_unmerged = is_blamed and not merge and header.last.opcode != op.Branch
        if (merge and not target) or (is_unmerged and not any(header.latches)):
            yield from (_Guess(header, (each,)) for each in self._selection_merges(header))
        elif (
            latch
            and latch.number >= header.number
            and (merge or is_blamed or not latch.is_reachable)
        ):
            merges = dict.fromkeys(self._loop_merges(header, latch))
            targets = list(self._continue_targets(header, latch))
            pairs = [(m, t) for m in merges for t in ([target] if target else targets)]
            pairs += [(merge, t) for t in targets] if merge else []
            yield from (_Guess(header, pair) for pair in pairs)

    def _is_apt(self, header: Block, label: Block) -> bool:
        """A loop or a switch of one case exists for the sake of the joins that it names."""
        is_fork = not header.continue_target and len(header.first_successors(2)) > 1
        is_own = header.dominates(label) and label in (header.merge, header.latch)
        return not is_fork and is_own and self.wants_role(label)

    def promise(self, guess: _Guess) -> int | None:
        """How many more blocks get just the roles that they want; None if it is no fair guess."""
        before, after = set(_declared(guess.header)), set(guess.labels)
        old, new = before - after, after - before
        gained = sum(map(self.wants_role, new))
        if not new or any(self.claims[block] for block in new):
            return None
        is_case = any(block.is_switch_target for block in new)
        if not gained and (is_case or any(self._is_apt(guess.header, block) for block in old)):
            return None
        lost = sum(self.wants_role(block) for block in old if self.claims[block] == 1)
        is_odd = any(self.claims[b] > 1 or guess.header.first_successors(2) == [b] for b in old)
        return gained - lost + is_odd


def redeclare(job: Job, found: list[Fault]) -> bool:
    """Returns whether it found one."""
    graph, blocks = job.module.graph, list(job.old.blocks)
    is_bare = not any(block.merge for block in blocks)
    if is_bare or len(found) > _MOST_FAULTS or all(each.rule.id in _NOT_GUESSED for each in found):
        return False
    shown = (each for f in found for each in (f.violation.at, *(i for i, _ in f.violation.also)))
    blamed, guesser = dict.fromkeys(filter(None, map(graph.block_of, shown))), _Guesser(job.old)
    near, ranks = next(iter(blamed)).number, {}
    for header in filter(lambda block: block.is_structurally_reachable, blocks):
        for guess in guesser.guesses(header, header in blamed):
            if (promise := guesser.promise(guess)) is not None:
                is_far = header not in blamed, abs(header.number - near)
                ranks[guess] = -promise, bool(header.merge), is_far
    skeleton = _Skeleton(job.old, job.module.options) if ranks else None
    for guess in sorted(ranks, key=ranks.__getitem__)[:_MOST_GUESSES]:
        if skeleton and skeleton.is_structured_by(guess):
            _apply(job, guess)
            return True
    return False


def _apply(job: Job, guess: _Guess) -> None:
    block, labels = job.rewriter.block(guess.header.id), [each.id for each in guess.labels]
    if merge := block.merge_instruction:
        old = Instruction(merge.words)
        job.rewriter.set_words(merge, dict(enumerate(labels, 1)))
        job.took(*redeclared(block, old))
    else:
        job.rewriter.insert_before(block.last, _declaration(labels))
        job.took(declared(block))
