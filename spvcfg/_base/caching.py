"""Values that are worked out when they are first asked for."""

import functools
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar

Key = TypeVar("Key")
Value = TypeVar("Value")


class cached_property(functools.cached_property[Value]):
    """Without the lock that Python takes before 3.12, which costs more than most values here."""

    if not TYPE_CHECKING:  # which keeps the overloads of the base

        def __get__(self, instance: Any, owner: Any = None) -> Any:
            if instance is None:
                return self
            value = self.func(instance)
            setattr(instance, self.attrname, value)
            return value


class OnDemand(dict[Key, Value]):
    """Makes each value when it is first asked for. After that, asking runs no Python."""

    __slots__ = ("_make",)

    def __init__(self, make: Callable[[Key], Value]) -> None:
        self._make = make

    def __missing__(self, key: Key) -> Value:
        made = self[key] = self._make(key)
        return made
