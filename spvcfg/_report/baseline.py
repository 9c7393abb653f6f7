"""Findings that are known, so that only new ones fail a run.

An entry has nothing that a recompile renumbers and no message, which a release may reword. Findings
that it cannot tell apart are counted. A warning on uniformity is recorded by its cause.

A release may also blame another instruction for the same fault. So the baseline keeps each module's
digest, and while that fits, only the number of findings of each rule counts. Modules that were
recorded without a digest are matched by any instruction that could have been blamed.

spirv-val sees nothing past its first error. If that is a known one, only a module that is byte for
byte the recorded one is sure to have no new error, so the baseline keeps its digest too.
"""

import json
import os
import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

from spvcfg._base.errors import Error
from spvcfg._base.text import clipped, unicode_only
from spvcfg._inputs.plain_text import decode
from spvcfg._inputs.read import read_file
from spvcfg._report.findings import Finding
from spvcfg._report.report import Report
from spvcfg._rules import EXECUTION_RULES, VALIDITY_RULES
from spvcfg._rules.external import OUTSIDE, SPIRV_VAL

VERSION = 1
_UNLISTED = "(not listed)"
_DIGEST_FIELDS = "path", "module", "sha256"
_ID = re.compile(r"'?\d+\[%\w+\]'?|%\w+|\b\d+\b")
Digests = dict[tuple[str, str], set[str]]  # by path and module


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
    return finding._marks or (clipped(" ".join(line.split()), 160) if line else "",)


def _lines(rows: Iterable[object]) -> str:
    return "[\n" + ",\n".join(json.dumps(row, ensure_ascii=False) for row in rows) + "\n]"


_UNSEEN = Finding(
    SPIRV_VAL,
    "error",
    "the module has changed, but spirv-val stops at an error of the baseline and sees no further",
    "mend that error; or, to accept the rest unseen, run --write-baseline",
    0,
)


def _excused(finding: Finding, recorded_rules: set[str]) -> Finding:
    """A baseline without digests has no warning that another cause, or an error, kept from view.

    Such a warning may be old or new, so it is shown, and does not fail the run.
    """
    was_hidden = finding.rule in EXECUTION_RULES and (
        (finding._is_further and finding.rule in recorded_rules)
        or not recorded_rules.isdisjoint(VALIDITY_RULES)
    )
    note = (
        "the baseline is too old to say whether this is new; --write-baseline brings it up to date"
    )
    return (
        replace(finding, severity="warning", notes=(*finding.notes, note))
        if was_hidden
        else finding
    )


class Baseline:
    def __init__(self, path: str) -> None:
        self.path, self.entries = path, Counter[Entry]()
        self._digests: dict[str, Digests] = {"partly_seen": {}, "modules": {}}
        self._folder = os.path.dirname(os.path.realpath(path))

    def _relative(self, path: str) -> str:
        real = os.path.join(os.path.realpath(os.path.dirname(path)), os.path.basename(path))
        try:
            return unicode_only(os.path.relpath(real, self._folder)).replace(os.sep, "/")
        except ValueError:  # on another drive
            return unicode_only(real)

    def _entry(self, report: Report, rule: str, function: str | None, at: str) -> Entry:
        path = "-" if report.path in (None, "-") else self._relative(report.path or "")
        module = re.sub(r"([@+#]|line-)\d+", r"\1", report.name or "")  # these shift
        return Entry(path, *map(unicode_only, (module, rule, (function or "")[:160], at)))

    def _place(self, report: Report) -> tuple[str, str]:
        return self._entry(report, "", "", "")[:2]

    def _entry_of(self, report: Report, finding: Finding) -> Entry:
        name = finding.function.name if finding.function else None
        return self._entry(report, finding.rule, name, _marks(finding)[0])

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
                    digests.setdefault((path, module), set()).add(digest)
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
            hiding = "" if report.valid else report._partly_seen
            for key, digest in (("partly_seen", hiding), ("modules", report._digest)):
                if digest:
                    self._digests[key].setdefault(self._place(report), set()).add(digest)
            self.entries.update(self._entry_of(report, each) for each in report.findings)
            for rule, count in report.omitted.items():
                self.entries[self._entry(report, rule, "", _UNLISTED)] += count
        rows = ({**entry._asdict(), "count": n} for entry, n in sorted(self.entries.items()))
        more = ""
        for key, digests in self._digests.items():
            found = sorted((*place, digest) for place, each in digests.items() for digest in each)
            listed = (dict(zip(_DIGEST_FIELDS, row, strict=True)) for row in found)
            more += f', "{key}": {_lines(listed)}' * bool(found)
        return f'{{"version": {VERSION}, "baseline": {_lines(rows)}{more}}}\n'

    def _take(self, entry: Entry, count: int = 1) -> int:
        taken = max(0, min(count, self.entries[entry]))
        self.entries[entry] -= taken
        return taken

    @cached_property
    def _by_place(self) -> dict[tuple[str, str], list[Entry]]:
        found: dict[tuple[str, str], list[Entry]] = {}
        for entry in self.entries:
            found.setdefault(entry[:2], []).append(entry)
        return found

    def _unknown(self, report: Report) -> dict[int, Finding]:
        """By position. Exact matches are taken first, so that a looser one robs none of them."""
        digests = self._digests["modules"].get(self._place(report), ())
        recorded = self._by_place.get(self._place(report), [])

        def exactly(finding: Finding) -> list[Entry]:
            return [self._entry_of(report, finding)]

        def loosely(finding: Finding) -> list[Entry]:
            alike = [entry for entry in recorded if entry.rule == finding.rule]
            if report._digest in digests:
                return alike
            function = self._entry_of(report, finding).function
            marks = {*map(unicode_only, () if digests or finding._is_further else _marks(finding))}
            moved = [each for each in alike if each.function == function and each.at in marks]
            return [*moved, self._entry(report, finding.rule, "", _UNLISTED)]

        left = dict(enumerate(report.findings))
        for matches in (exactly, loosely):
            left = {at: f for at, f in left.items() if not any(map(self._take, matches(f)))}
        if not digests:
            rules = {entry.rule for entry in recorded}
            left = {at: _excused(finding, rules) for at, finding in left.items()}
        return left

    def without_known(self, report: Report) -> Report:
        """Uses entries up. The report's verdict stays what it was."""
        kept, places = list[Finding](), dict[int, int]()
        for place, finding in self._unknown(report).items() if report.findings else ():
            group = place if finding.caused_by is None else finding.caused_by
            cause = places.get(group)
            places.setdefault(group, len(kept))
            kept.append(replace(finding, caused_by=cause))
        omitted = {
            rule: count - self._take(self._entry(report, rule, "", _UNLISTED), count)
            for rule, count in report.omitted.items()
        }
        known = len(report.findings) - len(kept)
        recorded = self._digests["partly_seen"].get(self._place(report))
        is_hiding = report._partly_seen and all(each.severity != "error" for each in kept)
        if is_hiding and recorded and report._partly_seen not in recorded:
            kept.append(_UNSEEN)
        new = report._with(kept, +Counter(omitted))
        if is_hiding and not new._note:
            new._note = "spirv-val stopped at an error of the baseline, and did not see the rest"
        # Those past the first of a rule have no findings of their own to fail the run with.
        errors = {each.rule for each in report.findings if each.severity == "error"}
        new._fails = new._fails or bool(errors.intersection(new.omitted))
        new._known = known + sum(report.omitted.values()) - sum(omitted.values())
        new.valid = report.valid
        return new
