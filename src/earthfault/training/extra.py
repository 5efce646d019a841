"""The packages that only training needs."""

from importlib import import_module

from earthfault.core.errors import EarthfaultError

_TRAINING = ("torch", "onnx", "onnxscript", "safetensors")
_STUDIES = ("sklearn", "pywt", "matplotlib")


def require_training_extra(for_studies: bool = False) -> None:
    """Raise before any work is done, not at the export an hour later."""
    for name in _TRAINING + (_STUDIES if for_studies else ()):
        try:
            import_module(name)
        except ImportError as error:
            instead = " Or score the shipped model alone, with --pretrained." if for_studies else ""
            raise EarthfaultError(
                f"Training needs the `train` extra, and {name} cannot be imported ({error}). Install it with "
                '`pip install "earthfault[train]"`, or `pip install ".[train]"` in the source folder.'
                + instead
            ) from error
