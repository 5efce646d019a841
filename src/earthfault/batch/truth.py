"""The labels in a folder's truth.csv."""

from dataclasses import dataclass
from pathlib import Path

from earthfault.core.errors import ReadError
from earthfault.io import read_rows

ELSEWHERE = "bus"
"""The `feeder` label of a fault on none of the recorded feeders."""
_FLAGS = {
    "1": True,
    "1.0": True,
    "true": True,
    "yes": True,
    "0": False,
    "0.0": False,
    "false": False,
    "no": False,
}


@dataclass(frozen=True, slots=True)
class Label:
    path: Path
    earth_fault: bool | None
    """None where the label is unsure, so that the record is not scored."""
    feeder: str
    phase: str
    columns: dict[str, str]


def find_truth_files(folder: Path) -> list[Path]:
    found = [folder] if folder.is_file() else sorted(folder.rglob("[Tt][Rr][Uu][Tt][Hh].[Cc][Ss][Vv]"))
    if not found:
        cause = "holds no truth.csv" if folder.is_dir() else "does not exist"
        raise ReadError(
            f"{folder}: {cause}. Give a folder with a truth.csv that has `file` and `earth_fault` columns."
        )
    return found


def read_labels(truth_file: Path) -> list[Label]:
    labels = []
    for row in read_rows(truth_file, ("file", "earth_fault")):
        flag, phase = row["earth_fault"].lower().replace(",", "."), row.get("phase", "").upper()
        phase = {"L1": "A", "L2": "B", "L3": "C"}.get(phase, phase)
        if flag and flag not in _FLAGS:
            raise ReadError(
                f"{truth_file}: earth_fault is {flag!r} for {row['file']}. Write 1, 0 or nothing."
            )
        feeder = row.get("feeder", "")
        feeder = ELSEWHERE if feeder.lower() == ELSEWHERE else feeder
        labels.append(
            Label(truth_file.parent / row["file"].replace("\\", "/"), _FLAGS.get(flag), feeder, phase, row)
        )
    return labels
