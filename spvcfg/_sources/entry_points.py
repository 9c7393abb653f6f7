"""Entry points that an HLSL or Slang source marks, and that none of its variants would check."""

import re
from collections.abc import Iterator

from spvcfg._sources.builds import Build

_COMMENT = re.compile(r"//[^\n]*|/\*.*?(?:\*/|\Z)", re.S)
_MARKED = re.compile(
    r"\[\s*(numthreads|shader)\s*\([^\]]{0,200}\](?:\s*\[[^\]]{0,200}\]+){0,8}"
    r"[\w\s<>,]{1,80}?\b(\w+)\s*\("
)
_PIXEL = re.compile(r"\b(\w+)\s*\([^()]{0,2000}\)\s*:\s*SV_(?:Target|Position)", re.I)
_PART = re.compile(r"^[ \t]*implementing\s+[\w\"./-]+\s*;", re.M)


def is_part_of_a_module(text: str) -> bool:
    """Slang compiles such a file only through the module that includes it."""
    return bool(_PART.search(text))


def unchecked_entry_points(text: str, builds: list[Build]) -> Iterator[str]:
    if any(
        each.language == "glsl" or (each.language == "slang" and not each.entry) for each in builds
    ):
        return
    code = _COMMENT.sub(" ", text)
    marks = dict.fromkeys(_PIXEL.findall(code), "") | {n: m for m, n in _MARKED.findall(code)}
    for name, mark in marks.items():
        stages = {each.stage for each in builds if (each.entry or "main") == name}
        if not stages or (mark == "numthreads" and stages.isdisjoint(("comp", "mesh", "task", ""))):
            yield name
