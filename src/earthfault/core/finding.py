"""Something wrong with the measurement, as opposed to the network."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Finding:
    """`code` is a stable snake_case name for programs; `message` is a plain sentence for people."""

    code: str
    message: str
    channels: tuple[str, ...] = ()
