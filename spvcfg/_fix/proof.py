"""Proves that a module after a repair does what it did before. It knows nothing of the repair.

native/proof/prover.h has the argument for the functions. What stands outside them is compared here.
"""

from collections.abc import Collection, Iterator, Mapping
from itertools import chain, pairwise
from typing import Any, NamedTuple

from spvcfg._binary import op
from spvcfg._binary.enums import Decoration
from spvcfg._binary.words import HEADER_WORDS
from spvcfg._module.code import Code
from spvcfg._module.facts import items
from spvcfg._module.module import Module
from spvcfg._native import lib

Words = tuple[int, ...]
_DECORATING = {op.Decorate, op.DecorateId, op.DecorateString}
_DECORATING |= {op.MemberDecorate, op.MemberDecorateString}
_WITHOUT_EFFECT = (op.Name, op.MemberName, op.Line, op.NoLine, op.FunctionEnd)
# What a repair may declare, each with the place of its result.
_PLAIN = {op.TypeBool: 1, op.TypeInt: 1, op.Undef: 2}
_PLAIN |= dict.fromkeys((op.Constant, op.ConstantTrue, op.ConstantFalse), 2)
_NON_UNIFORM = (op.Decorate, Decoration.NonUniform)
_OF_THE_VALUE = {(op.Decorate, Decoration.RelaxedPrecision), _NON_UNIFORM}


class Admitted(NamedTuple):
    """What the report of a repair owns up to."""

    inventions: Collection[tuple[int, int]] = ()  # an id, and a `cfg_admission` about it
    undecorated: Collection[int] = ()  # undefined ids that lose their decorations
    non_uniform: Collection[int] = ()  # ids that gain NonUniform
    has_features: bool = False  # it adds capabilities or extensions


def _outside_functions(code: Code) -> list[range]:
    rows = (code.facts.functions[number] for number in range(code.facts.function_count))
    cuts = [HEADER_WORDS, *chain.from_iterable((row.start, row.end) for row in rows)]
    return [*map(range, cuts[::2], [*cuts[1::2], len(code.words)])]


def _instructions(code: Code, span: range) -> Iterator[Words]:
    words, first = tuple(code.words[span.start : span.stop]), code.ordinal(span.start)
    starts = [at - span.start for at in code.offsets[first : code.ordinal(span.stop - 1) + 1]]
    return (words[a:b] for a, b in pairwise([*starts, len(words)]))


class _Outside:
    """A module's declarations, without those that are new and plain; and its decorations."""

    def __init__(self, code: Code, spans: list[range], old_bound: int) -> None:
        self.decorations: dict[int, set[Words]] = {}
        self.features = set[Words]()
        parts, groups = [list[Words]() for _ in spans], list[Words]()
        for part, span in zip(parts, spans, strict=True):
            for words in _instructions(code, span) if span else ():
                opcode = words[0] & 0xFFFF
                if opcode == op.GroupDecorate:
                    groups.append(words)
                elif opcode in _DECORATING:
                    self.decorations.setdefault(words[1], set()).add((opcode, *words[2:]))
                elif opcode in (op.Capability, op.Extension):
                    self.features.add(words)
                elif opcode in _PLAIN and words[_PLAIN[opcode]] >= old_bound:
                    continue
                elif opcode not in _WITHOUT_EFFECT:
                    part.append(words)
        for _, group, *targets in groups:
            for target in targets:
                self.of(target).update(self.of(group))
        self.declarations = parts[0], sorted(chain.from_iterable(parts[1:]))

    def of(self, id: int) -> set[Words]:
        return self.decorations.setdefault(id, set())


def _adds_nothing(id: int, code: Code, new: _Outside) -> bool:
    """For a new id that stands in for no old one where code can run."""
    found, mine = code.definition(id), new.of(id)
    if not mine or not found:
        return not mine
    if found.opcode != op.Phi:
        # A constant or a test of a flag must be exact. Any other is a copy in dead code.
        return found.opcode not in (*_PLAIN, op.UGreaterThanEqual, op.Bitcast, op.Label)
    values = ((value, code.definition(value)) for value, _ in found.pairs)
    return mine <= _OF_THE_VALUE and all(
        mine <= new.of(value) for value, each in values if not each or each.opcode != op.Undef
    )


def _is_same_outside(
    before: Code, after: Code, stand_ins: Mapping[int, int], admitted: Admitted
) -> bool:
    spans = [_outside_functions(code) for code in (before, after)]
    if before.words[:3] != after.words[:3] or len(spans[0]) != len(spans[1]):
        return False
    if not stand_ins and all(
        before.words[a.start : a.stop] == after.words[b.start : b.stop]
        for a, b in zip(*spans, strict=True)
    ):
        return True
    old, new = _Outside(before, spans[0], before.bound), _Outside(after, spans[1], before.bound)
    has_features = old.features == new.features or (
        admitted.has_features and old.features < new.features
    )
    if old.declarations != new.declarations or not has_features:
        return False
    concerned = (id for id, original in stand_ins.items() if original in old.decorations)
    for id in {*old.decorations, *new.decorations, *concerned}:
        now = after.definition(id)
        if id in stand_ins:
            wanted = old.of(stand_ins[id])
            is_right = new.of(id) == (
                wanted & _OF_THE_VALUE if now and now.opcode == op.Phi else wanted
            )
        elif id >= before.bound:
            is_right = _adds_nothing(id, after, new)
        else:
            is_gone = not now and (bool(before.definition(id)) or id in admitted.undecorated)
            added = {_NON_UNIFORM} if id in admitted.non_uniform else set()
            is_right = is_gone or new.of(id) == old.of(id) | added
        if not is_right:
            return False
    return True


def unproved(before: Module, after: Module, admitted: Admitted) -> dict[int, int]:
    """The functions that may have changed, each with the label at which the proof fails, or 0.

    The key 0 stands for what is outside them.
    """
    flat: Any = [*chain.from_iterable(admitted.inventions)]
    proof: Any = lib.cfg_prove(before.facts, after.facts, flat, len(admitted.inventions))
    if not proof:
        raise MemoryError
    try:
        failures, stand_ins = (
            dict(zip(pairs[::2], pairs[1::2], strict=True))
            for pairs in (items(proof.unproved), items(proof.stand_ins))
        )
    finally:
        lib.cfg_free_proof(proof)
    is_same = _is_same_outside(before.code, after.code, stand_ins, admitted)
    return failures if is_same else failures | {0: 0}
