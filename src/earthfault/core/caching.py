"""A cached property without the lock that Python 3.11 takes for `functools.cached_property`.

An event has some sixty of them, and that lock is shared by every instance and thread.
"""

from collections.abc import Callable
from typing import Any, Generic, TypeVar, cast

Value = TypeVar("Value")


class once(Generic[Value]):
    def __init__(self, func: Callable[[Any], Value]) -> None:
        self.func, self._name, self.__doc__ = func, func.__name__, func.__doc__

    def __get__(self, instance: Any, owner: Any = None) -> Value:
        if instance is None:
            return cast(Value, self)
        value = instance.__dict__[self._name] = self.func(instance)
        return value
