"""Regenerates the binaries of test vectors and examples, and spirv-val's recorded output.

Usage: python -m devtools.scripts.vectors [--check]

It needs the programs of SPIRV-Tools 2026.4, and glslang, on PATH.
"""

import argparse
import json
import re
import subprocess
from collections.abc import Iterator
from pathlib import Path

from devtools.paths import ROOT

VECTORS, EXAMPLES = ROOT / "test_vectors", ROOT / "examples"
RECORDS = VECTORS / "spirv-val-2026.4.json"


def setting(text: str, name: str) -> str:
    found = re.search(rf"^; {name}: (.*)", text, re.M)
    return found[1] if found else ""


def vector_files() -> Iterator[tuple[Path, bytes]]:
    records = {}
    for source in sorted(VECTORS.rglob("*.spvasm"), key=lambda path: path.name):
        text = source.read_text()
        env = ["--target-env", setting(text, "target-env")]
        binary = subprocess.check_output(
            ["spirv-as", *env, "--preserve-numeric-ids", source, "-o", "-"]
        )
        yield source.with_suffix(".spv"), binary
        flags = re.sub(r"--portable|--extend-select \S+", "", setting(text, "flags")).split()
        command = ["spirv-val", *env, *flags, "-"]
        done = subprocess.run(command, input=binary, capture_output=True)
        records[source.stem] = (
            (done.stderr + done.stdout).decode().strip() if done.returncode else None
        )
    yield RECORDS, (json.dumps(records, indent=1) + "\n").encode()


def compile_examples() -> None:
    for source in sorted(EXAMPLES.iterdir()):
        if source.suffix in (".comp", ".frag"):
            command = ["glslang", "--quiet", "-V", "-g", source.name, "-o", f"{source.name}.spv"]
            subprocess.run(command, cwd=EXAMPLES, check=True)


def main() -> None:
    parser = argparse.ArgumentParser(description="Regenerate binaries and records.")
    parser.add_argument("--check", action="store_true", help="only fail if the vectors are stale")
    check = parser.parse_args().check
    if b"2026.4" not in subprocess.check_output(["spirv-val", "--version"]):
        raise SystemExit("the records are those of spirv-val 2026.4, and PATH has another")
    files = dict(vector_files())
    stale = [path for path, data in files.items() if not path.exists() or path.read_bytes() != data]
    orphans = [path for path in VECTORS.rglob("*.spv") if path not in files]
    if check and stale + orphans:
        raise SystemExit(f"stale; run `make vectors`: {' '.join(p.name for p in stale + orphans)}")
    for path in stale:
        path.write_bytes(files[path])
    for path in orphans:
        path.unlink()
    if not check:
        compile_examples()


if __name__ == "__main__":
    main()
