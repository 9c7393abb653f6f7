"""How cffi builds spvcfg._native. setup.py points here."""

import re
import sys
from pathlib import Path

from cffi import FFI

# setuptools runs this from the project's root, and wants relative paths.
NATIVE = Path("native")

builder = FFI()
builder.cdef(re.sub(r"#(pragma|include).*", "", (NATIVE / "spvcfg.h").read_text()))
builder.set_source(
    "spvcfg._native",
    '#include "spvcfg.h"',
    sources=sorted(path.as_posix() for path in NATIVE.glob("*.c")),
    depends=sorted(path.as_posix() for path in NATIVE.glob("*.h")),
    include_dirs=[str(NATIVE)],
    extra_compile_args=(
        ["/std:c11"]
        if sys.platform == "win32"
        else ["-std=c11", "-O2", "-Wall", "-Wextra", "-fvisibility=hidden"]
    ),
)
