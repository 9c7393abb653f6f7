"""Random structured programs that are valid by construction."""

from random import Random
from typing import NamedTuple

from spvcfg._binary import op
from spvcfg._binary.enums import StorageClass
from spvcfg._fuzz import preamble as ids
from spvcfg._ir.builder import Builder
from spvcfg._ir.nodes import make_phi, make_switch


class _Scope(NamedTuple):
    """Where a statement may jump."""

    exits: tuple[int, ...] = ()
    loop_exits: tuple[int, ...] = ()
    may_return: bool = True


class _Style(NamedTuple):
    is_kernel: bool
    has_merges: bool
    has_dead_code: bool


class _FunctionWriter:
    """Blocks are known by their labels."""

    def __init__(
        self, random: Random, builder: Builder, style: _Style, callees: list[int], size: int
    ) -> None:
        self.random, self.builder, self.style, self.callees = random, builder, style, callees
        self.emit, self.new_block = builder.emit, builder.new_id
        self.statements_left = size
        self.block = 0  # 0 after a terminator
        self.value = ids.ONE  # always one whose definition dominates the current block
        self.incoming: dict[int, dict[int, int]] = {}  # by block, each parent's last value
        self.phis: dict[int, int] = {}  # by block; written last, when the back edges are known
        self.returns_value = False

    def chance(self, probability: float) -> bool:
        return self.random.random() < probability

    def compute(self, opcode: int, *operands: int) -> None:
        self.value = self.builder.value(opcode, ids.INT, *operands)

    def open(self, block: int, value: int) -> None:
        self.builder.open_block(block)
        self.block, self.value = block, value
        if block in self.incoming and self.chance(0.3):
            self.value = self.phis[block] = self.builder.new_id()

    def declare(self, opcode: int, *blocks: int) -> None:
        if self.style.has_merges:
            self.emit(opcode, *blocks, self.random.choice((0, 0, 1, 2)))

    def end(self, *targets: int) -> None:
        for target in targets:
            self.incoming.setdefault(target, {})[self.block] = self.value
        self.block = 0

    def jump(self, target: int) -> None:
        if self.block:
            self.emit(op.Branch, target)
            self.end(target)

    def fork(self, *targets: int) -> None:
        shuffled = self.random.sample(targets, 2)
        self.emit(op.BranchConditional, ids.CONDITION, *shuffled)
        self.end(*shuffled)

    def leave_function(self, opcode: int = op.Return) -> None:
        is_valued = opcode == op.Return and self.returns_value
        self.emit(op.ReturnValue, self.value) if is_valued else self.emit(opcode)
        self.end()

    def sequence(self, scope: _Scope) -> None:
        for _ in range(self.random.choice((0, 1, 1, 2, 2, 3))):
            if self.block and self.statements_left > 0:
                self.statements_left -= 1
                _STATEMENTS[int(self.random.random() * len(_STATEMENTS))](self, scope)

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
        listed = [case for case in cases if case != default or self.chance(0.3)]
        labels = [case for case in listed for _ in range(self.random.choice((1, 1, 2)))]
        labels += [merge] * self.chance(0.2)
        numbers = self.random.sample(range(99), len(labels))
        literals = [(7, number) if is_wide else (number,) for number in numbers]
        self.declare(op.SelectionMerge, merge)
        pairs = list(zip(literals, labels, strict=True))
        self.builder.add(make_switch(ids.WIDE if is_wide else value, default, pairs))
        self.end(default, *labels)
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
        if target != header:
            body = target if self.chance(0.15) else self.new_block()
            self.fork(body, merge) if self.chance(0.5) else self.jump(body)
            if body != target:
                self.open(body, value)
                self.sequence(_Scope((merge, target), (merge, target), scope.may_return))
                self.jump(target)
            self.open(target, value)
            if self.chance(0.4):
                self.sequence(_Scope(may_return=False))
        self.fork(header, merge) if self.chance(0.5) else self.jump(header)
        self.open(merge, value)

    def write(self, id: int) -> None:
        builder, self.returns_value = self.builder, id != ids.MAIN
        if self.returns_value:
            builder.open_function(id, ids.INT, ids.INT_FN)
            self.compute(op.FunctionParameter)
        else:
            builder.open_function(id, ids.VOID, ids.VOID_FN)
        self.open(self.new_block(), self.value)
        if self.chance(0.2):
            builder.value(op.Variable, ids.INT_POINTER, StorageClass.Function)
        while self.block and self.statements_left > 0:
            self.sequence(_Scope())
        if self.block:
            self.leave_function()
        for block, phi in self.phis.items():
            pairs = [(value, parent) for parent, value in self.incoming[block].items()]
            builder.add_phi(block, make_phi(ids.INT, phi, pairs))


_STATEMENTS = [
    *[_FunctionWriter.selection] * 4,
    *[_FunctionWriter.loop] * 3,
    *[_FunctionWriter.switch] * 3,
    *[_FunctionWriter.exit] * 2,
    *[_FunctionWriter.exit_if] * 2,
    *[_FunctionWriter.work] * 3,
]


def generate(random: Random, size: int, newest_minor: int = 6) -> bytes:
    """A valid module, whose entry point has up to `size` statements."""
    is_kernel = random.random() < 0.15
    reconverges = not is_kernel and random.random() < 0.1
    # Under maximal reconvergence a dead parent could make an undeclared join.
    style = _Style(is_kernel, not is_kernel or random.random() < 0.6, not reconverges)
    builder = ids.begin(is_kernel, reconverges)
    functions = [ids.MAIN, *builder.new_ids(random.choice((0, 0, 0, 1, 2)))]
    for position, function in enumerate(functions):
        statements = random.randint(1, size if position == 0 else 2)
        callees = functions[position + 1 :]
        _FunctionWriter(random, builder, style, callees, statements).write(function)
    return builder.finish(min(random.choice((0, 3, 5, 5, 6)), newest_minor))
