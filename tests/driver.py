"""Runs compute shaders on a Vulkan driver, each on one zeroed storage buffer.

As a program, it takes the driver's folder, reads (modules, words) as a pickle, and writes the
buffers. It is a process of its own, since a driver can crash.
"""

import ctypes
import os
import pickle
import subprocess
import sys
from array import array
from pathlib import Path

LAVAPIPE = Path(os.environ.get("SPVCFG_CHECKOUT", Path(__file__).parent.parent)) / "build/lavapipe"


def buffers(modules, words):
    request = pickle.dumps((modules, words))
    command = [sys.executable, __file__, LAVAPIPE.absolute()]
    done = subprocess.run(command, input=request, capture_output=True, timeout=3000)
    assert done.returncode == 0, done.stderr.decode()
    return pickle.loads(done.stdout)


def run_all(vk, modules, words):
    application = vk.VkApplicationInfo(apiVersion=vk.VK_MAKE_VERSION(1, 1, 0))
    instance = vk.vkCreateInstance(vk.VkInstanceCreateInfo(pApplicationInfo=application), None)
    queues = [vk.VkDeviceQueueCreateInfo(queueFamilyIndex=0, pQueuePriorities=[1.0])]
    physical = vk.vkEnumeratePhysicalDevices(instance)[0]
    device = vk.vkCreateDevice(physical, vk.VkDeviceCreateInfo(pQueueCreateInfos=queues), None)
    queue, size = vk.vkGetDeviceQueue(device, 0, 0), 4 * words

    usage = vk.VK_BUFFER_USAGE_STORAGE_BUFFER_BIT
    buffer = vk.vkCreateBuffer(device, vk.VkBufferCreateInfo(size=size, usage=usage), None)
    # Lavapipe has one type of memory, which the host sees at once.
    allocation = vk.VkMemoryAllocateInfo(allocationSize=size, memoryTypeIndex=0)
    memory = vk.vkAllocateMemory(device, allocation, None)
    vk.vkBindBufferMemory(device, buffer, memory, 0)
    mapped = vk.vkMapMemory(device, memory, 0, size, 0)

    kind, stage = vk.VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, vk.VK_SHADER_STAGE_COMPUTE_BIT
    binding = vk.VkDescriptorSetLayoutBinding(
        descriptorType=kind, descriptorCount=1, stageFlags=stage
    )
    info = vk.VkDescriptorSetLayoutCreateInfo(pBindings=[binding])
    layouts = [vk.vkCreateDescriptorSetLayout(device, info, None)]
    layout = vk.vkCreatePipelineLayout(
        device, vk.VkPipelineLayoutCreateInfo(pSetLayouts=layouts), None
    )
    sizes = [vk.VkDescriptorPoolSize(type=kind, descriptorCount=1)]
    pool = vk.vkCreateDescriptorPool(
        device, vk.VkDescriptorPoolCreateInfo(maxSets=1, pPoolSizes=sizes), None
    )
    info = vk.VkDescriptorSetAllocateInfo(descriptorPool=pool, pSetLayouts=layouts)
    sets = vk.vkAllocateDescriptorSets(device, info)
    whole = [vk.VkDescriptorBufferInfo(buffer=buffer, range=size)]
    write = vk.VkWriteDescriptorSet(
        dstSet=sets[0], descriptorCount=1, descriptorType=kind, pBufferInfo=whole
    )
    vk.vkUpdateDescriptorSets(device, 1, [write], 0, None)

    info = vk.VkCommandPoolCreateInfo(flags=vk.VK_COMMAND_POOL_CREATE_RESET_COMMAND_BUFFER_BIT)
    info = vk.VkCommandBufferAllocateInfo(
        commandPool=vk.vkCreateCommandPool(device, info, None), commandBufferCount=1
    )
    commands = vk.vkAllocateCommandBuffers(device, info)
    for data in modules:
        mapped[:] = bytes(size)
        info = vk.VkShaderModuleCreateInfo(codeSize=len(data), pCode=data)
        shader = vk.vkCreateShaderModule(device, info, None)
        entry = vk.VkPipelineShaderStageCreateInfo(stage=stage, module=shader, pName="main")
        info = vk.VkComputePipelineCreateInfo(stage=entry, layout=layout)
        pipeline = vk.vkCreateComputePipelines(device, None, 1, [info], None)[0]
        point = vk.VK_PIPELINE_BIND_POINT_COMPUTE
        vk.vkBeginCommandBuffer(commands[0], vk.VkCommandBufferBeginInfo())
        vk.vkCmdBindPipeline(commands[0], point, pipeline)
        vk.vkCmdBindDescriptorSets(commands[0], point, layout, 0, 1, sets, 0, None)
        vk.vkCmdDispatch(commands[0], 1, 1, 1)
        vk.vkEndCommandBuffer(commands[0])
        vk.vkQueueSubmit(queue, 1, [vk.VkSubmitInfo(pCommandBuffers=[commands[0]])], None)
        vk.vkQueueWaitIdle(queue)
        yield array("I", bytes(mapped)).tolist()
        vk.vkDestroyPipeline(device, pipeline, None)
        vk.vkDestroyShaderModule(device, shader, None)


if __name__ == "__main__":
    prefix = Path(sys.argv[1])
    os.environ["VK_ICD_FILENAMES"] = str(next(prefix.glob("share/vulkan/icd.d/lvp_icd*.json")))
    os.environ["MESA_SHADER_CACHE_DISABLE"] = "true"
    ctypes.CDLL(str(prefix / "lib/libvulkan.so.1"))  # so that the bindings find it by its name
    import vulkan

    pickle.dump(list(run_all(vulkan, *pickle.load(sys.stdin.buffer))), sys.stdout.buffer)
