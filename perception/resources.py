"""Where perception's data lives: Google's models and the fitted parameters."""

from functools import cache
from pathlib import Path
from typing import Final

import numpy as np

from perception.reading import Floats

_INSTALLED = Path(__file__).parent / "assets"
ASSETS: Final = _INSTALLED if _INSTALLED.is_dir() else _INSTALLED.parents[1] / "assets/perception"


class ModelsMissing(RuntimeError):
    """The models, which the build fetches, are not in this copy of Mien."""


def model_bytes(name: str) -> bytes:
    """The contents of one of Google's models."""
    path = ASSETS / "models" / f"{name}.tflite"
    try:
        return path.read_bytes()
    except FileNotFoundError:
        raise ModelsMissing(
            f"{path} is missing: install Mien again with pip, which fetches the models"
        ) from None


@cache
def parameters(name: str) -> dict[str, Floats]:
    """The arrays of one fitted .npz file. They are cached and shared: do not modify them."""
    with np.load(ASSETS / f"{name}.npz") as stored:
        return {key: stored[key].astype(np.float32) for key in stored.files}


def parameter_rows(name: str) -> list[dict[str, Floats]]:
    """The models that one file stacks along its arrays' first axis.

    Row 0 is fitted on changes from the population's neutral, and row 1 from the person's own.
    """
    fitted = parameters(name)
    return [dict(zip(fitted, row, strict=True)) for row in zip(*fitted.values(), strict=True)]
