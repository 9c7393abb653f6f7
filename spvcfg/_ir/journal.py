"""The primitive changes to a module. They keep its uses current, and can be undone."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial

from spvcfg._ir.nodes import Block, Function, Instruction, Module, Run


class Journal:
    def __init__(self, module: Module) -> None:
        self.module = module
        self._undo: list[Callable[[], None]] = []
        self._defined: dict[int, Instruction] = {}  # beside those of the input
        self._users: dict[int, dict[Instruction, None]] | None = None
        # Where each block that has changed branched to, when its phis were last in step.
        self._old_targets: dict[Block, Sequence[int]] = {}

    def __len__(self) -> int:
        """The number of changes so far."""
        return len(self._undo)

    def definition(self, id: int) -> Instruction | None:
        found = self._defined.get(id)
        if not found and (old := self.module.code.definition(id)):
            found = self.module.at(old.offset)
        is_there = found and found.run and found.run.is_placed and found.result_id == id
        return found if is_there else None

    def users(self, id: int) -> list[Instruction]:
        """The first call lifts the whole module."""
        if self._users is None:
            self._users = {}
            self._enter(self.module.instructions)
        return list(self._users.get(id, ()))

    def checkpoint(self) -> Callable[[], None]:
        """Returns the function that rolls back to here."""
        height, bound, old_targets = len(self._undo), self.module.bound, dict(self._old_targets)

        def roll_back() -> None:
            steps = self._undo[height:]
            for step in reversed(steps):
                step()
            del self._undo[height:]
            self.module.header[3], self._old_targets = bound, dict(old_targets)

        return roll_back

    def _enter(self, instructions: Iterable[Instruction]) -> None:
        for instruction in instructions:
            if result := instruction.result_id:
                self._defined[result] = instruction
            if self._users is not None:
                for position in instruction.ids:
                    self._users.setdefault(instruction.words[position], {})[instruction] = None

    def _leave(self, instructions: Iterable[Instruction]) -> None:
        if self._users is not None:
            for instruction in instructions:
                for position in instruction.ids:
                    self._users[instruction.words[position]].pop(instruction, None)

    def _touch(self, run: Run | None) -> None:
        if isinstance(run, Block) and run not in self._old_targets:
            self._old_targets[run] = run.targets if run.is_placed else ()

    def splice(self, run: Run, start: int, end: int, new: Sequence[Instruction]) -> None:
        """Put instructions, which are in no other run, in place of a stretch of a run."""
        self._touch(run)
        old = run.instructions[start:end]
        run.instructions[start:end] = new
        for instruction in old:
            instruction.run = None
        for instruction in new:
            instruction.run = run
        if run.is_placed:
            self._leave(old)
            self._enter(new)
        self._undo.append(partial(self.splice, run, start, start + len(new), old))

    def replace(self, instruction: Instruction, new: Instruction) -> None:
        """Give an instruction the words of another. It keeps its identity and its offset."""
        self._touch(instruction.run)
        old = Instruction(instruction.words, instruction.ids)
        placed = [instruction] if instruction.run and instruction.run.is_placed else []
        self._leave(placed)
        instruction.take_words_of(new)
        self._enter(placed)
        self._undo.append(partial(self.replace, instruction, old))

    def _place(self, runs: Iterable[Run], is_placed: bool) -> None:
        for run in runs:
            self._touch(run)
            run.is_placed = is_placed
            (self._enter if is_placed else self._leave)(run.instructions)

    def splice_blocks(self, function: Function, start: int, end: int, new: Sequence[Block]) -> None:
        """Put blocks in place of a stretch of the layout. They may include those of the stretch."""
        old, staying = function.blocks[start:end], set(new)
        self._place((block for block in old if block not in staying), False)
        self._place((block for block in new if not block.is_placed), True)
        function.blocks[start:end] = new
        self._undo.append(partial(self.splice_blocks, function, start, start + len(new), old))

    def set_functions(self, functions: Sequence[Function]) -> None:
        old, staying = self.module.functions, set(functions)
        self._place((run for f in old if f not in staying for run in f.runs), False)
        self._place((run for f in staying.difference(old) for run in f.runs), True)
        self.module.functions = list(functions)
        self._undo.append(partial(self.set_functions, old))
