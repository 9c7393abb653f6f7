"""Shrink a module while a rule still fires, or while spvcfg and spirv-val still disagree on it.

Without --rule it keeps a disagreement if there is one, and otherwise the first error. If
SPIRV-Tools is at hand and names the rule too, the result is one for which it still does.
"""

import os
from argparse import ArgumentParser, Namespace

from spvcfg._api.functions import unit_of
from spvcfg._base.errors import Error, MalformedModuleError
from spvcfg._base.files import write_whole
from spvcfg._base.options import Options
from spvcfg._base.text import counted, listed, printable
from spvcfg._cfg.listing import assembly
from spvcfg._cfg.module import Module, open_module
from spvcfg._check.selection import unknown_rule
from spvcfg._cli import arguments as shared
from spvcfg._cli.outputs import claim_for_module
from spvcfg._cli.terminal import emit, remark
from spvcfg._fuzz import compare as outcomes
from spvcfg._fuzz import reproducers
from spvcfg._inputs.unit import Unit
from spvcfg._report.run import check
from spvcfg._rules import RULES
from spvcfg._tools.interface import Tools
from spvcfg._tools.locate import connect, locate
from spvcfg._tools.programs import flags

_WORTH_KEEPING = (*outcomes.DISAGREEMENTS, outcomes.KNOWN, outcomes.CRASHED)


def add_arguments(parser: ArgumentParser) -> None:
    parser.usage = "spvcfg reduce [options] FILE -o OUT.{spv,spvasm}"
    shared.add_one_module(parser)
    parser.add_argument("-o", "--output", required=True, metavar="OUT", help=".spv or .spvasm")
    parser.add_argument("--rule", help="the rule that must keep firing")
    shared.add_comparing(parser)


def _oracle(arguments: Namespace) -> Tools | None:
    try:
        return connect(locate(arguments.oracle, "reduce"), arguments.timeout)
    except Error:
        if arguments.oracle or os.environ.get("SPVCFG_ORACLE"):
            raise
        return None


def _reduce(
    unit: Unit, options: Options, rule: str | None, oracle: Tools | None
) -> tuple[Module, str]:
    """The small module, and what it keeps."""
    data = unit.binary()
    comparison = outcomes.compare(data, options, oracle) if oracle else None
    if oracle and comparison and not rule and comparison.outcome in _WORTH_KEEPING:
        small = reproducers.reduce_disagreement(data, options, oracle)
        return open_module(small, options), f"{comparison.outcome}, against {oracle.version()}"
    fired = list(dict.fromkeys(finding.rule for finding in check(unit, options).findings))
    if rule and rule not in fired:
        raise Error(f"{rule} does not fire in this module; {listed(fired) or 'no rule'} does")
    if not fired:
        why = (
            "spirv-val does not disagree" if oracle else "SPIRV-Tools was not found to compare with"
        )
        raise Error(f"nothing to keep: the control flow is valid, and {why}")
    confirmed = [id for id in fired if comparison and reproducers.is_confirmed(comparison, id)]
    rule = rule or [*confirmed, *fired][0]
    if oracle and rule not in confirmed:
        remark(f"note: spirv-val does not name {rule} for this module, so only spvcfg is asked")
    small_module = reproducers.reduce_for_rule(
        data, options, rule, oracle if rule in confirmed else None
    )
    return small_module, rule + (", and spirv-val agrees" if rule in confirmed else "")


def _size(module: Module) -> str:
    instructions = counted(len(module.code.offsets), "instruction")
    return f"{counted(module.facts.block_count, 'block')} and {instructions}"


def run(arguments: Namespace) -> int:
    options, output = shared.options_from(arguments), arguments.output
    is_text = output.lower().endswith(".spvasm")
    if not is_text and not output.lower().endswith((".spv", ".spirv")):
        raise Error(f"{output}: the name must end in .spv or .spvasm")
    if arguments.rule and arguments.rule not in RULES:
        raise unknown_rule(arguments.rule)
    claim_for_module(output, [arguments.file])
    unit = unit_of(arguments.file, arguments.module, options, arguments.oracle)
    try:
        before = _size(open_module(unit.binary(), options))
    except MalformedModuleError as error:
        raise MalformedModuleError(f"{arguments.file}: {error}") from None
    small, kept = _reduce(unit, options, arguments.rule, _oracle(arguments))
    comments = [f"keeps: {kept}", *[f"flags: {' '.join(flags(options))}"] * bool(flags(options))]
    text = assembly(small, comments) if is_text else ""
    write_whole(output, text.encode("utf-8", "surrogateescape") or small.data)
    emit(printable(f"{output}: from {before} to {_size(small)}; keeps {kept}") + "\n")
    return 0
