"""Measures how single edits of real shaders read: how many errors, and whether the first is apt.

Usage: python -m devtools.bench.folding DIRECTORY [--count N]
"""

import argparse
import re
from collections import defaultdict
from pathlib import Path
from random import Random
from statistics import mean, median

import spvcfg
from spvcfg._generate.mutate import ALL_EDITS, edit
from spvcfg._module.module import open_module


def main() -> None:
    parser = argparse.ArgumentParser(description="Measure the folding of findings.")
    parser.add_argument("directory", type=Path)
    parser.add_argument("--count", type=int, default=3000, help="edits that break the module")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--show", metavar="EDIT", help="print the misses of this kind of edit")
    arguments = parser.parse_args()
    random, paths = Random(arguments.seed), sorted(arguments.directory.glob("*.spv"))
    rows: dict[str, list[tuple[int, bool]]] = defaultdict(list)
    while len(rows["all"]) < arguments.count:
        data = random.choice(paths).read_bytes()
        (kind,) = random.choices(list(ALL_EDITS), list(ALL_EDITS.values()))
        if not spvcfg.validate(data).valid:
            continue
        module = open_module(data)
        # Phis are left stale, as a buggy pass would leave them.
        edited, block = edit(module, random, {kind: 1}, mend_phis=False)
        report = spvcfg.validate(edited)
        shown = [f for f in report.findings if f.severity == "error" and f.caused_by is None]
        if block and shown:
            is_named = bool(re.search(rf"%{block.id}\b", shown[0].message))
            for row in ("all", kind):
                rows[row].append((len(shown), is_named))
            if kind == arguments.show and not (is_named and len(shown) == 1):
                print(
                    f"edited {block}",
                    *(f"  {f.caused_by} {f}" for f in report.findings[:9]),
                    sep="\n",
                )
    print(f"{'edit':18}{'cases':>7}{'median':>8}{'mean':>7}{'just one':>10}{'names it':>10}")
    for name, results in sorted(rows.items(), key=lambda row: -len(row[1])):
        counts, named = zip(*results, strict=True)
        single = mean(count == 1 for count in counts)
        figures = f"{median(counts):>8g}{mean(counts):>7.2f}{single:>10.1%}{mean(named):>10.1%}"
        print(f"{name:18}{len(results):>7}{figures}")


if __name__ == "__main__":
    main()
