"""Gives modules to a WebGPU front end, as a command for `fuzz --test`, or many at a time.

Usage: python bench/webgpu.py tint|naga FILE...

It needs a Vulkan driver, and PyPI's dawn-python for Tint or wgpu for naga. It prints each refusal,
and exits with 1 if there is one.
"""

import ctypes
import sys
from collections.abc import Callable
from importlib import import_module
from pathlib import Path

Reader = Callable[[bytes], object]  # returns the complaint, if any


def tint() -> Reader:
    utils, api = import_module("pydawn.utils"), import_module("pydawn.webgpu")
    device = utils.request_device_sync(utils.request_adapter_sync(0))

    def read(data: bytes) -> object:
        source, descriptor = api.WGPUShaderSourceSPIRV(), api.WGPUShaderModuleDescriptor()
        source.chain.sType, source.codeSize = api.WGPUSType_ShaderSourceSPIRV, len(data) // 4
        source.code = (ctypes.c_uint32 * source.codeSize).from_buffer_copy(data)
        descriptor.nextInChain = ctypes.pointer(source.chain)
        api.wgpuDevicePushErrorScope(device, api.WGPUErrorFilter_Validation)
        api.wgpuShaderModuleRelease(api.wgpuDeviceCreateShaderModule(device, descriptor))
        return utils.pop_error(device)

    return read


def naga() -> Reader:
    wgpu = import_module("wgpu")
    device = wgpu.gpu.request_adapter_sync().request_device_sync()

    def read(data: bytes) -> object:
        try:
            device.create_shader_module(code=data)
        except wgpu.GPUError as error:
            return error
        return None

    return read


def main() -> int:
    read, refused = {"tint": tint, "naga": naga}[sys.argv[1]](), 0
    for path in sys.argv[2:]:
        if complaint := read(Path(path).read_bytes()):
            print(f"{path}: error: {' '.join(str(complaint).split())}", flush=True)
            refused += 1
    print(f"accepted {len(sys.argv[2:]) - refused} of {len(sys.argv[2:])}")
    return int(refused > 0)


if __name__ == "__main__":
    raise SystemExit(main())
