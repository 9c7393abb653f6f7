"""How cffi builds spvcfg._native. setup.py points here."""

import re
import sys
from pathlib import Path

from cffi import FFI

# setuptools runs this from the project's root, and wants relative paths.
NATIVE = Path("native")
NOT_FOR_CFFI = r"#(pragma|include).*|#ifdef __cplusplus\n.*\n#endif"

builder = FFI()
for header in ("spvcfg_structurize.h", "spvcfg.h"):
    builder.cdef(re.sub(NOT_FOR_CFFI, "", (NATIVE / header).read_text()))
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
