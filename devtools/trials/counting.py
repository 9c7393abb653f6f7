"""A trial turns one item into a Counter. This runs it on many, and prints the sum."""

from collections import Counter
from functools import partial

from spvcfg._base.pool import spread

_BATCH = 20_000


def _guarded(trial, item):
    try:
        return trial(item)
    except Exception as error:
        return Counter([f"FAILED {item}: {error!r}"])


def total(trial, items, jobs=1):
    counts = Counter()
    for start in range(0, len(items), _BATCH):
        batch = items[start : start + _BATCH]
        for each in spread(partial(_guarded, trial), batch, jobs, lambda _: None):
            counts.update(each)
    return counts


def remarks(counts, *kinds):
    return [key for key in counts if key.startswith(kinds) and counts[key]]


def report(counts):
    """Returns whether anything failed."""
    listed = remarks(counts, "FAILED", "REFUSED", "MISSED", "NOTE")
    print(*listed, sep="\n")
    for key in sorted((+counts).keys() - set(listed)):
        print(f"{counts[key]:>11,}  {key}")
    for kind in ("REFUSED", "MISSED", "FAILED"):
        print(f"{len(remarks(counts, kind)):>11,}  {kind.lower()}")
    return bool(remarks(counts, "FAILED"))
