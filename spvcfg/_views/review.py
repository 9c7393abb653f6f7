"""What a repair changes, for the page: marks on both versions, a summary, and each step's place."""

import re
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator
from itertools import accumulate
from typing import Any

from spvcfg._base.text import counted, listed, printable
from spvcfg._fix.results import Outcome
from spvcfg._fix.safety import Why
from spvcfg._fix.steps import Applied, ids_in
from spvcfg._module.code import Code
from spvcfg._module.module import Module
from spvcfg._report.findings import FixOffer

Json = dict[str, Any]
_STATES = {"added": "new", "changed": "changed", "removed": "removed"}
_DOUBTS = tuple(why.value.partition("{")[0] for why in Why)


def _pairs(
    before: Iterable[Json], after: Iterable[Json], key: Callable[[Json], Hashable]
) -> Iterator[tuple[Json, Json]]:
    """Marks what only one version has, and yields the rest."""
    olds = {key(each): each for each in before}
    for new in after:
        if old := olds.pop(key(new), None):
            yield old, new
        else:
            new["change"] = "added"
    for old in olds.values():
        old["change"] = "removed"


def _mark_rows(before: Json, after: Json, old: Code, outcome: Outcome) -> None:
    """Each row's twin is the same instruction in the other version, or -1."""
    before["twins"], after["twins"] = [-1] * len(before["rows"]), [-1] * len(after["rows"])
    rows = zip(outcome.module.code.instructions, outcome.origins.offsets, strict=True)
    for row, (each, origin) in enumerate(rows):
        if origin and before["twins"][twin := old.ordinal(origin)] < 0:
            before["twins"][twin], after["twins"][row] = row, twin
            if each.words != old.instructions[twin].words:
                before["changed"].append(twin)
                after["changed"].append(row)


def _altered(version: Json) -> list[bool]:
    changed = set(version["changed"])
    return [twin < 0 or row in changed for row, twin in enumerate(version["twins"])]


def _mark_graphs(before: Json, after: Json, old: Code) -> None:
    totals = [[0, *accumulate(_altered(version))] for version in (before, after)]
    for was, now in _pairs(before["functions"], after["functions"], lambda each: each["id"]):
        for pair in _pairs(was["blocks"], now["blocks"], lambda each: each["id"]):
            spans = zip(totals, (block["rows"] for block in pair), strict=True)
            if any(total[start] != total[end] for total, (start, end) in spans):
                pair[0]["change"] = pair[1]["change"] = "changed"
        list(_pairs(was["edges"], now["edges"], lambda each: (each["source"], each["target"])))
        blocks = {block["id"]: block for block in now["blocks"]}
        for edge in (each for each in was["edges"] if each.get("change")):
            blocks.get(edge["source"], {}).setdefault("lost", []).append(old.short(edge["target"]))
        for first, second in _pairs(
            was["constructs"], now["constructs"], lambda each: (each["kind"], each["start"])
        ):
            roles = ("merge", "continue_target") * (first["kind"] not in ("case", "continue"))
            for role in (role for role in roles if first[role] != second[role]):
                first["change"] = second["change"] = "changed"
                value = old.short(first[role]) if first[role] else "no block"
                second.setdefault("was", []).append(printable(f"{role.split('_')[0]} was {value}"))


def _summary(before: Json, after: Json) -> list[str]:
    def states(part: str) -> Counter[str]:
        olds, news = ([x for f in v["functions"] for x in f[part]] for v in (before, after))
        changed = (each for each in olds if each.get("change") == "removed")
        return Counter(each.get("change", "") for each in [*news, *changed])

    parts = {part: states(part) for part in ("constructs", "blocks", "edges")}
    parts["instructions"] = Counter(
        added=after["twins"].count(-1),
        changed=len(after["changed"]),
        removed=before["twins"].count(-1),
    )
    figures = {
        part: [f"{counts[state]:,} {word}" for state, word in _STATES.items() if counts[state]]
        for part, counts in parts.items()
    }
    return [f"{part}: {', '.join(some) or 'as they were'}" for part, some in figures.items()]


class _Places:
    def __init__(self, before: Json, after: Json, old: Module, new: Module) -> None:
        self._before, self._old, self._new, self._altered = before, old, new, _altered(after)

    def of_input(self, offset: int) -> int:
        """The row, after the repair, of an instruction of the input or else of the one before."""
        row = self._old.code.ordinal(offset)
        while row and self._before["twins"][row] < 0:
            row -= 1
        return max(int(self._before["twins"][row]), 0)

    def of_step(self, applied: Applied) -> int:
        code, step = self._new.code, applied.step
        ids = [getattr(step, "block", 0), getattr(step, "header", 0), *ids_in(step)]
        ids += [applied.function.id] if applied.function else []
        for id in filter(None, ids):
            if block := self._new.graph.block_named(id):
                rows = range(code.ordinal(block.row.start), code.ordinal(block.row.end - 1) + 1)
                return next((row for row in rows if self._altered[row]), rows[0])
            if found := code.definition(id):
                return code.ordinal(found.offset)
            if found := self._old.code.definition(id):
                return self.of_input(found.offset)
        return 0


def review(before: Json, after: Json, old: Module, outcome: Outcome) -> Json:
    """Also marks the two versions, as `page_data` has described them."""
    _mark_rows(before, after, old.code, outcome)
    _mark_graphs(before, after, old.code)
    places, changes = _Places(before, after, old, outcome.module), list[Json]()
    reasons, doubts = dict[str, list[int]](), dict[object, list[tuple[str, int]]]()
    for doubt in outcome.doubts:
        block = doubt.reason.rpartition(" in ")[2]
        doubts.setdefault(doubt.function, []).append((block, places.of_input(doubt.offset // 4)))
    for applied, repair in zip(outcome.steps, outcome.repairs(), strict=True):
        row, function = places.of_step(applied), applied.function
        named = (id for id in ids_in(applied.step) if outcome.module.graph.block_named(id))
        changes.append(
            {
                "message": repair.message,
                "function": function and function.id,
                "row": row,
                "blocks": list(dict.fromkeys(named)),
                "unsafe": bool(applied.unsafe),
            }
        )
        if applied.unsafe and applied.unsafe not in reasons:
            is_doubt = applied.unsafe.startswith(_DOUBTS) and function in doubts
            mine = doubts[function] if is_doubt else []
            own = [
                at for block, at in mine if re.search(re.escape(block) + r"(?!\w)", applied.unsafe)
            ]
            reasons[applied.unsafe] = own or [at for _, at in mine] or [row]
    order = {function["id"]: place for place, function in enumerate(before["functions"])}
    changes.sort(key=lambda change: order.get(change["function"], -1))
    touched = len({each["function"] for each in changes} - {None})
    options = old.options
    command = FixOffer(options.strict, "yes" if reasons else "no", "", options.portable).command
    where = f" in {touched:,} of {counted(len(before['functions']), 'function')}" * bool(touched)
    left = listed(old.code.short(r.function.id) for r in outcome.refusals if r.function)
    return {
        "headline": f"`{command}` makes {counted(len(changes), 'change')}{where}",
        "summary": [*_summary(before, after), *[printable(f"not repaired: {left}")] * bool(left)],
        "reasons": [{"message": printable(why), "rows": rows} for why, rows in reasons.items()],
        "changes": changes,
    }
