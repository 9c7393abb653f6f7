"""The help for a mistake: its repair, what `fix` will need, and what would change the program."""

from array import array
from collections.abc import Sequence
from typing import Literal

from spvcfg._advice.trial_repair import MOST_STEPS, TrialRepair, may_invent
from spvcfg._analysis.convergence import sensitive_instructions
from spvcfg._base.text import counted, listed
from spvcfg._binary.words import in_memory, in_order
from spvcfg._check.engine import Fault, faults
from spvcfg._fix.sentences import sentence
from spvcfg._fix.steps import Applied
from spvcfg._module.graph import Block, Edge, Function
from spvcfg._module.module import Module
from spvcfg._report.findings import FixOffer
from spvcfg._rules.registry import Violation
from spvcfg._rules.remedies import INVENTING, RESHAPING, Remedy

_OF_EDGES = (Remedy.STRUCTURE, Remedy.CASE_ORDER, Remedy.SAME_LABELS, Remedy.ENTRY)
# Trying a target checks the module again. A fault costs about as much as 500 words.
_WORDS_FOR_TRYING, _WORDS_PER_FAULT = 1 << 23, 500


def recipe(steps: list[Applied], trial: TrialRepair, offer: FixOffer | None) -> tuple[str, ...]:
    sentences = [sentence(each.step, trial.outcome.names) for each in steps[:MOST_STEPS]]
    if (rest := len(steps) - MOST_STEPS) > 0:
        where = f", which `{offer.command} --diff` shows" if offer else ""
        sentences.append(f"and make {counted(rest, 'more change')}{where}")
    return tuple(sentences)


def other_help(violation: Violation, targets: list[Block], steps: list[Applied]) -> str:
    if targets:
        choices = listed((f"{each.short} ({violation.instead[each]})" for each in targets), "or")
        return f"or, though this changes where control goes: from here a branch may go to {choices}"
    for step in steps:
        if step.unsafe and may_invent(step):
            return f"or, to say what was meant: {violation.help}"
    return ""


class Targets:
    """Tries each place that a rule offers to a branch, since the constructs may be ill-formed."""

    def __init__(self, module: Module, fault_count: int) -> None:
        self._module = module
        self._tries = _WORDS_FOR_TRYING // (len(module.code.words) + _WORDS_PER_FAULT * fault_count)

    def _is_legal(self, edge: Edge, target: Block) -> bool:
        self._tries -= 1
        words, branch = array("I", in_memory(self._module.code.words)), edge.branch
        for use in branch.uses:
            if use.is_label_operand and use.id == edge.target.id:
                words[branch.offset + use.position] = target.id
        options = self._module.options._replace(skipped=frozenset())
        after = self._module.changed_to(in_order(words, self._module.is_big_endian), options)
        return not any(
            (blamed.source.id, blamed.target.id) == (edge.source.id, target.id)
            if (blamed := fault.violation.edge)
            else fault.violation.at and fault.violation.at.offset == branch.offset
            for fault in faults(after)
            if fault.repair in _OF_EDGES
        )

    def legal(self, violation: Violation) -> list[Block]:
        edge = violation.edge
        return [
            b for b in violation.instead if edge and self._tries > 0 and self._is_legal(edge, b)
        ]


class Prospects:
    """What `fix` can do. It repairs a function wholly or not at all, so all its faults count."""

    def __init__(self, module: Module) -> None:
        self._module = module
        self._hopeless: set[Function | None] = set()
        self._inventing: set[Function | None] = set()

    def note(self, fault: Fault) -> None:
        """One that is hopeless, or whose repair may invent something."""
        if fault.is_error:
            (self._hopeless if fault.is_hopeless else self._inventing).add(fault.function)

    def offer(
        self, fault: Fault, trial: TrialRepair | None, own: Sequence[Applied]
    ) -> FixOffer | None:
        """`own` are the steps for its mistake."""
        repair, function = fault.repair, fault.function
        if isinstance(repair, str) or function in self._hopeless:
            return None
        module = self._module
        is_strict, is_portable = (
            module.options.strict or not fault.is_error,
            module.options.portable,
        )
        if trial and trial.is_for_errors == fault.is_error:
            why = next((step.unsafe for step in own if step.unsafe), "") if trial.is_unsafe else ""
            need: Literal["yes", "no"] = "yes" if trial.is_unsafe else "no"
            return FixOffer(is_strict, need, why, is_portable) if trial.steps else None
        may_need = repair in INVENTING or function in self._inventing
        if repair in RESHAPING and not may_need:
            may_need = function in module.once(sensitive_instructions, module)
        return FixOffer(is_strict, "maybe" if may_need else "no", "", is_portable)
