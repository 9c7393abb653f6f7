"""What setup.cfg cannot say: the cffi extension, and its abi3 tag where Python has one."""

import sysconfig

from setuptools import setup

HAS_STABLE_ABI = not sysconfig.get_config_var("Py_GIL_DISABLED")

setup(
    cffi_modules=["native/build_ffi.py:builder"],
    options={"bdist_wheel": {"py_limited_api": "cp310"}} if HAS_STABLE_ABI else {},
)
