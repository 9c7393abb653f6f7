"""After a step, removes what depended on the things that it removed.

So a step keeps the types right, and the predicate need only watch control flow.
"""

from spvcfg._binary import op
from spvcfg._binary.named_operands import MERGES
from spvcfg._ir.nodes import Instruction, make
from spvcfg._ir.rewriter import Rewriter
from spvcfg._module import indexes
from spvcfg._module.module import Module

SHAPING = {op.Label, *MERGES, *op.TERMINATOR}


def _drop_newly_dead(rewriter: Rewriter, now: Module) -> None:
    """A fault must not move into dead code, where the rules are different."""
    dead = (block.id for block in now.graph.blocks if not block.is_structurally_reachable)
    olds = filter(None, map(rewriter.source.graph.block_named, dead))
    rewriter.detach_blocks(rewriter.block(old.id) for old in olds if old.is_structurally_reachable)
    rewriter.mend_phis()


def _without_interface(entry: Instruction, id: int) -> Instruction:
    first = entry.ids[1]
    words = (*entry.words[1:first], *(word for word in entry.words[first:] if word != id))
    return make(entry.opcode, *words)


def _drop_dangling(rewriter: Rewriter, now: Module) -> None:
    code = rewriter.source.code
    missing = (use.id for use in now.subjects(indexes.EARLY_USES) if not use.definition)
    gone, going = list(dict.fromkeys(filter(code.definition, missing))), dict[Instruction, None]()
    for id in gone:
        for user in rewriter.users(id):
            if user.opcode in SHAPING or user.opcode == op.Phi:
                kind = code.type_of(id)
                if kind and kind.result_id:
                    values = set(user.ids).difference(user.label_positions)
                    lost = [position for position in values if user.words[position] == id]
                    rewriter.set_words(
                        user, dict.fromkeys(lost, rewriter.undefined(kind.result_id))
                    )
            elif user.opcode == op.EntryPoint and user.entry_function != id:
                rewriter.replace(user, _without_interface(user, id))
            elif user not in going:
                going[user] = None
                gone += filter(None, [user.result_id])
    rewriter.detach(*going)


def tidied(rewriter: Rewriter) -> Module:
    now = rewriter.reopen()
    for tidy in (_drop_newly_dead, _drop_dangling):
        changes = len(rewriter)
        tidy(rewriter, now)
        now = rewriter.reopen() if len(rewriter) > changes else now
    return now
