"""The modules of a text: all of it as assembly, or arrays and assembly among other things."""

import re
from collections.abc import Iterator

from spvcfg._base.options import Options
from spvcfg._inputs import arrays, assembly, literals
from spvcfg._inputs.discover import is_module_name
from spvcfg._inputs.embedded_assembly import Listing, listings_in
from spvcfg._inputs.excerpts import assemble_excerpt
from spvcfg._inputs.plain_text import as_typed
from spvcfg._inputs.unit import Unit


def _is_one_module(text: str, name: str) -> bool:
    """Then even a line that is no assembly is the assembler's to complain of."""
    models = len(re.findall(r"^[ \t]*OpMemoryModel ", text, re.M))
    if text.startswith("; IR before pass "):
        return False
    if assembly.is_assembly(text):
        return models == 1 or (not models and ("OpCapability" in text or "OpLabel" not in text))
    return models == 1 and is_module_name(name)


def _assembled(
    listing: Listing, lines: list[str], path: str | None, options: Options, tools: str | None
) -> Unit:
    """With the lines of the whole text."""
    assemble = assemble_excerpt if listing.is_excerpt else assembly.assemble
    unit, shift = assemble(listing.text, path, options, tools), listing.line - 1
    if not isinstance(unit.content, bytes) and unit.content.line:
        unit.content.line = min(unit.content.line + shift, len(lines))
        unit.content.text = lines[unit.content.line - 1]
    numbers = [min(number + shift, len(lines)) for number in unit.instruction_lines]
    return unit._replace(
        name=listing.name, made_by=listing.made_by, instruction_lines=numbers, text_lines=lines
    )


def in_code(text: str, path: str | None, name: str) -> list[Unit]:
    """Arrays and strings. A unit's content may be a container."""
    is_rust = name.endswith(".rs")
    found, rest = ([], text) if is_rust else literals.in_python(text, path)
    found += arrays.modules_in(rest, path, is_rust)
    return found + list(literals.in_base64(text, path, name))


def modules_in_text(
    text: str, path: str | None, member: str, options: Options, tools: str | None
) -> Iterator[Unit]:
    name, text = member or path or "", as_typed(text)
    if "Op" in text and _is_one_module(text, name):
        yield assembly.assemble(text, path, options, tools)
        return
    found = in_code(text, path, name)
    yield from found
    if "OpLabel" in text or "OpMemoryModel" in text:
        # In source code and in archives, a few blocks are likelier a comment than a question.
        chosen = [p for p in listings_in(text) if not (p.is_excerpt and (found or member))]
        lines = text.split("\n") if chosen else []
        yield from (_assembled(each, lines, path, options, tools) for each in chosen)
