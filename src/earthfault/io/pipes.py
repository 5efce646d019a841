"""Bytes from a pipe, in pieces that are large enough to parse cheaply and still come at once."""

import threading
import time
from collections.abc import Iterator
from contextlib import suppress
from queue import Empty, Queue
from typing import BinaryIO

_READ_BYTES, _MOST_READS = 2**16, 128
_PIECE_BYTES = 2**20
_GATHER_S = 0.005
_WAKE_S = 0.5
"""On Windows, Ctrl+C cannot break a wait that has no limit."""


def arriving(stream: BinaryIO) -> Iterator[bytes]:
    """All that has come so far, again and again until the stream ends.

    A pipe holds as little as 4 kB, and parsing a piece has a fixed cost of about a millisecond. So a thread
    empties the pipe meanwhile, which also keeps the writer from waiting while an event is judged.
    """
    reads: Queue[bytes | OSError] = Queue(_MOST_READS)
    # A thread that waits in a buffered reader holds its lock, which is fatal when Python exits.
    threading.Thread(target=_pump, args=(getattr(stream, "raw", stream), reads), daemon=True).start()
    while True:
        piece, deadline = bytearray(), None
        with suppress(Empty):
            while len(piece) < _PIECE_BYTES:
                data = reads.get(timeout=_WAKE_S if deadline is None else max(0, deadline - time.monotonic()))
                if isinstance(data, OSError):
                    raise data
                if not data:
                    yield bytes(piece)
                    return
                piece += data
                deadline = deadline or time.monotonic() + _GATHER_S
        if piece:
            yield bytes(piece)


def _pump(stream: BinaryIO, reads: "Queue[bytes | OSError]") -> None:
    try:
        while data := stream.read(_READ_BYTES):
            reads.put(data)
    except OSError as error:
        reads.put(error)
    finally:
        reads.put(b"")
