"""Test vectors, and ways to make modules without SPIRV-Tools."""

import json
import os
import re
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from random import Random

import pytest

from devtools.paths import ROOT
from spvcfg._base.errors import MalformedModuleError
from spvcfg._base.options import DEFAULTS, Options
from spvcfg._binary import codec, op
from spvcfg._binary.words import encode_string, swapped
from spvcfg._formats.json import module_json
from spvcfg._generate import preamble as ids
from spvcfg._generate.module_sources import Generated
from spvcfg._inputs.assembly import tied_to_text
from spvcfg._inputs.unit import Unit
from spvcfg._ir.nodes import make
from spvcfg._ir.rewriter import Rewriter
from spvcfg._module.facts import triage
from spvcfg._module.module import open_module
from spvcfg._pipeline.check import check, report_on

VECTORS, EXAMPLES = ROOT / "test_vectors", ROOT / "examples"
RECORDS = json.loads((VECTORS / "spirv-val-2026.4.json").read_text())
SOURCES = {path.stem: path for path in VECTORS.rglob("*.spvasm")}
COMMAND = [sys.executable, "-m", "spvcfg"]
FIRST_LABEL = 20
# Modules that are about structure have constant conditions, so many of their loops never end.
OF_PATHS = "hang-loop", "undefined-value"
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX")
HOSTILE = "a\x1b[31m\n\r\"'<script>&amp;]]>\\%0A::error::\u202e\udcff{0}[x](y)"


def setting(text, name):
    found = re.search(rf"^; {name}: (.*)", text, re.M)
    return found[1] if found else ""


def options_in(text):
    flag, _, value = setting(text, "flags").partition(" ")
    if flag == "--extend-select":
        return Options(target_env=setting(text, "target-env"), added=frozenset([value]))
    limits = {flag[2:].replace("-", "_"): int(value or True)} if flag else {}
    return Options(target_env=setting(text, "target-env"), **limits)


class Vector:
    def __init__(self, name):
        self.name = name
        self.source, self.path = SOURCES[name], SOURCES[name].with_suffix(".spv")
        self.text, self.data = self.source.read_text(), self.path.read_bytes()
        self.options = options_in(self.text)
        if self.source.parent.name not in ("paths", "races"):
            self.options = self.options._replace(skipped=frozenset(OF_PATHS))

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


ALL_VECTORS = [Vector(name) for name in sorted(SOURCES)]
VALID = (EXAMPLES / "blur.comp.spv").read_bytes()
INVALID = Vector("construct-exit-outer-loop-merge").data
WARNED = Vector("weights-nonzero").data


def rules_of(report):
    return sorted(finding.rule for finding in report.findings)


def assert_screening_hides_nothing(data, options=DEFAULTS):
    """The triage, a screening and all rules with neither must give the same report."""
    unit = Unit(None, data)
    (triaged,) = triage([str(write("triaged.spv", data))], options)
    unscreened = report_on(unit, open_module(data, options))
    for report in (check(unit, options), check(unit, options, triaged)):
        assert module_json(report) == module_json(unscreened)


def run_process(*arguments, **options):
    return subprocess.run(
        [*COMMAND, *map(str, arguments)], capture_output=True, timeout=120, **options
    )


def write(path, content):
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def silent(name):
    """The text of an input that once passed unchecked."""
    return (ROOT / "tests/silent" / name).read_text()


def compute(body, head="", size="local_size_x = 64"):
    """A compute shader whose body starts at line 7."""
    return (
        f"#version 450\nlayout({size}) in;\nlayout(binding = 0) buffer B {{ float v[]; }};\n"
        f"layout(push_constant) uniform P {{ uint n, m; }}; shared float tile[64], other[64];\n"
        f"{head}\nvoid main() {{ uint t = gl_LocalInvocationIndex;\n{body}\n}}\n"
    )


def graph_module(blocks):
    """Blocks are (targets, merge, continue target), by position; one target means OpBranch."""
    builder = ids.begin()
    builder.new_ids(FIRST_LABEL + len(blocks) - ids.FIRST_FREE_ID)
    builder.open_function(ids.MAIN, ids.VOID, ids.VOID_FN)
    for position, (targets, *declared) in enumerate(blocks):
        labels = [FIRST_LABEL + target for target in targets]
        declared = [FIRST_LABEL + block for block in declared if block is not None]
        builder.open_block(FIRST_LABEL + position)
        if declared:
            builder.emit(op.LoopMerge if len(declared) == 2 else op.SelectionMerge, *declared, 0)
        if len(labels) > 2:
            cases = [word for pair in enumerate(labels[1:]) for word in pair]
            builder.emit(op.Switch, ids.ONE, labels[0], *cases)
        else:
            opcode = (op.Return, op.Branch, op.BranchConditional)[len(labels)]
            builder.emit(opcode, *[ids.CONDITION] * (len(labels) == 2), *labels)
    return builder.finish(5)


def built_by_construct(header, instructions):
    rows = ({"opcode": each.opcode, "operands": each.operands} for each in instructions)
    data = codec.HeaderFormat.build(header._asdict())
    data += b"".join(map(codec.InstructionFormat.build, rows))
    return swapped(data) if header.is_big_endian else data


def edited_modules(count, seed=0):
    """Those that can still be decoded."""
    for data in map(Generated(seed).module, range(count)):
        with suppress(MalformedModuleError):
            yield open_module(data).data


def as_file_name(text):
    """As much of it as this system allows in one."""
    return re.sub(r'[\x00-\x1f"*:<>?\\|\udcff]', "_", text) if os.name == "nt" else text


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
    rewriter = Rewriter(module)
    file, head = rewriter.new_id(), rewriter.module.head
    source = encode_string(HOSTILE.replace("\n\r", "\v"))
    rewriter.append(head, make(op.String, file, *encode_string(HOSTILE)))
    rewriter.append(head, make(op.Source, 2, 450, file, *source))
    for instruction in list(rewriter.module.instructions):
        if instruction.opcode in (op.Function, op.Label):
            rewriter.append(head, make(op.Name, instruction.result_id, *encode_string(HOSTILE)))
        if instruction.opcode == op.Label:
            rewriter.insert_after(instruction, make(op.Line, file, 1, 0))
    return rewriter.encode()


def with_breaks_sent_further(data):
    """Each unconditional break out of a nested loop goes to the outer loop's merge block."""
    module = open_module(data)
    rewriter = Rewriter(module)
    for function in module.graph.functions:
        for block in function.blocks:
            loop = block.innermost and block.innermost.loop
            if loop and loop.loop and block.successors == [loop.header.merge]:
                rewriter.set_word(rewriter.at(block.last), 1, loop.loop.header.merge.id)
    return rewriter.encode()


def with_source(text, marks, name="a.hlsl"):
    """INVALID, whose fault is in block 3. `marks` has lines by block position; 0 is OpNoLine."""
    rewriter = Rewriter(open_module(INVALID))
    file, head = rewriter.new_id(), rewriter.module.head
    blocks = rewriter.module.functions[0].blocks
    place = next(each for each in head.instructions if each.opcode == op.TypeVoid)
    rewriter.insert_before(place, make(op.String, file, *encode_string(name)))
    rewriter.insert_before(place, make(op.Source, 5, 600, file, *encode_string(text)))
    for position, line in marks:
        mark = make(op.Line, file, line, 3) if line else make(op.NoLine)
        rewriter.insert_before(blocks[position].merge_instruction or blocks[position].last, mark)
    return rewriter.encode()


def compile_file(program, path, *flags):
    env = [] if "--target-env" in flags else ["--target-env", "vulkan1.2"]
    command = [program("glslang"), "--quiet", "-V", *env, *flags, path, "-o", "a.spv"]
    subprocess.run(command, check=True)
    return Path("a.spv").read_bytes()
