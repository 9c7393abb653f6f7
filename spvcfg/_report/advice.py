"""Words the help for each cause: first the repair, and then what would change the program."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from spvcfg._base.text import counted
from spvcfg._cfg.graph import Function
from spvcfg._cfg.module import Module
from spvcfg._check.findings import Edit
from spvcfg._fix.job import Repair
from spvcfg._report.diagnosis import Group, share_out
from spvcfg._report.edits import edits
from spvcfg._report.preview import Preview
from spvcfg._rules import RULES
from spvcfg._rules.registry import Violation
from spvcfg._rules.remedies import INVENTING

_MOST_STEPS = 6


class Advice(NamedTuple):
    """Empty where the rule's own help has to do."""

    help: str = ""
    invents: bool = False
    edits: tuple[Edit, ...] = ()
    unsafe: str | None = None


def _recipe(steps: list[Repair]) -> str:
    shown, rest = [step.message for step in steps[:_MOST_STEPS]], len(steps) - _MOST_STEPS
    if rest > 0:
        shown.append(f"and make {counted(rest, 'more change')}, which `spvcfg fix --diff` shows")
    return "; ".join(shown)


def other_help(violation: Violation, advice: Advice) -> str:
    if violation.otherwise:
        return f"or, though this changes where control goes: {violation.otherwise}"
    return f"or, to say what was meant: {violation.help}" if advice.invents else ""


def advised(
    module: Module, groups: list[Group], previews: Mapping[Function | None, Preview]
) -> Iterator[tuple[Group, Advice]]:
    by_function: dict[Function | None, list[Group]] = {}
    for group in groups:
        fault = group.members[0].fault
        preview = previews.get(function := module.graph.function_of(fault.violation.at))
        if preview and preview.steps and preview.is_for_errors == fault.is_error:
            by_function.setdefault(function, []).append(group)
    owners = {group: previews[function] for function, mine in by_function.items() for group in mine}
    causes = {g for f, mine in by_function.items() for g in share_out(module, mine, previews[f])}
    for group in groups:
        if group not in owners:
            yield group, Advice()
        elif group in causes:
            steps, outcome = group.steps, owners[group].outcome
            invents = any(s.unsafe and s.rule and RULES[s.rule].repair in INVENTING for s in steps)
            is_all = len(steps) == len(outcome.repairs)
            unsafe = next((step.unsafe for step in steps if step.unsafe), None)
            yield (
                group,
                Advice(_recipe(steps), invents, edits(module, outcome) if is_all else (), unsafe),
            )
