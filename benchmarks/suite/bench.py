"""What the parts of a run share: its settings, and input files that are made once."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from earthfault import Diagnosis, diagnose
from earthfault.methods import Method, get_method
from suite.inputs import FAULTY, Size, fill_folder, make_record, save, save_ordinary
from suite.measure import Usage, command


@dataclass
class Bench:
    scratch: Path
    is_quick: bool
    method_name: str | None
    records: Path | None
    """A folder of ordinary COMTRADE records. Without one, random records are simulated."""
    _files: dict[tuple[Size, str], Path] = field(default_factory=dict)

    @property
    def small(self) -> Size:
        return Size(2, 0.3, 1000)

    @property
    def large(self) -> Size:
        return Size(32, self.long_s, 25_000)

    @property
    def long_s(self) -> float:
        return 6 if self.is_quick else 60

    @property
    def rounds(self) -> int:
        return 2 if self.is_quick else 3

    @cached_property
    def method(self) -> Method:
        return get_method(self.method_name)

    @cached_property
    def ordinary(self) -> list[Path]:
        count = 30 if self.is_quick else 200
        if self.records:
            return sorted(self.records.glob("*.cfg"))[:count]
        return save_ordinary(self.scratch / "ordinary", count)

    def file(self, size: Size, form: str = "binary") -> Path:
        if (size, form) not in self._files:
            self._files[size, form] = save(make_record(size), self.scratch / f"size{len(self._files)}", form)
        return self._files[size, form]

    def folder(self, count: int) -> Path:
        """So many ordinary records."""
        folder = self.scratch / f"folder{count}"
        return folder if folder.exists() else fill_folder(folder, self.ordinary, count)

    def diagnose(self, path: Path) -> Diagnosis:
        """One of the sized records, whose answer is known: a quick wrong one counts for nothing."""
        diagnosis = diagnose(path, method=self.method)
        require_faulty(diagnosis.feeder)
        return diagnosis

    def judging(self, name: str, *arguments: object) -> Usage:
        """A command that takes --method."""
        return command(name, *arguments, "--method", self.method.name)


def require_faulty(feeder: str | None) -> None:
    if FAULTY not in (feeder or "").split():
        raise RuntimeError(f"The fault on {FAULTY} was put on {feeder}.")
