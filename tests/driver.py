"""Lavapipe, from where `make tools` puts it."""

import os
from unittest import mock

from spvcfg._tools.locate import device

from helpers import CHECKOUT

LAVAPIPE = (CHECKOUT / "build/lavapipe").absolute()


def environment():
    return {
        "VK_ICD_FILENAMES": str(next(LAVAPIPE.glob("share/vulkan/icd.d/lvp_icd*.json"))),
        "LD_LIBRARY_PATH": str(LAVAPIPE / "lib"),
        "MESA_SHADER_CACHE_DISABLE": "true",
    }


def buffers(modules, words):
    with mock.patch.dict(os.environ, environment()):
        return [device().run(data, "main", words, 120) for data in modules]
