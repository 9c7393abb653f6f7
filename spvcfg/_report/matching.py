"""Matches one module's findings with its entries in a baseline, whichever release wrote those."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Set
from dataclasses import replace
from enum import Enum, auto
from typing import NamedTuple

from spvcfg._base.options import NOT_CHECKED, Identity
from spvcfg._base.outside_rules import OUTSIDE
from spvcfg._base.text import unicode_only
from spvcfg._module.gaps import Reason
from spvcfg._module.marks import JOINT, code_in, function_mark, identity, readings, unspaced
from spvcfg._report.findings import MOST_PER_RULE, Finding
from spvcfg._report.report import Report
from spvcfg._rules import EXECUTION_RULES, VALIDITY_RULES

Place = tuple[str, str]  # a path and a module
Digest = tuple[str, str | None]  # of a module, with the host's settings if those were recorded
_UNLISTED = "(not listed)"  # earlier releases only counted the findings past the first 20
_ID = re.compile(r"'?\d+\[%\w+\]'?|%\w+|\b\d+\b")
_UPDATE = "--write-baseline brings it up to date"
_BEHIND_AN_ERROR = Reason.NO_GRAPH.key, Reason.SHAPES_OF_INVALID.key, "excerpt"


class Age(Enum):
    """How much the release that recorded a module knew of it."""

    WITHOUT_DIGEST = auto()  # it saw only the nearest cause of a divergence
    WITHOUT_SETTINGS = auto()  # it recorded one fault for a whole group, and whole lines
    CURRENT = auto()

    @classmethod
    def of(cls, digests: Set[Digest]) -> "Age":
        if not digests:
            return cls.WITHOUT_DIGEST
        return cls.WITHOUT_SETTINGS if any(host is None for _, host in digests) else cls.CURRENT


class Entry(NamedTuple):
    path: str  # from the baseline's folder
    module: str
    rule: str
    function: str
    at: str


def _marks(finding: Finding) -> tuple[str, ...]:
    """Other programs' findings have only their words."""
    if finding.rule in OUTSIDE:
        return (_ID.sub("_", finding.message),)
    line = finding.source and finding.source.text
    return finding.baseline.marks or (code_in(line or ""),)


def entry_of(place: Place, finding: Finding) -> Entry:
    function = function_mark(finding.function.name if finding.function else None)
    return Entry(*place, finding.rule, function, unicode_only(_marks(finding)[0]))


def _keys(entry: Entry) -> list[str]:
    """What its code may be, without comments and spaces."""
    is_text = entry.rule in OUTSIDE or entry.at == _UNLISTED
    found = () if is_text else readings(entry.at, entry.rule.startswith("race-"))
    return list(dict.fromkeys([unspaced(entry.at), *found]))


def _is_clipped_form(key: str, mark: str) -> bool:
    """Earlier baselines end a long line with three dots."""
    return "..." in key and bool(re.fullmatch(".*".join(map(re.escape, key.split("...", 2))), mark))


def _excuse(finding: Finding, age: Age, recorded_rules: Set[str]) -> str | None:
    """For a warning that the release which wrote the baseline would not have recorded.

    It may be old or new, so it is shown with this note, and does not fail the run.
    """
    rule, has_error = finding.rule, not recorded_rules.isdisjoint(VALIDITY_RULES)
    if rule not in EXECUTION_RULES or age is Age.CURRENT:
        return None
    if rule == NOT_CHECKED:
        follows = has_error and finding.gap_reason in _BEHIND_AN_ERROR
        return f"the baseline has only the error that causes this; {_UPDATE}" if follows else None
    was_hidden = finding.baseline.is_further and rule in recorded_rules
    if age is Age.WITHOUT_SETTINGS:
        was_hidden &= not rule.startswith("uniform-")
    else:
        was_hidden |= has_error
    return f"the baseline is too old to say whether this is new; {_UPDATE}" if was_hidden else None


def regrouped(new: dict[int, Finding]) -> tuple[list[Finding], Counter[str]]:
    """From the new findings by their old positions: those to list, and the counts of the rest.

    One whose cause is known stands alone.
    """
    kept, counts, positions = list[Finding](), Counter[str](), dict[int, int | None]()
    for old, finding in new.items():
        group = old if finding.caused_by is None else finding.caused_by
        if group in positions and finding.baseline.is_further:  # a note on the first tells of it
            continue
        counts[finding.rule] += 1
        is_listed, cause = counts[finding.rule] <= MOST_PER_RULE, positions.get(group)
        positions.setdefault(group, len(kept) if is_listed else None)
        if is_listed:
            kept.append(replace(finding, caused_by=cause))
    return kept, counts - Counter(each.rule for each in kept)


class Matching:
    """`counts` says how often each entry can still be used, and is counted down."""

    def __init__(
        self, report: Report, entries: list[Entry], digests: Set[Digest], counts: Counter[Entry]
    ) -> None:
        self._report, self._counts, self._age = report, counts, Age.of(digests)
        facts = report.baseline
        self._is_same = (facts.digest, facts.host) in digests
        self._is_unchanged = (facts.digest, None) in digests  # under settings that are not known
        self._by_key, self._by_rule = dict[Identity, list[Entry]](), dict[str, list[Entry]]()
        for entry in entries:
            self._by_rule.setdefault(entry.rule, []).append(entry)
            for key in _keys(entry):
                self._by_key.setdefault((entry.rule, entry.function, key), []).append(entry)
        self._clipped = [key for key in self._by_key if "..." in key[2]]

    def _marked(self, finding: Finding, marks: Iterable[str]) -> Iterator[Entry]:
        function = finding.function.name if finding.function else None
        for wanted in (identity(finding.rule, function, mark) for mark in marks):
            yield from self._by_key.get(wanted, ())
            for key in self._clipped:
                if key[:2] == wanted[:2] and _is_clipped_form(key[2], wanted[2]):
                    yield from self._by_key[key]

    def _exactly(self, finding: Finding) -> Iterator[Entry]:
        return self._marked(finding, _marks(finding)[:1])

    def _as_earlier_releases_wrote_it(self, finding: Finding) -> Iterator[Entry]:
        if self._age is Age.WITHOUT_DIGEST and not finding.baseline.is_further:
            yield from self._marked(finding, _marks(finding))
        if self._age is not Age.CURRENT and finding.rule == "undefined-value":
            yield from self._marked(finding, [_marks(finding)[0].partition(JOINT)[2]])

    def _is_as_recorded(self, finding: Finding) -> bool:
        """Whether all that it depends on is known to be unchanged."""
        rests_on_host = self._report.baseline.host and finding.rule in EXECUTION_RULES
        return self._is_same or (self._is_unchanged and not rests_on_host)

    def _by_count(self, finding: Finding) -> Iterator[Entry]:
        if self._is_as_recorded(finding):
            yield from self._by_rule.get(finding.rule, ())
        yield from self._by_key.get((finding.rule, "", unspaced(_UNLISTED)), ())

    def _take(self, entries: Iterable[Entry]) -> bool:
        entry = next((each for each in entries if self._counts[each] > 0), None)
        if entry:
            self._counts[entry] -= 1
        return entry is not None

    def new_findings(self) -> dict[int, Finding]:
        """By position. Exact matches are taken first, so that a looser one robs none of them."""
        # Those that were taken for recorded have no details, so they must not be left over.
        findings = enumerate(self._report.findings)
        left = dict(sorted(findings, key=lambda item: not item[1].baseline.is_recorded))
        for matches in (self._exactly, self._as_earlier_releases_wrote_it, self._by_count):
            left = {at: each for at, each in left.items() if not self._take(matches(each))}
        new = dict[int, Finding]()
        for at, finding in sorted(left.items(), key=lambda item: item[0]):
            if not (note := _excuse(finding, self._age, self._by_rule.keys())):
                new[at] = finding
            elif not self._is_as_recorded(finding):
                new[at] = replace(finding, severity="warning", notes=(*finding.notes, note))
        return new
