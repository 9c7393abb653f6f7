"""Between the two forms of a module, and from either to bytes."""

from collections.abc import Iterator

from spvcfg._binary.words import pack, swapped
from spvcfg._ir.nodes import Instruction, Module
from spvcfg._module import module as cfg

_WORTH_A_COPY = 32  # words, as bytes


def lift(module: cfg.Module) -> Module:
    return Module(module.code, module.is_big_endian)


def _parts(module: Module) -> Iterator[range | list[Instruction]]:
    """In order: the spans of the input that were never lifted, and the instructions of the rest."""
    yield module.head.span or module.head.instructions
    for function in module.functions:
        if function.span:
            yield function.span
        else:
            yield from [run.span or run.instructions for run in function.runs]


def encode(module: Module) -> bytes:
    """tests/test_ir.py holds this equal to building each instruction with `construct`."""
    old = module.code.words
    words, parts = list(module.header), list[bytes]()
    for part in _parts(module):
        if isinstance(part, list):
            for instruction in part:
                words += instruction.words
        elif len(part) < _WORTH_A_COPY:
            words += old[part.start : part.stop]
        else:
            parts += pack(words), pack(old[part.start : part.stop])
            words = []
    data = b"".join([*parts, pack(words)])
    return swapped(data) if module.is_big_endian else data


def origins(module: Module) -> list[int]:
    """For each instruction that `encode` writes, its offset in the input, or 0 if it is new."""
    found: list[int] = []
    for part in _parts(module):
        found += [i.offset for i in part] if isinstance(part, list) else module.offsets_in(part)
    return found
