"""The steps of a repair, as data. Every `int` in a step is an id, or 0 for none.

A step's subject comes first. `sentences.py` words steps, and `_advice` reads them.
"""

from enum import Enum
from typing import NamedTuple

from spvcfg._report.findings import Ref

Ids = tuple[int, ...]


class Declare(NamedTuple):
    """If `split_from` is a block, its branch has moved to the new `header`."""

    split_from: int
    header: int
    construct: str
    merge: int
    continue_target: int


class Redeclare(NamedTuple):
    header: int
    construct: str
    is_continue_target: bool
    old: int
    new: int


class Undeclare(NamedTuple):
    header: int
    is_loop: bool


class Wrap(NamedTuple):
    """A switch with only a default, so that the code inside can break to `merge`."""

    header: int
    merge: int


class Forward(NamedTuple):
    """A new block that only branches on; without a target, it is unreachable."""

    sources: Ids
    target: int
    block: int
    has_phis: bool
    splits_edge: bool


class Route(NamedTuple):
    """A new block that gathers branches and tests a flag. Each route is sources and a target."""

    routes: tuple[tuple[Ids, int], ...]
    block: int
    has_phis: bool


class Dispatch(NamedTuple):
    """One header for an irreducible loop."""

    entries: Ids
    header: int


class Carry(NamedTuple):
    """Brings values to their uses, by new phis in some blocks and by copies of definitions."""

    values: Ids
    phi_blocks: Ids
    phis: Ids
    copies: Ids


class Change(Enum):
    """The repairs that need no new structure, each with the sentence for its operands."""

    DROP_FUNCTION_END = "remove an OpFunctionEnd that ends no function"
    END_FUNCTION = "end {} with OpFunctionEnd"
    HOIST_PARAMETERS = "move the parameter {} ahead of the first label"
    DECLARE_FIRST = "move the function's declaration ahead of those with a body"
    INTO_ENTRY = "move {} from before the entry block into it"
    LABEL_ENTRY = "open the function's first block with a label, {}"
    NEW_ENTRY = "start the function with a new block, {}, since a branch goes to {}"
    DROP_STRAYS = "remove {} after the {} that ends {}, which can never run"
    KEEP_STRAYS = "put {} after the {} that ends {} in unreachable code, at {}"
    END_WITH_BRANCH = "end {} with a branch to {}"
    END_WITH = "end {} with {}"
    DROP_REPLACED_MERGE = "remove the {} to {} in {}, which a later one replaces"
    DROP_UNFIT_MERGE = "remove the {} to {} in {}, which cannot precede {}"
    DROP_DANGLING_MERGE = "remove the {} of {}, which names no block of the function"
    DROP_DEAD_MERGE = "remove the {} of {}, which nothing leads to"
    DROP_KERNEL_MERGE = "remove the {} of {}, which a kernel does not need"
    SPLIT_HEADER = "move the {} of the loop header {} to a new block, {}"
    LOWER_MERGE = "move the {} of {} down, to just before its branch"
    RAISE_MERGE = "move the {} of {} up, to just before its branch"
    HOIST_VARIABLE = "move the variable {} to the start of the entry block"
    HOIST_AND_STORE = f"{HOIST_VARIABLE}, and store its initial value where it stood"
    HOIST_PHIS = "move the phi {} to the start of {}"
    UNDEFINE_PHI = "make the phi {} of the entry block undefined"
    AFTER_DOMINATOR = "move {} after {}, which dominates {}"
    HEADER_FIRST = "move the unreachable loop's header {} ahead of its continue target {}"
    DEAD_BLOCKS_LAST = "move the unreachable blocks to the end, after the values that they use"
    SELECTOR_FIRST = "move {} ahead of {}, which switches on its value"
    HOIST_DEFINITION = "move the definition of {} ahead of its use"
    DROP_ANNOTATION = "remove the {} of {}, which is never defined"
    CUT_CONTROLS = "cut the controls of the {} of {}, which are only hints, down to {}"
    DROP_HINT = "remove the {} of {}, a hint that describes no loop"
    HALVE_WEIGHTS = "halve the weights of the OpBranchConditional of {}"
    DROP_WEIGHTS = "remove the weights of the OpBranchConditional of {}"
    DROP_REPEATED_CASES = "remove the repeated pairs from the OpSwitch of {}"
    ORDER_CASES = (
        "list the cases of the switch at {} as {}, "
        "so that each comes right before the one it falls into"
    )
    GATHER_CASES = "list the cases of the switch at {} as {}, so that equal labels are together"
    DROP_DEAD_RETURN = "replace the {} of {}, which never runs, with OpUnreachable"
    RETURN_UNDEFINED = "make the {} of {} return an undefined value"
    BRANCH_ONCE = "replace the {} of {}, which goes only to {}, with OpBranch"
    BRANCH_ONCE_UNMERGED = f"{BRANCH_ONCE}, and remove its OpSelectionMerge"
    DROP_DEFAULT_CASES = "remove the literals that the switch at {} lists for its default's target"
    CAST_SELECTOR = "let the switch at {} select by {} as a signed integer"
    END_DEAD_BLOCK = "end {}, which nothing leads to, with OpUnreachable"
    CLOSE_LOOP = "make the unreachable {} branch back to its loop's header, {}"
    NEST_LOOPS = "nest the loops that share the header {}: let {} go back to a new outer header, {}"
    GUARD_ARM = (
        "lead the branch from {} to {} through {}, which has an edge to {} that is never taken"
    )
    FORWARD_PAIRS = "give the phi {} its value for {} from {}, which branches there now"
    JOIN_PAIRS = "give the phi {} its value for {} from {}, by a new phi there"
    PICK_PAIR = "keep the first of the values that the phi {} has for {}"
    DROP_SECOND_PAIR = "remove the second pair for {} from the phi {}"
    DROP_STALE_PAIR = "remove the pair for {}, which does not branch there, from the phi {}"
    RENAME_PARENT = "change the parent {} of the phi {} to {}, which branches there now"
    ADD_PAIRS = "give the phi {} an undefined value for {}"
    DROP_POINTER_PHI = "remove the phi {}, and use {}, the only pointer that it can be"
    ADD_NON_UNIFORM = "decorate {} with NonUniform"
    DECLARE_FEATURE = "declare {}"
    FOLD_BRANCH = "make {} go straight to {}, where its constant always sends it"
    EMPTY_BLOCK = "empty the unreachable {}, which a header names"
    DROP_BLOCKS = "remove {} that can never run: {}"


class Local(NamedTuple):
    """An operand is an id, several ids, or words such as an opcode's name."""

    change: Change
    operands: tuple[int | Ids | str, ...]


Step = Declare | Redeclare | Undeclare | Wrap | Forward | Route | Dispatch | Carry | Local


class Applied(NamedTuple):
    """`rule` is the finding that it answers, or None if it prunes. `unsafe` is the reason why."""

    step: Step
    rule: str | None
    function: Ref | None
    unsafe: str | None


def ids_in(step: tuple[object, ...]) -> list[int]:
    found = []
    for field in step:
        if type(field) is int:
            if field:
                found.append(field)
        elif isinstance(field, tuple):
            found += ids_in(field)
    return found
