"""What happens to a value's decorations when a repair gives the value a second id.

A copy of the defining instruction takes them all. A phi takes only those that describe the value
itself: the rest describe an operation, a variable, a type or a function, or make a promise that a
join may not keep. tests/test_decorations.py holds this against spirv-val, for every decoration.
"""

from collections.abc import Iterator, Mapping

from spvcfg._binary import op
from spvcfg._binary.enums import Decoration
from spvcfg._ir.nodes import Instruction, make
from spvcfg._ir.rewriter import Rewriter

OF_THE_VALUE = (Decoration.RelaxedPrecision, Decoration.NonUniform)
# In a shader, only OpStore may use such a result, so it cannot pass through a phi.
BARRING_A_PHI = (Decoration.FPRoundingMode,)


def _direct(rewriter: Rewriter, id: int) -> Iterator[Instruction]:
    """With a group's decorations in place of the group."""
    for each in rewriter.decorations(id):
        is_group = each.opcode == op.GroupDecorate
        found = rewriter.decorations(each.group) if is_group else [each]
        yield from (each for each in found if each.opcode != op.GroupDecorate)


def bars_a_phi(rewriter: Rewriter, id: int) -> bool:
    is_shader = rewriter.source.settings.is_shader
    return is_shader and any(each.decoration in BARRING_A_PHI for each in _direct(rewriter, id))


def _retargeted(decoration: Instruction, target: int) -> Instruction:
    if decoration.opcode == op.GroupDecorate:
        return make(op.GroupDecorate, decoration.group, target)
    return Instruction((decoration.words[0], target, *decoration.words[2:]), decoration.ids)


def decorate_copies(rewriter: Rewriter, originals: Mapping[int, int]) -> None:
    """`originals` has each new id with the one that it stands for."""
    pairs = originals.items()
    rewriter.decorate(
        [_retargeted(d, new) for new, old in pairs for d in rewriter.decorations(old)]
    )


def decorate_phis(rewriter: Rewriter, originals: Mapping[int, int]) -> None:
    found = ((new, each) for new, old in originals.items() for each in _direct(rewriter, old))
    kept = {(new, d.decoration): d for new, d in found if d.decoration in OF_THE_VALUE}
    rewriter.decorate([_retargeted(each, new) for (new, _), each in kept.items()])
