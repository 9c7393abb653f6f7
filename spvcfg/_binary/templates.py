"""Assembly text, without decoding an instruction that differs from an earlier one only in its ids.

Where the ids are, and how the other words read, follows from those words and from at most one type
or import. So `construct` decodes the first of each form, and its text is a template for the others.
"""

from collections.abc import Callable, Hashable, Sequence
from operator import itemgetter
from typing import TYPE_CHECKING, Any

from spvcfg._binary import op

if TYPE_CHECKING:
    from spvcfg._binary.operands import Definitions

_LONGEST, _MOST_TEMPLATES = 64, 4096
# Each with the position of the operand whose definition says how its literals read.
_DEPENDENT = {op.Constant: 1, op.SpecConstant: 1, op.Switch: 1}
_DEPENDENT |= {op.ExtInst: 3, op.ExtInstWithForwardRefsKHR: 3}


class _Layout:
    """`ids` are positions, in the order of the text. The first word counts as a literal."""

    def __init__(self, ids: list[int], length: int) -> None:
        self.ids = ids
        self.literals_of = itemgetter(*(each for each in range(length) if each not in ids))
        self.ids_of: Callable[[Sequence[int]], Any] = (
            itemgetter(*ids) if len(ids) > 1 else lambda words: (words[ids[0]],) if ids else ()
        )


_LAYOUTS: dict[int, _Layout] = {}  # the first that was seen, by first word
_TEMPLATES: dict[Hashable, tuple[str, str]] = {}  # by form: one for names, and one for numbers


def _form(words: Sequence[int], layout: _Layout, definitions: "Definitions") -> Hashable:
    literals: Hashable = layout.literals_of(words)
    if (opcode := words[0] & 0xFFFF) not in _DEPENDENT:
        return literals
    selector, found = 0, definitions(words[_DEPENDENT[opcode]])
    if opcode == op.Switch and found:
        selector, found = found[0], definitions(found[1])
    return literals, selector, *found[:1], *found[2:_LONGEST]


def _decoded_text(
    words: Sequence[int], definitions: "Definitions", name: Callable[[int], str], is_stored: bool
) -> str:
    from spvcfg._binary import codec, layout, syntax

    decoded = codec.parse_instruction(words, 0, definitions)
    kinds = [operand.kind for operand in decoded.operands]
    if "LiteralString" in kinds and is_stored:
        return syntax.storable_text(decoded, words, definitions, name)
    if "LiteralString" not in kinds and len(words) <= _LONGEST:
        ids = [kinds.index("IdResult") + 1] if decoded.result_id else []
        ids += layout.use_offsets(decoded)
        known = _LAYOUTS.setdefault(words[0], _Layout(ids, len(words)))
        if known.ids == ids:
            if len(_TEMPLATES) >= _MOST_TEMPLATES:
                _TEMPLATES.clear()
            text = syntax.instruction_text(decoded, definitions, lambda id: "%s")
            _TEMPLATES[_form(words, known, definitions)] = text, text.replace("%s", "%%%d")
    return syntax.instruction_text(decoded, definitions, name)


def assembly_text(
    words: Sequence[int],
    definitions: "Definitions",
    name: Callable[[int], str] | None,
    is_stored: bool = False,
) -> str:
    """Without `name`, ids are numbers. See `syntax.storable_text` for text that is stored."""
    layout = _LAYOUTS.get(words[0])
    if not layout or not (templates := _TEMPLATES.get(_form(words, layout, definitions))):
        return _decoded_text(words, definitions, name or "%{}".format, is_stored)
    ids: tuple[int, ...] = layout.ids_of(words)
    return templates[0] % tuple(map(name, ids)) if name else templates[1] % ids
