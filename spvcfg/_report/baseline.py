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
from collections.abc import Iterable, Iterator
from functools import cached_property

from spvcfg._base.errors import Error
from spvcfg._base.options import NOT_CHECKED, Identity, Recorded
from spvcfg._base.outside_rules import SPIRV_VAL
from spvcfg._base.text import unicode_only
from spvcfg._inputs.plain_text import decode
from spvcfg._inputs.read import read_file
from spvcfg._module.gaps import SIMULATION_KEYS, Reason
from spvcfg._module.marks import JOINT, unspaced
from spvcfg._report.findings import Finding
from spvcfg._report.matching import Age, Digest, Entry, Matching, Place, entry_of, regrouped
from spvcfg._report.report import Report
from spvcfg._rules import EXECUTION_RULES

VERSION = 1
_DIGEST_FIELDS = "path", "module", "sha256"
Digests = dict[Place, set[Digest]]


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


def _is_skipped(entry: Entry, skipped: frozenset[str]) -> bool:
    """A gap in an analysis shows only if a rule has that analysis run."""
    reason = entry.at.partition(JOINT)[0] if entry.rule == NOT_CHECKED else ""
    if entry.rule in skipped or reason not in {each.key for each in Reason}:
        return entry.rule in skipped
    if reason in SIMULATION_KEYS:
        return skipped >= {"race-shared", "undefined-value"}
    return not skipped.isdisjoint(EXECUTION_RULES)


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
        return is_gone or (entry.path in checked and not _is_skipped(entry, skipped))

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
        found = Counter[Entry]()
        for report in reports:
            place, facts = self._place(report), report.baseline
            hiding = "" if report.valid else facts.partly_seen
            rows = ("partly_seen", hiding, None), ("modules", facts.digest, facts.host)
            for key, digest, host in (row for row in rows if row[1]):
                self._digests[key].setdefault(place, set()).add((digest, host))
            found.update(entry_of(place, each) for each in report.findings)
        self.entries |= found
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
            age = Age.of(self._digests["modules"].get((own, module), set()))
            for entry in entries if age is Age.CURRENT else ():
                counts[entry.rule, entry.function, unspaced(entry.at)] += self.entries[entry]
        return frozenset(counts.items())

    def without_known(self, report: Report) -> Report:
        """Uses entries up. The report's verdict stays what it was."""
        if not report.findings:
            return report
        place = path, module = self._place(report)
        entries, own = self._by_path.get(path, {}).get(module, []), self._digests["modules"]
        unknown = Matching(report, entries, own.get(place, set()), self.entries).new_findings()
        fails = any(each.severity == "error" for each in unknown.values())
        kept, omitted = regrouped(unknown)
        digests = self._digests["partly_seen"].get(place)
        is_hiding = report.baseline.partly_seen and not fails
        if is_hiding and digests and (report.baseline.partly_seen, None) not in digests:
            kept.append(_UNSEEN)
        instead = None if fails else report.baseline.if_accepted
        if instead is not None and not (is_hiding and digests):  # by a digest the rest is accepted
            kept += instead.findings
        coverage = report.coverage
        if instead is not None:
            is_unread = instead.coverage.is_unread and coverage.variants == 1
            coverage = coverage._replace(note=instead.coverage.note, is_unread=is_unread)
        new = report.replaced(kept, omitted, coverage=coverage)
        new.fails = new.fails or fails
        new.in_baseline = len(report.findings) - len(unknown)
        new.valid = report.valid
        return new
