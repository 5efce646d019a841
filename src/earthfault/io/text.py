"""Bytes to text, and the file's name on whatever goes wrong."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from earthfault.core.errors import ReadError

_CODE_PAGES = ["utf_8", "utf_16", "gb18030", "cp1251", "cp866", "cp1252"]


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Start every error of the block with the file's name."""
    try:
        yield
    except ReadError as error:
        raise type(error)(f"{path}: {error}") from error.__cause__
    except OSError as error:
        name = f"{Path(error.filename).name} " if error.filename not in (None, str(path)) else ""
        raise ReadError(
            f"{path}: {name}cannot be opened ({error.strerror or error}). Check the path and its permissions."
        ) from error
    except MemoryError as error:
        raise ReadError(f"{path}: does not fit in memory. Export a shorter stretch.") from error


def choose_encoding(sample: bytes, encoding: str | None) -> str:
    """The user's encoding if one is named, else the likeliest for `sample`."""
    if encoding is not None:
        try:
            b"ab".decode(encoding, errors="replace")
        except (LookupError, ValueError) as error:
            raise ReadError(
                f"{encoding!r} is no known text encoding. Try --encoding utf-8, cp1251, cp1252 or gbk."
            ) from error
        return encoding
    from charset_normalizer import from_bytes

    # Columns of figures and commas look like noise to the library, so it only ranks and never rejects.
    matches = from_bytes(sample, cp_isolation=_CODE_PAGES, threshold=1.0, preemptive_behaviour=False)
    # Text is hardly ever valid UTF-8 by chance, yet a few Cyrillic letters can rank higher as Chinese.
    match = max(matches, key=lambda match: "utf_8" in match.could_be_from_charset, default=None)
    if match is None:
        raise ReadError("is not text in a known encoding. If it is text, name its encoding with --encoding.")
    return match.encoding


def decode(data: bytes, encoding: str | None) -> str:
    return data.decode(choose_encoding(data, encoding), errors="replace").removeprefix("\ufeff")
