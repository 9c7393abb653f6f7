"""For the dump of `spirv-opt --print-all`: the first pass after which each fault appears."""

from collections import Counter
from dataclasses import replace

from spvcfg._report.findings import Finding
from spvcfg._report.report import Report


def _place(finding: Finding) -> tuple[object, ...]:
    return finding.rule, *(block.name or block.id for block in finding.blocks[:1])


class History:
    """Passes copy and renumber blocks, so a fault is new only if its rule fires more often."""

    def __init__(self) -> None:
        self._counts = Counter[str]()
        self._origins: dict[object, str] = {}

    def next_stage(self, report: Report, made_by: str) -> Report | None:
        """`made_by` is empty for the input. A stage with old faults alone is left out."""
        counts = Counter(finding.rule for finding in report.findings) + Counter(report.omitted)
        grown = counts - self._counts if made_by else counts
        old = self._origins if made_by else {}
        here = f"first appears after {made_by}" if made_by else "is already in the input"
        self._counts, self._origins, findings = counts, {}, []
        for finding in report.findings:
            inherited = here if finding.rule in grown else old.get(finding.rule, here)
            origin = old.get(_place(finding), inherited)
            self._origins[_place(finding)] = self._origins[finding.rule] = origin
            findings.append(replace(finding, notes=(f"this {origin}", *finding.notes)))
        if findings and not grown:
            return None
        return report.replaced(findings)
