"""Fetches or generates the benchmark's inputs, once, under build/bench."""

import shutil
import subprocess
from collections.abc import Callable, Iterator
from itertools import count, cycle, islice
from pathlib import Path
from random import Random

import spvcfg
from devtools.generators import shapes
from devtools.generators.unstructured import module, program, without_merges
from devtools.paths import ROOT
from spvcfg._base.options import DEFAULTS
from spvcfg._generate.module_sources import Edited, Exhaustive, Generated
from spvcfg._generate.programs import generate
from spvcfg._inputs.discover import discover
from spvcfg._inputs.forms import units_at
from spvcfg._tools.locate import connect, locate

WORK = ROOT / "build/bench"
LLAMA = "llama.cpp=9222=cpu_mkl_h261e0c4_0"
SMALL_COUNT, BROKEN_COUNT = 15_000, 3300


def _folder(name: str, modules: Callable[[], Iterator[bytes]]) -> Path:
    folder, partial = WORK / name, WORK / f"{name}.partial"
    if not folder.exists():
        partial.mkdir(parents=True, exist_ok=True)
        for number, data in enumerate(modules()):
            (partial / f"{number:05}.spv").write_bytes(data)
        partial.rename(folder)
    return folder


def conda_prefix(name: str, *packages: str) -> Path:
    conda, prefix = shutil.which("micromamba") or shutil.which("conda"), WORK / name
    if not conda:
        raise SystemExit(f"{packages[-1]} comes from conda-forge: install micromamba or conda")
    if not prefix.exists():
        subprocess.run(
            [conda, "create", "-qy", "-p", prefix, "-c", "conda-forge", *packages], check=True
        )
    return prefix


def heavy_library() -> Path:
    return conda_prefix("llama", "--no-deps", LLAMA) / "lib/libggml-vulkan.so"


def heavy() -> Path:
    """The compute shaders of llama.cpp's Vulkan back end."""

    def modules() -> Iterator[bytes]:
        return (unit.binary() for unit in units_at(str(heavy_library()), DEFAULTS, None))

    return _folder("heavy", modules)


def heavy_without_merges() -> Path:
    paths = sorted(heavy().iterdir())
    return _folder("heavy-bare", lambda: (without_merges(path.read_bytes()) for path in paths))


def unstructured(name: str, size: int) -> Path:
    """A random program, or a shape as a shader without its merge instructions."""
    path = WORK / "unstructured" / f"{name}-{size}.spv"
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        if name == "random":
            path.write_bytes(module(program(Random(0), size)))
        else:
            path.write_bytes(without_merges(shapes.build(name, size, as_shader=True)))
    return path


def _valid_in(corpus: Path) -> list[bytes]:
    oracle, (files, _) = connect(locate()), discover([str(corpus)])
    contents = (unit.content for path in files for unit in units_at(path, DEFAULTS, None))
    binaries = (content for content in contents if isinstance(content, bytes))
    return [binary for binary in binaries if oracle.validate(binary, DEFAULTS) is None]


def small(corpus: Path | None) -> Path:
    """The valid modules of a corpus and the examples, repeated; without one, generated programs."""

    def modules() -> Iterator[bytes]:
        found = _valid_in(corpus) if corpus else [generate(Random(n), 24) for n in range(2000)]
        return islice(cycle(found + _valid_in(ROOT / "examples")), SMALL_COUNT)

    return _folder("small" if corpus else "small-generated", modules)


def broken() -> Path:
    """Invalid modules, a third each: edited programs, edited heavy shaders, and random graphs."""

    def modules() -> Iterator[bytes]:
        shaders = [path.read_bytes() for path in sorted(heavy().iterdir())]
        edited, graphs = Edited(0, dict(enumerate(shaders)), len(shaders)), Exhaustive(5, 5, 1)
        random = Random(0)
        for make in (
            Generated(0).module,
            edited.module,
            lambda _: graphs.module(random.randrange(graphs.total)),
        ):
            invalid = (data for data in map(make, count()) if not spvcfg.validate(data).valid)
            yield from islice(invalid, BROKEN_COUNT // 3)

    return _folder("broken", modules)


def broken_small() -> Path:
    """The same, without the heavy shaders."""
    paths, third = sorted(broken().iterdir()), BROKEN_COUNT // 3
    return _folder("broken-small", lambda: map(Path.read_bytes, paths[:third] + paths[2 * third :]))


def shape(name: str, size: int, is_broken: bool = False) -> Path:
    path = WORK / "shapes" / f"{name}-{size}{'-broken' * is_broken}.spv"
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        if is_broken:
            path.write_bytes(shapes.with_edge_broken(shape(name, size).read_bytes()))
        else:
            path.write_bytes(shapes.build(name, size))
    return path


def faulty(name: str, size: int) -> Path:
    path = WORK / "shapes" / f"{name.replace(' ', '-')}-{size}.spv"
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(shapes.FAULTY[name](size))
    return path
