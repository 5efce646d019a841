"""Earth-fault diagnosis from disturbance recordings of 6-35 kV networks."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from earthfault.batch.scoring import evaluate
    from earthfault.batch.watching import watch
    from earthfault.core.diagnosis import Diagnosis, EventDiagnosis, Evidence
    from earthfault.core.errors import EarthfaultError
    from earthfault.core.finding import Finding
    from earthfault.core.recording import Channel, Recording
    from earthfault.diagnosis.feeds import replay
    from earthfault.diagnosis.monitor import Monitor
    from earthfault.diagnosis.notices import Notice
    from earthfault.diagnosis.record import diagnose
    from earthfault.io import read, write_comtrade
    from earthfault.report import write_report
    from earthfault.report.archive import diagnose_archive
    from earthfault.simulation import simulate
    from earthfault.station.merge import merge_bays

__version__ = "0.1.0"

__all__ = [
    "Channel",
    "Diagnosis",
    "EarthfaultError",
    "EventDiagnosis",
    "Evidence",
    "Finding",
    "Monitor",
    "Notice",
    "Recording",
    "diagnose",
    "diagnose_archive",
    "evaluate",
    "merge_bays",
    "read",
    "replay",
    "simulate",
    "watch",
    "write_comtrade",
    "write_report",
]

# Loaded on first use, so that no command pays for another's imports.
_HOMES = {
    "batch.scoring": ("evaluate",),
    "batch.watching": ("watch",),
    "core.diagnosis": ("Diagnosis", "EventDiagnosis", "Evidence"),
    "core.errors": ("EarthfaultError",),
    "core.finding": ("Finding",),
    "core.recording": ("Channel", "Recording"),
    "diagnosis.feeds": ("replay",),
    "diagnosis.monitor": ("Monitor",),
    "diagnosis.notices": ("Notice",),
    "diagnosis.record": ("diagnose",),
    "io": ("read", "write_comtrade"),
    "report": ("write_report",),
    "report.archive": ("diagnose_archive",),
    "simulation": ("simulate",),
    "station.merge": ("merge_bays",),
}


def __getattr__(name: str) -> Any:
    for home, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"{__name__}.{home}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
