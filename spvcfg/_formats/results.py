"""What a format is given, and the wording that formats share."""

from collections.abc import Iterator
from typing import NamedTuple

from spvcfg._base.text import counted
from spvcfg._inputs.discover import Problem
from spvcfg._report.outcomes import OUTCOMES, Outcome
from spvcfg._report.printing import module_title
from spvcfg._report.report import Report


class Results(NamedTuple):
    reports: list[Report]
    problems: list[Problem]


class Style(NamedTuple):
    color: bool = False
    quiet: bool = False
    is_full: bool = False  # all of spirv-val was asked too
    repeats: frozenset[Report] = frozenset()  # fail to compile as another does, and a note says so


def title(report: Report) -> str:
    return module_title(report.path, report.name)


def not_simulated(results: Results) -> dict[Outcome, list[Report]]:
    """The modules in which races may have been missed, by the reason."""
    found = dict[Outcome, list[Report]]()
    for report in results.reports:
        if (outcome := OUTCOMES[report._simulation]).verdict:
            found.setdefault(outcome, []).append(report)
    return found


def simulation_notes(results: Results) -> Iterator[tuple[Report, str]]:
    """One for each reason, with the first module that it concerns."""
    for outcome, (first, *others) in not_simulated(results).items():
        who = title(first) + f" and {counted(len(others), 'more module')}" * bool(others)
        yield first, f"{who} {'were' if others else 'was'} {outcome.verdict}: {outcome.reason}"
