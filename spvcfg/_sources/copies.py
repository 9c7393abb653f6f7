"""Copies of a source for its compiler, where that cannot take the file as it is.

Each copy starts with a `#line` directive, so that errors and findings name the original.
"""

import os
import re
from typing import NamedTuple
from urllib.parse import quote

from spvcfg._base.errors import Error
from spvcfg._module.line_directives import line_step, without_comments
from spvcfg._sources.builds import Build
from spvcfg._sources.includes import Finder
from spvcfg._sources.texts import has_byte_order_mark, odd_form, text_of

ALLOW_INCLUDES = "#extension GL_GOOGLE_include_directive : enable"
_ANGLED = re.compile(r"^([ \t]*#[ \t]*include[ \t]*)<([^>\n]+)>", re.M)
_BEYOND_ASCII = re.compile(r"(^[ \t]*#[ \t]*include\b.*)|[^\0-\x7f]", re.M)
_VERSION = re.compile(r"^[ \t]*(#[ \t]*version\b[ \t\w]*)", re.M)


class Given(NamedTuple):
    """What a compiler is told to read."""

    path: str
    include_dirs: list[str]


def _mirrored(path: str, folder: str) -> str:
    """The copies keep their places relative to each other, for `#include "../a.h"`."""
    drive, rest = os.path.splitdrive(os.path.abspath(path))
    return os.path.join(folder, "copies", re.sub(r"\W", "", drive), rest.lstrip(os.sep))


def _split_version(text: str) -> tuple[list[str], str]:
    """The #version directive, which must come first; and the text with a gap in its place."""
    code = without_comments(text)
    if not (found := _VERSION.search(code)):
        return [], text
    lines, number = text.split("\n"), code.count("\n", 0, found.start())
    lines[number] = re.sub(r"#[ \t]*version\b[ \t\w]*", "", lines[number], count=1)
    return [found[1]], "\n".join(lines)


def _write(
    path: str, head: list[str], texts: dict[str, str], first_line: int, for_old_glslang: bool
) -> None:
    names = [name.replace(os.sep, "/") for name in texts]
    if odd := next((name for name in names if re.search(r'["\\\r\n]', name)), None):
        raise Error(f"cannot be compiled, since a #line directive cannot hold the name {odd}")
    if for_old_glslang:
        names = [each if each.isascii() else quote(os.fsencode(each)) for each in names]
    parts = (
        f'#line {first_line} "{n}"\n{text}' for n, text in zip(names, texts.values(), strict=True)
    )
    os.makedirs(os.path.dirname(path), exist_ok=True)
    with open(path, "w", encoding="utf-8", errors="surrogateescape", newline="\n") as file:
        file.write("\n".join([*head, *parts, ""]))


def _text(path: str, for_old_glslang: bool) -> str:
    if not for_old_glslang:
        return text_of(path)
    text = _ANGLED.sub(r'\1"\2"', text_of(path))
    return _BEYOND_ASCII.sub(lambda found: found[1] or "?", text)


def prepared(build: Build, path: str, folder: str, for_old_glslang: bool) -> Given:
    """With its preamble in front, in UTF-8 and with usual line ends.

    An old glslang must also be told in the text to allow `#include`, and knows no `<name>`.
    It garbles what follows a character beyond ASCII in a module's strings, so it gets none.
    """
    # slangc reads every form by itself.
    files = [] if build.language == "slang" else Finder().read_by([path], [build])
    unfit = set(files if for_old_glslang else filter(odd_form, files))
    unfit.update(filter(has_byte_order_mark, files[1:]))  # glslang skips only the source's own
    if not unfit and not build.preamble:
        return Given(path, list(build.include_dirs))
    own = list(filter(None, [build.preamble, path]))
    split = {each: _split_version(_text(each, for_old_glslang)) for each in own}
    head = [line for lines, _ in split.values() for line in lines][:1]
    first_line, copy = 1 - line_step(head), _mirrored(path, folder)
    head += [ALLOW_INCLUDES] if for_old_glslang and build.language == "glsl" else []
    _write(
        copy, head, {name: text for name, (_, text) in split.items()}, first_line, for_old_glslang
    )
    folders = [*(os.path.dirname(os.path.abspath(each)) for each in own[::-1]), *build.include_dirs]
    headers = set(files).difference(map(os.path.abspath, own))
    if unfit.isdisjoint(headers):
        return Given(copy, folders)
    for each in headers:
        texts = {each: _text(each, for_old_glslang)}
        _write(_mirrored(each, folder), [], texts, first_line, for_old_glslang)
    mirrors = [_mirrored(each, folder) for each in folders]
    for each in mirrors:  # a path with `..` may lead through one that holds no copy
        os.makedirs(each, exist_ok=True)
    return Given(copy, mirrors + folders)
