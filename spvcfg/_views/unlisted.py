"""The faults that a report only counts. A picture still has to mark them."""

from collections.abc import Iterator
from typing import NamedTuple

from spvcfg._check.engine import reported_faults
from spvcfg._module.code import Instruction
from spvcfg._module.graph import Edge
from spvcfg._views.view import View


class Unlisted(NamedTuple):
    rule: str
    severity: str
    at: Instruction
    edge: Edge | None


def unlisted(view: View) -> Iterator[Unlisted]:
    report = view.report
    seen = {(each.rule, each.offset // 4, *each.display.edges[:1]) for each in report.findings}
    has_more = report.omitted or any(each.chain for each in report.findings)
    for rule, violation, is_error in reported_faults(view.module) if has_more else ():
        at, edge, severity = violation.at, violation.edge, "error" if is_error else "warning"
        for offset in violation.hazard.others if violation.hazard else ():
            yield Unlisted(rule.id, severity, Instruction(view.module.code, offset), None)
        if at and rule.id in report.omitted:
            key = rule.id, at.offset, *([(edge.source.id, edge.target.id)] if edge else [])
            if key not in seen:
                seen.add(key)
                yield Unlisted(rule.id, severity, at, edge)
