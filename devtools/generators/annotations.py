"""Gives a generated module the decorations and debug information that compilers write."""

from random import Random

from spvcfg._base.errors import MalformedModuleError
from spvcfg._binary import op
from spvcfg._binary.enums import Decoration
from spvcfg._binary.enums import ShaderDebugInfo as Debug
from spvcfg._binary.words import encode_string
from spvcfg._ir.nodes import Instruction, make
from spvcfg._ir.rewriter import Rewriter
from spvcfg._module.module import open_module

DECORATIONS = (Decoration.NoSignedWrap, Decoration.NoUnsignedWrap, Decoration.RelaxedPrecision)
EXTENSIONS = ("SPV_KHR_no_integer_wrap_decoration", "SPV_KHR_non_semantic_info")


def decorate(rewriter, sums, random):
    group, new = rewriter.new_id(), []
    for value in sums[1::2]:
        new.append(make(op.Decorate, value, random.choice(DECORATIONS)))
    new += [make(op.Decorate, group, each) for each in DECORATIONS[1:]]
    new += [make(op.DecorationGroup, group), make(op.GroupDecorate, group, *sums[::2])]
    rewriter.decorate(new)


class DebugInfo:
    def __init__(self, rewriter):
        self.rewriter, head = rewriter, rewriter.module.head
        self.set, self.name = rewriter.new_id(), rewriter.new_id()
        model = next(each for each in head.instructions if each.opcode == op.MemoryModel)
        name = encode_string("NonSemantic.Shader.DebugInfo.100")
        rewriter.insert_before(model, make(op.ExtInstImport, self.set, *name))
        settings = (op.MemoryModel, op.EntryPoint, op.ExecutionMode)
        last = [each for each in head.instructions if each.opcode in settings][-1]
        rewriter.insert_after(last, make(op.String, self.name, *encode_string("a")))
        self.void, integer = rewriter.declare(op.TypeVoid), rewriter.declare(op.TypeInt, 32, 0)
        one = self.one = rewriter.declare(op.Constant, integer, 1)
        # Without a text to quote, spirv-val 2026.4 crashes on its first error.
        self.source = self.declare(Debug.DebugSource, self.name, self.name)
        self.unit = self.declare(Debug.DebugCompilationUnit, one, one, self.source, one)
        self.type = self.declare(Debug.DebugTypeBasic, self.name, one, one, one)
        self.signature = self.declare(Debug.DebugTypeFunction, one, self.void)
        self.expression = self.declare(Debug.DebugExpression)

    def make(self, number, *ids):
        words = make(op.ExtInst, self.void, self.rewriter.new_id(), self.set, number, *ids).words
        return Instruction(words, (1, 3, *range(5, len(words))))

    def declare(self, number, *ids):
        self.rewriter.append(self.rewriter.module.head, made := self.make(number, *ids))
        return made.result

    def describe(self, function):
        name, one = self.name, self.one
        place = self.source, one, one
        scope = self.declare(
            Debug.DebugFunction, name, self.signature, *place, self.unit, name, one, one
        )
        variable = self.declare(Debug.DebugLocalVariable, name, self.type, *place, scope, one)
        for block in filter(lambda each: each.terminator, function.blocks):
            new = [self.make(Debug.DebugScope, scope), self.make(Debug.DebugLine, *place, one, one)]
            if block is function.blocks[0]:
                id = function.opening.instructions[0].result
                new.append(self.make(Debug.DebugFunctionDefinition, scope, id))
            sums = (each.result for each in block.instructions if each.opcode == op.IAdd)
            new += [self.make(Debug.DebugValue, variable, v, self.expression) for v in sums][:1]
            self.rewriter.insert_before(block.merge_instruction or block.last, *new)


def annotated(data, random):
    rewriter = Rewriter(open_module(data))
    everything = list(rewriter.module.instructions)
    last = [each for each in everything if each.opcode == op.Capability][-1]
    rewriter.insert_after(last, *(make(op.Extension, *encode_string(e)) for e in EXTENSIONS))
    debug_info = DebugInfo(rewriter)
    for function in rewriter.module.functions:
        debug_info.describe(function)
    decorate(rewriter, [each.result for each in everything if each.opcode == op.IAdd], random)
    return rewriter.encode()


def sometimes_annotated(data, number):
    """Every third module, if it is a shader that can be read."""
    try:
        module = open_module(data)
    except MalformedModuleError:
        return data
    is_fit = number % 3 == 0 and module.settings.is_shader and module.settings.addressing_model
    return annotated(data, Random(number)) if is_fit else data
