"""How cffi builds spvcfg._native. setup.py points here."""

import re
import sys
from pathlib import Path

from cffi import FFI

# setuptools runs this from the project's root, and wants relative paths.
NATIVE = Path("native")
NOT_FOR_CFFI = r"#(pragma|include).*|#ifdef __cplusplus\n.*\n#endif"
FIRST = "cfg_base.h", "cfg_exits.h", "cfg_module.h", "cfg_uniformity.h", "cfg_values.h"
headers = dict.fromkeys([*FIRST, *sorted(path.name for path in NATIVE.glob("include/*.h"))])

builder = FFI()
for header in headers:
    builder.cdef(re.sub(NOT_FOR_CFFI, "", (NATIVE / "include" / header).read_text()))
builder.set_source(
    "spvcfg._native",
    "".join(f'#include "{header}"\n' for header in headers),
    sources=sorted(path.as_posix() for path in NATIVE.glob("*/*.c")),
    depends=sorted(path.as_posix() for path in NATIVE.glob("*/*.h")),
    include_dirs=[str(NATIVE), str(NATIVE / "include")],
    libraries=[] if sys.platform == "win32" else ["m"],
    define_macros=[("NDEBUG", None)],
    extra_compile_args=(
        ["/std:c11"]
        if sys.platform == "win32"
        else ["-std=c11", "-O2", "-Wall", "-Wextra", "-fvisibility=hidden"]
    ),
)
