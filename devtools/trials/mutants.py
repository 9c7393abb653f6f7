"""Shows that the trial of hazards can fail: it must find a miss in each weakened analysis."""

import os
import re
import shutil
import subprocess
import sys
from collections import Counter

from devtools.paths import ROOT

COPY = ROOT / "build/mutants"
BATCH, BATCHES = 500, 12


def _node_kinds():
    header = re.sub(
        r"/\*.*?\*/", "", (ROOT / "native/uniformity/analysis.h").read_text(), flags=re.S
    )
    return re.findall(r"\w+", re.search(r"\{([^{}]*)\} node_kind;", header)[1])


KINDS = _node_kinds()
# Nothing depends on the first five. The others serve rules or instructions that the trial lacks.
_UNTRIED = """
    UNIFORM SLOT SPREAD WRITTEN OPERAND LEAVING DECIDED FALLEN EFFECT POOL WHOLE DESCRIPTOR
""".split()
MUTANTS = [kind for kind in KINDS if kind not in _UNTRIED]


def build():
    shutil.rmtree(COPY, ignore_errors=True)
    shutil.copytree(ROOT, COPY, ignore=shutil.ignore_patterns(".*", "build"))
    environment = {**os.environ, "CFLAGS": "-O2 -include devtools/trials/mutation.h"}
    command = sys.executable, "setup.py", "build_ext", "--inplace", "--force"
    subprocess.run(command, cwd=COPY, env=environment, check=True, capture_output=True)
    return COPY


def first_miss(copy, kind):
    environment = {**os.environ, "PYTHONPATH": str(copy), "MUTANT": str(KINDS.index(kind))}
    for start in range(0, BATCH * BATCHES, BATCH):
        trial = "-m", "devtools.trials", "hazards", f"--start={start}", f"--count={BATCH}", "-j1"
        done = subprocess.run(
            [sys.executable, *trial], cwd=copy, env=environment, capture_output=True, text=True
        )
        if found := re.search(r"FAILED (\d+), \w+: missed", done.stdout):
            return Counter([f"NOTE without {kind}, program {found[1]} has a miss", "noticed"])
    return Counter([f"FAILED without {kind}, nothing is missed"])
