"""An index is only a shortcut: rules that are shown every subject must find nothing more."""

from collections import Counter
from itertools import chain

from spvcfg._binary import op
from spvcfg._cfg.code import Instruction
from spvcfg._cfg.module import Module, open_module
from spvcfg._check import engine
from spvcfg._differential.exhaustive import Graphs
from spvcfg._native import lib
from spvcfg._options import DEFAULTS

from helpers import ALL_VECTORS, edited_modules

MERGES = (op.SelectionMerge, op.LoopMerge)
OPCODES = {
    lib.CFG_LATE_PHIS: [op.Phi],
    lib.CFG_ODD_VARIABLES: [op.Variable, op.UntypedVariableKHR],
    lib.CFG_ODD_MERGES: MERGES,
    lib.CFG_SHARED_MERGES: MERGES,
    lib.CFG_ODD_CONDITIONALS: [op.BranchConditional],
    lib.CFG_ODD_SELECTORS: [op.Switch],
    lib.CFG_ODD_RETURNS: [op.Return, op.ReturnValue],
    lib.CFG_SPECIAL_EXITS: op.TERMINATOR,
    lib.CFG_OPAQUE_PHIS: [op.Phi],
    lib.CFG_MISMATCHING_PHIS: [op.Phi],
    lib.CFG_ODD_CALLS: [op.FunctionCall],
}
# These are facts in themselves, which no rule could work out again.
EXACT = (lib.CFG_UNKNOWN, lib.CFG_LOOP_HINTS, lib.CFG_CYCLE_CALLS)


class EverySubject(Module):
    @property
    def noted(self):
        return (1 << lib.CFG_SETTINGS) - 1

    def index(self, number):
        code, blocks = self.code, [*map(self.graph.block, range(self.facts.block_count))]
        instructions = [Instruction(code, offset) for offset in code.offsets]
        if number in EXACT:
            return super().index(number)
        if number in OPCODES:
            return [i.offset for i in instructions if i.opcode in OPCODES[number]]
        if number == lib.CFG_STRAY_TARGETS:
            return [
                i.offset + u.position for i in instructions for u in i.uses if u.is_label_operand
            ]
        if number == lib.CFG_ODD_HEADERS:
            return [block.number for block in blocks if block.merge_instruction]
        if number == lib.CFG_ODD_SWITCHES:
            return [
                block.number for block in blocks if block.merge and block.last.opcode == op.Switch
            ]
        starts = {
            lib.CFG_ENTRY_EDGES: range(len(self.graph.successors.to)),
            lib.CFG_OPEN_BLOCKS: range(len(blocks)),
            lib.CFG_ODD_FUNCTIONS: range(self.facts.function_count),
            lib.CFG_EARLY_USES: code.use_offsets,
            lib.CFG_MISPLACED: code.offsets,
            lib.CFG_ODD_MODULES: [0],
        }
        return next(items for start, items in starts.items() if number >= start)


def found(module):
    return Counter((f.rule.id, f.is_error, f.violation.message) for f in engine.faults(module))


def test_no_index_omits_a_fault():
    graphs = Graphs(5, 3, 2)
    sampled = (graphs.module(n) for n in range(0, graphs.count, graphs.count // 700 + 1))
    vectors = [(v.data, v.options) for v in ALL_VECTORS if v.name != "malformed-module"]
    fired = set()
    for data, options in [*vectors, *((d, DEFAULTS) for d in chain(edited_modules(1200), sampled))]:
        module = open_module(data, options)
        expected = found(EverySubject(module.facts, options))
        assert found(module) == expected, data.hex()
        fired.update(rule for rule, _, _ in expected)
    assert len(fired) == len(engine.RULES) - 1
