"""What a module declares about itself: version, capabilities, entry points and linkage."""

from functools import lru_cache
from typing import NamedTuple

from spvcfg._base.caching import cached_property
from spvcfg._binary import grammar, op
from spvcfg._binary.names import UNKNOWN, enumerant
from spvcfg._module.code import Code, Instruction
from spvcfg._native import lib

_CAPABILITIES = op.Capability, op.ConditionalCapabilityINTEL  # each ends with the capability


@lru_cache(maxsize=1024)
def _with_implied(values: tuple[int, ...]) -> frozenset[str]:
    names = [enumerant("Capability", value) for value in set(values)]
    for name in names:
        names += grammar.IMPLIED_CAPABILITIES.get(name, ())
    return frozenset(names)


class EntryPoint(NamedTuple):
    instruction: Instruction
    model: str
    function_id: int


class Settings:
    def __init__(self, code: Code) -> None:
        self._code = code
        self.version = code.words[1] >> 16, code.words[1] >> 8 & 0xFF

    def take_over(self, alike: "Settings") -> None:
        """From a module with the same settings."""
        self.capabilities, self.is_shader = alike.capabilities, alike.is_shader
        self.addressing_model = alike.addressing_model
        if not alike.reconverging:
            self.reconverging = []

    def _all(self, opcode: int) -> list[Instruction]:
        return [setting for setting in self._code.settings if setting.opcode == opcode]

    @cached_property
    def capabilities(self) -> frozenset[str]:
        words, offsets = self._code.words, self._code.index(lib.CFG_SETTINGS)
        ends = [at + (words[at] >> 16) for at in offsets if words[at] & 0xFFFF in _CAPABILITIES]
        return _with_implied(tuple([words[end - 1] for end in ends]))

    def may_have(self, *capabilities: str) -> bool:
        """Whether any of these is declared, or might be implied by one newer than the grammar."""
        return not self.capabilities.isdisjoint((*capabilities, UNKNOWN))

    @cached_property
    def is_shader(self) -> bool:
        return self._code.facts.declares_shader or "Shader" in self.capabilities

    @cached_property
    def extensions(self) -> frozenset[str]:
        return frozenset(extension.string(1) for extension in self._all(op.Extension))

    @cached_property
    def addressing_model(self) -> str | None:
        models = self._all(op.MemoryModel)
        return enumerant("AddressingModel", models[0].words[1]) if models else None

    @cached_property
    def entry_points(self) -> list[EntryPoint]:
        return [
            EntryPoint(
                entry, enumerant("ExecutionModel", entry.execution_model), entry.entry_function
            )
            for entry in self._all(op.EntryPoint)
        ]

    @cached_property
    def entry_point_of(self) -> dict[int, EntryPoint]:
        return {entry.function_id: entry for entry in reversed(self.entry_points)}

    @cached_property
    def reconverging(self) -> list[EntryPoint]:
        ids = {
            mode.target
            for mode in self._all(op.ExecutionMode)
            if enumerant("ExecutionMode", mode.mode) == "MaximallyReconvergesKHR"
        }
        return [entry for entry in self.entry_points if entry.function_id in ids] if ids else []

    @cached_property
    def imports(self) -> dict[int, Instruction]:
        """The ids with Import linkage, each with the decoration that says so."""
        linkage = self._code.listed_in(lib.CFG_LINKAGE)
        imports = {
            decoration.target: decoration
            for decoration in linkage
            if decoration.opcode == op.Decorate
            and enumerant("LinkageType", decoration.words[-1]) == "Import"
        }
        for group in linkage:
            if group.opcode == op.GroupDecorate and group.group in imports:
                imports.update(dict.fromkeys(group.group_targets, group))
        return imports
