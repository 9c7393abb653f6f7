"""Makes one report of those on a module's variants, in which a shared finding stands once."""

from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace
from hashlib import sha256

from spvcfg._base.outside_rules import OUTSIDE
from spvcfg._base.text import listed, printable
from spvcfg._report.findings import Finding
from spvcfg._report.report import BaselineFacts, Coverage, Report

_MOST_NAMED = 6


def _identities(report: Report) -> Iterator[Hashable]:
    """Ids and witnesses differ between variants, so findings are known by their lines."""
    seen = Counter[Hashable]()
    for finding in report.findings:
        sources = finding.source, *(link.source for link in finding.chain)
        lines = frozenset((each.file, each.line) for each in sources if each)
        message = finding.message if finding.rule in OUTSIDE or finding.gap_reason else None
        function = finding.function and finding.function.name
        mark = finding.baseline.marks[:1]
        identity = finding.rule, function, lines or finding.offset, message, mark
        seen[identity] += 1
        yield identity, seen[identity]


def _naming(finding: Finding, names: list[str], total: int) -> Finding:
    shown = listed((f"[{name}]" for name in names), most=_MOST_NAMED)
    some = f"in {len(names)} of {total} variants: {shown}"
    note = f"in all {total} variants" if len(names) == total > 1 else some
    return replace(finding, notes=(*finding.notes, note), variants=tuple(names))


def _one_digest(digests: set[str]) -> str:
    ordered = sorted(filter(None, digests))
    return sha256("".join(ordered).encode()).hexdigest() if len(ordered) > 1 else "".join(ordered)


def _stand_in(stopped: list[tuple[str, Report]], total: int) -> Report:
    """What is said once the errors that stopped these variants are accepted."""
    names, report = [printable(name) for name, _ in stopped], stopped[0][1]
    place = "in this file" if len(names) == total else "in some variants"
    found = (replace(f, message=f.message.replace("in this file", place)) for f in report.findings)
    return report.replaced(_naming(each, names, total) for each in found)


def _merged_coverage(parts: list[Coverage]) -> Coverage:
    races = max(each.races for each in parts)
    assumptions = (one for each in parts if each.races == races for one in each.assumptions)
    constants = {key for each in parts for key in each.constants or ()}
    return Coverage(
        note="; ".join(dict.fromkeys(each.note for each in parts if each.note)),
        outcome=max(each.outcome for each in parts),
        races=races,
        assumptions=tuple({(one.message, one.source): one for one in assumptions}.values()),
        is_unread=all(each.is_unread for each in parts),
        is_library=all(each.is_library for each in parts),
        variants=len(parts),
        constants=None if any(each.constants is None for each in parts) else tuple(constants),
    )


def _merged_facts(variants: Sequence[tuple[str, Report]]) -> BaselineFacts:
    parts = [(name, report.baseline) for name, report in variants]
    stand_ins = [(name, each.if_accepted) for name, each in parts if each.if_accepted is not None]
    return BaselineFacts(
        digest=_one_digest({each.digest for _, each in parts}),
        host="; ".join(sorted({each.host for _, each in parts} - {""})),
        partly_seen=_one_digest({each.partly_seen for _, each in parts}),
        if_accepted=_stand_in(stand_ins, len(variants)) if stand_ins else None,
    )


def _merged(variants: Sequence[tuple[str, Report]]) -> Report:
    findings, positions = list[tuple[Finding, list[str]]](), dict[Hashable, int]()
    omitted, reports = Counter[str](), [report for _, report in variants]
    for name, report in variants:
        identities = list(_identities(report))
        omitted |= Counter(report.omitted)
        for identity, finding in zip(identities, report.findings, strict=True):
            if positions.setdefault(identity, len(findings)) == len(findings):
                cause = None if finding.caused_by is None else identities[finding.caused_by]
                findings.append((replace(finding, caused_by=positions.get(cause)), []))
            findings[positions[identity]][1].append(printable(name))
    first = reports[0]
    named = tuple(_naming(*each, len(variants)) for each in findings)
    coverage = _merged_coverage([each.coverage for each in reports])
    return Report(first.path, first.name, named, dict(omitted), coverage, _merged_facts(variants))


def merge_variants(variants: Sequence[tuple[str, list[Report]]]) -> list[Report]:
    """From each variant's name and its reports on one file, which may hold several modules."""
    by_module = dict[str | None, list[tuple[str, Report]]]()
    for name, reports in variants:
        for report in reports:
            by_module.setdefault(report.name, []).append((name, report))
    return list(map(_merged, by_module.values()))
