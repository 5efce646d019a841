"""One way in for every kind of file."""

import math
from pathlib import Path

from earthfault.core.errors import ReadError
from earthfault.core.recording import Recording
from earthfault.io.comtrade.reader import read_comtrade
from earthfault.io.folders import COMTRADE_SUFFIXES, TABLE_SUFFIXES
from earthfault.io.limits import MAX_FILE_BYTES, check_limit
from earthfault.io.text import reading


def read(path: str | Path, *, encoding: str | None = None, rate_hz: float | None = None) -> Recording:
    """Read a COMTRADE record (.cfg, .dat or .cff) or a table (.csv, .tsv, .txt or .xlsx).

    `encoding` overrides the guessed one. `rate_hz` times the samples of a file that has no usable
    times of its own. Raises `ReadError`, or `NotARecordingError` for a file that holds no waveforms.
    """
    path = Path(path)
    suffix = path.suffix.lower()
    with reading(path):
        if rate_hz is not None and not (math.isfinite(rate_hz) and 1e-6 < rate_hz < 1e13):
            raise ReadError(f"--rate must be a positive number of samples a second, not {rate_hz}.")
        if not path.is_file():
            if path.is_dir():
                next(path.iterdir(), None)  # If it cannot be listed, that is the cause to report.
            cause = "is a folder or a device, not a file" if path.exists() else "there is no such file"
            raise ReadError(f"{cause}. Check the path.")
        if suffix in COMTRADE_SUFFIXES:
            return read_comtrade(path, encoding, rate_hz)
        if suffix in TABLE_SUFFIXES:
            check_limit(path.stat().st_size, MAX_FILE_BYTES, "bytes")
            from earthfault.io.tables.reader import read_table

            return read_table(path, encoding, rate_hz)
        known = ", ".join(COMTRADE_SUFFIXES + TABLE_SUFFIXES)
        raise ReadError(f"this kind of file is not read. Export it as one of {known}.")
