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
    phis,
    values,
)
from spvcfg._rules.registry import RULES

# In the order of the manual.
FAMILIES = (
    *(decoding, functions, blocks, branches, controls, phis, values),
    *(headers, constructs, cases, entry_points, limits),
)

__all__ = ["FAMILIES", "RULES"]
