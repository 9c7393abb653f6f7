"""Finds SPIRV-Tools: by the user's word, then on PATH, in $VULKAN_SDK and on the library path."""

import os
import re
import shutil
import threading
from collections.abc import Iterator

from spvcfg._base.errors import Error
from spvcfg._tools.interface import Tools
from spvcfg._tools.programs import Programs
from spvcfg._tools.worker import Device, Worker

DEFAULT_TIMEOUT = 20.0
HOW_TO_GET = (
    "install it (`micromamba install -c conda-forge spirv-tools`, `apt install spirv-tools` or "
    "the Vulkan SDK), or set SPVCFG_ORACLE to spirv-val or libSPIRV-Tools-shared"
)
_LIBRARIES = ("libSPIRV-Tools-shared.so", "libSPIRV-Tools-shared.dylib", "SPIRV-Tools-shared.dll")
_connections = threading.local()


def _in_folder(folder: str) -> Iterator[str]:
    """An installation's library before its program, which costs a process for each module."""
    for part in ("", "lib", "lib64", "bin"):
        yield from filter(os.path.isfile, (os.path.join(folder, part, name) for name in _LIBRARIES))
    for part in ("", "bin"):
        yield from filter(None, [shutil.which("spirv-val", path=os.path.join(folder, part) or ".")])


def _installed() -> Iterator[str]:
    program = shutil.which("spirv-val")
    if program:
        yield from _in_folder(os.path.dirname(os.path.dirname(os.path.realpath(program))))
        yield program
    if os.environ.get("VULKAN_SDK"):
        yield from _in_folder(os.environ["VULKAN_SDK"])
    for folder in filter(None, os.environ.get("LD_LIBRARY_PATH", "").split(os.pathsep)):
        yield from _in_folder(folder)
    from ctypes.util import find_library

    yield from filter(None, [find_library("SPIRV-Tools-shared")])


def locate(hint: str | None = None, purpose: str = "this") -> str:
    """The library or program to use. A hint is either of those, or a folder that holds one."""
    hint = hint or os.environ.get("SPVCFG_ORACLE")
    if not hint:
        found = next(_installed(), None)
    elif os.path.isdir(hint):
        found = next(_in_folder(hint), None)
    else:
        found = hint if os.path.isfile(hint) else shutil.which(hint)
    if not found:
        where = f"is not at {hint}" if hint else "was not found"
        raise Error(f"{purpose} needs SPIRV-Tools, which {where}; {HOW_TO_GET}")
    return os.path.abspath(found) if os.path.exists(found) else found


def connect(path: str, timeout: float = DEFAULT_TIMEOUT) -> Tools:
    """This thread's own connection to what `locate` found."""
    mine: dict[tuple[int, str, float], Tools] = vars(_connections).setdefault("tools", {})
    key = os.getpid(), path, timeout  # a forked process must not share its parent's pipes
    if key not in mine:
        is_library = re.search(r"\.(so(\.\d+)*|dylib|dll)$", path)
        mine[key] = Worker(path, timeout) if is_library else Programs(path, timeout)
    return mine[key]


def device() -> Device:
    """This thread's own connection to the Vulkan driver."""
    mine: dict[int, Device] = vars(_connections).setdefault("devices", {})
    return mine.setdefault(os.getpid(), Device("", DEFAULT_TIMEOUT))


def locate_if_any(hint: str | None, purpose: str) -> str | None:
    """For jobs that can do without, unless the user named it."""
    try:
        return locate(hint, purpose)
    except Error:
        if hint or os.environ.get("SPVCFG_ORACLE"):
            raise
        return None
