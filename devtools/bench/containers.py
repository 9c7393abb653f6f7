"""The benchmarks of finding modules inside other files, for docs/inputs.md."""

import os
from collections.abc import Callable, Iterator
from pathlib import Path

from devtools.bench import workloads
from devtools.bench.timing import costs, heading, row

_SOURCE_MODULES = 220


def _written(name: str, parts: Callable[[], Iterator[bytes]]) -> Path:
    path, partial = workloads.WORK / name, workloads.WORK / f"{name}.partial"
    if not path.exists():
        with partial.open("wb") as file:
            file.writelines(parts())
        partial.rename(path)
    return path


def _arrays(modules: list[bytes]) -> Iterator[bytes]:
    for number, data in enumerate(modules):
        lines = (data[start : start + 12] for start in range(0, len(data), 12))
        body = "\n".join("".join(f"{byte:#04x}," for byte in line) for line in lines)
        yield f"const unsigned char shader_{number}[{len(data)}] = {{\n{body}\n}};\n".encode()


def _string(modules: list[bytes]) -> Iterator[bytes]:
    escaped = "".join(f"\\x{byte:02x}" for data in modules for byte in data)
    yield f'const char shaders[] = "{escaped}";\n'.encode()


def run(ours: Path) -> None:
    heavy = workloads.heavy()
    modules = [path.read_bytes() for path in sorted(heavy.iterdir())[::10][:_SOURCE_MODULES]]
    noise = _written("noise.bin", lambda: (os.urandom(1 << 20) for _ in range(1024)))
    cases = {
        "the heavy shaders, as files": (heavy, 0),
        "the same, in `libggml-vulkan.so`": (workloads.heavy_library(), 0),
        f"{len(modules)} of them as `0xNN,` arrays": (
            _written("arrays.cpp", lambda: _arrays(modules)),
            0,
        ),
        'the same as one `"\\xNN"` string': (_written("string.cpp", lambda: _string(modules)), 0),
        "random bytes": (noise, 1),
    }
    heading("input", "size", "time", "memory")
    for name, (path, status) in cases.items():
        (cost,) = costs((ours, "-j1", path), status=status)
        size = sum(each.stat().st_size for each in (path.iterdir() if path.is_dir() else [path]))
        row(name, f"{size / 1e6:,.0f} MB", f"{cost.cpu:.2f} s", f"{cost.megabytes:.0f} MB")
