"""A compiler's errors, as findings at their lines."""

import os
import re
from collections.abc import Iterable, Iterator

from spvcfg._base.outside_rules import COMPILE
from spvcfg._base.source import Source
from spvcfg._base.text import clipped, printable
from spvcfg._report.findings import Finding
from spvcfg._sources.texts import (
    CR_LINE_ENDS,
    has_byte_order_mark,
    odd_form,
    shown_path,
    text_or_nothing,
)

LONGEST_MESSAGE = 400
_PLACE = r"(?P<file>\S.*?)(?::|\()(?P<line>\d+)(?:[:,] ?(?P<column>\d+))?\)? ?: "
# As glslang words them; as glslc, DXC and most others do; as Tint does; and as Slang and naga do,
# on two lines.
_ERRORS = (
    re.compile(rf"ERROR: {_PLACE}(?:'' : +)?(?P<text>.*)"),
    re.compile(rf"{_PLACE}(?:fatal )?error(?: \w+)?: +(?:'' : +)?(?P<text>.*)"),
    re.compile(r"(?P<file>\S.*?):(?P<line>\d+):(?P<column>\d+) error: (?P<text>.*)"),
    re.compile(
        r"(?:fatal )?error(?:\[\w+\])?: ?(?P<text>.*)\n *(?:-->|┌─) "
        r"(?P<file>.*):(?P<line>\d+):(?P<column>\d+)(?:\n.*\n.*\n *[|│] *\^+ (?P<label>.*))?"
    ),
)
# glslang gives these no line, though the errors that it places only follow from them.
_FIRST_CAUSE = re.compile(r"^(?:ERROR: (#version: .*)|WARNING: (.*Entry point not found))", re.M)
_LINKING = re.compile(r"^ERROR: (Linking .*(?:\n +\S.*)?)", re.M)
MISSING_FILE = re.compile(
    r"header name: (.*\S)|(?:cannot open|failed to find) (?:include )?file '(.+?)'"
    r"|'(.+?)' file not found"
)
_BAD_USAGE = re.compile(
    r"^.*(\(use -h for usage\)|[Uu]nknown (argument|command-line option)).*", re.M
)


def quoted(file: str, line: int, column: int | None) -> Source:
    lines = text_or_nothing(file).split("\n")
    return Source(file, line, column, (lines[line - 1] or None) if line <= len(lines) else None)


def _error(message: str, source: Source | None, notes: Iterable[str] = ()) -> Finding:
    text, *rest = (printable(clipped(each.strip(), LONGEST_MESSAGE)) for each in (message, *notes))
    return Finding(COMPILE, "error", text, "", 0, source=source, notes=tuple(rest))


def lacks_entry_point(output: str) -> bool:
    """glslang only warns of it, and writes an empty shader."""
    return any(found[2] for found in _FIRST_CAUSE.finditer(output))


def bad_usage(output: str) -> str | None:
    """The line in which a compiler refuses its options, which is no fault of the source."""
    found = _BAD_USAGE.search(output)
    return found[0] if found else None


def _limits_of_glslang(message: str, file: str) -> Iterator[str]:
    if re.search("already has a body|redefinition", message) and "#pragma once" in text_or_nothing(
        file
    ):
        yield "glslang ignores #pragma once; use an include guard"
    if "unexpected token" in message and os.path.isfile(file) and has_byte_order_mark(file):
        yield "glslang cannot include a file that starts with a byte order mark"


def errors_in(output: str, status: int, path: str, given: str) -> Iterator[Finding]:
    """`given` is how the compiler was told of `path`."""
    lines, has_any = [line for line in output.splitlines() if line.strip()], False
    cause = _FIRST_CAUSE.search(output)
    if cause and not (cause[2] and MISSING_FILE.search(output)):  # which may hold the entry point
        has_any = True
        yield _error(cause[1] or cause[2], quoted(path, 1, None))
    for number in range(len(lines)):
        rest = "\n".join(lines[number : number + 5])
        found = next(filter(None, (pattern.match(rest) for pattern in _ERRORS)), None)
        if found and found["text"].strip() != "compilation terminated":
            has_any = True
            file = (
                path
                if found["file"] == given or found["file"].isdigit()
                else shown_path(found["file"])
            )
            column = int(found["column"][:9]) if found["column"] else None
            label = found.groupdict().get("label") or ""
            text = label if label.startswith(found["text"]) else found["text"]
            source = quoted(file, int(found["line"][:9]) or 1, column)
            yield _error(
                text, source, [*[label] * (label not in text), *_limits_of_glslang(text, file)]
            )
    if not has_any:
        said = [line for line in lines if not line.strip().endswith(os.path.basename(given))]
        linking = _LINKING.search(output)
        message = " ".join(linking[1].split()) if linking else f"the compiler exits with {status}"
        yield _error(message, None, () if linking else said[:8])


def misread_by_command(path: str) -> Iterator[Finding]:
    """A user's command gets the file as it is, and then blames its first character."""
    if (form := odd_form(path)) and form != CR_LINE_ENDS:
        message = f"the file is in {form}, which the compiler may not read; save it as UTF-8"
        yield _error(message, quoted(path, 1, None))
