# The declarations are in native/spvcfg.h.
from typing import Any

ffi: Any
lib: Any
