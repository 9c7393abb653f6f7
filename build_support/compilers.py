"""Builds the extension with a compiler's own command line: Zig's, for a machine that has none."""

import importlib.util
import os
import shlex
import subprocess
import sys
import sysconfig
from collections.abc import Sequence
from pathlib import Path

ZIG_REQUIREMENT = "ziglang>=0.13"
ZIG = [sys.executable, "-m", "ziglang", "cc", "-mcpu=baseline"]
_FLAGS = ["-shared", "-std=c11", "-O2", "-fPIC", "-fvisibility=hidden", "-DNDEBUG"]
_FLAGS += ["-Inative", "-Inative/include"]


def _works(command: Sequence[str]) -> bool:
    """On macOS `cc` is there even if the tools are not."""
    try:
        return not subprocess.run([*command, "--version"], capture_output=True).returncode
    except OSError:
        return False


def _has_msvc() -> bool:
    from setuptools._distutils.ccompiler import new_compiler
    from setuptools.errors import PlatformError

    try:
        new_compiler().initialize()  # type: ignore[attr-defined,unused-ignore]
    except PlatformError:
        return False
    return True


def substitute() -> list[str] | None:
    """What must stand in for the compiler that setuptools would call, if that is missing."""
    if os.name == "nt":
        return None if _has_msvc() else ZIG
    if _works(shlex.split(os.environ.get("CC") or sysconfig.get_config_var("CC") or "cc")[:1]):
        return None
    return next(([name] for name in ("cc", "gcc", "clang") if _works([name])), ZIG)


def link_flags(platform: str, python_home: Path) -> list[str]:
    if platform == "win32":
        return [str(python_home / "libs/python3.lib")]
    return ["-undefined", "dynamic_lookup"] if platform == "darwin" else ["-lm"]


def build(compiler: list[str], sources: Sequence[str], out: Path, flags: Sequence[str]) -> None:
    if compiler == ZIG and not importlib.util.find_spec("ziglang"):
        raise SystemExit("spvcfg needs a C compiler, or else `pip install ziglang`")
    out.parent.mkdir(parents=True, exist_ok=True)
    subprocess.run([*compiler, *_FLAGS, *sources, *flags, "-o", str(out)], check=True)
