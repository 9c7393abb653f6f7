"""Over which scopes values and blocks may vary. See native/uniformity/analysis.h for how."""

from __future__ import annotations

from functools import cache
from typing import Any, Literal

from spvcfg._module.code import Instruction
from spvcfg._module.facts import NONE, require_memory
from spvcfg._module.graph import Block
from spvcfg._module.module import Module
from spvcfg._native import ffi, lib

Scope = Literal["group", "primitive", "subgroup", "quad"]
GROUP, PRIMITIVE, SUBGROUP, QUAD = lib.CFG_GROUP, lib.CFG_PRIMITIVE, lib.CFG_SUBGROUP, lib.CFG_QUAD
SCOPES: dict[int, Scope] = {
    GROUP: "group",
    PRIMITIVE: "primitive",
    SUBGROUP: "subgroup",
    QUAD: "quad",
}


class Uniformity:
    """For one entry point, or else for all at once.

    Each answer is the bits of the scopes that vary, or None if no entry point gets there.
    """

    def __init__(self, module: Module, entry: Instruction | None = None, options: int = 0) -> None:
        self._facts = facts = module.facts  # which owns the analyses
        entries: Any = ffi.new("uint32_t[]", len(module.code.settings))
        offsets = [entry.offset] if entry else entries[0 : lib.cfg_entry_kinds(facts, entries)]
        options |= lib.CFG_ALL_BLOCKS | (0 if entry else lib.CFG_ALIKE)
        self._analyses = [lib.cfg_analyse_uniformity(facts, each, options) for each in offsets]
        require_memory(facts)
        self.scopes = 0  # those that the execution models have
        for each in self._analyses:
            self.scopes |= lib.cfg_model_scopes(each)

    def _ask(self, question: int, subject: int) -> int | None:
        found = None
        for each in self._analyses:
            if (scopes := lib.cfg_varying_scopes(each, question, subject)) != NONE:
                found = (found or 0) | scopes & lib.cfg_model_scopes(each)
        return found

    def of_value(self, id: int) -> int | None:
        """Needs the option CFG_ALL_VALUES."""
        return self._ask(lib.CFG_OF_VALUE, id)

    def of_block(self, block: Block) -> int | None:
        return self._ask(lib.CFG_OF_BLOCK, block.number)

    def of_end(self, block: Block) -> int | None:
        """After its calls, which may kill."""
        return self._ask(lib.CFG_OF_END, block.number)

    def of_branch(self, block: Block) -> int | None:
        return self._ask(lib.CFG_OF_BRANCH, block.number)

    def of_iterations(self, header: Block) -> int | None:
        """Whether invocations leave its loop in different iterations."""
        return self._ask(lib.CFG_OF_ITERATIONS, header.number)

    def uniform_over(self, varying: int | None) -> tuple[Scope, ...] | None:
        return None if varying is None else scope_names(self.scopes & ~varying)


@cache
def scope_names(bits: int) -> tuple[Scope, ...]:
    return tuple(name for bit, name in SCOPES.items() if bit & bits)
