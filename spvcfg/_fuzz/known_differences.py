"""The faults of spirv-val that spvcfg does not imitate, each recognised by its cause.

docs/differences.md describes them under the same names.
"""

import re

from spvcfg._base.options import DEFAULTS
from spvcfg._binary import op
from spvcfg._binary.words import words_for_bits
from spvcfg._check.engine import Fault, faults
from spvcfg._module.cases import pairs
from spvcfg._module.graph import Block, Function
from spvcfg._module.module import Module
from spvcfg._native import lib
from spvcfg._rules.spirv_val_patterns import ZERO_ID


def _leaks_past_limit(function: Function, limit: int) -> bool:
    """Whether the depth passes the limit if, as in spirv-val, a one-block loop keeps its level."""
    depths: dict[Block | None, int] = {}
    for block in function.blocks:
        dominator = block.dominator
        if dominator is None:
            continue
        if block.continue_of:
            source, step = dominator if block.continue_of is block else block.continue_of, 1
        elif block.merge_of:
            source, step = block.merge_of, 0
        else:
            source, step = dominator, int(dominator.merge_instruction is not None)
        depths[block] = depths.get(source, source.node.depth) + step
    has_leak = any(block.continue_of is block for block in function.blocks)
    return has_leak and max(depths.values(), default=0) > limit


def _has_unsound_dominators(block: Block | None) -> bool:
    """Where a header stands in for an exit, spirv-val follows its declarations in the plain graph.

    That disorders its search, and with it the dominators of the blocks beyond those declarations.
    """
    if not block:
        return False
    exits = (b for b in block.function.blocks if b.node.roles & lib.CFG_INVENTED_EXIT)
    queue = [b for e in exits if e.is_reachable for b in (e.merge, e.continue_target) if b]
    beyond = set(queue)
    for each in queue:
        queue += set(each.successors) - beyond
        beyond.update(each.successors)
    return block in beyond


def _is_missed(fault: Fault, module: Module) -> str | None:
    """Why spirv-val would overlook one of our errors."""
    at = fault.violation.at
    if fault.rule.id == "limit-switch" and at:
        is_within_default = len(pairs(at) or ()) <= DEFAULTS.max_switch_branches
        return "switch-limit-flag" if is_within_default else None
    if fault.rule.id == "block-order" and _has_unsound_dominators(module.graph.block_of(at)):
        return "header-as-exit"
    return None


def _has_zero_label(fault: Fault, module: Module) -> bool:
    """If a function were a selector of its return type, as it is to spirv-val's parser."""
    switch = fault.violation.at if fault.rule.id == "switch-selector" else None
    function = module.code.definition(switch.selector) if switch else None
    if not switch or not function or function.opcode != op.Function:
        return False
    kind = module.code.definition(function.words[1])
    size = 1 + words_for_bits(kind.width) if kind and kind.opcode == op.TypeInt else 0
    return size > 0 and 0 in switch.words[2 + size :: size]


def known_cause(module: Module, message: str | None, theirs: tuple[str, ...]) -> str | None:
    options = module.options
    if message is None:
        causes = (_is_missed(fault, module) for fault in faults(module) if fault.is_error)
        first = next(causes, None)
        return first if first and all(causes) else None
    if ZERO_ID in message and any(_has_zero_label(fault, module) for fault in faults(module)):
        return "function-as-selector"
    if theirs == ("limit-nesting",) and "limit-nesting" not in options.skipped:
        limit = options.max_control_flow_nesting_depth
        leaks = any(_leaks_past_limit(function, limit) for function in module.graph.functions)
        return "leaked-loop-depth" if leaks else None
    if theirs and theirs[0] in ("def-dominates-use", "phi-value-dominates"):
        # The message's last id is the block that spirv-val thinks is not dominated.
        ids = re.findall(r"(\d{1,9})\[%", message.partition("\n")[0])
        is_unsound = ids and _has_unsound_dominators(module.graph.block_named(int(ids[-1])))
        return "header-as-exit" if is_unsound and theirs[0] not in options.skipped else None
    is_flag_given = options.max_switch_branches != DEFAULTS.max_switch_branches
    if is_flag_given and f"the valid limit ({options.max_switch_branches})" in message:
        return "switch-limit-flag" if "Number of Global Variables" in message else None
    return None
