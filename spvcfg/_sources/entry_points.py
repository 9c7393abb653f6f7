"""Entry points that an HLSL or Slang source has, and that none of its variants would check."""

import re
from collections import Counter
from collections.abc import Iterator

from spvcfg._sources.builds import Build

_MARKED = re.compile(
    r"\[\s*(?P<mark>numthreads|shader)\s*\([^\]]{0,200}\](?:\s*\[[^\]]{0,200}\]+){0,8}"
    r"[\w\s<>,]{1,80}?\b(?P<name>\w+)\s*\("
)
_SYSTEM_VALUE = re.compile(r":\s*SV_\w", re.I)
_STRUCT = re.compile(r"\bstruct\s+(\w+)\s*\{([^{}]{0,8000})")
_NOT_OF_SIGNATURE = re.compile(r"\[[^\[\]]*\]|^[ \t]*#.*", re.M)
_FUNCTION = re.compile(r"\b(?P<type>\w+)\s+(?P<name>\w+)\s*\(")
_MAY_BE_MARKED = re.compile(r"\b(public|[A-Z][A-Z0-9_]+)\b")  # for other modules, or by a macro
_PART = re.compile(r"^[ \t]*implementing\s+[\w\"./-]+\s*;", re.M)


def is_part_of_a_module(code: str) -> bool:
    """Slang compiles such a file only through the module that includes it."""
    return bool(_PART.search(code))


def has_entry_point(code: str) -> bool:
    return bool(_MARKED.search(code))


def _signatures(code: str) -> Iterator[tuple[re.Match[str], int]]:
    """Those of the functions that are defined at the outermost level, with their names' places."""
    depth = 0
    for piece in re.finditer(r"([^;{}]*)([;{}]|\Z)", code):
        if piece[2] == "{" and not depth:
            head = _NOT_OF_SIGNATURE.sub(lambda each: " " * len(each[0]), piece[1])
            if found := _FUNCTION.search(head):
                yield found, piece.start() + found.start("name")
        depth = max(depth + (piece[2] == "{") - (piece[2] == "}"), 0)


def _unmarked(code: str, headers: list[str], trusts_marks: bool) -> Iterator[tuple[str, int]]:
    """The functions that nothing calls, and that take or give a system value."""
    text, signatures = "\n".join([code, *headers]), list(_signatures(code))
    interfaces = {name for name, body in _STRUCT.findall(text) if _SYSTEM_VALUE.search(body)}
    calls = Counter(re.findall(r"\w+", text)) - Counter(each["name"] for each, _ in signatures)
    for found, place in signatures:
        head = found.string
        written = {found["type"], *re.findall(r"\bout\s+(\w+)", head)}
        is_entry = _SYSTEM_VALUE.search(head) or not interfaces.isdisjoint(written)
        may_be_marked = trusts_marks and _MAY_BE_MARKED.search(head, 0, found.start())
        if is_entry and not calls[found["name"]] and not may_be_marked:
            yield found["name"], place


def unchecked_entry_points(
    code: str, headers: list[str], builds: list[Build]
) -> Iterator[tuple[str, int]]:
    """Each with its line, in texts without comments."""
    takes_marked = any(each.language == "slang" and not each.entry for each in builds)
    marks = {each["name"]: each for each in _MARKED.finditer(code)}
    places = dict(_unmarked(code, headers, takes_marked))
    places |= {name: found.start("name") for name, found in marks.items()}
    for name, place in places.items():
        stages = {each.stage for each in builds if (each.entry or "main") == name}
        is_kernel = name in marks and marks[name]["mark"] == "numthreads"
        is_misfit = is_kernel and stages.isdisjoint(("comp", "mesh", "task", ""))
        if (not stages or is_misfit) and not (takes_marked and name in marks):
            yield name, code.count("\n", 0, place) + 1
