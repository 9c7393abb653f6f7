"""Cross-builds the abi3 wheels into dist/, with Zig. `make wheels` calls it.

Each is this machine's wheel with another extension in it. Python's headers come from conda-forge.
"""

import os
import runpy
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

from build_support import compilers

PORTS = Path("build/ports").absolute()


class Platform(NamedTuple):
    conda: str
    target: str
    system: str
    tag: str


PLATFORMS = [
    Platform("linux-64", "x86_64-linux-gnu.2.17", "linux", "manylinux_2_17_x86_64"),
    Platform("linux-aarch64", "aarch64-linux-gnu.2.17", "linux", "manylinux_2_17_aarch64"),
    Platform("win-64", "x86_64-windows-gnu", "win32", "win_amd64"),
    Platform("osx-arm64", "aarch64-macos.11.0", "darwin", "macosx_11_0_arm64"),
]


def _python(*arguments: str | Path) -> None:
    subprocess.run([sys.executable, "-m", *arguments], check=True, stdout=subprocess.DEVNULL)


def python_for(platform: Platform) -> Path:
    conda, prefix = shutil.which("micromamba") or shutil.which("conda"), PORTS / platform.conda
    if not conda:
        raise SystemExit("other platforms' Pythons come from conda-forge: install micromamba")
    if not (prefix / "conda-meta").exists():
        systems = {
            f"CONDA_OVERRIDE_{k}": v for k, v in (("WIN", "10"), ("OSX", "11"), ("GLIBC", "2.17"))
        }
        words = "create", "-qy", "-c", "conda-forge", "--platform", platform.conda, "python=3.12"
        subprocess.run([conda, *words, "-p", prefix], check=True, env=os.environ | systems)
    return prefix


def _build(platform: Platform, glue: Path, tree: Path) -> None:
    home, is_windows = python_for(platform), platform.system == "win32"
    headers = home / ("include" if is_windows else "include/python3.12")
    flags = ["-target", platform.target, "-s", "-DPy_LIMITED_API=0x030A0000", f"-I{headers}"]
    flags += compilers.link_flags(platform.system, home)
    name = "_native.pyd" if is_windows else "_native.abi3.so"
    sources = [str(glue), *sorted(map(str, Path("native").glob("*/*.c")))]
    compilers.build(compilers.ZIG, sources, built := glue.with_name(name), flags)
    shutil.copy(built, tree / "spvcfg")
    _python("wheel", "pack", tree, "-d", glue.parent)
    (tree / "spvcfg" / name).unlink()
    (packed,) = glue.parent.glob("*.whl")
    _python("wheel", "tags", "--remove", "--platform-tag", platform.tag, packed)
    (wheel,) = glue.parent.glob("*.whl")
    print(shutil.move(wheel, Path("dist", wheel.name)))


def main() -> None:
    Path("dist").mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as name:
        scratch, glue = Path(name), Path(name, "native.c")
        _python("build", "--outdir", scratch / "own", ".")
        _python("wheel", "unpack", *scratch.glob("own/*.whl"), "-d", scratch / "tree")
        (tree,) = (scratch / "tree").iterdir()
        (tree / "spvcfg/_native.abi3.so").unlink()
        runpy.run_path("build_support/build_ffi.py")["builder"].emit_c_code(str(glue))
        for platform in PLATFORMS:
            _build(platform, glue, tree)


if __name__ == "__main__":
    main()
