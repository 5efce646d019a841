"""Where a `train` command writes: the model, and beside it what an interrupted run needs to go on."""

import os
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from earthfault.core.errors import WriteError
from earthfault.methods.model import model_files


def require_writable(file: Path) -> None:
    """Make its folder, and raise if nothing can be written there."""
    # Not `tempfile`: on Windows it tries name after name in a read-only folder, for hours.
    probe = file.with_name(f".{os.getpid()}.probe")
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        probe.touch()
        probe.unlink(missing_ok=True)
    except OSError as error:
        raise WriteError(
            f"{file.parent}: cannot be written to as a folder ({error.strerror}). Choose another --out."
        ) from error


def command_line(method: str, **options: object) -> str:
    """For a card: the command that makes the model again."""
    words = ["earthfault", "train", method]
    for name, value in options.items():
        if value is not None:
            words += [f"--{name}", f'"{value}"' if " " in str(value) else str(value)]
    return " ".join([*words, "--out", "MODEL"])


@dataclass(frozen=True)
class Destination:
    out: Path

    @classmethod
    def claim(cls, out: str | Path, overwrite: bool = False) -> "Destination":
        """Raise now, not after the training, if the model cannot be written or would replace a file."""
        destination = cls(Path(out))
        for file in model_files(out):
            if file.exists() and not overwrite:
                raise WriteError(f"{file}: exists already. Choose another --out, or add --overwrite.")
        require_writable(model_files(out)[0])
        return destination

    @property
    def examples(self) -> Path:
        return self._beside("examples.npz")

    @property
    def shards(self) -> Path:
        """A folder, for examples that are too many for one file."""
        return self._beside("examples")

    @property
    def checkpoint(self) -> Path:
        return self._beside("checkpoint.safetensors")

    def tidy(self) -> None:
        for file in (self.examples, self.checkpoint, *self.shards.glob("*-*.npz")):
            with suppress(OSError):
                file.unlink()
        with suppress(OSError):
            self.shards.rmdir()

    def _beside(self, ending: str) -> Path:
        return model_files(self.out)[0].with_suffix(f".{ending}")
