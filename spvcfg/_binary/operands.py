"""An instruction's operands by the grammar, as a `construct` that parses and builds.

native/operands.c follows this definition.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, BinaryIO, NamedTuple

from construct import (
    Bytes,
    Construct,
    ConstructError,
    ExprAdapter,
    GreedyBytes,
    Int32ul,
    RepeatUntil,
    StreamError,
)

from spvcfg._binary import grammar, op
from spvcfg._binary.words import decode_string, words_for_bits

# Gives the words of the earlier instruction that defines an id, or none.
Definitions = Callable[[int], Sequence[int]]

# Kinds of our own. A raw word is one that the grammar cannot account for.
RAW, CASE = "Raw", "Case"
ID_USES = frozenset({"IdResultType", "IdRef", "IdScope", "IdMemorySemantics"})
_PAIRS = {
    "PairIdRefIdRef": ("IdRef", "IdRef"),
    "PairIdRefLiteralInteger": ("IdRef", "LiteralInteger"),
    "PairCase": (CASE, "IdRef"),
}
_MERGES = (op.SelectionMerge, op.LoopMerge)

# Strings keep their terminator and padding, so that building gives the same bytes.
_String = ExprAdapter(
    RepeatUntil(lambda word, _words, _context: 0 in word, Bytes(4)),
    decoder=lambda words, _context: b"".join(words),
    encoder=lambda data, _context: [data[i : i + 4] for i in range(0, len(data), 4)],
)
_FIELDS = {
    "LiteralString": _String,
    "LiteralContextDependentNumber": GreedyBytes,
    CASE: GreedyBytes,
}


class Operand(NamedTuple):
    kind: str
    value: Any  # bytes for strings, case literals and typed numbers, else int

    @property
    def word_count(self) -> int:
        return len(self.value) // 4 if isinstance(self.value, bytes) else 1


class OperandError(ConstructError):  # type: ignore[misc]
    """The operands contradict the grammar. The message completes "OpSomething ..."."""


def bits(mask: int) -> Iterator[int]:
    while mask:
        yield mask & -mask
        mask &= mask - 1


def parameters(kind: str, value: int) -> tuple[str, ...] | None:
    """The operands that an enumerant or mask brings with it, or None if it is unknown."""
    table = grammar.ENUMS[kind]
    values = list(bits(value)) if kind in grammar.MASKS else [value]
    if not all(each in table for each in values):
        return None
    return tuple(parameter for each in values for parameter in table[each][1])


def import_name(set_id: int, definitions: Definitions) -> str:
    words = definitions(set_id)
    return decode_string(words[2:]) if words and words[0] & 0xFFFF == op.ExtInstImport else ""


def type_words(value_id: int, definitions: Definitions) -> Sequence[int]:
    words = definitions(value_id)
    opcode = words[0] & 0xFFFF if words else None
    return definitions(words[1]) if opcode in op.TYPED and opcode != op.Function else ()


def _extended_operands(set_name: str, number: int) -> tuple[str, ...] | None:
    if set_name.startswith(("NonSemantic.", "SPV_AMD_")):
        return ("IdRef*",)
    entry = grammar.EXTENDED_SETS.get(set_name, {}).get(number)
    return entry[1] if entry else None


def _wrapped_operands(opcode: int) -> tuple[str, ...] | None:
    nests = opcode in (op.SpecConstantOp, op.ExtInst, op.ExtInstWithForwardRefsKHR)
    if nests or opcode not in op.TYPED or opcode not in op.DEFINES:
        return None
    return grammar.INSTRUCTIONS[opcode][1][2:]


class _Reader:
    """Reads operands while keeping a stack of the kinds still expected."""

    def __init__(self, stream: BinaryIO, context: Any, path: str) -> None:
        self.stream, self.context, self.path = stream, context, path
        self.opcode: int = context.opcode
        self.words_left: int = context.word_count - 1
        self.definitions: Definitions = context._params.definitions
        self.operands: list[Operand] = []
        self.case_words = 0

    def take(self, kind: str) -> Any:
        field = Bytes(4 * self.case_words) if kind == CASE else _FIELDS.get(kind, Int32ul)
        try:
            value = field._parsereport(self.stream, self.context, self.path)
        except StreamError:
            raise OperandError("holds a string without a terminating zero") from None
        self.operands.append(Operand(kind, value))
        self.words_left -= self.operands[-1].word_count
        return value

    def case_pairs(self) -> str:
        """The selector's type gives the literals their width."""
        integer = type_words(self.operands[0].value, self.definitions)
        if not integer or integer[0] & 0xFFFF != op.TypeInt:
            return RAW + "*"
        self.case_words = words_for_bits(integer[2])
        return RAW + "*" if self.words_left % (self.case_words + 1) else "PairCase*"

    def followers(self, kind: str) -> tuple[str, ...] | None:
        """Read one operand, and return the kinds that it adds, or None if they are unknown."""
        if kind in _PAIRS:
            return _PAIRS[kind]
        if kind == "PairLiteralIntegerIdRef":
            return (self.case_pairs(),)
        value = self.take(kind)
        if kind == "LiteralExtInstInteger":
            return _extended_operands(import_name(self.operands[2].value, self.definitions), value)
        if kind == "LiteralSpecConstantOpInteger":
            return _wrapped_operands(value)
        if kind not in grammar.ENUMS:
            return ()
        added = parameters(kind, value)
        # Rules, not the decoder, judge a merge instruction's mask.
        if self.opcode in _MERGES and (added is None or len(added) != self.words_left):
            self.operands[-1] = Operand(RAW, value)
            return (RAW + "*",)
        return added

    def read(self) -> bool:
        """Read all that the grammar accounts for, and return whether that was everything."""
        if self.opcode not in grammar.INSTRUCTIONS:
            return False
        kinds = grammar.INSTRUCTIONS[self.opcode][1]
        required = [kind for kind in kinds if kind[-1] not in "?*"]
        if self.words_left < len(required):
            raise OperandError(f"ends before its {required[self.words_left]} operand")
        # An odd phi is a rule's business too.
        expected = ["IdRef*", *kinds[1::-1]] if self.opcode == op.Phi else list(reversed(kinds))
        while expected:
            operand = expected.pop()
            if not self.words_left:
                if operand[-1] in "?*":
                    return True
                raise OperandError(f"ends before its {operand} operand")
            if operand[-1] == "*":
                expected.append(operand)
            added = self.followers(operand.rstrip("?*"))
            if added is None:
                return False
            if operand == "LiteralExtInstInteger":
                expected.clear()
            expected.extend(reversed(added))
        if self.words_left:
            raise OperandError(f"has {self.words_left} more word(s) than its operands take")
        return True


class Operands(Construct):  # type: ignore[misc]
    """Needs `opcode` and `word_count` in its context, where it leaves `is_known`."""

    def _parse(self, stream: BinaryIO, context: Any, path: str) -> list[Operand]:
        reader = _Reader(stream, context, path)
        context.is_known = reader.read()
        while reader.words_left:
            reader.take(RAW)
        return reader.operands

    def _build(self, operands: list[Operand], stream: BinaryIO, context: Any, path: str) -> Any:
        for kind, value in operands:
            _FIELDS.get(kind, Int32ul)._build(value, stream, context, path)
        return operands
