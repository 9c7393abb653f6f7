"""What a format is given, and the wording that formats share."""

from typing import NamedTuple

from spvcfg._inputs.discover import Problem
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
