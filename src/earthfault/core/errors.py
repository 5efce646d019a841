"""One error family. A message names the file, the cause and the remedy."""


class EarthfaultError(Exception):
    """Something that the user can put right. The command prints it without a traceback."""


class ReadError(EarthfaultError):
    """A file cannot be read as a recording."""


class NotARecordingError(ReadError):
    """A readable table that holds no waveforms. In a folder it is passed over."""


class WriteError(EarthfaultError):
    """An output cannot be written."""


class StationError(EarthfaultError):
    """The channels' roles cannot be settled, or a site file does not fit."""


class NetworkError(EarthfaultError):
    """A description of a network, an event or the instruments cannot be simulated."""
