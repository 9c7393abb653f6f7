"""Between the two forms of a module, and from either to bytes."""

from array import array

from spvcfg._binary.words import in_memory, in_order
from spvcfg._ir.nodes import Function, Instruction, Module, Run
from spvcfg._module import module as cfg


def lift(module: cfg.Module) -> Module:
    return Module(module.code, module.is_big_endian)


def _parts(module: Module) -> list[range | list[Instruction]]:
    """In order: the longest spans of the input that were never lifted, and the rest."""
    pieces: list[Function | Run] = [module.head]
    for function in module.functions:
        pieces += [function] if function.span else function.runs
    parts: list[range | list[Instruction]] = []
    start = stop = 0
    for piece in pieces:
        span = piece.span
        if span and span.start == stop:
            stop = span.stop
            continue
        if stop:
            parts.append(range(start, stop))
        start, stop = (span.start, span.stop) if span else (0, 0)
        if not span and isinstance(piece, Run):
            parts.append(piece.instructions)
    return [*parts, range(start, stop)] if stop else parts


def encode(module: Module) -> tuple[bytes, "array[int]"]:
    """The bytes; and for each instruction its offset in the input, or 0 if it is new.

    tests/repair/test_ir.py holds this equal to building each instruction with `construct`.
    """
    old, words, origins = module.code.words, array("I", module.header), array("I")
    for part in _parts(module):
        if isinstance(part, list):
            for instruction in part:
                words.extend(instruction.words)
                origins.append(instruction.offset)
        else:
            words.frombytes(in_memory(old[part.start : part.stop]))
            origins.frombytes(in_memory(module.offsets_in(part)))
    return in_order(words, module.is_big_endian), origins
