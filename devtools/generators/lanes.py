"""Random shaders that diverge and reconverge, written as glslang writes unoptimised code.

They have variables, structs, calls, loops, switches and early exits, and they demand uniformity by
barriers or derivatives, and by descriptor indices. The writer knows by simple typing what is
uniform. A careful program demands only that; a careless one takes varying things for uniform.
"""

from dataclasses import dataclass, field, replace
from random import Random

from spvcfg._binary import op
from spvcfg._binary.enums import (
    AddressingModel,
    BuiltIn,
    Capability,
    Decoration,
    ExecutionMode,
    ExecutionModel,
    GroupOperation,
    MemoryModel,
    Scope,
    StorageClass,
)
from spvcfg._binary.words import encode_string
from spvcfg._ir.builder import Builder

LANES, SUBGROUP_SIZE, SETTINGS = 8, 4, 4
MAIN, VOID, BOOL, INT, FLOAT, TWO, FOUR, PAIR, RECORD, BLOCK, BUFFERS, VOID_FN = range(1, 13)
LOCAL_INT, LOCAL_RECORD, OWN_INT, OWN_RECORD, INPUT, SHARED_INT, SHARED_BUFFERS = range(13, 20)
HELPER_FN, PURE_FN, LANE, DESCRIPTORS, GLOBAL_INT, GLOBAL_RECORD, LIST = range(20, 27)
_MEMBERS = (0,), (1,), (2, 0), (2, 1)  # struct { uint a, b, c[2]; }
_OPERATORS = (op.IAdd, op.IMul, op.BitwiseXor, op.ISub)

Cell = tuple[int, tuple[int, ...]]  # a variable, and the way to one integer in it
_GLOBALS: list[Cell] = [(GLOBAL_INT, ()), *((GLOBAL_RECORD, way) for way in _MEMBERS)]


@dataclass(eq=False)
class _Exit:
    """Where a break, continue or return leads, and what is known of those that take it."""

    label: int = 0
    is_parting: bool = False  # some may have taken it while others went on
    uniform: set[Cell] | None = None  # None while nothing leads there

    def arrive(self, uniform: set[Cell] | None) -> None:
        if uniform is not None:
            self.uniform = set(uniform) if self.uniform is None else self.uniform & uniform


@dataclass(frozen=True)
class _Place:
    cells: list[Cell]
    counters: list[int]
    returning: _Exit
    has_result: bool
    is_apart: bool = False
    kept: frozenset[Cell] = frozenset()  # a loop around relies on these to stay uniform
    breaking: _Exit | None = None
    continuing: _Exit | None = None
    open_exits: tuple[_Exit, ...] = field(default=())
    is_in_even_loop: bool = False  # one that all must leave in the same iteration
    is_pure: bool = False
    depth: int = 0


class Writer(Builder):
    def __init__(self, random: Random, carelessness: float, counts_lanes: bool) -> None:
        super().__init__(LIST + 1)
        self.random, self.carelessness, self.counts_lanes = random, carelessness, counts_lanes
        self.is_fragment, self.was_careless = random.random() < 0.3, False
        self.budget = random.randint(6, 30)
        self.uniform: set[Cell] | None = set(_GLOBALS)  # None in dead code
        self.killing = _Exit()
        self.helpers, self.pure_helpers = list[int](), list[int]()
        self._declare()

    def _declare(self) -> None:
        emit, name = self.emit, encode_string("main")
        for each in (Capability.Shader, Capability.GroupNonUniformArithmetic):
            emit(op.Capability, each)
        emit(op.Capability, Capability.GroupNonUniformBallot)
        emit(op.MemoryModel, AddressingModel.Logical, MemoryModel.GLSL450)
        if self.is_fragment:
            emit(op.EntryPoint, ExecutionModel.Fragment, MAIN, *name, LANE)
            emit(op.ExecutionMode, MAIN, ExecutionMode.OriginUpperLeft)
            emit(op.Decorate, LANE, Decoration.Location, 0)
        else:
            emit(op.EntryPoint, ExecutionModel.GLCompute, MAIN, *name, LANE)
            emit(op.ExecutionMode, MAIN, ExecutionMode.LocalSize, LANES, 1, 1)
            emit(op.Decorate, LANE, Decoration.BuiltIn, BuiltIn.LocalInvocationIndex)
        emit(op.Decorate, BLOCK, Decoration.Block)
        emit(op.Decorate, LIST, Decoration.ArrayStride, 4)
        emit(op.MemberDecorate, BLOCK, 0, Decoration.Offset, 0)
        emit(op.MemberDecorate, BLOCK, 1, Decoration.Offset, 16)
        emit(op.Decorate, DESCRIPTORS, Decoration.DescriptorSet, 0)
        emit(op.Decorate, DESCRIPTORS, Decoration.Binding, 0)
        emit(op.TypeVoid, VOID)
        emit(op.TypeBool, BOOL)
        emit(op.TypeInt, INT, 32, 0)
        emit(op.TypeFloat, FLOAT, 32)
        emit(op.Constant, INT, TWO, 2)
        emit(op.Constant, INT, FOUR, SETTINGS)
        emit(op.TypeArray, PAIR, INT, TWO)
        emit(op.TypeArray, LIST, INT, FOUR)
        emit(op.TypeStruct, RECORD, INT, INT, PAIR)
        emit(op.TypeStruct, BLOCK, LIST, LIST)  # settings, which are never written, and results
        emit(op.TypeArray, BUFFERS, BLOCK, FOUR)
        for pointer, storage, pointee in (
            *(
                (LOCAL_INT, StorageClass.Function, INT),
                (LOCAL_RECORD, StorageClass.Function, RECORD),
            ),
            *((OWN_INT, StorageClass.Private, INT), (OWN_RECORD, StorageClass.Private, RECORD)),
            (INPUT, StorageClass.Input, FLOAT if self.is_fragment else INT),
            (SHARED_INT, StorageClass.StorageBuffer, INT),
            (SHARED_BUFFERS, StorageClass.StorageBuffer, BUFFERS),
        ):
            emit(op.TypePointer, pointer, storage, pointee)
        emit(op.TypeFunction, VOID_FN, VOID)
        emit(op.TypeFunction, HELPER_FN, INT, INT, LOCAL_INT)
        emit(op.TypeFunction, PURE_FN, INT, INT)
        emit(op.Variable, INPUT, LANE, StorageClass.Input)
        emit(op.Variable, SHARED_BUFFERS, DESCRIPTORS, StorageClass.StorageBuffer)
        for pointer, id, kind in ((OWN_INT, GLOBAL_INT, INT), (OWN_RECORD, GLOBAL_RECORD, RECORD)):
            emit(
                op.Variable, pointer, id, StorageClass.Private, self.declare(op.ConstantNull, kind)
            )

    # What is known

    def slips(self) -> bool:
        does = self.random.random() < self.carelessness
        self.was_careless |= does
        return does

    def is_apart(self, place: _Place) -> bool:
        exits = (*place.open_exits, self.killing)
        return place.is_apart or any(each.is_parting for each in exits)

    def is_uniform(self, cell: Cell) -> bool:
        return self.uniform is None or cell in self.uniform

    def note(self, cell: Cell, is_uniform: bool) -> None:
        if self.uniform is not None:
            (self.uniform.add if is_uniform else self.uniform.discard)(cell)

    # Expressions

    def number(self, value: int) -> int:
        return self.declare(op.Constant, INT, value)

    def below(self, value: int, limit: int) -> int:
        return self.value(op.UMod, INT, value, self.number(limit))

    def pointer(self, cell: Cell, *more: int) -> int:
        variable, way = cell
        kind = OWN_INT if variable in (GLOBAL_INT, GLOBAL_RECORD) else LOCAL_INT
        indices = [*map(self.number, way), *more]
        return self.value(op.AccessChain, kind, variable, *indices) if indices else variable

    def lane(self) -> int:
        if self.is_fragment:
            return self.value(op.ConvertFToU, INT, self.value(op.Load, FLOAT, LANE))
        return self.value(op.Load, INT, LANE)

    def expression(self, place: _Place, is_uniform: bool, depth: int = 0) -> int:
        random, dice = self.random, self.random.random()
        if dice < 0.2 and depth < 2:
            first = self.expression(place, is_uniform, depth + 1)
            second = self.expression(place, is_uniform or random.random() < 0.5, depth + 1)
            return self.value(random.choice(_OPERATORS), INT, first, second)
        if dice < 0.26 and depth < 2 and not place.is_pure:
            helper = self.pure_helper()
            return self.value(op.FunctionCall, INT, helper, self.expression(place, is_uniform, 2))
        if dice < 0.32 and self.counts_lanes and not is_uniform:
            return self.subgroup_operation(place)
        cells = [cell for cell in place.cells if self.is_uniform(cell) == is_uniform]
        if is_uniform and not place.is_pure and self.slips():
            cells = [cell for cell in place.cells if not self.is_uniform(cell)] or cells
        if cells and dice < 0.75:
            return self.value(op.Load, INT, self.pointer(random.choice(cells)))
        if not is_uniform:
            return self.lane()
        if dice < 0.88:
            return self.number(random.randrange(5))
        zero, setting = self.number(0), self.number(random.randrange(SETTINGS))
        chain = self.value(op.AccessChain, SHARED_INT, DESCRIPTORS, zero, zero, setting)
        return self.value(op.Load, INT, chain)

    def subgroup_operation(self, place: _Place) -> int:
        scope, operand = self.number(Scope.Subgroup), self.expression(place, False, 2)
        if self.random.random() < 0.5:
            return self.value(op.GroupNonUniformBroadcastFirst, INT, scope, operand)
        return self.value(op.GroupNonUniformIAdd, INT, scope, GroupOperation.Reduce, operand)

    def condition(self, place: _Place, is_uniform: bool) -> int:
        value = self.below(self.expression(place, is_uniform), self.random.randint(2, 4))
        return self.value(
            self.random.choice((op.IEqual, op.INotEqual)), BOOL, value, self.number(0)
        )

    def wants_uniform(self, place: _Place) -> bool:
        return place.is_pure or self.random.random() < 0.55

    # Statements

    def assign(self, place: _Place) -> None:
        is_apart, cell = self.is_apart(place), self.random.choice(place.cells)
        if is_apart and cell in place.kept and not self.slips():
            return
        is_uniform = cell in place.kept or self.wants_uniform(place)
        value, pointer = self.expression(place, is_uniform), self.pointer(cell)
        self.emit(op.Store, pointer, value)
        self.note(cell, is_uniform and (not is_apart or cell in place.kept))

    def assign_element(self, place: _Place) -> None:
        record = self.random.choice([variable for variable, way in place.cells if way])
        cells = [(record, (2, 0)), (record, (2, 1))]
        is_uniform = self.wants_uniform(place) and not self.is_apart(place)
        if is_uniform or place.kept.isdisjoint(cells):
            index = self.below(self.expression(place, is_uniform), 2)
            value = self.expression(place, True)
            self.emit(op.Store, self.pointer((record, (2,)), index), value)
            for cell in cells:
                self.note(cell, is_uniform and self.is_uniform(cell))

    def copy_record(self, place: _Place) -> None:
        records = sorted({variable for variable, way in place.cells if way})
        source, target = self.random.choice(records), self.random.choice(records)
        is_together = not self.is_apart(place)
        known = {(target, way): is_together and self.is_uniform((source, way)) for way in _MEMBERS}
        if all(is_uniform or cell not in place.kept for cell, is_uniform in known.items()):
            self.emit(op.Store, target, self.value(op.Load, RECORD, source))
            for cell, is_uniform in known.items():
                self.note(cell, is_uniform)

    def demand(self, place: _Place) -> None:
        if place.is_pure:
            return
        if self.random.random() < 0.3:
            self.choose_descriptor(self.expression(place, True))
        elif not self.is_apart(place) or self.slips() or self.slips():
            if self.is_fragment:
                slope = self.value(op.DPdx, FLOAT, self.value(op.Load, FLOAT, LANE))
                self.publish(self.value(op.ConvertFToU, INT, slope))
            else:
                self.emit(op.ControlBarrier, TWO, TWO, self.number(0))

    def choose_descriptor(self, value: int) -> None:
        index, zero = self.below(value, SETTINGS), self.number(0)
        chain = self.value(op.AccessChain, SHARED_INT, DESCRIPTORS, index, self.number(1), zero)
        self.emit(op.Store, chain, self.number(1))

    def probe(self, place: _Place) -> None:
        """Demands what may well vary, since that is where a miss would show."""
        if not place.is_pure and self.slips():
            self.demand(replace(place, is_apart=False, open_exits=()))
            for cell in self.random.sample(place.cells, 4):
                self.choose_descriptor(self.value(op.Load, INT, self.pointer(cell)))

    def publish(self, value: int) -> None:
        """So that an optimiser keeps it. Nothing reads this buffer."""
        one, zero = self.number(1), self.number(0)
        chain = self.value(op.AccessChain, SHARED_INT, DESCRIPTORS, one, one, zero)
        self.emit(op.Store, chain, value)

    def count_lanes(self, place: _Place) -> None:
        if self.counts_lanes and not place.is_pure:
            self.publish(self.subgroup_operation(place))

    def leave(self, place: _Place) -> bool:
        """Ends the block by a way out, if one is allowed."""
        ways = [place.returning, place.breaking, place.breaking, place.continuing]
        way = self.random.choice([*ways, self.killing if self.is_fragment else None])
        if way is None or (way is self.killing and place.is_pure):
            return False
        is_apart = self.is_apart(place)
        is_own_loop = way is place.breaking and place.continuing is place.open_exits[-1]
        ends_loop = is_own_loop or way in (place.returning, self.killing)
        if is_apart and ends_loop and place.is_in_even_loop and not self.slips():
            return False
        way.is_parting |= is_apart
        way.arrive(self.uniform)
        if way is self.killing:
            self.emit(op.Kill)
        elif way is not place.returning:
            self.emit(op.Branch, way.label)
        elif place.has_result:
            self.emit(op.ReturnValue, self.expression(place, True))
        else:
            self.emit(op.Return)
        self.uniform = None
        return True

    def body(self, place: _Place, label: int, then: int, may_leave: float = 0.3) -> None:
        self.emit(op.Label, label)
        self.statements(replace(place, depth=place.depth + 1), self.random.randint(0, 3))
        if self.random.random() < 0.2:
            self.count_lanes(place)
        if self.random.random() >= may_leave or not self.leave(place):
            self.emit(op.Branch, then)

    def copied(self) -> set[Cell] | None:
        return None if self.uniform is None else set(self.uniform)

    def selection(self, place: _Place) -> None:
        is_uniform, (yes, no, merge) = self.wants_uniform(place), self.new_ids(3)
        condition, arms = self.condition(place, is_uniform), [yes, no][: self.random.randint(1, 2)]
        self.emit(op.SelectionMerge, merge, 0)
        self.emit(op.BranchConditional, condition, *[*arms, merge][:2])
        before, end = _Exit(uniform=self.uniform), _Exit()
        end.arrive(self.uniform if len(arms) == 1 else None)
        for arm in arms:
            self.uniform = before.uniform
            self.uniform = self.copied()
            self.body(replace(place, is_apart=place.is_apart or not is_uniform), arm, merge)
            end.arrive(self.uniform)
        self.emit(op.Label, merge)
        self.uniform = end.uniform

    def switch(self, place: _Place) -> None:
        is_uniform, cases = self.wants_uniform(place), self.new_ids(self.random.randint(1, 3))
        end, before = _Exit(self.new_id()), self.copied()
        selector = self.below(self.expression(place, is_uniform), 4)
        self.emit(op.SelectionMerge, end.label, 0)
        self.emit(op.Switch, selector, end.label, *(w for pair in enumerate(cases) for w in pair))
        end.arrive(before)
        is_apart, exits = place.is_apart or not is_uniform, (*place.open_exits, end)
        inner, self.uniform = (
            replace(place, is_apart=is_apart, breaking=end, open_exits=exits),
            None,
        )
        for case, following in zip(cases, [*cases[1:], end.label], strict=True):
            start, then = _Exit(uniform=self.uniform), self.random.choice((following, end.label))
            start.arrive(before)
            self.uniform = start.uniform
            self.body(inner, case, then)
            if then == end.label:
                end.arrive(self.uniform)
                self.uniform = None
        self.emit(op.Label, end.label)
        self.uniform = end.uniform

    def loop(self, place: _Place, opens_body: bool = False) -> None:
        """`for (i = 0; i < 3 && c; i++)`, or the same with the test at its end or as a break.

        One that `opens_body` starts right at the header of another, which resets its counter.
        """
        if not place.counters:
            return
        (counter, *rest), (header, test, start) = place.counters, self.new_ids(3)
        end, again = _Exit(self.new_id()), _Exit(self.new_id())
        is_even = not self.is_apart(place) and (place.is_pure or self.random.random() < 0.7)
        chosen = (c for c in place.cells if place.is_pure or self.random.random() < 0.6)
        kept = place.kept.union(filter(self.is_uniform, chosen)) if is_even else place.kept
        self.uniform = None if self.uniform is None else set(kept)
        inner = replace(place, counters=rest, kept=kept, breaking=end, continuing=again)
        inner = replace(inner, is_apart=not is_even, open_exits=(*place.open_exits, end, again))
        inner = replace(inner, is_in_even_loop=is_even or place.is_in_even_loop)

        def goes_on() -> int:
            count = self.value(op.Load, INT, counter)
            is_early = self.value(op.ULessThan, BOOL, count, self.number(3))
            if self.random.random() < 0.5:
                holds = self.condition(inner, is_even)
                is_early = self.value(op.LogicalAnd, BOOL, is_early, holds)
            return is_early

        form = self.random.choice(("for", "for", "do", "do", "break"))
        nested = rest[:1] if form == "do" and self.random.random() < 0.5 else []
        for each in [counter] * (not opens_body) + nested:
            self.emit(op.Store, each, self.number(0))
        self.emit(op.Branch, header)
        self.emit(op.Label, header)
        self.emit(op.LoopMerge, end.label, again.label, 0)
        self.emit(op.Branch, start if form == "do" else test)
        if form != "do":
            self.emit(op.Label, test)
            condition, exit_of = goes_on(), end.label if form == "for" else self.new_id()
            if form == "break":
                self.emit(op.SelectionMerge, start, 0)
            self.emit(op.BranchConditional, condition, start, exit_of)
            if form == "break":
                self.emit(op.Label, exit_of)
                self.count_lanes(inner)
                self.emit(op.Branch, end.label)
        self.emit(op.Label, start)
        if nested:
            self.loop(replace(inner, depth=inner.depth + 1), opens_body=True)
        self.use_counter(inner, counter, is_even)
        body = self.new_id()
        self.emit(op.Branch, body)
        self.body(inner, body, again.label, may_leave=0.05)
        self.emit(op.Label, again.label)
        self.uniform = set(kept)
        for each in nested:
            self.emit(op.Store, each, self.number(0))
        self.emit(
            op.Store,
            counter,
            self.value(op.IAdd, INT, self.value(op.Load, INT, counter), self.number(1)),
        )
        if form == "do":
            self.emit(op.BranchConditional, goes_on(), header, end.label)
        else:
            self.emit(op.Branch, header)
        self.emit(op.Label, end.label)
        self.use_counter(place, counter, is_even)

    def use_counter(self, place: _Place, counter: int, is_even: bool) -> None:
        cell, is_apart = self.random.choice(place.cells), self.is_apart(place)
        if self.random.random() < 0.4 and cell not in place.kept:
            self.emit(op.Store, self.pointer(cell), self.value(op.Load, INT, counter))
            self.note(cell, (is_even and not is_apart) or self.slips())

    def call(self, place: _Place) -> None:
        """A new helper is written for this call. To call an old one is always careless."""
        free = [c for c in place.cells if not c[1] and c[0] != GLOBAL_INT and c not in place.kept]
        if place.is_pure or not free:
            return
        shared, result = self.random.choice(free), self.random.choice(free)
        is_uniform = self.wants_uniform(place)
        argument = self.expression(place, is_uniform)
        if self.helpers and self.slips():
            helper, is_uniform = self.random.choice(self.helpers), True
        else:
            helper, is_uniform = self.helper(place, shared, is_uniform)
        self.emit(
            op.Store, result[0], self.value(op.FunctionCall, INT, helper, argument, shared[0])
        )
        self.note(result, (is_uniform and not self.is_apart(place)) or self.slips())

    def statements(self, place: _Place, count: int) -> None:
        simple = [self.assign] * 5 + [self.demand] * 5 + [self.count_lanes] * 2
        simple += [self.assign_element, self.copy_record]
        nested = [self.selection] * 5 + [self.loop] * 3 + [self.switch] + [self.call] * 2
        for _ in range(count):
            self.budget -= 1
            self.random.choice(simple + nested * (self.budget > 0 and place.depth < 5))(place)
            self.probe(place)

    # Functions

    def enter(
        self, id: int, signature: int, parameter_types: list[int]
    ) -> tuple[list[int], _Place]:
        """Returns its parameters, and the place at its start."""
        self._words = []
        self._runs.append(self._words)
        self.emit(op.Function, VOID if id == MAIN else INT, id, 0, signature)
        parameters = [self.value(op.FunctionParameter, each) for each in parameter_types]
        self.emit(op.Label, self.new_id())
        zero, nothing = self.number(0), self.declare(op.ConstantNull, RECORD)
        integers = [
            self.value(op.Variable, LOCAL_INT, StorageClass.Function, zero) for _ in range(5)
        ]
        record = self.value(op.Variable, LOCAL_RECORD, StorageClass.Function, nothing)
        cells: list[Cell] = [(variable, ()) for variable in integers[:3]]
        cells += ((record, way) for way in _MEMBERS)
        for parameter in parameters[:1]:
            self.emit(op.Store, integers[0], parameter)
        way = _Exit()
        return parameters, _Place(cells, integers[3:], way, id != MAIN, open_exits=(way,))

    def close(self, place: _Place) -> None:
        place.returning.arrive(self.uniform)
        if place.has_result:
            self.emit(op.ReturnValue, self.expression(place, True))
        else:
            self.emit(op.Return)
        self.emit(op.FunctionEnd)

    def pure_helper(self) -> int:
        """Its result is as uniform as its argument."""
        if not self.pure_helpers:
            here, uniform, killing, id = self._words, self.uniform, self.killing, self.new_id()
            place, self.killing = replace(self.enter(id, PURE_FN, [INT])[1], is_pure=True), _Exit()
            self.uniform = set(place.cells)
            self.statements(replace(place, depth=3), 2)
            self.close(place)
            self._words, self.uniform, self.killing = here, uniform, killing
            self.pure_helpers.append(id)
        return self.pure_helpers[0]

    def helper(self, caller: _Place, shared: Cell, is_uniform: bool) -> tuple[int, bool]:
        here, before, id = self._words, self.copied(), self.new_id()
        (_, pointer), place = self.enter(id, HELPER_FN, [INT, LOCAL_INT])
        known = {*place.cells[not is_uniform :], *filter(self.is_uniform, _GLOBALS)}
        self.uniform = known | ({(pointer, ())} if self.is_uniform(shared) else set())
        place = replace(place, cells=[*place.cells, (pointer, ()), *_GLOBALS], kept=caller.kept)
        place = replace(place, is_apart=self.is_apart(caller), depth=caller.depth + 1)
        place = replace(place, is_in_even_loop=caller.is_in_even_loop)
        self.statements(place, self.random.randint(1, 4))
        self.close(place)
        self._words, self.uniform, after = here, before, place.returning.uniform or set()
        for cell, own in ((shared, (pointer, ())), *zip(_GLOBALS, _GLOBALS, strict=True)):
            self.note(cell, own in after)
        self.helpers.append(id)
        return id, not place.returning.is_parting

    def module(self) -> bytes:
        place = self.enter(MAIN, VOID_FN, [])[1]
        self.uniform = {*place.cells, *_GLOBALS}
        place = replace(place, cells=[*place.cells, *_GLOBALS])
        while self.budget > 0:
            self.statements(place, 1)
        self.demand(place)
        self.close(place)
        return self.finish(3)


def program(random: Random, carelessness: float, counts_lanes: bool = False) -> tuple[bytes, bool]:
    """The module, and whether it is uniform by construction."""
    writer = Writer(random, carelessness, counts_lanes)
    return writer.module(), not writer.was_careless
