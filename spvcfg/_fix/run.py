"""One run of the stages over a module. Each stage that changes it is proved before the next."""

from array import array
from collections.abc import Callable, Iterable, Mapping
from functools import partial

from spvcfg._analysis.convergence import convergent_blocks
from spvcfg._base.text import listed, printable
from spvcfg._check.engine import Fault
from spvcfg._fix.admissions import admitted_by
from spvcfg._fix.dead_code import is_in_dead_code
from spvcfg._fix.errors import OUTSIDE, Errors, Ignored
from spvcfg._fix.job import NO_GRAPH, Job, Record
from spvcfg._fix.one_arm_joins import add_guards
from spvcfg._fix.proof import unproved
from spvcfg._fix.results import Origins, Refusal
from spvcfg._fix.rewriting import rewrite
from spvcfg._fix.sentences import Names
from spvcfg._fix.stages import AFTER_GUARDS, DECLARING, STAGES, Edit, Rewrite, carrying
from spvcfg._fix.steps import Applied, Carry, Declare, Step
from spvcfg._ir.convert import encode
from spvcfg._ir.nodes import RefusedError
from spvcfg._ir.rewriter import Rewriter
from spvcfg._module.module import Module
from spvcfg._report.findings import Ref
from spvcfg._rules.portability import only_arm_reaching
from spvcfg._rules.remedies import Remedy

ONE_ARM = "portable-one-arm"
UNPROVED = (
    "spvcfg could not prove its own repair{}, which is a bug of spvcfg; please report it with the "
    "module that `spvcfg reduce FILE -o small.spv --test 'spvcfg fix --unsafe {{}} -o /dev/null' "
    "--match 'could not prove'` makes"
)
_RULE_OF_MISSING = {
    "loop": "back-edge-target",
    "selection": "selection-structured",
    "switch": "switch-structured",
}
Work = Mapping[int, tuple[str | None, Callable[[Job], None]]]  # by function: the rule, and the edit


def _applied(
    steps: list[Step], rule: str, function: Ref | None, unsafe: str | None
) -> list[Applied]:
    """If a function lacks merge instructions, each new one answers the rule for its own kind."""
    own = _RULE_OF_MISSING if rule in _RULE_OF_MISSING.values() else {}
    return [
        Applied(
            step, own.get(step.construct, rule) if type(step) is Declare else rule, function, unsafe
        )
        for step in steps
    ]


class Run:
    """`is_proved` is off only for advice, which writes nothing."""

    def __init__(
        self, source: Module, errors: Errors, ids: Iterable[int], ignored: Ignored, is_proved: bool
    ) -> None:
        self.source, self.module, self.errors = source, source, errors
        self.declared = source  # what reconvergence is judged against
        self.ignored, self.is_proved = ignored, is_proved
        self.records = {id: self.new_record(id) for id in ids}
        self.names, self.origins = Names(source.code), Origins(source.code.offsets)
        self.failures: dict[int, Refusal] = {}

    def new_record(self, id: int) -> Record:
        return Record(Ref(id, self.source.code.names.get(id)) if id else None)

    def fail(self, id: int, reason: str, needs_unsafe: bool = False) -> None:
        refusal = Refusal(self.records[id].function, printable(reason), needs_unsafe)
        self.failures.setdefault(id, refusal)

    def is_open(self, id: int) -> bool:
        return id in self.records and id not in self.failures

    def _prove(self, after: Module, taken: Mapping[int, list[Applied]]) -> None:
        admitted = admitted_by(step for steps in taken.values() for step in steps)
        for id, label in unproved(self.module, after, admitted).items():
            place = f" at {self.names.show(label)}" * bool(label)
            for culprit in [id] if id in taken and id != OUTSIDE else taken:
                self.fail(culprit, UNPROVED.format(place))

    def _go_on_to(
        self, data: bytes, came_from: "array[int]", taken: Mapping[int, list[Applied]]
    ) -> None:
        after, source = self.module.changed_to(data), self.source
        if self.is_proved:
            self._prove(after, taken)
        for id, steps in taken.items():
            self.records[id].steps += steps
        self.origins = self.origins.then(self.module.code, came_from)
        if source.code.spelling is not None:
            self.names.name_the_rest(after.code)
            after.code.spelling = {**source.code.spelling, **self.names.new}
            after.assembly_line = partial(self.origins.assembly_line, source, after.code)
        self.module, self.errors = after, Errors(after, self.ignored)

    def edit(self, work: Work) -> None:
        rewriter = Rewriter(self.module)
        taken: dict[int, list[Applied]] = {}
        for id, (rule, make) in work.items():
            job, roll_back = (
                Job(rewriter, id, self.records[id], self.names, rule),
                rewriter.checkpoint(),
            )
            try:
                make(job)
                taken |= {id: job.steps} if job.steps else {}
            except RefusedError as error:
                roll_back()
                self.fail(id, str(error))
        if taken:
            self._go_on_to(*encode(rewriter.module), taken)

    def apply(self, stage: Edit, found: Mapping[int, list[Fault]]) -> None:
        self.edit({id: (f[0].rule.id, partial(stage.make, faults=f)) for id, f in found.items()})

    def rewrite(self, stage: Rewrite, found: Mapping[int, list[Fault]]) -> None:
        module, requests = self.module, {}
        taken: dict[int, list[Applied]] = {}
        for id, (fault, *_) in found.items():
            function = fault.function
            if stage.only_after and not self.records[id].has_had(stage.only_after):
                continue
            if not function or function in module.lacking_graph:
                self.fail(id, NO_GRAPH)
            elif stage.remedy is not Remedy.STRUCTURE or not is_in_dead_code(module.graph, fault):
                requests[function] = stage.request(module, function)
        if not requests:
            return
        is_carrying = stage.request is carrying
        result = rewrite(
            module,
            requests,
            () if is_carrying else module.once(convergent_blocks, module),
            self.names,
        )
        for id, done in result.done.items():
            record, rule, unsafe = self.records[id], found[id][0].rule.id, None
            if done.refusal and (is_carrying or module.settings.is_shader):
                self.fail(id, done.refusal)
            if is_carrying and done.is_read and isinstance(carry := done.steps[0], Carry):
                values = listed(map(self.names.show, carry.values))
                unsafe = printable(f"it invents a value of {values} for a path that has none")
            record.note_added(done.added)
            if done.steps:
                taken[id] = _applied(done.steps, rule, record.function, unsafe)
        if taken:
            self._go_on_to(result.data, result.origins, taken)
        for id, steps in taken.items() if not stage.may_invent else ():
            self.records[id].steps[-len(steps) :] = [each._replace(unsafe=None) for each in steps]

    def _refuse_hopeless(self) -> None:
        for id, found in self.errors.local.items():
            for fault in found:
                if isinstance(fault.repair, str) and self.is_open(id):
                    self.fail(id, f"{fault.violation.message}; {fault.repair}")

    def _guard_joins(self) -> bool:
        """Those that the repair has built; and under --portable, the input's own too."""
        if not self.source.settings.is_shader or ONE_ARM in self.source.options.skipped:
            return False
        graph, reported = self.module.graph, self.errors.calling_for(Remedy.ONE_ARM, needs_all=True)
        work: dict[int, tuple[str, Callable[[Job], None]]] = {}
        for id in filter(self.is_open, self.records):
            blocks = [fault.home for fault in reported[id]] if id in reported else []
            if id not in self.errors.first:
                blocks += map(graph.block_named, self.records[id].added)
            if merges := [each for each in blocks if each and only_arm_reaching(each)]:
                work[id] = ONE_ARM, partial(add_guards, merges=merges)
        if work:
            self.edit(work)
        return bool(work)

    def _run(self, stages: Iterable[Edit | Rewrite]) -> None:
        remedies = self.errors.remedies
        for stage in stages:
            if stage.remedy not in remedies:
                continue
            if len(self.failures) == len(self.records):
                return
            if isinstance(stage, Edit) and stage.may_apply and not stage.may_apply(self.module):
                continue
            found = self.errors.calling_for(
                stage.remedy, isinstance(stage, Edit) and stage.needs_all
            )
            if not (found := {id: mine for id, mine in found.items() if self.is_open(id)}):
                continue
            if isinstance(stage, Rewrite):
                self.rewrite(stage, found)
            else:
                self.apply(stage, found)
            if stage is DECLARING:
                self.declared = self.module
            self._refuse_hopeless()
            if not (remedies := self.errors.remedies):
                return

    def repair(self) -> None:
        """Each stage runs at most once, so this ends."""
        self._refuse_hopeless()
        self._run(STAGES)
        if self._guard_joins():
            self._run(AFTER_GUARDS)
        for id, fault in self.errors.first.items():
            if self.is_open(id):
                self.fail(id, f"spvcfg found no repair for its {fault.rule.id} finding")
