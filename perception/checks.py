"""Argument checks, whose messages say what was expected."""

from collections.abc import Collection

import numpy as np

from perception.reading import Picture


def check_choice(kind: str, name: str, names: Collection[str]) -> None:
    if name not in names:
        raise ValueError(f"There is no {kind} called {name!r}. Choose from: {', '.join(names)}.")


def checked_image(image: object, name: str) -> Picture:
    expected = f"{name} must be a uint8 array of height x width x 3, in blue, green, red order"
    if not isinstance(image, np.ndarray):
        raise TypeError(f"{expected}, not {type(image).__name__}.")
    if image.dtype != np.uint8 or image.shape[2:] != (3,) or not image.size:
        raise ValueError(f"{expected}, not {image.dtype} of shape {image.shape}.")
    return np.ascontiguousarray(image)


class NeedsColour(ValueError):
    """The image is grey, and the tracker finds faces by their colour."""
