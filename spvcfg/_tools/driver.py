"""Runs a compute shader once on the first Vulkan device, with one zeroed storage buffer.

A driver can crash or hang, so this is for a process of its own: see worker.py.
"""

from array import array
from typing import Any

from spvcfg._base.errors import Error
from spvcfg._tools.interface import RejectedError

_MOST_BYTES, _ENUMERATE_PORTABILITY = 1 << 16, 1


def _among(extensions: Any, name: str) -> list[str] | None:
    return [name] if any(each.extensionName == name for each in extensions) else None


def _bindings() -> Any:
    try:
        import vulkan  # type: ignore[import-untyped,import-not-found,unused-ignore]
    except ImportError:
        raise Error("running a module needs the extra `run`: pip install 'spvcfg[run]'") from None
    except OSError:
        raise Error("running a module needs the Vulkan loader, which was not found") from None
    return vulkan


class Driver:
    def __init__(self, _: str) -> None:
        vk = self._vk = _bindings()
        application = vk.VkApplicationInfo(apiVersion=vk.VK_MAKE_VERSION(1, 3, 0))
        try:
            # Unless asked, the loader hides drivers that lack part of Vulkan, such as MoltenVK.
            offered = vk.vkEnumerateInstanceExtensionProperties(None)
            names = _among(offered, "VK_KHR_portability_enumeration")
            flags = _ENUMERATE_PORTABILITY if names else 0
            info = vk.VkInstanceCreateInfo(
                flags=flags, pApplicationInfo=application, ppEnabledExtensionNames=names
            )
            self._physical = vk.vkEnumeratePhysicalDevices(vk.vkCreateInstance(info, None))[0]
        except (vk.VkError, IndexError):
            hint = "lavapipe is Debian's mesa-vulkan-drivers, or conda-forge's mesa-lavapipe"
            raise Error(f"running a module needs a Vulkan driver, and none works; {hint}") from None
        families = vk.vkGetPhysicalDeviceQueueFamilyProperties(self._physical)
        family = next(n for n, f in enumerate(families) if f.queueFlags & vk.VK_QUEUE_COMPUTE_BIT)
        queues = [vk.VkDeviceQueueCreateInfo(queueFamilyIndex=family, pQueuePriorities=[1.0])]
        offered = vk.vkEnumerateDeviceExtensionProperties(self._physical, None)
        names = _among(offered, "VK_KHR_portability_subset")  # which must be enabled if it is there
        info = vk.VkDeviceCreateInfo(pQueueCreateInfos=queues, ppEnabledExtensionNames=names)
        device = self._device = vk.vkCreateDevice(self._physical, info, None)
        self._queue = vk.vkGetDeviceQueue(device, family, 0)
        resets = vk.VK_COMMAND_POOL_CREATE_RESET_COMMAND_BUFFER_BIT
        info = vk.VkCommandPoolCreateInfo(flags=resets, queueFamilyIndex=family)
        pool = vk.vkCreateCommandPool(device, info, None)
        info = vk.VkCommandBufferAllocateInfo(commandPool=pool, commandBufferCount=1)
        self._commands = vk.vkAllocateCommandBuffers(device, info)
        self._bind(self._mapped_buffer())

    def _mapped_buffer(self) -> Any:
        vk, device = self._vk, self._device
        info = vk.VkBufferCreateInfo(size=_MOST_BYTES, usage=vk.VK_BUFFER_USAGE_STORAGE_BUFFER_BIT)
        buffer = vk.vkCreateBuffer(device, info, None)
        needs = vk.vkGetBufferMemoryRequirements(device, buffer)
        shared = vk.VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | vk.VK_MEMORY_PROPERTY_HOST_COHERENT_BIT
        offered = vk.vkGetPhysicalDeviceMemoryProperties(self._physical)
        kind = next(
            number
            for number in range(offered.memoryTypeCount)
            if needs.memoryTypeBits >> number & 1
            and offered.memoryTypes[number].propertyFlags & shared == shared
        )
        info = vk.VkMemoryAllocateInfo(allocationSize=needs.size, memoryTypeIndex=kind)
        memory = vk.vkAllocateMemory(device, info, None)
        vk.vkBindBufferMemory(device, buffer, memory, 0)
        self._mapped = vk.vkMapMemory(device, memory, 0, _MOST_BYTES, 0)
        return buffer

    def _bind(self, buffer: Any) -> None:
        vk, device = self._vk, self._device
        kind, stage = vk.VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, vk.VK_SHADER_STAGE_COMPUTE_BIT
        slot = vk.VkDescriptorSetLayoutBinding(
            descriptorType=kind, descriptorCount=1, stageFlags=stage
        )
        info = vk.VkDescriptorSetLayoutCreateInfo(pBindings=[slot])
        layouts = [vk.vkCreateDescriptorSetLayout(device, info, None)]
        info = vk.VkPipelineLayoutCreateInfo(pSetLayouts=layouts)
        self._layout = vk.vkCreatePipelineLayout(device, info, None)
        sizes = [vk.VkDescriptorPoolSize(type=kind, descriptorCount=1)]
        info = vk.VkDescriptorPoolCreateInfo(maxSets=1, pPoolSizes=sizes)
        pool = vk.vkCreateDescriptorPool(device, info, None)
        info = vk.VkDescriptorSetAllocateInfo(descriptorPool=pool, pSetLayouts=layouts)
        self._sets = vk.vkAllocateDescriptorSets(device, info)
        whole = [vk.VkDescriptorBufferInfo(buffer=buffer, range=_MOST_BYTES)]
        write = vk.VkWriteDescriptorSet(
            dstSet=self._sets[0], descriptorCount=1, descriptorType=kind, pBufferInfo=whole
        )
        vk.vkUpdateDescriptorSets(device, 1, [write], 0, None)

    def _dispatch(self, pipeline: Any) -> None:
        vk, commands = self._vk, self._commands[0]
        point = vk.VK_PIPELINE_BIND_POINT_COMPUTE
        stages = vk.VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT, vk.VK_PIPELINE_STAGE_HOST_BIT
        to_host = vk.VkMemoryBarrier(
            srcAccessMask=vk.VK_ACCESS_SHADER_WRITE_BIT, dstAccessMask=vk.VK_ACCESS_HOST_READ_BIT
        )
        vk.vkBeginCommandBuffer(commands, vk.VkCommandBufferBeginInfo())
        vk.vkCmdBindPipeline(commands, point, pipeline)
        vk.vkCmdBindDescriptorSets(commands, point, self._layout, 0, 1, self._sets, 0, None)
        vk.vkCmdDispatch(commands, 1, 1, 1)
        vk.vkCmdPipelineBarrier(commands, *stages, 0, 1, [to_host], 0, None, 0, None)
        vk.vkEndCommandBuffer(commands)
        vk.vkQueueSubmit(self._queue, 1, [vk.VkSubmitInfo(pCommandBuffers=[commands])], None)
        vk.vkQueueWaitIdle(self._queue)

    def name(self) -> str:
        return str(self._vk.vkGetPhysicalDeviceProperties(self._physical).deviceName)

    def run(self, data: bytes, entry: str, words: int) -> list[int]:
        vk, device = self._vk, self._device
        self._mapped[:] = bytes(_MOST_BYTES)
        try:
            info = vk.VkShaderModuleCreateInfo(codeSize=len(data), pCode=data)
            shader = vk.vkCreateShaderModule(device, info, None)
            stage = vk.VkPipelineShaderStageCreateInfo(
                stage=vk.VK_SHADER_STAGE_COMPUTE_BIT, module=shader, pName=entry
            )
            info = vk.VkComputePipelineCreateInfo(stage=stage, layout=self._layout)
            pipeline = vk.vkCreateComputePipelines(device, None, 1, [info], None)[0]
            self._dispatch(pipeline)
        except vk.VkError as error:
            raise RejectedError(f"the Vulkan driver gave {type(error).__name__}") from None
        vk.vkDestroyPipeline(device, pipeline, None)
        vk.vkDestroyShaderModule(device, shader, None)
        return array("I", bytes(self._mapped[: 4 * words])).tolist()
