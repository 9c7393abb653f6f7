"""Shrink a module while a command fails on it, a rule fires, or spvcfg and spirv-val disagree.

Without --test or --rule it keeps a disagreement if there is one, and otherwise the first error. If
SPIRV-Tools is at hand and names the rule too, the result is one for which it still does.
"""

import time
from argparse import ArgumentParser, Namespace

from spvcfg._api.functions import unit_of
from spvcfg._base.errors import Error, MalformedModuleError
from spvcfg._base.files import write_whole
from spvcfg._base.options import Options
from spvcfg._base.pool import core_count
from spvcfg._base.text import counted, listed, printable
from spvcfg._check.selection import unknown_rule
from spvcfg._cli import arguments as shared
from spvcfg._cli.outputs import claim_for_module, looks_like_a_glob, missing_name
from spvcfg._cli.terminal import Progress, emit, remark
from spvcfg._fuzz import compare as outcomes
from spvcfg._fuzz import reproducers
from spvcfg._fuzz.target import Failure, Target, aim
from spvcfg._generate.expected_output import UndefinedError
from spvcfg._inputs.unit import Unit
from spvcfg._module.listing import assembly
from spvcfg._module.module import Module, open_module
from spvcfg._pipeline.check import check
from spvcfg._processes.guard import end_commands
from spvcfg._reduce.reducer import Reducer
from spvcfg._rules import EXECUTION_RULES, PORTABLE_RULES, RULES
from spvcfg._tools.interface import Tools
from spvcfg._tools.locate import connect, locate_if_any
from spvcfg._tools.programs import flags

_WORTH_KEEPING = (*outcomes.DISAGREEMENTS, outcomes.KNOWN, outcomes.CRASHED)


def add_arguments(parser: ArgumentParser) -> None:
    parser.usage = "spvcfg reduce [options] FILE -o OUT.{spv,spvasm}"
    shared.add_one_module(parser)
    parser.add_argument("-o", "--output", required=True, metavar="OUT", help=".spv or .spvasm")
    parser.add_argument("--rule", help="the rule that must keep firing")
    shared.add_jobs(parser)
    shared.add_testing(parser)
    shared.add_comparing(parser)


def _for_command(data: bytes, target: Target) -> tuple[Reducer, Failure]:
    start = time.monotonic()
    try:
        failure = target.failure(data)
    except UndefinedError as error:
        raise Error(f"--run needs a portable program with one right result, but {error}") from None
    if not failure:
        unmatched = target.match and target._replace(match=None).failure(data)
        why = f"fails without a match: it {unmatched}" if unmatched else "passes on this module"
        raise Error(f"nothing to keep: the command {why}")
    if fault := target.fault_in(data):
        remark(f"note: the input is not valid, so neither need the result be: {fault}")
    elif not target.oracle:
        remark("note: SPIRV-Tools was not found, so only the control flow is kept valid")
    hasty = target.hurried(failure, time.monotonic() - start)
    return reproducers.keeping_failure(data, hasty, failure.has_symptom_of), failure


def _for_validators(
    unit: Unit, options: Options, rule: str | None, oracle: Tools | None
) -> tuple[Reducer, str]:
    """Also what it keeps."""
    data = unit.binary()
    if rule and rule in EXECUTION_RULES | PORTABLE_RULES:
        options = options._replace(portable=rule in PORTABLE_RULES)
        if all(finding.rule != rule for finding in check(unit, options).findings):
            raise Error(f"{rule} does not fire in this module")
        return reproducers.keeping_hazard(data, options, rule, oracle), rule
    comparison = outcomes.compare(data, options, oracle) if oracle else None
    if oracle and comparison and not rule and comparison.outcome in _WORTH_KEEPING:
        reducer = reproducers.keeping_disagreement(data, options, oracle)
        return reducer, f"{comparison.outcome}, against {oracle.version()}"
    findings = check(unit, options).findings
    fired = list(dict.fromkeys(each.rule for each in findings if each.rule not in EXECUTION_RULES))
    if rule and rule not in fired:
        raise Error(f"{rule} does not fire in this module; {listed(fired) or 'no rule'} does")
    if not fired:
        why = (
            "spirv-val does not disagree" if oracle else "SPIRV-Tools was not found to compare with"
        )
        hint = "--test CMD keeps a command's failure"
        raise Error(f"nothing to keep: the control flow is valid, and {why}; {hint}")
    confirmed = [id for id in fired if comparison and reproducers.is_confirmed(comparison, id)]
    rule = rule or min([*confirmed, *fired], key=reproducers.is_limit)
    if oracle and rule not in confirmed:
        remark(f"note: spirv-val does not name {rule} for this module, so only spvcfg is asked")
    reducer = reproducers.keeping_rule(data, options, rule, oracle if rule in confirmed else None)
    return reducer, rule + (", and spirv-val agrees" if rule in confirmed else "")


def _size(module: Module) -> str:
    instructions = counted(len(module.code.offsets), "instruction")
    return f"{counted(module.facts.block_count, 'block')} and {instructions}"


def _note_drift(before: Failure, after: Failure | None) -> None:
    if not after:
        remark("note: the command passes on the result this time, so its failure comes and goes")
    elif after.line:
        remark(f"it says: {after.line}")
    if after and after.cause != before.cause and before.line:
        remark(f"note: at first it said otherwise, and --match would keep that: {before.line}")


def _shrink(reducer: Reducer, jobs: int) -> bool:
    """Returns whether it was interrupted."""
    with Progress(None, "candidates") as progress:
        try:
            reducer.run(jobs, lambda _: progress(reducer.tried, f", best {_size(reducer.best)}"))
        except KeyboardInterrupt:
            return True
        finally:
            end_commands()
    return False


def run(arguments: Namespace) -> int:
    options, output = shared.options_from(arguments), arguments.output
    is_text = output.lower().endswith(".spvasm")
    if not is_text and not output.lower().endswith((".spv", ".spirv")):
        raise Error(f"{output}: the name must end in .spv or .spvasm")
    if arguments.rule and arguments.rule not in RULES:
        raise unknown_rule(arguments.rule)
    if arguments.test is None and (arguments.match or arguments.run):
        raise Error("--match and --run go with --test")
    if arguments.test is not None and arguments.rule:
        raise Error("choose one thing to keep: --rule or --test")
    claim_for_module(output, [arguments.file])
    if looks_like_a_glob(arguments.words, output, arguments.file):
        raise missing_name(output)
    unit = unit_of(arguments.file, arguments.module, options, arguments.oracle)
    try:
        before = _size(open_module(unit.binary(), options))
    except MalformedModuleError as error:
        raise MalformedModuleError(f"{arguments.file}: {error}") from None
    hint, seconds, failure = arguments.oracle, arguments.timeout, None
    if arguments.test is None:
        tools = locate_if_any(hint, "reduce")
        if oracle := connect(tools, seconds) if tools else None:
            oracle.version()
        reducer, kept = _for_validators(unit, options, arguments.rule, oracle)
    else:
        target = aim(arguments.test, arguments.match, arguments.run, options, hint, seconds)
        reducer, failure = _for_command(unit.binary(), target)
        kept = f"the failure: the command {failure.symptom}"
    is_interrupted = _shrink(reducer, (arguments.jobs or core_count()) if failure else 1)
    small = reducer.best
    comments = [f"keeps: {kept}", *[f"flags: {' '.join(flags(options))}"] * bool(flags(options))]
    comments += [f"test: {target.by_hand(small)}"] if failure else []
    text = assembly(small, comments) if is_text else ""
    write_whole(output, text.encode("utf-8", "surrogateescape") or small.data)
    so_far = "interrupted, with the best so far in " * is_interrupted
    emit(printable(f"{so_far}{output}: from {before} to {_size(small)}; keeps {kept}") + "\n")
    if failure and not is_interrupted:
        _note_drift(failure, target.failure(small.data))
    return 130 if is_interrupted else 0
