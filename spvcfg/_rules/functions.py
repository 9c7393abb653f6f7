"""Functions"""

from spvcfg._binary import op
from spvcfg._module import indexes
from spvcfg._module.code import Instruction
from spvcfg._module.graph import Function
from spvcfg._module.module import Module
from spvcfg._rules.registry import Violation, Violations, rule
from spvcfg._rules.remedies import NO_FUNCTION, WRONG_TYPE, Remedy


@rule(
    indexes.MISPLACED,
    "2.4",
    repair=Remedy.FUNCTION_END,
    rank=10,
    says=["function in a function body|Missing OpFunctionEnd|Function end instr"],
)
def function_bounds(instruction: Instruction, module: Module) -> Violations:
    """OpFunction and OpFunctionEnd alternate.

    Functions do not nest, and each has one end. A missing last end often means a truncated file.

    Example:
          %main = OpFunction %void None %fn
          %entry = OpLabel  OpReturn
        + OpFunctionEnd
    """
    function = module.graph.function_of(instruction)
    if instruction.opcode == op.FunctionEnd and not function:
        message = "an OpFunctionEnd stands outside any function"
        yield Violation(message, instruction, "ends nothing", help="remove it")
    if instruction.opcode == op.Function and function and not function.has_end:
        following = module.code.around(function.end - 1).next
        cut = "" if following else f": the module is truncated at byte {4 * function.end}"
        yield Violation(
            f"function {function} has no OpFunctionEnd{cut}",
            instruction,
            "this function never ends",
            also=[(following, "the next one begins here")],
            help="put OpFunctionEnd after the function's last block",
        )


@rule(
    indexes.MISPLACED,
    "2.4",
    repair=Remedy.PARAMETERS,
    says=["Function parameters must only|Function parameter instructions"],
)
def function_param_position(parameter: Instruction, module: Module) -> Violations:
    """A function's parameters come between its OpFunction and its first label.

    They belong to the signature, not to a block.

    Example:
          %fn_int = OpTypeFunction %void %int
          %f = OpFunction %void None %fn_int
        + %x = OpFunctionParameter %int
          %start = OpLabel
        - %x = OpFunctionParameter %int
          OpReturn
          OpFunctionEnd
    """
    if parameter.opcode != op.FunctionParameter:
        return
    function = module.graph.function_of(parameter)
    first = function.entry.label if function and function.has_body else None
    if not function or (first and first.offset < parameter.offset):
        where = f"after the first label of {function}" if function else "outside any function"
        fits = function and function.has_its_parameters
        yield Violation(
            f"parameter {module.code.show(parameter.result)} stands {where}",
            parameter,
            "misplaced",
            also=[(first, "the body begins here")],
            help="move it up, to follow the OpFunction and any earlier parameters"
            + ("" if fits else ", and make the function's type list it"),
            repair=None if fits else WRONG_TYPE if function else NO_FUNCTION,
        )


def _end_of_declarations(module: Module) -> Instruction | None:
    rest = module.code.between(module.graph.function(0).start.offset, len(module.code.words))
    signature = (op.Function, op.FunctionParameter, op.FunctionEnd)
    return next((i for i in rest if i.opcode not in signature and i.is_known), None)


@rule(
    indexes.ODD_FUNCTIONS,
    "2.4",
    repair=Remedy.FUNCTION_ORDER,
    says=["Function declarations must appear before"],
)
def function_order(function: Function, module: Module) -> Violations:
    """Functions without a body come before all functions with one.

    Declarations and definitions are separate sections of a module. For spirv-val, even an OpLine
    among the declarations ends them.

    Example:
          OpCapability Linkage
          OpDecorate %f LinkageAttributes "f" Import
        + %f = OpFunction %void None %fn  OpFunctionEnd
          %main = OpFunction %void None %fn  %entry = OpLabel  OpReturn  OpFunctionEnd
        - %f = OpFunction %void None %fn  OpFunctionEnd
    """
    boundary = module.once(_end_of_declarations, module)
    if function.has_end and not function.has_body and boundary and boundary.offset < function.end:
        owner = module.graph.function_of(boundary)
        is_body = owner is not None and owner.has_body
        yield Violation(
            f"function {function} has no body, but comes after "
            + (f"{owner}, which has one" if is_body else f"an {boundary.name}"),
            function.start,
            "a declaration",
            also=[(boundary, "the definitions begin here")],
            help=f"move the declaration ahead of {owner}"
            if is_body
            else f"remove the {boundary.name}",
            note="" if is_body else "spirv-val ends the declarations at any other instruction",
        )


@rule(
    indexes.ODD_FUNCTIONS,
    "2.16.1",
    repair="only the source can say where the body should come from",
    says=["must have a LinkageAttributes|may not be decorated with Import"],
)
def function_body(function: Function, module: Module) -> Violations:
    """A function has no body exactly when it has Import linkage.

    The body comes either from this module or from the linker.

    Example:
          OpCapability Linkage
        + OpDecorate %f LinkageAttributes "f" Import
          %f = OpFunction %void None %fn  OpFunctionEnd
    """
    imported = module.settings.imports.get(function.id)
    if function.has_body and imported:
        yield Violation(
            f"function {function} is imported, yet has a body",
            function.start,
            "defined here",
            also=[(imported, "imported here")],
            help="remove the body, or change the linkage to Export",
        )
    if function.has_end and not function.has_body and not imported:
        yield Violation(
            f"function {function} has no body, and is not imported",
            function.start,
            "no blocks follow",
            help="give it a block, or decorate it with LinkageAttributes of type Import",
        )


@rule(
    indexes.MISPLACED, "2.16.1", repair=NO_FUNCTION, rank=20, says=["Label instructions must be in"]
)
def label_in_function(label: Instruction, module: Module) -> Violations:
    """Every OpLabel is inside a function.

    A label opens a block, and only functions have blocks.

    Example:
          %main = OpFunction %void None %fn  %entry = OpLabel  OpReturn
        - OpFunctionEnd
          %late = OpLabel
        + OpReturn  OpFunctionEnd
    """
    if label.opcode == op.Label and not module.graph.function_of(label):
        yield Violation(
            f"label {module.code.show(label.result_id or 0)} stands outside any function",
            label,
            "belongs to no function",
            help="move its block ahead of the OpFunctionEnd, or remove it",
        )
