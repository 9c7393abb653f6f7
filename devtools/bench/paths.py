"""What the rules on paths cost: their growth, and their share of the time on small modules."""

from functools import partial
from pathlib import Path

import spvcfg
from devtools.bench.timing import best, costs, heading, row
from devtools.trials.races import compiled

RULES = ["undefined-value", "hang", "once"]
_HEAD = """#version 450
layout(local_size_x = 64) in;
layout(binding = 0) buffer B { uint v[]; }; layout(push_constant) uniform P { uint n; };
"""
# Each is repeated, with a number for #.
SHAPES = {
    "variables that a branch leaves undefined": "uint u#; if (n > #) u# = 1; v[#] = u#;",
    "variables that two tests guard": "uint u#; if (n > #) u# = 1; if (n > #) v[#] = u#;",
    "variables that are set": "uint u#; if (n < #) u# = 1; else if (n >= #) u# = 2; v[#] = u#;",
    "loops that end": "for (uint i = 0; i < n; i++) v[i] = #;",
    "loops that do not": "if (n == #) for (uint i = 5; i >= 0; i--) v[i] = #;",
}


def _check(module: bytes) -> None:
    if any(each.rule == "not-checked" for each in spvcfg.validate(module, select=RULES).findings):
        raise SystemExit("a search reached one of its limits")


def run(ours: Path, small: Path) -> None:
    heading("the rules on paths", "100", "1,000", "growth")
    for name, text in SHAPES.items():
        bodies = ("\n".join(text.replace("#", f"{i}") for i in range(n)) for n in (100, 1000))
        modules = compiled([f"{_HEAD}void main() {{ {each} }}" for each in bodies], "-w")
        few, many = (best(partial(_check, each), 5) for each in modules)
        row(name, f"{few:.1f} ms", f"{many:.1f} ms", f"{many / few:.1f}")
    check = ours, "check", "-j1", small
    with_them, without = costs(check, (*check, "--ignore", ",".join(RULES)), runs=15, seconds=20)
    heading("work", "every default check", "without the rules on paths", "they add")
    share = with_them.cpu / without.cpu - 1
    row("small modules", f"{with_them.cpu:.3f} s", f"{without.cpu:.3f} s", f"{share:.0%}")
