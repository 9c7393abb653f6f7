"""Specialisation constants that are given, and that no module has."""

from collections.abc import Iterable

from spvcfg._base.errors import Error
from spvcfg._base.text import listed, suggestion
from spvcfg._module.host import plain_key


def unused(spec: Iterable[tuple[str, str]], known: Iterable[str]) -> list[str]:
    have = set(known)
    return list(dict.fromkeys(key for key, _ in spec if plain_key(key) not in have))


def no_such_constant(key: str, known: Iterable[str]) -> str:
    keys = sorted(set(known))
    has = f"; there are {listed(keys, most=12)}" if keys else ""
    hint = "" if key.isdigit() else suggestion(key, keys)
    is_stripped = keys and not key.isdigit() and all(map(str.isdigit, keys))
    stripped = ", whose names are stripped, so give its id" if is_stripped else ""
    return f"no module has the specialisation constant {key}{hint or has}{stripped}"


def require_constants(spec: Iterable[tuple[str, str]], known: Iterable[str]) -> list[str]:
    """A name that none of the modules has is a typo. An id may be for a variant that is not here,
    since a host has one list for all; so for ids this only returns notes."""
    have = set(known)
    keys = unused(spec, have)
    if name := next((key for key in keys if not key.isdigit()), None):
        raise Error(no_such_constant(name, have))
    return [f"note: {no_such_constant(listed(keys, 'or'), [])}"] if keys else []
