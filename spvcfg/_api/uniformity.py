"""What `Module.uniformity` returns. docs/uniformity.md is its manual."""

from __future__ import annotations

from collections.abc import Callable
from typing import Protocol

from spvcfg._analysis import uniformity
from spvcfg._analysis.uniformity import Scope
from spvcfg._module import graph


class _Block(Protocol):
    @property
    def id(self) -> int: ...


class Uniformity:
    """Each answer is the scopes over which something is surely uniform; None if it never runs."""

    def __init__(self, inner: uniformity.Uniformity, blocks: graph.Graph) -> None:
        self._inner, self._graph = inner, blocks

    def __repr__(self) -> str:
        return f"<Uniformity over {', '.join(self.scopes)}>"

    @property
    def scopes(self) -> tuple[Scope, ...]:
        """Those that the execution model has."""
        return uniformity.scope_names(self._inner.scopes)

    def _ask(
        self, question: Callable[[graph.Block], int | None], block: _Block
    ) -> tuple[Scope, ...] | None:
        inner = self._graph.block_named(block.id)
        return self._inner.uniform_over(question(inner) if inner else None)

    def value(self, id: int) -> tuple[Scope, ...] | None:
        """Among the invocations that compute it together."""
        return self._inner.uniform_over(self._inner.of_value(id) if 0 < id < 1 << 32 else None)

    def block(self, block: _Block) -> tuple[Scope, ...] | None:
        """The scopes of which all invocations get there together, or none."""
        return self._ask(self._inner.of_block, block)

    def branch(self, block: _Block) -> tuple[Scope, ...] | None:
        """The scopes that its terminator does not part."""
        return self._ask(self._inner.of_branch, block)
