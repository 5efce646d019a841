"""Compiling with numba, and where the result is kept."""

import os
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
from numba.misc.appdirs import AppDirs

_BESIDE_THE_CODE = Path(__file__).with_name("__pycache__")
_numba: Any = numba


def jit(function: Callable[..., Any], **options: Any) -> Any:
    """Compile once and keep the result, or in each process where no folder can be written."""
    folder, usual = _cache_folder(), _numba.config.CACHE_DIR
    if folder not in (None, _BESIDE_THE_CODE):
        _numba.config.CACHE_DIR = str(folder)
    try:
        return _numba.njit(cache=folder is not None, nogil=True, error_model="numpy", **options)(function)
    finally:
        _numba.config.CACHE_DIR = usual


@cache
def _cache_folder() -> Path | None:
    """numba's own search raises if it finds none, and on Windows it hangs on a read-only folder."""
    of_user = AppDirs("numba", False).user_cache_dir  # type: ignore[no-untyped-call]
    for name in filter(None, (_numba.config.CACHE_DIR, _BESIDE_THE_CODE, of_user)):
        with suppress(OSError):
            probe = Path(name, f".{os.getpid()}.probe")
            probe.parent.mkdir(parents=True, exist_ok=True)
            probe.touch()
            probe.unlink(missing_ok=True)
            return Path(name)
    return None
