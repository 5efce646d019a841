"""COMTRADE and tables in; COMTRADE and data sets out."""

from earthfault.io.comtrade.writer import DataFormat, write_comtrade
from earthfault.io.folders import find_recordings
from earthfault.io.reader import read

__all__ = ["DataFormat", "find_recordings", "read", "write_comtrade"]
