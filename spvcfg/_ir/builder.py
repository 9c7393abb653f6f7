"""Writes a new module, an instruction at a time."""

from spvcfg._binary import op
from spvcfg._cfg.code import Code
from spvcfg._ir.convert import encode
from spvcfg._ir.nodes import Block, Function, Instruction, Module, Run, make


class Builder:
    """A cursor at the end of a run: at first the module's head, then the newest block."""

    def __init__(self, bound: int = 1, head: Code | None = None) -> None:
        """`head` is a module without functions, to start from."""
        self.module = Module(head)
        self.module.header[3] = bound
        self.run: Run | None = None

    def new_id(self) -> int:
        self.module.header[3] += 1
        return self.module.header[3] - 1

    def new_ids(self, count: int) -> range:
        self.module.header[3] += count
        return range(self.module.bound - count, self.module.bound)

    def add(self, instruction: Instruction) -> None:
        instruction.run = run = self.run or self.module.head
        run.instructions.append(instruction)

    def add_phi(self, block: Block, phi: Instruction) -> None:
        """To an earlier block, whose parents are known by now."""
        phi.run = block
        block.instructions.insert(1, phi)

    def emit(self, opcode: int, *operands: int) -> None:
        self.add(make(opcode, *operands))

    def value(self, opcode: int, type_id: int, *operands: int) -> int:
        result = self.new_id()
        self.add(make(opcode, type_id, result, *operands))
        return result

    def open_function(self, id: int, return_type: int, signature: int) -> None:
        function = Function(self.module, None, [make(op.Function, return_type, id, 0, signature)])
        self.module.functions.append(function)
        self.run = function.closing
        self.emit(op.FunctionEnd)
        self.run = function.opening

    def open_block(self, label: int) -> Block:
        function = self.module.functions[-1]
        self.run = block = Block(function, [make(op.Label, label)])
        function.blocks.append(block)
        return block

    def finish(self, minor_version: int) -> bytes:
        self.module.header[1] = 0x10000 | minor_version << 8
        return encode(self.module)
