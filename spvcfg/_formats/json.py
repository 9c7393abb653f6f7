"""Everything, for programs. Keys may be added; none is removed or changed."""

from __future__ import annotations

import json
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from spvcfg._base.text import clipped, unicode_only
from spvcfg._formats.results import Results, Style
from spvcfg._inputs.discover import Problem
from spvcfg._report.printing import SOURCE_WIDTH
from spvcfg._report.report import Report

if TYPE_CHECKING:
    from spvcfg._base.source import Source
    from spvcfg._report.findings import Assumption, Edit, Finding, Link, Ref, Witness

_LONGEST_NAME = 4096
_encode = json.JSONEncoder(check_circular=False).encode


def _text(text: str | None) -> str | None:
    return text and unicode_only(text)


def ref_json(ref: Ref | None) -> dict[str, Any] | None:
    if ref is None:
        return None
    name = ref.name
    return {"id": ref.id, "name": name and unicode_only(clipped(name, _LONGEST_NAME))}


def source_json(source: Source | None) -> dict[str, Any] | None:
    return {"file": _text(source.file), "line": source.line} if source else None


def _witness(witness: Witness) -> dict[str, Any]:
    return {
        "invocations": witness.invocations,
        "workgroup_size": witness.workgroup_size,
        "subgroup_size": witness.subgroup_size,
        "inputs": [{"name": name, "value": value} for name, value in witness.inputs],
        "element": witness.element,
        "paths": witness.paths,
        "workgroups": witness.workgroups,
    }


def _link(link: Link) -> dict[str, Any]:
    return {"message": link.message, "offset": link.offset, "source": source_json(link.source)}


def _edit(edit: Edit) -> dict[str, Any]:
    offset, remove, insert = edit
    is_plain = "".join(insert).isascii()
    return {
        "offset": offset,
        "remove": remove,
        "insert": [*(insert if is_plain else map(_text, insert))],
    }


def _finding(finding: Finding, refs: dict[int, Any]) -> dict[str, Any]:
    """`refs` has the module's functions and blocks so far, by the identity of their `Ref`."""
    source, advice, named = finding.source, finding.advice, []
    for ref in finding.function, *finding.blocks:
        if (key := id(ref)) not in refs:
            refs[key] = ref_json(ref)
        named.append(refs[key])
    return {
        "rule": finding.rule,
        "severity": finding.severity,
        "message": finding.message,
        "help": finding.help,
        "function": named.pop(0),
        "blocks": named,
        "offset": finding.offset,
        "source": source_json(source) if source else None,
        "source_text": _text(source.text and clipped(source.text, SOURCE_WIDTH))
        if source
        else None,
        "notes": finding.notes,
        "caused_by": finding.caused_by,
        "chain": [*map(_link, finding.chain)] if finding.chain else [],
        "witness": _witness(finding.witness) if finding.witness else None,
        "variants": finding.variants,
        "fixable": finding.fixable,
        "other_help": advice.other_help or None,
        "edits": [*map(_edit, advice.edits)] if advice.edits else [],
    }


def assumptions_json(assumptions: Iterable[Assumption]) -> list[dict[str, Any]]:
    return [
        {"message": each.message, "offset": each.offset, "source": source_json(each.source)}
        for each in assumptions
    ]


def module_json(report: Report) -> dict[str, Any]:
    refs: dict[int, Any] = {}
    return {
        "path": _text(report.path),
        "name": _text(report.name),
        "valid": report.valid,
        "findings": [_finding(finding, refs) for finding in report.findings],
        "omitted": report.omitted,
        "note": report.coverage.note or None,
        "simulation": report.simulation,
        "races": report.races,
        "assumptions": assumptions_json(report.assumptions),
        "in_baseline": report.in_baseline,
    }


def _guarded(text: str) -> str:
    """A CI runner would take `##[` in a string for a command."""
    return text.replace("##", "#\\u0023") if "#" in text else text


def dump(document: dict[str, Any]) -> str:
    return _guarded(json.dumps(document, indent=2)) + "\n"


def dump_modules(modules: Iterable[dict[str, Any]], problems: list[Problem]) -> str:
    """A line for each module, since indenting would take a fifth of the whole run."""
    lines = [_guarded(_encode(each)) for each in modules] or [""]
    lines[0] = '{"version": 1, "modules": [\n' + lines[0]
    lines[-1] += f'\n], "unchecked": {_guarded(_encode(problems_json(problems)))}}}\n'
    return ",\n".join(lines)


def problems_json(problems: list[Problem]) -> list[dict[str, Any]]:
    return [{"path": _text(path), "message": _text(text)} for path, text in problems]


def render(results: Results, style: Style) -> str:
    return dump_modules(map(module_json, results.reports), results.problems)
