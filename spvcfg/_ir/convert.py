"""Between the two forms of a module, and from either to bytes."""

from collections.abc import Iterator

from spvcfg._binary.words import pack, swapped
from spvcfg._cfg import module as cfg
from spvcfg._ir.nodes import Module, Run


def lift(module: cfg.Module) -> Module:
    return Module(module.code, module.is_big_endian)


def _parts(module: Module) -> Iterator[range | list[Run]]:
    """In order: the spans of the input that were never touched, and the runs of the rest."""
    yield module.head_span or [module.head]
    yield from (function.span or function.runs for function in module.functions)


def encode(module: Module) -> bytes:
    """tests/test_ir.py holds this equal to building each instruction with `construct`."""
    parts = [pack(module.header)]
    for part in _parts(module):
        if isinstance(part, list):
            words: list[int] = []
            for run in part:
                for instruction in run.instructions:
                    words += instruction.words
            parts.append(pack(words))
        elif module.code:
            parts.append(pack(module.code.words[part.start : part.stop]))
    data = b"".join(parts)
    return swapped(data) if module.is_big_endian else data


def origins(module: Module) -> list[int]:
    """For each instruction that `encode` writes, its offset in the input, or 0 if it is new."""
    found: list[int] = []
    for part in _parts(module):
        if isinstance(part, list):
            found += (instruction.offset for run in part for instruction in run.instructions)
        else:
            found += module.offsets_in(part)
    return found
