"""Limits"""

from spvcfg._module import indexes
from spvcfg._module.cases import pairs
from spvcfg._module.code import Instruction
from spvcfg._module.graph import Function
from spvcfg._module.module import Module
from spvcfg._rules.phrases import in_block
from spvcfg._rules.registry import Needs, Violation, Violations, rule


@rule(
    indexes.DEEP_FUNCTIONS,
    "2.17",
    needs=Needs.GRAPH,
    repair="fix does not flatten code that is nested too deep",
    says=["Control Flow nesting depth"],
)
def limit_nesting(function: Function, module: Module) -> Violations:
    """Control flow nests at most 1,023 deep, or `--max-control-flow-nesting-depth`.

    That is what every consumer must support. spirv-val counts the depth along the dominators of
    reachable Shader code, and the specification counts it along the layout. This is an error if
    spirv-val's count is over the limit, and a warning if only the specification's is.

    Example:
          ; flags: --max-control-flow-nesting-depth 1
          %entry = OpLabel  OpSelectionMerge %join None  OpBranchConditional %p %then %join
          %then = OpLabel
        - OpSelectionMerge %inner_join None  OpBranchConditional %p %inner %inner_join
        - %inner = OpLabel  OpBranch %inner_join
        - %inner_join = OpLabel
          OpBranch %join
          %join = OpLabel  OpReturn
    """
    limit, is_shader = module.options.max_control_flow_nesting_depth, module.settings.is_shader
    rejected = next((b for b in function.blocks if is_shader and b.node.depth > limit), None)
    block = rejected or next((b for b in function.blocks if b.node.open_headers > limit), None)
    if block:
        yield Violation(
            f"control flow nests more than {limit:,} deep at block {block}",
            block.label,
            "past the limit",
            help="flatten chains of else-if into a switch, or move inner code to a function",
            tolerated=not rejected,
        )


@rule(
    indexes.ODD_SELECTORS,
    "2.17",
    repair="fix does not split a switch that has too many cases",
    says=["pairs in OpSwitch"],
)
def limit_switch(switch: Instruction, module: Module) -> Violations:
    """An OpSwitch has at most 16,383 (literal, label) pairs, or `--max-switch-branches`.

    That is what every consumer must support. spirv-val ignores its own flag; spvcfg obeys it.

    Example:
          ; flags: --max-switch-branches 2
          %entry = OpLabel  OpSelectionMerge %join None
        - OpSwitch %one %join 1 %join 2 %join 3 %join
        + OpSwitch %one %join 1 %join 2 %join
          %join = OpLabel  OpReturn
    """
    count, limit = len(pairs(switch) or ()), module.options.max_switch_branches
    if count > limit:
        yield Violation(
            f"{in_block(switch, module)} has {count:,} pairs, past the limit of {limit:,}",
            switch,
            "too many cases",
            help="split it into nested switches over ranges of the selector",
        )
