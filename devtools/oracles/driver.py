"""Lavapipe, from where `make tools` puts it; and Chromium's SwiftShader, as a second opinion."""

import os
from functools import cache
from pathlib import Path
from unittest import mock

from devtools.paths import CHECKOUT
from spvcfg._tools.worker import Device

LAVAPIPE = (CHECKOUT / "build/lavapipe").absolute()
SWIFTSHADER = Path("/usr/lib/chromium/vk_swiftshader_icd.json")


def environment(manifest=None):
    manifest = manifest or next(LAVAPIPE.glob("share/vulkan/icd.d/lvp_icd*.json"))
    return {
        "VK_ICD_FILENAMES": str(manifest),
        "LD_LIBRARY_PATH": str(LAVAPIPE / "lib"),
        "MESA_SHADER_CACHE_DISABLE": "true",
    }


@cache
def _device(process, manifest):
    return Device("", 120)


def buffers(modules, words, manifest=None):
    with mock.patch.dict(os.environ, environment(manifest)):
        return [_device(os.getpid(), manifest).run(data, "main", words, 20) for data in modules]
