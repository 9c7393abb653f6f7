"""The build backend: that of setuptools, which also asks for Zig if there is no C compiler."""

from typing import Any

import compilers  # type: ignore[import-not-found]
from setuptools import build_meta
from setuptools.build_meta import *  # noqa: F403


def _compiler() -> list[str]:
    return [compilers.ZIG_REQUIREMENT] if compilers.substitute() == compilers.ZIG else []


def get_requires_for_build_wheel(config_settings: Any = None) -> list[str]:  # type: ignore[no-redef]
    return build_meta.get_requires_for_build_wheel(config_settings) + _compiler()


def get_requires_for_build_editable(config_settings: Any = None) -> list[str]:  # type: ignore[no-redef]
    return build_meta.get_requires_for_build_editable(config_settings) + _compiler()
