"""Repairs a module in rounds: check, apply each function's first remedy, and check again."""

from collections.abc import Callable, Collection, Iterable

from spvcfg._base.text import listed, printable
from spvcfg._check.engine import Fault, reported_faults
from spvcfg._check.findings import Ref
from spvcfg._fix import operands, placement, values
from spvcfg._fix.job import Job, Record
from spvcfg._fix.non_uniform import add_non_uniform
from spvcfg._fix.prune import prune
from spvcfg._fix.restructure import restructure
from spvcfg._fix.results import Doubt, Outcome, Refusal
from spvcfg._fix.safety import Why, doubts
from spvcfg._fix.sentences import Names
from spvcfg._fix.steps import Applied
from spvcfg._ir.convert import origins
from spvcfg._ir.nodes import RefusedError
from spvcfg._ir.rewriter import Rewriter
from spvcfg._module.graph import Function
from spvcfg._module.indexes import UNKNOWN
from spvcfg._module.module import Module, open_module
from spvcfg._module.source_lines import Sources
from spvcfg._rules import RULES
from spvcfg._rules.remedies import RESHAPING, WRONG_TYPE, Remedy

REMEDIES: dict[Remedy, Callable[[Job, list[Fault]], None]] = {
    Remedy.FUNCTION_END: placement.end_function,
    Remedy.PARAMETERS: placement.hoist_parameters,
    Remedy.FUNCTION_ORDER: placement.declare_first,
    Remedy.STRAYS: placement.settle_strays,
    Remedy.TERMINATOR: placement.terminate,
    Remedy.DANGLING: operands.drop_dangling,
    Remedy.CONTROLS: operands.drop_controls,
    Remedy.MERGE_POSITION: placement.place_merges,
    Remedy.WEIGHTS: operands.mend_weights,
    Remedy.REPEATED_CASES: operands.drop_repeated_cases,
    Remedy.RETURN: operands.return_something,
    Remedy.ENTRY: placement.new_entry,
    Remedy.VARIABLES: placement.hoist_variables,
    Remedy.PHI_POSITION: placement.hoist_phis,
    Remedy.PHI_PAIRS: values.mend_phis,
    Remedy.SAME_LABELS: operands.branch_once,
    Remedy.DOMINANCE: values.reach_uses,
    Remedy.BLOCK_ORDER: placement.order_blocks,
    Remedy.VALUES: values.reach_uses,
    Remedy.STRUCTURE: restructure,
    Remedy.NON_UNIFORM: add_non_uniform,
}
_MOST_ROUNDS = 2 * len(Remedy)
_OUTSIDE = 0  # stands for a function's id, for what is in none


def _by_function(module: Module, faults: Iterable[Fault]) -> dict[int, list[Fault]]:
    found: dict[int, list[Fault]] = {}
    for fault in faults:
        function = module.graph.function_of(fault.violation.at)
        found.setdefault(function.id if function else _OUTSIDE, []).append(fault)
    return found


def _errors(module: Module) -> dict[int, list[Fault]]:
    return _by_function(module, (f for f in reported_faults(module, hazards=False) if f.is_error))


def _reshapes(applied: Applied) -> bool:
    return applied.rule is None or RULES[applied.rule].repair in RESHAPING


class _Attempt:
    """One pass from the input to a result. If a function fails, another pass goes without it."""

    def __init__(self, source: Module, wanted: dict[int, Record], ignored: dict[int, set[str]]):
        self.source, self.module, self.ignored = source, source, ignored
        self.records = {id: Record(r.function, r.trusts_declarations) for id, r in wanted.items()}
        self.names, self.origins = Names(source.code), list(source.code.offsets)
        self.failures: dict[int, Refusal] = {}
        self.doubts: dict[int, list[Doubt]] = {}

    def fail(self, id: int, reason: str, needs_unsafe: bool = False) -> None:
        self.failures.setdefault(
            id, Refusal(self.records[id].function, printable(reason), needs_unsafe)
        )

    def remaining(self, module: Module) -> dict[int, list[Fault]]:
        errors = {
            id: [fault for fault in found if fault.rule.id not in self.ignored.get(id, ())]
            for id, found in module.once(_errors, module).items()
            if id in self.records and id not in self.failures
        }
        return {id: found for id, found in errors.items() if found}

    def _run(
        self, rewriter: Rewriter, id: int, rule: str | None, work: Callable[[Job], None]
    ) -> None:
        job = Job(rewriter, id, self.records[id], self.names, rule)
        roll_back = job.checkpoint()
        try:
            work(job)
            if rule and not job.has_changed:
                raise RefusedError(f"spvcfg found no repair for its {rule} finding")
        except RefusedError as error:
            roll_back()
            self.fail(id, str(error))

    def _finish_round(self, rewriter: Rewriter) -> None:
        if not rewriter:
            return
        old, spelling = self.module.code, self.source.code.spelling
        earlier = {0: 0, **dict(zip(old.offsets, self.origins, strict=True))}
        self.origins = [earlier[offset] for offset in origins(rewriter.module)]
        self.module = open_module(rewriter.encode(), self.module.options)
        source, ordinal, offsets = self.source, self.module.code.ordinal, self.origins
        self.module.assembly_line = lambda at: (
            source.assembly_line(origin) if (origin := offsets[ordinal(at)]) else ""
        )
        if spelling is not None:
            self.names.name_the_rest(self.module.code)
            self.module.code.spelling = {**spelling, **self.names.new}

    def _repair(self, rewriter: Rewriter, id: int, found: list[Fault]) -> None:
        hopeless = next((fault for fault in found if isinstance(fault.repair, str)), None)
        if hopeless:
            self.fail(id, f"{hopeless.violation.message}; {hopeless.repair}")
            return
        remedy = min(fault.repair for fault in found if isinstance(fault.repair, Remedy))
        chosen = [fault for fault in found if fault.repair is remedy]
        rule = min(chosen, key=lambda fault: fault.rule.rank or 0).rule.id
        self._run(rewriter, id, rule, lambda job: REMEDIES[remedy](job, chosen))

    def repair(self) -> None:
        for _ in range(_MOST_ROUNDS):
            rewriter, errors = Rewriter(self.module), self.remaining(self.module)
            if not errors:
                return
            for id, found in errors.items():
                self._repair(rewriter, id, found)
            self._finish_round(rewriter)
        for id, found in self.remaining(self.module).items():
            self.fail(id, f"spvcfg found no repair for its {found[0].rule.id} finding")

    def prune(self) -> None:
        rewriter, graph = Rewriter(self.module), self.module.graph
        for id in self.records:
            function = graph.function_named(id)
            is_whole = function and function.has_body and function not in self.module.lacking_graph
            if is_whole and id not in self.failures:
                self._run(rewriter, id, None, prune)
        self._finish_round(rewriter)

    def mend_hazards(self, skipped: frozenset[str]) -> list[Refusal]:
        """A hazard that has no repair does not hold back the function's other repairs."""
        module, rewriter, refusals = self.module, Rewriter(self.module), list[Refusal]()
        shown = Module(module.data, module.facts, module.options._replace(skipped=skipped))
        shown.code.spelling, shown.assembly_line = module.code.spelling, module.assembly_line
        hazards = (fault for fault in reported_faults(shown) if fault.violation.hazard)
        for id, found in _by_function(shown, hazards).items():
            function = Ref(id, self.source.code.names.get(id))
            self.records.setdefault(id, Record(function))
            if curable := [fault for fault in found if not isinstance(fault.repair, str)]:
                self._repair(rewriter, id, curable)
            for fault in [fault for fault in found if isinstance(fault.repair, str)][:1]:
                reason = f"{fault.violation.message}; {fault.repair}"
                refusals.append(Refusal(function, printable(reason)))
        self._finish_round(rewriter)
        return refusals

    def _judge_safety(self, function: Function, record: Record) -> None:
        found = {
            each.at.offset: (each, why)
            for each, why in doubts(function, self.source, self.module, record.added)
        }.values()
        named = {
            why: [f"the {e.at.name} in {e.block}" for e, w in found if w is why] for why in Why
        }
        reason = "; ".join(why.value.format(listed(names)) for why, names in named.items() if names)
        sources = self.source.once(Sources, self.source.code)
        self.doubts[function.id] = [
            Doubt(
                printable(why.value.format(f"the {each.at.name} in {each.block}")),
                4 * each.at.offset,
                record.function,
                sources.of(each.at),
            )
            for each, why in found
        ]
        places = [place for place, each in enumerate(record.steps) if _reshapes(each)]
        for place in (places or range(len(record.steps))) if reason else ():
            each = record.steps[place]
            record.steps[place] = each._replace(unsafe=each.unsafe or printable(reason))

    def verify(self, allows_unsafe: bool, is_thorough: bool) -> None:
        changed = {id: r for id, r in self.records.items() if r.steps and id not in self.failures}
        for id, record in changed.items():
            if (function := self.source.graph.function_named(id)) and function.has_body:
                self._judge_safety(function, record)
            why = next((each.unsafe for each in record.steps if each.unsafe), None)
            if why and not allows_unsafe:
                self.fail(id, f"the repair is unsafe: {why}", needs_unsafe=True)
            if function and not function.has_its_parameters:
                self.fail(id, f"its parameters are not those of its type; {WRONG_TYPE}")
            if function and (reason := _unknown_reader(function, self.source, self.module)):
                self.fail(id, reason)
        before, after = (each.once(_errors, each) for each in (self.source, self.module))
        for found in (after[id] for id in after.keys() - before.keys() - self.records.keys()):
            for id in changed:
                self.fail(id, f"its repair would break {found[0].rule.id} elsewhere")
        if changed and is_thorough and not self.failures:
            for id, found in self.remaining(self.module.unfiltered(only_cores=True)).items():
                self.fail(id, f"its repair would break {found[0].rule.id}")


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


def fix_module(module: Module, allows_unsafe: bool = False, prunes: bool = False) -> Outcome:
    return _fix(module, module.options.strict, allows_unsafe, prunes, None)


def try_repairs(module: Module, functions: Collection[int], is_strict: bool) -> Outcome:
    """For advice. Since nothing is written, the second check, with the filters off, is spared."""
    return _fix(module, is_strict, True, False, functions)


def _fix(
    module: Module, is_strict: bool, allows_unsafe: bool, prunes: bool, only: Collection[int] | None
) -> Outcome:
    """Ignored rules call for no repair, but a repair never breaks one that held."""
    skipped, names = module.options.skipped, module.code.names
    options = module.options._replace(skipped=frozenset(), strict=is_strict, decoder="native")
    source = module if options == module.options else Module(module.data, module.facts, options)
    source.code.spelling, source.assembly_line = module.code.spelling, module.assembly_line
    if source.noted:
        source.code.copy_tables()
    errors = source.once(_errors, source)
    ignored = {id: {fault.rule.id for fault in found} & skipped for id, found in errors.items()}
    ids = [id for id, found in errors.items() if any(f.rule.id not in skipped for f in found)]
    ids = [id for id in ids if only is None or id in only]
    ids += [function.id for function in source.graph.functions] if prunes else []
    wanted = {id: Record(Ref(id, names.get(id)) if id else None) for id in ids}
    refusals, doubtful = dict[int, Refusal](), dict[int, list[Doubt]]()
    while True:
        attempt = _Attempt(source, wanted, ignored)
        attempt.repair()
        if prunes:
            attempt.prune()
            attempt.repair()
        attempt.verify(allows_unsafe, is_thorough=only is None)
        doubtful |= attempt.doubts
        if not attempt.failures:
            break
        for id, refusal in attempt.failures.items():
            record = attempt.records[id]
            if record.is_restructured and record.trusts_declarations and not refusal.needs_unsafe:
                wanted[id].trusts_declarations = False
            else:
                refusals[id] = refusal
                del wanted[id]
    # Pruning one function can cure another, by removing the call to it.
    remaining = attempt.module.once(_errors, attempt.module) if prunes else refusals
    standing = [refusal for id, refusal in refusals.items() if id in remaining]
    standing += attempt.mend_hazards(skipped) if is_strict and only is None else []
    steps = [step for record in attempt.records.values() for step in record.steps]
    in_doubt = [doubt for found in doubtful.values() for doubt in found]
    return Outcome(attempt.module, steps, standing, in_doubt, attempt.origins, attempt.names)
