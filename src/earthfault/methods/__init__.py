"""The methods, behind one interface: each judges the window around one event."""

from collections.abc import Callable
from typing import Protocol

from earthfault.core.diagnosis import EventDiagnosis
from earthfault.core.errors import EarthfaultError
from earthfault.events.window import Window
from earthfault.methods.relay.method import RelayMethod


class Method(Protocol):
    name: str

    def judge(self, window: Window) -> EventDiagnosis: ...


DEFAULT_METHOD = "relay"
_METHODS: dict[str, Callable[[], Method]] = {"relay": RelayMethod}


def get_method(name: str) -> Method:
    if name not in _METHODS:
        raise EarthfaultError(f"There is no method {name!r}. Choose from: {', '.join(_METHODS)}.")
    return _METHODS[name]()
