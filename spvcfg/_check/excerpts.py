"""What can be said of a few blocks, with the rest of their module unseen."""

from spvcfg._base.options import NOT_CHECKED, Options
from spvcfg._inputs.unit import Unit
from spvcfg._report.findings import Finding
from spvcfg._report.unchecked import not_checked
from spvcfg._rules import RULES
from spvcfg._rules.remedies import Remedy

NOTES = {
    "blocks": "this is an excerpt, so its edges, values and types are not checked",
    "functions": "this is an excerpt, so what depends on types and declarations is not checked",
}
# These hold or fail whatever surrounds the blocks.
_LOCAL = """
    block-terminated inst-in-block selection-merge-position loop-merge-position merge-unique
    loop-merge-not-header loop-merge-not-continue phi-pairs phi-parent-unique weights-count
    weights-nonzero weights-sum switch-literal-unique loop-control-conflict loop-control-multiple
"""
_OF_FUNCTIONS = (
    Remedy.STRUCTURE,
    Remedy.CASE_ORDER,
    Remedy.BLOCK_ORDER,
    Remedy.DOMINANCE,
    Remedy.ENTRY,
    Remedy.PHI_PAIRS,
)


def undecidable(excerpt: str) -> frozenset[str]:
    whole = (id for id, rule in RULES.items() if rule.repair in _OF_FUNCTIONS)
    decidable = [NOT_CHECKED, *_LOCAL.split(), *(whole if excerpt == "functions" else ())]
    return frozenset(RULES).difference(decidable)


def unchecked_in(unit: Unit, options: Options) -> tuple[Finding, ...]:
    message = NOTES[unit.excerpt or "blocks"]
    return not_checked(options, "excerpt", message, "give the whole module")
