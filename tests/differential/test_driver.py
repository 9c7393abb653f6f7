"""The Vulkan driver's worker, against a stand-in for the bindings."""

import os

import pytest

from spvcfg._tools.interface import RejectedError
from spvcfg._tools.worker import Device

from helpers import write

BINDINGS = """
from types import SimpleNamespace as Info
from unittest.mock import MagicMock

class VkError(Exception): pass
state = Info(is_lost=False, has_instance=False)
mock = MagicMock()
def __getattr__(name):
    return 1 if name.endswith("_BIT") else Info if name.startswith("Vk") else getattr(mock, name)

def named(*names): return [Info(extensionName=name) for name in names]
def vkEnumerateInstanceExtensionProperties(layer): return named("VK_KHR_portability_enumeration")
def vkEnumerateDeviceExtensionProperties(device, layer): return named("VK_KHR_portability_subset")
def vkCreateInstance(info, _):
    names = getattr(info, "ppEnabledExtensionNames", None)
    state.has_instance = not PORTABLE or names == ["VK_KHR_portability_enumeration"] and info.flags
def vkEnumeratePhysicalDevices(_): return [1] if state.has_instance else []
def vkCreateDevice(physical, info, _):
    assert not PORTABLE or info.ppEnabledExtensionNames == ["VK_KHR_portability_subset"]
def vkGetPhysicalDeviceQueueFamilyProperties(_): return [Info(queueFlags=1)]
def vkGetBufferMemoryRequirements(*_): return Info(memoryTypeBits=1, size=1)
def vkGetPhysicalDeviceMemoryProperties(_):
    return Info(memoryTypeCount=1, memoryTypes=[Info(propertyFlags=1)])
def vkMapMemory(*_): return bytearray()
def vkCreateShaderModule(device, info, _): state.is_lost |= info.pCode == b"loses"
def vkQueueWaitIdle(_):
    if state.is_lost: raise VkError
"""


@pytest.fixture
def device(monkeypatch):
    def start(is_portable):
        write("bindings/vulkan.py", f"PORTABLE = {is_portable}\n{BINDINGS}")
        others = os.environ.get("PYTHONPATH", "").split(os.pathsep)
        paths = [os.path.abspath("bindings"), *map(os.path.abspath, filter(None, others))]
        monkeypatch.setenv("PYTHONPATH", os.pathsep.join(paths))
        return Device("", 60)

    return start


def test_a_lost_device_is_replaced(device):
    driver = device(is_portable=False)
    with pytest.raises(RejectedError):
        driver.run(b"loses", "main", 1, 60)
    assert driver.run(b"fine", "main", 1, 60) == [0]


def test_a_portability_driver_is_found(device):
    assert device(is_portable=True).run(b"fine", "main", 1, 60) == [0]
