"""Phrases and small questions that several families of rules share."""

from spvcfg._base.text import listed
from spvcfg._binary import grammar, op
from spvcfg._module.code import Code, Instruction
from spvcfg._module.module import Module

UNLISTED_CONTROL = "MultipleWaitQueuesQCOM"
ALLOWED = "the specification allows this, but spirv-val rejects it"


def in_block(instruction: Instruction, module: Module) -> str:
    block = module.graph.block_of(instruction)
    return f"the {instruction.name} of block {block}" if block else f"an {instruction.name}"


def described(value: int, code: Code) -> str:
    kind = code.type_of(value)
    if kind is None or kind.result_id is None:
        return "is not a value"
    return f"has type {code.short(kind.result_id)} ({kind.name})"


def is_merge(instruction: Instruction) -> bool:
    return instruction.opcode in (op.SelectionMerge, op.LoopMerge)


def is_pointer(kind: Instruction | None) -> bool:
    return kind is not None and kind.opcode in (op.TypePointer, op.TypeUntypedPointerKHR)


def has_variable_pointers(module: Module) -> bool:
    settings = module.settings
    is_logical = settings.addressing_model == "Logical"
    return not is_logical or settings.may_have("VariablePointersStorageBuffer")


def unmet_requirement(feature: str, module: Module) -> str | None:
    """What the module lacks for a terminator or a loop control, by the grammar."""
    settings = module.settings
    version, capabilities, extensions = grammar.REQUIREMENTS[feature]
    if capabilities and not settings.may_have(*capabilities):
        return f"the capability {listed(capabilities, 'or')}"
    is_too_old = version != "None" and settings.version < tuple(map(int, version.split(".")))
    if is_too_old and settings.extensions.isdisjoint(extensions):
        return listed([f"SPIR-V {version}", *extensions], "or")
    return None


def lacking_for_control(name: str, module: Module) -> str | None:
    # The grammar omits this control's capability.
    if name == UNLISTED_CONTROL and not module.settings.may_have(name):
        return f"the capability {name}"
    return unmet_requirement(name, module)
