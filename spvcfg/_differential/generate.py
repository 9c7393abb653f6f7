"""Random structured programs that are valid by construction."""

from collections.abc import Iterator
from functools import cache
from itertools import count
from random import Random
from typing import NamedTuple

from spvcfg._binary import op
from spvcfg._binary.words import encode_instruction, encode_module
from spvcfg._differential import preamble as ids

_preamble = cache(ids.preamble)


class _Block:
    def __init__(self, id: int) -> None:
        self.id = id
        self.phi = 0
        self.body: list[int] = []
        self.incoming: dict[int, int] = {}  # each parent's last value

    def words(self) -> list[int]:
        pairs = [word for parent, value in self.incoming.items() for word in (value, parent)]
        phi = encode_instruction(op.Phi, [ids.INT, self.phi, *pairs]) if self.phi else []
        return [*encode_instruction(op.Label, [self.id]), *phi, *self.body]


class _Scope(NamedTuple):
    """Where a statement may jump."""

    exits: tuple[_Block, ...] = ()
    loop_exits: tuple[_Block, ...] = ()
    may_return: bool = True


class _Style(NamedTuple):
    is_kernel: bool
    has_merges: bool
    has_dead_code: bool


class _FunctionWriter:
    def __init__(
        self, random: Random, fresh: Iterator[int], style: _Style, callees: list[int], size: int
    ) -> None:
        self.random, self.fresh, self.style, self.callees = random, fresh, style, callees
        self.statements_left = size
        self.blocks: list[_Block] = []
        self.block: _Block | None = None  # None after a terminator
        self.value = ids.ONE  # always one whose definition dominates the current block
        self.returns_value = False

    def chance(self, probability: float) -> bool:
        return self.random.random() < probability

    def new_block(self) -> _Block:
        return _Block(next(self.fresh))

    def emit(self, opcode: int, *operands: int) -> None:
        assert self.block
        self.block.body += encode_instruction(opcode, operands)

    def compute(self, opcode: int, *operands: int) -> None:
        self.value = next(self.fresh)
        self.emit(opcode, ids.INT, self.value, *operands)

    def open(self, block: _Block, value: int) -> None:
        self.block, self.value = block, value
        self.blocks.append(block)
        if block.incoming and self.chance(0.3):
            self.value = block.phi = next(self.fresh)

    def declare(self, opcode: int, *blocks: _Block) -> None:
        if self.style.has_merges:
            self.emit(opcode, *(block.id for block in blocks), self.random.choice((0, 0, 1, 2)))

    def end(self, opcode: int, operands: list[int], targets: list[_Block]) -> None:
        assert self.block
        self.emit(opcode, *operands)
        for target in targets:
            target.incoming[self.block.id] = self.value
        self.block = None

    def jump(self, target: _Block) -> None:
        if self.block:
            self.end(op.Branch, [target.id], [target])

    def fork(self, *targets: _Block) -> None:
        shuffled = self.random.sample(targets, 2)
        self.end(op.BranchConditional, [ids.CONDITION, *(t.id for t in shuffled)], shuffled)

    def leave_function(self, opcode: int = op.Return) -> None:
        if opcode == op.Return and self.returns_value:
            self.end(op.ReturnValue, [self.value], [])
        else:
            self.end(opcode, [], [])

    def sequence(self, scope: _Scope) -> None:
        statements = (self.selection, self.loop, self.switch, self.exit, self.exit_if, self.work)
        for _ in range(self.random.choice((0, 1, 1, 2, 2, 3))):
            if self.block and self.statements_left > 0:
                self.statements_left -= 1
                self.random.choices(statements, (4, 3, 3, 2, 2, 3))[0](scope)

    def work(self, scope: _Scope) -> None:
        if self.callees and self.chance(0.4):
            self.compute(op.FunctionCall, self.random.choice(self.callees), self.value)
        else:
            self.compute(op.IAdd, self.value, ids.ONE)

    def exit(self, scope: _Scope) -> None:
        if scope.exits and self.chance(0.7):
            self.jump(self.random.choice(scope.exits))
        elif scope.may_return:
            kill = op.Return if self.style.is_kernel else op.Kill
            self.leave_function(self.random.choice((op.Return, op.Return, op.Unreachable, kill)))
        if not self.block and self.style.has_dead_code and self.chance(0.5):
            self.open(self.new_block(), self.value)

    def exit_if(self, scope: _Scope) -> None:
        if scope.exits:
            following = self.new_block()
            self.fork(self.random.choice(scope.exits), following)
            self.open(following, self.value)

    def selection(self, scope: _Scope) -> None:
        merge, value = self.new_block(), self.value
        arms = [self.new_block() for _ in range(self.random.choice((1, 2)))]
        other = self.random.choice((merge, merge, *scope.exits))
        self.declare(op.SelectionMerge, merge)
        self.fork(*[*arms, other][:2])
        for arm in arms:
            self.open(arm, value)
            self.sequence(scope)
            self.jump(merge)
        self.open(merge, value)

    def switch(self, scope: _Scope) -> None:
        merge, value, is_wide = self.new_block(), self.value, self.chance(0.2)
        cases = [self.new_block() for _ in range(self.random.randint(0, 4))]
        default = self.random.choice([merge, *cases])
        listed = [case for case in cases if case is not default or self.chance(0.3)]
        labels = [case for case in listed for _ in range(self.random.choice((1, 1, 2)))]
        labels += [merge] * self.chance(0.2)
        operands = [ids.WIDE if is_wide else value, default.id]
        for literal, label in zip(self.random.sample(range(99), len(labels)), labels, strict=True):
            operands += [7, literal, label.id] if is_wide else [literal, label.id]
        self.declare(op.SelectionMerge, merge)
        self.end(op.Switch, operands, [default, *labels])
        for case, following in zip(cases, [*cases[1:], merge], strict=False):
            self.open(case, value)
            self.sequence(scope._replace(exits=(merge, *scope.loop_exits)))
            self.jump(following if self.chance(0.4) else merge)
        self.open(merge, value)

    def loop(self, scope: _Scope) -> None:
        header, merge = self.new_block(), self.new_block()
        self.jump(header)
        self.open(header, self.value)
        value = self.value
        target = header if self.chance(0.2) else self.new_block()
        self.declare(op.LoopMerge, merge, target)
        if target is not header:
            body = target if self.chance(0.15) else self.new_block()
            self.fork(body, merge) if self.chance(0.5) else self.jump(body)
            if body is not target:
                self.open(body, value)
                self.sequence(_Scope((merge, target), (merge, target), scope.may_return))
                self.jump(target)
            self.open(target, value)
            if self.chance(0.4):
                self.sequence(_Scope(may_return=False))
        self.fork(header, merge) if self.chance(0.5) else self.jump(header)
        self.open(merge, value)

    def write(self, id: int) -> list[int]:
        self.returns_value = id != ids.MAIN
        if self.returns_value:
            self.value = next(self.fresh)
            words = encode_instruction(op.Function, [ids.INT, id, 0, ids.INT_FN])
            words += encode_instruction(op.FunctionParameter, [ids.INT, self.value])
        else:
            words = encode_instruction(op.Function, [ids.VOID, id, 0, ids.VOID_FN])
        self.open(self.new_block(), self.value)
        if self.chance(0.2):
            self.emit(op.Variable, ids.INT_POINTER, next(self.fresh), ids.FUNCTION_STORAGE)
        while self.block and self.statements_left > 0:
            self.sequence(_Scope())
        if self.block:
            self.leave_function()
        for block in self.blocks:
            words += block.words()
        return words + encode_instruction(op.FunctionEnd, [])


def generate(random: Random, size: int, newest_minor: int = 6) -> bytes:
    """A valid module, whose entry point has up to `size` statements."""
    is_kernel = random.random() < 0.15
    reconverges = not is_kernel and random.random() < 0.1
    # Under maximal reconvergence a dead parent could make an undeclared join.
    style = _Style(is_kernel, not is_kernel or random.random() < 0.6, not reconverges)
    fresh = count(ids.FIRST_FREE_ID)
    functions = [ids.MAIN, *(next(fresh) for _ in range(random.choice((0, 0, 0, 1, 2))))]
    words = list(_preamble(is_kernel, reconverges))
    for position, function in enumerate(functions):
        statements = random.randint(1, size if position == 0 else 2)
        writer = _FunctionWriter(random, fresh, style, functions[position + 1 :], statements)
        words += writer.write(function)
    return encode_module(min(random.choice((0, 3, 5, 5, 6)), newest_minor), next(fresh), words)
