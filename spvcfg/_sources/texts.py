"""The text of source files."""

import os
from contextlib import suppress

from spvcfg._base.errors import Error
from spvcfg._inputs.plain_text import decode
from spvcfg._inputs.read import read_file


def text_of(path: str) -> str:
    if (text := decode(read_file(path))) is None:
        raise Error(f"{path} is not text")
    return text


def text_or_nothing(path: str) -> str:
    with suppress(Error):
        return text_of(path) if os.path.isfile(path) else ""
    return ""


def shown_path(path: str) -> str:
    """From the working directory, if it is inside: compilers give absolute paths."""
    inside = os.path.abspath(path).removeprefix(os.path.join(os.getcwd(), ""))
    return path if os.path.isabs(inside) else inside
