"""What `fix` prints: each repair in a sentence, and why any errors remain."""

from dataclasses import replace
from itertools import groupby
from typing import Any, NamedTuple

from spvcfg._base.text import counted, printable, unicode_only
from spvcfg._fix.results import Doubt
from spvcfg._formats.json import dump_modules, module_json, ref_json, source_json
from spvcfg._formats.results import Style
from spvcfg._inputs.discover import Problem
from spvcfg._pipeline.fix import FixResult
from spvcfg._report.findings import Ref
from spvcfg._report.printing import findings_text, module_title, paint

MOST_REPAIRS = 50  # for one module, in text
_DIFF_COLORS = {"+": "good", "-": "error", "@": "frame"}


class Repaired(NamedTuple):
    """`written` is the path that the result went to; `diff` is there if it was asked for."""

    path: str | None
    name: str | None
    result: FixResult
    written: str | None = None
    diff: str | None = None


def _place(function: Ref | None) -> str:
    if not function:
        return "outside functions"
    return printable(f"in function {(function.name or '').partition('(')[0] or f'%{function.id}'}")


def _repair_lines(repaired: Repaired, color: bool) -> list[str]:
    title, repairs = printable(module_title(repaired.path, repaired.name)), repaired.result.repairs
    lines = []
    for place, group in groupby(repairs[:MOST_REPAIRS], lambda each: _place(each.function)):
        made = list(group)
        reasons = dict.fromkeys(each.unsafe for each in made if each.unsafe)
        lines.append(paint(f"{title}, {place}:", "strong", color))
        lines += (f"  {each.message}" + " (unsafe)" * bool(each.unsafe) for each in made)
        lines += (f"  {paint('unsafe', 'warning', color)}: {reason}" for reason in reasons)
    if rest := repairs[MOST_REPAIRS:]:
        unsafe = sum(repair.unsafe is not None for repair in rest)
        lines.append(
            f"  and {len(rest):,} more{f' ({unsafe:,} unsafe)' * bool(unsafe)}, in --format json"
        )
    return lines


def _doubt_text(doubt: Doubt) -> str:
    source = doubt.source
    place = f"{source.file}:{source.line}" if source else f"byte {doubt.offset}"
    return f"at {printable(place)}: {doubt.reason}"


def _module_text(repaired: Repaired, style: Style) -> str:
    result, title = repaired.result, printable(module_title(repaired.path, repaired.name))
    lines = [] if style.quiet else _repair_lines(repaired, style.color)
    for line in (repaired.diff or "").split("\n")[:-1]:
        lines.append(
            paint(line, role, style.color) if (role := _DIFF_COLORS.get(line[0])) else line
        )
    parts = ["\n".join(lines)] * bool(lines)
    report = result.report
    if not report.valid or (report.findings and result.repairs):
        findings = [replace(f, advice=f.advice._replace(fix=None)) for f in report.findings]
        text = findings_text(report.path, report.name, findings, report.omitted, style.color)
        parts.append(text)
    refusals = [
        f"{paint('not repaired', 'error', style.color)}: {title}, {_place(each.function)}: "
        + each.reason
        + "; --unsafe allows it" * each.needs_unsafe
        for each in result.refusals
    ]
    if len(result.doubts) > 1:  # a reason names only the first few, and no lines
        refusals += (f"  in doubt, {_doubt_text(each)}" for each in result.doubts)
    refusals += (
        f"{paint('not portable', 'warning', style.color)}: {title}, {_place(each.function)}: "
        + each.message
        + ("; --portable rewrites it" if each.fixable else "; not even --portable rewrites it")
        for each in result.shapes
    )
    return "\n\n".join(parts + ["\n".join(refusals)] * bool(refusals))


def _summary(modules: list[Repaired], problems: list[Problem], color: bool) -> str:
    changed = [each for each in modules if each.result.repairs]
    invalid = sum(not each.result.report.valid for each in modules)
    is_trial = any(each.diff is not None for each in modules)
    repairs = counted(sum(len(each.result.repairs) for each in changed), "change")
    total = counted(len(modules), "module")
    done = f"{'would repair' if is_trial else 'repaired'} {len(changed):,} of {total} ({repairs})"
    parts = [done if changed else f"{total}, {'none repaired' if invalid else 'nothing to repair'}"]
    parts += [paint(f"{invalid:,} still invalid", "error", color)] * bool(invalid)
    elsewhere = (each.written for each in modules if each.written not in (None, "-", each.path))
    parts += (printable(f"wrote {path}") for path in elsewhere)
    parts += [f"{counted(len(problems), 'path')} not done"] * bool(problems)
    return "; ".join(parts)


def as_text(modules: list[Repaired], problems: list[Problem], style: Style) -> str:
    parts = [text for each in modules if (text := _module_text(each, style))]
    parts += [_summary(modules, problems, style.color)] * bool(modules and not style.quiet)
    return "\n\n".join(parts) + "\n" * bool(parts)


def _module_json(repaired: Repaired) -> dict[str, Any]:
    result = repaired.result
    repairs = [
        {"rule": r.rule, "message": r.message, "function": ref_json(r.function), "unsafe": r.unsafe}
        for r in result.repairs
    ]
    refusals = [
        {"function": ref_json(r.function), "reason": r.reason, "needs_unsafe": r.needs_unsafe}
        for r in result.refusals
    ]
    doubts = [
        {
            "function": ref_json(each.function),
            "offset": each.offset,
            "source": source_json(each.source),
            "reason": each.reason,
        }
        for each in result.doubts
    ]
    texts = {"path": repaired.path, "name": repaired.name, "written": repaired.written}
    return {
        **module_json(result.report),
        **{key: text and unicode_only(text) for key, text in texts.items()},
        "repairs": repairs,
        "refusals": refusals,
        "doubts": doubts,
        "shapes": [{**vars(each), "function": ref_json(each.function)} for each in result.shapes],
        "diff": repaired.diff,
    }


def as_json(modules: list[Repaired], problems: list[Problem], style: Style) -> str:
    return dump_modules(map(_module_json, modules), problems)
