"""The text of source files."""

import os
import re
from codecs import BOM_UTF8
from contextlib import suppress
from json import detect_encoding
from urllib.parse import unquote_to_bytes

from spvcfg._base.errors import Error
from spvcfg._inputs.plain_text import decode
from spvcfg._inputs.read import read_file
from spvcfg._module.line_directives import without_comments

CR_LINE_ENDS = "CR"


def text_of(path: str) -> str:
    if (text := decode(read_file(path))) is None:
        raise Error(f"{path} is not text")
    return text


def text_or_nothing(path: str) -> str:
    with suppress(Error):
        return text_of(path) if os.path.isfile(path) else ""
    return ""


def code_or_nothing(path: str) -> str:
    """Without comments, each line where it was."""
    return without_comments(text_or_nothing(path))


def odd_form(path: str) -> str | None:
    """Its encoding or its line ends, if those are ones that compilers misread."""
    data = b""
    with suppress(Error):
        data = read_file(path)
    if (encoding := detect_encoding(data)[:6].upper()) in ("UTF-16", "UTF-32"):
        return encoding
    return CR_LINE_ENDS if re.search(rb"\r(?!\r?\n)", data) else None


def has_byte_order_mark(path: str) -> bool:
    with suppress(OSError), open(path, "rb") as file:
        return file.read(len(BOM_UTF8)) == BOM_UTF8
    return False


def shown_path(path: str) -> str:
    """From the working directory, if it is inside: compilers give absolute paths."""
    if "%" in path and not os.path.exists(path):  # as copies.py gives it to an old glslang
        path = os.fsdecode(unquote_to_bytes(path))
    inside = os.path.abspath(path).removeprefix(os.path.join(os.getcwd(), ""))
    return path if os.path.isabs(inside) else inside
