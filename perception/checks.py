"""Refusing wrong arguments with a message that says what was expected."""

from collections.abc import Collection

import numpy as np

from perception.reading import Picture


def check_choice(kind: str, name: str, names: Collection[str]) -> None:
    if name not in names:
        raise ValueError(f"There is no {kind} called {name!r}. Choose from: {', '.join(names)}.")


def checked_picture(picture: object, name: str) -> Picture:
    expected = f"{name} must be a uint8 array of height x width x 3, in blue, green, red order"
    if not isinstance(picture, np.ndarray):
        raise TypeError(f"{expected}, not {type(picture).__name__}.")
    if picture.dtype != np.uint8 or picture.shape[2:] != (3,) or not picture.size:
        raise ValueError(f"{expected}, not {picture.dtype} of shape {picture.shape}.")
    return np.ascontiguousarray(picture)


class NeedsColour(ValueError):
    """The picture is grey, and the tracker finds faces by their colour."""
