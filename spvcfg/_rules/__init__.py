"""The rules, one function each, in one file per family. Importing this registers them."""

from spvcfg._rules import (
    blocks,
    branches,
    cases,
    constructs,
    controls,
    decoding,
    entry_points,
    functions,
    headers,
    limits,
    not_checked,
    once,
    paths,
    phis,
    portability,
    races,
    ranges,
    uniformity,
    values,
)
from spvcfg._rules.registry import RULES, Applies

# In the order of the manual.
FAMILIES = (
    *(decoding, functions, blocks, branches, controls, phis, values),
    *(
        headers,
        constructs,
        cases,
        entry_points,
        limits,
        uniformity,
        races,
        ranges,
        paths,
        once,
        portability,
        not_checked,
    ),
)

# Only the last have counterparts in spirv-val, and are compared with it.
EXECUTION_RULES = {id: rule for id, rule in RULES.items() if rule.applies is Applies.VALID}
PORTABLE_RULES = {id: rule for id, rule in RULES.items() if rule.applies is Applies.PORTABLE}
VALIDITY_RULES = {
    id: rule for id, rule in RULES.items() if id not in EXECUTION_RULES | PORTABLE_RULES
}

__all__ = ["EXECUTION_RULES", "FAMILIES", "PORTABLE_RULES", "RULES", "VALIDITY_RULES"]
