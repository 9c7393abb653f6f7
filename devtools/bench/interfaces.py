"""Every command and public function, on one small and one large input, each beside its peer."""

import os
import shutil
import subprocess
from collections.abc import Callable
from functools import partial
from pathlib import Path
from random import Random
from typing import NamedTuple

import spvcfg
from devtools.bench import workloads
from devtools.bench.timing import Command, best, costs, heading, row
from devtools.generators import shapes
from devtools.generators.unstructured import module, program
from devtools.paths import ROOT
from spvcfg._generate.programs import generate

_FOLDER = workloads.WORK / "commands"
_HOOK = "check", "--full", "--includers", "--sources"
_COMPILE = "-V", "-g", "--target-env", "vulkan1.2", "-o", "out.spv"


class Size(NamedTuple):
    name: str
    blocks: int
    statements: int  # of the shader that a commit changes
    shaders: int  # in its repository
    modules: int  # to generate, or in an archive


_SIZES = Size("small", 30, 1, 3, 10), Size("large", 5000, 1000, 1000, 2000)


def _prepare(size: Size) -> Path:
    """The inputs, in a repository whose latest change is one line of one shader."""
    folder = _FOLDER / size.name
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    bare = module(program(Random(2071), size.blocks))
    valid = spvcfg.fix(bare).data
    (folder / "valid.spv").write_bytes(valid)
    (folder / "invalid.spv").write_bytes(shapes.with_edge_broken(valid))
    (folder / "bare.spv").write_bytes(bare)
    modules = (generate(Random(number), 24) for number in range(size.modules))
    (folder / "library.bin").write_bytes(b"".join(bytes(8) + each for each in modules))
    (folder / "spvcfg.toml").write_text('[[shaders]]\nfiles = ["*.comp"]\n')
    source = (ROOT / "docs/flip-mended.comp").read_text()
    for number in range(size.shaders):
        (folder / f"{number}.comp").write_text(source)
    for command in ("init -q", "add spvcfg.toml *.comp", "commit -qm shaders"):
        identity = "-c", "user.name=bench", "-c", "user.email=bench@localhost"
        subprocess.run(["git", *identity, *command.split()], cwd=folder, check=True)
    (folder / "0.comp").write_text(source.replace("barrier();", "barrier();" * size.statements))
    return folder


def _commands(ours: Path, tools: Path, size: Size) -> list[tuple[str, Command, Command, int]]:
    """Each with its name, its peer, and its exit status."""
    validator, compiler = tools / "spirv-val", (tools / "glslang", *_COMPILE, "0.comp")
    drawing = tools / "spirv-cfg", "valid.spv", "-o", "out.dot"
    found = [
        ("check valid.spv", (validator, "valid.spv"), 0),
        ("check invalid.spv", (validator, "invalid.spv"), 1),
        ("check --sources 0.comp", compiler, 0),
        (f"{' '.join(_HOOK)} 0.comp", compiler, 0),
        ("fix bare.spv -o out.spv", (), 0),
        ("diff valid.spv", (validator, "valid.spv"), 0),
        (f"fuzz --count {size.modules}", (), 0),
        ("reduce invalid.spv -o out.spv", (), 0),
        ("graph valid.spv -o out.dot", drawing, 0),
        ("graph invalid.spv -o out.html", (), 0),
        ("inspect valid.spv", (tools / "spirv-dis", "valid.spv"), 0),
        ("explain construct-exit", (), 0),
        ("extract library.bin -o extracted", (), 0),
    ]
    return [(line, (ours, *line.split()), peer, status) for line, peer, status in found]


def _functions() -> dict[str, Callable[[], object]]:
    valid, invalid, bare = (Path(f"{n}.spv").read_bytes() for n in ("valid", "invalid", "bare"))
    return {
        "validate(valid).valid": lambda: spvcfg.validate(valid).valid,
        "validate(valid).findings": lambda: spvcfg.validate(valid).findings,
        "validate(invalid).valid": lambda: spvcfg.validate(invalid).valid,
        "validate(invalid).findings": lambda: spvcfg.validate(invalid).findings,
        "fix(bare)": partial(spvcfg.fix, bare),
        "load(valid), and its constructs": lambda: [
            each.constructs for each in spvcfg.load(valid).functions
        ],
    }


def _milliseconds(ours: Path, tools: Path, size: Size) -> dict[str, list[str]]:
    found = dict[str, list[str]]()
    os.chdir(_prepare(size))
    for line, command, peer, status in _commands(ours, tools, size):
        # Nothing is extracted over what an earlier run has left.
        runs = 1 if line.startswith("extract") else 9
        taken = costs(*filter(None, (command, peer)), status=status, runs=runs, seconds=5)
        mine, *theirs = (f"{1000 * each.cpu:,.0f} ms" for each in taken)
        name = line.removesuffix(f" {size.modules}")
        found[name] = [mine, f"{Path(peer[0]).name}: {theirs[0]}" if peer else ""]
    for name, work in _functions().items():
        found[name] = [f"{best(work, 5):,.2f} ms", ""]
    os.chdir(ROOT)
    return found


def run(ours: Path, tools: Path) -> None:
    small, large = (_milliseconds(ours, tools, size) for size in _SIZES)
    heading("command or function", "small", "its peer", "large", "its peer")
    for name, cells in small.items():
        row(f"`{name}`", *cells, *large[name])
