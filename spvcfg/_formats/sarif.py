"""SARIF 2.1.0, as GitHub code scanning takes it."""

import hashlib
import os
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any
from urllib.parse import quote

from spvcfg._base.outside_rules import OUTSIDE
from spvcfg._base.text import printable
from spvcfg._base.version import VERSION
from spvcfg._explain.rule_manual import manual, markdown
from spvcfg._formats.json import dump
from spvcfg._formats.line_hashes import LineHashes
from spvcfg._formats.repository import Place, from_root, place_of
from spvcfg._formats.results import Results, Style, title
from spvcfg._report.findings import Finding
from spvcfg._report.printing import byte_place, helps, omissions
from spvcfg._report.report import Report
from spvcfg._rules import RULES

Json = dict[str, Any]


def _message(text: str) -> Json:
    """In SARIF's plain text, brackets make links and braces make placeholders."""
    escapes = {"[": "\\[", "]": "\\]", "\\": "\\\\", "{": "{{", "}": "}}"}
    return {"text": text.translate(str.maketrans(escapes))}


def _location(path: str, **region: int | None) -> Json:
    local = from_root(path or ".")
    uri = quote(os.fsencode(local)) if local else Path(os.path.abspath(path)).as_uri()
    place: Json = {"artifactLocation": {"uri": uri}}
    if known := {key: value for key, value in region.items() if value is not None}:
        place["region"] = known
    return {"physicalLocation": place}


def _rule(id: str) -> Json:
    if id in OUTSIDE:
        text = {"text": OUTSIDE[id]}
        return {"id": id, "shortDescription": text, "fullDescription": text, "help": text}
    rule, pages = RULES[id], manual(RULES[id])
    return {
        "id": id,
        "shortDescription": {"text": pages.asks},
        "fullDescription": {"text": f"{pages.asks} {pages.why}"},
        "help": {"text": f"{pages.why} See {rule.citation}.", "markdown": markdown(rule)},
    }


def _results(report: Report, rule_ids: list[str], hashes: LineHashes) -> Iterator[Json]:
    seen: Counter[str] = Counter()
    for finding in report.findings:
        # Not ids or offsets, which change whenever the shader is compiled again.
        function, place = finding.function and finding.function.name, place_of(report, finding)
        identity = (from_root(report.path or "."), report.name, finding.rule, function)
        digest = hashlib.sha256(ascii(identity).encode()).hexdigest()[:16]
        seen[digest] += 1
        fingerprint = hashes.of(place.path, place.line) if place.line else None
        lines = [finding.message, *finding.notes, printable(place.unfound)]
        lines += (f"Help: {help}" for help in helps(finding))
        yield {
            "ruleId": finding.rule,
            "ruleIndex": rule_ids.index(finding.rule),
            "level": finding.severity,
            "message": _message("\n".join(filter(None, lines))),
            **_locations(report, finding, place),
            **_code_flows(report, finding),
            "partialFingerprints": {
                "primaryLocationLineHash": fingerprint or f"{digest}:{seen[digest]}"
            },
        }


def _code_flows(report: Report, finding: Finding) -> Json:
    """The chain, from what varies to the finding, as far as it has lines."""
    places = (
        (link, place_of(report, replace(finding, source=link.source))) for link in finding.chain
    )
    steps = [
        {"location": {**_location(at.path, startLine=at.line), "message": _message(link.message)}}
        for link, at in places
        if at.line
    ]
    return {"codeFlows": [{"threadFlows": [{"locations": steps[::-1]}]}]} if steps else {}


def _locations(report: Report, finding: Finding, place: Place) -> Json:
    """With no line the location is the whole file, whose fingerprint upload-sarif leaves alone."""
    path = report.path or ""
    primary = _location(place.path, startLine=place.line, startColumn=place.column)
    if (
        report.name or not byte_place(finding) or (place.line and place.path == path)
    ):  # the offset is not one into this file
        return {"locations": [primary]}
    where = _message(printable(f"{title(report)}, byte {finding.offset}"))
    related = {"id": 1, **_location(path, byteOffset=finding.offset), "message": where}
    return {"locations": [primary], "relatedLocations": [related]}


def render(results: Results, style: Style) -> str:
    rule_ids = sorted({finding.rule for report in results.reports for finding in report.findings})
    remarks = [("error", path, message) for path, message in results.problems]
    remarks += [
        ("note", r.path or "", note) for r in results.reports for note in omissions(r.omitted)
    ]
    invocation = {
        "executionSuccessful": not results.problems,
        "toolExecutionNotifications": [
            {"level": level, "message": _message(printable(text)), "locations": [_location(path)]}
            for level, path, text in remarks
        ],
    }
    hashes = LineHashes()
    run = {
        "tool": {
            "driver": {"name": "spvcfg", "version": VERSION, "rules": [*map(_rule, rule_ids)]}
        },
        "invocations": [invocation],
        "columnKind": "unicodeCodePoints",
        "results": [each for r in results.reports for each in _results(r, rule_ids, hashes)],
    }
    schema = "https://json.schemastore.org/sarif-2.1.0.json"
    return dump({"$schema": schema, "version": "2.1.0", "runs": [run]})
