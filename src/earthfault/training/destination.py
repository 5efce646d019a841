"""Where a `train` command writes: the model, and beside it what an interrupted run needs to go on."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from earthfault.core.errors import WriteError
from earthfault.core.files import replacing
from earthfault.methods.model import model_files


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
        with replacing(probe := destination._beside("probe")) as scratch:
            scratch.touch()
        probe.unlink()
        return destination

    @property
    def examples(self) -> Path:
        return self._beside("examples.npz")

    @property
    def checkpoint(self) -> Path:
        return self._beside("checkpoint.safetensors")

    def tidy(self) -> None:
        for file in (self.examples, self.checkpoint):
            with suppress(OSError):
                file.unlink()

    def _beside(self, ending: str) -> Path:
        return model_files(self.out)[0].with_suffix(f".{ending}")
