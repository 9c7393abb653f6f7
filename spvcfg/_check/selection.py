"""Which rules `select` and `ignore` leave out."""

from collections.abc import Iterable

from spvcfg._base.errors import Error
from spvcfg._base.options import NOT_CHECKED, OPTIONAL_RULES, Options
from spvcfg._base.outside_rules import OUTSIDE
from spvcfg._base.text import suggestion
from spvcfg._rules import PORTABLE_RULES, RULES


def unknown_rule(name: str) -> Error:
    return Error(f"unknown rule '{name}'{suggestion(name, RULES) or '; see `spvcfg explain`'}")


def expand(names: Iterable[str]) -> frozenset[str]:
    """Each name is a rule's id, or the first words of several: `phi` is every `phi-` rule."""
    ids: set[str] = set()
    for name in names.split(",") if isinstance(names, str) else names:
        prefix = name.rstrip("-*") + "-"
        matches = (
            [name]
            if name in RULES or name in OUTSIDE
            else [id for id in RULES if id.startswith(prefix)]
        )
        if not matches:
            raise unknown_rule(name)
        ids.update(matches)
    return frozenset(ids)


def selecting(
    options: Options,
    select: Iterable[str] | None,
    ignore: Iterable[str],
    extend: Iterable[str] = (),
) -> Options:
    """To select a portable or optional rule is to ask for it."""
    selected, ignored = expand(select or ()), expand(ignore)
    asked = selected | expand(extend)
    selected = selected and asked
    if selected and selected <= ignored:
        raise Error("every selected rule is ignored")
    if selected and selected - ignored == {NOT_CHECKED}:
        raise Error(f"{NOT_CHECKED} says what other rules could not examine; select those too")
    # What cannot be read or examined has not passed the selected rules.
    always = {"malformed-module", NOT_CHECKED}
    skipped = ignored.union(RULES.keys() - selected - always if selected else ())
    is_portable = options.portable or not asked.isdisjoint(PORTABLE_RULES)
    return options._replace(skipped=skipped, portable=is_portable, added=asked & OPTIONAL_RULES)
