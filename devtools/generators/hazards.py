"""Valid compute shaders of any size that are hard for the uniformity analysis."""

from collections.abc import Callable
from itertools import pairwise
from random import Random

from devtools.generators.lanes import (
    BOOL,
    GLOBAL_INT,
    HELPER_FN,
    INT,
    LOCAL_INT,
    MAIN,
    TWO,
    VOID,
    VOID_FN,
    Writer,
)
from spvcfg._binary import op
from spvcfg._binary.enums import StorageClass


class _Shader(Writer):
    """Open in `main`, with `count` local variables of which the first varies."""

    def __init__(self, count: int) -> None:
        super().__init__(Random(0), 0, False)  # whose first draw makes a compute shader
        self.open_function(MAIN, VOID, VOID_FN)
        self.open_block(self.new_id())
        self.variables = [
            self.value(op.Variable, LOCAL_INT, StorageClass.Function) for _ in range(count)
        ]
        self.emit(op.Store, self.variables[0], self.lane())

    def load(self, pointer: int) -> int:
        return self.value(op.Load, INT, pointer)

    def barrier(self) -> None:
        self.emit(op.ControlBarrier, TWO, TWO, self.number(0))

    def open_if(self, value: int) -> int:
        holds, (then, merge) = self.value(op.IEqual, BOOL, value, TWO), self.new_ids(2)
        self.emit(op.SelectionMerge, merge, 0)
        self.emit(op.BranchConditional, holds, then, merge)
        self.open_block(then)
        return merge

    def go_on_at(self, label: int) -> None:
        self.emit(op.Branch, label)
        self.open_block(label)

    def barrier_if(self, value: int) -> None:
        merge = self.open_if(value)
        self.barrier()
        self.go_on_at(merge)


def _deep_calls(size: int) -> _Shader:
    """Each function calls the next twice, with a value, a pointer and a global passing through."""
    shader = _Shader(1)
    callees, own = shader.new_ids(size), shader.variables[0]
    shader.barrier_if(shader.value(op.FunctionCall, INT, callees[0], shader.load(own), own))
    shader.emit(op.Return)
    for function, callee in pairwise([*callees, 0]):
        shader.open_function(function, INT, HELPER_FN)
        value, pointer = (shader.value(op.FunctionParameter, kind) for kind in (INT, LOCAL_INT))
        shader.open_block(shader.new_id())
        for _ in range(2 if callee else 0):
            value = shader.value(op.FunctionCall, INT, callee, value, pointer)
        shader.emit(
            op.Store, GLOBAL_INT, shader.value(op.IAdd, INT, value, shader.load(GLOBAL_INT))
        )
        shader.emit(op.Store, pointer, shader.load(GLOBAL_INT))
        shader.barrier()
        shader.emit(op.ReturnValue, shader.load(pointer))
    return shader


def _long_chain(size: int) -> _Shader:
    """Each barrier has a branch of its own, which depends on all the branches before."""
    shader = _Shader(1)
    for _ in range(size):
        merge = shader.open_if(shader.load(shader.variables[0]))
        shader.emit(op.Store, shader.variables[0], TWO)
        shader.barrier()
        shader.go_on_at(merge)
    shader.emit(op.Return)
    return shader


def _nests(size: int) -> _Shader:
    """Nests a thousand deep, with a thousand variables written at the bottom: past the budget."""
    shader = _Shader(1000)
    for start in range(0, size, 1000):
        merges = [shader.open_if(shader.load(each)) for each in shader.variables[: size - start]]
        for variable in shader.variables:
            shader.emit(op.Store, variable, TWO)
        shader.barrier()
        for merge in reversed(merges):
            shader.go_on_at(merge)
    shader.emit(op.Return)
    return shader


def _returns(size: int) -> _Shader:
    """A row of early returns, each followed by a barrier."""
    shader = _Shader(1)
    for _ in range(size):
        merge = shader.open_if(shader.load(shader.variables[0]))
        shader.emit(op.Return)
        shader.open_block(merge)
        shader.barrier()
    shader.emit(op.Return)
    return shader


SHAPES: dict[str, tuple[Callable[[int], _Shader], int]] = {
    "deep calls": (_deep_calls, 100_000),
    "a long chain of causes": (_long_chain, 100_000),
    "deep nests of many variables": (_nests, 200_000),
    "early returns": (_returns, 200_000),
}


def build(name: str, size: int) -> bytes:
    return SHAPES[name][0](size).finish(3)
