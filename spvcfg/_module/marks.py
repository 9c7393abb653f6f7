"""What a baseline knows a fault by: its code, without the comments and however it is spaced."""

import re
from collections.abc import Iterable, Iterator

from spvcfg._base.options import Identity
from spvcfg._base.text import unicode_only
from spvcfg._module.code import Instruction
from spvcfg._module.module import Module
from spvcfg._module.source_lines import Sources

JOINT = " / "  # between the parts of a mark
_LONGEST_NAME = 160
_START = re.compile(r"(?:\s?\S){0,160}")
# A line may also start inside a comment, or end inside one.
_COMMENT = re.compile(r'("(?:[^"\\]|\\.)*")|//.*|/\*.*?(?:\*/|$)|^(?:(?!/[*/]|").)*?\*/(?!\*)')


def code_in(line: str) -> str:
    words = _COMMENT.sub(lambda found: found[1] or " ", line).split()
    return "".join(_START.findall(" ".join(words))[:1])


def mark_of(module: Module, part: Instruction | str | None) -> str:
    """For an instruction, its line of source; or its opcode, where there is no source to quote."""
    if not isinstance(part, Instruction):
        return part or ""
    is_assembly = module.line_of(part.offset)
    source = None if is_assembly else module.once(Sources, module.code).of(part)
    opcode = part.name if part.name.startswith("Op") else ""
    return (source and source.text and code_in(source.text)) or opcode


def joined_mark(module: Module, parts: Iterable[Instruction | str | None]) -> str:
    return JOINT.join(mark_of(module, each) for each in parts)


def function_mark(name: str | None) -> str:
    return unicode_only((name or "")[:_LONGEST_NAME])


def unspaced(mark: str) -> str:
    return unicode_only("".join(mark.split()))


def identity(rule: str, function: str | None, mark: str) -> Identity:
    return rule, function_mark(function), unspaced(mark)


def readings(stored: str, is_pair: bool) -> Iterator[str]:
    """Earlier baselines hold whole lines. A division looks like the joint of a race's two lines."""
    if not is_pair:
        yield unspaced(code_in(stored))
    for joint in re.finditer(f"(?={JOINT})", stored) if is_pair else ():
        lines = stored[: joint.start()], stored[joint.start() + len(JOINT) :]
        yield unspaced(JOINT.join(map(code_in, lines)))
