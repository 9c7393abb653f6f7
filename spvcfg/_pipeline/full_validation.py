"""Adds spirv-val's complaint to a report, unless one of its findings says the same."""

from hashlib import sha256

from spvcfg._base.errors import Error, MalformedModuleError
from spvcfg._base.options import Options
from spvcfg._base.outside_rules import SPIRV_VAL
from spvcfg._binary.words import BIG_MAGIC, swapped
from spvcfg._inputs.unit import Unit
from spvcfg._report.report import Coverage, Report
from spvcfg._report.unchecked import not_checked
from spvcfg._tools.interface import CrashedError, TimedOutError
from spvcfg._tools.locate import connect, locate

_TIMEOUT = 300.0  # it needs a minute for the deepest legal nest


def find_validator(hint: str | None, options: Options) -> str:
    """Asks it once, so that a broken one, or an option that it lacks, is named once."""
    tools = connect(locate(hint, "--full"), _TIMEOUT)
    tools.version()
    tools.validate(b"\0" * 4, options)
    return tools.path


def _as_partly_seen(report: Report, data: bytes, options: Options) -> Report:
    note = "spirv-val stopped at an error of the baseline, and did not see the rest"
    gap = not_checked(options, SPIRV_VAL, note, "mend that error, or run --write-baseline")
    instead = Report(report.path, report.name, gap, coverage=Coverage(note))
    facts = report.baseline._replace(partly_seen=sha256(data).hexdigest(), if_accepted=instead)
    return report.replaced(baseline=facts)


def with_spirv_val(report: Report, unit: Unit, options: Options, tools: str) -> Report:
    data = unit.content
    is_unread = any(finding.rule == "malformed-module" for finding in report.findings)
    if not isinstance(data, bytes) or is_unread or unit.excerpt or SPIRV_VAL in options.skipped:
        return report
    try:
        little = swapped(data) if data.startswith(BIG_MAGIC) else data
        rejection = connect(tools, _TIMEOUT).rejection(little, options)
    except (CrashedError, TimedOutError) as error:
        if not report.valid:  # the verdict stands without it
            return _as_partly_seen(report, data, options)
        raise Error(f"{error}{f' on {unit.name}' if unit.name else ''}") from None
    if not rejection:
        return report
    from spvcfg._advice.describe import foreign_finding
    from spvcfg._explain.spirv_val_messages import rules_named_by
    from spvcfg._module.module import open_module

    report = _as_partly_seen(report, data, options)
    named = set(rules_named_by(rejection.message))
    if any(f.rule in named and f.severity == "error" for f in report.findings):
        return report
    if named and named <= options.skipped:
        note = f"spirv-val stopped at {min(named)}, which is ignored, and so checked no further"
        gap = not_checked(options, SPIRV_VAL, note, f"mend the {min(named)} error", min(named))
        return report.replaced(
            [*report.findings, *gap],
            coverage=report.coverage._replace(note=note),
            baseline=report.baseline._replace(if_accepted=None),
        )
    try:
        module = open_module(data, options)
    except MalformedModuleError:
        return report
    finding = foreign_finding(module, unit, SPIRV_VAL, rejection.message, rejection.line - 1)
    return report.replaced([*report.findings, finding])
