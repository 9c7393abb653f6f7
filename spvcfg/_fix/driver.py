"""Repairs a module: decides which functions, runs the stages, and keeps what may be kept."""

from collections.abc import Callable, Collection
from functools import partial

from spvcfg._analysis.convergence import sensitive_instructions
from spvcfg._base.text import listed, printable
from spvcfg._check.engine import Fault, errors_by, reported_faults, rules_for, shapes
from spvcfg._fix.errors import Errors, Ignored, function_id
from spvcfg._fix.job import Record
from spvcfg._fix.non_uniform import add_non_uniform
from spvcfg._fix.prune import prune
from spvcfg._fix.results import Doubt, Outcome, Refusal, Shape
from spvcfg._fix.run import Run
from spvcfg._fix.safety import InDoubt, Why, doubts
from spvcfg._fix.steps import Applied, Declare, ids_in
from spvcfg._module.graph import Function
from spvcfg._module.indexes import UNKNOWN
from spvcfg._module.module import Module
from spvcfg._module.source_lines import Sources
from spvcfg._rules import PORTABLE_RULES, RULES
from spvcfg._rules.remedies import RESHAPING, WRONG_TYPE, Remedy

StepsTest = Callable[[list[Applied]], bool]
_RESHAPING_RULES = {None, *(id for id, rule in RULES.items() if rule.repair in RESHAPING)}


def _prune(run: Run) -> None:
    module = run.module
    functions = filter(None, map(module.graph.function_named, filter(run.is_open, run.records)))
    run.edit(
        {f.id: (None, prune) for f in functions if f.has_body and f not in module.lacking_graph}
    )
    run.repair()


def _mend_hazards(run: Run, skipped: frozenset[str], refused: Collection[int]) -> list[Refusal]:
    """A hazard that has no repair does not hold back the function's other repairs."""
    module, refusals, curable = run.module, dict[int, Refusal](), dict[int, list[Fault]]()
    shown = Module(module.data, module.facts, module.options._replace(skipped=skipped))
    shown.code.spelling, shown.assembly_line = module.code.spelling, module.assembly_line
    for fault in (fault for fault in reported_faults(shown) if fault.is_of_execution):
        id = function_id(fault)
        record = run.records.setdefault(id, run.new_record(id))
        if isinstance(fault.repair, str):
            reason = printable(f"{fault.violation.message}; {fault.repair}")
            refusals.setdefault(id, Refusal(record.function, reason))
        elif id not in refused:
            curable.setdefault(id, []).append(fault)
    run.edit({id: (f[0].rule.id, partial(add_non_uniform, faults=f)) for id, f in curable.items()})
    return list(refusals.values())


def _reason(found: list[InDoubt]) -> str:
    named = {why: [f"the {e.at.name} in {e.block}" for e, w, _ in found if w is why] for why in Why}
    parts = (why.value.format(listed(names)) for why, names in named.items() if names)
    return printable("; ".join(parts))


def _reshaping(steps: list[Applied]) -> list[int]:
    return [place for place, each in enumerate(steps) if each.rule in _RESHAPING_RULES]


def open_to_doubt(steps: list[Applied]) -> list[Applied]:
    """Those that are safe so far, and that a doubt about reconvergence may fall on."""
    exposed = [steps[place] for place in _reshaping(steps)] or steps
    return [each for each in exposed if not each.unsafe]


def _mark_unsafe(steps: list[Applied], found: list[InDoubt]) -> None:
    """A doubt falls on the steps at its constructs; or else on all that change the structure."""
    reshaping = _reshaping(steps)
    at_header, own = dict[int, list[int]](), dict[int, list[InDoubt]]()
    for place in reshaping:
        step = steps[place].step
        for id in [step.header] if isinstance(step, Declare) else set(ids_in(step)):
            at_header.setdefault(id, []).append(place)
    unplaced = []
    for doubt in found:
        places = {place for id in doubt.headers for place in at_header.get(id, ())}
        for place in places:
            own.setdefault(place, []).append(doubt)
        unplaced += [doubt] * (not places)
    others = _reason(unplaced)
    for place in (reshaping or range(len(steps))) if unplaced else own:
        reason = "; ".join(filter(None, [_reason(own.get(place, [])), others]))
        steps[place] = steps[place]._replace(unsafe=steps[place].unsafe or reason)


def _judge_safety(run: Run, function: Function, record: Record) -> list[Doubt]:
    if function not in run.declared.once(sensitive_instructions, run.declared):
        return []
    every = doubts(function, run.declared, run.module, record.added)
    found = list({each.sensitive.at.offset: each for each in every}.values())
    if not found:
        return []
    _mark_unsafe(record.steps, found)
    sources = run.declared.once(Sources, run.declared.code)
    return [
        Doubt(
            printable(why.value.format(f"the {each.at.name} in {each.block}")),
            4 * each.at.offset,
            record.function,
            sources.of(each.at),
        )
        for each, why, _ in found
    ]


def _unknown_reader(function: Function, before: Module, after: Module) -> str | None:
    """An opaque instruction cannot be given other operands, so they must keep their meaning."""
    for unknown in before.subjects(UNKNOWN):
        block = before.graph.block_of(unknown)
        now = after.graph.block_named(block.id) if block and block.function is function else None
        for word in unknown.words[1:] if block and now and now.is_reachable else ():
            old, new = (m.graph.block_of(m.code.definition(word)) for m in (before, after))
            if block and now and old and old.dominates(block) and not (new and new.dominates(now)):
                return (
                    f"{unknown.name}, which spvcfg does not know, may use %{word} past a new join"
                )
    return None


def _judge(
    run: Run, faulty: Collection[int], allows_unsafe: bool, needs_safety: StepsTest | None
) -> dict[int, list[Doubt]]:
    """Refuses the repairs that must not be kept. `faulty` has the functions that had errors."""
    changed = {id: record for id, record in run.records.items() if record.steps and run.is_open(id)}
    in_doubt: dict[int, list[Doubt]] = {}
    for id, record in changed.items():
        function = run.declared.graph.function_named(id)
        if function and function.has_body and (not needs_safety or needs_safety(record.steps)):
            in_doubt[id] = _judge_safety(run, function, record)
        if not allows_unsafe and (why := next(filter(None, (s.unsafe for s in record.steps)), "")):
            run.fail(id, f"the repair is unsafe: {why}", needs_unsafe=True)
        if function and not function.has_its_parameters:
            run.fail(id, f"its parameters are not those of its type; {WRONG_TYPE}")
        if function and (reason := _unknown_reader(function, run.declared, run.module)):
            run.fail(id, reason)
    for other, fault in run.errors.first.items() if changed else ():
        for id in changed if other not in faulty and other not in run.records else ():
            run.fail(id, f"its repair would break {fault.rule.id} elsewhere")
    return in_doubt


def _shapes_left(run: Run, refused: Collection[int]) -> list[Shape]:
    """In the repaired functions; or, if all were to be portable, in any."""
    module, found = run.module, list[Shape]()
    changed = {id for id, record in run.records.items() if record.steps}
    others = {
        function
        for function in module.graph.functions
        if function.id in refused or not (module.options.portable or function.id in changed)
    }
    others |= {*filter(None, map(module.graph.function_named, run.errors.first))}
    for fault in shapes(module, others, only_first=True):
        id, (rule, violation, _) = function_id(fault), fault
        message = printable(f"{violation.message}; {violation.note}")
        is_fixable, function = isinstance(fault.repair, Remedy), run.new_record(id).function
        found.append(Shape(rule.id, message, function, is_fixable))
    return found


def _already_broken(source: Module, skipped: frozenset[str]) -> Ignored:
    """Ignored rules call for no repair, but a repair never breaks one that held."""
    found: Ignored = {}
    for rule in (rule for rule in rules_for(source) if rule.id in skipped) if skipped else ():
        for fault in errors_by(source, rule):
            found.setdefault(function_id(fault), set()).add(rule.id)
    return found


def fix_module(module: Module, allows_unsafe: bool = False, prunes: bool = False) -> Outcome:
    return _fix(module, module.options.strict, allows_unsafe, prunes, None)


def try_repairs(
    module: Module, functions: Collection[int], is_strict: bool, needs_safety: StepsTest | None
) -> Outcome:
    """For advice. Since nothing is written, nothing is proved.

    If `needs_safety` is given, reconvergence is judged only in the functions whose steps pass it.
    """
    return _fix(module, is_strict, True, False, functions, needs_safety)


def _fix(
    module: Module,
    is_strict: bool,
    allows_unsafe: bool,
    prunes: bool,
    only: Collection[int] | None,
    needs_safety: StepsTest | None = None,
) -> Outcome:
    skipped = module.options.skipped
    kept = skipped.intersection(PORTABLE_RULES)
    source, options = module, module.options
    if (skipped, options.strict, options.decoder) != (kept, is_strict, "native"):
        options = options._replace(skipped=kept, strict=is_strict, decoder="native")
        source = Module(module.data, module.facts, options)
        source.code.spelling, source.assembly_line = module.code.spelling, module.assembly_line
    ignored = _already_broken(source, skipped)
    errors = Errors(source, ignored)
    wanted = [id for id in errors.first if only is None or id in only]
    wanted += [function.id for function in source.graph.functions] if prunes else []
    refusals: dict[int, Refusal] = {}
    in_doubt: dict[int, list[Doubt]] = {}
    # A function that is refused must stay as it was, so the others are then repaired without it.
    while True:
        run = Run(
            source, errors, (id for id in wanted if id not in refusals), ignored, only is None
        )
        run.repair()
        if prunes:
            _prune(run)
        in_doubt |= _judge(run, errors.first, allows_unsafe, needs_safety)
        mends_hazards = is_strict and only is None and not run.failures
        hazards = _mend_hazards(run, skipped, refusals) if mends_hazards else []
        if not run.failures:
            break
        refusals |= run.failures
    # Pruning one function can remove another's error, by removing the call to it.
    standing = [each for id, each in refusals.items() if not prunes or id in run.errors.first]
    steps = [step for record in run.records.values() for step in record.steps]
    found = [doubt for mine in in_doubt.values() for doubt in mine]
    left = _shapes_left(run, refusals) if only is None else []
    if options.portable:
        standing += (Refusal(s.function, f"{s.message}; {RULES[s.rule].repair}") for s in left)
        left = []
    return Outcome(run.module, steps, standing + hazards, found, left, run.origins, run.names)
