"""Findings that are known, so that only new ones fail a run.

An entry has nothing that a recompile renumbers and no message, which a release may reword. Each
fault has its own, and those that an entry cannot tell apart are counted. See marks.py.

A release may also blame another instruction for the same fault. So the baseline keeps each module's
digest and the host's settings, and while those fit, only the number of faults of each rule counts.

spirv-val sees nothing past its first error. If that is a known one, only a module that is byte for
byte the recorded one is sure to have no new error, so the baseline keeps its digest too.
"""

import json
import os
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Set
from dataclasses import replace
from enum import IntEnum, auto
from functools import cached_property
from typing import NamedTuple

from spvcfg._base.errors import Error
from spvcfg._base.options import NOT_CHECKED, Identity, Recorded
from spvcfg._base.text import unicode_only
from spvcfg._inputs.plain_text import decode
from spvcfg._inputs.read import read_file
from spvcfg._module.gaps import Reason
from spvcfg._report.findings import MOST_PER_RULE, Finding
from spvcfg._report.marks import JOINT, code_in, function_mark, readings, unspaced
from spvcfg._report.report import Report
from spvcfg._rules import EXECUTION_RULES, VALIDITY_RULES
from spvcfg._rules.external import OUTSIDE, SPIRV_VAL

VERSION = 1
_UNLISTED = "(not listed)"
_DIGEST_FIELDS = "path", "module", "sha256"
_ID = re.compile(r"'?\d+\[%\w+\]'?|%\w+|\b\d+\b")
Place = tuple[str, str]  # a path and a module
Digests = dict[Place, set[tuple[str, str | None]]]  # each with the host's settings, if recorded


class _Age(IntEnum):
    """How much the release that recorded a module knew of it."""

    WITHOUT_DIGEST = auto()  # it saw only the nearest cause of a divergence
    WITHOUT_SETTINGS = auto()  # it recorded one fault for a whole group, and whole lines
    CURRENT = auto()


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
    return finding._marks or (code_in(line or ""),)


def _entry_of(place: Place, finding: Finding) -> Entry:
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


def _lines(rows: Iterable[object]) -> str:
    return "[\n" + ",\n".join(json.dumps(row, ensure_ascii=False) for row in rows) + "\n]"


def _digest_rows(digests: Digests) -> Iterator[dict[str, str]]:
    for place in sorted(digests):
        for digest, host in sorted(digests[place], key=str):
            row = dict(zip(_DIGEST_FIELDS, (*place, digest), strict=True))
            yield row if host is None else {**row, "host": host}


_UNSEEN = Finding(
    SPIRV_VAL,
    "error",
    "the module has changed, but spirv-val stops at an error of the baseline and sees no further",
    "mend that error; or, to accept the rest unseen, run --write-baseline",
    0,
)


_UPDATE = "--write-baseline brings it up to date"
_BEHIND_AN_ERROR = Reason.NO_GRAPH.key, Reason.SHAPES_OF_INVALID.key, "excerpt"


def _excuse(finding: Finding, age: _Age, recorded_rules: Set[str]) -> str | None:
    """For a warning that the release which wrote the baseline would not have recorded.

    It may be old or new, so it is shown with this note, and does not fail the run.
    """
    rule, has_error = finding.rule, not recorded_rules.isdisjoint(VALIDITY_RULES)
    if rule not in EXECUTION_RULES or age is _Age.CURRENT:
        return None
    if rule == NOT_CHECKED:
        follows = has_error and finding._reason in _BEHIND_AN_ERROR
        return f"the baseline has only the error that causes this; {_UPDATE}" if follows else None
    was_hidden = finding._is_further and rule in recorded_rules
    if age is _Age.WITHOUT_SETTINGS:
        was_hidden &= not rule.startswith("uniform-")
    else:
        was_hidden |= has_error
    return f"the baseline is too old to say whether this is new; {_UPDATE}" if was_hidden else None


def _regrouped(new: dict[int, Finding]) -> tuple[list[Finding], Counter[str]]:
    """From the new findings by their old positions: those to list, and the counts of the rest.

    One whose cause is known stands alone.
    """
    kept, counts, positions = list[Finding](), Counter[str](), dict[int, int | None]()
    for old, finding in new.items():
        group = old if finding.caused_by is None else finding.caused_by
        if group in positions and finding._is_further:  # a note on the first tells of it
            continue
        counts[finding.rule] += 1
        is_listed, cause = counts[finding.rule] <= MOST_PER_RULE, positions.get(group)
        positions.setdefault(group, len(kept) if is_listed else None)
        if is_listed:
            kept.append(replace(finding, caused_by=cause))
    return kept, counts - Counter(each.rule for each in kept)


class Baseline:
    def __init__(self, path: str) -> None:
        self.path, self.entries = path, Counter[Entry]()
        self._digests: dict[str, Digests] = {"partly_seen": {}, "modules": {}}
        self._folder = os.path.dirname(os.path.realpath(path))

    def _relative(self, path: str | None) -> str:
        if path is None or path == "-":
            return "-"
        real = os.path.join(os.path.realpath(os.path.dirname(path)), os.path.basename(path))
        try:
            return unicode_only(os.path.relpath(real, self._folder)).replace(os.sep, "/")
        except ValueError:  # on another drive
            return unicode_only(real)

    def _place(self, report: Report) -> Place:
        module = re.sub(r"([@+#]|line-)\d+", r"\1", report.name or "")  # these shift
        return self._relative(report.path), unicode_only(module)

    def _age(self, place: Place) -> _Age:
        digests = self._digests["modules"].get(place)
        if not digests:
            return _Age.WITHOUT_DIGEST
        return _Age.WITHOUT_SETTINGS if any(host is None for _, host in digests) else _Age.CURRENT

    def read(self) -> "Baseline":
        try:
            document = json.loads(decode(read_file(self.path)) or "")
            if document["version"] != VERSION:
                raise Error(f"has version {document['version']!r}, and this spvcfg reads {VERSION}")
            for row in document["baseline"]:
                entry = Entry(*(row[name] for name in Entry._fields))
                if {*map(type, entry)} != {str} or type(row["count"]) is not int:
                    raise TypeError
                self.entries[entry] += row["count"]
            for key, digests in self._digests.items():
                for row in document.get(key, ()):
                    path, module, digest = (str.__str__(row[name]) for name in _DIGEST_FIELDS)
                    host = str.__str__(row["host"]) if "host" in row else None
                    digests.setdefault((path, module), set()).add((digest, host))
        except Error as error:
            raise Error(f"the baseline {self.path} {error}") from None
        except (ValueError, RecursionError) as error:
            raise Error(f"{self.path} is no baseline, since it is not JSON: {error}") from None
        except (KeyError, TypeError):
            raise Error(f"{self.path} is JSON, but no baseline of spvcfg") from None
        return self

    def _is_decided(self, entry: Entry, checked: set[str], skipped: frozenset[str]) -> bool:
        """Whether this run would have found it, were it still there."""
        is_gone = entry.path != "-" and not os.path.exists(os.path.join(self._folder, entry.path))
        return is_gone or (entry.path in checked and entry.rule not in skipped)

    def stale(self, reports: Iterable[Report], skipped: frozenset[str]) -> Counter[Entry]:
        checked = {self._place(report)[0] for report in reports}
        left = (+self.entries).items()
        return Counter({e: n for e, n in left if self._is_decided(e, checked, skipped)})

    def record(self, reports: list[Report], skipped: frozenset[str]) -> str:
        """The file's text. Entries for files and rules that were not checked stay."""
        self.entries -= self.stale(reports, skipped)
        checked = {self._place(report)[0] for report in reports}
        for key, digests in self._digests.items():
            rule = SPIRV_VAL if key == "partly_seen" else ""
            for place in list(digests):
                if self._is_decided(Entry(*place, rule, "", ""), checked, skipped):
                    del digests[place]
        for report in reports:
            place, hiding = self._place(report), "" if report.valid else report._partly_seen
            rows = ("partly_seen", hiding, None), ("modules", report._digest, report._host)
            for key, digest, host in (row for row in rows if row[1]):
                self._digests[key].setdefault(place, set()).add((digest, host))
            self.entries.update(_entry_of(place, each) for each in report.findings)
        entries = ({**entry._asdict(), "count": n} for entry, n in sorted(self.entries.items()))
        more = "".join(
            f', "{key}": {_lines(_digest_rows(digests))}'
            for key, digests in self._digests.items()
            if digests
        )
        return f'{{"version": {VERSION}, "baseline": {_lines(entries)}{more}}}\n'

    @cached_property
    def _by_path(self) -> dict[str, dict[str, list[Entry]]]:
        """And then by module."""
        found: dict[str, dict[str, list[Entry]]] = {}
        for entry in self.entries:
            found.setdefault(entry.path, {}).setdefault(entry.module, []).append(entry)
        return found

    def recorded_for(self, path: str) -> Recorded:
        """An older record says too little, and its modules are checked as they were then."""
        counts = Counter[Identity]()
        for module, entries in self._by_path.get(own := self._relative(path), {}).items():
            for entry in entries if self._age((own, module)) is _Age.CURRENT else ():
                counts[entry.rule, entry.function, unspaced(entry.at)] += self.entries[entry]
        return frozenset(counts.items())

    def _take(self, entries: Iterable[Entry]) -> bool:
        entry = next((each for each in entries if self.entries[each] > 0), None)
        if entry:
            self.entries[entry] -= 1
        return entry is not None

    def _unknown(self, report: Report) -> dict[int, Finding]:
        """By position. Exact matches are taken first, so that a looser one robs none of them."""
        place = self._place(report)
        age, digests = self._age(place), self._digests["modules"].get(place, set())
        is_same = (report._digest, report._host) in digests
        is_unchanged = (report._digest, None) in digests  # under settings that are not known
        by_key, by_rule = dict[Identity, list[Entry]](), dict[str, list[Entry]]()
        for entry in self._by_path.get(place[0], {}).get(place[1], []):
            by_rule.setdefault(entry.rule, []).append(entry)
            for key in _keys(entry):
                by_key.setdefault((entry.rule, entry.function, key), []).append(entry)
        clipped = [(key, entries) for key, entries in by_key.items() if "..." in key[2]]

        def marked(finding: Finding, marks: Iterable[str]) -> Iterator[Entry]:
            rule, function = _entry_of(place, finding)[2:4]
            for mark in map(unspaced, marks):
                yield from by_key.get((rule, function, mark), ())
                for key, entries in clipped:
                    if key[:2] == (rule, function) and _is_clipped_form(key[2], mark):
                        yield from entries

        def exactly(finding: Finding) -> Iterator[Entry]:
            return marked(finding, _marks(finding)[:1])

        def as_earlier(finding: Finding) -> Iterator[Entry]:
            if age is _Age.WITHOUT_DIGEST and not finding._is_further:
                yield from marked(finding, _marks(finding))
            if age is not _Age.CURRENT and finding.rule == "undefined-value":
                yield from marked(finding, [_marks(finding)[0].partition(JOINT)[2]])

        def by_count(finding: Finding) -> Iterator[Entry]:
            rests_on_host = report._host and finding.rule in EXECUTION_RULES
            if is_same or (is_unchanged and not rests_on_host):
                yield from by_rule.get(finding.rule, ())
            yield Entry(*place, finding.rule, "", _UNLISTED)

        # Those that were taken for recorded have no details, so they must not be left over.
        left = dict(sorted(enumerate(report.findings), key=lambda item: not item[1]._is_recorded))
        passes: tuple[Callable[[Finding], Iterator[Entry]], ...] = exactly, as_earlier, by_count
        for matches in passes:
            left = {at: each for at, each in left.items() if not self._take(matches(each))}
        excuses = {at: _excuse(each, age, by_rule.keys()) for at, each in left.items()}
        for at, note in excuses.items():
            if note and is_unchanged:
                del left[at]
            elif note:
                left[at] = replace(left[at], severity="warning", notes=(*left[at].notes, note))
        return dict(sorted(left.items()))

    def without_known(self, report: Report) -> Report:
        """Uses entries up. The report's verdict stays what it was."""
        if not report.findings:
            return report
        unknown = self._unknown(report)
        fails = any(each.severity == "error" for each in unknown.values())
        kept, omitted = _regrouped(unknown)
        digests = self._digests["partly_seen"].get(self._place(report))
        is_hiding = report._partly_seen and not fails
        if is_hiding and digests and (report._partly_seen, None) not in digests:
            kept.append(_UNSEEN)
        instead = None if fails else report._if_accepted
        if instead is not None and not (is_hiding and digests):  # by a digest the rest is accepted
            kept += instead.findings
        new = report._with(kept, omitted)
        if instead is not None:
            new._note, new._is_unread = instead._note, instead._is_unread and report._variants == 1
        new._fails = new._fails or fails
        new._known = len(report.findings) - len(unknown)
        new.valid = report.valid
        return new
