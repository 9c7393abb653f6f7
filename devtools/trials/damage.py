"""Damages compute shaders in ways that leave their control flow valid, and runs every analysis.

spvcfg does not validate types, so its analyses meet operands that no compiler would write.
"""

import subprocess
import tempfile
import traceback
from collections import Counter
from functools import cache
from pathlib import Path
from random import Random
from unittest import mock

from devtools.paths import ROOT
from devtools.trials.divergence import optimised
from spvcfg._base.errors import Error
from spvcfg._base.options import DEFAULTS, OPTIONAL_RULES
from spvcfg._binary import op
from spvcfg._binary.words import pack
from spvcfg._formats import json, text
from spvcfg._formats.results import Results, Style
from spvcfg._inputs.unit import Unit
from spvcfg._module.gaps import Reason
from spvcfg._module.module import Module, open_module
from spvcfg._pipeline.check import check
from spvcfg._rules import EXECUTION_RULES
from spvcfg._views import accesses, page_data
from spvcfg._views.view import View

CASES = ROOT / "tests/execution/cases", ROOT / "tests/uniformity/cases"
EXTREMES = (0, 1, 2, 3, 4, 7, 8, 16, 31, 32, 33, 64, 65, 4096, 0x7FFFFFFF, 0x80000000, 0xFFFFFFFF)
OF_STRUCTURE = {*op.TERMINATOR, op.Label, op.LoopMerge, op.SelectionMerge, op.FunctionEnd}
SETTINGS = (
    DEFAULTS,
    DEFAULTS._replace(added=OPTIONAL_RULES, workgroup_size=(8, 2, 1)),
    DEFAULTS._replace(has_baseline=True, spec=(("0", "1"),), zeroes_privates=True),
    DEFAULTS._replace(has_baseline=True, recorded=None, portable=True, strict=True),
)
QUICK, WARNINGS = DEFAULTS._replace(quick=True), EXECUTION_RULES.keys() - {"not-checked"}


@cache
def shaders(paths=()):
    """The given binaries and compute shaders, or else those of the tests; sources in four forms."""
    own = [path for folder in CASES for path in sorted(folder.iterdir())]
    paths, found = [*map(Path, paths)] or own, []
    with tempfile.TemporaryDirectory() as folder:
        for path in (each for each in paths if each.suffix in (".comp", ".task", ".mesh")):
            for debug in ("-g", "-gVS", "-g0"):
                command = "glslang", "-V", debug, "--target-env", "vulkan1.2", path.resolve()
                subprocess.run(
                    [*command, "-o", "a.spv"], cwd=folder, check=True, capture_output=True
                )
                found.append(Path(folder, "a.spv").read_bytes())
            found.append(optimised(found[-1]))
    return found + [each.read_bytes() for each in paths if each.suffix == ".spv"]


@cache
def _parts(data):
    code = open_module(data).code
    editable = [
        each
        for each in code.instructions
        if len(each.words) > 1 and each.opcode not in (op.String, op.Source, op.Name, op.Line)
    ]
    defined = [(each.offset, each.result_id) for each in code.instructions if each.result_id]
    rows = [(i.offset, i.opcode, len(i.words), [u.position for u in i.uses]) for i in editable]
    return list(code.words), rows, defined


def _damage(words, rows, defined, random):
    at, opcode, length, ids = random.choice(rows)
    kind = random.random()
    if opcode in OF_STRUCTURE:
        ids = [1] if opcode in (op.BranchConditional, op.Switch, op.ReturnValue) else []
    earlier = [id for offset, id in defined if offset < at]
    if kind < 0.6 and ids and earlier:
        # Declarations come first, and they dominate every use.
        pool = random.choice([earlier, earlier[-8:], earlier[: len(earlier) // 2 + 1]])
        words[at + random.choice(ids)] = random.choice(pool)
    elif opcode in OF_STRUCTURE:
        return
    elif kind < 0.8:
        literals = sorted(set(range(2, length)) - set(ids))
        if literals := literals[opcode in op.TYPED :]:
            words[at + random.choice(literals)] = random.choice(EXTREMES)
    else:
        other = random.choice([each[1] for each in rows if each[2] == length])
        other = random.choice([other, opcode + random.randint(-12, 12), random.randrange(1, 400)])
        words[at] = length << 16 | other % 0x10000


def damaged(seed, number, paths=()):
    random = Random(f"{seed} {number}")
    words, rows, defined = _parts(random.choice(shaders(paths)))
    words = list(words)
    for _ in range(random.choice([1, 1, 2, 3, 5])):
        _damage(words, rows, defined, random)
    return pack(words)


def _letting_failures_through(module, reason, *details, note_gap=Module.note_gap, **more):
    if reason is Reason.ANALYSIS_FAILED:
        raise
    note_gap(module, reason, *details, **more)


def _examine(data, number):
    unit, options = Unit("a.spv", data), SETTINGS[number % len(SETTINGS)]
    report = check(unit, options)
    if not options.has_baseline:
        text.render(Results([report], []), Style()), json.render(Results([report], []), Style())
    is_decoded = all(each.rule != "malformed-module" for each in report.findings)
    if is_decoded and number % 16 < 2:
        view = View(unit, options)
        list(accesses.simulations_text(view)), page_data.describe(view, None)
    return report


def trial(seed, paths, numbers):
    counts = Counter()
    for number in numbers:
        data = damaged(seed, number, paths)
        try:
            with mock.patch.object(Module, "note_gap", _letting_failures_through):
                report = _examine(data, number)
        except Error:
            counts["refused with a message"] += 1
        except Exception as error:
            where = traceback.extract_tb(error.__traceback__)[-3:]
            places = " ".join(f"{Path(each.filename).name}:{each.lineno}" for each in where)
            counts[f"FAILED {number}: {error!r} at {places}"] += 1
        else:
            rules = {each.rule for each in report.findings}
            counts["shaders"] += 1
            counts["with valid control flow"] += check(Unit("", data), QUICK).valid
            counts["with a warning on execution"] += not rules.isdisjoint(WARNINGS)
    return counts
