"""Runs compute shaders through a WebGPU front end, for `fuzz --test` or many at a time.

Usage: python bench/webgpu.py tint|naga [--words N] [FILE...]

It needs a Vulkan driver, and PyPI's dawn-python for Tint or wgpu for naga. For each file it prints
one line: the refusal; or else, with --words, the buffer at binding 0 after one workgroup has run.
Without files it reads their names from standard input. It exits with 1 if one was refused.
"""

import argparse
import ctypes
import signal
import sys
from array import array
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import Any

Runner = Callable[[bytes, int], list[int]]  # takes the buffer's size, or 0 to only translate
MOST_SECONDS = 10  # either can hang, and then only a signal ends it


def tint() -> Runner:
    utils, api = import_module("pydawn.utils"), import_module("pydawn.webgpu")
    device = utils.request_device_sync(utils.request_adapter_sync(0))
    storage = {"type": api.WGPUBufferBindingType_Storage}
    slot = {"binding": 0, "visibility": api.WGPUShaderStage_Compute, "buffer": storage}
    layout = utils.create_bind_group_layout(device, [slot])

    def load(data: bytes) -> Any:
        source, descriptor = api.WGPUShaderSourceSPIRV(), api.WGPUShaderModuleDescriptor()
        source.chain.sType, source.codeSize = api.WGPUSType_ShaderSourceSPIRV, len(data) // 4
        source.code = (ctypes.c_uint32 * source.codeSize).from_buffer_copy(data)
        descriptor.nextInChain = ctypes.pointer(source.chain)
        api.wgpuDevicePushErrorScope(device, api.WGPUErrorFilter_Validation)
        module = api.wgpuDeviceCreateShaderModule(device, descriptor)
        if complaint := utils.pop_error(device):
            raise RuntimeError(complaint)
        return module

    def run(data: bytes, size: int) -> list[int]:
        stage = {"module": load(data), "entry_point": "main"}
        if not size:
            return []
        layouts = utils.create_pipeline_layout(device, [layout])
        pipeline = utils.create_compute_pipeline(device, layouts, stage)
        usage = api.WGPUBufferUsage_Storage | api.WGPUBufferUsage_CopySrc
        buffer = utils.create_buffer(device, size, usage)
        entries = [{"binding": 0, "resource": {"buffer": buffer, "offset": 0, "size": size}}]
        encoder = utils.create_command_encoder(device)
        work = utils.begin_compute_pass(encoder)
        utils.set_pipeline(work, pipeline)
        utils.set_bind_group(work, utils.create_bind_group(device, layout, entries))
        utils.dispatch_workgroups(work, 1, 1, 1)
        utils.end_compute_pass(work)
        utils.submit(device, [utils.command_encoder_finish(encoder)])
        return array("I", bytes(utils.read_buffer(device, buffer))).tolist()

    return run


def naga() -> Runner:
    wgpu = import_module("wgpu")
    device = wgpu.gpu.request_adapter_sync().request_device_sync()
    slot = {"binding": 0, "visibility": wgpu.ShaderStage.COMPUTE, "buffer": {"type": "storage"}}
    layout = device.create_bind_group_layout(entries=[slot])
    layouts = device.create_pipeline_layout(bind_group_layouts=[layout])

    def run(data: bytes, size: int) -> list[int]:
        stage = {"module": device.create_shader_module(code=data), "entry_point": "main"}
        if not size:
            return []
        pipeline = device.create_compute_pipeline(layout=layouts, compute=stage)
        usage = wgpu.BufferUsage.STORAGE | wgpu.BufferUsage.COPY_SRC
        buffer = device.create_buffer(size=size, usage=usage)
        entries = [{"binding": 0, "resource": {"buffer": buffer, "offset": 0, "size": size}}]
        encoder = device.create_command_encoder()
        work = encoder.begin_compute_pass()
        work.set_pipeline(pipeline)
        work.set_bind_group(0, device.create_bind_group(layout=layout, entries=entries))
        work.dispatch_workgroups(1)
        work.end()
        device.queue.submit([encoder.finish()])
        return array("I", bytes(device.queue.read_buffer(buffer))).tolist()

    return run


def main() -> int:
    parser = argparse.ArgumentParser(description="Run compute shaders through naga or Tint.")
    parser.add_argument("translator", choices=("naga", "tint"))
    parser.add_argument("--words", type=int, default=0, help="of the buffer; 0 only translates")
    parser.add_argument("files", nargs="*")
    arguments = parser.parse_intermixed_args()
    run, status = {"tint": tint, "naga": naga}[arguments.translator](), 0
    for path in arguments.files or map(str.strip, sys.stdin):
        signal.alarm(MOST_SECONDS)
        try:
            answer = " ".join(map(str, run(Path(path).read_bytes(), 4 * arguments.words)))
        except Exception as error:  # each library has classes of its own
            answer, status = f"error: {' '.join(str(error).split())}", 1
        signal.alarm(0)
        print(f"{path}: {answer or 'accepted'}", flush=True)
    return status


if __name__ == "__main__":
    raise SystemExit(main())
