"""Test vectors, and ways to make modules without SPIRV-Tools."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path
from random import Random

from spvcfg._binary import op
from spvcfg._binary.words import encode_instruction, encode_module, encode_string
from spvcfg._cfg.module import open_module
from spvcfg._differential import preamble as ids
from spvcfg._differential.patch import Patch, module_bytes
from spvcfg._differential.sources import Generated
from spvcfg._inputs.assembly import tied_to_text
from spvcfg._options import Options

ROOT = Path(__file__).resolve().parent.parent
CHECKOUT = Path(os.environ.get("SPVCFG_CHECKOUT", ROOT))
VECTORS, EXAMPLES = ROOT / "test_vectors", ROOT / "examples"
RECORDS = json.loads((VECTORS / "spirv-val-2026.4.json").read_text())
COMMAND = [sys.executable, "-m", "spvcfg"]
FIRST_LABEL = 20
HOSTILE = "a\x1b[31m\n\r\"'<script>&amp;]]>\\%0A::error::\u202e\udcff{0}[x](y)"


def setting(text, name):
    found = re.search(rf"^; {name}: (.*)", text, re.M)
    return found[1] if found else ""


def options_in(text):
    flag, _, value = setting(text, "flags").partition(" ")
    limits = {flag[2:].replace("-", "_"): int(value)} if flag else {}
    return Options(target_env=setting(text, "target-env"), **limits)


class Vector:
    def __init__(self, name):
        self.name = name
        self.source, self.path = VECTORS / f"{name}.spvasm", VECTORS / f"{name}.spv"
        self.text, self.data = self.source.read_text(), self.path.read_bytes()
        self.options = options_in(self.text)

    @property
    def unit(self):
        """As if the text had been given to spvcfg, with the recorded binary for the assembler."""
        return tied_to_text(self.data, self.text, self.source.name, self.options)

    @property
    def marks(self):
        return sorted(
            (number, severity, rule)
            for number, line in enumerate(self.text.split("\n"), 1)
            for severity, rule in re.findall(r"(\w+)\[([a-z-]+)\]", line.partition("; expect:")[2])
        )


ALL_VECTORS = [Vector(path.stem) for path in sorted(VECTORS.glob("*.spvasm"))]
VALID = (EXAMPLES / "blur.comp.spv").read_bytes()
INVALID = Vector("construct-exit-outer-loop-merge").data
WARNED = Vector("weights-nonzero").data


def rules_of(report):
    return sorted(finding.rule for finding in report.findings)


def run_process(*arguments, **options):
    return subprocess.run(
        [*COMMAND, *map(str, arguments)], capture_output=True, timeout=120, **options
    )


def write(path, content):
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def graph_module(blocks):
    """Blocks are (targets, merge, continue target), by position; one target means OpBranch."""
    words = ids.preamble() + encode_instruction(op.Function, [ids.VOID, ids.MAIN, 0, ids.VOID_FN])
    for position, (targets, *declared) in enumerate(blocks):
        labels = [FIRST_LABEL + target for target in targets]
        declared = [FIRST_LABEL + block for block in declared if block is not None]
        words += encode_instruction(op.Label, [FIRST_LABEL + position])
        if declared:
            merge = op.LoopMerge if len(declared) == 2 else op.SelectionMerge
            words += encode_instruction(merge, [*declared, 0])
        if len(labels) > 2:
            cases = [word for pair in enumerate(labels[1:]) for word in pair]
            words += encode_instruction(op.Switch, [ids.ONE, labels[0], *cases])
        else:
            opcode = (op.Return, op.Branch, op.BranchConditional)[len(labels)]
            words += encode_instruction(opcode, [ids.CONDITION] * (len(labels) == 2) + labels)
    words += encode_instruction(op.FunctionEnd, [])
    return encode_module(5, FIRST_LABEL + len(blocks), words)


def edited_modules(count, seed=0):
    return (Generated(seed).module(number) for number in range(count))


def overwritten(data, random: Random):
    """One word replaced: by noise, by a small number, or by one with a bit or a count changed."""
    start = 4 * random.randrange(len(data) // 4)
    old = int.from_bytes(data[start : start + 4], "little")
    choices = (
        random.getrandbits(32),
        random.randrange(300),
        old ^ 1 << random.randrange(32),
        old & 0xFFFF0000 | random.randrange(245, 256),
    )
    return data[:start] + random.choice(choices).to_bytes(4, "little") + data[start + 4 :]


def with_hostile_text(data):
    """Every function and block named HOSTILE, in a file of that name, with that as its source."""
    module = open_module(data)
    patch, code = Patch(module), module.code
    file, start = patch.new_id(), module.graph.function(0).start.offset
    patch.insert(start, op.String, [file, *encode_string(HOSTILE)])
    patch.insert(start, op.Source, [2, 450, file, *encode_string(HOSTILE.replace("\n\r", "\v"))])
    for instruction in code.between(start, len(code.words)):
        if instruction.opcode in (op.Function, op.Label):
            patch.insert(start, op.Name, [instruction.result_id, *encode_string(HOSTILE)])
        if instruction.opcode == op.Label:
            patch.insert(instruction.end, op.Line, [file, 1, 0])
    return module_bytes(patch.apply())


def with_breaks_sent_further(data):
    """Each unconditional break out of a nested loop goes to the outer loop's merge block."""
    module = open_module(data)
    patch = Patch(module)
    for function in module.graph.functions:
        for block in function.blocks:
            loop = block.innermost and block.innermost.loop
            if loop and loop.loop and block.successors == [loop.header.merge]:
                patch.set_word(block.last, 1, loop.loop.header.merge.id)
    return module_bytes(patch.apply())
