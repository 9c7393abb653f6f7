"""A module's specialisation constants, and the values that the host gives them."""

import struct
from collections.abc import Iterable, Mapping, Sequence, Set
from typing import Any

from spvcfg._base.caching import cached_property
from spvcfg._base.errors import Error
from spvcfg._binary import op
from spvcfg._binary.enums import BuiltIn, Decoration, ExecutionMode
from spvcfg._module.code import Code, Instruction
from spvcfg._module.facts import require_memory
from spvcfg._native import ffi, lib

FLOAT_FORMATS = {16: "<e", 32: "<f", 64: "<d"}
_SETTABLE = (op.SpecConstantTrue, op.SpecConstantFalse, op.SpecConstant)
_TRUTHS = {"true": 1, "false": 0, "1": 1, "0": 0}


def _bits(text: str, kind: Instruction) -> int:
    """Raises ValueError, KeyError or OverflowError if the type has no such value."""
    if kind.opcode == op.TypeBool:
        return _TRUTHS[text.lower()]
    if kind.opcode == op.TypeFloat:
        return int.from_bytes(struct.pack(FLOAT_FORMATS[kind.width], float(text)), "little")
    value = int(text.rstrip("uU"), 16 if text.lower().startswith("0x") else 10)
    width = min(kind.width, 64)
    if not -(1 << width >> 1) * bool(kind.signedness) <= value < 1 << width:
        raise OverflowError
    return value % (1 << width)


def _described(kind: Instruction) -> str:
    if kind.opcode != op.TypeInt:
        return "true or false" if kind.opcode == op.TypeBool else "a number"
    return f"{'a signed' if kind.signedness else 'an unsigned'} integer of {kind.width} bits"


def plain_key(key: str) -> str:
    """A SpecId without its leading zeros, or a name as it is."""
    return key.lstrip("0") or "0" if key.isdigit() else key


def specialisations(values: Mapping[int, int]) -> Any:
    return ffi.new("cfg_specialisation[]", list(values.items()))


class Host:
    def __init__(self, code: Code) -> None:
        self._code = code
        self.values: dict[int, int] = {}  # the bits that are given, by the constant's id

    @cached_property
    def spec_ids(self) -> dict[int, int]:
        """By the constant's id. Several may share one, and the host sets them together."""
        words, settable = self._code.words, {i.result for i in self._code.with_opcodes(_SETTABLE)}
        return {
            words[at + 1]: words[at + 3]
            for at in (self._code.offsets_with([op.Decorate]) if settable else ())
            if words[at + 2] == Decoration.SpecId and words[at + 1] in settable
        }

    @cached_property
    def _by_key(self) -> dict[str, int]:
        names = self._code.names
        named = {names[id]: number for id, number in self.spec_ids.items() if id in names}
        return named | {str(number): number for number in self.spec_ids.values()}

    @property
    def keys(self) -> tuple[str, ...]:
        return tuple(self._by_key)

    def keys_of(self, constants: Iterable[int]) -> list[str]:
        """As `--spec` would give them: by name if they have one, in the order of their SpecIds."""
        preferred = {number: key for key, number in reversed(self._by_key.items())}
        return [preferred[number] for number in sorted({self.spec_ids[id] for id in constants})]

    def unmatched_names(self, spec: Sequence[tuple[str, str]]) -> list[str]:
        """Those that may be meant for one of its constants, whose names are stripped."""
        names = [key for key, _ in spec if not key.isdigit()]
        is_stripped = names and self.spec_ids and self.spec_ids.keys().isdisjoint(self._code.names)
        return names if is_stripped and self.spec_ids.keys() - self.values.keys() else []

    def sizing_constants(self) -> Set[int]:
        """Those with a SpecId that a workgroup size is computed from."""
        sizes = [id for id, each in self._code.built_ins.items() if each == BuiltIn.WorkgroupSize]
        modes = (each for each in self._code.settings if each.opcode == op.ExecutionModeId)
        sizes += (id for i in modes if i.mode == ExecutionMode.LocalSizeId for id in i.words[3:])
        return {each for id in sizes for each in self.settable_in(id)}

    def setting_of(self, constant: int) -> str:
        (key,), found = self.keys_of([constant]), self._code.definition(constant)
        default = (
            found.literal
            if found and found.opcode == op.SpecConstant
            else int(bool(found and found.opcode == op.SpecConstantTrue))
        )
        return f"{'constant ' * key.isdigit()}{key} = {self.values.get(constant, default)}"

    def settable_in(self, constant: int) -> set[int]:
        """The constants with a SpecId that another is computed from."""
        seen = [constant]
        for each in filter(None, map(self._code.definition, seen)):
            is_derived = each.opcode in (op.SpecConstantOp, op.SpecConstantComposite)
            seen += {use.id for use in each.uses[1:] if is_derived and len(seen) < 256}.difference(
                seen
            )
        return self.spec_ids.keys() & seen

    def set(self, spec: Sequence[tuple[str, str]]) -> None:
        for key, text in spec:
            wanted = self._by_key.get(plain_key(key))
            for id in (id for id, number in self.spec_ids.items() if number == wanted):
                kind = self._code.type_of(id)
                if not kind or kind.opcode not in (op.TypeBool, op.TypeInt, op.TypeFloat):
                    continue
                try:
                    self.values[id] = _bits(text, kind)
                except (ValueError, KeyError, OverflowError):
                    raise Error(f"the constant {key} is {_described(kind)}, not {text}") from None
        if self.values:
            lib.cfg_specialise(self._code.facts, specialisations(self.values), len(self.values))
            require_memory(self._code.facts)
