"""What `fuzz --test` prints."""

from typing import Any

from spvcfg._base.text import counted, printable, unicode_only
from spvcfg._fuzz.campaign import Find, Summary
from spvcfg._fuzz.hunt import FAILED, MOST_FINDS, OUTCOMES, SKIPPED
from spvcfg._fuzz.target import Target
from spvcfg._module.module import open_module


def _blocks(find: Find) -> int:
    return open_module(find.module).facts.block_count


def finds_text(summary: Summary, target: Target, seconds: float) -> str:
    lines, failed, skipped = [], summary.outcomes[FAILED], summary.outcomes[SKIPPED]
    for find in summary.finds:
        sizes = f"{counted(_blocks(find), 'block')}, for {counted(find.count, 'failure')}"
        lines += [printable(f"{find.path}: {sizes}"), printable(f"  the command {find.cause}"), ""]
    if failed == summary.valid > 1:
        lines.append("note: it fails on every module; is the command right, and --target-env too?")
    if len(summary.finds) == MOST_FINDS:
        lines.append(f"note: only {MOST_FINDS} causes are saved; --match picks among them")
    if not target.oracle and target.command.writes:
        lines.append(
            "note: SPIRV-Tools was not found, so only the control flow of {out} was checked"
        )
    if skipped:
        lines.append(f"skipped {counted(skipped, 'invalid module')}")
    lines.append(
        f"{'interrupted after ' * summary.interrupted}{counted(summary.valid, 'module')} "
        f"({summary.total / seconds:,.0f} a second), {counted(failed, 'failure')}"
        + f" of {counted(len(summary.finds), 'cause')}"
        * bool(failed)
    )
    return "\n".join(lines) + "\n"


def finds_json(summary: Summary, seconds: float) -> dict[str, Any]:
    finds = [
        {
            "number": find.number,
            "path": find.path and unicode_only(find.path),
            "cause": unicode_only(find.cause),
            "output": unicode_only(find.output),
            "count": find.count,
            "blocks": _blocks(find),
        }
        for find in summary.finds
    ]
    return {
        "version": 1,
        "total": summary.total,
        "seconds": round(seconds, 3),
        "interrupted": summary.interrupted,
        "counts": {outcome: summary.outcomes[outcome] for outcome in OUTCOMES},
        "finds": finds,
    }
