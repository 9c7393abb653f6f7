"""Fails early if an output's name would lose something."""

import os
import re
from collections.abc import Iterable
from contextlib import suppress
from itertools import pairwise

from spvcfg._base.errors import Error
from spvcfg._base.files import descriptor_named
from spvcfg._inputs.discover import SOURCE_NAME, is_module_name
from spvcfg._inputs.forms import form_of
from spvcfg._inputs.read import read_file

_SOURCE = rf"{SOURCE_NAME}|\.(glsl|hlsli?|slang|wgsl|metal|cl|h|hpp|inc)$"
# How our own outputs begin. Searching a large one for modules would take longer than writing it.
_OWN_OUTPUT = (
    rb'\{"version": \d+, "modules": \[|\{\s*"\$schema": "[^"]*sarif|digraph spvcfg \{'
    rb'|<[?!].{0,400}(<testsuites name="spvcfg"|<title>spvcfg<)'
)


def _claim(path: str, inputs: Iterable[str], hint: str = "") -> bytes:
    """What the file holds now. It must be none of the inputs, under any name."""
    folder = os.path.dirname(path) or "."
    if not path:
        raise Error("the name of the output is empty")
    if os.path.isdir(path) or not os.path.isdir(folder):
        why = "it is a directory" if os.path.isdir(path) else f"there is no directory {folder}"
        raise Error(f"cannot write {path}: {why}")
    if not os.path.isfile(path):
        return b""
    is_stream = descriptor_named(path) is not None
    for source in inputs:
        with suppress(OSError):
            if os.path.samestat(os.stat(path), os.fstat(0) if source == "-" else os.stat(source)):
                raise Error(f"will not write over the input {source}{hint}")
    try:
        return b"" if is_stream else read_file(path)
    except Error as error:
        raise Error(f"will not write over {path}: {error}") from None


def claim_for_report(path: str, inputs: Iterable[str]) -> None:
    """In `-o *.spv` the report's name is missing, and the first module has taken its place."""
    old = _claim(path, inputs)
    if old and (is_module_name(path) or (not re.match(_OWN_OUTPUT, old, re.S) and form_of(old))):
        raise Error(
            f"will not write over {path}, which holds a module; is the name after -o missing?"
        )
    if old and re.search(_SOURCE, path, re.I):
        raise Error(f"will not write over {path}, which is source; is the name after -o missing?")


def claim_for_module(path: str, inputs: Iterable[str], hint: str = "") -> None:
    old = _claim(path, inputs, hint)
    form = form_of(old) if old else "module"
    if form != "module" and (form or not is_module_name(path)):
        what = "holds more than a module" if form else "is something else"
        raise Error(f"will not write a module over {path}, which {what}")


def looks_like_a_glob(words: list[str], output: str, source: str) -> bool:
    """Whether `-o OUTPUT SOURCE` is what a shell would make of `-o *.spv`."""
    is_adjacent = (output, source) in pairwise(words)
    (folder, first), (other_folder, second) = map(os.path.split, (output, source))
    (stem, extension), (other_stem, other_extension) = map(os.path.splitext, (first, second))
    is_sorted = output < source or output.casefold() < source.casefold()
    is_sibling = (folder, extension) == (other_folder, other_extension)
    is_derived = re.match(rf"{re.escape(other_stem)}[\W_]", stem)  # as a.fixed.spv is from a.spv
    has_content = os.path.isfile(output) and os.path.getsize(output) > 0
    return is_adjacent and is_sorted and is_sibling and not is_derived and has_content


def missing_name(output: str) -> Error:
    hint = "if not, put -o after the input"
    return Error(f"will not write over the module {output}; is the name after -o missing? ({hint})")
