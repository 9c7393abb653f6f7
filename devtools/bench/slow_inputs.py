"""Inputs on which a careless implementation is quadratic or worse, for docs/evidence.md."""

import gzip
import os
import tarfile
from collections.abc import Callable
from io import BytesIO
from pathlib import Path

from devtools.bench import workloads
from devtools.bench.timing import Command, costs, heading, row
from devtools.paths import ROOT
from spvcfg._binary import op
from spvcfg._generate import preamble as ids
from spvcfg._generate.portable import BUFFER, INDEX, POINTER, Compute


def _pointers(count: int, is_chained: bool) -> bytes:
    """They are made in an inner loop, and used after a break out of two."""
    module = Compute()
    zero = module.declare(op.Constant, ids.INT, 0)
    entry, outer, inner, body, latch, after, again, hit = module.new_ids(8)
    module.open_function(ids.MAIN, ids.VOID, ids.VOID_FN)
    module.open_block(entry)
    index = module.value(op.Load, ids.INT, INDEX)
    test = module.value(op.IEqual, ids.BOOL, index, zero)
    module.emit(op.Branch, outer)
    for header, merge, target, first in ((outer, hit, again, inner), (inner, after, latch, body)):
        module.open_block(header)
        module.emit(op.LoopMerge, merge, target, 0)
        module.emit(op.BranchConditional, test, first, merge)
    module.open_block(body)
    made = [module.value(op.AccessChain, POINTER, BUFFER, zero, index) for _ in range(2)]
    while len(made) < count:
        recipe = (
            (op.Select, test, *made[-2:]) if is_chained else (op.AccessChain, BUFFER, zero, zero)
        )
        made.append(module.value(recipe[0], POINTER, *recipe[1:]))
    module.emit(op.BranchConditional, test, hit, latch)
    for block, target in ((latch, inner), (after, again), (again, outer)):
        module.open_block(block)
        module.emit(op.Branch, target)
    module.open_block(hit)
    for pointer in made[-1:] if is_chained else made:
        module.emit(op.Store, pointer, zero)
    module.emit(op.Return)
    return module.finish(3)


def _namesakes(count: int) -> bytes:
    """Modules that differ in their generator's number, all under one name once extracted."""
    data = (ROOT / "examples/blur.comp.spv").read_bytes()
    with tarfile.open(fileobj=(file := BytesIO()), mode="w") as archive:
        for number in range(count):
            member = tarfile.TarInfo(f"{number}/{'long' * 50}/frag.spv")
            member.size = len(data)
            archive.addfile(member, BytesIO(data[:8] + number.to_bytes(4, "little") + data[12:]))
    return file.getvalue()


def _bomb(kilobytes: int) -> bytes:
    return gzip.compress(bytes(1 << 20)) * kilobytes


def run(ours: Path) -> None:
    out = workloads.WORK / "extracted"
    extract = "/bin/sh", "-c", 'rm -rf "$1"; exec "$0" extract -o "$1" "$2"', ours, out
    fix = ours, "fix", "--unsafe", "-o", os.devnull
    cases: dict[str, tuple[Callable[[int], bytes], int, Command, int]] = {
        "`check`, chained selects of pointers": (lambda n: _pointers(n, True), 10_000, (ours,), 1),
        "`fix`, pointers to compute again": (lambda n: _pointers(n, False), 10_000, fix, 0),
        "`extract`, modules of one name": (_namesakes, 3000, extract, 0),
        "`check`, kilobytes of a gzip bomb": (_bomb, 13_000, (ours,), 2),
    }
    heading("work", "size", "time", "growth")
    workloads.WORK.mkdir(parents=True, exist_ok=True)
    for name, (make, size, command, status) in cases.items():
        paths = [workloads.WORK / f"slow-input-{part}" for part in (10, 1)]
        for path, part in zip(paths, (10, 1), strict=True):
            path.write_bytes(make(size // part))
        tenth, whole = costs(*((*command, path) for path in paths), status=status, runs=3)
        row(name, f"{size:,}", f"{whole.cpu:.2f} s", f"{whole.cpu / tenth.cpu:.1f}")
