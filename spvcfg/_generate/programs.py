"""Random structured programs that are valid by construction."""

from random import Random
from typing import NamedTuple

from spvcfg._base.options import DEFAULTS, TARGET_ENVS
from spvcfg._binary import op
from spvcfg._binary.enums import StorageClass
from spvcfg._generate import preamble as ids
from spvcfg._ir.builder import Builder
from spvcfg._ir.nodes import make_phi, make_switch


class Scope(NamedTuple):
    """Where a statement may jump."""

    exits: tuple[int, ...] = ()
    loop_exits: tuple[int, ...] = ()
    may_return: bool = True


class Style(NamedTuple):
    has_merges: bool
    has_dead_code: bool
    has_wide: bool  # switches on 64 bits
    endings: tuple[int, ...]
    has_jumps_from_cases: bool = True  # to the next case, or out of the loop around


class FunctionWriter:
    """Blocks are known by their labels. A subclass may give the branches a meaning."""

    def __init__(
        self, random: Random, builder: Builder, style: Style, callees: list[int], size: int
    ) -> None:
        self.random, self.builder, self.style, self.callees = random, builder, style, callees
        self.emit, self.new_block = builder.emit, builder.new_id
        self.statements_left = size
        self.block = 0  # 0 after a terminator
        self.value = ids.ONE  # always one whose definition dominates the current block
        self.incoming: dict[int, dict[int, int]] = {}  # by block, each parent's last value
        self.phis: dict[int, int] = {}  # by block; written last, when the back edges are known
        self.returns_value = self.is_begun = False
        self._declaration: tuple[int, ...] = ()  # waits for its branch's condition

    def begin(self) -> None:
        if self.chance(0.2):
            self.builder.value(op.Variable, ids.INT_POINTER, StorageClass.Function)

    def arrive(self) -> None:
        """What each block does first."""

    def condition(self) -> int:
        return ids.CONDITION

    def selector(self, values: int) -> int:
        return self.value

    def loop_tests(self) -> tuple[bool, bool]:
        """Whether a loop may be left at its top, and at its bottom."""
        return self.chance(0.5), self.chance(0.5)

    def test_loop(self, stay: int, merge: int) -> None:
        self.choose(stay, merge)

    def chance(self, probability: float) -> bool:
        return self.random.random() < probability

    def compute(self, opcode: int, *operands: int) -> None:
        self.value = self.builder.value(opcode, ids.INT, *operands)

    def open(self, block: int, value: int) -> None:
        self.builder.open_block(block)
        self.block, self.value = block, value
        if block in self.incoming and self.chance(0.3):
            self.value = self.phis[block] = self.builder.new_id()
        self.arrive() if self.is_begun else self.begin()
        self.is_begun = True

    def declare(self, opcode: int, *blocks: int) -> None:
        if self.style.has_merges:
            self._declaration = opcode, *blocks, self.random.choice((0, 0, 1, 2))

    def end(self, *targets: int) -> None:
        """Call it just ahead of the terminator."""
        if self._declaration:
            self.emit(*self._declaration)
        for target in targets:
            self.incoming.setdefault(target, {})[self.block] = self.value
        self.block, self._declaration = 0, ()

    def jump(self, target: int) -> None:
        if self.block:
            self.end(target)
            self.emit(op.Branch, target)

    def fork(self, condition: int, *targets: int) -> None:
        self.end(*targets)
        self.emit(op.BranchConditional, condition, *targets)

    def choose(self, *targets: int) -> None:
        self.fork(self.condition(), *self.random.sample(targets, 2))

    def leave_function(self, opcode: int = op.Return) -> None:
        is_valued = opcode == op.Return and self.returns_value
        self.end()
        self.emit(op.ReturnValue, self.value) if is_valued else self.emit(opcode)

    def sequence(self, scope: Scope) -> None:
        for _ in range(self.random.choice((0, 1, 1, 2, 2, 3))):
            if self.block and self.statements_left > 0:
                self.statements_left -= 1
                getattr(self, _STATEMENTS[int(self.random.random() * len(_STATEMENTS))])(scope)

    def work(self, scope: Scope) -> None:
        if self.callees and self.chance(0.4):
            self.compute(op.FunctionCall, self.random.choice(self.callees), self.value)
        else:
            self.compute(op.IAdd, self.value, ids.ONE)

    def exit(self, scope: Scope) -> None:
        if scope.exits and self.chance(0.7):
            self.jump(self.random.choice(scope.exits))
        elif scope.may_return:
            self.leave_function(self.random.choice(self.style.endings))
        if not self.block and self.style.has_dead_code and self.chance(0.5):
            self.open(self.new_block(), self.value)

    def exit_if(self, scope: Scope) -> None:
        if scope.exits:
            following = self.new_block()
            self.choose(self.random.choice(scope.exits), following)
            self.open(following, self.value)

    def selection(self, scope: Scope) -> None:
        merge, value = self.new_block(), self.value
        arms = [self.new_block() for _ in range(self.random.choice((1, 2)))]
        other = self.random.choice((merge, merge, *scope.exits))
        self.declare(op.SelectionMerge, merge)
        self.choose(*[*arms, other][:2])
        for arm in arms:
            self.open(arm, value)
            self.sequence(scope)
            self.jump(merge)
        self.open(merge, value)

    def switch(self, scope: Scope) -> None:
        merge, value, style = self.new_block(), self.value, self.style
        is_wide = style.has_wide and self.chance(0.5)
        cases = [self.new_block() for _ in range(self.random.randint(0, 4))]
        default = self.random.choice([merge, *cases])
        listed = [case for case in cases if case != default or self.chance(0.3)]
        labels = [case for case in listed for _ in range(self.random.choice((1, 1, 2)))]
        labels += [merge] * self.chance(0.2)
        numbers = self.random.sample(range(len(labels) + 3), len(labels))
        literals = [(7, number) if is_wide else (number,) for number in numbers]
        self.declare(op.SelectionMerge, merge)
        pairs = list(zip(literals, labels, strict=True))
        selector = ids.WIDE if is_wide else self.selector(len(labels) + 3)
        self.end(default, *labels)
        self.builder.add(make_switch(selector, default, pairs))
        further = scope.loop_exits if style.has_jumps_from_cases else scope.loop_exits[-1:]
        for case, following in zip(cases, [*cases[1:], merge], strict=False):
            self.open(case, value)
            self.sequence(scope._replace(exits=(merge, *further)))
            self.jump(following if style.has_jumps_from_cases and self.chance(0.4) else merge)
        self.open(merge, value)

    def loop(self, scope: Scope) -> None:
        header, merge = self.new_block(), self.new_block()
        self.jump(header)
        self.open(header, self.value)
        value = self.value
        target = header if self.chance(0.2) else self.new_block()
        at_top, at_bottom = self.loop_tests()
        self.declare(op.LoopMerge, merge, target)
        if target != header:
            body = target if self.chance(0.15) else self.new_block()
            is_in_body = at_top and body != target and self.chance(0.3)
            self.test_loop(body, merge) if at_top and not is_in_body else self.jump(body)
            if is_in_body:
                self.open(body, value)
                self.test_loop(body := self.new_block(), merge)
            if body != target:
                self.open(body, value)
                self.sequence(Scope((merge, target), (merge, target), scope.may_return))
                self.jump(target)
            self.open(target, value)
            if self.chance(0.4):
                self.sequence(Scope(may_return=False))
        is_tested = at_bottom or (at_top and target == header)
        self.test_loop(header, merge) if is_tested else self.jump(header)
        self.open(merge, value)

    def write(self, id: int) -> None:
        builder, self.returns_value = self.builder, id != ids.MAIN
        if self.returns_value:
            builder.open_function(id, ids.INT, ids.INT_FN)
            self.compute(op.FunctionParameter)
        else:
            builder.open_function(id, ids.VOID, ids.VOID_FN)
        self.open(self.new_block(), self.value)
        while self.block and self.statements_left > 0:
            self.sequence(Scope())
        if self.block:
            self.leave_function()
        for block, phi in self.phis.items():
            pairs = [(value, parent) for parent, value in self.incoming[block].items()]
            builder.add_phi(block, make_phi(ids.INT, phi, pairs))


_STATEMENTS = ["selection"] * 4 + ["loop", "switch", "work"] * 3 + ["exit", "exit_if"] * 2


def write_functions(
    writer: type[FunctionWriter], random: Random, builder: Builder, style: Style, size: int
) -> None:
    """The entry point, of up to `size` statements, and a few small ones for it to call."""
    functions = [ids.MAIN, *builder.new_ids(random.choice((0, 0, 0, 1, 2)))]
    for position, function in enumerate(functions):
        statements = random.randint(1, size if position == 0 else 2)
        writer(random, builder, style, functions[position + 1 :], statements).write(function)


def generate(random: Random, size: int, target_env: str = DEFAULTS.target_env) -> bytes:
    """A module that is valid in the environment."""
    is_kernel = random.random() < {"spv": 0.15, "opencl": 1}.get(family(target_env), 0)
    reconverges = not is_kernel and random.random() < 0.1
    has_wide = random.random() < 0.3 and "embedded" not in target_env
    endings = op.Return, op.Return, op.Unreachable, op.Return if is_kernel else op.Kill
    has_merges = not is_kernel or random.random() < 0.6
    # Under maximal reconvergence a dead parent could make an undeclared join.
    style = Style(has_merges, not reconverges, has_wide, endings)
    builder = ids.begin(is_kernel, reconverges, has_wide)
    write_functions(FunctionWriter, random, builder, style, size)
    return builder.finish(min(random.choice((0, 3, 5, 5, 6)), TARGET_ENVS[target_env]))


def family(target_env: str) -> str:
    """Such as vulkan."""
    return target_env.partition(".")[0][:-1]
