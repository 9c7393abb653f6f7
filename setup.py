"""What setup.cfg cannot say: the cffi extension, its compiler, and its abi3 tag."""

import sys
import sysconfig
from pathlib import Path

from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

sys.path.insert(0, str(Path(__file__).parent / "build_support"))
import compilers

HAS_STABLE_ABI = not sysconfig.get_config_var("Py_GIL_DISABLED")


class BuildExtension(build_ext):
    def build_extension(self, ext: Extension) -> None:
        if not any(Path(folder, "Python.h").exists() for folder in self.include_dirs):
            raise SystemExit("spvcfg needs Python's headers; on Debian they are in python3-dev")
        if compiler := compilers.substitute():
            flags = [f"-I{folder}" for folder in self.include_dirs]
            flags += ["-DPy_LIMITED_API=0x030A0000"] * HAS_STABLE_ABI
            flags += compilers.link_flags(sys.platform, Path(sys.base_prefix))
            out = Path(self.get_ext_fullpath(ext.name))
            compilers.build(compiler, [*map(str, ext.sources)], out, flags)
        else:
            super().build_extension(ext)


setup(
    cffi_modules=["build_support/build_ffi.py:builder"],
    cmdclass={"build_ext": BuildExtension},
    options={"bdist_wheel": {"py_limited_api": "cp310"}} if HAS_STABLE_ABI else {},
)
