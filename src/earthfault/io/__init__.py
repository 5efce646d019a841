"""COMTRADE and tables in; COMTRADE and data sets out."""

from earthfault.io.comtrade.writer import DataFormat, write_comtrade
from earthfault.io.folders import find_recordings
from earthfault.io.reader import read
from earthfault.io.tables.rows import read_rows

__all__ = ["DataFormat", "find_recordings", "read", "read_rows", "write_comtrade"]
