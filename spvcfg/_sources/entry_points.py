"""Entry points that an HLSL or Slang source marks, and that none of its variants would check."""

import re
from collections.abc import Iterator

from spvcfg._sources.builds import Build

_MARKED = re.compile(
    r"\[\s*(?P<mark>numthreads|shader)\s*\([^\]]{0,200}\](?:\s*\[[^\]]{0,200}\]+){0,8}"
    r"[\w\s<>,]{1,80}?\b(?P<name>\w+)\s*\("
)
_PIXEL = re.compile(
    r"\b(?P<name>\w+)\s*\([^()]{0,2000}\)\s*:\s*(?P<mark>SV_(?:Target|Position))", re.I
)
_PART = re.compile(r"^[ \t]*implementing\s+[\w\"./-]+\s*;", re.M)


def is_part_of_a_module(code: str) -> bool:
    """Slang compiles such a file only through the module that includes it."""
    return bool(_PART.search(code))


def has_entry_point(code: str) -> bool:
    return bool(_MARKED.search(code))


def unchecked_entry_points(code: str, builds: list[Build]) -> Iterator[tuple[str, int]]:
    """Each with its line, in a text without comments."""
    if any(
        each.language == "glsl" or (each.language == "slang" and not each.entry) for each in builds
    ):
        return
    marks = {each["name"]: each for pattern in (_PIXEL, _MARKED) for each in pattern.finditer(code)}
    for name, found in marks.items():
        stages = {each.stage for each in builds if (each.entry or "main") == name}
        is_misfit = found["mark"] == "numthreads" and stages.isdisjoint(
            ("comp", "mesh", "task", "")
        )
        if not stages or is_misfit:
            yield name, code.count("\n", 0, found.start("name")) + 1
