"""What was not checked"""

from collections.abc import Iterable

from spvcfg._base.options import LARGEST_WORKGROUP
from spvcfg._base.text import listed
from spvcfg._execution import workgroups
from spvcfg._module.code import Instruction
from spvcfg._module.facts import analyses
from spvcfg._module.gaps import OF_CAPS, SIMULATION_KEYS, Gap, Reason
from spvcfg._module.module import Module
from spvcfg._native import lib
from spvcfg._rules.registry import Violation, Violations, execution_rule

_MOST_NAMED = 12
_UNSEEN = "the workgroup memory of {entry} was not checked"
_PARTLY = "the workgroup memory of {entry} was only partly checked"
_UNDEFINED = "undefined values may have been missed"
_NO_PATHS = "an entry point was not checked for faults on a path"
_INSPECT = "check it by other means; `spvcfg inspect` lists the accesses"
_MEND = "mend those that are reported, and check again"
_SPLIT = "check smaller parts of the shader by themselves"
# For each reason: what was left out, why, and what to do.
_WORDS = {
    Reason.NO_WORKGROUP_SIZE: (
        _UNSEEN,
        "the host sets the workgroup size",
        "give --workgroup-size",
    ),
    Reason.TOO_LARGE: (
        _UNSEEN,
        f"the workgroup is over {LARGEST_WORKGROUP:,}, or its code or memory is past the limits",
        _SPLIT,
    ),
    Reason.TOO_MANY_ENTRY_POINTS: (
        "the workgroup memory of {entry} and of later entry points was not checked",
        "the module has too many for its size",
        "give each entry point a module of its own",
    ),
    Reason.OVER_BUDGET: (_PARTLY, "the pass ran out of its budget", _SPLIT),
    Reason.OUT_OF_BOUNDS: (_PARTLY, "an access lands outside its shared array", "mend the index"),
    Reason.UNFIT_DEFAULTS: (
        _PARTLY,
        "stores collide with the default constants, and not with others",
        "see that the defaults fit each other",
    ),
    Reason.UNMODELLED_ACCESS: (
        _PARTLY,
        "the words that an access touches could not be worked out",
        _INSPECT,
    ),
    Reason.NEEDS_CONSTANTS: (
        "{subject} was only partly checked in {entry}",
        "this has a fault with the default constants, which the host may not use",
        "see that the defaults fit each other",
    ),
    Reason.NOT_SEARCHED: (
        "{subject} was not checked in {entry}",
        "the code, the workgroup or the number of entry points is past the limits",
        _SPLIT,
    ),
    Reason.TOO_MANY_FINDINGS: (
        "some faults of {subject} in {entry} were dropped",
        "there are too many",
        _MEND,
    ),
    Reason.TOO_MANY_CAUSES: (
        "further faults of {subject} were not looked for",
        "too many others lie in front of them",
        _MEND,
    ),
    Reason.UNNAMED_CONSTANTS: (
        "the value given for {subject} may not have been used",
        "the module's specialisation constants have no names",
        "give it by its SpecId, or keep the names when you compile",
    ),
    Reason.POINTER_CHAIN: (
        "accesses through a pointer were not checked",
        "too many instructions derive it from its variable",
        "join the access chains, as spirv-opt --combine-access-chains does",
    ),
    Reason.LATE_READS: (
        "some reads of a loop's phis were not checked for portability",
        "the expression is too long",
        "try the module on the translators themselves",
    ),
    Reason.UNDEFINED_STEPS: (_UNDEFINED, "the search ran out of its budget", _SPLIT),
    Reason.UNDEFINED_USES: (_UNDEFINED, "there are too many uses of them", _MEND),
    Reason.UNDEFINED_SOURCES: (_UNDEFINED, "too many variables are undefined at one use", _MEND),
    Reason.INLINED_SIZE: (_NO_PATHS, "the code is too large once its calls are inlined", _SPLIT),
    Reason.RECURSION: (_NO_PATHS, "a call is recursive", "turn the recursion into a loop"),
    Reason.BLOCK_ORDER: (
        _NO_PATHS,
        "the merge instructions contradict the order in which the blocks run",
        "correct the merges that the other findings name",
    ),
    Reason.LEAVES: (
        _UNDEFINED,
        "a variable that is written in parts has too many to tell apart",
        "give it a value where it is declared",
    ),
    Reason.LOOPS: (
        "endless loops may have been missed",
        "the search ran out of its budget",
        _SPLIT,
    ),
    Reason.NO_GRAPH: (
        "the control flow of a function was not checked",
        "some of its branches cannot be read",
        "mend its terminators and labels; or update spvcfg, if an instruction is new",
    ),
    Reason.SHAPES_OF_INVALID: (
        "a function was not checked for portability",
        "it has an error",
        "mend the error, which `spvcfg fix` may do",
    ),
    Reason.ANALYSIS_FAILED: (
        "{subject} was not checked",
        "its analysis failed on this module",
        "run spirv-val; if that passes, this is a bug of spvcfg, so please report it",
    ),
}


def why(reason: Reason) -> str:
    return _WORDS[reason][1]


def _unset_constants(gap: Gap, module: Module) -> Iterable[int]:
    if gap.reason is Reason.NO_WORKGROUP_SIZE:
        return module.host.sizing_constants() - module.host.values.keys()
    is_relevant = gap.reason.key in SIMULATION_KEYS or gap.reason is Reason.NEEDS_CONSTANTS
    return module.host.spec_ids.keys() - module.host.values.keys() if is_relevant else ()


def _help(gap: Gap, module: Module) -> str:
    help = _WORDS[gap.reason][2]
    if not (keys := module.host.keys_of(_unset_constants(gap, module))):
        return help
    constants = f"constant{'s' * (len(keys) > 1)} {listed(keys, most=_MOST_NAMED)}"
    if gap.reason is Reason.NO_WORKGROUP_SIZE:
        return f"{help} or --spec; the size is set by the {constants}"
    return f"set the {constants} by --spec, as the host does; or {help}"


def _gaps(module: Module, rule: str) -> list[Gap]:
    """The other rules note them as they run, so this comes last."""
    if analyses(module.options) & lib.CFG_RACES:
        workgroups.note_gaps(module)
    for cap, reason in OF_CAPS.items():
        if at := lib.cfg_cap_reached_at(module.facts, cap):
            module.note_gap(reason, at)
    for name in module.host.unmatched_names(module.options.spec):
        module.note_gap(Reason.UNNAMED_CONSTANTS, subject=name)
    # A gap in the proof already asks for the constants.
    told = Reason.NEEDS_CONSTANTS if module.simulation > lib.CFG_SIMULATED else None
    return [each for each in module.gaps if each.reason is not told]


@execution_rule(_gaps, "spvcfg's manual, What was not checked", repair="there may be nothing wrong")
def not_checked(gap: Gap, module: Module) -> Violations:
    """Each selected rule could examine all that it was given.

    A file, variant, entry point or access that was left out may hold any fault, so silence about it
    would mislead. The finding says what was left out, why, and what to give. The commonest cause is
    a workgroup size that the host sets, for which the module holds only a placeholder.

    Example:
          OpEntryPoint GLCompute %main "main" %id %tile
        - OpExecutionMode %main LocalSize 1 1 1
        + OpExecutionMode %main LocalSize 64 1 1
          OpDecorate %id BuiltIn LocalInvocationIndex
          %input = OpTypePointer Input %int  %id = OpVariable %input Input
          %size = OpConstant %int 64  %array = OpTypeArray %int %size
          %shared = OpTypePointer Workgroup %array  %tile = OpVariable %shared Workgroup
          %word = OpTypePointer Workgroup %int
          %entry = OpLabel  %lane = OpLoad %int %id
          %own = OpAccessChain %word %tile %lane  OpStore %own %lane  OpReturn
    """
    code = module.code
    entry = Instruction(code, gap.entry) if gap.entry else None
    own = Instruction(code, gap.at) if gap.at else None
    at = own or (entry and code.definition(entry.entry_function)) or code.around(code.offsets[0])
    what = _WORDS[gap.reason][0].format(entry=entry and entry.string(3), subject=gap.subject)
    yield Violation(
        f"{what}, since {why(gap.reason)}",
        at,
        "not checked",
        _help(gap, module),
        tolerated=True,
        group=gap.entry if gap.reason.key in SIMULATION_KEYS else None,
        mark=[gap.reason.key, *filter(None, [gap.subject, own])],
    )
