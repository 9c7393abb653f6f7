"""Removes one rule of the uniformity analysis at a time, and shows that the trial finds a miss.

Usage: python tests/mutants.py
"""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from helpers import ROOT

# Each with the file of native/uniformity_*.c, and the text that goes.
RULES = {
    "a selection parts them": (
        "flow",
        "        on_branch(u, to, parent);\n        return;",
        "return;",
    ),
    "an exit keeps them apart past a merge block": (
        "flow",
        "on_escapes(u, n, above, escaping_kinds(u, above) & below(kind));",
        "",
    ),
    "an exit parts the later rounds": (
        "flow",
        "on_escapes(u, n, a, below(key.part) & ~below(CFG_LOOP_BREAK));",
        "",
    ),
    "a callee runs in its caller's flow": (
        "flow",
        "cfg_depend(u, to, cfg_flow_at(u, block, call), AS_IT_IS);",
        ";",
    ),
    "a call may kill": ("flow", "if (exit.call) on_kills(u, n, exit.call);", "if (exit.call);"),
    "they leave a loop in different rounds": (
        "flow",
        "on_escapes(u, n, a, 1u << CFG_LOOP_BREAK);",
        "",
    ),
    "they meet at a continue target": (
        "flow",
        "on_escapes(u, n, above, 1u << CFG_LOOP_CONTINUE);",
        "",
    ),
    "they meet after breaks": ("flow", "on_escapes(u, n, above, 1u << merge_kind(m, above));", ""),
    "a phi depends on the way": (
        "values",
        "if (has_choice) depend_on(r->u, r->n, JOIN, r->block, 0);",
        "",
    ),
    "a result depends on the return": (
        "values",
        "if (has_choice) cfg_depend_on_returns(u, n, function);",
        "",
    ),
    "a variable depends on the way": (
        "memory",
        "if (c.has_several) depend_on(u, n, JOIN, row.block, 0);",
        "",
    ),
    "a variable depends on the return": (
        "memory",
        "if (c.has_several) cfg_depend_on_returns(u, n, function);",
        "",
    ),
    "a store by an index may leave the old contents": (
        "memory",
        "return p.is_weak;",
        "return false;",
    ),
    "a store depends on its index": (
        "memory",
        "cfg_use(u, to, write.pointer, EVERY_LEAF, write.block, AS_IT_IS);",
        "",
    ),
    "a callee reads its caller's memory": (
        "memory",
        "cfg_read(u, to, pointer, LEAF(input.part), call, block);",
        "",
    ),
    "a summary carries arguments to results": (
        "graph",
        "!has_failed(u)) summarise_callees(u);",
        "0);",
    ),
}
BATCH, BATCHES = 500, 12


def source_of(name, root=ROOT):
    return root / f"native/uniformity_{RULES[name][0]}.c"


def first_miss(name, copy):
    source, (_, old, new) = source_of(name, copy), RULES[name]
    source.write_text(source_of(name).read_text().replace(old, new))
    environment = {**os.environ, "PYTHONPATH": str(copy)}
    run = {"cwd": copy, "env": environment, "capture_output": True, "text": True}
    subprocess.run([sys.executable, "setup.py", "build_ext", "-if"], check=True, **run)
    shutil.copy(source_of(name), source)
    for seed in range(BATCHES):
        trial = "tests/divergence.py", "hazards", f"--seed={seed}", f"--count={BATCH}"
        done = subprocess.run([sys.executable, *trial, *["--plain"] * ("phi" not in name)], **run)
        if found := re.search(r"FAILED (\d+), \w+: missed", done.stdout):
            return seed * BATCH + int(found[1]) + 1
    return None


def main():
    with tempfile.TemporaryDirectory() as folder:
        copy, survivors = Path(folder), 0
        shutil.copytree(
            ROOT, copy, dirs_exist_ok=True, ignore=shutil.ignore_patterns(".*", "build")
        )
        for name in RULES:
            number = first_miss(name, copy)
            survivors += number is None
            print(
                f"{name}: {f'missed in program {number:,}' if number else 'NOT NOTICED'}",
                flush=True,
            )
    return bool(survivors)


if __name__ == "__main__":
    raise SystemExit(main())
